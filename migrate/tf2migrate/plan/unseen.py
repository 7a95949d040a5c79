"""Finds where code that the analysis never ran reads the results of blocks."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator

from tf2migrate.analysis.syntax import bindings, blocks, own_nodes
from tf2migrate.plan.index import Index
from tf2migrate.plan.plan import Block, Plan, Slot


def unseen_reads(
    plan: Plan, index: Index, is_wanted: Callable[[Block, Slot], bool]
) -> Iterator[tuple[ast.Name, Slot]]:
    """In the builders' skipped branches, and in the functions in them that nothing calls."""
    moved = {part for block in plan.blocks for part in block.parts}
    results: dict[ast.AST, dict[str, list[tuple[int, Slot]]]] = defaultdict(dict)
    for block in plan.blocks:
        for slot in (slot for slot in block.results if is_wanted(block, slot)):
            results[block.builder].setdefault(slot.key, []).append((block.line, slot))
    for builder, slots in results.items():
        waiting = list(builder.body) if isinstance(builder, ast.Module | ast.FunctionDef) else []
        for statement in waiting:
            if isinstance(statement, ast.FunctionDef):
                own = bindings(statement).local_names
                for name in _loads([] if index.frames_of.get(statement) else statement.body):
                    found = () if name.id in own else slots.get(name.id, ())
                    yield from ((name, slot) for _, slot in found)
            elif not index.has_run(statement):
                for name in _loads([statement]):
                    found = slots.get(name.id, ())
                    yield from ((name, slot) for line, slot in found if line < name.lineno)
            elif statement not in moved:
                waiting += (inner for block in blocks(statement) for inner in block)


def only_takes_item(name: ast.Name, index: Index) -> bool:
    """Like `out = out[0]` under `if isinstance(out, tuple)`, which a tuple of names allows."""
    _, item, user, *around = index.ancestry(name)
    is_kept = isinstance(user, ast.Assign) and isinstance(user.targets[0], ast.Name)
    is_tested = isinstance(user, ast.Compare) and isinstance(user.ops[0], ast.Is | ast.IsNot)
    tests = {f"isinstance({name.id}, {kind})" for kind in ("tuple", "list", "dict")}
    branches = (n for n in around if isinstance(n, ast.If) and ast.unparse(n.test) in tests)
    is_inside = any(not {user, *around}.isdisjoint(branch.body) for branch in branches)
    return isinstance(item, ast.Subscript) and (is_kept or is_tested) and is_inside


def _loads(body: list[ast.stmt]) -> Iterator[ast.Name]:
    names = (node for node in own_nodes(body) if isinstance(node, ast.Name))
    return (name for name in names if isinstance(name.ctx, ast.Load))
