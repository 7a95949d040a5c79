"""Keeps Python's iterators, which can be read only once, from being used up by a step's trace."""

from __future__ import annotations

import ast
from functools import cached_property

from tf2migrate.analysis.graph import Node, ancestors, nodes_in
from tf2migrate.analysis.heap import Cell
from tf2migrate.analysis.syntax import COMPREHENSIONS
from tf2migrate.analysis.trace import Read, Site, conflict
from tf2migrate.analysis.values import Container
from tf2migrate.emit.editor import Editor
from tf2migrate.rewrite.demands import Demands
from tf2migrate.rewrite.frozen_values import FrozenValues
from tf2migrate.rewrite.sources import builds_lazily
from tf2migrate.rewrite.units import Work

_REPEATABLE = ("items", "keys", "values", "tqdm")
_FINITE = {"zip", "map", "filter", "reversed", "enumerate", "iter", "chain", "from_iterable"}
_FINITE |= {"izip", "combinations", "islice", "permutations", "product", "zip_longest"}


def _maker(content: Cell) -> str:
    made_by = content.history[0][1].target
    return ast.unparse(made_by.func).rpartition(".")[2] if isinstance(made_by, ast.Call) else ""


class Iterators(FrozenValues):
    def __init__(self, demands: Demands) -> None:
        super().__init__(demands)
        self._listed: dict[ast.AST, Editor] = {}

    def _keep_items(self, work: Work, read: Read) -> None:
        """The first trace would use up an iterator that is made only once."""
        cell = read.write.cell
        if not isinstance(cell.owner, Container) or cell.owner.kind != "iterator":
            return
        if self._is_remembered(read.site.node, read.site.frame) or self._is_gone(read.site):
            return
        made_by, born = cell.history[0][1].target, cell.owner.born
        name = _maker(cell)
        if name.endswith(_REPEATABLE) or not self._outlives_trace(cell, work):
            return
        is_finite = name in _FINITE or isinstance(made_by, ast.GeneratorExp)
        if not made_by or not is_finite or self._is_stepped_through(cell):
            raise read.site.refuse(
                f"This uses up the iterator from line {born.statement.lineno}, and TF2 may repeat "
                "it in a later run. Make that iterator a list."
            )
        if any(self._loops_before(other, read) for other in self.model.readers[read.write]):
            raise read.site.refuse(
                f"The iterator from line {born.statement.lineno} is already used up here, so TF1 "
                "got no items from it. Make it a list, or remove this use."
            )
        self._listed[made_by] = self.model.editor(born.frame)

    def _keep_outside_items(self, site: Site) -> None:
        """A library's object may be an iterator, and one without an end."""
        is_open = not self._is_remembered(self.model.parent(site.node), site.frame)
        if self.division.work_of(site.action) and is_open and not self._is_gone(site):
            self._wrap(site, "support.items_once(lambda: {})")

    def _check_is_not_used_up(self, work: Work, read: Read) -> None:
        """TF1 got no items from a second use, but a step that skips the first one would."""
        cell, action = read.write.cell, read.site.action
        if getattr(cell.owner, "kind", "") != "iterator" or _maker(cell).endswith(_REPEATABLE):
            return
        if self._is_stepped_through(cell) or self._is_gone(read.site):
            return
        made = (node for node in work.nodes if action.start < node.site.time < action.end)
        if self._behind_results.isdisjoint(made):
            return
        for first in self.model.readers[read.write]:
            earlier = first.site.action
            is_apart = self.division.work_of(earlier) is not work
            if is_apart and read.write.time < earlier.start and earlier.end < action.start:
                if not conflict(earlier.guards, action.guards):
                    raise read.site.refuse(
                        f"Line {first.site.span.line} has used up this iterator, so TF1 got no "
                        "items here. Make it a list, or remove this use."
                    )

    @cached_property
    def _behind_results(self) -> set[Node]:
        """What runs need, other than for summaries."""
        runs = self.model.trace.runs
        fetched = (node for run in runs for node in nodes_in(run.fetches, run.site.time))
        return ancestors(node for node in fetched if "summary" not in node.symbol)

    @staticmethod
    def _loops_before(first: Read, second: Read) -> bool:
        sites = first.site, second.site
        return (
            first.site.time < second.site.time
            and first.site.node is not second.site.node
            and all(isinstance(site.node, (ast.For, *COMPREHENSIONS)) for site in sites)
            and not conflict(*(site.action.guards for site in sites))
        )

    def _build_at_once(self, read: Read) -> None:
        """A lazy `map` that leaves its statement would build its tensors wherever it is read."""
        made = read.write.cell.owner
        if not isinstance(made, Container) or made.kind != "iterator":
            return
        work, made_by = self.division.work_of(made.born), made.cell.history[0][1].target
        if (
            made_by
            and builds_lazily(made)
            and work
            and self.division.work_of(read.site.action) is not work
        ):
            if self.model.carried(made, read.site.time) and not self._is_stepped_through(made.cell):
                self._check_reads_the_same(made_by, work, read)
                self._listed[made_by] = self.model.editor(made.born.frame)

    def _check_reads_the_same(self, lazy: ast.AST, work: Work, use: Read) -> None:
        at_once = lazy.generators[0].iter if isinstance(lazy, ast.GeneratorExp) else None
        for read in work.reads if at_once else ():
            node, cell = read.site.node, read.write.cell
            if self.model.is_inside(node, lazy) and not self.model.is_inside(node, at_once):
                if cell.writes_between(work.action.end, use.site.time):
                    raise read.site.refuse(
                        "This generator builds its tensors only when it is read, after "
                        f"`{cell.name}` has changed. Make it a list where it is meant to build."
                    )

    @staticmethod
    def _is_stepped_through(cell: Cell) -> bool:
        targets = (write.target for _, write in cell.history)
        return any(isinstance(t, ast.Call) and ast.unparse(t.func) == "next" for t in targets)
