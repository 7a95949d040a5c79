"""The record of what runs only in a step's first trace, and of what outlives that trace."""

from __future__ import annotations

import ast

from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.trace import Frame, Site
from tf2migrate.analysis.values import (
    Container,
    Function,
    Instance,
    Scope,
    Unknown,
)
from tf2migrate.emit.editor import Editor
from tf2migrate.rewrite.demands import Demands
from tf2migrate.rewrite.units import Unit, Work, birth

ONCE = "support.once(lambda: {})"


class Remembered:
    def __init__(self, demands: Demands) -> None:
        self.wiring, self.division, self.model = demands.wiring, demands.division, demands.model
        self.remembering: set[Unit] = set()  # Must first run where TF1 built them.
        self._once: dict[ast.AST, tuple[Editor, str]] = {}
        self._guarded: dict[ast.stmt, Editor] = {}
        self._first_holders: dict[int, Write] = {}
        for write in self.model.trace.writes:
            self._first_holders.setdefault(id(write.value), write)

    def _wrap(self, site: Site, template: str) -> None:
        work = self.division.work_of(site.action) or self.division.header_of(site.action)
        self._once[site.node] = (self.model.editor(site.frame), template)
        if work:
            self.remembering.add(work.unit)

    def is_made_once(self, made: Container) -> bool:
        return self._is_remembered(made.cell.history[0][1].target, made.born.frame)

    def _is_gone(self, site: Site) -> bool:
        return any(self.model.is_gone(outer.node) for outer in site.callers())

    def _is_remembered(self, node: ast.AST | None, frame: Frame) -> bool:
        nodes = [node, *(site.node for site in (frame.caller.callers() if frame.caller else ()))]
        return any(
            outer in self._once or outer in self._guarded
            for inner in nodes
            for outer in self.model.ancestry(inner)
        )

    def _outlives_trace(self, cell: Cell, work: Work) -> bool:
        """Whether the next trace of the same code meets this very cell again."""
        owner = cell.owner
        if isinstance(owner, Unknown):
            first = self._first_holders.get(id(owner))
            if not first or not self.division.work_of(first.action):
                return True
            made = ast.walk(first.action.statement)
            return any(n in self._once for n in made) or self._is_remembered(
                None, first.action.frame
            )
        if isinstance(owner, Scope) and owner is not owner.frame.scope and not owner.is_class:
            return False  # A comprehension's.
        born = None if isinstance(owner, Function) else birth(cell)
        if born is None or not self.division.work_of(born):
            return cell not in self.wiring.flows[work].results
        first_write = cell.history[0][1] if isinstance(owner, Container) else None
        made_by = first_write.target if first_write else None
        if isinstance(owner, Scope):
            return self._is_remembered(None, owner.frame)
        if isinstance(owner, Instance):
            made_by = owner.made_by
        return self._is_remembered(made_by, born.frame)
