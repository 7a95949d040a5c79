"""Which inputs and effects each node needs, and whether running a whole block adds any.

Sets of inputs and effects are bit masks, so that one pass over the graph serves all runs.
"""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from tf2migrate.analysis.graph import Node, Role, Trait, nodes_in
from tf2migrate.analysis.trace import Guards, Run, conflict
from tf2migrate.analysis.values import (
    NONE,
    Choice,
    Container,
    Entries,
    Items,
    Value,
    options,
    parts,
)
from tf2migrate.plan.kinds import Kinds, fetched
from tf2migrate.plan.plan import Execution

_ANY = -1


def needs_of(node: Node) -> tuple[Node, ...]:
    return node.inputs + node.control


def changes_state(node: Node) -> bool:
    """Drawing the next input is an effect too, but belongs to the forward pass."""
    return node.has(Trait.EFFECT) and not node.iterator


class Needs:
    def __init__(self, kinds: Kinds) -> None:
        self.kinds, self.trace = kinds, kinds.trace
        self.bits: dict[Node, int] = {}
        self.effects = 0
        self.surely: dict[Node, int] = {}  # What computing a node cannot do without.
        self._passed_on: dict[Node, int] = {}  # How much of that holds for its users.
        self.phases: dict[Node, tuple[bool, bool]] = {}  # After an update; after a gradient.
        self._forward()
        self.users = self._users()

    def _forward(self) -> None:
        kinds, places, firsts = self.kinds, dict[object, int](), dict[object, Node]()
        for node in (n for n in self.trace.nodes if n in kinds.per_step or n in kinds.inputs):
            is_input = node.role is Role.PLACEHOLDER and not node.default
            acts = node.has(Trait.EFFECT) and not kinds.index.is_gone(node.site.action.statement)
            if is_input or acts or node in kinds.fed:
                # The passes through a loop of unknown length all stand for the same things.
                # So do the nodes that one call makes for each thing that its callee may be.
                place, guards = (node.expression, node.site.frame.path), node.guards
                first = firsts.setdefault((place, node.site.action), node)
                key = place if node.loops else first if conflict(first.guards, guards) else node
                self.bits[node] = places.setdefault(key, 1 << len(places))
                self.effects |= self.bits[node] * node.has(Trait.EFFECT)
            phases = [self.phases[need] for need in needs_of(node) if need in self.phases]
            updated = changes_state(node) or any(phase[0] for phase in phases)
            self.phases[node] = updated, node.has(Trait.GRADIENT) or any(p[1] for p in phases)
            given = node.given
            later = set(node.inputs).difference(*(nodes_in(v, node.site.time) for v in given))
            masks = (self._through(value, node.site.time) for value in (*given, *later))
            mask = self.bits.get(node, 0) | _union(masks) | self._awaited(node.control)
            self.surely[node] = mask
            mask &= ~self.effects if node.may_be_left_out else _ANY
            self._passed_on[node] = self.bits[node] if node in kinds.fed else mask

    def _awaited(self, ops: Iterable[Node]) -> int:
        """What some ops need. Those that may be missing are marked."""
        return _union(
            self._passed_on.get(op, 0) & (~self.effects if op.on_some_paths else _ANY) for op in ops
        )

    def _through(self, value: Value, time: int, depth: int = 8) -> int:
        """What the users of a value surely need for its sake."""
        if not value.has_parts or not depth:
            return self._passed_on.get(value, 0) if isinstance(value, Node) else 0
        if isinstance(value, Container):
            value = value.content(time)
        if isinstance(value, Items):
            # A library takes whatever its callback has listed.
            rest = nodes_in(value.rest, time)
            listed = self._awaited(n for n in rest if self.kinds.index.is_called_back(n.site.frame))
            maybe = [Choice((*options(value.rest), NONE))] if value.rest and rest else []
            return listed | _union(
                self._through(v, time, depth - 1) for v in (*value.known, *maybe)
            )
        if isinstance(value, Entries):
            items = (e.value if e.certain else Choice((e.value, NONE)) for e in value.known)
            return _union(self._through(item, time, depth - 1) for item in items)
        if not isinstance(value, Choice):
            return _union(self._through(part, time, depth - 1) for part in parts(value, time))
        common, own = _ANY, 0
        rows = [self.kinds.named(option, time) for option in value.options]
        for option, row in zip(value.options, rows, strict=True):
            common &= (mask := self._through(option, time, depth - 1))
            others = [{*node.guards} for other in rows if other is not row for node in other]
            # What a branch builds exists only where it is also chosen.
            is_built = any(not set().union(*others).issuperset(n.guards) for n in row)
            own |= mask * ((is_built or any(n.loops for n in row)) and not value.is_pick)
        return common | own

    def _users(self) -> dict[Node, int]:
        """For each node, the run sites that may need it."""
        sites: dict[ast.AST, int] = {}
        users: dict[Node, int] = defaultdict(int)
        for run in self.trace.runs:
            for node in fetched(run):
                users[node] |= sites.setdefault(run.site.node, 1 << len(sites))
        for node in self.trace.facts.exported:
            users[node] |= 1 << len(sites)
        for node in reversed(self.trace.nodes):
            for need in needs_of(node) if users.get(node) else ():
                users[need] |= users[node]
        return users

    def _wanted(self, value: Value, time: int, context: int) -> Iterator[tuple[Node, int]]:
        """Each node that a run may fetch, with what that run then surely feeds or does."""
        sure, unsure, waiting = list[Node](), list[Value](), [value]
        for item in waiting:
            if isinstance(item, Node):
                sure.append(item)
            elif isinstance(item, Choice):
                unsure += item.options
            elif isinstance(item, Container):
                if isinstance(content := item.content(time), Entries):
                    waiting += (entry.value for entry in content.known if entry.certain)
                    unsure += (entry.value for entry in content.known if not entry.certain)
                else:
                    waiting += content.known
                    unsure += content.every()[len(content.known) :]
        context |= _union(self.surely.get(node, 0) for node in sure)
        yield from ((node, context) for node in sure)
        for item in unsure:
            yield from self._wanted(item, time, context)

    def _fed_by(self, run: Run) -> int:
        keys = (entry.key for entry in run.feeds if entry.certain and len(options(entry.key)) == 1)
        return _union(self.bits.get(node, 0) for key in keys for node in nodes_in(key))

    def excess(self, executions: Sequence[Execution], is_final: bool) -> dict[Execution, int]:
        """What each execution may need, beyond what the run that it serves feeds or does.

        Unless the cuts are final, one that is too wide asks of earlier ones what its parts will.
        """
        return self._demands(executions, is_final)[1]

    @cached_property
    def offered(self) -> dict[Node, int]:
        """What each run that needs a node feeds or does, if all is cut as finely as can be."""
        return self._demands([], is_final=True)[0]

    def _demands(
        self, executions: Sequence[Execution], is_final: bool
    ) -> tuple[dict[Node, int], dict[Execution, int]]:
        given: dict[Node, int] = {}

        def demand(node: Node, context: int) -> None:
            if node in self.kinds.per_step:
                given[node] = given.get(node, _ANY) & (context | self.surely[node])

        for run in self.trace.runs:
            for node, context in self._wanted(run.fetches, run.site.time, self._fed_by(run)):
                demand(node, context)
        for node in self.trace.facts.exported:
            demand(node, 0)
        owned = {node for execution in executions for node in execution.nodes}
        units = [turn for execution in executions for turn in _turns(execution)]
        units += (_Turn(None, [node], []) for node in self.kinds.per_step - owned)
        found: dict[Execution, int] = defaultdict(int)
        for execution, nodes, handed in sorted(units, key=lambda turn: -turn.nodes[-1].site.time):
            context = _ANY
            for node in nodes:
                context &= given.get(node, _ANY)
            if context == _ANY:
                continue
            outer = {need for node in nodes for need in needs_of(node)} - set(nodes)
            # An input that it is handed and leaves alone is free, but a result must be computed.
            idle = set[Node]().union(*(self.kinds.computed(*pair) for pair in handed)) - outer
            sure = _union(self._through(*pair) for pair in handed if self.kinds.computed(*pair))
            used = sure & _union(self._passed_on.get(need, 0) for need in outer - self.kinds.inputs)
            extra = (used | _union(self._passed_on[node] for node in idle)) & ~context
            if execution and (extra := extra | self._own_excess(nodes, given)):
                found[execution] |= extra
            if execution and extra and not is_final:
                for node in (node for node in reversed(nodes) if node in given):
                    for need in needs_of(node):
                        demand(need, given[node])
            else:
                for need in outer | idle:
                    demand(need, context)
        return given, found

    def _own_excess(self, nodes: list[Node], given: dict[Node, int]) -> int:
        """What a branch needs is no burden to the results of another."""
        used: dict[Guards, int] = defaultdict(int)
        offered: dict[Guards, int] = defaultdict(lambda: _ANY)
        for node in nodes:
            used[node.guards] |= self.surely.get(node, 0)
            offered[node.guards] &= given.get(node, _ANY)
        found = 0
        for other, context in offered.items():
            for own, needed in used.items() if context != _ANY else ():
                if needed & ~(context | found) and not conflict(own, other):
                    found |= needed & ~context
        return found


class _Turn(NamedTuple):
    """One call of a block. In a comprehension, one execution has many."""

    execution: Execution | None
    nodes: list[Node]
    handed: list[tuple[Value, int]]


def _turns(execution: Execution) -> list[_Turn]:
    turns: dict[int, _Turn] = {}
    for node in execution.nodes:
        number = bisect_left(execution.turn_ends, node.site.time)
        turns.setdefault(number, _Turn(execution, [], [])).nodes.append(node)
    for value, time in execution.received():
        if turn := turns.get(bisect_left(execution.turn_ends, time)):
            turn.handed.append((value, time))
    return list(turns.values())


def _union(masks: Iterable[int]) -> int:
    found = 0
    for mask in masks:
        found |= mask
    return found
