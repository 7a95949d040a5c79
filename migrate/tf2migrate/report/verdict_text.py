"""A verification as text for a terminal, and as JSON."""

import json
from collections import Counter

from tf2migrate.verification.result import Site, Verification

_SHOWN = 5


def verdict_text(verification: Verification) -> str:
    lines = [f"{verification.entry}: {verification.verdict}", f"  {verification.summary}"]
    if differences := verification.differences:
        lines += [f"    {_place(site)}" for site in differences[0].sites]
        lines += [f"  also: {other.message}" for other in differences[1:_SHOWN]]
        if len(differences) > _SHOWN:
            lines.append(f"  and {len(differences) - _SHOWN} more differences")
    lines += [f"  warning: {warning}" for warning in verification.warnings]
    if unexercised := verification.unexercised:
        counts = Counter(item.kind for item in unexercised)
        lines.append("  not exercised: " + ", ".join(f"{k} ({n})" for k, n in counts.items()))
        for item in unexercised[:_SHOWN]:
            where = f"{item.site.side} {item.site.path}:{item.site.line}: " if item.site else ""
            lines.append(f"    {where}{item.message}")
        if len(unexercised) > _SHOWN:
            lines.append(f"    and {len(unexercised) - _SHOWN} more, listed in the report")
    if verification.original_environment:
        lines.append(f"  original ran on {verification.original_environment}")
    if verification.converted_environment:
        lines.append(f"  converted ran on {verification.converted_environment}")
    return "\n".join(map(_printable, lines))


def verdict_json(verification: Verification) -> str:
    return json.dumps(verification.to_json(), indent=2)


def _place(site: Site) -> str:
    return f"{site.side} {site.path}:{site.line}: {site.code}"


def _printable(line: str) -> str:
    """Keep control characters in a program's names and errors away from the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
