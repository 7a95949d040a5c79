"""Carries a finding over from one version of a file's text to another."""

import functools
import re
from dataclasses import replace

from tf2migrate.findings import Finding
from tf2migrate.source.lines import corresponding_lines


@functools.lru_cache(maxsize=8)
def _counterparts(found_in: str, wanted: str) -> list[tuple[int, str, bool]]:
    """For each line: the number and text of its counterpart, and whether the two are equal."""
    rows, others = found_in.split("\n"), wanted.split("\n")
    places = corresponding_lines([row.strip() for row in rows], [row.strip() for row in others])
    places = [min(place, len(others) - 1) for place in places]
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
