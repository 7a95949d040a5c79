"""A short piece of Python with its tree, and edits to it that keep its comments."""

import ast
import functools
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from tf2migrate.analysis.syntax import blocks
from tf2migrate.emit.lines import first_line

Located = ast.expr | ast.stmt | ast.arg | ast.keyword


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


class Snippet:
    def __init__(self, text: str) -> None:
        self.text, self.tree = text, ast.parse(text)
        self.lines = text.splitlines(keepends=True)
        self._starts = [0, *accumulate(map(len, self.lines))]

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    def _offset(self, line: int | None, column: int | None) -> int:
        assert line is not None
        return self._starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())

    def start(self, node: Located) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Located) -> int:
        return self._offset(node.end_lineno, node.end_col_offset)

    def source(self, node: Located) -> str:
        return self.text[self.start(node) : self.end(node)]

    def replace(self, node: Located, text: str) -> Edit:
        return Edit(self.start(node), self.end(node), text)

    def rows(self, statements: list[ast.stmt]) -> range:
        """The lines of these statements and of the comments above them, counted from zero."""
        first, last = first_line(statements[0]) - 1, statements[-1].end_lineno or 0
        while first and self.lines[first - 1].lstrip().startswith("#"):
            first -= 1
        return range(first, last)

    def rows_text(self, rows: range) -> str:
        return "".join(self.lines[rows.start : rows.stop])

    def replace_rows(self, rows: range, text: str = "") -> Edit:
        return Edit(self._starts[rows.start], self._starts[rows.stop], text)

    def remove(self, statement: ast.stmt, block: list[ast.stmt]) -> Edit:
        filler = " " * statement.col_offset + "pass\n" if len(block) == 1 else ""
        return self.replace_rows(self.rows([statement]), filler)

    def edited(self, edits: Iterable[Edit]) -> str:
        """The text after these edits, less any that overlaps one before it."""
        pieces, done = [], 0
        for edit in sorted(edits, key=lambda edit: (edit.start, edit.end > edit.start, -edit.end)):
            if edit.start >= done:
                pieces += [self.text[done : edit.start], edit.text]
                done = edit.end
        return "".join(pieces) + self.text[done:]


def blocks_in(root: ast.AST) -> Iterator[list[ast.stmt]]:
    for block in blocks(root):
        yield block
        for child in block:
            yield from blocks_in(child)


def bracketed(expression: str) -> str:
    """The expression in a form that can stand anywhere. The layout removes spare brackets."""
    is_simple = re.fullmatch(r"[\w.]+(\([^()]*\))?|\(\)", expression)
    return expression if is_simple else f"({expression})"


def dedented(text: str) -> str:
    return re.sub(r"(?m)^    ", "", text)
