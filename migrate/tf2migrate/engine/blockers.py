"""Finds what else stands in a refused program's way, beyond what the interpreter met."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from tf2migrate.analysis.speculation import is_graph_method
from tf2migrate.analysis.trace import Refusal, Trace
from tf2migrate.analysis.values import holds_refused
from tf2migrate.emit.symbols import FileSymbols, module_scope
from tf2migrate.engine.catalog import Catalog
from tf2migrate.findings import UNREACHED_CODE, Finding, Kind, Span
from tf2migrate.rewrite.model import Choices, Model
from tf2migrate.rewrite.spelling import agreed_spelling, discard_unused


def further_blockers(trace: Trace, catalog: Catalog, choices: Choices) -> Iterator[Finding]:
    try:
        model = Model(trace, choices)
    except Refusal as refusal:
        yield refusal.finding
        return
    yield from _of_whole_program(model, catalog)
    for call in trace.calls:
        discard_unused(model, call)
    for action in trace.facts.removed_statements:
        model.discard(action.statement)
    yield from _by_name(model, catalog)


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


def _refused_by(decide: Callable[[], object]) -> list[Finding]:
    try:
        decide()
    except Refusal as refusal:
        return [refusal.finding]
    return []


def _of_whole_program(model: Model, catalog: Catalog) -> Iterator[Finding]:
    """What rules only decide once all is known, for the calls that no refused value went into."""
    model.trace.facts.per_step = model.per_step | model.inputs
    for calls in model.calls_at.values():
        given = (argument.value for call in calls for argument in call.arguments)
        if not any(map(holds_refused, (*given, *(call.result for call in calls)))):
            for decide in (decide for call in calls for decide in call.deferred):
                yield from _refused_by(decide)
            yield from _refused_by(partial(agreed_spelling, calls, catalog.reference))


def _by_name(model: Model, catalog: Catalog) -> Iterator[Finding]:
    """The symbols without a rewrite that were only mentioned, or that were not reached."""
    for path, editor in model.editors.items():
        symbols = FileSymbols(editor, module_scope(model.trace.modules, path), catalog)
        for mention in symbols.mentions():
            node = mention.node
            if not catalog.lacks(mention.name) or model.is_gone(node):
                continue
            user = editor.parents[node]
            if getattr(user, "annotation", None) is node or getattr(user, "returns", None) is node:
                continue
            use = user if isinstance(user, ast.Call) and user.func is node else node
            rule, message = catalog.rule_of(mention.name)
            if not model.actions_of.get(editor.statement_of(node)):
                rule, message = UNREACHED_CODE, f"{message} It blocks only if this line can run."
            yield Finding(editor.source.span(use), rule, Kind.MANUAL, message)
