"""One file being rewritten: its text, the names that are free in it, and the imports it gains."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from itertools import groupby, takewhile

from tf2migrate.analysis.finder import SUPPORT_MODULE, imports_support
from tf2migrate.emit.lines import WIDTH, Lines, indented
from tf2migrate.emit.text import Text
from tf2migrate.plan.lower.labels import as_identifier, first_free
from tf2migrate.source import SourceFile

_LIBRARIES = {"tf": "tensorflow", "np": "numpy", "copy": "copy"}
_ROOTS = re.compile(r"(?<![\w.\"'])(support|tf|np|copy)\.(\w+(?:\.\w+)?)")
_MODULES = re.compile(r"(?<![\w.\"'])import:([\w.]+):")


def identifiers(nodes: Iterable[ast.AST]) -> Iterable[tuple[str, ast.AST]]:
    """Every name that the nodes bind or mention, attributes included."""
    for node in nodes:
        for field in () if type(node) is ast.keyword else _naming_fields(node._fields):
            if isinstance(name := getattr(node, field, None), str):
                yield name.partition(".")[0], node
                break


def _identifiers_by_membership(source: SourceFile) -> dict[bool, set[str]]:
    found: dict[bool, set[str]] = {False: set(), True: set()}
    for name, node in identifiers(source.parents):
        is_defined = isinstance(source.parents[node], ast.ClassDef) and isinstance(node, ast.stmt)
        if getattr(getattr(node, "value", None), "id", "") != "FLAGS":  # No object of a class.
            found[is_defined or isinstance(node, ast.Attribute)].add(name)
    return found


@cache
def _naming_fields(fields: tuple[str, ...]) -> list[str]:
    return [field for field in ("id", "attr", "asname", "name", "arg") if field in fields]


def aliased(name: str, local: str) -> str:
    return name if name == local else f"{name} as {local}"


def is_import_or_text(statement: ast.stmt) -> bool:
    return is_text(statement) or _is_import(statement)


def is_text(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


class Editor(Text):
    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self.aliases: dict[str, str] = {}  # Module: the name that the file already has for it.
        self._new_imports: dict[str, str] = {}
        self.support: dict[str, str] = {}  # Part of the support file: its name here.
        self.support_paths: set[str] = set()
        self.generated: set[str] = set()  # Names that new functions have, each in some scope.
        self.labels: set[str] = set()  # What new functions call their values.
        # What a builder's locals became, and where, unless that holds throughout.
        self.attributes: dict[ast.AST, dict[str, tuple[str, ast.stmt | None]]] = {}
        self._locals: dict[str, str] = {}
        imports = (node for node in source.tree.body if isinstance(node, ast.ImportFrom))
        self._support_imports = list(filter(imports_support, imports))
        for alias in (alias for statement in self._support_imports for alias in statement.names):
            self.support[alias.name] = alias.asname or alias.name
        self._imported = set(self.support)
        for plain in (s for s in source.tree.body if isinstance(s, ast.Import)):
            for alias in (alias for alias in plain.names if alias.name == "numpy"):
                self.aliases.setdefault(alias.name, alias.asname or alias.name)

    @cached_property
    def variables(self) -> set[str]:
        return set(self.source.cached(_identifiers_by_membership)[False])

    @property
    def members(self) -> set[str]:
        """The attributes and methods that the file mentions."""
        return self.source.cached(_identifiers_by_membership)[True]

    def fresh(self, name: str, beside: ast.AST | None = None) -> str:
        """A name that is taken gets the words of what the statement around `beside` assigns."""
        if name in self.variables and beside:
            words = [*self.assigned_at(beside)[:1], name]
            name = "_".join(dict.fromkeys("_".join(words).split("_")))
        name = first_free([name], self.variables)
        self.variables.add(name)
        return name

    def assigned_at(self, node: ast.AST) -> list[str]:
        """What the statement around a node calls its values, or the list that it adds them to."""
        match self.statement_of(node):
            case ast.Assign([target, *_]) | ast.Expr(ast.Call(ast.Attribute(target, "append"))):
                text = re.sub(r"\[[^'\]]*\]", "", ast.unparse(target))
                words = (re.findall(r"\w+", f"_ {part}")[-1] for part in text.split(","))
                return [as_identifier(word.lstrip("_")) for word in words if word.strip("_")]
        return []

    def local(self, name: str) -> str:
        """A name for a short-lived local, the same throughout the file."""
        if name not in self._locals:
            self._locals[name] = self.fresh(f"own_{name}" if name in self.variables else name)
        return self._locals[name]

    @cached_property
    def throwaway(self) -> str:
        """A name for results that nobody wants. Some programs read their own `_`."""
        names = (node for node in self.source.nodes(ast.Name) if node.id == "_")
        return self.fresh("unused") if any(type(n.ctx) is ast.Load for n in names) else "_"

    def module(self, module: str, preferred: str) -> str:
        if module not in self.aliases:
            name = self._standard_import(module) if module in sys.stdlib_module_names else None
            if not name:
                name = self._new_imports[module] = self.fresh(preferred)
            self.aliases[module] = name
        return self.aliases[module]

    def _standard_import(self, module: str) -> str | None:
        """The name under which the file's head imports a standard module, if nothing hides it."""
        head = takewhile(is_import_or_text, self.source.tree.body)
        imported = (alias for s in head if isinstance(s, ast.Import) for alias in s.names)
        name = next((alias.asname or module for alias in imported if alias.name == module), None)
        binders = [
            node
            for found, node in identifiers(self.parents)
            if found in (name, "*") and not isinstance(node, ast.Attribute)
            if not isinstance(getattr(node, "ctx", None), ast.Load)
        ]
        return name if len(binders) == 1 else None

    def code(self, template: str) -> str:
        """Our own text in the file's terms: its names for modules, and its quotes."""

        def root(match: re.Match[str]) -> str:
            if match[1] in _LIBRARIES:
                return f"{self.module(_LIBRARIES[match[1]], match[1])}.{match[2]}"
            name, dot, member = match[2].partition(".")
            self.support_paths.add(match[2])
            if name not in self.support:
                is_taken = name in self.variables or name in self.labels
                self.support[name] = self.fresh(f"tf2_{name}" if is_taken else name)
            return self.support[name] + dot + member

        def other(match: re.Match[str]) -> str:
            return self.module(match[1], match[1].replace(".", "_")) + "."

        return _MODULES.sub(other, _ROOTS.sub(root, template)).replace('"', self.source.quote)

    def string(self, text: str) -> str:
        plain = text.isprintable() and not {*text} & {*"'\"\\"}
        return f"{self.source.quote}{text}{self.source.quote}" if plain else repr(text)

    def bracketed(self, head: str, items: Sequence[str], tail: str = ")", used: int = 8) -> Lines:
        """`head`, `items` and `tail` on one line if they fit beside `used` columns."""
        joined = ", ".join(items)
        if used + len(head + joined + tail) <= WIDTH or not items:
            return [head + joined + tail]
        fits = used + len(self.indent + joined) <= WIDTH
        rows = [joined] if fits else [f"{item}," for item in items]
        inner = (row.replace("\n", "\n" + self.indent) for row in rows)
        return [head, *indented(inner, self.indent), tail]

    def unpacking(self, targets: Sequence[str], used: int) -> Lines:
        """The left side of an assignment."""
        lines = self.bracketed("(", targets, ") = ", used)
        return lines if len(lines) > 1 and len(targets) > 1 else [f"{', '.join(targets)} = "]

    def import_lines(self, idle: Collection[str] = ()) -> Lines:
        lines = [f"import {aliased(*pair)}" for pair in sorted(self._new_imports.items())]
        names = [aliased(name, self.support[name]) for name in sorted(self.support.keys() - idle)]
        earlier = ("." * s.level + str(s.module) for s in self._support_imports)
        head = f"from {next(earlier, SUPPORT_MODULE)} import "
        line = head + ", ".join(names)
        if len(line) > WIDTH:
            return lines + self.bracketed(f"{head}(", names, used=0)
        return lines + ([line] if names else [])

    def result(self) -> str:
        view = self.setup
        words = set(re.findall(r"\w+", self.whole(view)))  # Rendering is what asks for imports.
        idle = {name for name, local in self.support.items() if local not in words}
        if self._new_imports or self.support.keys() - idle != self._imported:
            self._add_imports(idle)
        text = self.whole(view)
        self.support_paths = {p for p in self.support_paths if p.partition(".")[0] not in idle}
        return text

    def _add_imports(self, idle: set[str]) -> None:
        for statement in self._support_imports:
            self.remove(statement)
        anchor, before = self._place_for_imports()
        table = self.before if before else self.after
        table[anchor] = [lambda: self.import_lines(idle), *table.get(anchor, [])]
        self.touch(anchor)

    def _place_for_imports(self) -> tuple[ast.stmt, bool]:
        """After the imports around TensorFlow's, since what precedes them may configure it."""
        body = self.source.tree.body
        first_use = next((s for s in body if s in self.edited and not _is_import(s)), body[-1])
        runs = (list(run) for are_imports, run in groupby(body, _is_import) if are_imports)
        early = [run for run in runs if run[0].lineno <= first_use.lineno]
        ours = [run for run in early if any("tensorflow" in ast.unparse(s) for s in run)]
        if early:
            return (ours or early)[0][-1], False
        has_docstring = ast.get_docstring(self.source.tree) is not None
        return body[0], not has_docstring
