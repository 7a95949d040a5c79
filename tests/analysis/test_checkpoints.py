"""Going back to a checkpoint leaves no sign of what came after it."""

import ast
from contextlib import contextmanager, suppress
from unittest import mock

import pytest

from idioms import SUPPORTED
from running import conversion_of
from tf2migrate.analysis.checkpoint import Checkpoint
from tf2migrate.analysis.interpreter import Interpreter
from tf2migrate.analysis.machine import PathEnd


@contextmanager
def each_statement_twice():
    """Each at the top of a module is first run and taken back, together with all that follow."""
    execute = Interpreter.execute

    def twice(machine, body):
        is_top = isinstance(machine.frame.node, ast.Module) and body is machine.frame.node.body
        if not is_top or not machine.can_go_back:
            return execute(machine, body)
        for number, statement in enumerate(body):
            checkpoint = Checkpoint(machine)
            with suppress(PathEnd):
                execute(machine, body[number:])
            checkpoint.restore()
            execute(machine, [statement])

    with mock.patch.object(Interpreter, "execute", twice):
        yield


@pytest.mark.parametrize("name", list(SUPPORTED)[::7])
def test_code_that_is_taken_back_changes_nothing(name):
    expected = conversion_of(SUPPORTED[name])
    with each_statement_twice():
        assert conversion_of(SUPPORTED[name]) == expected
