"""What a statement reads, writes and makes, over all its executions."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.graph import Node, Role, ancestors
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.trace import Frame, Read, Site, between
from tf2migrate.analysis.values import (
    Const,
    External,
    Function,
    Module,
    Value,
    content_cells,
    within,
)
from tf2migrate.plan.index import Index, cells_behind
from tf2migrate.plan.lower.needs import needs_of


@dataclass
class Footprint:
    reads: list[Read] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    setup_work: list[Site] = field(default_factory=list)
    uses: set[object] = field(default_factory=set)  # Cells and nodes.
    sets: set[object] = field(default_factory=set)

    @property
    def remembers(self) -> bool:
        return bool(self.setup_work) or any(call.keeps_state for call in self.calls)


class Footprints:
    def __init__(self, index: Index) -> None:
        self.index, self.trace = index, index.trace
        self._setup_work = sorted(self._setup_sites(), key=lambda site: site.time)
        made = (call for call in self.trace.calls if call.suggested_name == "optimizer")
        self._optimizers = {call.site.node for call in made}
        self._missed: dict[ast.stmt, set[Cell]] = defaultdict(set)  # Attributes that come later.
        facts = self.trace.facts
        for site, owner, name in (*facts.absent_attributes, *facts.missing_attributes):
            for action in site.action.chain() if name in owner.cells else ():
                self._missed[action.statement].add(owner.cells[name])
        self._shared: list[Read] = []
        self._own: dict[Frame, list[Read]] = defaultdict(list)
        for read in self.trace.reads:
            (self._own[read.site.frame] if _is_private(read) else self._shared).append(read)
        self._known: dict[ast.stmt, Footprint] = {}

    def _setup_sites(self) -> Iterator[Site]:
        """What acts or varies, and so must not be done again by a later trace."""
        trace, facts = self.trace, self.trace.facts
        yield from trace.side_effects
        yield from facts.using_up
        yield from (site for site, of in trace.looks if trace.last_touched.get(of, 0) > site.time)
        yield from (call.site for call in trace.calls if call.does_setup)
        starts = ancestors(start for node in trace.nodes for start in node.initial)
        yield from (node.site for node in trace.nodes if node in starts and _is_op(node))

    def reads(self, frame: Frame, start: int, end: int) -> list[Read]:
        """Those that matter to a frame's code. Most are of other frames' locals, and do not."""
        rows = (between(reads, _time_of, start, end) for reads in (self._shared, self._own[frame]))
        return sorted(chain(*rows), key=_time_of)

    def setup_work(self, start: int, end: int) -> Sequence[Site]:
        return between(self._setup_work, lambda site: site.time, start, end)

    def in_order(self, setup_work: Iterable[Site], calls: Iterable[Call]) -> list[Site]:
        """The setup work whose place in the order matters. That of making an optimizer does not."""
        sites = (*setup_work, *(call.site for call in calls if call.keeps_state))
        return [site for site in sites if site.node not in self._optimizers]

    def nodes(self, start: int, end: int) -> Sequence[Node]:
        return between(self.trace.nodes, lambda node: node.site.time, start, end)

    def calls(self, start: int, end: int) -> Sequence[Call]:
        return between(self.trace.calls, lambda call: call.site.time, start, end)

    def of(self, statement: ast.stmt) -> Footprint:
        if statement not in self._known:
            found = self._known[statement] = Footprint()
            for action in self.index.actions_of.get(statement, ()):
                span = action.start, action.end
                found.reads += self.reads(action.frame, *span)
                found.writes += (
                    w for w in self.index.writes(*span) if w.is_visible_to(action.frame)
                )
                found.nodes += self.nodes(*span)
                found.calls += self.calls(*span)
                found.setup_work += self.setup_work(*span)
            found.uses = {cell for read in found.reads for cell in cells_behind(read)}
            held = {id(p): p for read in found.reads for p in _held(read.value, read.site.time)}
            found.uses.update(cell for part in held.values() for cell in content_cells(part))
            found.uses.update(self._missed.get(statement, ()))
            found.uses.update(need for node in found.nodes for need in needs_of(node))
            found.sets = {*(write.cell for write in found.writes), *found.nodes}
        return self._known[statement]


def _time_of(read: Read) -> int:
    return read.site.time


def _is_private(read: Read) -> bool:
    """Whether it is of a local tensor or constant, or of a lasting module or function."""
    cell, frame, kind = read.write.cell, read.site.frame, type(read.value)
    if cell.owner is not frame.scope:
        is_global = cell.owner is frame.scope.module() and len(cell.history) == 1
        return is_global and kind in (External, Function, Module)
    is_default = frame.function and frame.function.defaults.get(cell.name) is read.value
    return kind is Const or (kind is Node and not is_default)


def _held(value: Value, time: int) -> Iterator[Value]:
    return within(value, time) if not isinstance(value, Const) else iter(())


def _is_op(node: Node) -> bool:
    return node.role is not Role.VARIABLE
