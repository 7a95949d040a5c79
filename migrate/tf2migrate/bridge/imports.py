"""Points a file's imports of TensorFlow and Keras at the bridge, and back. No line moves."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping

from tf2migrate.analysis.finder import BRIDGE_MODULE
from tf2migrate.analysis.syntax import blocks
from tf2migrate.source import SourceFile

Import = ast.Import | ast.ImportFrom

LIBRARIES = ("tensorflow", "tensorflow_core", "keras")
_IN_BRIDGE = re.compile(rf"(?:\w+\.)*{BRIDGE_MODULE}(?:\.(\w+)(.*))?")
_FROM = re.compile(r"from[\s\\]+[\w.]+")


def imports_in(node: ast.AST) -> Iterator[Import]:
    """In the order of the text."""
    for statement in (statement for block in blocks(node) for statement in block):
        if isinstance(statement, Import):
            yield statement
        elif hasattr(statement, "body") or isinstance(statement, ast.Match):
            yield from imports_in(statement)


def redirected(source: SourceFile, home: str, roots: Mapping[str, str]) -> str:
    """`home` is the bridge as this file imports it. `roots` has each library's name in it."""

    def module(dotted: str) -> str | None:
        library, dot, rest = dotted.partition(".")
        return f"{home}.{roots[library]}{dot}{rest}" if library in roots else None

    def plain(alias: ast.alias) -> str | None:
        library, _, rest = alias.name.partition(".")
        if not (moved := module(alias.name)):
            return None
        if rest and alias.asname and not home.startswith("."):
            return f"import {moved} as {alias.asname}"
        if rest and alias.asname:
            owner, _, last = moved.rpartition(".")
            return f"from {owner} import {_aliased(last, alias.asname)}"
        is_usual = (roots[library], alias.asname) == ("tensorflow", "tf")
        name = "tf" if is_usual else roots[library]
        return f"from {home} import {_aliased(name, alias.asname or library)}"

    def statement(node: Import, text: str) -> str | None:
        if isinstance(node, ast.Import):
            return _split(node, plain)
        moved = None if node.level else module(node.module or "")
        return moved and _FROM.sub(f"from {moved}", text, count=1)

    return _with_imports(source, statement)


def restored(source: SourceFile) -> str:
    """Undoes `redirected`."""

    def plain(alias: ast.alias) -> str | None:
        found = _IN_BRIDGE.fullmatch(alias.name)
        if found and found[1] and alias.asname:
            return f"import {_library(found[1])}{found[2]} as {alias.asname}"
        return None

    def root(alias: ast.alias) -> str:
        return f"import {_aliased(_library(alias.name), alias.asname or alias.name)}"

    def statement(node: Import, text: str) -> str | None:
        if isinstance(node, ast.Import):
            return _split(node, plain)
        if not (found := _IN_BRIDGE.fullmatch(node.module or "")):
            return None
        if not found[1]:
            return _split(node, root)
        return _FROM.sub(f"from {_library(found[1])}{found[2]}", text, count=1)

    return _with_imports(source, statement)


def _library(root: str) -> str:
    return "tensorflow" if root in ("tf", "tf2") else root


def _aliased(name: str, local: str) -> str:
    return name if name == local else f"{name} as {local}"


def _split(statement: Import, changed: Callable[[ast.alias], str | None]) -> str | None:
    """One statement for each name, on the same line, if any of them changes."""
    texts = {alias: changed(alias) for alias in statement.names}
    each = (text or f"import {ast.unparse(alias)}" for alias, text in texts.items())
    return "; ".join(each) if any(texts.values()) else None


def _with_imports(source: SourceFile, changed: Callable[[Import, str], str | None]) -> str:
    lines = list(source.lines)
    for statement in reversed(list(imports_in(source.tree))):
        span = source.span(statement)
        rows = slice(span.line - 1, span.end_line)
        text = "".join(lines[rows])
        start, end = (
            span.column - 1,
            len(text) - len(lines[span.end_line - 1]) + span.end_column - 1,
        )
        if new := changed(statement, text[start:end]):
            lines[rows] = re.findall(r".*\n", text[:start] + new + text[end:])
    return "".join(lines)
