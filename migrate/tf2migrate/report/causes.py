"""Groups what blocks programs by cause: the places that one kind of edit clears."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from tf2migrate.findings import BRIDGE_GAP, Finding, Program, Status, losses


@dataclass(frozen=True)
class Cause:
    findings: list[Finding]
    programs: int  # How many it blocks.

    def without_repeats(self) -> list[Finding]:
        """The findings, of which only the first gives the edit that they share."""
        first, *others = self.findings
        return [first, *(replace(f, message=_problem_and_edit(f)[0]) for f in others)]


def _problem_and_edit(finding: Finding) -> tuple[str, str]:
    problem, stop, edit = finding.message.partition(". ")
    return problem + stop.strip(), edit or problem


def blockers_of(program: Program) -> list[Finding]:
    if program.status not in (Status.REFUSED, Status.BRIDGED):
        return []
    return sorted(finding for finding in losses(program.findings) if finding.rule != BRIDGE_GAP)


def causes_of(programs: Iterable[Program]) -> list[Cause]:
    """Those that block the most programs come first, and among them those with most places."""
    findings: dict[tuple[str, str], set[Finding]] = defaultdict(set)
    entries: dict[tuple[str, str], set[str]] = defaultdict(set)
    for program in programs:
        for finding in blockers_of(program):
            cause = finding.rule, _problem_and_edit(finding)[1]
            findings[cause].add(finding)
            entries[cause].add(program.entry)
    causes = [Cause(sorted(findings[cause]), len(entries[cause])) for cause in findings]
    return sorted(causes, key=lambda c: (-c.programs, -len(c.findings), c.findings[0]))
