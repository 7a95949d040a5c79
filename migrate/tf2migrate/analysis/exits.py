"""Blocks that run code as they are left: `try`, and `with` on any kind of context manager."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial

from tf2migrate.analysis.machine import Junction, PathEnd
from tf2migrate.analysis.statements import Returned, Statements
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


class Exits(Statements):
    catching: tuple[tuple[ast.Try, Junction], ...] = ()  # The open `try` bodies.
    entering: tuple[ast.expr, Callable[[Value], None]] | None = None  # A `with` item, its block.

    def hold_exit(self, block: Callable[[], None]) -> Jump:
        """Run a block, but put off the `return`, `break` or `continue` that leaves it."""
        outer = self.returns, self.loop
        ends, returns, skips, breaks = ways = [self.junction() for _ in range(4)]
        self.returns, self.loop = returns, self.loop and (skips, breaks)
        try:
            block()
            if not any(way.outcomes for way in ways):
                return lambda: None
            self.arrive(ends)
        except Returned as returned:
            self.arrive(returns, returned.value)
        except PathEnd:
            if not any(way.outcomes for way in ways):
                return self.stop
        finally:
            self.returns, self.loop = outer
        jumps: list[Jump] = [
            lambda: None,
            partial(self.leave_function, either(returns.values)),
            partial(self.leave_turn, is_last=False),
            partial(self.leave_turn, is_last=True),
        ]
        self.close(Junction(ends.mark, ends.depth, [o for way in ways for o in way.outcomes]))
        return self._one_of([jump for jump, way in zip(jumps, ways, strict=True) if way.outcomes])

    def _one_of(self, jumps: list[Jump]) -> Jump:
        def any_of_them() -> None:
            self.fork(jumps)

        return jumps[0] if len(jumps) == 1 else any_of_them

    def _execute_Raise(self, statement: ast.Raise) -> None:
        if statement.exc:
            self.evaluate(statement.exc)
        for block, failing in self.catching:
            if any(_may_catch(handler, statement.exc) for handler in block.handlers):
                self.arrive(failing)
                self.trace.facts.caught_errors.append((self.action, block))
        raise PathEnd

    def until_error(self, turn: Callable[[], None]) -> None:
        """Repeat a call, and go on with what it has changed by the time that it raises."""
        ended, outer = self.junction(), self.catching
        self.catching = (*outer, (_CATCHING_ALL, ended))
        try:
            self.repeat(turn)
        finally:
            self.catching = outer
        if ended.outcomes:
            self.arrive(ended)
            self.close(ended, widen=True)

    def _execute_Try(self, statement: ast.Try) -> None:
        if not statement.finalbody:
            return self._run_try(statement)
        jump = self.hold_exit(partial(self._run_try, statement))
        self.execute(statement.finalbody)
        return jump()

    _execute_TryStar = _execute_Try

    def _run_try(self, statement: ast.Try) -> None:
        def handle(handler: ast.ExceptHandler) -> None:
            if handler.name:
                self.bind_name(handler.name, Unknown("an exception"), handler)
            self.execute(handler.body)

        # A handler may start between any two statements of the body, or from a `raise`.
        failing, outer = self.junction(), self.catching
        self.arrive(failing)
        self.catching = (*outer, (statement, failing))
        try:
            with self.guarded(self.tick(), 0):
                for inner in statement.body:
                    self.execute([inner])
                    self.arrive(failing)
            finished = failing.outcomes[-1]
        except PathEnd:
            finished = None
        finally:
            self.catching = outer
        self.journal.roll_back(failing.mark)

        def succeed() -> None:
            if finished is None:
                raise PathEnd
            for cell, write in finished.items():
                self.journal.put(cell, write, self.tick())
            self.execute(statement.orelse)

        def fail() -> None:
            self.close(Junction(self.journal.mark(), 0, failing.outcomes, failing.values))
            self.fork([partial(handle, handler) for handler in statement.handlers])

        imports = all(isinstance(s, ast.Import | ast.ImportFrom) for s in statement.body)
        fallback = (imports and finished is not None) or tries_keywords(statement)
        self.fork([succeed] if fallback else [succeed, fail])

    def _execute_With(self, statement: ast.With, index: int = 0) -> None:
        if index == len(statement.items):
            return self.execute(statement.body)
        item = statement.items[index]

        def block(entered: Value) -> None:
            if item.optional_vars:
                self.assign(item.optional_vars, entered)
            self._execute_With(statement, index + 1)

        control, opened, graph = self.control, len(self.contexts), self.state.get("graph")
        manager, jumps = self._evaluate_manager(item.context_expr, block)
        if jumps:
            return self._one_of(jumps)()
        self.node = item.context_expr
        entered = self.each(manager, self._enter)
        self.contexts.append(manager)
        has_switched = self.state.get("graph") is not graph
        try:
            if not any(isinstance(option, Instance) for option in options(manager)):
                return block(entered)
            jump = self.hold_exit(partial(block, entered))
            self.node = item.context_expr
            self.each(manager, self._exit)
            return jump()
        finally:
            self.control = control
            del self.contexts[opened:]
            if has_switched:
                self.state["graph"] = graph

    def _evaluate_manager(
        self, node: ast.expr, block: Callable[[Value], None]
    ) -> tuple[Value, list[Jump]]:
        """A generator that is called right here runs the block at its `yield`."""
        here = self.frame, self.scope, self.action, self.returns, self.loop, self.node
        jumps: list[Jump] = []

        def at_yield(entered: Value) -> None:
            there = self.frame, self.scope, self.action, self.returns, self.loop, self.node
            self.frame, self.scope, self.action, self.returns, self.loop, self.node = here
            try:
                jumps.append(self.hold_exit(partial(block, entered)))
            finally:
                self.frame, self.scope, self.action, self.returns, self.loop, self.node = there

        outer, self.entering = self.entering, (node, at_yield)
        try:
            return self.evaluate(node), jumps
        finally:
            self.entering = outer

    def _enter(self, manager: Value) -> Value:
        if isinstance(manager, Handle):
            self.trace.facts.entered.append((self.site(), manager))
            enter: Callable[[], Value | None] = manager.info.get("enter", lambda: None)
            return enter() or manager
        if isinstance(manager, Instance):
            return self.call(self.get_attribute(manager, "__enter__"), [])
        if isinstance(manager, Container):  # A generator that was called elsewhere.
            return either(self.iterate(manager).every())
        return Unknown()

    def _exit(self, manager: Value) -> None:
        if isinstance(manager, Instance):
            self.call(self.get_attribute(manager, "__exit__"), [Argument(NONE)] * 3)
