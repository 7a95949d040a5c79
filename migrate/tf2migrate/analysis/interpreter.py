"""Runs a program abstractly, from its entry."""

from __future__ import annotations

import ast
import sys
from collections.abc import Sequence

from tf2migrate.analysis import (
    access,
    calls,
    container_methods,
    containers,
    exits,
    expressions,
    imports,
    loops,
    operators,
    statements,
)
from tf2migrate.analysis.call import Call
from tf2migrate.analysis.finder import ModuleFinder
from tf2migrate.analysis.machine import MOST_EFFORT, Machine
from tf2migrate.analysis.trace import Action, Frame, Refusal
from tf2migrate.analysis.values import (
    Argument,
    Const,
    Scope,
    Unknown,
    Value,
)
from tf2migrate.source import SourceFile

_PYTHON_FRAMES = 12_000  # Each level of the program's calls takes some tens of ours.


class Interpreter(Machine):
    """A machine with Python's own meaning for each operation."""

    evaluators = expressions.EVALUATORS
    executors = statements.EXECUTORS | loops.EXECUTORS | exits.EXECUTORS | imports.EXECUTORS

    iterate = containers.iterate
    entries = containers.entries
    piece = containers.piece
    extend = containers.extend
    scramble = containers.scramble
    container_method = container_methods.container_method
    get_attribute = access.get_attribute
    set_attribute = access.set_attribute
    note_stored = access.note_stored
    binary = operators.binary
    truth = operators.truth
    assign = statements.assign
    worth_unrolling = loops.worth_unrolling
    until_error = exits.until_error
    call = calls.call
    call_library = calls.call_library

    def evaluate(self, node: ast.expr) -> Value:
        if self.effort < MOST_EFFORT:  # A call less for each expression.
            self.effort += 1
        else:
            self.spend()
        outer, self.node = self.node, node
        try:
            evaluator = self.evaluators.get(type(node))
            return evaluator(self, node) if evaluator else Unknown()
        except Refusal as refusal:
            return self.go_past(refusal)
        finally:
            self.node = outer

    def execute(self, body: Sequence[ast.stmt]) -> None:
        outer, node = getattr(self, "action", None), getattr(self, "node", None)
        for statement in body:
            parent = outer if outer and not outer.end else None
            self.executed.add(statement)
            self.action = Action(
                statement, self.frame, parent, self.tick(), self.guards, self.repeating
            )
            action, self.node = self.action, statement
            self.spend()
            self.trace.actions.append(action)
            try:
                if executor := self.executors.get(type(statement)):
                    executor(self, statement)
            except Refusal as refusal:
                self.go_past(refusal)
            finally:
                action.end = self.tick()
                self.action, self.node = outer or action, node or statement

    def run(self, entry: str, finder: ModuleFinder) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))
        self.modules.finder = finder
        if self.trace.modules:  # An earlier run's graph was that of another process.
            self.state.graph = Unknown("the default graph")
        imports.run_module(self, entry, "__main__")

    def dry_run(self, source: SourceFile, node: ast.expr, name: str) -> Call:
        """Show a rule a call or a constant in code that never ran, where nothing is known."""
        self.frame = Frame(source.tree, source, None)
        self.scope = self.frame.scope = Scope(self.frame)
        self.action = Action(ast.Pass(), self.frame, None, 0, (), False)
        self.node, self.is_dry_run = node, True
        if not isinstance(node, ast.Call):
            access.external(self, name)
            return self.trace.calls[0]

        def argument(given: ast.expr, keyword: str | None) -> Argument:
            known = Const(given.value) if isinstance(given, ast.Constant) else Unknown()
            return Argument(known, "*" if isinstance(given, ast.Starred) else keyword, given)

        self.calling = [argument(given, None) for given in node.args]
        self.calling += [argument(given.value, given.arg or "**") for given in node.keywords]
        self.call_library(name, self.calling)
        return self.trace.calls[0]
