"""Writes tf2_support.py with what some programs use, or adds that to an existing one."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import takewhile

from tf2migrate.emit.editor import is_import_or_text
from tf2migrate.emit.lines import WIDTH
from tf2migrate.emit.shaking.pieces import Piece, pieces_of
from tf2migrate.emit.shaking.selection import Selection
from tf2migrate.emit.shaking.snippet import Edit, Snippet
from tf2migrate.emit.shaking.uses import Use
from tf2migrate.emit.support_parts import (
    Import,
    Part,
    bound_names,
    imports_of,
    last_line,
    load_parts,
)

FORMAT = 5  # Parts of one format work together. A change to how they do needs a new one.
_STAMP = f"(support format {FORMAT})"
HEADER = f'''\
"""What this program used in TensorFlow 1 and TensorFlow 2 lacks, with the same numbers.

Written by tf2migrate {_STAMP}, with only the methods and options in use. It is yours
to edit: later conversions add what they need, and keep your changes.
"""
'''


class CannotExtend(Exception):
    """Another version wrote this support file, or its user has changed what would have to grow."""


def support_text(uses: Iterable[Use], existing: str | None = None) -> str:
    """The shortest support file for these uses that still does all that `existing` does."""
    if not (existing and existing.strip()):
        return _whole(Selection().widened(uses))
    if _STAMP not in existing:
        raise CannotExtend
    mark = "\ufeff" if existing.startswith("\ufeff") else ""
    text = existing.removeprefix(mark).replace("\r\n", "\n")
    try:
        found = _ExistingFile(text if text.endswith("\n") else text + "\n")
    except SyntaxError as error:
        raise CannotExtend from error
    wider = found.selection.widened(uses)
    is_untouched = text == _whole(found.selection)
    new = _whole(wider) if is_untouched else found.code.edited(found.edits(wider))
    if new == found.code.text:
        return existing
    return mark + (new.replace("\n", "\r\n") if "\r\n" in existing else new)


def _parts(selection: Selection) -> list[Part]:
    chosen = {piece.part for piece in selection.passed}
    return [part for part in dict.fromkeys(load_parts().values()) if part in chosen]


def _part_text(selection: Selection, part: Part) -> str:
    return "".join(map(selection.text, pieces_of(part))).strip("\n") + "\n"


def _whole(selection: Selection) -> str:
    parts, imports = _parts(selection), import_block(selection.imports())
    body = "\n\n".join(_part_text(selection, part) for part in parts)
    gap = "\n" if parts and isinstance(parts[0].node, ast.Assign | ast.AnnAssign) else "\n\n"
    return HEADER + (f"\n{imports}\n" if imports else "") + gap + body


class _ExistingFile:
    """A support file as its user has left it, and the selection that it was written from."""

    def __init__(self, text: str) -> None:
        self.code = Snippet(text)
        self.places: dict[Piece, ast.stmt] = {}
        defined = {name: node for node in self.code.tree.body for name in bound_names(node)}
        for part in dict.fromkeys(load_parts()[name] for name in defined.keys() & load_parts()):
            head, *members = pieces_of(part)
            node = self.places[head] = next(defined[name] for name in part.names if name in defined)
            own = {bound_names(member): member for member in getattr(node, "body", ())}
            self.places |= {piece: own[piece.names] for piece in members if piece.names in own}
        parts = {piece.part for piece in self.places}
        given = {p: set[str]() for part in parts for p in pieces_of(part) if p.comes_with_class}
        for piece, node in self.places.items():
            arguments = ast.walk(node.args) if isinstance(node, ast.FunctionDef) else ()
            given[piece] = {each.arg for each in arguments if isinstance(each, ast.arg)}
        self.selection = Selection(given).widened(())

    def edits(self, wider: Selection) -> Iterator[Edit]:
        if missing := wider.imports() - set(imports_of(self.code.tree)):
            yield self._insert(_end_of_head(self.code.tree), f"\n{import_block(missing)}\n")
        waiting = ""
        for part in _parts(wider):
            head, *members = pieces_of(part)
            if head not in self.places:
                waiting += _part_text(wider, part) + "\n\n"
                continue
            if waiting:
                yield self._insert(self.code.rows([self.places[head]]).start, waiting)
                waiting = ""
            yield from self._replace(head, wider)
            if isinstance(node := self.places[head], ast.ClassDef):
                yield from self._members(node, members, wider)
        if waiting:
            yield self._insert(len(self.code.lines), "\n\n" + waiting[:-2])

    def _members(self, node: ast.ClassDef, pieces: list[Piece], wider: Selection) -> Iterator[Edit]:
        row = last_line(node.body[0])
        for piece in pieces:
            if piece in self.places:
                yield from self._replace(piece, wider)
                row = last_line(self.places[piece])
            elif piece.names != bound_names(node.body[0]):
                yield self._insert(row, wider.text(piece))

    def _replace(self, piece: Piece, wider: Selection) -> Iterator[Edit]:
        old, new = (each.text(piece).lstrip("\n") for each in (self.selection, wider))
        if old != new:
            rows = self.code.rows([self.places[piece]])
            if _content(piece, self.code.rows_text(rows)) != _content(piece, old):
                raise CannotExtend
            yield self.code.replace_rows(rows, new)

    def _insert(self, row: int, text: str) -> Edit:
        return self.code.replace_rows(range(row, row), text)


def _content(piece: Piece, text: str) -> tuple[str, list[str]]:
    """What a formatter leaves as it is."""
    tree = ast.parse(piece.as_module(text))
    return ast.dump(tree), re.findall(r"# .*", text)


def _end_of_head(tree: ast.Module) -> int:
    """The last line of the docstring and of the imports that follow it."""
    return max(map(last_line, takewhile(is_import_or_text, tree.body)), default=0)


def import_block(imports: set[Import]) -> str:
    """Import statements, merged and in the order of isort."""
    sections: dict[bool, list[str]] = {True: [], False: []}
    members: dict[str, list[str]] = {}
    for found in sorted(imports, key=lambda found: (found.module, found.alias)):
        alias = f" as {found.alias}" if found.alias else ""
        if found.member:
            members.setdefault(found.module, []).append(found.member + alias)
        else:
            sections[_is_standard(found.module)].append(f"import {found.module}{alias}")
    for module, names in members.items():
        names.sort(key=lambda name: (not name.isupper(), not name[0].isupper(), name.lower()))
        line = f"from {module} import {', '.join(names)}"
        if len(line) > WIDTH:
            line = f"from {module} import (\n" + "".join(f"    {name},\n" for name in names) + ")"
        sections[_is_standard(module)].append(line)
    return "\n\n".join("\n".join(lines) for lines in sections.values() if lines)


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names
