"""Line-level views of code that need not be valid Python 3."""

import difflib
import re
from collections.abc import Sequence

_SIGNIFICANT = re.compile(r"""\\[\s\S]|'''|\"\"\"|['"#()\[\]{}]""")


class LineScanner:
    """Fed one line at a time, it knows whether the next line starts a statement."""

    def __init__(self) -> None:
        self._open_quote = ""
        self._open_brackets = 0
        self._continued = False

    @property
    def at_statement(self) -> bool:
        return not (self._open_quote or self._open_brackets or self._continued)

    def feed(self, line: str) -> str:
        """Take in a line with its newline, and return its comment, if any."""
        self._continued, comment, position = False, "", 0
        while match := _SIGNIFICANT.search(line, position):
            token, position = match[0], match.end()
            if token[0] == "\\":
                self._continued = token == "\\\n"
            elif self._open_quote:
                if token.startswith(self._open_quote):
                    position = match.start() + len(self._open_quote)
                    self._open_quote = ""
            elif token == "#":
                comment = line[match.start() :].rstrip("\n")
                break
            elif token[0] in "'\"":
                self._open_quote = token
            else:
                self._open_brackets = max(0, self._open_brackets + (1 if token in "([{" else -1))
        if len(self._open_quote) == 1 and not self._continued:
            self._open_quote = ""
        return comment


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def line_matcher(old: Sequence[str], new: Sequence[str]) -> difflib.SequenceMatcher[str]:
    # Matching frequent lines, such as blank ones, is more exact but takes quadratic time.
    return difflib.SequenceMatcher(None, old, new, autojunk=len(new) > 3000)


def corresponding_lines(old: Sequence[str], new: Sequence[str]) -> list[int]:
    """For each index into `old`, the index of the line of `new` that took its place."""
    places: list[int] = []
    for _, old_start, old_end, new_start, new_end in line_matcher(old, new).get_opcodes():
        last = max(new_start, new_end - 1)
        places += [min(new_start + offset, last) for offset in range(old_end - old_start)]
    return places
