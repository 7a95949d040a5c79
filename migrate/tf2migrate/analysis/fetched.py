"""Follows a run's results through plain Python and numpy, for as long as they may keep an axis."""

from __future__ import annotations

from collections.abc import Iterable

from tf2migrate.analysis.purity import words
from tf2migrate.analysis.values import Argument, Unknown, Value, within

_REDUCTIONS = words("""
    all amax amin any argmax argmin average count_nonzero max mean median min nanmax nanmean nanmin
    nansum norm prod ptp std sum var
""")
_GIVING_NUMBERS = words("array_equal asscalar item ndim shape size tolist")
_BUILT_INS = words("abs max min round sum")  # The rows of a column stay rows.


def fetched_in(values: Iterable[Value]) -> frozenset[Value]:
    parts = (part for value in values for part in within(value))
    return frozenset().union(*(part.fetched for part in parts if type(part) is Unknown))


def fetched_after(name: str, arguments: list[Argument], receiver: Value | None) -> frozenset[Value]:
    """What is behind the result of an outside call."""
    last = name.rpartition(".")[2]
    if name.removeprefix("builtins.") not in _BUILT_INS:
        is_method = type(receiver) is Unknown and receiver.array
        if last in _GIVING_NUMBERS or not (is_method or name.startswith("numpy.")):
            return frozenset()
        if last in _REDUCTIONS and len(arguments) + is_method == 1:
            return frozenset()
        if last == "choice" and all(given.keyword == "p" for given in arguments[1:]):
            return frozenset()
    return fetched_in([*filter(None, [receiver]), *(argument.value for argument in arguments)])
