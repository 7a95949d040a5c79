"""Converts a set of entries together: analyse, plan, write, and check what was written."""

from __future__ import annotations

import ast
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.checkpoint import taken_back_if_refused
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
from tf2migrate.engine.dialect import Dialect, detect
from tf2migrate.engine.mixed_versions import check_agrees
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
_TRACEBACK = "TF2MIGRATE_TRACEBACK"
_NOT_RUN = {
    Extra.UNCALLED: "Nothing calls this code, so removing it would also do.",
    Extra.ARGUMENT: "The arguments in force switch this code off, so removing it would also do.",
    Extra.SETTING: "The settings in force switch this code off, so removing it would also do.",
}


@dataclass(frozen=True)
class Terms:
    """How far to go with some entries."""

    lists_all: bool = True  # Without it, a refused program is left at its first blocker.
    defers: bool = False  # It imports other entries, which may call what it does not.
    drops: bool = False  # An entry that the analysis refuses is taken back, and the others go on.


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
    dropped: frozenset[str] = frozenset()  # The entries that it does not cover.
    is_provisional: bool = False  # The texts are not complete, since speculating was deferred.

    def limited_to(self, paths: Collection[str]) -> Outcome:
        texts = {path: text for path, text in self.texts.items() if path in paths}
        return replace(
            self, texts=texts, findings=[f for f in self.findings if f.span.path in paths]
        )


def _refused(entries: Sequence[str], rule: str, message: str) -> Outcome:
    return Outcome(refusal=Finding(Span(entries[0], 1, 1, 1, 1), rule, Kind.MANUAL, message))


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
        try:
            return _Attempt(self, entries, terms).outcome()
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

    def alone(self, entry: str, lists_all: bool = True) -> Outcome:
        return self.convert([entry], Terms(lists_all, self.programs.imports_script([entry])))

    def at_first_try(self, entries: list[str]) -> dict[str, Outcome]:
        """Each entry's part of a joint outcome, for those that are in it."""
        joint = self.convert(entries, Terms(lists_all=False, drops=True))
        kept = () if joint.refusal else (entry for entry in entries if entry not in joint.dropped)
        return {entry: joint.limited_to(self.programs.files(entry)) for entry in kept}


