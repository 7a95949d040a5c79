"""Rewrites mentions and imports of symbols that moved, in all code, reached or not."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol

from tf2migrate.analysis.finder import imports_support
from tf2migrate.analysis.machine import Library
from tf2migrate.analysis.syntax import FunctionNode, bindings, bound_by, bound_names
from tf2migrate.analysis.trace import Frame
from tf2migrate.analysis.values import External, Scope, options
from tf2migrate.emit.editor import Editor, aliased
from tf2migrate.emit.lines import Lines
from tf2migrate.plan.tree import first_name
from tf2migrate.source import SourceFile

_Import = ast.Import | ast.ImportFrom


class Spellings(Library, Protocol):
    def reference(self, name: str) -> str | None:
        """TF2's text for a symbol that has one, outside a call as well as in it."""

    def governs(self, name: str) -> bool:
        """Whether a name is TensorFlow's, or another that a rule knows to be gone."""

    def is_module(self, name: str) -> bool: ...

    def is_unchanged(self, written: str, today: str) -> bool:
        """Whether the dotted name `today` is TF2's form of what was `written`."""

    def rule_of(self, name: str) -> tuple[str, str]:
        """The id of the rule for a symbol, and its message: advice, if it has no rewrite."""


class Mention(NamedTuple):
    """The longest dotted name that stands for one outside symbol."""

    node: ast.expr
    written: str
    name: str


class FileSymbols:
    def __init__(
        self,
        editor: Editor,
        scope: Scope | None,
        spellings: Spellings,
        inherited: Mapping[str, str] | None = None,
    ) -> None:
        """`inherited` has the imports that star imports bring, where no analysis shows them."""
        self.editor, self.spellings = editor, spellings
        self.roots = dict(inherited or {})  # Name in the file: the dotted name, as imported.
        self.stars: list[str] = list(scope.star_imports) if scope else []
        self.imports = editor.source.cached(_outside_imports)
        self.module_aliases: dict[ast.Assign, str] = {}  # Like `slim = tf.contrib.slim`.
        self._locals: dict[ast.AST, frozenset[str]] = {}
        self._bound = set(scope.cells) if scope else set()
        if scope:
            self._inherit(scope)
        for statement in self.imports:
            named = (alias for alias in statement.names if alias.name != "*")
            self.roots |= {_bound(alias): _imported(statement, alias) for alias in named}
        for node in editor.source.nodes(ast.Assign):
            if isinstance(node.targets[0], ast.Name):
                self._note_alias(node, node.targets[0].id)
        self._locals.clear()  # They were worked out before the aliases were known.
        for module in ("tensorflow", "numpy", "copy"):
            names = [n for n, dotted in self.roots.items() if _native(dotted) == module]
            if names := [name for name in names if name not in self._assigned_aliases()]:
                editor.aliases[module] = "tf" if "tf" in names else names[0]

    def _assigned_aliases(self) -> list[str]:
        """But for a module's `tf = tensorflow.compat.v1`, which becomes an import."""
        top = self.editor.source.tree.body
        names = {name: statement in top for statement, name in self.module_aliases.items()}
        return [n for n, is_top in names.items() if not (is_top and _is_compat(self.roots[n]))]

    def _inherit(self, scope: Scope) -> None:
        """Names that a star import of a project module brought along."""
        for name, cell in scope.cells.items():
            for _, write in cell.history[-1:]:
                if write.action.frame is scope.frame or write.target is None:
                    continue
                alias, statement, value = write.target, write.action.statement, write.value
                if isinstance(alias, ast.alias) and isinstance(statement, _Import):
                    if any(isinstance(option, External) for option in options(value)):
                        self.roots[name] = _imported(statement, alias)
                elif isinstance(value, External) and self.spellings.is_module(value.name):
                    self.roots[name] = in_full(value.name)

    def _note_alias(self, statement: ast.Assign, name: str) -> None:
        written = self.dotted(statement.value)
        resolved = self.spellings.resolve(written) if written else ""
        if written and self.spellings.governs(resolved) and self.spellings.is_module(resolved):
            if not self.spellings.attribute(resolved):
                self.roots[name] = written
                self.module_aliases[statement] = name

    def dotted(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute):
            return (owner := self.dotted(node.value)) and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Name):
            return None
        if node.id in self.roots:
            return None if self._is_shadowed(node) else self.roots[node.id]
        if self.stars and node.id not in self._bound and not self._is_shadowed(node):
            found = (star for star in reversed(self.stars) if self.spellings.exports(star, node.id))
            return next((f"{in_full(star)}.{node.id}" for star in found), None)
        return None

    def _is_shadowed(self, name: ast.Name) -> bool:
        if name.id not in self.editor.source.cached(_bound_otherwise):
            return False
        for outer in self.editor.ancestry(name):
            if isinstance(outer, FunctionNode):
                if outer not in self._locals:
                    ours = (*self.imports, *self.module_aliases)
                    inside = bound_names(s for s in ours if self.editor.is_inside(s, outer))
                    self._locals[outer] = bindings(outer).local_names - inside
                if name.id in self._locals[outer]:
                    return True
        return False

    def mentions(self) -> Iterator[Mention]:
        names = self.editor.source.nodes(ast.Name)
        for root in names if self.stars else [name for name in names if name.id in self.roots]:
            if isinstance(root.ctx, ast.Load) and (written := self.dotted(root)):
                yield from self.mention_from(root, written)

    def mention_from(self, node: ast.expr, written: str) -> Iterator[Mention]:
        """The one that starts with `node`, which stands for the dotted name `written`."""
        spellings = self.spellings
        while isinstance(parent := self.editor.parents[node], ast.Attribute):
            name = spellings.resolve(written)
            longer = spellings.resolve(f"{written}.{parent.attr}")
            if spellings.governs(name):
                is_symbol = spellings.reference(name) and not spellings.is_module(name)
                is_whole = (is_symbol or spellings.attribute(name)) and not spellings.claims(longer)
                if is_whole or not spellings.governs(longer):
                    break
            node, written = parent, f"{written}.{parent.attr}"
        if spellings.governs(name := spellings.resolve(written)):
            if self.editor.statement_of(node) not in self.module_aliases:
                yield Mention(node, written, name)

    def is_as_written(self, mention: Mention) -> bool:
        """Whether a mention can stay, given what becomes of the import that it starts from."""
        imported = self.roots.get(first_name(mention.node), "")
        today = _native(imported) + mention.written.removeprefix(imported)
        if not imported or not self._survives(imported):
            return False
        return self.spellings.is_unchanged(mention.written, today)

    def _survives(self, dotted: str) -> bool:
        name = self.spellings.resolve(dotted)
        return (
            not self.spellings.governs(name)
            or _native(dotted) == "tensorflow"
            or self.spellings.is_unchanged(dotted, dotted)
        )

    def moved_import(self, dotted: str) -> str | None:
        """The module that now has an imported name, where only the module changed."""
        new = self.spellings.reference(self.spellings.resolve(dotted)) or ""
        module, _, name = new.removeprefix("import:").partition(":")
        return module if new.startswith("import:") and dotted.endswith(f".{name}") else None

    def _is_dropped(self, alias: str) -> bool:
        written = self.roots[alias]
        return not self.spellings.is_unchanged(written, written) and not _is_compat(written)

    def dropped_names(self) -> Iterator[tuple[ast.stmt, str]]:
        """The names for modules that are gone, each with the statement that gave it."""
        yield from (pair for pair in self.module_aliases.items() if self._is_dropped(pair[1]))
        for statement in self.imports:
            for alias in statement.names:
                dotted = _imported(statement, alias)
                is_kept = _native(dotted) == "tensorflow" or self._is_fine(statement, alias)
                if not is_kept and not self.moved_import(dotted):
                    yield statement, _bound(alias)

    def rewrite_imports(self) -> Iterator[ast.stmt]:
        """Drop or repair the imports of what is gone, and yield those that changed."""
        for statement, name in self.module_aliases.items():
            if (is_compat := _is_compat(self.roots[name])) or self._is_dropped(name):
                line = f"import tensorflow as {name}{self.editor.tail(statement)}"
                self.editor.rewrite(statement, [line] if is_compat else [])
                yield statement
        for imported in self.imports:
            if not all(self._is_fine(imported, alias) for alias in imported.names):
                self.editor.rewrite(imported, self._import_lines(imported))
                yield imported

    def _is_fine(self, statement: _Import, alias: ast.alias) -> bool:
        dotted = _full(statement, alias)
        if alias.name == "*":
            return not self.spellings.governs(self.spellings.resolve(dotted.removesuffix(".*")))
        is_ours = self.spellings.governs(self.spellings.resolve(dotted))
        return self._survives(dotted) and (_native(dotted) == dotted or not is_ours)

    def _import_lines(self, statement: _Import) -> Lines:
        kept = [alias for alias in statement.names if self._is_fine(statement, alias)]
        head = "import" if isinstance(statement, ast.Import) else f"from {statement.module} import"
        lines = [f"{head} {', '.join(map(ast.unparse, kept))}"] if kept else []
        for alias in statement.names:
            dotted = _imported(statement, alias)
            if alias in kept or alias.name == "*":
                continue
            if _native(dotted) == "tensorflow":
                lines.append(f"import {aliased('tensorflow', _bound(alias))}")
            elif module := self.moved_import(dotted):
                lines.append(f"from {module} import {ast.unparse(alias)}")
        return [*lines[:-1], lines[-1] + self.editor.tail(statement)] if lines else []


