"""Finds what else stands in a refused program's way, beyond what the interpreter met."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from tf2migrate.analysis.session_code import is_graph_method
from tf2migrate.analysis.trace import Refusal, Trace
from tf2migrate.analysis.values import holds_refused
from tf2migrate.emit.draft import Draft
from tf2migrate.emit.spelling import agreed_spelling
from tf2migrate.emit.symbols import FileSymbols, module_scope
from tf2migrate.engine.catalog import Catalog
from tf2migrate.findings import UNREACHED_CODE, Finding, Kind, Span
from tf2migrate.plan.dropped import discard_unused
from tf2migrate.plan.index import Index
from tf2migrate.plan.kinds import Kinds


def further_blockers(trace: Trace, catalog: Catalog) -> Iterator[Finding]:
    draft = Draft(trace)
    yield from _of_whole_program(draft, catalog)
    for call in trace.calls:
        discard_unused(draft.index, call)
    for action in trace.facts.removed_statements:
        draft.index.discard(action.statement)
    yield from _by_name(draft, catalog)


def one_for_each_place(blockers: Iterable[Finding]) -> list[Finding]:
    """A later evaluation of an expression has nothing to add to the first."""
    first: dict[object, Finding] = {}
    for blocker in blockers:
        first.setdefault(blocker.span, blocker)
    return list(first.values())


def unreached_run(trace: Trace) -> Span | None:
    """The first place that looks like a run, in a program that was not seen to run anything."""
    for source in trace.sources.values():
        for node in source.parents:
            if is_graph_method(node) and getattr(node, "attr", "") in ("run", "eval"):
                return source.span(node)
    return None


def check_owns_graph(index: Index) -> None:
    """A library that makes no session or placeholder may still run or train its callers' graph."""
    for source in index.trace.sources.values():
        for node in source.parents if "keras" not in source.text else ():
            if getattr(node, "attr", "") not in ("run", "minimize") or not is_graph_method(node):
                continue
            statement = next(n for n in index.ancestry(node) if isinstance(n, ast.stmt))
            if not index.actions_of.get(statement):
                raise Refusal(
                    source.span(node),
                    "This works on tensors that its callers build, and none of those is in the "
                    "project. Convert it together with a script or notebook that uses it.",
                    "sessions",
                )


def _refused_by(decide: Callable[[], object]) -> list[Finding]:
    try:
        decide()
    except Refusal as refusal:
        return [refusal.finding]
    return []


def _of_whole_program(draft: Draft, catalog: Catalog) -> Iterator[Finding]:
    """What rules only decide once all is known, for the calls that no refused value went into."""
    kinds = Kinds(draft.index)
    facts = draft.trace.facts
    facts.per_step, facts.by_names, facts.through_input = kinds.per_step | kinds.inputs, True, True
    for calls in draft.index.calls_at.values():
        given = (argument.value for call in calls for argument in call.arguments)
        if not any(map(holds_refused, (*given, *(call.result for call in calls)))):
            for decide in (decide for call in calls for decide in call.deferred):
                yield from _refused_by(decide)
            yield from _refused_by(partial(agreed_spelling, calls, catalog.reference))


def _by_name(draft: Draft, catalog: Catalog) -> Iterator[Finding]:
    """The symbols without a rewrite that were only mentioned, or that were not reached."""
    for path, editor in draft.editors.items():
        symbols = FileSymbols(editor, module_scope(draft.trace.modules, path), catalog)
        for mention in symbols.mentions():
            node = mention.node
            if not catalog.lacks(mention.name) or draft.index.is_gone(node):
                continue
            user = editor.parents[node]
            if getattr(user, "annotation", None) is node or getattr(user, "returns", None) is node:
                continue
            use = user if isinstance(user, ast.Call) and user.func is node else node
            rule, message = catalog.rule_of(mention.name)
            if not draft.index.actions_of.get(editor.statement_of(node)):
                rule, message = UNREACHED_CODE, f"{message} It blocks only if this line can run."
            yield Finding(editor.source.span(use), rule, Kind.MANUAL, message)