class _Attempt:
    def __init__(self, converter: Converter, entries: Sequence[str], terms: Terms) -> None:
        self.converter, self.programs = converter, converter.programs
        self.asked, self.entries, self.terms = entries, list(entries), terms
        self.sources: dict[str, SourceFile] = {}
        self.trace, self.tries, self.dialect = Trace(), Tries(), Dialect(False, False)
        self.findings: list[Finding] = []
        self.settled: list[Finding] = []  # By simplifying, before the present trace.
        self.support: set[str] = set()
        self.blockers: list[Finding] = []  # Once there is one, the rest only looks for the others.
        self.unsimplified: set[Rule] = set()

    def _load(self, path: str) -> SourceFile:
        if path not in self.sources:
            self.sources[path] = self.programs.project.load(path)
        return self.sources[path]

    def _files(self, entries: Sequence[str]) -> dict[str, SourceFile]:
        paths = (path for entry in entries for path in self.programs.files(entry))
        return {path: self._load(path) for path in paths}

    def outcome(self) -> Outcome:
        try:
            outcome = self.run()
        except Refusal as refusal:
            finding = self.placed(refusal.finding)
            runs_by_itself = any(not run.call.is_hypothetical for run in self.trace.runs)
            if runs_by_itself and (extra := self.tries.around(refusal.finding.span)):
                finding = replace(finding, message=f"{finding.message} {_NOT_RUN[extra]}")
            outcome = Outcome(findings=self.diagnoses(), refusal=finding)
        if not outcome.refusal:
            outcome.findings += self._branches_given_up(outcome.findings)
            outcome.is_provisional = self.tries.left_some
            outcome.dropped = frozenset(self.asked).difference(self.entries) | self._libraries()
        elif self.terms.lists_all:
            outcome.findings += self.blockers_beside(outcome.refusal)
        return outcome

    def _libraries(self) -> set[str]:
        """The entries that only build. Beside others' runs, nothing was kept for their users."""
        if not self.terms.drops or not (self.trace.runs or self.trace.facts.steps_by_rule):
            return set()
        frames = {node.site.frame for node in self.trace.nodes}
        building = {next(f for f in frame.stack() if not f.function) for frame in frames}
        return {frame.source.path for frame in self.trace.idle_entries() if frame in building}

    def _branches_given_up(self, found: list[Finding]) -> Iterator[Finding]:
        """What stopped them. An argument's branch only matters if code had to be disabled."""
        refusals = self.tries.refusals(Extra.SETTING)
        if losses(found) and (others := self.tries.refusals(Extra.ARGUMENT)):
            run = {(a.frame.source.path, a.statement.lineno) for a in self.trace.actions}
            refusals += (one for one in others if (one.span.path, one.span.line) not in run)
        said = {(f.span.path, f.span.line) for f in found if f.kind is Kind.MANUAL}
        for refusal in one_for_each_place(map(self.placed, refusals)):
            if (refusal.span.path, refusal.span.line) not in said:
                message = f"{refusal.message} A branch that leads here was not converted."
                yield replace(refusal, message=message)

    def diagnoses(self) -> list[Finding]:
        found = (*self.findings, *self.trace.findings)
        return [self.placed(finding) for finding in found if finding.kind is Kind.FAULT]

    def run(self) -> Outcome:
        if self.terms.drops:
            whole = self._dialect_of(self.entries)
            alike = [entry for entry in self.entries if self._dialect_of([entry]).goes_with(whole)]
            self.entries = alike or self.entries[:1]
        self._detect()
        for _ in range(_MOST_ANALYSES):
            try:
                self._analyse()
            except Refusal:
                if not self._simplify() and not self.blockers:
                    raise
                continue
            self.blockers += map(self.placed, self.trace.refusals[:1])
            if self._simplify():
                continue
            if self.blockers:
                return Outcome(findings=self.diagnoses(), refusal=self.blockers[0])
            check_agrees(self.dialect.deciding, self.dialect.bare_is_tf1, self.trace)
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

    def _may_go_on(self) -> bool:
        return bool(self.blockers) or (self.terms.lists_all and not self.trace.facts.to_simplify)

    def _analyse(self) -> None:
        try:
            self._interpret()
        except Refusal:
            if not self._is_blocked():
                raise
        except Exception:  # A rule may trip over the gaps that a refusal has left.
            if not self._is_blocked() or os.environ.get(_TRACEBACK):
                raise

    def _is_blocked(self) -> bool:
        return bool(self.blockers or self.trace.refusals)

    def _interpret(self) -> None:
        self.trace, self.tries = Trace(), Tries()
        self.trace.facts.fast = self.converter.fast
        *_, last = filter(None, map(self._follow, list(self.entries)))
        if self.dialect.builds_graph and not self._is_blocked():
            Speculation(last, self.terms.defers).run()
        # A module that is only imported on a path never taken still gets its names converted.
        self.trace.sources.update(self._files(self.entries))

    def _follow(self, entry: str) -> Interpreter | None:
        interpreter = Interpreter(self.catalog, self._load, self.trace, not self.blockers)
        interpreter.may_go_on, interpreter.tries = self._may_go_on, self.tries
        interpreter.must_follow_tensors = self.dialect.builds_graph
        run = partial(interpreter.run, entry, self.programs.finder(entry))
        if not self.terms.drops or len(self.entries) == 1:
            run()
        elif taken_back_if_refused(interpreter, run):
            self.entries.remove(entry)
            return None
        return interpreter

    def _check(self, rule: Rule, editors: dict[str, Editor], findings: list[Finding]) -> None:
        for check in rule.checks if rule.id not in self.converter.disabled else ():
            check(Program(rule, self.trace, editors, self.dialect.builds_graph, findings))

    def _simplify(self) -> bool:
        """Let rules turn constructs into simpler TF1, which is then analysed from the start."""
        if not self.trace.facts.to_simplify:
            return False
        editors = {path: Editor(source) for path, source in self.trace.sources.items()}
        findings: list[Finding] = []
        if self.terms.lists_all:
            self.blockers += [self.placed(r.finding) for r in self.trace.facts.final_refusals]
            self.trace.facts.final_refusals.clear()
        simplifying = {call.rule for call in self.trace.facts.to_simplify}
        rules = [rule for rule in self.converter.rules if rule not in self.unsimplified]
        for rule in (rule for rule in rules if rule.id in simplifying):
            try:
                self._check(rule, editors, findings)
            except Refusal as refusal:
                if not self.terms.lists_all:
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
        self._detect()

    def _dialect_of(self, entries: Sequence[str]) -> Dialect:
        return detect(list(self._files(entries).values()), self.converter.catalog(True))

    def _detect(self) -> None:
        found, before = self._dialect_of(self.entries), self.dialect
        # Simplifying may take out the name that had decided.
        is_decided = before.bare_is_tf1 and before.deciding
        self.dialect = Dialect(True, found.builds_graph) if is_decided else found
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
        edits = LibraryEdits(draft, self.catalog, self._dry_run)  # Finds the files' `tf` and `np`.
        for rule in self.converter.rules:
            self._check(rule, draft.editors, draft.findings)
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
            for first in self.tries.refusals(Extra.UNCALLED):  # In a library, the real reason.
                raise Refusal(first.span, first.message, first.rule)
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
