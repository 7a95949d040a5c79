"""Keeps the order of evaluation where a part of a statement moves ahead of it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from tf2migrate.analysis.syntax import COMPREHENSIONS
from tf2migrate.analysis.trace import Action, Site
from tf2migrate.analysis.values import Container, objects_within
from tf2migrate.emit.editor import Editor
from tf2migrate.rewrite.model import Model, between
from tf2migrate.rewrite.units import may_make_variables

_WHOLE = (*COMPREHENSIONS, ast.IfExp, ast.BoolOp)  # Their parts are not always evaluated once.


@dataclass
class _Footprint:
    """Cells, and by name the kinds of state that have no cell."""

    changed: set[object] = field(default_factory=set)
    read: set[object] = field(default_factory=set)

    def clashes_with(self, other: _Footprint) -> bool:
        return bool(self.changed & (other.changed | other.read) or self.read & other.changed)


def with_overtaken(model: Model, moving: dict[ast.expr, Editor]) -> dict[ast.expr, Editor]:
    """`moving`, and the earlier parts of their statements that would notice coming after them."""
    found = dict(moving)
    for statement, editor in {e.statement_of(node): e for node, e in moving.items()}.items():
        footprints = _footprints(model, statement)
        waiting = [node for node in moving if model.is_inside(node, statement)]
        for node in waiting:
            own = [prints for part, prints in footprints.items() if model.is_inside(part, node)]
            for part, other in footprints.items():
                is_earlier = editor.extent(part)[1] <= editor.extent(node)[0]
                if is_earlier and not model.is_gone(part) and any(map(other.clashes_with, own)):
                    whole = _movable_around(model, part, node)
                    if whole and not any(model.is_inside(whole, outer) for outer in found):
                        found[whole] = editor
                        waiting.append(whole)
    return found


def acts(model: Model, node: ast.expr, editor: Editor) -> bool:
    """Whether it would be noticed if an expression were evaluated where the program skips it."""
    footprints = _footprints(model, editor.statement_of(node))
    makes_state = model.trace.facts.uses_store and any(
        call.belongs_to_setup for part in ast.walk(node) for call in model.calls_at.get(part, ())
    )
    return bool(makes_state) or any(
        footprint.changed for part, footprint in footprints.items() if model.is_inside(part, node)
    )


def _movable_around(model: Model, part: ast.expr, later: ast.expr) -> ast.expr | None:
    outer = takewhile(lambda node: not model.is_inside(later, node), model.ancestry(part))
    around = [node for node in outer if isinstance(node, ast.expr)]
    is_target = any(isinstance(getattr(node, "ctx", None), ast.Store) for node in around)
    if is_target or any(isinstance(node, ast.Lambda) for node in around):
        return None
    whole = next((node for node in reversed(around) if isinstance(node, _WHOLE)), part)
    users = around[around.index(whole) + 1 :] if isinstance(whole, ast.GeneratorExp) else []
    return users[0] if users else whole  # A generator runs where it is used.


def _footprints(model: Model, statement: ast.stmt) -> dict[ast.expr, _Footprint]:
    """What each expression of a statement does, also in the functions that it calls."""
    found: dict[ast.expr, _Footprint] = defaultdict(_Footprint)
    for action in model.actions_of[statement]:
        for site, state, changes in _uses(model, action):
            own = next((s for s in site.callers() if s.frame is action.frame), None)
            if own and own.action is action and isinstance(own.node, ast.expr):
                (found[own.node].changed if changes else found[own.node].read).add(state)
    return found


def _uses(model: Model, action: Action) -> Iterator[tuple[Site, object, bool]]:
    trace, span = model.trace, (action.start, action.end)
    for site in between(trace.side_effects, lambda site: site.time, *span):
        yield site, "the outside", True
    for run in between(trace.runs, lambda run: run.site.time, *span):
        yield run.site, "the values of variables", True
        for part in objects_within(run.fetches, run.site.time):
            if isinstance(part, Container):
                yield run.site, part.cell, False
    for node in between(trace.nodes, lambda node: node.site.time, *span):
        if may_make_variables(node):
            yield node.site, "the order of variables", True
    changed = set()
    for write in between(trace.writes, lambda write: write.time, *span):
        if write.target and write.cell.history[0][0] < action.start:
            changed.add(write.cell)
            yield Site(write.target, write.action.frame, write.action, write.time), write.cell, True
    for read in between(trace.reads, lambda read: read.site.time, *span):
        if read.write.cell in changed:
            yield read.site, read.write.cell, False
