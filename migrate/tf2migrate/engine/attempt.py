"""Converts a set of entries together: analyse, plan, write, and check what was written."""

from __future__ import annotations

import ast
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.graph import Role
from tf2migrate.analysis.interpreter import Interpreter
from tf2migrate.analysis.speculation import Speculation
from tf2migrate.analysis.trace import Refusal, Trace
from tf2migrate.analysis.tries import Extra, Tries
from tf2migrate.emit.draft import Draft
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.library_edits import LibraryEdits
from tf2migrate.emit.program import write_plan
from tf2migrate.engine.blockers import (
    check_owns_graph,
    further_blockers,
    one_for_each_place,
    unreached_run,
)
from tf2migrate.engine.catalog import Catalog
from tf2migrate.engine.dialect import Dialect, detect, needs_tf1
from tf2migrate.engine.positions import moved_to
from tf2migrate.engine.programs import Programs
from tf2migrate.engine.validation import validate
from tf2migrate.findings import Finding, Kind, Span, losses
from tf2migrate.plan.kinds import kept_for_users
from tf2migrate.plan.plan import Style
from tf2migrate.plan.planner import make_plan
from tf2migrate.plan.printer import printed
from tf2migrate.rule import Program, Rule
from tf2migrate.source import SourceError, SourceFile

_MOST_ANALYSES = 24
_MOST_SPARINGS = 3
_TRACEBACK = "TF2MIGRATE_TRACEBACK"


@dataclass(frozen=True)
class Terms:
    """How far to go with some entries."""

    lists_all: bool = True  # Without it, a refused program is left at its first blocker.
    explores: bool = True  # The branches that the program's constants switch off.
    speculates: bool = True
    retreats: bool = True  # If it is refused with those, it is tried without.
    spared: frozenset[Extra] = frozenset()  # These are known to be refused.
    defers: bool = False  # It imports other entries, which may call what it does not.


@dataclass
class Outcome:
    """`texts` has the new text of each file that changes; `refusal` says why there is none."""

    texts: dict[str, str] = field(default_factory=dict)
    support: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)
    refusal: Finding | None = None
    uses_input: bool = False
    origins: dict[str, list[int]] = field(default_factory=dict)  # Of the lines of `texts`.
    plan: str = ""
    spared: frozenset[Extra] = frozenset()
    is_provisional: bool = False  # The texts are not complete, since speculating was deferred.

    def limited_to(self, paths: Collection[str]) -> Outcome:
        texts = {path: text for path, text in self.texts.items() if path in paths}
        return replace(
            self, texts=texts, findings=[f for f in self.findings if f.span.path in paths]
        )


def _refused(entries: Sequence[str], rule: str, message: str) -> Outcome:
    return Outcome(refusal=Finding(Span(entries[0], 1, 1, 1, 1), rule, Kind.MANUAL, message))


def _note_skipped_branch(outcome: Outcome, refusal: Finding) -> None:
    """Say what stopped the attempt at all branches, if only one at fewer has converted."""
    said = {(f.span.path, f.span.line) for f in outcome.findings if f.kind is Kind.MANUAL}
    if not outcome.refusal and (refusal.span.path, refusal.span.line) not in said:
        message = f"{refusal.message} Only the branches in force were converted."
        outcome.findings.append(replace(refusal, message=message))


