"""Finds the branches that the program's own constants switch off, so that they convert too."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf2migrate.analysis.speculation import is_graph_method
from tf2migrate.analysis.syntax import bindings, blocks, is_main_guard, own_nodes
from tf2migrate.rewrite.model import Explore, Reanalyse
from tf2migrate.rewrite.units import Division

Branching = ast.If | ast.For


def explore_unseen_branches(division: Division) -> None:
    choices, before = division.model.choices, len(division.model.choices.explored)
    for kind, find in ((Explore.GRAPH, _in_graph_code), (Explore.RUNS, _in_setup)):
        tests = set(find(division)) - choices.explored if kind in choices.may_explore else set()
        if tests := {test for test in tests if not _asks_about_values(test)}:
            choices.explored |= tests
            choices.has_explored |= kind
    if len(choices.explored) > before:
        raise Reanalyse


def _in_graph_code(division: Division) -> Iterator[ast.expr]:
    actions_of = division.model.actions_of
    for node in own_nodes(list(division.units)):
        if isinstance(node, ast.If) and (tested := actions_of.get(node)):
            if any(len(actions_of.get(block[0], ())) < len(tested) for block in blocks(node)):
                yield node.test


def _in_setup(division: Division) -> Iterator[ast.expr]:
    named = {branching for branching, _ in unseen_uses_of_tensors(division)}
    for branching, _, part in _unseen_parts(division):
        makes_input = getattr(part, "attr", "").endswith("placeholder")
        if branching in named or makes_input or is_graph_method(part):
            test = branching.iter if isinstance(branching, ast.For) else branching.test
            if not is_main_guard(branching) and not isinstance(test, ast.Constant):
                yield test


def _unseen_parts(division: Division) -> Iterator[tuple[Branching, ast.AST, ast.AST]]:
    """Each node of the hosts' blocks that were never entered, after its header and its host."""
    actions_of = division.model.actions_of
    for host in division.hosts_in_order():
        for node in own_nodes([] if isinstance(host, ast.Lambda) else getattr(host, "body", [])):
            if isinstance(node, Branching) and actions_of.get(node):
                unseen = [s for b in blocks(node) if not actions_of.get(b[0]) for s in b]
                yield from ((node, host, part) for part in own_nodes(unseen))


def unseen_uses_of_tensors(division: Division) -> Iterator[tuple[Branching, ast.Name]]:
    """Where such a branch stays in setup, yet reads a name whose tensor moves into the steps."""
    model = division.model
    moved = {leaf for unit in division.units.values() for leaf in unit.leaves}
    results = {
        (work.frame.node, write.cell.name): work.unit.statement.lineno
        for work in reversed(division.works)
        for write in work.writes
        if write.cell.owner is work.frame.scope and model.carried(write.value, model.trace.clock)
    }
    for branching, host, part in _unseen_parts(division):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load):
            is_later = part.lineno > results.get((host, part.id), part.lineno)
            if is_later and moved.isdisjoint(model.ancestry(part)):
                yield branching, part


def uncalled_uses_of_tensors(division: Division) -> Iterator[ast.Name]:
    """Where a function that nothing calls reads a global whose tensor moves into the steps."""
    model = division.model
    for module in model.trace.modules:
        moved = {
            name
            for name, cell in module.scope.cells.items()
            if cell.current and division.writers(cell.current) and model.carried(cell.current.value)
        }
        tops = module.source.tree.body if moved else []
        members = [inner for top in tops if isinstance(top, ast.ClassDef) for inner in top.body]
        for function in (*tops, *members):
            if isinstance(function, ast.FunctionDef) and not model.frames_of.get(function):
                own = bindings(function).local_names
                for node in own_nodes(function.body):
                    if isinstance(node, ast.Name) and node.id in moved - own:
                        yield node


def _asks_about_values(test: ast.expr) -> bool:
    """Whether the other branch of a test could not even run on the values at hand."""
    words, text = ("None", "isinstance(", "hasattr(", "len(", " in "), ast.unparse(test)
    return not text.startswith("range(") and any(word in text for word in words)
