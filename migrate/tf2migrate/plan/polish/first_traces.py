"""Setup need not trace a block that makes nothing, unless it reads that block's results."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Container
from dataclasses import replace

from tf2migrate.analysis.graph import Role, nodes_in
from tf2migrate.analysis.heap import Place, Write
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Read
from tf2migrate.plan.dropped import dropped_but_acting
from tf2migrate.plan.kinds import Kinds, is_bare_op
from tf2migrate.plan.lower.builders import operands
from tf2migrate.plan.plan import Block, Plan, Slot, Style


def drop_first_traces(plan: Plan, kinds: Kinds) -> Plan | None:
    """None where setup would still need a gradient or an op, which only names can stand for."""
    index = kinds.index
    _drop_fetches_and_groups(plan, kinds)
    live = _Liveness(plan, kinds)
    if any(map(live.needs_names, plan.blocks)):
        return None
    for part in dict(dropped_but_acting(index)).keys() - plan.acting_parts.keys():
        if plan.roots.isdisjoint(index.ancestry(part)):
            return None
    for block in plan.blocks:
        block.is_built = block in live.built
        for slot in live.wanted_results(block):
            slot.is_read_by_setup = True
    return replace(plan, removed=live.movers.keys() - live.kept)


class _Liveness:
    """Which blocks setup still traces, and which of its assignments of names it still needs."""

    def __init__(self, plan: Plan, kinds: Kinds) -> None:
        self.kinds, self.index = kinds, kinds.index
        self._reader = {read: block for run, block in plan.block_of.items() for read in run.reads}
        self._handed_on: dict[Write, list[Read]] = defaultdict(list)  # Not read in the source.
        for run, block in plan.block_of.items():
            for read in [read for read in run.given.values() if read not in self._reader]:
                self._reader[read] = block
                for write in read.write.origins():
                    self._handed_on[write].append(read)
        self.movers = _statements_that_move_names(plan, kinds)
        self.built = {block for block in plan.blocks if block.remembers}
        # A block that is an expression is traced by the statement that it stands in.
        tracing = (run.actions[0] for b in self.built if b.expression for run in b.executions)
        self.kept = {action.statement for action in tracing} & self.movers.keys()
        size = -1
        while size != (size := len(self.built) + len(self.kept)):
            self.built.update(filter(self._is_wanted, reversed(plan.blocks)))
            self.kept |= {s for s, writes in self.movers.items() if any(map(self._is_read, writes))}

    def wanted_results(self, block: Block) -> set[Slot]:
        return {
            slot
            for run in block.executions
            for slot, last in run.left.items()
            for write in last.origins()
            if write in run.writes
            if slot.is_read_by_setup or self._is_read(write, slot.holds_names, run.reads)
        }

    def needs_names(self, block: Block) -> bool:
        is_gone, runs = self.index.is_gone, block.executions
        given = ((slot, read) for run in runs for slot, read in run.given.items())
        used = (read.value for slot, read in given if not all(map(is_gone, slot.places)))
        takes_op = any(is_bare_op(node) for value in used for node in nodes_in(value))
        gives_op = block.gives_op or any(slot.is_op for slot in block.results)
        if (takes_op and not block.is_in_fetch) or (gives_op and self._is_wanted(block)):
            return True
        is_late = not block.is_method and any(slot.changes for slot in block.parameters)
        has_no_place = block.expression and (is_late or is_gone(block.expression))
        return block in self.built and bool(block.gradient or has_no_place)

    def _is_wanted(self, block: Block) -> bool:
        if not (node := block.expression):
            return bool(self.wanted_results(block))
        is_dropped = self.index.is_gone(node) or isinstance(self.index.parent(node), ast.Expr)
        stays = all(self._stays(run.actions[0].statement) for run in block.executions)
        return stays and not is_dropped and not block.is_in_fetch

    def _stays(self, statement: ast.stmt) -> bool:
        return statement not in self.movers or statement in self.kept

    def _is_read(self, write: Write, holds_names: bool = True, own: Container[Read] = ()) -> bool:
        """A step's signature reads what is fed."""
        if not self.kinds.fed.isdisjoint(nodes_in(write.value, write.time)):
            return True
        reads = (*self.index.readers[write], *self._handed_on.get(write, ()))
        return any(self._is_live(read, holds_names) and read not in own for read in reads)

    def _is_live(self, read: Read, holds_names: bool) -> bool:
        is_there = not self.index.is_gone(read.site.node)
        if read in self._reader:
            return not holds_names or (is_there and self._reader[read] in self.built)
        return is_there and self._stays(read.site.action.statement)


def _drop_fetches_and_groups(plan: Plan, kinds: Kinds) -> None:
    """Steps know what they fetch, and do their updates in order."""
    index = kinds.index

    def drop_around_blocks(node: ast.expr) -> None:
        if not any(part in plan.roots for part in ast.walk(node)):
            index.discard(node)
        elif node not in plan.roots:
            for part in operands(node):
                drop_around_blocks(part)

    for site in plan.sites:
        run = site.runs[0]
        if site.step and run.fetch_node:
            drop_around_blocks(run.fetch_node)
        if site.step and plan.style is Style.PARAMETERS and isinstance(run.feed_node, ast.Dict):
            for key in run.feed_node.keys:
                index.discard(key)
    for key in plan.feed_keys:
        index.discard(key)
    for block in plan.blocks:
        for group in block.groups:
            for part in operands(group):
                if not index.has_call(part):
                    index.discard(part)


def _statements_that_move_names(plan: Plan, kinds: Kinds) -> dict[ast.stmt, list[Write]]:
    """Assignments in setup, such as `fetches = [loss, train]`, that do nothing else."""
    index = kinds.index
    inside = {write for run in plan.block_of for write in run.writes}

    def only_moves(node: ast.expr) -> bool:
        if isinstance(node, ast.Constant) or node in plan.roots:
            return True
        if isinstance(node, ast.List | ast.Tuple | ast.Dict | ast.BinOp):
            return all(map(only_moves, operands(node)))
        return is_path(node) and not index.has_call(node)

    found: dict[ast.stmt, list[Write]] = {}
    moving = (w for w in kinds.trace.writes if w not in inside and kinds.computed(w.value, w.time))
    for statement in {write.action.statement for write in moving}:
        if not isinstance(statement, ast.Assign) or not only_moves(statement.value):
            continue
        writes = (w for a in index.actions_of[statement] for w in index.writes(a.start, a.end))
        named = [w for w in writes if w not in inside and w.cell.place is not Place.CONTENT]
        held = (node for write in named for node in nodes_in(write.value, write.time))
        is_plain = all(isinstance(t, ast.Name | ast.Attribute) for t in statement.targets)
        is_plain &= all(write.target in statement.targets for write in named)
        if is_plain and not any(node.role in (Role.PLACEHOLDER, Role.VARIABLE) for node in held):
            found[statement] = named
    return found
