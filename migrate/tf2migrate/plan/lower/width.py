"""Finds the blocks that hold more than a run may want of them."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator

from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, nodes_in
from tf2migrate.analysis.heap import Cell, Place
from tf2migrate.analysis.values import Container, options
from tf2migrate.plan.lower.footprints import Footprints
from tf2migrate.plan.lower.needs import Needs, needs_of
from tf2migrate.plan.lower.obstacles import Obstacle
from tf2migrate.plan.lower.tapes import taken_in_branches
from tf2migrate.plan.plan import Block, Execution

_TOO_WIDE = "has an effect that some run of its results does not"
_LISTING = ast.ListComp | ast.GeneratorExp


class Width:
    def __init__(self, needs: Needs, footprints: Footprints) -> None:
        self.needs, self.footprints = needs, footprints
        self.kinds, self.index = needs.kinds, footprints.index
        self.in_branches = taken_in_branches(self.kinds)
        self._of_loops = sum({bit for node, bit in needs.bits.items() if node.loops})

    def obstacles(self, block_of: dict[Execution, Block], is_final: bool) -> Iterator[Obstacle]:
        for run, excess in self.needs.excess(list(block_of), is_final).items():
            message = _TOO_WIDE if excess & self.needs.effects else ""
            yield Obstacle(block_of[run], message, is_in_operand=True)
        for run, block in block_of.items():
            own = set(run.nodes)
            fed = self.kinds.fed & own
            if fed and any(n in fed for node in own - self.kinds.picks for n in needs_of(node)):
                yield Obstacle(block, "uses a tensor of its own that a run feeds")
            if any({gradient, target} <= own for gradient, target in self.in_branches.items()):
                yield Obstacle(block, "has a branch that takes a gradient of its tensor")
            if self._only_passes_on_effect(run):
                yield Obstacle(block, _TOO_WIDE, is_in_operand=True)
            if self._repeats_apart(run):
                yield Obstacle(block, "")
            if block.lifted and self._is_overtaken(block, run):
                yield Obstacle(block, "makes things in an order that would change")

    def _only_passes_on_effect(self, run: Execution) -> bool:
        """Whether a result holds an earlier update, which would then run with all the others."""
        results = (run.value, *(write.value for write in run.left.values()))
        holders = (value for value in results if isinstance(value, Container))
        passed = {n for value in holders for n in self.kinds.computed(value, run.end)}
        passed &= {node for pair in run.received() for node in nodes_in(*pair)}
        idle = ancestors(passed) if passed else ()
        effects = {node for node in idle if node.has(Trait.EFFECT)}
        return bool(effects) and not effects <= {*ancestors(run.nodes)}

    def _is_overtaken(self, block: Block, run: Execution) -> bool:
        """Whether a lifted part would now draw numbers or make variables before the block does."""
        footprints = self.footprints
        own = footprints.in_order(run.setup_work, run.calls)
        span = min((site.time for site in own), default=run.end), run.end
        later = footprints.in_order(footprints.setup_work(*span), footprints.calls(*span))
        return any(
            outer.frame is run.frame and self.index.is_inside(outer.node, part)
            for site in later
            if site not in own
            for outer in site.callers()
            for part in block.lifted
        )

    def _repeats_apart(self, run: Execution) -> bool:
        """Whether a loop's turns have inputs or effects of their own, and a run may want one."""
        needs, many = self.needs, self._of_loops
        looped = [node for node in run.nodes if node.loops > run.actions[0].repeated]
        inputs = (need for node in looped for need in node.inputs if need in self.kinds.inputs)
        if not any(needs.bits.get(node, 0) & many for node in (*looped, *inputs)):
            return False
        apart = (node for node in looped if needs.surely.get(node, 0) & many)
        results = (node for node in apart if node.has(Trait.EFFECT) or node.role is Role.TENSOR)
        return any(self._may_be_picked(node, run) for node in results)

    def _may_be_picked(self, node: Node, run: Execution) -> bool:
        filled = (write for write in run.changes if write.cell.place is Place.CONTENT)
        holders = {write.cell for write in filled if node in nodes_in(write.value, write.time)}
        if node.has(Trait.EFFECT) and not holders:
            user = self.index.parent(node.expression)
            is_used = any(node in needs_of(other) for other in run.nodes if other.loops)
            if not (is_used or isinstance(user, _LISTING) or _method_of(user) == "append"):
                return True
        lists = (cell for cell in holders if isinstance(cell.owner, Container))
        return self._is_of_last_turn(node, run) or not all(map(self._is_used_whole, lists))

    def _is_of_last_turn(self, node: Node, run: Execution) -> bool:
        """Whether a name keeps it for later code, and it needs no earlier turn."""
        if not any(slot.is_read and node in options(w.value) for slot, w in run.left.items()):
            return False
        looped = (n.expression for n in ancestors([node]) if n.loops and n in self.kinds.per_step)
        last = [other for other in run.nodes if other.expression is node.expression][-1]
        return node is last and max(Counter(looped).values()) == 1

    def _is_used_whole(self, items: Cell) -> bool:
        index, made_by = self.index, items.history[0][1].target
        return all(
            place in index.calls_at
            or isinstance(place, ast.Starred | ast.List | ast.BinOp)
            or (place is made_by and isinstance(place, _LISTING))
            or _method_of(place) in ("append", "extend")
            for _, write in items.history
            for place in (read.site.node for read in index.readers[write])
        )


def _method_of(call: ast.AST | None) -> str:
    return getattr(getattr(call, "func", None), "attr", "")
