"""Lets a program convert although it shares modules with one that cannot.

The shared module stays as it is for the refused program, and its conversion goes beside it as
`NAME_tf2.py`, which the converted programs import instead.
"""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Collection

from tf2migrate.analysis.finder import ModuleFinder
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.text import View
from tf2migrate.engine.programs import Programs

SUFFIX = "_tf2"


class NoTwin(Exception):
    """`path` must change, but cannot be imported under another name."""

    def __init__(self, path: str) -> None:
        self.path = path


def twin_path(path: str) -> str:
    return f"{path.removesuffix('.py')}{SUFFIX}.py"


def with_twins(
    programs: Programs, entries: list[str], texts: dict[str, str], frozen: Collection[str]
) -> dict[str, str]:
    """`texts` with imports of the `frozen` files that change pointed at their twins."""
    finders = {path: programs.finder(entry) for entry in entries for path in programs.files(entry)}
    twinned: set[str] = set()
    result = texts
    while (changing := result.keys() & set(frozen)) != twinned:
        twinned = changing
        for path in sorted(twinned):
            is_package = posixpath.basename(path) == "__init__.py"
            if path in entries or is_package or programs.project.exists(twin_path(path)):
                raise NoTwin(path)
        result = dict(texts)
        for path, finder in finders.items():
            if twinned & {*programs.files_imported_by(path, finder)}:
                result[path] = _redirected(programs, path, texts.get(path), finder, twinned)
    return result


def _redirected(
    programs: Programs, path: str, text: str | None, finder: ModuleFinder, twinned: set[str]
) -> str:
    source = programs.project.load(path)
    if programs.outline(path).computes_imports:
        raise NoTwin(min(twinned))
    editor = Editor(source.with_text(text or source.text))

    def leads_to_twin(dotted: str, level: int) -> str | None:
        found = list(finder.files_along(dotted, level, path, anywhere=True))
        stem = posixpath.basename(found[-1]).removesuffix(".py") if found else ""
        return found[-1] if dotted.endswith(stem) and found and found[-1] in twinned else None

    for statement in [s for s in editor.parents if isinstance(s, ast.Import | ast.ImportFrom)]:
        module, level = getattr(statement, "module", None), getattr(statement, "level", 0)
        if module and leads_to_twin(module, level):
            start, end = editor.extent(statement)
            head, found, rest = editor.text[start:end].partition(f"{module} ")
            if not found:
                raise NoTwin(min(twinned))
            text = f"{head}{module}{SUFFIX} {rest}{editor.tail(statement)}"
            editor.rewrite(statement, editor.to_lines(text, statement))
            continue
        for alias in statement.names:
            if twin := leads_to_twin(f"{module}.{alias.name}" if module else alias.name, level):
                if "." in alias.name and not alias.asname:
                    raise NoTwin(twin)
                editor.replace(alias, f"{alias.name}{SUFFIX} as {alias.asname or alias.name}")
    return editor.whole(View())
