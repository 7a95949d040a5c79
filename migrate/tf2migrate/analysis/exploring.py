"""Which of the branches that the program's constants switch off are followed all the same."""

import ast
from collections.abc import Callable

from tf2migrate.analysis.graph import Role, nodes_in
from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.session_code import is_choice_of_author, is_setup_code, uses_session
from tf2migrate.analysis.syntax import own_nodes
from tf2migrate.analysis.trace import Refusal
from tf2migrate.analysis.tries import Extra
from tf2migrate.analysis.values import External, Instance, Value


def explores(machine: Machine, test: ast.expr, truth: bool) -> bool:
    """Whether to take a branch that a constant switches off. Only what is analysed converts."""
    source = machine.frame.source
    statement = source.parents.get(test)
    if not machine.explore_settings or not isinstance(statement, ast.If):
        return False
    skipped = statement.orelse if truth else statement.body
    if not skipped or skipped[0] in machine.executed or not is_choice_of_author(statement):
        return False
    if machine.tries.spared and branches_on(machine, test) in machine.tries.spared:
        return False
    return _is_needed(machine, skipped)


def explore(machine: Machine, extra: Extra, branch: Callable[[], Value | None]) -> Value | None:
    """Take such a branch. The innermost one is to blame for a refusal."""
    try:
        return branch()
    except Refusal as refusal:
        if not machine.tries.refused:
            machine.tries.refused[extra] = refusal
        raise


def branches_on(machine: Machine, test: ast.expr) -> Extra:
    """Those of a file that have the same test are spared together."""
    return Extra(machine.frame.source.path, "", ast.unparse(test).removeprefix("not "))


def explores_loop(machine: Machine, loop: ast.For) -> bool:
    """Whether to enter a loop over steps or layers that is told to make no turns."""
    is_open = machine.explore_settings and loop.body[0] not in machine.executed
    return is_open and _is_needed(machine, loop.body)


def _is_needed(machine: Machine, skipped: list[ast.stmt]) -> bool:
    tree = machine.frame.source.tree
    is_needed = uses_session(skipped, tree) or _goes_on_with_graph(machine, skipped)
    machine.trace.explored_settings |= is_needed
    return is_needed


def _goes_on_with_graph(machine: Machine, skipped: list[ast.stmt]) -> bool:
    """Whether setup code uses or keeps tensors there. A helper is rewritten as it is."""
    is_setup = not machine.state.in_step and is_setup_code(machine.frame.node)
    if not machine.must_follow_tensors or not is_setup:
        return False
    nodes = list(own_nodes(skipped))
    stores = (isinstance(node.ctx, ast.Store) for node in nodes if isinstance(node, ast.Attribute))
    if any(stores) and any(_is_tensorflow(machine, node) for node in nodes):
        return True
    for node in nodes:
        name = node.value if isinstance(node, ast.Attribute) else node
        cell = machine.scope.cells.get(name.id) if isinstance(name, ast.Name) else None
        owner = cell.current.value if cell and cell.current else None
        if isinstance(owner, Instance) and isinstance(node, ast.Attribute):
            cell = owner.cells.get(node.attr)
        held = nodes_in(cell.current.value) if cell and cell.current else ()
        if any(one.role is not Role.VARIABLE for one in held):
            return True
    return False


def _is_tensorflow(machine: Machine, node: ast.AST) -> bool:
    cell = machine.scope.module().cells.get(node.id) if isinstance(node, ast.Name) else None
    return bool(cell and cell.current and cell.current.value == External("tf"))
