"""Converts a project: finds its programs, converts those that share modules together."""

from __future__ import annotations

import gc
from collections.abc import Collection, Sequence
from dataclasses import replace

from tf2migrate.engine.attempt import Converter, Outcome, support_path
from tf2migrate.engine.catalog import load_rules
from tf2migrate.engine.programs import Programs
from tf2migrate.engine.repairing import RepairingConverter
from tf2migrate.findings import Change, Conversion, FileEdit, Finding, Kind, Program, Span, Status
from tf2migrate.rewrite.support_file import render_support
from tf2migrate.rule import Rule
from tf2migrate.source import Project, SourceError


def all_rules(plugins: Sequence[str] = ()) -> Sequence[Rule]:
    return sorted(load_rules(tuple(plugins)), key=lambda rule: rule.id)


def convert_project(
    project: Project,
    entries: Sequence[str] = (),
    *,
    fast: bool = False,
    plugins: Sequence[str] = (),
    disabled: Collection[str] = (),
    edits: bool = True,
) -> Conversion:
    programs = Programs(project)
    converter = RepairingConverter(programs, load_rules(tuple(plugins)), disabled)
    wanted = list(entries) or programs.entries
    # Other scripts that share modules with the chosen ones are taken along where they can be.
    scripts = [p for e in entries for p in programs.files(e) if programs.outline(p).has_main_guard]
    nearby = dict.fromkeys([*programs.entries, *scripts]) if entries else {}
    others = [entry for entry in nearby if entry not in wanted]
    result = _Result(programs)
    for cluster in programs.clusters([*wanted, *others]):
        required = [entry for entry in cluster if entry in wanted]
        if required:
            _convert_cluster(converter, required, [e for e in cluster if e not in wanted], result)
            gc.collect()
    return result.conversion(edits)


def _convert_cluster(
    converter: Converter, required: list[str], optional: list[str], result: _Result
) -> None:
    programs = converter.programs
    shared = {path for entry in required for path in programs.files(entry)}
    optional = [
        entry
        for entry in optional
        if any(programs.outline(path).uses_tensorflow for path in shared & {*programs.files(entry)})
    ]
    everything = [*required, *optional]
    outcome = converter.convert(everything)
    if not outcome.refusal or len(everything) == 1:
        result.add(everything, required, outcome)
        return
    alone = {entry: converter.convert([entry]) for entry in everything}
    refused = [entry for entry in required if alone[entry].refusal]
    # What a refused program imports must stay as it is, so nothing that changes it can go ahead.
    frozen = {path: entry for entry in refused for path in programs.files(entry)}
    able = [entry for entry in everything if not alone[entry].refusal]
    while blocked := [e for e in able if frozen.keys() & alone[e].texts.keys()]:
        for entry in blocked:
            path = min(frozen.keys() & alone[entry].texts.keys())
            alone[entry] = _blocked(alone[entry], entry, path, frozen[path])
            able.remove(entry)
            frozen |= dict.fromkeys(programs.files(entry), entry) if entry in required else {}
    for members in programs.clusters(able):
        chosen = [entry for entry in members if entry in required]
        joint = converter.convert(members) if len(members) > 1 else alone[members[0]]
        if joint.refusal and chosen and chosen != members:
            members, joint = chosen, converter.convert(chosen)
        if chosen:
            result.add(members, chosen, joint)
            result.warn_of([entry for entry in optional if entry not in members], joint)
    for entry in required:
        if entry not in able:
            result.add([entry], [entry], alone[entry])


def _blocked(outcome: Outcome, entry: str, module: str, other: str) -> Outcome:
    message = (
        f"This program converts, but {module} would change under {other}, which does not. Settle "
        f"that program's findings, or convert this one alone with --entry {entry}."
    )
    refusal = Finding(Span(entry, 1, 1, 1, 1), "shared-module", Kind.MANUAL, message)
    return Outcome(findings=outcome.findings, refusal=refusal)


class _Result:
    def __init__(self, programs: Programs) -> None:
        self.programs, self.project = programs, programs.project
        self.converted: list[Program] = []
        self.findings: set[Finding] = set()
        self.changes: list[tuple[dict[str, FileEdit], dict[str, set[str]], set[Finding]]] = []

    def add(self, members: list[str], reported: list[str], outcome: Outcome) -> None:
        try:
            edits = {
                path: FileEdit(path, source.raw, source.encode(text))
                for path, text in outcome.texts.items()
                if (source := self.project.load(path))
            }
        except SourceError as error:
            edits, refusal = {}, Finding(error.span, "unreadable", Kind.MANUAL, error.message)
            outcome = replace(outcome, refusal=refusal)
        findings = {*outcome.findings, *filter(None, [outcome.refusal])}
        self.findings |= findings
        for entry in reported:
            files = self.programs.files(entry)
            own = tuple(sorted(f for f in findings if f.span.path in files or f is outcome.refusal))
            changed = Status.CONVERTED if edits.keys() & set(files) else Status.UNCHANGED
            status = Status.REFUSED if outcome.refusal else changed
            self.converted.append(Program(entry, files, status, own, outcome.uses_input))
        if edits:
            support = {
                support_path(entry): set(outcome.support) for entry in members if outcome.support
            }
            settled = {
                f for f in findings if f.kind is Kind.REWRITE or f.rule.startswith("repair-")
            }
            self._merge(edits, support, settled)

    def _merge(
        self, edits: dict[str, FileEdit], support: dict[str, set[str]], settled: set[Finding]
    ) -> None:
        """Programs that share a support file are written together."""
        for other in [change for change in self.changes if change[1].keys() & support.keys()]:
            self.changes.remove(other)
            edits, settled = other[0] | edits, other[2] | settled
            for path, names in other[1].items():
                support.setdefault(path, set()).update(names)
        self.changes.append((edits, support, settled))

    def warn_of(self, entries: list[str], outcome: Outcome) -> None:
        for entry in entries:
            if changed := sorted(outcome.texts.keys() & set(self.programs.files(entry))):
                message = (
                    f"This script shares {changed[0]} with the chosen entry, but could not be "
                    "converted with it, and will not work with the new module. Run `check` on it."
                )
                self.findings.add(
                    Finding(Span(entry, 1, 1, 1, 1), "shared-module", Kind.MANUAL, message)
                )

    def _support_edit(self, path: str, names: set[str]) -> FileEdit:
        before = self.project.read_bytes(path) if self.project.exists(path) else None
        existing = self.project.load(path) if before is not None else None
        text = render_support(sorted(names), existing.text if existing else None)
        return FileEdit(path, before, existing.encode(text) if existing else text.encode())

    def conversion(self, with_edits: bool) -> Conversion:
        changes = [
            Change(
                (*edits.values(), *(self._support_edit(*pair) for pair in sorted(support.items()))),
                tuple(sorted(settled)),
            )
            for edits, support, settled in (self.changes if with_edits else [])
        ]
        programs = sorted(self.converted, key=lambda program: program.entry)
        return Conversion(tuple(programs), tuple(changes), tuple(sorted(self.findings)))
