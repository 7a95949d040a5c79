"""Applies the rules that need only a program's text, and converts what they leave."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tf2migrate.analysis.trace import Refusal
from tf2migrate.emit.editor import Editor
from tf2migrate.engine.attempt import Outcome, Terms
from tf2migrate.engine.catalog import Catalog, load_rules
from tf2migrate.engine.dialect import detect
from tf2migrate.engine.pinned import pinned_version
from tf2migrate.engine.positions import moved_to
from tf2migrate.engine.programs import Programs
from tf2migrate.engine.repairing import RepairingConverter
from tf2migrate.engine.validation import validate
from tf2migrate.findings import Finding, Kind, Span
from tf2migrate.rule import Rule, Sources
from tf2migrate.source import SourceError
from tf2migrate.source.view import ProjectView


class _Tf1Converter(RepairingConverter):
    """For a program that is known to be TF1's, whatever signs of that are left in its text."""

    def catalog(self, bare_is_tf1: bool) -> Catalog:
        return super().catalog(True)


class NormalizingConverter(RepairingConverter):
    def convert(self, entries: Sequence[str], terms: Terms) -> Outcome:
        is_tf1 = False
        try:
            sources = self._checked(entries, self.rules)
            first = self._written(sources) if sources else Outcome()
            is_tf1 = bool(sources and sources.is_old and sources.is_tf1)
        except Refusal as refusal:
            first = Outcome(refusal=refusal.finding)
        except (SourceError, RecursionError):
            first = Outcome()  # The analysis meets the same, and reports it.
        except (AssertionError, LookupError, TypeError, ValueError, AttributeError) as bug:
            if os.environ.get("TF2MIGRATE_TRACEBACK"):
                raise
            message = f"tf2migrate failed on this program ({bug!r}). Please report this."
            span = Span(entries[0], 1, 1, 1, 1)
            first = Outcome(refusal=Finding(span, "unsupported", Kind.MANUAL, message))
        if first.refusal:
            return first
        rest = self._convert_normalized(entries, first, is_tf1, terms)
        if rest.refusal:
            return rest
        return replace(
            rest,
            texts=first.texts | rest.texts,
            support=first.support | rest.support,
            findings=[*first.findings, *rest.findings],
        )

    def old_tensorflow(self, entry: str) -> int | None:
        """Of a program for a library that is gone, such as Keras 2: TensorFlow's major version."""
        sources = self._checked([entry], load_rules(), last_order=0)
        return (1 if sources.is_tf1 else 2) if sources and sources.is_old else None

    def _checked(
        self, entries: Sequence[str], rules: Sequence[Rule], last_order: float = math.inf
    ) -> Sources | None:
        project = self.programs.project
        paths = list(dict.fromkeys(p for entry in entries for p in self.programs.files(entry)))
        text = "".join(map(project.text_of, paths))
        checks = [(c, rule) for rule in rules for c in rule.source_checks if c.order <= last_order]
        words = {word for word in {check.word for check, _ in checks} if word in text}
        if not words:
            return None
        editors = {path: Editor(project.load(path)) for path in paths}
        catalog = self.catalog(True) if self.rules else Catalog(rules, True, ())
        dialect = detect([editor.source for editor in editors.values()], catalog)
        pinned = partial(pinned_version, project, entries[0])
        sources = Sources(rules[0], editors, dialect.bare_is_tf1, dialect.builds_graph, pinned)
        for check, sources.rule in sorted(checks, key=lambda pair: pair[0].order):
            if check.word in words:
                check.function(sources)
        return sources

    def _written(self, sources: Sources) -> Outcome:
        findings = sorted(set(map(self._unless_disabled, sources.findings)))
        if refusals := [finding for finding in findings if finding.kind is Kind.MANUAL]:
            return Outcome(findings=refusals[1:], refusal=refusals[0])
        outcome = Outcome(findings=findings)
        for path, editor in sources.editors.items():
            if editor.edited and (text := editor.result()) != editor.source.text:
                validate(editor.source, text)
                outcome.texts[path], outcome.origins[path] = text, editor.origins
                outcome.support |= editor.support_paths
        return outcome

    def _unless_disabled(self, finding: Finding) -> Finding:
        if finding.rule not in self.disabled:
            return finding
        message = f"This needs the rule {finding.rule}, which is disabled."
        return replace(finding, kind=Kind.MANUAL, message=message)

    def _convert_normalized(
        self, entries: Sequence[str], first: Outcome, is_tf1: bool, terms: Terms
    ) -> Outcome:
        if not first.texts and not is_tf1:
            return super().convert(entries, terms)
        project = self.programs.project
        changed = {
            p: project.load(p).with_text(t, first.origins[p]) for p, t in first.texts.items()
        }
        programs = Programs(ProjectView(project, changed))
        kind = _Tf1Converter if is_tf1 else RepairingConverter
        converter = kind(programs, self.rules, self.disabled, self.fast)
        converter._catalogs = self._catalogs
        outcome = converter.convert(entries, terms)

        def placed(finding: Finding) -> Finding:
            path = finding.span.path
            return (
                moved_to(finding, changed[path], project.load(path)) if path in changed else finding
            )

        refusal = outcome.refusal and placed(outcome.refusal)
        return replace(outcome, findings=[*map(placed, outcome.findings)], refusal=refusal)
