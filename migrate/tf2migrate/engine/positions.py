"""Carries a finding over from one version of a file's text to another."""

import functools
import re
from collections.abc import Sequence
from dataclasses import replace

from tf2migrate.findings import Finding
from tf2migrate.source.lines import line_matcher


def _likest(row: str, others: list[str], near: Sequence[int]) -> int:
    words = set(re.findall(r"\w+", row))
    return max(near, key=lambda index: len(words.intersection(re.findall(r"\w+", others[index]))))


@functools.lru_cache(maxsize=8)
def _counterparts(found_in: str, wanted: str) -> list[tuple[int, str, bool]]:
    """For each line: the number and text of its counterpart, and whether the two are equal."""
    rows, others = found_in.split("\n"), wanted.split("\n")
    old, new = [row.strip() for row in rows], [row.strip() for row in others]
    places: list[int] = []
    for tag, start, end, first, last in line_matcher(old, new).get_opcodes():
        near = range(first, last) or [min(first, len(new) - 1)]
        for index in range(start, end):
            is_equal = tag == "equal"
            places.append(first + index - start if is_equal else _likest(old[index], new, near))
    return [(p + 1, others[p], others[p] == row) for p, row in zip(places, rows, strict=True)]


def moved_to(finding: Finding, found_in: str, wanted: str) -> Finding:
    """On a line that differs between the two, it covers all of the nearest line."""
    if found_in == wanted:
        return finding
    counterparts, span = _counterparts(found_in, wanted), finding.span

    def counterpart(line: int) -> tuple[int, str, bool]:
        return counterparts[min(line, len(counterparts)) - 1]

    line, _, starts_alike = counterpart(span.line)
    end_line, last_row, ends_alike = counterpart(span.end_line)
    span = replace(span, line=line, end_line=end_line)
    if not (starts_alike and ends_alike):
        span = replace(span, column=1, end_column=len(last_row) + 1)
    message = re.sub(r"(?<=\bline )\d+", lambda m: str(counterpart(int(m[0]))[0]), finding.message)
    return replace(finding, span=span, message=message)
