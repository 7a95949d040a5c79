"""A file that declares requirements, in terms that all formats share."""

import json
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tf2migrate.findings import Finding, Kind, Span
from tf2migrate.source.pins import Need
from tf2migrate.source.requirements.names import RULE

_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Declared:
    need: Need
    span: Span
    replace: Callable[[Sequence[Need]], None]  # Puts none, one or several in its place.


@dataclass
class Listing:
    """Requirements that are installed together."""

    items: list[Declared] = field(default_factory=list)
    is_main: bool = False  # Installed whichever of the file's other lists are.
    can_grow: bool = True
    is_conda: bool = False


@dataclass(frozen=True)
class Include:
    path: str
    start: int  # Where its name lies in the text.
    end: int
    is_constraint: bool = False


class Document:
    """A format reads its text into `listings`, and edits that text with `splice`."""

    can_be_renamed = False  # Whether it can be installed from under another name.

    def __init__(self, path: str, raw: bytes) -> None:
        self.path, self.raw = path, raw
        self._encoding = json.detect_encoding(raw)  # `pip freeze` in PowerShell writes UTF-16.
        self.text = raw.decode(self._encoding, "surrogateescape")
        self.listings: list[Listing] = []
        self.includes: list[Include] = []
        self.hashes: list[tuple[int, int]] = []
        self.doubts: list[Finding] = []  # What may be a requirement, and cannot be read.
        self._splices: dict[tuple[int, int], str] = {}

    @property
    def items(self) -> list[Declared]:
        return [item for listing in self.listings for item in listing.items]

    @property
    def newline(self) -> str:
        return found[0] if (found := _LINE_END.search(self.text)) else "\n"

    def span(self, start: int, end: int) -> Span:
        """As far as it lies in its first line."""
        lines = _LINE_END.split(self.text[:start])
        line, column = len(lines), len(lines[-1]) + 1
        length = len(_LINE_END.split(self.text[start:end])[0])
        return Span(self.path, line, column, line, column + length)

    def include(self, name: str, start: int, *, is_constraint: bool = False) -> None:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), name))
        self.includes.append(Include(path, start, start + len(name), is_constraint))

    def line_around(self, start: int, end: int) -> tuple[int, int]:
        """The whole lines that a stretch lies in, with the last one's newline."""
        first = max(self.text.rfind(ending, 0, start) for ending in "\r\n") + 1
        return first, found.end() if (found := _LINE_END.search(self.text, end)) else len(self.text)

    def splice(self, start: int, end: int, new: str) -> None:
        self._splices[start, end] = new

    def replace_lines(self, start: int, end: int, texts: Sequence[str]) -> None:
        """Replace an item that has a line to itself. More get lines that begin as its does."""
        first, last = self.line_around(start, end)
        if not texts:
            return self.splice(first, last, "")
        self.splice(start, end, texts[0])
        lines = "".join(f"{self.text[first:start]}{text}{self.newline}" for text in texts[1:])
        if lines and not self.text[:last].endswith(("\r", "\n")):
            lines = self.newline + lines
        return self.splice(last, last, lines) if lines else None

    def edited_text(self) -> str:
        return spliced(self.text, self._splices)

    def encode(self, text: str) -> bytes:
        return self.raw if text == self.text else text.encode(self._encoding, "surrogateescape")


def spliced(text: str, splices: dict[tuple[int, int], str]) -> str:
    """A splice that lies within an earlier one is void."""
    parts, position = [], 0
    for start, end in sorted(splices, key=lambda key: (key[0], key[1] > key[0], -key[1])):
        if start >= position:
            parts += [text[position:start], splices[start, end]]
            position = end
    return "".join(parts) + text[position:]


def manual(span: Span, message: str) -> Finding:
    return Finding(span, RULE, Kind.MANUAL, message)
