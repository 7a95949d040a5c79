"""Gathers what became of each program into changes, with the support files that they need."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, replace

from tf2migrate.analysis.finder import SUPPORT_MODULE
from tf2migrate.engine.attempt import Outcome
from tf2migrate.engine.clusters import Settled
from tf2migrate.engine.programs import Programs
from tf2migrate.findings import Change, Conversion, FileEdit, Finding, Kind, Program, Span, Status
from tf2migrate.rewrite.support_file import FORMAT, is_of_other_format, render_support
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
            existing = [self.project.load(path) for path in support if self.project.exists(path)]
            if any(is_of_other_format(source.text) for source in existing):
                outcome, support = self._beside_other_format(settled, support)
            edits = self._edits(replace(settled, outcome=outcome))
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

    def _beside_other_format(
        self, settled: Settled, support: dict[str, set[str]]
    ) -> tuple[Outcome, dict[str, set[str]]]:
        """Programs that were converted earlier keep their support file, and these get another."""
        importing, module = f"from {SUPPORT_MODULE} import ", f"{SUPPORT_MODULE}_{FORMAT}"
        for path in (path for entry in settled.entries for path in self.programs.files(entry)):
            for number, line in enumerate(self.project.load(path).lines, 1):
                if line.startswith(importing):
                    message = (
                        f"This imports a {SUPPORT_MODULE}.py of an earlier format, and the same "
                        "program has more to convert. Convert it again from its TF1 original."
                    )
                    refusal = Finding(
                        Span(path, number, 1, number, 1), "unsupported", Kind.MANUAL, message
                    )
                    return Outcome(refusal=refusal), {}
        texts = {
            path: re.sub(f"(?m)^{importing}", f"from {module} import ", text)
            for path, text in settled.outcome.texts.items()
        }
        beside = {
            f"{path.removesuffix('.py')}_{FORMAT}.py": names for path, names in support.items()
        }
        return replace(settled.outcome, texts=texts), beside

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
