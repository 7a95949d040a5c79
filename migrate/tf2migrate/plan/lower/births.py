"""Tells the state that each trace of a block makes anew from the state that lasts."""

from __future__ import annotations

import ast
from itertools import chain

from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.trace import Site
from tf2migrate.analysis.values import Container, Instance, Scope, Unknown, sharers
from tf2migrate.plan.index import Index, site_of
from tf2migrate.plan.plan import Execution


class Births:
    def __init__(self, index: Index) -> None:
        classes = index.trace.facts.classes
        self._definitions = {cls.scope: index.actions_of.get(cls.node, []) for cls in classes}
        self._first_holders: dict[object, Write] = {}
        self._nearest_holders: dict[Unknown, Write | None] = {}
        for write in index.trace.writes:
            if type(write.value) is Unknown:
                self._first_holders.setdefault(write.value, write)

    def of(self, cell: Cell, run: Execution) -> Site | None:
        """Where an execution made the cell's owner, if it did."""
        owner, first = cell.owner, cell.history[0][1] if cell.history else None
        if isinstance(owner, Scope):
            return self._of_scope(owner, first, run)
        if isinstance(owner, Instance):
            return self._of_object(owner, run)
        write = first if isinstance(owner, Container) else self._first_holder(owner)
        is_made = write and write in run.writes and not isinstance(write.target, ast.arg)
        return site_of(write) if write and is_made else None

    def _first_holder(self, owner: object) -> Write | None:
        """A value that nothing holds, like `m[0]` in `m[0][1] = 2`, is as old as its source."""
        if not isinstance(owner, Unknown) or owner.pool is owner:  # A pool has members of any age.
            return None
        if owner not in self._nearest_holders:
            holders = map(self._first_holders.get, chain([owner], sharers(owner)))
            self._nearest_holders[owner] = next(filter(None, holders), None)
        return self._nearest_holders[owner]

    def _of_scope(self, scope: Scope, first: Write | None, run: Execution) -> Site | None:
        definitions = self._definitions.get(scope, ())
        if scope.is_class and not any(run.start <= a.start < run.end for a in definitions):
            return None
        if scope.frame is not run.frame and scope.frame in run.frames:
            return scope.frame.caller
        is_inner = scope is not scope.frame.scope and first in run.writes
        return site_of(first) if first and is_inner else None

    @staticmethod
    def _of_object(made: Instance, run: Execution) -> Site | None:
        born = made.born
        call = next((frame.caller for frame in run.frames if frame.receiver is made), None)
        if call and call.node is made.made_by and call.action is born:
            return call
        if made.made_by and born.frame in run.frames:
            return Site(made.made_by, born.frame, born, born.start)
        return None
