"""Rendered lines, and the marks in them that say how they are indented and where they come from."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

# Noncharacters, which no source text holds.
_STRING_BREAK = "\ufdd0"  # A newline inside a string, hidden so that the string is never indented.
FIXED = "\ufdd1"  # Starts a line whose indentation never changes.
GAP = "\ufdd2"  # A line that stands for the blank lines around a definition.
_ORIGIN = re.compile("\ufdd3([0-9]+)-([0-9]+)\ufdd3")  # The lines that a statement had.
_COMMENT_OR_STRING = re.compile(  # The tokenizer is ten times slower.
    r"""\#[^\n]* | ("{3}|'{3}) (?:\\.|[^\\])*? \1 | (["']) (?:\\.|[^\\\n])*? \2""",
    re.VERBOSE | re.DOTALL,
)

Lines = list[str]
WIDTH = 100


def indented(lines: Iterable[str], prefix: str) -> Lines:
    return [line if not line or line[0] == FIXED else prefix + line for line in lines]


def is_code(line: str) -> bool:
    return line.strip(f" \t\f{FIXED}{GAP}")[:1] not in ("", "#")


def starts_statement(line: str) -> bool:
    return is_code(line) and line[0] not in f" \t)]}}{FIXED}"


def as_written(text: str) -> str:
    """Without the marks that rendering uses."""
    return _ORIGIN.sub("", text).replace(FIXED, "").replace(_STRING_BREAK, "\n")


def parsed(text: str) -> ast.expr | None:
    """The tree of rendered text, if that is an expression."""
    try:
        return ast.parse(as_written(text), mode="eval").body
    except SyntaxError:
        return None


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def with_origin(statement: ast.stmt, lines: Lines) -> Lines:
    """Mark the first line of code as coming from `statement`."""
    first = next((n for n, line in enumerate(lines) if is_code(line)), None)
    if first is None or _ORIGIN.match(lines[first].lstrip()):
        return lines
    start, code = first_line(statement), lines[first].lstrip(f" \t\f{FIXED}")
    marked = f"{lines[first].removesuffix(code)}\ufdd3{start}-{statement.end_lineno}\ufdd3{code}"
    return [*lines[:first], marked, *lines[first + 1 :]]


def origins_of(text: str) -> list[int]:
    """For each line of rendered text, the line that it comes from."""
    origins, line, last = [], 0, 1
    for row in text.replace(_STRING_BREAK, "\n").split("\n"):
        marks = _ORIGIN.findall(row)
        line, last = map(int, marks[0]) if marks else (min(line + 1, last), last)
        origins.append(line)
    return origins


def is_blank(line: str) -> bool:
    return not line.strip(f" \t\f{FIXED}")


def dedented(lines: Iterable[str], margin: str) -> Lines:
    return [
        line[len(margin) :] if line.startswith(margin) and line.strip() else line and FIXED + line
        for line in lines
    ]


@lru_cache(maxsize=256)  # Entries share their modules.
def hide_string_breaks(text: str) -> str:
    return _COMMENT_OR_STRING.sub(lambda found: found[0].replace("\n", _STRING_BREAK), text)


def settle_gaps(lines: Lines) -> Lines:
    """Turn each run of blank lines that holds a GAP into one blank line, or two at top level."""
    runs = [list(run) for _, run in groupby(lines, lambda line: is_blank(line.replace(GAP, "")))]
    for place, run in enumerate(runs):
        if GAP in map(str.strip, run):
            above = runs[place - 1][-1]
            opens = above.endswith(":") and is_code(above)
            run.clear()
            if 0 < place < len(runs) - 1 and not opens:
                run += [""] * (1 if runs[place + 1][0].lstrip(FIXED)[0] in " \t" else 2)
    return [line for run in runs for line in run]


def realigned(old: Lines, new: Lines) -> Lines:
    """`new`, whose lines start under their open bracket wherever those of `old` did."""
    if len(old) != len(new) or len(old) == 1:
        return new
    done = new[:1]
    for number, line in enumerate(new[1:], 1):
        was_aligned = _depth(old[number]) == _inside_bracket(old[:number])
        column = _inside_bracket(done) if was_aligned and line[:1] == " " else None
        done.append(" " * column + line.lstrip(" ") if column else line)
    return done


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _inside_bracket(lines: Lines) -> int | None:
    """The column after the innermost open bracket, if code follows that on its line."""
    columns: list[int | None] = []
    for line in lines:
        code = _COMMENT_OR_STRING.sub(lambda m: "" if m[0][0] == "#" else "_" * len(m[0]), line)
        for bracket in re.finditer(r"([(\[{])|[)\]}]", code):
            if bracket[1]:
                columns.append(bracket.end() if code[bracket.end() :].strip() else None)
            else:
                del columns[-1:]
    return columns[-1] if columns else None


def on_one_line(lines: Lines) -> str | None:
    """A simple statement without its line breaks, unless it has a comment or a long string."""
    text = "\n".join(line.lstrip(FIXED) for line in lines)
    if _STRING_BREAK in text or any(m[0][0] == "#" for m in _COMMENT_OR_STRING.finditer(text)):
        return None
    text = re.sub(r"(?<=[(\[{])\s*\n\s*|\s*\n\s*(?=[)\]}])", "", text)
    return re.sub(r"\s*\\?\n\s*", " ", text)
