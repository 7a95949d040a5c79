"""Repairs a TF2 program one fault at a time, analysing it anew after each, then diagnoses it."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from tf2migrate.analysis.eager.interpreter import EagerInterpreter
from tf2migrate.analysis.eager.records import EagerTrace
from tf2migrate.analysis.trace import Refusal
from tf2migrate.emit.editor import Editor
from tf2migrate.engine.attempt import Converter, Outcome, Terms
from tf2migrate.engine.dialect import detect
from tf2migrate.engine.garbage import collecting_afterwards
from tf2migrate.engine.positions import moved_to
from tf2migrate.engine.validation import validate
from tf2migrate.findings import Finding, Kind, Span
from tf2migrate.rule import EagerProgram
from tf2migrate.source import SourceError, SourceFile

_MOST_REPAIRS = 40
_OF_INTEREST = ("GradientTape", "function", "gradients", "optimizers")
_OTHER_RUNTIMES = ("disable_eager_execution", "disable_v2_behavior", "TF_USE_LEGACY_KERAS")


class RepairingConverter(Converter):
    @cached_property
    def no_gradient(self) -> frozenset[str]:
        table = self.catalog(True).table
        return frozenset(name for name, entry in table.items() if entry.get("no_gradient"))

    def convert(self, entries: Sequence[str], terms: Terms) -> Outcome:
        with collecting_afterwards():
            return self._repaired(entries, super().convert(entries, terms))

    def _repaired(self, entries: Sequence[str], outcome: Outcome) -> Outcome:
        paths = dict.fromkeys(path for entry in entries for path in self.programs.files(entry))
        try:
            originals = {path: self.programs.project.load(path) for path in paths}
        except SourceError:
            return outcome
        text = "".join(source.text for source in originals.values())
        if not any(word in text for word in _OF_INTEREST) or any(
            w in text for w in _OTHER_RUNTIMES
        ):
            return outcome
        if outcome.refusal and outcome.refusal.rule in ("limit", "unreadable"):
            return outcome
        dialect = detect(list(originals.values()), self.catalog(True))
        if dialect.builds_graph or dialect.bare_is_tf1:
            return outcome
        return _Repairs(self, entries, originals, outcome).run()


class _Repairs:
    def __init__(
        self,
        converter: RepairingConverter,
        entries: Sequence[str],
        originals: dict[str, SourceFile],
        outcome: Outcome,
    ) -> None:
        self.converter, self.entries, self.outcome = converter, entries, outcome
        self.originals, self.sources = originals, dict(originals)
        self.is_repaired = False
        for path in outcome.texts.keys() & originals.keys():
            self.sources[path] = originals[path].with_text(
                outcome.texts[path], outcome.origins[path]
            )
        rules = [rule for rule in converter.rules if rule.id not in converter.disabled]
        checks = [(order, rule, check) for rule in rules for order, check in rule.eager_checks]
        self.checks = [check[1:] for check in sorted(checks, key=lambda check: check[0])]

    def _located(self, finding: Finding) -> Finding:
        path = finding.span.path
        return moved_to(finding, self.sources[path], self.originals[path])

    def _load(self, path: str) -> SourceFile:
        if path not in self.sources:
            source = self.converter.programs.project.load(path)
            self.originals[path] = self.sources[path] = source
        return self.sources[path]

    def _analyse(self) -> EagerTrace:
        trace = EagerTrace()
        for entry in self.entries:
            interpreter = EagerInterpreter(self._load, trace, self.converter.no_gradient)
            # Faults in the part that could be followed are faults all the same.
            with suppress(Refusal, RecursionError, SourceError):
                interpreter.run(entry, self.converter.programs.finder(entry))
                if entry == self.entries[-1]:
                    interpreter.guess_calls()
        for tape in (gradient.tape for gradient in trace.gradients if gradient.tape):
            span = tape.site.span
            before = self.originals[span.path]
            if self.sources[span.path] is not before:
                line = before.lines[self.sources[span.path].line_in(before, span.line) - 1]
                tape.is_new = "Tape(" not in line or ".minimize(" in line or "tape=" in line
        return trace

    def _round(self, repaired: list[Finding]) -> list[Finding] | None:
        """Make the first repair that applies. If none does, return what is still wrong."""
        trace, remaining = self._analyse(), []
        editors = {path: _editor(source) for path, source in trace.sources.items()}
        for rule, check in self.checks:
            program = EagerProgram(rule, trace, editors, False, [], self.is_repaired)
            check(program)
            findings = [self._located(finding) for finding in program.findings]
            if edited := {path: editor for path, editor in editors.items() if editor.edited}:
                for path, editor in edited.items():
                    text = editor.result()
                    validate(editor.source, text)
                    self.sources[path] = editor.source.with_text(text, editor.origins)
                self.is_repaired = True
                repaired += [
                    f for f in findings if f.rule.startswith("repair-") and f.kind is Kind.FAULT
                ]
                return None
            remaining += findings
        return remaining

    def run(self) -> Outcome:
        repaired: list[Finding] = []
        remaining = None
        try:
            for _ in range(_MOST_REPAIRS):
                if (remaining := self._round(repaired)) is not None:
                    break
            else:
                message = f"{_MOST_REPAIRS} repairs were not enough. Mend some of them by hand."
                remaining = [
                    Finding(Span(self.entries[0], 1, 1, 1, 1), "limit", Kind.MANUAL, message)
                ]
        except Refusal as refused:
            remaining = [self._located(refused.finding)]
        assert remaining is not None
        refusals = [finding for finding in remaining if finding.kind is Kind.MANUAL]
        refusal = self.outcome.refusal or next(iter(refusals), None)
        changed = {p: s.text for p, s in self.sources.items() if s is not self.originals[p]}
        # A later evaluation of one line can only say the same again.
        faults = {
            (f.span.path, f.span.line, f.rule, f.kind): f for f in reversed([*repaired, *remaining])
        }
        kept = [f for f in self.outcome.findings if not refusal or f.kind is not Kind.REWRITE]
        return replace(
            self.outcome,
            texts={} if refusal else self.outcome.texts | changed,
            findings=[*kept, *(f for f in faults.values() if f.kind is Kind.FAULT)],
            refusal=refusal,
        )


def _editor(source: SourceFile) -> Editor:
    editor = Editor(source)
    for statement in source.tree.body:
        for alias in statement.names if isinstance(statement, ast.Import) else ():
            if alias.name == "tensorflow" or alias.asname and "tensorflow.compat.v" in alias.name:
                editor.aliases.setdefault("tensorflow", alias.asname or alias.name)
    return editor
