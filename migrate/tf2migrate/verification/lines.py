"""A line of text as its numbers and a checksum of its words.

So no recording or report holds anything else that a program printed.
"""

import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Place = tuple[str, int] | None

_NOT_DATA = re.compile(
    r"""(Sparse)?Tensor\(["'][^"']*["'] | <tf\.(Variable|Tensor|Operation)\ '[^']*'
    | shape=\([^)]*\) | dtype[=:]\ ?[\w<>|'.]+ | \b0x[0-9a-f]+ | \x1b\[[\d;]*\w
    | \b\d{4}-\d\d-\d\d([T\ _]\d\d[:-]\d\d[:-]\d\d([.,]\d+)?)? | \b\d+:\d\d:\d\d([.,]\d+)?
    | \b\d+\.\d+\.\d+[\w.-]* | (?<=[\w]):0\b(?![.\d])  # Versions, and the ends of tensors' names.
    | (?<![\w./\\-])(?=[\w.~/\\-]*[A-Za-z]{2})(?!\d+\.\d)[\w.~-]*([/\\]+[\w.-]+)+  # Paths.
    | (?<=\.py):\d+  # A line of a source file, as a library's message may give it.
    """,
    re.VERBOSE,
)
_TOKEN = re.compile(r"[A-Za-z_]\w*|[][]|(?:(?<![\w.])-)?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_NUMBER_WORDS = {"True": "1", "False": "0", "nan": "nan", "NaN": "nan", "inf": "inf"}
_TYPE_WORDS = re.compile(r"np|tf|numpy|array|Tensor(Shape)?|Dimension|None|(u?int|float)\d+|bool_")


@dataclass(frozen=True)
class Line:
    """One print, or one line of a file."""

    numbers: Sequence[str]
    words: int
    in_array: Sequence[int] = ()  # Which numbers stand in brackets.
    is_plain: bool = True  # It spells out no object, name or path.
    site: Place = None
    statement: int = 0  # A checksum of the code that printed it.
    step: int = 1
    event: int = 0
    round: int = 0
    early: bool = False  # It came before any result, so it may describe the graph.

    @classmethod
    def parse(cls, text: str, statement: str = "", **details: Any) -> "Line":
        data = _NOT_DATA.sub(" ", text)
        numbers: list[str] = []
        words, in_array, depth = [], [], 0
        for token in _TOKEN.findall(data):
            if token in "[]":
                depth += 1 if token == "[" else -1
            elif token in _NUMBER_WORDS or not (token[0].isalpha() or token[0] == "_"):
                in_array += [len(numbers)] if depth > 0 else []
                numbers.append(_NUMBER_WORDS.get(token, token))
            elif not _TYPE_WORDS.fullmatch(token):
                words.append(token)
        is_plain = data == text and not re.search(r"[<_{]|None", text)
        details |= {"site": place(details.get("site")), "statement": _checksum(statement)}
        return cls(numbers, _checksum(" ".join(words)), in_array, is_plain, **details)

    @property
    def form(self) -> tuple[int, int]:
        return self.words, len(self.numbers)

    @cached_property
    def values(self) -> list[float]:
        return [float(number) for number in self.numbers]

    @cached_property
    def decimals(self) -> list[int]:
        """Which numbers are not whole."""
        return [i for i, number in enumerate(self.numbers) if not is_whole(number)]

    @cached_property
    def _array_size(self) -> float:
        return max((finite_size(self.values[i]) for i in self.in_array), default=0.0)

    def size(self, position: int) -> float:
        is_element = self.in_array and self.in_array[0] <= position <= self.in_array[-1]
        return self._array_size if is_element else finite_size(self.values[position])


def place(site: Any) -> Place:
    return (site[0], site[1]) if site else None


def is_whole(number: str) -> bool:
    return number.lstrip("-").isdigit()


def finite_size(value: float) -> float:
    return abs(value) if math.isfinite(value) else 0.0


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
