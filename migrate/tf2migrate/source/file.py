"""One script or notebook, seen as Python 3."""

import ast
import copy
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar, cast

from tf2migrate.findings import Span
from tf2migrate.source.decoding import DecodedText, decode, split_lines
from tf2migrate.source.errors import SourceError
from tf2migrate.source.lines import corresponding_lines, indentation
from tf2migrate.source.notebook import Notebook
from tf2migrate.source.parsing import (
    MAX_CODE_BYTES,
    Parents,
    check_size,
    parents_in,
    parse_with_parents,
    syntax_error,
)

# `print >>f, x` parses in Python 3, and fails when it runs.
_REDIRECTED_PRINT = re.compile(r"print *>>")
T = TypeVar("T")


def _shifts_print(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(left=ast.Name(id="print"), op=ast.RShift()):
            return True
    return False


def _by_class(source: "SourceFile") -> dict[type, list[Any]]:
    found = defaultdict(list)
    for node in source.parents:
        found[type(node)].append(node)
    return found


def read_form(path: str, raw: bytes) -> DecodedText | Notebook:
    if b"\0" in raw:
        message = "The file is binary or UTF-16, not Python. Save it as UTF-8, or exclude it."
        raise SourceError.at(path, message)
    return Notebook(path, raw) if path.endswith(".ipynb") else decode(path, raw)


class SourceFile:
    """A file's code as valid Python 3, and the way back to the form in which it was saved.

    Every line of `text` ends in "\\n". `was_python2` says that the file had to be ported, so that
    `encode(text)` differs from `raw`. `classic_division` says that it still has a `/` which
    Python 2 would have floored if both operands were integers.
    """

    def __init__(self, path: str, raw: bytes) -> None:
        self.path, self.raw = path, raw
        self._form = read_form(path, raw)
        self.text = self._form.text
        self.was_python2 = self.classic_division = False
        self._before: SourceFile | None = None
        self._origins: Sequence[int] = ()
        self._known: dict[object, Any] = {}
        check_size(path, len(self.text), MAX_CODE_BYTES, "The code")
        try:
            self.tree = self._parse()
        except SourceError as error:
            raise SourceError(self.span_in_file(error.span), error.message) from None

    def _parse(self) -> ast.Module:
        try:
            tree, parents = parse_with_parents(self.path, self.text)
            if not (_REDIRECTED_PRINT.search(self.text) and any(map(_shifts_print, parents))):
                self.parents = parents
                return tree
            failure = SyntaxError("`print >>` is Python 2")
        except SyntaxError as error:
            failure = error
        from tf2migrate.source.python2 import port  # Slow to import, and rarely needed.

        try:
            self.text, tree, self.classic_division = port(self.path, self.text)
        except SyntaxError as error:
            # The parser that got further is the one for the language that the author wrote.
            furthest = max(failure, error, key=lambda e: e.lineno or 0)
            raise syntax_error(self.path, self.text, furthest) from None
        self.was_python2 = True
        return tree

    def with_text(self, text: str, origins: Sequence[int] = ()) -> "SourceFile":
        """The same file with other code, and a tree that nothing else holds.

        `origins` has the present number of each new line, unless no line moves.
        """
        other = copy.copy(self)
        other._before, other._origins = self, origins
        vars(other).pop("lines", None)
        other._known = {}
        other.text = text
        other.tree, other.parents = parse_with_parents(self.path, text)
        return other

    def line_in(self, earlier: "SourceFile", line: int) -> int:
        """Where a line comes from, in a version that `with_text` has led here from."""
        if self is earlier or not self._before:
            return min(line, len(earlier.lines))
        origin = self._origins[min(line, len(self._origins)) - 1] if self._origins else line
        return self._before.line_in(earlier, origin)

    @cached_property
    def parents(self) -> Parents:
        """Every node of `tree` with its parent. Whoever changes the tree calls `tree_changed`."""
        return parents_in(self.tree)

    def tree_changed(self) -> None:
        vars(self).pop("parents", None)
        self._known.clear()

    def cached(self, compute: Callable[["SourceFile"], T]) -> T:
        """What `compute` gives for this file, worked out once for all programs that import it."""
        if compute not in self._known:
            self._known[compute] = compute(self)
        return cast(T, self._known[compute])

    def nodes(self, kind: type[T]) -> Sequence[T]:
        """Those of exactly one class, in the order of `parents`."""
        return self.cached(_by_class).get(kind, ())

    @cached_property
    def lines(self) -> list[str]:
        """The lines of `text`, each with its newline."""
        return split_lines(self.text)

    @cached_property
    def indent(self) -> str:
        """One level of indentation, as most of the file's top-level blocks have it."""
        levels = Counter(
            indentation(self.lines[body[0].lineno - 1])
            for statement in self.tree.body
            if (body := getattr(statement, "body", None))
        )
        del levels[""]
        return levels.most_common(1)[0][0] if levels else "    "

    @cached_property
    def quote(self) -> str:
        """The quotation mark that most of the file's one-line strings use."""
        marks: Counter[str] = Counter()
        for node in self.nodes(ast.Constant):
            if isinstance(node.value, str):
                start = self._column(node.lineno, node.col_offset) - 1
                literal = self.lines[node.lineno - 1][start : start + 12].lstrip("rRuUfF")
                if not literal.startswith(('"""', "'''", '"ipython: ')):
                    marks[literal[:1]] += 1
        return "'" if marks["'"] > marks['"'] else '"'

    def span(self, node: ast.AST) -> Span:
        """Where a node of `tree` lies in `text`."""
        line, offset = getattr(node, "lineno", 1), getattr(node, "col_offset", 0)
        end_line = getattr(node, "end_lineno", None) or line
        end_offset = getattr(node, "end_col_offset", None) or offset
        start, end = self._column(line, offset), self._column(end_line, end_offset)
        return Span(self.path, line, start, end_line, end)

    def _column(self, line: int, offset: int) -> int:
        if line > len(self.lines) or self.lines[line - 1].isascii():
            return offset + 1
        return len(self.lines[line - 1].encode()[:offset].decode(errors="ignore")) + 1

    def span_in_file(self, span: Span) -> Span:
        """Where a span of `text` lies in the saved file: a notebook's JSON, or Python 2."""
        start = self._position_in_file(span.line, span.column)
        end = self._position_in_file(span.end_line, span.end_column)
        return Span(self.path, *start, *max(start, end))

    def cell_position(self, line: int) -> tuple[int, int] | None:
        """In a notebook, the cell that a line of `text` is in, and its line there."""
        if isinstance(self._form, Notebook):
            return self._form.cell_position(self._line_before_porting(line))
        return None

    def _line_before_porting(self, line: int) -> int:
        if self.was_python2 and line <= len(self._lines_before_porting):
            return self._lines_before_porting[line - 1] + 1
        return line

    def _position_in_file(self, line: int, column: int) -> tuple[int, int]:
        line = self._line_before_porting(line)
        if isinstance(self._form, Notebook):
            return self._form.document_position(line, column)
        return line, column

    @cached_property
    def _lines_before_porting(self) -> list[int]:
        original = split_lines(self._form.text)
        if len(original) == len(self.lines):
            return list(range(len(original)))
        return corresponding_lines(self.lines, original)

    def encode(self, new_text: str) -> bytes:
        """`new_text` in the file's own form. Lines that did not change keep their bytes."""
        return self._form.encode(new_text)
