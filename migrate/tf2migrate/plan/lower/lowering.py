"""Cuts a program into the widest blocks that are safe to run whole.

It starts from whole statements, and takes apart those in which it meets an obstacle.
"""

from __future__ import annotations

import ast

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.graph import Node, Role, nodes_in
from tf2migrate.analysis.values import Value, is_data
from tf2migrate.plan.kinds import Kinds, is_bare_op
from tf2migrate.plan.lower.affinity import ALONE
from tf2migrate.plan.lower.births import Births
from tf2migrate.plan.lower.builders import Builders
from tf2migrate.plan.lower.captures import Captures
from tf2migrate.plan.lower.cutting import Cutting
from tf2migrate.plan.lower.executions import executions_of
from tf2migrate.plan.lower.flow import Flow
from tf2migrate.plan.lower.footprints import Footprints
from tf2migrate.plan.lower.labels import label_slots, receiver_of
from tf2migrate.plan.lower.needs import Needs, changes_state
from tf2migrate.plan.lower.obstacles import Obstacle
from tf2migrate.plan.lower.repeatable import Repeatable, keep
from tf2migrate.plan.lower.tapes import local_tapes, target_of
from tf2migrate.plan.lower.width import Width
from tf2migrate.plan.plan import Block, Plan, Slot
from tf2migrate.plan.unseen import unseen_reads

_Key = tuple[tuple[ast.AST, ...], tuple[ast.expr, ...]]


