"""Repairs plain Python whose meaning changes once sessions are gone and tensors have values."""

from __future__ import annotations

import ast

from tf2migrate.analysis.graph import Node, nodes_in
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.values import Handle, Value, options
from tf2migrate.rewrite.model import Model
from tf2migrate.rewrite.standins import StandIns
from tf2migrate.rewrite.units import Division


def _is_removed(value: Value) -> bool:
    call = value.info.get("call") if isinstance(value, Handle) else None
    return bool(call and call.spelling.removed)


def discard_leftovers(model: Model) -> None:
    """Drop the uses of a session, such as `with sess` or `run = sess.run`, that would now fail."""
    for site, owner in model.trace.facts.methods_kept:
        assert isinstance(site.node, ast.Attribute)
        is_run = isinstance(owner, Node) and site.node.attr in ("run", "eval")
        if (is_run or _is_removed(owner)) and not model.is_gone(site.node):
            model.discard(site.node.value)
            model.editor(site.frame).replace(site.node, "None")


def keep_tested_ops(model: Model) -> None:
    """An op that needs no code, such as an initializer, must still be something to an `if`."""
    for inspection in model.trace.inspections:
        for node in options(inspection.value) if inspection.how == "truth" else ():
            if isinstance(node, Node) and node.call and node.call.spelling.removed:
                for call in model.calls_at[node.expression]:
                    call.leftover = "object()"


def keep_builtins(division: Division) -> None:
    """A step runs late, when a global such as `sum` may have hidden the built-in that it calls."""
    model = division.model
    for node, frame in model.trace.builtins_used.items():
        cell, editor = frame.scope.module().cells.get(node.id), model.editor(frame)
        if cell and cell.history and node not in editor.expressions and not model.is_gone(node):
            if any(map(division.work_of, model.actions_of[editor.statement_of(node)])):
                editor.replace(node, editor.code(f"import:builtins:{node.id}"))


def enter_nothing(model: Model) -> None:
    """What is left of a session is no context manager."""
    entered = {
        site.node: site for site, manager in model.trace.facts.entered if _is_removed(manager)
    }
    for node, site in entered.items():
        item, editor = model.parent(node), model.editor(site.frame)
        made_here = any(call.written for call in model.calls_at.get(node, []))
        if made_here or model.is_gone(node) or not isinstance(item, ast.withitem):
            continue
        if is_path(node) and not item.optional_vars:
            editor.drop_item(item)
        else:
            editor.wrap(node, editor.code("import:contextlib:nullcontext({})"))


def describe_printed_values(model: Model) -> None:
    """Printing a variable or an eager tensor would show its value, which TF1 did not."""
    called_back = model.trace.facts.called_back  # There, tensors had values in TF1 too.
    printed = {
        inspection.site.node: inspection.site.frame
        for inspection in model.trace.inspections
        if inspection.how == "text"
        and not (model.per_step | model.inputs).issuperset(nodes_in(inspection.value))
        and not any(start < inspection.site.time < end for start, end in called_back)
    }
    for node, frame in printed.items():
        editor = model.editor(frame)
        editor.wrap(node, editor.code("support.described({})"))


def keep_with_targets(model: Model, standins: StandIns) -> None:
    """`with tf.Session() as sess` leaves a name behind if code still passes it around."""
    tested = {
        option
        for inspection in model.trace.inspections
        if inspection.how == "truth"
        for option in options(inspection.value)
    }
    named: set[ast.withitem] = set()
    for write in model.trace.writes:
        if not isinstance(write.value, Handle) or not _is_removed(write.value):
            continue
        made, editor = write.value.info["call"].site.node, model.editor(write.action.frame)
        item = model.parent(write.target or write.action.statement)
        text = "object()" if write.value in tested else "None"
        if (
            isinstance(item, ast.withitem)
            and item in editor.dropped_items
            and standins.is_read(write)
            and item.optional_vars
        ):
            line = f"{ast.unparse(item.optional_vars)} = {text}"
            if item not in named:
                editor.insert(write.action.statement, lambda line=line: [line], before=True)  # type: ignore[misc]
            named.add(item)
        elif made in editor.expressions:
            editor.replace(made, text)
