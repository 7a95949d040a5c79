"""Follows code that the program does not run, and takes it back if it has no sound rewrite."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace

from tf2migrate.analysis.checkpoint import taken_back_if_refused
from tf2migrate.analysis.graph import Role, nodes_in
from tf2migrate.analysis.machine import MOST_EFFORT, Machine, PathEnd
from tf2migrate.analysis.session_code import is_choice_of_author, is_setup_code, uses_session
from tf2migrate.analysis.syntax import own_nodes
from tf2migrate.analysis.trace import Refusal
from tf2migrate.analysis.tries import Extra, Failure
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
    return _is_needed(machine, skipped)


def explores_loop(machine: Machine, loop: ast.For) -> bool:
    """Whether to enter a loop over steps or layers that is told to make no turns."""
    is_open = machine.explore_settings and loop.body[0] not in machine.executed
    return is_open and _is_needed(machine, loop.body)


def branches_at(machine: Machine, test: ast.expr) -> tuple[Sequence[ast.AST], Sequence[ast.AST]]:
    """The code that follows a test if it fails, and if it passes."""
    match machine.frame.source.parents.get(test):
        case ast.If(_, body, orelse):
            return orelse, body
        case ast.IfExp(_, body, orelse):
            return [orelse], [body]
    return (), ()


def is_untried(machine: Machine, code: Sequence[ast.AST]) -> bool:
    """Code that has run once is rewritten, and so cannot be left out at a later time."""
    return bool(code) and code[0] not in machine.executed


def tentatively(
    machine: Machine, extra: Extra, code: Sequence[ast.AST], follow: Callable[[], Value | None]
) -> Value | None:
    """Follow `code`. If it is refused, no trace of it stays and its path ends, as at a `raise`."""
    tries, source = machine.tries, machine.frame.source
    can_be_left_out = extra is Extra.UNCALLED or is_untried(machine, code)
    if not (can_be_left_out and machine.can_go_back) or machine.trace.refusals:
        return follow()
    if code[0] in tries.given_up:
        raise PathEnd

    def noted() -> Value | None:
        span = replace(source.span(code[0]), end_line=source.span(code[-1]).end_line)
        tries.kept.append((extra, span))
        machine.executed.add(code[0])
        if tries.wasted > MOST_EFFORT:  # Or many tries could each go to the limit.
            machine.effort = MOST_EFFORT
        return follow()

    result = taken_back_if_refused(machine, noted)
    if isinstance(result, Refusal):
        tries.given_up[code[0]] = Failure(extra, result.finding)
        raise PathEnd
    return result


def _is_needed(machine: Machine, skipped: list[ast.stmt]) -> bool:
    if skipped[0] in machine.tries.given_up:
        return False
    return uses_session(skipped, machine.frame.source.tree) or _goes_on_with_graph(machine, skipped)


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
