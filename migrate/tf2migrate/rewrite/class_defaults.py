"""Gives an object its own copy of a class's default, such as `loss = 0`, that tensors are added to.

Each step must start from the default again, and only a statement can be moved into the steps.
"""

from __future__ import annotations

import ast

from tf2migrate.analysis.classes import find_in_class
from tf2migrate.analysis.heap import Cell
from tf2migrate.analysis.syntax import parameters
from tf2migrate.analysis.trace import Frame, Site
from tf2migrate.analysis.values import Const, Instance
from tf2migrate.emit.editor import Editor
from tf2migrate.rewrite.model import Model, Reword


def adds_tensors_to_default(model: Model, site: Site, own: Cell) -> bool:
    """Whether an attribute that first gave the class's value is where a sum of tensors grows."""
    if not isinstance(site.node, ast.Attribute):
        return False
    if isinstance(site.node.ctx, ast.Store):
        return any(model.carried(write.value, write.time) for _, write in own.history)
    reads = (read for read in model.trace.reads_at([site.node]) if read.write.cell is own)
    return any(model.carried(read.value, read.site.time) for read in reads)


def copy_class_defaults(model: Model) -> None:
    """Raise `Reword` with `self.loss = type(self).loss` at the start of the constructors."""
    wanted: dict[tuple[ast.AST, str], Frame] = {}
    for site, owner, name in model.trace.facts.absent_attributes:
        own = owner.cells.get(name)
        if own and isinstance(owner, Instance) and adds_tensors_to_default(model, site, own):
            if frame := _constructor(model, owner, name, site.time):
                wanted[frame.node, name] = frame
    if not wanted:
        return
    editors = {path: Editor(source) for path, source in model.trace.sources.items()}
    for (function, name), frame in wanted.items():
        assert isinstance(function, ast.FunctionDef)
        me, first = (
            parameters(function)[0],
            function.body[:2][-1 if ast.get_docstring(function) else 0],
        )
        line = f"{me}.{name} = type({me}).{name}"
        editors[frame.source.path].insert(first, [line].copy, before=True)
    raise Reword(editors)


def _constructor(model: Model, owner: Instance, name: str, until: int) -> Frame | None:
    """The first `__init__` of `owner` whose class has a constant default that nothing changes."""
    for frame in model.trace.frames:
        cls = frame.function.owner if frame.function and frame.receiver is owner else None
        if cls and frame.caller and getattr(frame.node, "name", "") == "__init__":
            default = find_in_class(cls, name)
            if default and default.current and isinstance(default.current.value, Const):
                is_fixed = len(default.history) == 1 and "type" not in frame.scope.cells
                if is_fixed and frame.caller.time < until:
                    return frame
    return None
