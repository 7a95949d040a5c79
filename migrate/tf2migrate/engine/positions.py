"""Carries a finding back to an earlier version of its file."""

import re
from dataclasses import replace

from tf2migrate.findings import Finding
from tf2migrate.source import SourceFile


def moved_to(finding: Finding, found_in: SourceFile, earlier: SourceFile) -> Finding:
    """On a line that differs between the two, it covers all of that line's code."""
    if found_in.text == earlier.text:
        return finding
    span = finding.span
    line, end_line = (found_in.line_in(earlier, number) for number in (span.line, span.end_line))
    end_line = max(line, end_line)
    first, last = earlier.lines[line - 1], earlier.lines[end_line - 1]
    rows = [found_in.lines[min(n, len(found_in.lines)) - 1] for n in (span.line, span.end_line)]
    span = replace(span, line=line, end_line=end_line)
    if rows != [first, last]:
        start = len(first) - len(first.lstrip()) + 1
        span = replace(span, column=start, end_column=max(start, len(last.rstrip()) + 1))

    def earlier_line(mention: re.Match[str]) -> str:
        return str(found_in.line_in(earlier, int(mention[0])))

    return replace(
        finding, span=span, message=re.sub(r"(?<=\bline )\d+", earlier_line, finding.message)
    )