def _outside_imports(source: SourceFile) -> list[_Import]:
    found = (node for node in source.parents if isinstance(node, _Import))
    return [node for node in found if not getattr(node, "level", 0) and not imports_support(node)]


def _bound_otherwise(source: SourceFile) -> set[str]:
    """Than by an import of a module outside the package."""
    ours = {alias for statement in source.cached(_outside_imports) for alias in statement.names}
    others = [n for n in source.parents if type(getattr(n, "ctx", None)) is not ast.Load]
    return bound_by(n for n in others if n not in ours) | {a.arg for a in source.nodes(ast.arg)}


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def in_full(dotted: str) -> str:
    return re.sub(r"^tf\b", "tensorflow", dotted)


def _full(statement: _Import, alias: ast.alias) -> str:
    return alias.name if isinstance(statement, ast.Import) else f"{statement.module}.{alias.name}"


def _imported(statement: _Import, alias: ast.alias) -> str:
    """What the name that an import binds stands for."""
    plain = isinstance(statement, ast.Import) and not alias.asname
    return alias.name.partition(".")[0] if plain else _full(statement, alias)


def _native(dotted: str) -> str:
    return "tensorflow" if _is_compat(dotted) else dotted


def _is_compat(dotted: str) -> bool:
    return dotted in ("tensorflow.compat.v1", "tensorflow.compat.v2")


def module_scope(frames: list[Frame], path: str) -> Scope | None:
    return next((frame.scope for frame in reversed(frames) if frame.source.path == path), None)
