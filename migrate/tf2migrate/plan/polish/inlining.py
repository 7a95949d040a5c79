"""A block that only one step uses, or that is a single line, stands in the step itself."""

from __future__ import annotations

import ast
from collections import defaultdict

from tf2migrate.analysis.syntax import bound_names
from tf2migrate.plan.plan import Block, BlockCall, Plan, Step

_MOST_REPEATED_LINES = 2


def inline_blocks(plan: Plan) -> Plan:
    uses: dict[Block, list[tuple[Step, BlockCall]]] = defaultdict(list)
    for step in plan.steps:
        for call in step.calls:
            uses[call.block].append((step, call))
    for block in plan.blocks:
        block.is_inlined = block.is_in_fetch
    for block, users in uses.items():
        lines = sum((part.end_lineno or 0) - part.lineno + 1 for part in block.parts)
        is_short = len(users) == 1 or (len(block.parts) == 1 and lines <= _MOST_REPEATED_LINES)
        is_fixed = block.is_method or not any(
            s.changes for s in block.parameters if not s.holds_names
        )
        if is_short and is_fixed and not block.is_built and all(_fits(*user) for user in users):
            block.is_inlined = True
    return plan


def locals_of(block: Block) -> set[str]:
    return bound_names(block.parts) | {slot.name for slot in block.results}


def outer_names(block: Block) -> set[str]:
    """What a block's code finds around it, and a step's locals must not hide."""
    passed = {place for slot in block.parameters if slot.holds_names for place in slot.places}
    waiting, found = list[ast.AST](block.parts), set()
    for node in waiting:
        if isinstance(node, ast.Name) and node not in passed:
            found.add(node.id)
        elif node not in passed:
            waiting += ast.iter_child_nodes(node)
    taken = {slot.name for slot in block.parameters if not slot.holds_names}
    return found - bound_names(block.parts) | taken - locals_of(block)


def _fits(step: Step, call: BlockCall) -> bool:
    block = call.block
    if block.is_method:
        is_near = call.owner == step.receiver == block.receiver and block.source is step.source
    else:
        is_near = block.builder is step.home
    starts_from_setup = any(
        not s.holds_names and s.name in locals_of(block) for s in block.parameters
    )
    others = [c.block for c in step.calls if c.block.is_inlined and c.block is not block]
    roots = {c.owner.partition(".")[0] for c in step.calls}
    return (
        is_near
        and (block.is_method or not starts_from_setup)
        and roots.isdisjoint(locals_of(block))
        and all(locals_of(block).isdisjoint(outer_names(other)) for other in others)
        and all(outer_names(block).isdisjoint(locals_of(other)) for other in others)
    )
