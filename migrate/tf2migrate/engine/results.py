"""Gathers what became of each program into changes, with the support files that they need."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import TypeVar

from tf2migrate.analysis.finder import SUPPORT_MODULE
from tf2migrate.bridge.bridge_file import render_bridge
from tf2migrate.bridge.restoring import Unbridged
from tf2migrate.emit.shaking.uses import ANY_MEMBER, Use, asked_for, uses_in
from tf2migrate.emit.support_file import CannotExtend, support_text
from tf2migrate.engine.attempt import Outcome
from tf2migrate.engine.clusters import Settled
from tf2migrate.engine.positions import moved_to
from tf2migrate.engine.programs import Programs
from tf2migrate.engine.routing import Bridged
from tf2migrate.engine.support_home import beside_scripts, is_library, support_home
from tf2migrate.findings import (
    Change,
    Conversion,
    FileEdit,
    Finding,
    Kind,
    Program,
    Span,
    Status,
    losses,
)
from tf2migrate.source import SourceError

_IMPORT = re.compile(rf"^from ((?:\w*\.)*)({SUPPORT_MODULE}(?:_\d+)?) import ", re.M)
T = TypeVar("T")


@dataclass(eq=False)
class _Pending:
    edits: dict[str, FileEdit]
    support: dict[str, set[Use]]  # Support file: what the programs do with it.
    findings: set[Finding]
    bridge: dict[str, set[str]]  # Bridge file: the names that it must have.


def _mixed(span: Span, module: str, which: str) -> Finding:
    message = (
        f"This imports a {module}.py {which}, and the same program has more to convert. "
        "Convert it again from its TF1 original."
    )
    return Finding(span, "unsupported", Kind.MANUAL, message)


class Results:
    def __init__(self, programs: Programs, project: Unbridged, with_edits: bool) -> None:
        self.programs, self.project, self.with_edits = programs, project, with_edits
        self.converted: list[Program] = []
        self.findings: set[Finding] = set()
        self.pending: dict[_Pending, None] = {}
        self._needing: dict[str, _Pending] = {}  # By support file or bridge file.

    def add(self, settled: Settled) -> None:
        outcome = settled.outcome
        support: dict[str, set[Use]] = {}
        try:
            if outcome.refusal and not isinstance(settled, Bridged):
                outcome = self._blaming_earlier_conversion(settled, outcome.refusal)
            if any(use.is_import for use in asked_for(outcome.support)):
                outcome, support = self._with_support(settled)
            edits = self._edits(replace(settled, outcome=outcome))
        except SourceError as error:
            unreadable = Finding(error.span, "unreadable", Kind.MANUAL, error.message)
            edits, outcome = {}, replace(outcome, refusal=unreadable)
        bridged = settled if isinstance(settled, Bridged) else None
        findings = self._placed([*outcome.findings, *settled.notes])
        refusal = self._placed(filter(None, [outcome.refusal]))
        self.findings |= findings
        for entry in settled.reported:
            files = self.programs.files(entry)
            own = {f for f in findings if f.span.path in files} | refusal
            own |= self._placed(bridged.blockers[entry] if bridged else ())
            self.findings |= own
            if refusal:
                was_bridged = any(self.project.is_bridged(path) for path in files)
                status = Status.BRIDGED if was_bridged else Status.REFUSED
            elif bridged:
                status = Status.BRIDGED
            elif outcome.texts.keys() & set(files):
                status = Status.PARTIAL if losses(own) else Status.CONVERTED
            else:
                status = Status.UNCHANGED
            self.converted.append(
                Program(entry, files, status, tuple(sorted(own)), outcome.uses_input, outcome.plan)
            )
        if edits:
            mended = {f for f in findings if f.kind is Kind.REWRITE or f.rule.startswith("repair-")}
            self._merge(_Pending(edits, support, mended, bridged.bridge_files if bridged else {}))

    def _placed(self, findings: Iterable[Finding]) -> set[Finding]:
        """In the terms of the saved files, rather than of those without the bridge."""
        restored, saved = self.project.changed, self.project.saved
        return {
            moved_to(f, restored[path], saved.load(path)) if path in restored else f
            for f in findings
            for path in [f.span.path]
        }

    def _blaming_earlier_conversion(self, settled: Settled, refusal: Finding) -> Outcome:
        """A converted module's steps block a TF1 program, and the advice for them would mislead."""
        outcome, path = settled.outcome, refusal.span.path
        earlier = self._earlier_imports(settled) if refusal.rule != "unreadable" else {}
        if any(span.path in settled.entries for span in earlier):
            return outcome
        for span, (_, imported) in earlier.items():
            if span.path == path:
                others = [finding for finding in outcome.findings if finding.span.path != path]
                reason = _mixed(span, imported, "from an earlier conversion")
                return replace(outcome, refusal=reason, findings=others)
        return outcome

    def _with_support(self, settled: Settled) -> tuple[Outcome, dict[str, set[Use]]]:
        """The outcome with its imports pointed at the support file, and what that must hold."""
        outcome, earlier = settled.outcome, self._earlier_imports(settled)
        importers = [path for path, text in outcome.texts.items() if _IMPORT.search(text)]
        home = support_home(self.programs, settled.entries, importers)
        if not all(prefix for prefix, _ in earlier.values()):
            home = beside_scripts(settled.entries)
        uses = self._uses(settled)
        if is_library(self.programs, settled.entries, home):
            uses |= asked_for([ANY_MEMBER])
        # A program has one support file. One that cannot grow stays, and new programs get another.
        in_use = {module for _, module in earlier.values()}
        numbered = (f"{SUPPORT_MODULE}_{number}" for number in count(2))
        for module in sorted(in_use)[:1] or chain([SUPPORT_MODULE], numbered):
            paths = [posixpath.join(folder, f"{module}.py") for folder in sorted(home.folders)]
            if fits := all(self._can_hold(path, uses) for path in paths):
                break
        for span, (prefix, imported) in earlier.items():
            if not fits or imported != module:
                which = "that another version wrote, or whose edits are in the way"
            elif prefix and not (home.package and any(map(self.project.exists, paths))):
                which = "that is a package's own"
            else:
                continue
            return Outcome(refusal=_mixed(span, imported, which)), {}
        texts = dict(outcome.texts)
        for path in importers if module != SUPPORT_MODULE or home.package else ():
            texts[path] = _IMPORT.sub(f"from {home.prefix(path)}{module} import ", texts[path])
        return replace(outcome, texts=texts), {path: set(uses) for path in paths}

    def _files(self, settled: Settled) -> list[str]:
        return list(dict.fromkeys(p for e in settled.entries for p in self.programs.files(e)))

    def _uses(self, settled: Settled) -> set[Use]:
        texts = settled.outcome.texts
        sources = [self.project.load(p) for p in self._files(settled) if p not in texts]
        sources += (self.project.load(path).with_text(text) for path, text in texts.items())
        return asked_for(settled.outcome.support) | uses_in(sources)

    def _can_hold(self, path: str, uses: set[Use]) -> bool:
        if self.project.exists(path):
            others = self._needing[path].support[path] if path in self._needing else set()
            try:
                support_text(uses | others, self.project.saved.load(path).text)
            except CannotExtend:
                return False
        return True

    def _earlier_imports(self, settled: Settled) -> dict[Span, tuple[str, str]]:
        """Where the programs already import a support file, with its package and its name."""
        return {
            Span(path, number, 1, number, 1): (found[1], found[2])
            for path in self._files(settled)
            for number, line in enumerate(self.project.text_of(path).split("\n"), 1)
            if (found := _IMPORT.match(line))
        }

    def _edits(self, settled: Settled) -> dict[str, FileEdit]:
        edits = {}
        for path, text in settled.outcome.texts.items() if self.with_edits else ():
            source, twin = self.project.load(path), settled.twins.get(path)
            edits[twin or path] = FileEdit(
                twin or path, None if twin else source.raw, source.encode(text)
            )
        return edits

    def _merge(self, new: _Pending) -> None:
        """Programs that share a support file or a bridge file are written together."""
        shared = sorted(new.support | new.bridge)
        for other in dict.fromkeys(filter(None, map(self._needing.get, shared))):
            del self.pending[other]
            new.edits, new.findings = other.edits | new.edits, other.findings | new.findings
            for path, uses in other.support.items():
                new.support.setdefault(path, set()).update(uses)
            for path, names in other.bridge.items():
                new.bridge.setdefault(path, set()).update(names)
        self.pending[new] = None
        self._needing |= dict.fromkeys(new.support | new.bridge, new)

    def _generated(self, path: str, needs: T, render: Callable[[T, str | None], str]) -> FileEdit:
        if not self.project.exists(path):
            return FileEdit(path, None, render(needs, None).encode())
        existing = self.project.saved.load(path)
        return FileEdit(path, existing.raw, existing.encode(render(needs, existing.text)))

    def conversion(self) -> Conversion:
        changes = []
        for pending in self.pending:
            support = [self._generated(*f, support_text) for f in sorted(pending.support.items())]
            for path, names in sorted(pending.bridge.items()):
                support.append(self._generated(path, sorted(names), render_bridge))
            edits = [
                edit for edit in (*pending.edits.values(), *support) if edit.after != edit.before
            ]
            if edits:
                changes.append(Change(tuple(edits), tuple(sorted(pending.findings))))
        programs = sorted(self.converted, key=lambda program: program.entry)
        return Conversion(tuple(programs), tuple(changes), tuple(sorted(self.findings)))
