"""Points a file's imports of TensorFlow and Keras at the bridge, and back."""

import ast
import re
from collections.abc import Callable, Mapping

from tf2migrate.analysis.finder import BRIDGE_MODULE
from tf2migrate.rewrite.editor import Editor

Import = ast.Import | ast.ImportFrom

LIBRARIES = ("tensorflow", "tensorflow_core", "keras")
_IN_BRIDGE = re.compile(rf"(?:\w+\.)*{BRIDGE_MODULE}(?:\.(\w+)(.*))?")
_FROM = re.compile(r"from[\s\\]+[\w.]+")


def imports_in(editor: Editor) -> list[Import]:
    return [node for node in editor.parents if type(node) in (ast.Import, ast.ImportFrom)]  # type: ignore[misc]


def redirect(editor: Editor, home: str, roots: Mapping[str, str]) -> None:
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

    for statement in imports_in(editor):
        if isinstance(statement, ast.Import):
            _split(editor, statement, plain)
        elif not statement.level and (moved := module(statement.module or "")):
            _move(editor, statement, moved)


def restore(editor: Editor) -> None:
    """Undo `redirect`."""

    def plain(alias: ast.alias) -> str | None:
        found = _IN_BRIDGE.fullmatch(alias.name)
        if found and found[1] and alias.asname:
            return f"import {_library(found[1])}{found[2]} as {alias.asname}"
        return None

    def root(alias: ast.alias) -> str:
        return f"import {_aliased(_library(alias.name), alias.asname or alias.name)}"

    for statement in imports_in(editor):
        if isinstance(statement, ast.Import):
            _split(editor, statement, plain)
        elif found := _IN_BRIDGE.fullmatch(statement.module or ""):
            if found[1]:
                _move(editor, statement, _library(found[1]) + found[2])
            else:
                _split(editor, statement, root)


def _library(root: str) -> str:
    return "tensorflow" if root in ("tf", "tf2") else root


def _aliased(name: str, local: str) -> str:
    return name if name == local else f"{name} as {local}"


def _split(editor: Editor, statement: Import, changed: Callable[[ast.alias], str | None]) -> None:
    """One statement for each name, on the same line, if any of them changes."""
    texts = {alias: changed(alias) for alias in statement.names}
    if any(texts.values()):
        each = (text or f"import {ast.unparse(alias)}" for alias, text in texts.items())
        _write(editor, statement, "; ".join(each))


def _move(editor: Editor, statement: ast.ImportFrom, module: str) -> None:
    start, end = editor.extent(statement)
    _write(editor, statement, _FROM.sub(f"from {module}", editor.text[start:end], count=1))


def _write(editor: Editor, statement: Import, text: str) -> None:
    lines = editor.to_lines(text + editor.tail(statement), statement)
    editor.rewrite(statement, lambda _: lines)