class Converter:
    def __init__(
        self,
        programs: Programs,
        rules: Sequence[Rule],
        disabled: Collection[str],
        fast: bool = False,
    ) -> None:
        self.programs, self.rules, self.disabled = programs, rules, disabled
        self.fast = fast
        self._catalogs: dict[bool, Catalog] = {}

    def catalog(self, bare_is_tf1: bool) -> Catalog:
        if bare_is_tf1 not in self._catalogs:
            self._catalogs[bare_is_tf1] = Catalog(self.rules, bare_is_tf1, self.disabled)
        return self._catalogs[bare_is_tf1]

    def convert(self, entries: Sequence[str], terms: Terms) -> Outcome:
        """Try for all that the code could do, then settle for what these entries really do."""
        try:
            outcome, last = self._retreating(entries, terms)
            if outcome.refusal and terms.lists_all:
                outcome.findings += last.blockers_beside(outcome.refusal)
        except SourceError as error:
            return Outcome(refusal=Finding(error.span, "unreadable", Kind.MANUAL, error.message))
        except RecursionError:
            message = "The code nests too deeply to follow. Split its longest expression."
            return _refused(entries, "limit", message)
        except Exception as bug:
            if os.environ.get(_TRACEBACK):
                raise RuntimeError(entries) from bug  # A StopIteration would only end a `map`.
            message = (
                f"tf2migrate failed on this program ({bug!r}), and left it as it is. Please report "
                f"this, with what {_TRACEBACK}=1 shows."
            )
            return _refused(entries, "unsupported", message)
        return outcome

    def alone(self, entry: str, lists_all: bool = True) -> Outcome:
        return self.convert([entry], Terms(lists_all, defers=self.programs.imports_script([entry])))

    def at_first_try(self, entries: list[str]) -> dict[str, Outcome]:
        """Each entry's part of a joint outcome, or nothing if one of them stands in the way."""
        joint = self.convert(entries, Terms(lists_all=False, retreats=False))
        return (
            {} if joint.refusal else {e: joint.limited_to(self.programs.files(e)) for e in entries}
        )

    def _retreating(self, entries: Sequence[str], terms: Terms) -> tuple[Outcome, _Attempt]:
        """Give up uncalled code, switched-off branches or both, if that saves the program."""
        first, attempt = self._sparing(entries, terms)
        made, explored = attempt.tries.made, attempt.trace.explored_settings
        if not first.refusal or attempt.blockers or not (terms.retreats and (made or explored)):
            return first, attempt
        called = replace(attempt.terms, spared=attempt.terms.spared.union(made), speculates=False)
        plainest = self._sparing(entries, replace(called, explores=False))
        is_same = plainest[0].refusal and plainest[0].refusal.span == first.refusal.span
        is_hopeless = is_same or (plainest[0].refusal and attempt.failed_as_before)
        halfway = [called, replace(terms, explores=False)] if made and explored else []
        tried = (self._sparing(entries, each) for each in halfway if not is_hopeless)
        outcome, last = next((each for each in tried if not each[0].refusal), plainest)
        if explored and not last.terms.explores:
            _note_skipped_branch(outcome, first.refusal)
        # In a library, what stopped the speculation is the real reason.
        return first if made and last.runs_nothing else outcome, last

    def _sparing(self, entries: Sequence[str], terms: Terms) -> tuple[Outcome, _Attempt]:
        """Do without each uncalled function or switched-off branch in which a refusal lies."""
        sparings, in_branches = 0, list[tuple[Span, Finding]]()
        first: Outcome | None = None
        before: Span | None = None
        while True:
            attempt = _Attempt(self, entries, terms)
            try:
                outcome, left_some = attempt.run(), attempt.tries.left_some
                for span, finding in in_branches if losses(outcome.findings) else ():
                    if not attempt.has_run(span):
                        _note_skipped_branch(outcome, finding)
                return replace(outcome, spared=terms.spared, is_provisional=left_some), attempt
            except Refusal as refusal:
                span, finding = refusal.finding.span, attempt.placed(refusal.finding)
                outcome = Outcome(findings=attempt.diagnoses(), refusal=finding)
            tries, attempt.failed_as_before, before = attempt.tries, span == before, span
            if (culprits := tries.to_blame(span)) and sparings < _MOST_SPARINGS:
                terms, sparings = replace(terms, spared=terms.spared | culprits), sparings + 1
                if culprits.isdisjoint(tries.made):
                    in_branches.append((span, finding))
                else:
                    first = first or outcome
            elif tries.left_some:
                terms = replace(terms, defers=False)
            else:
                return first if first and attempt.runs_nothing else outcome, attempt


