"""Findings and summaries for a terminal or a pipe."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from click import style

from tf2migrate.findings import BRIDGE_GAP, Conversion, Finding, Kind, Program, Status, losses
from tf2migrate.report.causes import Cause, blockers_of, causes_of
from tf2migrate.report.patch import Replacement, has_plain_lines, replacements
from tf2migrate.report.saved_files import SavedFiles

_COLOURS = {Kind.REWRITE: "cyan", Kind.FAULT: "red", Kind.MANUAL: "yellow"}
_FRAME_WIDTH = 160
_FIX_LINES = 8
_CAUSES_SHOWN = 15
_PLACES_SHOWN = 5


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so it cannot drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _place(finding: Finding) -> str:
    return f"{printable(finding.span.path)}:{finding.span.line}:{finding.span.column}"


def finding_line(finding: Finding) -> str:
    kind = style(finding.kind.value, fg=_COLOURS[finding.kind], bold=True)
    message = printable(" ".join(finding.message.split()))
    return f"{style(_place(finding), bold=True)}: {kind}: {message} [{finding.rule}]"


def check_text(conversion: Conversion, frames_from: SavedFiles | None = None) -> Iterator[str]:
    """Each finding as a line or a code frame, the blockers by cause, and what would convert."""
    edits = {edit.path: edit for change in conversion.changes for edit in change.edits}
    settled = {finding for change in conversion.changes for finding in change.findings}

    @cache
    def fixes_in(path: str) -> list[Replacement]:
        return replacements(edits[path]) if path in edits and has_plain_lines(edits[path]) else []

    shown: set[tuple[str, Replacement]] = set()
    causes = causes_of(conversion.programs)
    blockers = {finding for cause in causes for finding in cause.findings}
    others = [finding for finding in conversion.findings if finding not in blockers]
    for finding in others:
        yield finding_line(finding)
        if frames_from:
            yield from _frame(finding, frames_from)
            path, line = finding.span.path, finding.span.line
            for fix in fixes_in(path) if finding in settled else ():
                if fix.start <= line < fix.end:
                    yield from _fix(fix, is_repeat=(path, fix) in shown)
                    shown.add((path, fix))
            yield ""
    if others and not frames_from:
        yield ""
    for cause in causes:
        yield _heading(cause)
        for finding in cause.without_repeats():
            yield finding_line(finding)
            yield from _frame(finding, frames_from) if frames_from else ()
        yield ""
    for program in conversion.programs:
        if program.status is Status.CONVERTED:
            yield f"{style('converts', fg='green')}  {printable(program.entry)}"
        elif program.status is Status.PARTIAL:
            yield f"{style('partial', fg='yellow')}   {printable(program.entry)}{_but(program)}"
        elif program.status is Status.REFUSED:
            yield f"{style('blocked', fg='yellow')}   {printable(program.entry)}{_by(program)}"
    yield _check_totals(conversion.findings)


def _by(program: Program) -> str:
    return _first_place(", by", blockers_of(program))


def _but(program: Program) -> str:
    return _first_place(", converted but for", losses(program.findings))


def _first_place(lead: str, findings: Sequence[Finding]) -> str:
    more = f" and {len(findings) - 1} more" if len(findings) > 1 else ""
    return f"{lead} {_place(findings[0])}{more}" if findings else ""


def _check_totals(findings: Sequence[Finding]) -> str:
    if not findings:
        return "No findings."
    kinds = Counter(finding.kind for finding in findings)
    listed = ", ".join(f"{kinds[kind]} {kind}" for kind in Kind if kinds[kind])
    return f"{counted(len(findings), 'finding')}: {listed}. `tf2migrate explain RULE` says more."


def _shown(code: str) -> str:
    return printable(code.replace("\t", "    "))


def _width(text: str) -> int:
    visible = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


def _frame(finding: Finding, files: SavedFiles) -> Iterator[str]:
    span = finding.span
    if not (line := files.line(span.path, span.line)):
        return
    start = span.column - 1
    end = span.end_column - 1 if span.end_line == span.line else len(line)
    left = start - 40 if start > _FRAME_WIDTH - 40 else 0
    right = left + _FRAME_WIDTH
    carets = "^" * max(_width(_shown(line[start : min(end, right)])), 1)
    yield style(f"{span.line:>5} | ", dim=True) + _shown(line[left:right])
    padding = " " * _width(_shown(line[left:start]))
    yield style("      | ", dim=True) + padding + style(carets, fg=_COLOURS[finding.kind])


def _fix(fix: Replacement, *, is_repeat: bool) -> Iterator[str]:
    if is_repeat:
        yield style("  fix | as above", dim=True)
        return
    lines = [line.decode() for line in fix.content.splitlines()]
    if not lines:
        yield style("  fix | ", dim=True) + "`convert` removes this, or moves it."
    for index, line in enumerate(lines[:_FIX_LINES]):
        gutter = style("      + " if index else "  fix + ", dim=True)
        yield gutter + style(_shown(line[:_FRAME_WIDTH]), fg="green")
    if len(lines) > _FIX_LINES:
        rest = counted(len(lines) - _FIX_LINES, "more line")
        yield style(f"      + ... {rest}; see `convert --diff`", dim=True)


def conversion_text(conversion: Conversion) -> Iterator[str]:
    """What was converted, and the faults that were found on the way."""
    for program in conversion.programs:
        if program.status is Status.CONVERTED:
            rewrites = sum(finding.kind is Kind.REWRITE for finding in program.findings)
            notes = [counted(rewrites, "rewrite")]
            notes += ["placeholders kept as Input keys"] if program.uses_input else []
            label = style("converted", fg="green")
            yield f"{label}  {printable(program.entry)} ({', '.join(notes)})"
        elif program.status is Status.PARTIAL:
            yield f"{style('partial', fg='yellow')}    {printable(program.entry)}{_but(program)}"
        elif program.status is Status.BRIDGED:
            gaps = _first_place(", but for", [f for f in program.findings if f.rule == BRIDGE_GAP])
            blocked = _first_place(", blocked by", blockers_of(program))
            yield f"{style('bridged', fg='cyan')}    {printable(program.entry)}{gaps}{blocked}"
        elif program.status is Status.REFUSED:
            yield f"{style('refused', fg='yellow')}    {printable(program.entry)}{_by(program)}"
    edits = sorted((e for c in conversion.changes for e in c.edits), key=lambda edit: edit.path)
    for edit in edits:
        yield f"  {'added  ' if edit.before is None else 'changed'}  {printable(edit.path)}"
    yield from (finding_line(f) for f in conversion.findings if f.kind is Kind.FAULT)
    statuses = Counter(program.status for program in conversion.programs)
    listed = ", ".join(f"{statuses[status]} {status}" for status in Status if statuses[status])
    total = counted(len(conversion.programs), "program")
    yield f"{total}: {listed}." if listed else "No TensorFlow 1 program was found."


def _left_to_do(conversion: Conversion, blockers: Collection[Finding]) -> Iterator[str]:
    """Every `manual` finding that blocks no program."""
    others = [f for f in conversion.findings if f.kind is Kind.MANUAL and f not in blockers]
    partial = [p for p in conversion.programs if p.status is Status.PARTIAL]
    lost = {finding for program in partial for finding in losses(program.findings)}
    gaps = {finding for finding in others if finding.rule == BRIDGE_GAP}
    groups = {
        "Left for a person:": [f for f in others if f not in lost and f not in gaps],
        "Lost in the conversion:": [finding for finding in others if finding in lost],
        "Missing from the bridge:": [finding for finding in others if finding in gaps],
    }
    for heading, findings in groups.items():
        if findings:
            yield f"\n{heading}"
            yield from map(finding_line, findings)


def _heading(cause: Cause) -> str:
    places = counted(len(cause.findings), "place")
    return style(f"Blocking {counted(cause.programs, 'program')}, in {places}:", bold=True)


def blockers_text(conversion: Conversion) -> Iterator[str]:
    """What needs a person, with the blockers last."""
    causes = causes_of(conversion.programs)
    yield from _left_to_do(conversion, {f for cause in causes for f in cause.findings})
    left_out = sum(len(cause.findings) for cause in causes)
    for cause in causes[:_CAUSES_SHOWN]:
        yield f"\n{_heading(cause)}"
        shown = cause.without_repeats()[:_PLACES_SHOWN]
        yield from map(finding_line, shown)
        left_out -= len(shown)
    if left_out:
        yield f"\n`tf2migrate check` lists {left_out} more than these."
