"""A notebook's code cells as one program, and that program back in the notebook's JSON."""

import bisect
import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tf2migrate.source import magics
from tf2migrate.source.decoding import split_lines
from tf2migrate.source.errors import SourceError
from tf2migrate.source.lines import corresponding_lines
from tf2migrate.source.parsing import parse, syntax_error

_MARKER = re.compile(r"[ \t]*# %% notebook cell (\d+)\n?")
_SEPARATOR = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Cell:
    number: int  # Among all cells, from 1.
    source: str
    code: str  # Masked, and ending in a newline. Empty if the cell is not Python that runs here.
    start: int  # Where the source's JSON value lies in the document.
    end: int


class Notebook:
    """`text` holds each Python cell after a marker comment, `# %% notebook cell N`."""

    def __init__(self, path: str, raw: bytes) -> None:
        self.path, self.raw = path, raw
        try:
            self._document = raw.decode()
            self._code_cells = list(_code_cells(self._document))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "unexpected content"
            cause = "it is not UTF-8" if isinstance(error, UnicodeError) else cause
            raise SourceError.at(
                path,
                f"This is not a valid notebook ({cause}). Repair it in Jupyter, or exclude it.",
                getattr(error, "lineno", 1),
            ) from None
        self._cells = [cell for cell in self._code_cells if cell.code]
        self.text = "".join(f"# %% notebook cell {c.number}\n{c.code}" for c in self._cells)

    def cell_position(self, line: int) -> tuple[int, int]:
        """The number of the cell that a line of `text` is in, and its line within that cell."""
        index = bisect.bisect_left(self._cell_ends, line, 1) - 1
        if index == len(self._cells):
            return 1, 1
        return self._cells[index].number, max(line - self._cell_ends[index] - 1, 1)

    @cached_property
    def _cell_ends(self) -> list[int]:
        lengths = (cell.code.count("\n") + 1 for cell in self._cells)
        return list(itertools.accumulate(lengths, initial=0))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self._document))]

    def document_position(self, line: int, column: int) -> tuple[int, int]:
        """Where a position in `text` lies in the JSON, to the line at least."""
        return self.position_in_cell(*self.cell_position(line), column)

    def sources(self) -> dict[int, str]:
        """Those of all code cells, in any language, by their numbers."""
        return {cell.number: cell.source for cell in self._code_cells}

    def position_in_cell(self, number: int, line: int, column: int) -> tuple[int, int]:
        cell = next((cell for cell in self._code_cells if cell.number == number), None)
        offset = self._offset_in(cell, line - 1, column) if cell else 0
        row = bisect.bisect_right(self._line_starts, offset)
        return row, offset - self._line_starts[row - 1] + 1

    def _offset_in(self, cell: _Cell, index: int, column: int) -> int:
        if self._document[cell.start] != "[":
            return cell.start
        items = list(_members(self._document, cell.start))
        if index >= len(items):
            return cell.start
        _, line, start, _ = items[index]
        ascii_only = self._document[cell.start : cell.end].isascii()
        return start + len(json.dumps(line[: column - 1], ensure_ascii=ascii_only)) - 1

    def encode(self, new_text: str) -> bytes:
        if new_text == self.text:
            return self.raw
        codes = zip(self._cells, self._split(new_text), strict=True)
        return self.with_sources(
            {c.number: _unmasked(c, code) for c, code in codes if code != c.code}
        )

    def with_sources(self, sources: Mapping[int, str]) -> bytes:
        """The notebook with these cells' new TensorFlow 2, and none that installs the old one."""
        from tf2migrate.source.install_commands import asking_for_tensorflow2  # Slow to import.

        parts, position = [], 0
        for cell in self._code_cells:
            source = asking_for_tensorflow2(sources.get(cell.number, cell.source))
            if source != cell.source:
                parts += [self._document[position : cell.start], self._dump(cell, source)]
                position = cell.end
        return "".join([*parts, self._document[position:]]).encode(errors="backslashreplace")

    def _split(self, new_text: str) -> list[str]:
        """Each cell's new code. Markers may have been moved, indented or dropped."""
        lines = split_lines(new_text)
        markers = {i: int(m[1]) for i, line in enumerate(lines) if (m := _MARKER.fullmatch(line))}
        found = {number: index for index, number in reversed(markers.items())}
        old_lines = split_lines(self.text)
        followed = corresponding_lines(old_lines, lines) if len(found) < len(self._cells) else []
        try:
            body = parse(self.path, new_text).body
        except SyntaxError as error:
            raise syntax_error(self.path, new_text, error) from None
        firsts = [min(n.lineno for n in (s, *getattr(s, "decorator_list", ()))) - 1 for s in body]

        starts, old_index = [], 0
        for cell in self._cells:
            start = found[cell.number] if cell.number in found else followed[old_index]
            old_index += cell.code.count("\n") + 1
            if enclosing := bisect.bisect_left(firsts, start):
                start = max(start, body[enclosing - 1].end_lineno or 0)  # Never cut a statement.
            starts.append(start)
        starts[0] = 0
        for index in reversed(range(len(starts) - 1)):
            starts[index] = min(starts[index], starts[index + 1])
        return [
            "".join(lines[i] for i in range(start, end) if i not in markers)
            for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)
        ]

    def _dump(self, cell: _Cell, source: str) -> str:
        """The JSON for a cell's new source, laid out as the old one was."""
        if "\r\n" in self._original_source(cell):
            source = source.replace("\n", "\r\n")
        old = self._document[cell.start : cell.end]
        ascii_only = self._document.isascii()
        if not old.startswith("["):
            return json.dumps(source, ensure_ascii=ascii_only)
        items = [json.dumps(line, ensure_ascii=ascii_only) for line in split_lines(source)]
        opening = old[1 : len(old) - len(old[1:].lstrip())]
        closing = old[len(old[:-1].rstrip()) : -1]
        return "[" + opening + f",{opening}".join(items) + closing + "]" if items else "[]"

    def _original_source(self, cell: _Cell) -> str:
        return "".join(json.loads(self._document[cell.start : cell.end]))


