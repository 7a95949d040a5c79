"""A verification as text for a terminal, and as JSON."""

import json
from collections import Counter

from tf2migrate.verification.result import Verification

_SHOWN = 5


def verdict_text(verification: Verification) -> str:
    lines = [f"{verification.entry}: {verification.verdict}", f"  {verification.summary}"]
    if differences := verification.differences:
        lines += [f"    {site.label}: {site.code}" for site in differences[0].sites]
        lines += [f"  also: {other.message}" for other in differences[1:_SHOWN]]
        if len(differences) > _SHOWN:
            lines.append(f"  and {len(differences) - _SHOWN} more differences")
    lines += [f"  warning: {warning}" for warning in verification.warnings]
    lines += [f"  not covered: {limit}" for limit in verification.limits]
    if unexercised := verification.unexercised:
        counts = ", ".join(f"{k} ({n})" for k, n in Counter(i.kind for i in unexercised).items())
        lines.append(f"  not exercised: {counts}; the report lists them")
    if verification.original_environment:
        lines.append(f"  original ran on {verification.original_environment}")
    if verification.converted_environment:
        lines.append(f"  port ran on {verification.converted_environment}")
    return "\n".join(map(_printable, lines))


def verdict_json(verification: Verification) -> str:
    return json.dumps(verification.to_json(), indent=2)


def _printable(line: str) -> str:
    """Keep control characters in a program's names and errors away from the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
