"""Runs a program abstractly, from its entry."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Collection
from contextlib import suppress

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.imports import Imports, ModuleFinder
from tf2migrate.analysis.machine import Library, PathEnd
from tf2migrate.analysis.syntax import parameters
from tf2migrate.analysis.trace import Action, Frame, Trace
from tf2migrate.analysis.values import (
    Argument,
    Class,
    Const,
    Function,
    Method,
    Scope,
    Unknown,
    Value,
)
from tf2migrate.source import SourceFile

_PYTHON_FRAMES = 12_000  # Each level of the program's calls takes some tens of ours.


class Interpreter(Imports):
    def __init__(
        self,
        library: Library,
        load: Callable[[str], SourceFile],
        trace: Trace,
        explore_settings: bool = True,
    ) -> None:
        super().__init__(library, trace, explore_settings)
        self._load = load
        self.known_bindings, self.loaded = {}, {}
        self.returns = self.junction()

    def load_source(self, path: str) -> SourceFile:
        return self._load(path)

    def run(self, entry: str, finder: ModuleFinder) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))
        self.finder = finder
        self.run_module(entry, "__main__")

    def call_unreached(self, wanted: Collection[ast.AST]) -> None:
        """Call functions that the entry does not, as a later user of the program might."""
        for node in wanted:
            if any(frame.node is node for frame in self.trace.frames):
                continue
            for callee in self._callables_for(node):
                function = callee.function if isinstance(callee, Method) else callee
                assert isinstance(function, Function)
                names = parameters(function.node)[isinstance(callee, Method) :]
                given = [Argument(self._guess(name), name) for name in names]
                start = self.tick()
                call = ast.copy_location(ast.Pass(), node)
                self.frame = function.closure.module().frame
                self.action = Action(call, self.frame, None, start, (), False)
                self.node = call
                with suppress(PathEnd):
                    self.fork([lambda c=callee, g=given: self.call(c, g), lambda: None])  # type: ignore[misc]
                self.action.end = self.tick()

    def dry_run(self, source: SourceFile, node: ast.expr, name: str) -> Call:
        """Show a rule a call or a constant in code that never ran, where nothing is known."""
        self.frame = Frame(source.tree, source, None)
        self.scope = self.frame.scope = Scope(self.frame)
        self.action = Action(ast.Pass(), self.frame, None, 0, (), False)
        self.node, self.is_dry_run = node, True
        if not isinstance(node, ast.Call):
            self.external(name)
            return self.trace.calls[0]

        def argument(given: ast.expr, keyword: str | None) -> Argument:
            known = Const(given.value) if isinstance(given, ast.Constant) else Unknown()
            return Argument(known, "*" if isinstance(given, ast.Starred) else keyword, given)

        self.calling = [argument(given, None) for given in node.args]
        self.calling += [argument(given.value, given.arg or "**") for given in node.keywords]
        self.call_library(name, self.calling)
        return self.trace.calls[0]

    def _guess(self, parameter: str) -> Value:
        session: Value | None = self.state.get("session")
        if session and "sess" in parameter.lower():
            return session
        return Unknown(f"the parameter `{parameter}` of a function that nothing calls")

    def _callables_for(self, node: ast.AST) -> list[Value]:
        name = getattr(node, "name", "")
        found: list[Value] = []
        for instance in self.trace.fact("instances"):
            cls = instance.of
            for ancestor in cls.ancestry if isinstance(cls, Class) else ():
                if isinstance(ancestor, Class) and node in ancestor.node.body:
                    write = ancestor.scope.cell(name).current
                    if write and isinstance(write.value, Function):
                        found.append(Method(write.value, instance))
        for frame in self.trace.modules:
            write = frame.scope.cell(name).current
            if write and isinstance(write.value, Function) and write.value.node is node:
                found.append(write.value)
        return list(dict.fromkeys(found))