def _unmasked(cell: _Cell, code: str) -> str:
    old_lines = split_lines(cell.source)
    source = magics.unmask(code).lstrip().rstrip("\n")  # An indent would count for all lines.
    source = cell.source[: len(cell.source) - len(cell.source.lstrip("\n"))] + source
    source += cell.source[len(cell.source.rstrip("\n")) :] if source.strip() else ""
    # A cell magic only works on the first line, above any new imports.
    lines = sorted(split_lines(source + "\n"), key=lambda line: not _is_header(line, old_lines))
    return "".join(lines)[:-1]


def _is_header(line: str, old_lines: list[str]) -> bool:
    return line.startswith("%%") and line in old_lines[:1]


def _members(document: str, start: int) -> Iterator[tuple[str, Any, int, int]]:
    """The key, value and extent of each member of the valid JSON object or array at `start`."""
    if document[start] not in "[{":
        raise ValueError("expected an object or an array")
    position = start + 1
    while document[position := _skip(document, position)] not in "]}":
        key = ""
        if document[start] == "{":
            key, position = _DECODER.raw_decode(document, position)
            position = _skip(document, position)
        value, end = _DECODER.raw_decode(document, position)
        yield key, value, position, end
        position = end


def _skip(document: str, position: int) -> int:
    match = _SEPARATOR.match(document, position)
    return match.end() if match else position


def _extent(document: str, start: int, key: str) -> tuple[int, int]:
    return {name: (begin, end) for name, _, begin, end in _members(document, start)}[key]


def _code_cells(document: str) -> Iterator[_Cell]:
    content = json.loads(document.removeprefix("\ufeff"))
    kernel = (content.get("metadata") or {}).get("kernelspec") or {}
    if not (kernel.get("language") or "python").lower().startswith(("python", "ipython")):
        return
    holders, key = [document.index("{")], "source"
    if "worksheets" in content:  # Formats 2 and 3.
        sheets = _members(document, _extent(document, holders[0], "worksheets")[0])
        holders, key = [start for _, _, start, _ in sheets], "input"
    lists = (_members(document, _extent(document, holder, "cells")[0]) for holder in holders)
    for number, (_, cell, start, _) in enumerate(itertools.chain.from_iterable(lists), 1):
        if cell["cell_type"] in ("markdown", "raw", "heading", "html", "plaintext"):
            continue
        if cell["cell_type"] != "code":
            raise ValueError("unknown cell type")
        source = "".join(cell[key]).replace("\r\n", "\n").replace("\r", "\n")
        if source.strip():
            is_python = magics.holds_python(source)
            code = magics.mask(source.removesuffix("\n") + "\n") if is_python else ""
            yield _Cell(number, source, code, *_extent(document, start, key))
