"""Finds the parts of calls that leave the output, yet do something that must still happen."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf2migrate.analysis.trace import Site
from tf2migrate.emit.editor import Editor
from tf2migrate.rewrite.model import Model, between
from tf2migrate.rewrite.units import birth


def dropped_but_acting(model: Model) -> Iterator[tuple[ast.expr, Editor]]:
    yield from _in_sessions_and_options(model)
    runs = {run.call for run in model.trace.runs}
    for call in model.trace.calls:
        if call in runs or any(model.is_gone(a.node) for a in call.arguments if a.node):
            editor = model.editor(call.site.frame)
            yield from ((part, editor) for part in _in_arguments(model, call.site))


def _in_sessions_and_options(model: Model) -> Iterator[tuple[ast.expr, Editor]]:
    """A session, a graph or an option goes from a call, but what getting it does must stay."""
    trace = model.trace
    acting = [*trace.side_effects, *(run.site for run in trace.runs)]
    anywhere = {outer.node for site in acting for outer in site.callers()}
    # An outside call in an option, such as for the time or the number of cores, only asks.
    in_own_code = {
        outer.node
        for site in acting
        for outer in site.callers()
        if outer is not site or getattr(getattr(site.node, "func", None), "id", "") == "next"
    }
    runs = {run.call for run in trace.runs}
    for call in trace.calls:
        is_dropped = call.name == "Session.run" or (call.receiver and call.spelling.removed)
        owner = call.source_of("self") if is_dropped else None
        if owner and not anywhere.isdisjoint(ast.walk(owner)):
            yield owner, model.editor(call.site.frame)
        for given in (a.node for a in call.arguments if call.written and call not in runs):
            if given and model.is_gone(given) and not in_own_code.isdisjoint(ast.walk(given)):
                yield given, model.editor(call.site.frame)


def _in_arguments(model: Model, here: Site) -> Iterator[ast.expr]:
    """Like the `pop` in `sess.run(ops.pop())`. What computes tensors there moves into a step."""
    for site in _changes(model, here):
        part = next((outer.node for outer in site.callers() if outer.frame is here.frame), None)
        if not isinstance(part, ast.expr) or part is here.node or not model.is_gone(part):
            continue
        if model.is_inside(part, here.node) and not _computes(model, part, here):
            yield part


def _computes(model: Model, part: ast.expr, here: Site) -> bool:
    built = between(model.trace.nodes, lambda node: node.site.time, here.action.start, here.time)
    sites = (site for node in built if model.computes(node) for site in node.site.callers())
    return any(model.is_inside(site.node, part) for site in sites)


def _changes(model: Model, here: Site) -> Iterator[Site]:
    """Where the evaluation of a call's arguments changes what was there before, or prints."""
    trace, start = model.trace, here.action.start
    effects = between(trace.side_effects, lambda site: site.time, start, here.time)
    yield from (site for site in effects if site.frame is not here.frame)
    for write in between(trace.writes, lambda write: write.time, start, here.time):
        born, frame = birth(write.cell), write.action.frame
        if frame is here.frame:
            is_change = isinstance(write.target, ast.Call) and write.cell.history[0][0] < start
        else:
            is_change = born is None or born.start < start
        if is_change and write.target:
            yield Site(write.target, frame, write.action, write.time)
