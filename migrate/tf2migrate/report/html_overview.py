"""The report's first table: each program, its status and verdict, and what is left to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tf2migrate.findings import Conversion, Kind, Program, Status, losses
from tf2migrate.verification.result import Verdict, Verification

_FINDINGS_SHOWN = 3


@dataclass(frozen=True)
class Row:
    entry: str
    status: Status | None
    verdict: Verdict | None
    section: int | None  # The number of its verification.
    tasks: list[str]


def overview(verifications: Sequence[Verification], conversion: Conversion | None) -> list[Row]:
    programs = {program.entry: program for program in conversion.programs} if conversion else {}
    verified = {each.entry: (number, each) for number, each in enumerate(verifications, 1)}
    rows = []
    for entry in programs | verified:
        program, (number, result) = programs.get(entry), verified.get(entry, (None, None))
        status, verdict = program.status if program else None, result.verdict if result else None
        rows.append(Row(entry, status, verdict, number, [*_tasks(program, result)]))
    return rows


def _tasks(program: Program | None, result: Verification | None) -> Iterator[str]:
    if program:
        if program.status is Status.BRIDGED:
            yield "It still builds a graph and runs a Session, on the bridge."
        left = losses(program.findings) + [f for f in program.findings if f.kind is Kind.FAULT]
        yield from (f"{f.span.path}:{f.span.line}: {f.message}" for f in left[:_FINDINGS_SHOWN])
        if len(left) > _FINDINGS_SHOWN:
            yield f"{len(left) - _FINDINGS_SHOWN} more findings are listed under Conversion."
    if result and result.verdict is not Verdict.EQUIVALENT:
        yield result.summary
    elif result and result.limits:
        yield "Read what the verdict does not cover."
