"""Blocks that run code as they are left: `try`, and `with` on any kind of context manager."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial

from tf2migrate.analysis.machine import Executors, Junction, Machine, PathEnd
from tf2migrate.analysis.statements import Returned, bind_name, leave_function, leave_turn
from tf2migrate.analysis.syntax import tries_keywords
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Container,
    Handle,
    Instance,
    Unknown,
    Value,
    either,
    options,
)

Jump = Callable[[], None]
_CATCHING_ALL = ast.Try([], [ast.ExceptHandler(None, None, [])], [], [])
_BROAD_ERRORS = {"BaseException", "Exception", "ArithmeticError", "LookupError", "OSError"}


def _may_catch(handler: ast.ExceptHandler, raised: ast.expr | None) -> bool:
    if not handler.type or not raised:
        return True
    caught = {ast.unparse(kind) for kind in getattr(handler.type, "elts", [handler.type])}
    name = ast.unparse(getattr(raised, "func", raised))
    is_builtin = name in ("ValueError", "TypeError", "NotImplementedError", "RuntimeError")
    return not is_builtin or name in caught or not caught.isdisjoint(_BROAD_ERRORS)


def hold_exit(machine: Machine, block: Callable[[], None]) -> Jump:
    """Run a block, but put off the `return`, `break` or `continue` that leaves it."""
    outer = machine.exits.returns, machine.exits.loop
    ends, returns, skips, breaks = ways = [machine.junction() for _ in range(4)]
    machine.exits.returns, machine.exits.loop = returns, machine.exits.loop and (skips, breaks)
    try:
        block()
        if not any(way.outcomes for way in ways):
            return lambda: None
        machine.arrive(ends)
    except Returned as returned:
        machine.arrive(returns, returned.value)
    except PathEnd:
        if not any(way.outcomes for way in ways):
            return machine.stop
    finally:
        machine.exits.returns, machine.exits.loop = outer
    jumps: list[Jump] = [
        lambda: None,
        partial(leave_function, machine, either(returns.values)),
        partial(leave_turn, machine, is_last=False),
        partial(leave_turn, machine, is_last=True),
    ]
    machine.close(Junction(ends.mark, ends.depth, [o for way in ways for o in way.outcomes]))
    return _one_of(machine, [jump for jump, way in zip(jumps, ways, strict=True) if way.outcomes])


def _one_of(machine: Machine, jumps: list[Jump]) -> Jump:
    def any_of_them() -> None:
        machine.fork(jumps)

    return jumps[0] if len(jumps) == 1 else any_of_them


def _execute_raise(machine: Machine, statement: ast.Raise) -> None:
    if statement.exc:
        machine.evaluate(statement.exc)
    for block, failing in machine.exits.catching:
        if any(_may_catch(handler, statement.exc) for handler in block.handlers):
            machine.arrive(failing)
            machine.trace.facts.caught_errors.append((machine.action, block))
    raise PathEnd


def until_error(machine: Machine, turn: Callable[[], None]) -> None:
    """Repeat a call, and go on with what it has changed by the time that it raises."""
    ended, outer = machine.junction(), machine.exits.catching
    machine.exits.catching = (*outer, (_CATCHING_ALL, ended))
    try:
        machine.repeat(turn)
    finally:
        machine.exits.catching = outer
    if ended.outcomes:
        machine.arrive(ended)
        machine.close(ended, widen=True)


def _execute_try(machine: Machine, statement: ast.Try) -> None:
    if not statement.finalbody:
        return _run_try(machine, statement)
    jump = hold_exit(machine, partial(_run_try, machine, statement))
    machine.execute(statement.finalbody)
    return jump()


def _run_try(machine: Machine, statement: ast.Try) -> None:
    def handle(handler: ast.ExceptHandler) -> None:
        if handler.name:
            bind_name(machine, handler.name, Unknown("an exception"), handler)
        machine.execute(handler.body)

    # A handler may start between any two statements of the body, or from a `raise`.
    failing, outer = machine.junction(), machine.exits.catching
    machine.arrive(failing)
    machine.exits.catching = (*outer, (statement, failing))
    try:
        with machine.guarded(machine.tick(), 0):
            for inner in statement.body:
                machine.execute([inner])
                machine.arrive(failing)
        finished = failing.outcomes[-1]
    except PathEnd:
        finished = None
    finally:
        machine.exits.catching = outer
    machine.journal.roll_back(failing.mark)

    def succeed() -> None:
        if finished is None:
            raise PathEnd
        for cell, write in finished.items():
            machine.journal.put(cell, write, machine.tick())
        machine.execute(statement.orelse)

    def fail() -> None:
        machine.close(Junction(machine.journal.mark(), 0, failing.outcomes, failing.values))
        machine.fork([partial(handle, handler) for handler in statement.handlers])

    imports = all(isinstance(s, ast.Import | ast.ImportFrom) for s in statement.body)
    fallback = (imports and finished is not None) or tries_keywords(statement)
    machine.fork([succeed] if fallback else [succeed, fail])


def _execute_with(machine: Machine, statement: ast.With, index: int = 0) -> None:
    if index == len(statement.items):
        return machine.execute(statement.body)
    item = statement.items[index]

    def block(entered: Value) -> None:
        if item.optional_vars:
            machine.assign(item.optional_vars, entered)
        _execute_with(machine, statement, index + 1)

    control, opened, graph = machine.state.control, len(machine.state.contexts), machine.state.graph
    session = machine.state.default_session
    manager, jumps = _evaluate_manager(machine, item.context_expr, block)
    if jumps:
        return _one_of(machine, jumps)()
    machine.node = item.context_expr
    entered = machine.each(manager, partial(_enter, machine))
    machine.state.contexts.append(manager)
    has_switched = machine.state.graph is not graph
    has_opened = machine.state.default_session is not session
    try:
        if not any(isinstance(option, Instance) for option in options(manager)):
            return block(entered)
        jump = hold_exit(machine, partial(block, entered))
        machine.node = item.context_expr
        machine.each(manager, partial(_exit, machine))
        return jump()
    finally:
        machine.state.control = control
        del machine.state.contexts[opened:]
        if has_switched:
            machine.state.graph = graph
        if has_opened:
            machine.state.default_session = session


def _evaluate_manager(
    machine: Machine, node: ast.expr, block: Callable[[Value], None]
) -> tuple[Value, list[Jump]]:
    """A generator that is called right here runs the block at its `yield`."""
    here = (
        machine.frame,
        machine.scope,
        machine.action,
        machine.exits.returns,
        machine.exits.loop,
        machine.node,
    )
    jumps: list[Jump] = []

    def at_yield(entered: Value) -> None:
        there = (
            machine.frame,
            machine.scope,
            machine.action,
            machine.exits.returns,
            machine.exits.loop,
            machine.node,
        )
        (
            machine.frame,
            machine.scope,
            machine.action,
            machine.exits.returns,
            machine.exits.loop,
            machine.node,
        ) = here
        try:
            jumps.append(hold_exit(machine, partial(block, entered)))
        finally:
            (
                machine.frame,
                machine.scope,
                machine.action,
                machine.exits.returns,
                machine.exits.loop,
                machine.node,
            ) = there

    outer, machine.exits.entering = machine.exits.entering, (node, at_yield)
    try:
        return machine.evaluate(node), jumps
    finally:
        machine.exits.entering = outer


def _enter(machine: Machine, manager: Value) -> Value:
    if isinstance(manager, Handle):
        machine.trace.facts.entered.append((machine.site(), manager))
        enter = manager.enter or (lambda: None)
        return enter() or manager
    if isinstance(manager, Instance):
        return machine.call(machine.get_attribute(manager, "__enter__"), [])
    if isinstance(manager, Container):  # A generator that was called elsewhere.
        return either(machine.iterate(manager).every())
    return Unknown()


def _exit(machine: Machine, manager: Value) -> None:
    if isinstance(manager, Instance):
        machine.call(machine.get_attribute(manager, "__exit__"), [Argument(NONE)] * 3)


EXECUTORS: Executors = {
    ast.Raise: _execute_raise,
    ast.Try: _execute_try,
    ast.TryStar: _execute_try,
    ast.With: _execute_with,
}
