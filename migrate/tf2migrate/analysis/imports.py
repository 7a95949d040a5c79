"""Executes the project's modules as they are imported. Nothing is really imported."""

from __future__ import annotations

import ast
import posixpath
from abc import abstractmethod
from functools import partial

from tf2migrate.analysis.calls import Calls
from tf2migrate.analysis.finder import (
    ModuleFinder,
    is_import_call,
    is_support_module,
    package_folder,
)
from tf2migrate.analysis.machine import PathEnd
from tf2migrate.analysis.trace import Frame
from tf2migrate.analysis.values import Argument, Const, External, Module, Scope, Unknown, Value
from tf2migrate.source import SourceFile


class Imports(Calls):
    finder: ModuleFinder
    loaded: dict[str, Module]
    edits_path = False

    @abstractmethod
    def load_source(self, path: str) -> SourceFile: ...

    def run_module(self, path: str, name: str) -> Module:
        importing = name != "__main__"
        package = package_folder(path)
        if package == path and not importing:  # Not a folder: a script may have any name.
            package = None
        module = Module(package, None)
        if importing:
            self.loaded[path] = module
        if package == path:
            return module
        source = self.trace.sources[path] = self.load_source(path)
        self.edits_path |= "sys.path" in source.text
        frame = Frame(source.tree, source, self.site() if importing else None)
        module.scope = frame.scope = Scope(frame)
        self.trace.modules.append(frame)
        self.trace.frames.append(frame)
        saved = (self.frame, self.scope) if importing else (frame, frame.scope)
        self.frame, self.scope = frame, frame.scope
        try:
            self.execute([ast.Pass(lineno=1, col_offset=0, end_lineno=1, end_col_offset=0)])
            self.write(frame.scope.cell("__name__"), Const(name))
            self.execute(source.tree.body)
        except PathEnd:
            if importing:
                raise
        finally:
            frame.end = self.tick()
            self.frame, self.scope = saved
        return module

    def _module_at(self, path: str) -> Module:
        module = self.loaded.get(path)
        # A module first imported on another branch is not there on this one.
        if module and (not module.scope or module.scope.cell("__name__").current):
            return module
        return self.run_module(path, path.removesuffix(".py").replace("/", "."))

    def _child(self, package: Value, name: str) -> Value | None:
        if isinstance(package, External):
            return self.external(f"{package.name}.{name}")
        if isinstance(package, Module) and package.folder is not None:
            if path := self.finder.at(posixpath.join(package.folder, name)):
                package.children[name] = self._module_at(path)
                return package.children[name]
        return None

    def import_chain(self, dotted: str, level: int = 0) -> list[Value]:
        """The modules along a dotted name, outermost first."""
        names, importer = dotted.split(".") if dotted else [], self.frame.source.path
        chain: list[Value]
        if level:
            folder = posixpath.normpath(posixpath.join(importer, *[".."] * level))
            package = self.finder.at(folder)
            has_file = package and posixpath.basename(package) == "__init__.py"
            chain = [self._module_at(package) if package and has_file else Module(folder, None)]
        elif path := self.finder.top_level(dotted, importer, self.edits_path):
            chain, names = [self._module_at(path)], names[1:]
        else:
            resolve = self.library.resolve
            return [External(resolve(".".join(names[: i + 1]))) for i in range(len(names))]
        for name in names:
            chain.append(self._child(chain[-1], name) or Unknown(f"the missing module {dotted}"))
        return chain

    def call_library(
        self, name: str, arguments: list[Argument], receiver: Value | None = None
    ) -> Value:
        if name not in ("builtins.__import__", "importlib.import_module"):
            return super().call_library(name, arguments, receiver)
        node = self.node
        if not isinstance(node, ast.Call) or not is_import_call(node):
            return Unknown("a module that is imported indirectly")
        outermost = name.endswith("__import__") and len(arguments) == 1

        def imported(dotted: str) -> Value:
            return self.import_chain(dotted)[0 if outermost else -1]

        names = self.finder.candidates(node, self.frame.source.tree)
        if not names:
            return Unknown("a module that is chosen when the program runs")
        self.trace.side_effects.append(self.site())
        return self.fork([partial(imported, dotted) for dotted in names])

    def _execute_Import(self, statement: ast.Import) -> None:
        for alias in statement.names:
            chain = self.import_chain(alias.name)
            name = alias.asname or alias.name.partition(".")[0]
            self.bind_name(name, chain[-1 if alias.asname else 0], alias)

    def _execute_ImportFrom(self, statement: ast.ImportFrom) -> None:
        dotted, level = statement.module or "", statement.level
        if is_support_module(last := dotted.rpartition(".")[2]):
            dotted, level = last, 0
        module = self.import_chain(dotted, level)[-1]
        for alias in statement.names:
            if alias.name == "*":
                self._import_all(module, alias)
                continue
            self.node = alias
            cell = (
                module.scope.cells.get(alias.name)
                if isinstance(module, Module) and module.scope
                else None
            )
            value = self.read(cell) if cell and cell.current else self._child(module, alias.name)
            missing = Unknown(f"`{alias.name}`, which its module lacks")
            self.bind_name(alias.asname or alias.name, value or missing, alias)

    def _import_all(self, module: Value, alias: ast.alias) -> None:
        if isinstance(module, External):
            self.scope.star_imports.append(module.name)
        elif isinstance(module, Module) and module.scope:
            self.scope.star_imports += module.scope.star_imports
            public = self._public_names(module.scope)
            for name, cell in module.scope.cells.items():
                if cell.current and (name in public if public else not name.startswith("_")):
                    # The same write, so that its readers count as readers of the original.
                    self.journal.put(self.scope.cell(name), cell.current, self.tick())

    def _public_names(self, scope: Scope) -> list[object]:
        """What `__all__` lists, if that is plain."""
        listed = scope.cells.get("__all__")
        items = self.iterate(listed.current.value).every() if listed and listed.current else ()
        names = [item.value for item in items if isinstance(item, Const)]
        return names if len(names) == len(items) else []
