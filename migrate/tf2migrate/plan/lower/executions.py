"""Finds in the trace what happened inside each block."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Iterator, Sequence, Set

from tf2migrate.analysis.syntax import COMPREHENSIONS, is_path
from tf2migrate.analysis.trace import Action, Frame, Site, between
from tf2migrate.analysis.values import Container, Value, either
from tf2migrate.plan.index import Index, site_of
from tf2migrate.plan.lower.footprints import Footprints
from tf2migrate.plan.plan import Block, Execution
from tf2migrate.source.parsing import children


def own_code(block: Block) -> Set[ast.AST]:
    """The syntax of a block, without what setup evaluates for it."""
    found = list[ast.AST](block.parts)
    for node in found:
        found += (child for child in children(node) if child not in block.lifted)
    return dict.fromkeys(found).keys()  # In a fixed order.


def _turns(block: Block, footprints: Footprints) -> Iterator[tuple[Frame, list[Action]]]:
    index = footprints.index
    if isinstance(block.builder, ast.Lambda):
        frames = index.frames_of[block.builder]
        yield from ((frame, [frame.caller.action]) for frame in frames if frame.caller)
        return
    statements = block.statements or [index.statement_of(block.parts[0])]
    rows: dict[Frame, list[list[Action]]] = {}
    for action in sorted(
        (a for s in statements for a in index.actions_of[s]), key=lambda a: a.start
    ):
        own = rows.setdefault(action.frame, [])
        if action.statement is statements[0] or not own:
            own.append([])
        own[-1].append(action)
    yield from ((frame, actions) for frame, own in rows.items() for actions in own)


def executions_of(block: Block, footprints: Footprints) -> list[Execution]:
    index, found = footprints.index, []
    code = own_code(block) if block.expression or block.lifted else None
    for frame, actions in _turns(block, footprints):
        made = Execution(frame, actions)
        spans = [(action.start, action.end) for action in actions]
        if isinstance(block.builder, ast.Lambda) and frame.caller:
            spans = [(frame.caller.time, frame.end)]
        for span in spans:
            made.frames |= dict.fromkeys(index.trace.frames_between(*span))
            made.reads |= dict.fromkeys(footprints.reads(frame, *span))
            made.writes |= dict.fromkeys(index.writes(*span))
            made.nodes |= dict.fromkeys(footprints.nodes(*span))
            made.calls += footprints.calls(*span)
            made.setup_work += footprints.setup_work(*span)
        if code is not None:
            _keep_own(made, code)
        if block.expression:
            made.value = value_at(block.expression, made, index)
            made.turn_ends = _turn_ends(block.expression, made, index)
        if made.nodes or block.statements:
            found.append(made)
    return found


def _turn_ends(root: ast.expr, run: Execution, index: Index) -> list[int]:
    if not any(isinstance(outer, COMPREHENSIONS) for outer in index.ancestry(index.parent(root))):
        return []
    calls = (frame.end for frame in run.frames if frame.caller and frame.caller.node is root)
    return sorted([*(node.site.time for node in run.nodes if node.expression is root), *calls])


def value_at(node: ast.expr, run: Execution, index: Index) -> Value | None:
    """What an expression gave in one execution, as far as the trace has kept it."""
    is_lambda = isinstance(run.frame.node, ast.Lambda)
    span = (run.frame.start, run.frame.end) if is_lambda else (run.start, run.end)
    found = next(filter(None, _values(node, run.frame, span, index)), None)
    return either(found) if found else None


def _values(
    node: ast.expr, frame: Frame, span: tuple[int, int], index: Index
) -> Iterator[Sequence[Value]]:
    """Those that it gave as a library call, an own call, a display, an operator or a path."""
    calls = (call for call in index.calls_at.get(node, ()) if span[0] < call.site.time < span[1])
    yield [call.result for call in calls if call.written]
    frames = index.trace.frames_between(*span)
    called = (f for f in frames if f.caller and (f.caller.node, f.caller.frame) == (node, frame))
    results = (
        f.receiver if getattr(f.receiver, "made_by", None) is node else f.result for f in called
    )
    yield list(filter(None, results))
    firsts = (w.cell for w in index.writes(*span) if w.target is node and w.cell.history[0][1] is w)
    yield [cell.owner for cell in firsts if isinstance(cell.owner, Container)][-1:]
    made = between(index.trace.nodes, lambda one: one.site.time, *span)
    yield [one for one in made if one.expression is node]
    yield [read.value for read in index.reads(*span) if read.site.node is node and is_path(node)]


def _keep_own(made: Execution, code: Set[ast.AST]) -> None:
    called = [
        frame
        for frame in made.frames
        if frame.caller and frame.caller.frame is made.frame and frame.caller.node in code
    ]
    starts = [frame.start for frame in called]

    def is_own(site: Site) -> bool:
        place = bisect_right(starts, site.time)
        is_called = place and site.time <= called[place - 1].end
        return bool(is_called) or (site.node in code and site.frame is made.frame)

    made.frames = {frame: None for frame in made.frames if frame.caller and is_own(frame.caller)}
    made.reads = {read: None for read in made.reads if is_own(read.site)}
    made.writes = {write: None for write in made.writes if is_own(site_of(write))}
    made.nodes = {node: None for node in made.nodes if is_own(node.site)}
    made.calls = [call for call in made.calls if is_own(call.site)]
    made.setup_work = [site for site in made.setup_work if is_own(site)]
