"""Findings as Markdown for a CI job's summary, since a step shows only 20 annotations."""

from collections.abc import Iterable, Sequence

from tf2migrate.findings import Finding, Kind
from tf2migrate.report.text import counted
from tf2migrate.review import markdown
from tf2migrate.review.comments import Comment, section

_MAX_BYTES = 2**20 - 1000  # GitHub drops the whole of a step's summary that is over 1 MiB.


def findings_summary(findings: Sequence[Finding]) -> str:
    by_importance = sorted(findings, key=lambda finding: finding.kind is Kind.REWRITE)
    rows = (
        f"\n- {markdown.code(f'{f.span.path}:{f.span.line}')} **{f.kind}** "
        f"{markdown.code(f.rule)}: {markdown.prose(f.message)}"
        for f in by_importance
    )
    return _as_many_as_fit(rows, len(findings), "finding")


def review_summary(comments: Sequence[Comment]) -> str:
    return _as_many_as_fit(map(section, comments), len(comments), "comment")


def _as_many_as_fit(parts: Iterable[str], total: int, noun: str) -> str:
    shown, size = [], 0
    for part in parts:
        if (size := size + len(part.encode())) > _MAX_BYTES:
            break
        shown.append(part)
    rest = f"\n\n`tf2migrate check` lists {total - len(shown)} more." * (len(shown) < total)
    return f"### tf2migrate: {counted(total, noun)}\n{''.join(shown)}{rest}\n"
