"""A dict that must stay in setup, although helpers add tensors to it: each trace refills it."""

from __future__ import annotations

import ast

from tf2migrate.analysis.heap import Write
from tf2migrate.analysis.values import Const, Entries
from tf2migrate.rewrite.standins import StandIns


def note_traced_items(standins: StandIns) -> None:
    model, division = standins.model, standins.division
    tables: dict[ast.expr, Write] = {}
    for write in model.trace.writes if model.lasting_dicts else ():
        if write.cell not in model.lasting_dicts or not model.carried(write.value):
            continue
        statement = write.action.statement
        target = statement.targets[0] if isinstance(statement, ast.Assign) else None
        is_in_step = bool(division.work_of(write.action))
        if not is_in_step or not isinstance(target, ast.Subscript) or _is_misread(standins, write):
            raise write.action.refuse(
                "This dict holds tensors, and also data that is used between runs. Keep the "
                "tensors in a dict of their own."
            )
        tables[target.value] = write
    for table, write in tables.items():
        editor = model.editor(write.action.frame)
        editor.wrap(table, editor.code("support.until_next_trace({})"))


def _is_misread(standins: StandIns, write: Write) -> bool:
    """Whether setup looks at the tensors, or they replace or precede what setup put there."""
    model, division = standins.model, standins.division
    assert isinstance(write.value, Entries)
    is_traced = [bool(model.carried(entry.value)) for entry in write.value.known]
    in_setup = (read for read in model.readers[write] if not division.work_of(read.site.action))
    replaced = {entry.key for entry in write.value.known if model.carried(entry.value)} & {
        entry.key
        for _, other in write.cell.history
        for entry in getattr(other.value, "known", ())
        if not model.carried(entry.value)
    }
    is_vague = any(
        not isinstance(entry.key, Const)
        for entry in write.value.known
        if model.carried(entry.value)
    )
    return (
        bool(replaced)
        or is_vague
        or is_traced != sorted(is_traced)
        or any(model.carried(read.value) and standins.is_live(read) for read in in_setup)
    )
