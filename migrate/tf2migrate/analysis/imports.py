"""Executes the project's modules as they are imported. Nothing is really imported."""

from __future__ import annotations

import ast
import posixpath
from functools import partial

from tf2migrate.analysis.access import external
from tf2migrate.analysis.finder import (
    is_import_call,
    is_support_module,
    package_folder,
)
from tf2migrate.analysis.machine import Executors, Machine, PathEnd
from tf2migrate.analysis.statements import bind_name
from tf2migrate.analysis.trace import Frame
from tf2migrate.analysis.values import Argument, Const, External, Module, Scope, Unknown, Value


def run_module(machine: Machine, path: str, name: str) -> Module:
    importing = name != "__main__"
    package = package_folder(path)
    if package == path and not importing:  # Not a folder: a script may have any name.
        package = None
    module = Module(package, None)
    if importing:
        machine.modules.loaded[path] = module
    if package == path:
        return module
    source = machine.trace.sources[path] = machine.modules.load(path)
    machine.modules.edits_path |= "sys.path" in source.text
    site = machine.site() if importing else None
    frame = Frame(source.tree, source, site, start=machine.trace.clock)
    module.scope = frame.scope = Scope(frame)
    machine.trace.modules.append(frame)
    machine.trace.frames.append(frame)
    saved = (machine.frame, machine.scope) if importing else (frame, frame.scope)
    machine.frame, machine.scope = frame, frame.scope
    try:
        machine.execute([ast.Pass(lineno=1, col_offset=0, end_lineno=1, end_col_offset=0)])
        machine.write(frame.scope.cell("__name__"), Const(name))
        machine.execute(source.tree.body)
    except PathEnd:
        if importing:
            raise
    finally:
        frame.end = machine.tick()
        machine.frame, machine.scope = saved
    return module


def _module_at(machine: Machine, path: str) -> Module:
    module = machine.modules.loaded.get(path)
    # A module first imported on another branch is not there on this one.
    if module and (not module.scope or module.scope.cell("__name__").current):
        return module
    return run_module(machine, path, path.removesuffix(".py").replace("/", "."))


def _child(machine: Machine, package: Value, name: str) -> Value | None:
    if isinstance(package, External):
        return external(machine, f"{package.name}.{name}")
    if isinstance(package, Module) and package.folder is not None:
        if path := machine.modules.finder.at(posixpath.join(package.folder, name)):
            package.children[name] = _module_at(machine, path)
            return package.children[name]
    return None


def import_chain(machine: Machine, dotted: str, level: int = 0) -> list[Value]:
    """The modules along a dotted name, outermost first."""
    names, importer = dotted.split(".") if dotted else [], machine.frame.source.path
    chain: list[Value]
    if level:
        folder = posixpath.normpath(posixpath.join(importer, *[".."] * level))
        package = machine.modules.finder.at(folder)
        has_file = package and posixpath.basename(package) == "__init__.py"
        chain = [_module_at(machine, package) if package and has_file else Module(folder, None)]
    elif path := machine.modules.finder.top_level(dotted, importer, machine.modules.edits_path):
        chain, names = [_module_at(machine, path)], names[1:]
    else:
        resolve = machine.library.resolve
        return [External(resolve(".".join(names[: i + 1]))) for i in range(len(names))]
    for name in names:
        chain.append(_child(machine, chain[-1], name) or Unknown(f"the missing module {dotted}"))
    return chain


def import_by_name(machine: Machine, name: str, arguments: list[Argument]) -> Value:
    node = machine.node
    if not isinstance(node, ast.Call) or not is_import_call(node):
        return Unknown("a module that is imported indirectly")
    outermost = name.endswith("__import__") and len(arguments) == 1

    def imported(dotted: str) -> Value:
        return import_chain(machine, dotted)[0 if outermost else -1]

    names = machine.modules.finder.candidates(node, machine.frame.source.tree)
    if not names:
        return Unknown("a module that is chosen when the program runs")
    machine.trace.side_effects.append(machine.site())
    return machine.fork([partial(imported, dotted) for dotted in names])


def _execute_import(machine: Machine, statement: ast.Import) -> None:
    for alias in statement.names:
        chain = import_chain(machine, alias.name)
        name = alias.asname or alias.name.partition(".")[0]
        bind_name(machine, name, chain[-1 if alias.asname else 0], alias)


def _execute_import_from(machine: Machine, statement: ast.ImportFrom) -> None:
    dotted, level = statement.module or "", statement.level
    if is_support_module(last := dotted.rpartition(".")[2]):
        dotted, level = last, 0
    module = import_chain(machine, dotted, level)[-1]
    for alias in statement.names:
        if alias.name == "*":
            _import_all(machine, module, alias)
            continue
        machine.node = alias
        cell = (
            module.scope.cells.get(alias.name)
            if isinstance(module, Module) and module.scope
            else None
        )
        value = machine.read(cell) if cell and cell.current else _child(machine, module, alias.name)
        missing = Unknown(f"`{alias.name}`, which its module lacks")
        bind_name(machine, alias.asname or alias.name, value or missing, alias)


def _import_all(machine: Machine, module: Value, alias: ast.alias) -> None:
    if isinstance(module, External):
        machine.scope.star_imports.append(module.name)
    elif isinstance(module, Module) and module.scope:
        machine.scope.star_imports += module.scope.star_imports
        public = _public_names(machine, module.scope)
        for name, cell in module.scope.cells.items():
            if cell.current and (name in public if public else not name.startswith("_")):
                # The same write, so that its readers count as readers of the original.
                machine.journal.put(machine.scope.cell(name), cell.current, machine.tick())


def _public_names(machine: Machine, scope: Scope) -> list[object]:
    """What `__all__` lists, if that is plain."""
    listed = scope.cells.get("__all__")
    items = machine.iterate(listed.current.value).every() if listed and listed.current else ()
    names = [item.value for item in items if isinstance(item, Const)]
    return names if len(names) == len(items) else []


EXECUTORS: Executors = {
    ast.Import: _execute_import,
    ast.ImportFrom: _execute_import_from,
}
