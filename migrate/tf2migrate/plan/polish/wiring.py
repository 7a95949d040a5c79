"""One run's blocks, in order, and where each gets its arguments."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, nodes_in
from tf2migrate.analysis.heap import Write
from tf2migrate.analysis.trace import Read, Run
from tf2migrate.analysis.values import NONE, Const, Container, Entries, Instance, Value
from tf2migrate.plan.kinds import Kinds, fetched, is_bare_op, is_part
from tf2migrate.plan.lower.needs import changes_state, needs_of
from tf2migrate.plan.plan import (
    BlockCall,
    Display,
    Execution,
    Fed,
    Outer,
    Plan,
    Result,
    Source,
    Step,
)
from tf2migrate.plan.polish.conditions import loops_around, require
from tf2migrate.plan.polish.homes import choose_home, is_in_fetch
from tf2migrate.plan.polish.paths import items_of

_NOTHING = Outer("None")


class Wiring:
    def __init__(self, run: Run, plan: Plan, kinds: Kinds) -> None:
        self.run, self.plan, self.kinds, self.index = run, plan, kinds, kinds.index
        self.time = run.site.time
        self.inputs: dict[Node, str] = {}  # Each with its path from the step.
        self._written: dict[Write, Result] = {}  # Results by where setup keeps them,
        self._offered: dict[int, list[Result]] = {}  # by their value's identity,
        self._picked: dict[int, Result] = {}  # and, like `outputs[-1]`, by how they were got.
        self.fed = self._fed_results()
        self._holding_fed = ancestors(self.fed, stop=lambda node: not is_part(node))

        needed = self._needed(fetched(run))
        taking = {execution for execution in needed if plan.block_of[execution].gradient}
        gradients = (node for e in taking for node in e.nodes if node.has(Trait.GRADIENT))
        self.taped = self._needed(t for node in gradients for t in node.targets) - taking
        self.order = {e: plan.block_of[e] for e in sorted(needed, key=self._phase)}
        self.home = choose_home(run, self.order, self.fed, kinds)
        self.step = self._step()

    def _fed_results(self) -> set[Node]:
        found = set()
        for entry in self.run.feeds:
            keys = nodes_in(entry.key)
            require(all(key.role is not Role.VARIABLE for key in keys))
            if not self.kinds.fed.isdisjoint(keys):
                require(entry.certain and isinstance(entry.key, Node))
                found.update(keys)
        return found

    def _needed(self, nodes: Iterable[Node]) -> set[Execution]:
        found: set[Execution] = set()
        waiting, seen = list(nodes), set(self.fed)
        for node in waiting:
            if node in seen or node not in self.kinds.per_step:
                continue
            seen.add(node)
            if (maker := self.plan.makers.get(node)) is None:
                waiting += needs_of(node)
            elif maker not in found:
                found.add(maker)
                waiting += (need for own in maker.nodes for need in needs_of(own))
                waiting += (handed for pair in maker.received() for handed in nodes_in(*pair))
        return found

    def _phase(self, run: Execution) -> tuple[int, int]:
        """What is under the tape, the rest of the forward pass, gradients, and then updates."""
        earlier = () if run in self.taped else ancestors(run.nodes)
        has_gradient = any(node.has(Trait.GRADIENT) for node in earlier)
        phase = 3 if any(map(changes_state, earlier)) else 2 if has_gradient else bool(earlier)
        return phase, max((node.site.time for node in run.nodes), default=run.end)

    def _step(self) -> Step:
        run, home = self.run, self.home
        calls = tuple(self._call(number, execution) for number, execution in enumerate(self.order))
        reads = self.index.reads(run.site.action.start, self.time)
        result = self._source(run.fetches, self.time, reads)
        for key in (entry.key for entry in run.feeds):
            if isinstance(key, Node) and key in home.paths:
                self._input(key)
        placed = (e for e, block in self.order.items() if not is_in_fetch(block, run, self.index))
        needs = [*(e.actions[-1] for e in placed), *(node.site.action for node in self.inputs)]
        scope = self.index.parent(home.frame.node) if home.receiver else home.frame.node
        assert scope
        anchor, is_before = home.anchor(run, needs)
        return Step(home.frame.source, scope, anchor, is_before, home.self_name, calls, (), result)

    def _input(self, node: Node) -> Fed:
        return Fed(self.inputs.setdefault(node, self.home.path_to(node)))

    def _call(self, number: int, run: Execution) -> BlockCall:
        block, receiver = self.order[run], run.frame.receiver
        is_called = block.is_method and not is_in_fetch(block, self.run, self.index)
        owner = receiver if is_called and isinstance(receiver, Instance) else None
        self._check_is_the_one(run, owner)
        arguments = []
        for slot in (slot for slot in block.parameters if slot.holds_names):
            require(slot in run.given)
            read = run.given[slot]
            arguments.append((slot, self._source(read.value, read.site.time, [read])))
        extras = tuple(("step_rate", self._source(r, self.time, [])) for r in self._rates(run))
        for slot, write in run.left.items():
            if slot.holds_names:
                self._written[write] = Result(number, slot)
                self._offer(write.value, Result(number, slot), run.end)
        if run.value:
            self._offer(run.value, Result(number, None), run.end)
        path = self.home.path_to(owner) if owner else ""
        return BlockCall(block, path, tuple(arguments), run in self.taped, extras)

    def _check_is_the_one(self, run: Execution, owner: Instance | None) -> None:
        """It has surely happened by the time of the run, and no later one has taken its place."""
        action, here = run.actions[0], self.run.site.action
        sure = [here, owner.born] if owner else [here]
        require(set(action.guards) <= {guard for other in sure for guard in other.guards})
        require(loops_around(action) <= set().union(*map(loops_around, sure)))
        for later in (e for e in self.order[run].executions if run.start < e.start < self.time):
            require(later.frame.receiver is not owner if owner else later.frame is not run.frame)
        if owner and not self.home.receiver:
            require(loops_around(owner.born) <= loops_around(here))

    def _rates(self, run: Execution) -> list[Value]:
        """The learning rate that a step computes for a block's update, if there is one."""
        seen = {*run.nodes, *(node for pair in run.received() for node in nodes_in(*pair))}
        updates = [node for node in run.nodes if node.trains]
        rates = [node.rate for node in updates if node.rate and self.kinds.named(node.rate)]
        seen.update(node for rate in rates for node in nodes_in(rate))
        unseen = (need for node in updates for need in node.inputs if need not in seen)
        require(len(rates) <= 1 and not any(map(self.kinds.named, unseen)))
        return rates

    def _offer(self, value: Value, source: Result, time: int) -> None:
        self._offered.setdefault(id(value), []).append(source)
        for suffix, item in items_of(value, time):
            if not _stands_for_many(item):
                self._offer(item, replace(source, item=source.item + suffix), time)
        for suffix, item in self._picks(value, time):
            self._picked[id(item)] = replace(source, item=source.item + suffix)

    def _picks(self, value: Value, time: int) -> Iterator[tuple[str, Value]]:
        last = value.cell.at(time) if isinstance(value, Container) else None
        for read in (
            r for write in (last.origins() if last else ()) for r in self.index.readers[write]
        ):
            node = read.site.node
            key = ast.unparse(node.slice) if isinstance(node, ast.Subscript) else ""
            is_one = read.write is last and not read.site.action.repeated
            if is_one and key.lstrip("-").isdigit() and getattr(read.value, "is_pick", False):
                yield f"[{key}]", read.value

    def _source(self, value: Value, time: int, reads: Iterable[Read]) -> Source:
        """Where the step finds a value, which setup has got by some of `reads`."""
        nodes = nodes_in(value, time)
        pieces = (node for node in nodes if is_part(node) and node not in self.fed)
        require(not any(piece.inputs[0] in self.fed for piece in pieces))
        if value == NONE or (isinstance(value, Node) and value.role is Role.OP):
            return _NOTHING
        if isinstance(value, Node) and value in self.fed:
            return self._input(value)
        if not self._holding_fed.isdisjoint(nodes):
            return self._display(value, time, reads)
        if found := self._result(value, time, reads):
            return _NOTHING if is_bare_op(value) else found
        if isinstance(value, Node) and value in self.kinds.inputs:
            require(self._is_one(value))
            return self._input(value)
        if nodes and not self.kinds.named(value, time) and value in self.home.paths:
            return Outer(self.home.path_to(value))
        if isinstance(value, Const) and not value.setting:
            return Outer(repr(value.value))
        return self._display(value, time, reads)

    def _result(self, value: Value, time: int, reads: Iterable[Read]) -> Result | None:
        if isinstance(value, Container):
            made = (e.end for e in self.order if value.cell.history[0][1] in e.writes)
            if value.cell.writes_between(max(made, default=time), time):
                return None
        writes = [read.write for read in reads if read.value is value]
        rows = ([write] if write in self._written else write.origins() for write in writes)
        kept = {self._written.get(origin) for row in rows for origin in row}
        if len(kept) == 1 and None not in kept:
            return kept.pop()
        offered = self._offered.get(id(value), ()) if self._is_one(value) else ()
        shortest = min(offered, key=lambda source: len(source.item), default=None)
        return self._picked.get(id(value)) or shortest

    def _display(self, value: Value, time: int, reads: Iterable[Read]) -> Display:
        require(isinstance(value, Container) and value.kind in ("list", "tuple", "dict"))
        assert isinstance(value, Container)
        if isinstance(content := value.content(time), Entries):
            keys = tuple(
                e.key.value for e in content.known if e.certain and isinstance(e.key, Const)
            )
            require(len(keys) == len(content.known))
            items = (self._source(entry.value, time, reads) for entry in content.known)
            return Display("dict", tuple(items), keys)
        require(content.rest is None and not value.fields)
        return Display(value.kind, tuple(self._source(item, time, reads) for item in content.known))

    def _is_one(self, value: Value) -> bool:
        """A node that a loop makes is still one to a run in the same turn, or to its own object."""
        if not isinstance(value, Node) or value.has(Trait.ANY_ITEM) or not value.loops:
            return not _stands_for_many(value)
        loops = loops_around(self.run.site.action)
        loops |= loops_around(self.home.receiver.born) if self.home.receiver else set()
        action = value.site.action
        return value.loops == action.repeated and loops_around(action) <= loops


def _stands_for_many(value: Value) -> bool:
    """Whether two mentions of one abstract value may be different things."""
    if isinstance(value, Node):
        return bool(value.loops) or value.has(Trait.ANY_ITEM)
    return bool(getattr(value, "is_pick", False))