class Lowering:
    def __init__(self, builders: Builders, taped: dict[ast.AST, Call]) -> None:
        self.builders, self.kinds, self.index = builders, builders.kinds, builders.index
        self.footprints, self.births = Footprints(self.index), Births(self.index)
        self.width = Width(Needs(self.kinds), self.footprints)
        self.cutting = Cutting(builders, self.footprints, taped)
        self._known: dict[_Key, Repeatable] = {}  # Most blocks stay as they are from cut to cut.
        self._horizon = _last_trace(self.kinds)

    def lower(self) -> Plan:
        while True:
            studies = [self._study(block) for block in self.cutting.cut(self.width.needs)]
            plan = Plan(blocks=[study.block for study in studies])
            _note_handed_on(plan)
            if not self._include_constants(plan) and not self._refine(studies, plan):
                break
        plan.tapes = local_tapes(self.builders, plan.blocks)
        plan.computed_again = set(filter(None, map(target_of, self.width.in_branches)))
        for _, slot in unseen_reads(plan, self.index, _is_plain_and_set):
            slot.is_read = slot.is_read_by_setup = True
        for study in studies:
            self._describe(study)
            plan.guarded |= study.guarded
            for node, template in study.once.items():
                keep(plan.once, node, template)
            plan.looked_up |= study.flow.looked_up
        return plan

    def _study(self, block: Block) -> Repeatable:
        key = tuple(block.parts), tuple(block.lifted)
        if key not in self._known:
            block.executions = executions_of(block, self.footprints)
            flow = Flow(block, self.kinds, self.births)
            self._known[key] = Repeatable(flow, self.builders.stepping)
            for run in block.executions:
                Captures(self._known[key], run, self._horizon).add()
        return self._known[key]

    def _include_constants(self, plan: Plan) -> bool:
        """A constant that a block hands out is a name too, so its users are step code."""
        given = [
            node
            for run in plan.block_of
            for value in (run.value, *(w.value for slot, w in run.left.items() if slot.is_read))
            for node in nodes_in(value, run.end)
            if node.role is Role.TENSOR and run.start < node.site.time < run.end
        ]
        if not self.kinds.include(given):
            return False
        self.builders.find_ops()
        self.width = Width(Needs(self.kinds), self.footprints)
        self._known.clear()
        return True

    def _refine(self, studies: list[Repeatable], plan: Plan) -> bool:
        """Cut finer where there are obstacles. False if there is nothing left to do."""
        inner = {frame for run in plan.block_of for frame in run.frames}
        for run in plan.block_of:
            run.is_nested = run.frame in inner
        outermost = {run: block for run, block in plan.block_of.items() if not run.is_nested}
        own = [found for study in studies for found in (*study.flow.obstacles, *study.obstacles)]
        for is_final in (False, True):
            obstacles = [*own, *self.width.obstacles(outermost, is_final)]
            if not obstacles or self._clear(obstacles):
                return bool(obstacles)
        if stuck := next((obstacle for obstacle in obstacles if obstacle.message), None):
            raise stuck.refusal()
        return False

    def _clear(self, obstacles: list[Obstacle]) -> bool:
        """Narrow each block that has an obstacle, if it can be."""
        changed: set[Block] = set()
        builders, known = self.builders, set(self.builders.functions)
        for obstacle in obstacles:
            site = obstacle.site
            if site and site.frame.node not in known and builders.can_reach(site):
                # Once its function is a builder, the statement may well fit into a block.
                builders.add(site.frame.node)
                changed.add(obstacle.block)
                continue
            is_opened = site and builders.open_towards(site)
            if is_opened or (obstacle.block not in changed and self._narrow(obstacle)):
                changed.add(obstacle.block)
        if changed:
            self.builders.find_ops()
        return bool(changed)

    def _narrow(self, obstacle: Obstacle) -> bool:
        block, builders, narrowed = obstacle.block, self.builders, self.cutting.narrowed
        if len(block.statements) > 1:
            sites = obstacle.site.callers() if obstacle.site else ()
            blamed = (obstacle.culprit, *(site.node for site in sites))
            around = {outer for node in blamed for outer in self.index.ancestry(node)}
            if culprits := [s for s in block.statements if s in around and narrowed[s] < ALONE]:
                narrowed[culprits[0]] = ALONE
                return True
            level = min(narrowed[statement] for statement in block.statements) + 1
            for statement in block.statements:
                narrowed[statement] = max(narrowed[statement], min(level, ALONE))
            return True
        node = block.parts[0]
        if isinstance(node, ast.Assign | ast.Expr) and node not in builders.opened:
            if node.value in builders.called and not block.lifted and builders.split(node.value):
                builders.opened.update([node] * (node.value in builders.opened))
                return True
        return builders.split(node, lifts_all=obstacle.is_in_operand)

    def _describe(self, study: Repeatable) -> None:
        block, index = study.block, self.index
        runs = block.executions
        nodes = [node for run in runs for node in run.nodes if node in self.kinds.per_step]
        calls = [call for run in runs for call in run.calls]
        raised = [raising.start for raising, _ in index.trace.facts.caught_errors]
        block.acts = any(changes_state(n) or (n.role is Role.OP and n.is_op) for n in nodes)
        block.remembers = (
            bool(study.leaves_state or study.once or study.guarded)
            or any(call.keeps_state and not index.is_gone(call.site.node) for call in calls)
            or any(run.start < time < run.end for time in raised for run in runs)
        )
        groups = {call.site.node for call in calls if call.written and call.name == "tf.group"}
        statements = list(block.statements)
        for statement in statements:
            statements += statement.body if isinstance(statement, ast.With | ast.If) else ()
        roots = [block.expression, *(getattr(s, "value", None) for s in statements)]
        block.groups = [root for root in roots if isinstance(root, ast.Call) and root in groups]
        block.gives_op = any(is_bare_op(run.value) for run in runs)
        fetches = {run.fetch_node for run in index.trace.runs}
        block.is_in_fetch = not fetches.isdisjoint(index.ancestry(block.expression))
        block.receiver = receiver_of(block, index)
        block.parameters = [slot for slot in block.parameters if slot.key != block.receiver]
        label_slots(block, index)


def _is_plain_and_set(block: Block, slot: Slot) -> bool:
    """Whether each execution leaves a variable or data in it, which setup can simply keep."""
    left = [run.left.get(slot) for run in block.executions]
    return not slot.holds_names and all(
        write and write.on_every_path and (is_data(write.value) or _is_variable(write.value))
        for write in left
    )


def _is_variable(value: Value) -> bool:
    return isinstance(value, Node) and value.role is Role.VARIABLE


def _note_handed_on(plan: Plan) -> None:
    """A block may take a result only to give it back, where the source has no read of it."""
    given = (read for run in plan.block_of for read in run.given.values())
    taken = {write for read in given for write in read.write.origins()}
    for run in plan.block_of:
        for slot, last in run.left.items():
            slot.is_read |= any(write in taken and write in run.writes for write in last.origins())


def _last_trace(kinds: Kinds) -> int:
    """When the last step may be traced."""
    trace = kinds.trace
    if trace.facts.exported or any(run.call.may_be_later for run in trace.runs):
        return trace.clock + 1
    return max((run.latest(0) for run in trace.runs), default=trace.clock) + 1
