"""Where each run's blocks are known and within reach, a step calls them itself."""

from __future__ import annotations

import ast
from collections import Counter
from dataclasses import replace
from itertools import takewhile

from tf2migrate.analysis.graph import Node, Trait
from tf2migrate.analysis.syntax import COMPREHENSIONS
from tf2migrate.analysis.values import Choice, Container, Instance, Value, within
from tf2migrate.plan.kinds import Kinds
from tf2migrate.plan.plan import Block, Execution, Plan, RunSite, Style
from tf2migrate.plan.polish.conditions import Unmet, loops_around, require
from tf2migrate.plan.polish.wiring import Wiring
from tf2migrate.plan.validator import fed_but_trained

_SKIPPING = (ast.ClassDef, ast.IfExp, ast.BoolOp, *COMPREHENSIONS)


def call_directly(plan: Plan, kinds: Kinds) -> Plan | None:
    direct = replace(plan, style=Style.FEEDS, inputs={})
    try:
        _check_program(plan, kinds)
        for block in plan.blocks:
            _check_block(block, kinds)
        direct.sites = [_with_step(site, direct, kinds) for site in plan.sites]
    except Unmet:
        return None
    direct.steps = [site.step for site in direct.sites if site.step]
    return direct


def _with_step(site: RunSite, plan: Plan, kinds: Kinds) -> RunSite:
    """One step must suit each time that the program comes to the site."""
    if site.is_in_place or site.initializes is not None:
        return replace(site)
    first, *others = wirings = [Wiring(run, plan, kinds) for run in site.runs]
    for other in others:
        require(vars(other.step) == vars(first.step) and other.home.mention == first.home.mention)
    plan.inputs |= {wiring.run: wiring.inputs for wiring in wirings}
    return replace(site, step=first.step, owner=first.home.mention)


def _check_program(plan: Plan, kinds: Kinds) -> None:
    trace, named = kinds.trace, kinds.per_step | kinds.inputs
    require(not trace.facts.exported and not plan.computed_again)
    require(not any(any(fed_but_trained(run, kinds)) for run in trace.runs))
    require(all(named.isdisjoint(node.initial) for node in trace.nodes))
    require(not any(node.may_be_left_out for node in kinds.per_step))
    in_blocks = {call for run in plan.block_of for call in run.calls}
    for call in trace.calls:
        values = [given.value for given in call.arguments]
        if call.name in ("tf.control_dependencies", "tf.group"):
            require(all(_is_certain(ops, call.site.time, plan, kinds) for ops in values))
        elif call.name.endswith("arg_scope") and call not in in_blocks:
            require(not any(map(kinds.named, values)))


def _check_block(block: Block, kinds: Kinds) -> None:
    require(not isinstance(block.builder, ast.Lambda))
    require(not (block.gradient and block.remembers))
    for run in block.executions:
        require(not run.is_nested)
        require(not any(kinds.computed(read.value, read.site.time) for read in run.looked_up))
    around = kinds.index.ancestry(kinds.index.parent(block.parts[0]))
    for outer in takewhile(lambda node: node is not block.builder, around):
        require(not isinstance(outer, _SKIPPING))
        managers = (ast.unparse(item.context_expr) for item in getattr(outer, "items", ()))
        require(not any("device(" in text and "cpu" not in text.lower() for text in managers))
    has_plain = any(not slot.holds_names for slot in block.parameters)
    if block.is_method and (block.remembers or has_plain or block.lifted):
        # Its object has room for the state of one execution.
        require(max(Counter(r.frame.receiver for r in block.executions).values(), default=1) == 1)
        for run in block.executions:
            owner = run.frame.receiver
            assert isinstance(owner, Instance)
            require(loops_around(run.actions[0]) <= loops_around(owner.born))


def _is_certain(ops: Value, time: int, plan: Plan, kinds: Kinds) -> bool:
    """Whether the same blocks are behind some ops, whichever way the program has gone."""

    def makers(value: Value) -> frozenset[Execution | None]:
        return frozenset(map(plan.makers.get, kinds.computed(value, time)))

    def is_listed_by_maker(node: Node, listing: Container) -> bool:
        maker = plan.makers.get(node)
        is_many = node.loops or node.has(Trait.ANY_ITEM)
        return bool(is_many or (maker and listing.cell.at(time) in maker.writes))

    for part in within(ops, time):
        if isinstance(part, Choice) and len(set(map(makers, part.options))) > 1:
            return False
        if isinstance(part, Container):
            rest = kinds.computed(getattr(part.content(time), "rest", None), time)
            if not all(is_listed_by_maker(node, part) for node in rest):
                return False
    return True
