"""Finds the setup statements that only pass tensors along, and can go if nothing reads them."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tf2migrate.analysis.graph import Node
from tf2migrate.analysis.heap import Place, Write
from tf2migrate.analysis.trace import Action
from tf2migrate.analysis.values import PLAIN, Handle, Instance, Unknown, Value, objects_within
from tf2migrate.rewrite.model import Model, between
from tf2migrate.rewrite.units import Division

_KINDS = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.For)


def droppable_statements(division: Division) -> dict[ast.stmt, list[Write]]:
    """Each statement with all that its executions write."""
    model, trace = division.model, division.trace
    touching: dict[Action, None] = {}
    for read in trace.reads:
        if division.writers(read.write) or _is_leftover(model, read.value, read.site.time):
            touching.update(dict.fromkeys(_own_statements(read.site.action)))
    for write in trace.writes:
        if _is_leftover(model, write.value, write.time):
            touching.update(dict.fromkeys(_own_statements(write.action)))
    found: dict[ast.stmt, list[Write]] = {
        statement: []
        for statement in dict.fromkeys(a.statement for a in touching if not _keeps_parameter(a))
        if isinstance(statement, _KINDS)
        and statement not in division.impure
        and not any(map(division.work_of, model.actions_of[statement]))
        and not any(isinstance(n, ast.Yield | ast.Return) for n in ast.walk(statement))
    }
    for statement, writes in found.items():
        for action in model.actions_of[statement]:
            writes += between(trace.writes, lambda write: write.time, action.start, action.end)
    # Data that shares a container with tensors, such as a feed, is never dropped.
    return {
        statement: writes
        for statement, writes in found.items()
        if all(_is_leftover(model, w.value, w.time) or _is_local(w, statement) for w in writes)
        or any(division.writers(r.write) for r in model.reads_in(statement))
        if not any(_may_be_read_unseen(model, write) for write in writes)
        and not _sets_outside_state(statement, writes)
    }


def _may_be_read_unseen(model: Model, write: Write) -> bool:
    """The trace does not show who looks into an array, or who prints or pickles an object."""
    owner = write.cell.owner
    is_data = isinstance(owner, Instance) and isinstance(write.value, PLAIN)
    is_opaque = (is_data or isinstance(owner, Unknown)) and write.target is not None
    return is_opaque and not _is_leftover(model, write.value, write.time)


def _sets_outside_state(statement: ast.stmt, writes: list[Write]) -> bool:
    """Like `os.environ[name] = text`, which leaves no write in the trace."""
    targets = (n for n in ast.walk(statement) if isinstance(n, ast.Attribute | ast.Subscript))
    is_set = any(isinstance(target.ctx, ast.Store) for target in targets)
    return is_set and all(write.action.statement is not statement for write in writes)


def _keeps_parameter(action: Action) -> bool:
    """`self.sess = sess` is part of a class's public face."""
    statement, function = action.statement, action.frame.function
    if not function or not isinstance(statement, ast.Assign):
        return False
    name = statement.value.id if isinstance(statement.value, ast.Name) else ""
    write = action.frame.scope.cell(name).at(action.start) if name else None
    return bool(write and isinstance(write.target, ast.arg) and isinstance(write.value, Handle))


def _is_local(write: Write, statement: ast.stmt) -> bool:
    return write.cell.place is Place.CONTENT or write.action.statement is not statement


def _own_statements(action: Action) -> Iterable[Action]:
    return (outer for outer in action.chain() if outer.frame is action.frame)


def _is_leftover(model: Model, value: Value, time: int) -> bool:
    """Whether a value has a part that the converted setup lacks."""
    for part in objects_within(value, time):
        call = part.call if isinstance(part, Node) else None
        call = part.info.get("call") if isinstance(part, Handle) else call
        if part in model.per_step or (call and call.spelling.removed):
            return True
    return False
