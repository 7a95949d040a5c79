"""Gathers what became of each program into changes, with the support files that they need."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from tf2migrate.analysis.finder import SUPPORT_MODULE
from tf2migrate.bridge.bridge_file import render_bridge
from tf2migrate.bridge.restoring import Unbridged
from tf2migrate.emit.support_file import FORMAT, is_of_other_format, render_support
from tf2migrate.engine.attempt import Outcome
from tf2migrate.engine.clusters import Settled
from tf2migrate.engine.positions import moved_to
from tf2migrate.engine.programs import Programs
from tf2migrate.engine.routing import Bridged
from tf2migrate.engine.support_home import beside_scripts, support_home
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

_IMPORT = re.compile(rf"^from ((?:\w*\.)*){SUPPORT_MODULE} import ", re.M)
_Render = Callable[[list[str], str | None], str]


@dataclass(eq=False)
class _Pending:
    edits: dict[str, FileEdit]
    support: dict[str, set[str]]  # Support file: the parts that it must have.
    findings: set[Finding]
    bridge: dict[str, set[str]]  # Bridge file: the names that it must have.


class Results:
    def __init__(self, programs: Programs, project: Unbridged, with_edits: bool) -> None:
        self.programs, self.project, self.with_edits = programs, project, with_edits
        self.converted: list[Program] = []
        self.findings: set[Finding] = set()
        self.pending: dict[_Pending, None] = {}
        self._needing: dict[str, _Pending] = {}  # By support file or bridge file.

    def add(self, settled: Settled) -> None:
        outcome = settled.outcome
        support: dict[str, set[str]] = {}
        try:
            if outcome.support:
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
            moved_to(f, restored[path].text, saved.load(path).text) if path in restored else f
            for f in findings
            for path in [f.span.path]
        }

    def _with_support(self, settled: Settled) -> tuple[Outcome, dict[str, set[str]]]:
        """The outcome with its imports pointed at the support file, and what that must hold."""
        outcome, earlier = settled.outcome, self._earlier_imports(settled)
        importers = [path for path, text in outcome.texts.items() if _IMPORT.search(text)]
        home = support_home(self.programs, settled.entries, importers)
        if not all(earlier.values()):
            home = beside_scripts(settled.entries)
        paths = [posixpath.join(folder, f"{SUPPORT_MODULE}.py") for folder in sorted(home.folders)]
        existing = [self.project.load(path) for path in paths if self.project.exists(path)]
        # Programs that were converted earlier keep their support file, and these get another.
        suffix = f"_{FORMAT}" if any(is_of_other_format(s.text) for s in existing) else ""
        for span, prefix in earlier.items():
            if suffix or (prefix and not (home.package and existing)):
                which = "of an earlier format" if suffix else "that is a package's own"
                message = (
                    f"This imports a {SUPPORT_MODULE}.py {which}, and the same program has more "
                    "to convert. Convert it again from its TF1 original."
                )
                return Outcome(refusal=Finding(span, "unsupported", Kind.MANUAL, message)), {}
        texts = dict(outcome.texts)
        for path in (path for path in importers if suffix or home.package):
            line = f"from {home.prefix(path)}{SUPPORT_MODULE}{suffix} import "
            texts[path] = _IMPORT.sub(line, texts[path])
        support = {f"{path.removesuffix('.py')}{suffix}.py": set(outcome.support) for path in paths}
        return replace(outcome, texts=texts), support

    def _earlier_imports(self, settled: Settled) -> dict[Span, str]:
        """Where the programs already import a support file, and from which package."""
        paths = dict.fromkeys(p for entry in settled.entries for p in self.programs.files(entry))
        return {
            Span(path, number, 1, number, 1): found[1]
            for path in paths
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
            for ours, theirs in ((new.support, other.support), (new.bridge, other.bridge)):
                for path, names in theirs.items():
                    ours.setdefault(path, set()).update(names)
        self.pending[new] = None
        self._needing |= dict.fromkeys(new.support | new.bridge, new)

    def _generated(self, path: str, names: set[str], render: _Render) -> FileEdit:
        if not self.project.exists(path):
            return FileEdit(path, None, render(sorted(names), None).encode())
        existing = self.project.saved.load(path)
        return FileEdit(path, existing.raw, existing.encode(render(sorted(names), existing.text)))

    def conversion(self) -> Conversion:
        changes = []
        for pending in self.pending:
            support = [self._generated(*f, render_support) for f in sorted(pending.support.items())]
            support += [self._generated(*f, render_bridge) for f in sorted(pending.bridge.items())]
            edits = [
                edit for edit in (*pending.edits.values(), *support) if edit.after != edit.before
            ]
            if edits:
                changes.append(Change(tuple(edits), tuple(sorted(pending.findings))))
        programs = sorted(self.converted, key=lambda program: program.entry)
        return Conversion(tuple(programs), tuple(changes), tuple(sorted(self.findings)))
