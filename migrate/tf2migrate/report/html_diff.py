"""The rows of a side-by-side diff."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from importlib.util import decode_source
from itertools import zip_longest

from tf2migrate.verification.result import SourcePair

_CONTEXT = 3
Line = tuple[int, str] | None  # Its number and text; None where a side has no line.


@dataclass(frozen=True)
class Diff:
    path: str
    is_new: bool
    hunks: list[list[tuple[bool, Line, Line]]]  # Whether the row changed, then both sides.


def side_by_side(pair: SourcePair) -> Diff:
    old, new = _lines(pair.original), _lines(pair.converted)
    hunks = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        rows: list[tuple[bool, Line, Line]] = []
        for tag, old_start, old_end, new_start, new_end in group:
            left = enumerate(old[old_start:old_end], old_start + 1)
            right = enumerate(new[new_start:new_end], new_start + 1)
            rows += [(tag != "equal", a, b) for a, b in zip_longest(left, right)]
        hunks.append(rows)
    return Diff(pair.path, not old, hunks)


def decode(data: bytes) -> str:
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeDecodeError):
        return data.decode(errors="replace")


def _lines(text: str) -> list[str]:
    """Split as Python numbers lines: a form feed does not start one."""
    return text.removesuffix("\n").split("\n") if text else []
