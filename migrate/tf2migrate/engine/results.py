"""Gathers what became of each program into changes, with the support files that they need."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, replace

from tf2migrate.analysis.finder import SUPPORT_MODULE
from tf2migrate.engine.clusters import Settled
from tf2migrate.engine.programs import Programs
from tf2migrate.findings import Change, Conversion, FileEdit, Finding, Kind, Program, Status
from tf2migrate.rewrite.support_file import render_support
from tf2migrate.source import SourceError


@dataclass(eq=False)
class _Pending:
    edits: dict[str, FileEdit]
    support: dict[str, set[str]]  # Support file: the parts that it must have.
    findings: set[Finding]


class Results:
    def __init__(self, programs: Programs, with_edits: bool) -> None:
        self.programs, self.project, self.with_edits = programs, programs.project, with_edits
        self.converted: list[Program] = []
        self.findings: set[Finding] = set()
        self.pending: dict[_Pending, None] = {}
        self._needing: dict[str, _Pending] = {}  # By support file.

    def add(self, settled: Settled) -> None:
        outcome = settled.outcome
        folders = {posixpath.dirname(entry) for entry in settled.entries if outcome.support}
        support = {posixpath.join(f, f"{SUPPORT_MODULE}.py"): set(outcome.support) for f in folders}
        try:
            edits = self._edits(settled)
            for path in filter(self.project.exists, support):
                self.project.load(path)
        except SourceError as error:
            refusal = Finding(error.span, "unreadable", Kind.MANUAL, error.message)
            edits, outcome = {}, replace(outcome, refusal=refusal)
        findings = {*outcome.findings, *filter(None, [outcome.refusal]), *settled.notes}
        self.findings |= findings
        for entry in settled.reported:
            files = self.programs.files(entry)
            own = [f for f in findings if f.span.path in files or f is outcome.refusal]
            changed = Status.CONVERTED if outcome.texts.keys() & set(files) else Status.UNCHANGED
            status = Status.REFUSED if outcome.refusal else changed
            self.converted.append(
                Program(entry, files, status, tuple(sorted(own)), outcome.uses_input)
            )
        if edits:
            mended = {f for f in findings if f.kind is Kind.REWRITE or f.rule.startswith("repair-")}
            self._merge(_Pending(edits, support, mended))

    def _edits(self, settled: Settled) -> dict[str, FileEdit]:
        edits = {}
        for path, text in settled.outcome.texts.items() if self.with_edits else ():
            source, twin = self.project.load(path), settled.twins.get(path)
            edits[twin or path] = FileEdit(
                twin or path, None if twin else source.raw, source.encode(text)
            )
        return edits

    def _merge(self, new: _Pending) -> None:
        """Programs that share a support file are written together."""
        for other in dict.fromkeys(filter(None, map(self._needing.get, sorted(new.support)))):
            del self.pending[other]
            new.edits, new.findings = other.edits | new.edits, other.findings | new.findings
            for path, names in other.support.items():
                new.support.setdefault(path, set()).update(names)
        self.pending[new] = None
        self._needing |= dict.fromkeys(new.support, new)

    def _support_edit(self, path: str, names: set[str]) -> FileEdit:
        if not self.project.exists(path):
            return FileEdit(path, None, render_support(sorted(names)).encode())
        existing = self.project.load(path)
        text = render_support(sorted(names), existing.text)
        return FileEdit(path, existing.raw, existing.encode(text))

    def conversion(self) -> Conversion:
        changes = []
        for pending in self.pending:
            support = [self._support_edit(*pair) for pair in sorted(pending.support.items())]
            edits = [
                edit for edit in (*pending.edits.values(), *support) if edit.after != edit.before
            ]
            changes.append(Change(tuple(edits), tuple(sorted(pending.findings))))
        programs = sorted(self.converted, key=lambda program: program.entry)
        return Conversion(tuple(programs), tuple(changes), tuple(sorted(self.findings)))
