"""Lays out again the statements that edits have changed, as a formatter would."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator

from tf2migrate.emit.lines import WIDTH

_MARKS = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#.*|[][(){},]""")
_INDENT = "    "


def laid_out(text: str, original: str) -> str:
    if text == original:
        return text
    known, lines = set(_logical_lines(original)), "\n" + text
    for line in _logical_lines(text):
        if line not in known and '"""' not in line:
            lines = lines.replace(f"\n{line}", f"\n{_best(line)}")
    text = re.sub(r"\n\n\n+(?= )", "\n\n", lines[1:])
    # The gap that a removed inner function leaves behind.
    return re.sub(r'(?m)(^ *(?:def |\) ->).*:\n(?: *""".*"""\n)?)\n(?! *(?:def |@))', r"\1", text)


def _logical_lines(text: str) -> Iterator[str]:
    """Each simple statement, and each header of a compound one, with its indentation."""
    lines, first = text.splitlines(keepends=True), None
    between = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT)
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.NEWLINE and first is not None:
            yield "".join(lines[first : token.end[0]])
            first = None
        elif first is None and token.type not in between:
            first = token.start[0] - 1


def _meaning(line: str) -> str | None:
    """The tree of a logical line, whatever its layout; None if it has none."""
    line = re.sub(r"^el(?=if )", "", line.strip())
    for whole in (line, f"{line}\n pass"):
        try:
            return ast.dump(ast.parse(whole))
        except SyntaxError:
            continue
    return None


def _best(line: str) -> str:
    marks = [mark for mark in _MARKS.finditer(line) if mark[0].startswith("#")]
    meaning = _meaning(line)
    if meaning is None or any(mark.end() < len(line.rstrip()) for mark in marks):
        return line
    indent = line[: len(line) - len(line.lstrip())]
    comment = f"  {marks[0][0]}" if marks else ""
    flat = _joined(line[: marks[0].start() if marks else None].strip())
    if _meaning(flat) != meaning:
        return line
    for rows in _layouts(_without_spare_brackets(flat, meaning)):
        text = "\n".join(indent + row for row in rows) + comment
        if max(map(len, text.split("\n"))) <= WIDTH and _meaning("\n".join(rows)) == meaning:
            return text + "\n"
    return line


def _joined(text: str) -> str:
    text = re.sub(r"([(\[{])\n *", r"\1", text)
    return re.sub(r"\n *", " ", re.sub(r",?\n *([)\]}])", r"\1", text))


def _brackets(text: str) -> Iterator[tuple[int, list[int]]]:
    """For each pair of brackets, its depth, and where it opens, has commas and closes."""
    opened: list[list[int]] = []
    for mark in _MARKS.finditer(text):
        if mark[0] in "([{":
            opened.append([mark.start()])
        elif mark[0] in ",)]}" and opened:
            opened[-1].append(mark.start())
            if mark[0] != ",":
                yield len(opened), opened.pop()


def _without_spare_brackets(text: str, meaning: str) -> str:
    for _, (start, *_, end) in _brackets(text):
        if text[start] == "(" and not re.match(r"[\w)\]]", text[start - 1]):
            bare = text[:start] + text[start + 1 : end] + text[end + 1 :]
            groups = " and " in text[start:end] and " or (" in text[start - 4 : start + 1]
            if not groups and _meaning(bare) == meaning:
                return _without_spare_brackets(bare, meaning)
    return text


def _layouts(text: str) -> Iterator[list[str]]:
    """On one line, then with the content of one pair of brackets on a line or on several."""
    yield [text]
    outer = [places for depth, places in _brackets(text) if depth == 1]
    outer = outer[:1] if text.startswith("def ") else outer[::-1]
    for start, *_, end in outer:
        yield [text[: start + 1], _INDENT + text[start + 1 : end], text[end:]]
    for places in outer:
        lambdas = [range(*found.span()) for found in re.finditer("lambda [^:]*:", text)]
        ends = [place for place in places if not any(place in inside for inside in lambdas)]
        items = (text[a + 1 : b].strip() for a, b in zip(ends, ends[1:], strict=False))
        yield [text[: places[0] + 1], *(f"{_INDENT}{i}," for i in items), text[places[-1] :]]