class _Attempt:
    def __init__(self, converter: Converter, entries: Sequence[str], terms: Terms) -> None:
        self.converter, self.programs = converter, converter.programs
        self.entries, self.terms = entries, terms
        self.is_surely_tf1 = False
        self.sources: dict[str, SourceFile] = {}
        self.trace, self.runs_nothing = Trace(), False
        self.tries, self.failed_as_before = Tries(), False
        self.findings: list[Finding] = []
        self.settled: list[Finding] = []  # By simplifying, before the present trace.
        self.support: set[str] = set()
        self.blockers: list[Finding] = []  # Once there is one, the rest only looks for the others.
        self.unsimplified: set[Rule] = set()

    def _load(self, path: str) -> SourceFile:
        if path not in self.sources:
            self.sources[path] = self.programs.project.load(path)
        return self.sources[path]

    def has_run(self, span: Span) -> bool:
        places = ((a.frame.source.path, a.statement.lineno) for a in self.trace.actions)
        return (span.path, span.line) in places

    def diagnoses(self) -> list[Finding]:
        found = (*self.findings, *self.trace.findings)
        return [self.placed(finding) for finding in found if finding.kind is Kind.FAULT]

    def run(self) -> Outcome:
        paths = dict.fromkeys(path for entry in self.entries for path in self.programs.files(entry))
        self._detect([self._load(path) for path in paths])
        for _ in range(_MOST_ANALYSES):
            try:
                self._analyse(paths)
            except Refusal:
                if not self._simplify() and not self.blockers:
                    raise
                continue
            self.blockers += map(self.placed, self.trace.refusals[:1])
            if self._simplify():
                continue
            if self.blockers:
                return Outcome(findings=self.diagnoses(), refusal=self.blockers[0])
            return self._rewrite()
        raise Refusal(
            Span(self.entries[0], 1, 1, 1, 1),
            "Too many constructs here must first be rewritten as plainer TF1. Convert a smaller "
            "entry.",
            "limit",
        )

    def blockers_beside(self, refusal: Finding) -> list[Finding]:
        self.trace.sources.update(self.sources)
        found = list(self.trace.refusals)
        try:
            found += further_blockers(self.trace, self.catalog)
        except Exception:  # A rule may trip over the gaps in the graph. The rest still holds.
            if os.environ.get(_TRACEBACK):
                raise
        return one_for_each_place([refusal, *self.blockers, *map(self.placed, found)])[1:]

    def _is_last_try(self) -> bool:
        """Whether a refusal would stand, since no retry can spare a function or skip a branch."""
        may_retry = self.trace.explored_settings or self.tries.made or self.tries.left_some
        return bool(self.blockers) or (self.terms.lists_all and not may_retry)

    def _may_go_on(self) -> bool:
        return bool(self.blockers) or (self._is_last_try() and not self.trace.facts.to_simplify)

    def _analyse(self, paths: Collection[str]) -> None:
        while True:
            try:
                self._interpret(paths)
            except Refusal:
                if self._turns_out_tf1():
                    continue
                if not self._is_blocked():
                    raise
                return
            except Exception:
                if not self._is_blocked() or os.environ.get(_TRACEBACK):
                    raise
            if not self._turns_out_tf1():
                return

    def _is_blocked(self) -> bool:
        return bool(self.blockers or self.trace.refusals)

    def _turns_out_tf1(self) -> bool:
        is_open = self.dialect.builds_graph and not self.dialect.bare_is_tf1
        if not is_open or not needs_tf1(self.trace.outside_names, self.catalog):
            return False
        self.is_surely_tf1 = True
        self._detect(list(self.sources.values()))
        return True

    def _interpret(self, paths: Collection[str]) -> None:
        self.trace, self.tries = Trace(), Tries(self.terms.spared)
        self.trace.facts.fast = self.converter.fast
        for entry in self.entries:
            explores = self.terms.explores and not self.blockers
            interpreter = Interpreter(self.catalog, self._load, self.trace, explores)
            interpreter.may_go_on, interpreter.tries = self._may_go_on, self.tries
            interpreter.must_follow_tensors = self.dialect.builds_graph
            interpreter.run(entry, self.programs.finder(entry))
        if self.terms.speculates and self.dialect.builds_graph and not self._is_blocked():
            Speculation(interpreter, self.terms.defers).run()
        # A module that is only imported on a path never taken still gets its names converted.
        self.trace.sources.update({path: self._load(path) for path in paths})

    def _check(self, rule: Rule, editors: dict[str, Editor], findings: list[Finding]) -> None:
        for check in rule.checks if rule.id not in self.converter.disabled else ():
            check(Program(rule, self.trace, editors, self.dialect.builds_graph, findings))

    def _simplify(self) -> bool:
        """Let rules turn constructs into simpler TF1, which is then analysed from the start."""
        if not self.trace.facts.to_simplify:
            return False
        editors = {path: Editor(source) for path, source in self.trace.sources.items()}
        findings: list[Finding] = []
        if self._is_last_try():
            self.blockers += [self.placed(r.finding) for r in self.trace.facts.final_refusals]
            self.trace.facts.final_refusals.clear()
        simplifying = {call.rule for call in self.trace.facts.to_simplify}
        rules = [rule for rule in self.converter.rules if rule not in self.unsimplified]
        for rule in (rule for rule in rules if rule.id in simplifying):
            try:
                self._check(rule, editors, findings)
            except Refusal as refusal:
                if not self._is_last_try():
                    raise
                self.blockers.append(self.placed(refusal.finding))
                self.unsimplified.add(rule)
                self.trace.facts.is_simplified = False
                return self._simplify()  # Without the edits that the rule had begun.
        if not self.trace.facts.is_simplified:
            return False
        self.settled += [self.placed(f) for f in findings if f.kind is Kind.REWRITE]
        self._take(editors)
        return True

    def _take(self, editors: dict[str, Editor]) -> None:
        for path, editor in editors.items():
            if editor.edited:
                text = editor.result()
                validate(editor.source, text)
                self.sources[path] = editor.source.with_text(text, editor.origins)
                self.support |= editor.support_paths
        self._detect(list(self.sources.values()))

    def _detect(self, sources: list[SourceFile]) -> None:
        found = detect(sources, self.converter.catalog(True))
        self.dialect = Dialect(found.bare_is_tf1 or self.is_surely_tf1, found.builds_graph)
        self.catalog = self.converter.catalog(self.dialect.bare_is_tf1)

    def placed(self, finding: Finding) -> Finding:
        """A finding in terms of the user's file, rather than of its simplified text."""
        path = finding.span.path
        if path not in self.sources:
            return finding
        return moved_to(finding, self.sources[path], self.programs.project.load(path))

    def _rewrite(self) -> Outcome:
        draft, facts = Draft(self.trace), self.trace.facts
        self.findings = draft.findings
        for rule in self.converter.rules:
            self._check(rule, draft.editors, draft.findings)
        edits = LibraryEdits(draft, self.catalog, self._dry_run)
        if not self.dialect.builds_graph or (facts.steps_by_rule and not self.trace.runs):
            if self.dialect.bare_is_tf1 and not self.dialect.builds_graph:
                check_owns_graph(draft.index)
            for call in self.trace.calls:
                for decide in call.deferred:
                    decide()
            edits.apply()
            return self._write(draft)
        if not self.trace.runs and not facts.runs_saved_graph:
            self._open_to_users(draft)
        plan = make_plan(draft.index)
        write_plan(plan, draft, edits)
        has_inputs = any(node.role is Role.PLACEHOLDER for node in self.trace.nodes)
        uses_input = has_inputs and plan.style is not Style.PARAMETERS
        return replace(self._write(draft), uses_input=uses_input, plan=printed(plan))

    def _open_to_users(self, draft: Draft) -> None:
        """Nothing here runs the graph, so whatever it keeps may be wanted by itself."""
        if not self.tries.left_some and (unreached := unreached_run(self.trace)):
            self.runs_nothing = True
            raise Refusal(
                unreached,
                f"No call that tf2migrate can follow leads from {self.entries[0]} to this run. "
                "Call the function that holds it by name, rather than through a string or a "
                "framework.",
                "sessions",
            )
        self.trace.facts.exported += (kept := kept_for_users(self.trace))
        if kept:
            self.support |= {"run_step.*", "_fed_variables"}
            message = "Nothing here runs this graph. Compute its results with `run_step`."
            draft.findings.append(Finding(kept[0].site.span, "sessions", Kind.REWRITE, message))

    def _dry_run(self, editor: Editor, node: ast.expr, name: str) -> Call:
        scratch = self.trace.scratch()
        interpreter = Interpreter(self.catalog, self._load, scratch)
        interpreter.must_follow_tensors = self.dialect.builds_graph
        call = interpreter.dry_run(editor.source, node, name)
        if (
            call.splits_function
            or scratch.runs
            or any(n.role is Role.PLACEHOLDER for n in scratch.nodes)
        ):
            raise call.refuse(f"{name} can only be rewritten together with the runs that use it.")
        for decide in call.deferred * 2:
            decide()
        return call

    def _write(self, draft: Draft) -> Outcome:
        found = map(self.placed, (*draft.findings, *self.trace.findings))
        outcome = Outcome({}, self.support, [*self.settled, *found])
        if not self.trace.facts.by_names:  # With names, all slots exist before any restore.
            outcome.support.add("_wait_for_owners")
        for path, editor in draft.editors.items():
            text = editor.result() if editor.edited else editor.source.text
            if text != editor.source.text:
                validate(editor.source, text)
            original = self.programs.project.load(path)
            if text != original.text or editor.source.was_python2:
                lines = editor.origins if editor.edited else range(1, len(editor.source.lines) + 1)
                outcome.texts[path] = text
                outcome.origins[path] = [editor.source.line_in(original, line) for line in lines]
            outcome.support |= editor.support_paths
        return outcome
