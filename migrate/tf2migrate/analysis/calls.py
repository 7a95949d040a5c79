"""Calls of the project's own functions and classes, and of whatever lies outside it."""

from __future__ import annotations

import ast
from dataclasses import replace

from tf2migrate.analysis.access import find_in_class, foreign_base, without_words
from tf2migrate.analysis.call import Call
from tf2migrate.analysis.exits import Exits
from tf2migrate.analysis.graph import nodes_in
from tf2migrate.analysis.machine import PathEnd
from tf2migrate.analysis.outside import call_back, call_outside
from tf2migrate.analysis.statements import Returned
from tf2migrate.analysis.syntax import Bindings, bindings
from tf2migrate.analysis.trace import Frame, Refusal
from tf2migrate.analysis.values import (
    NONE,
    PLAIN,
    REFUSED,
    Argument,
    Choice,
    Class,
    Const,
    Container,
    Entry,
    External,
    Function,
    Handle,
    Instance,
    Items,
    Method,
    Native,
    Partial,
    Scope,
    Unknown,
    Value,
    either,
)

DEEPEST_CALLS = 60
_DEEPEST_UNSURE_RECURSION = 2
_DEEPEST_PLAIN_RECURSION = 5  # Of one that computes only Python values.


class Calls(Exits):
    known_bindings: dict[ast.AST, Bindings]

    def call(self, callee: Value, arguments: list[Argument]) -> Value:
        if isinstance(callee, Choice):
            usable = either(self.without_settings(without_words(callee)))
            return self.each(self.feasible(usable), lambda option: self.call(option, arguments))
        if isinstance(callee, Function) and callee.cache:
            return self._call_cached(callee, callee.cache, arguments)
        if isinstance(callee, Function):
            return self._call_function(callee, arguments)
        if isinstance(callee, Method):
            if isinstance(callee.function, External):
                return self.call_library(callee.function.name, arguments, callee.receiver)
            return self.call(callee.function, [Argument(callee.receiver), *arguments])
        if isinstance(callee, Class):
            if hook := callee.meta and find_in_class(callee.meta, "__call__"):
                return self.call(Method(self.read(hook), callee), arguments)
            return self.instantiate(callee, arguments)
        if isinstance(callee, Partial):
            overridden = {argument.keyword for argument in arguments} - {None}
            fixed = [replace(a, node=None) for a in callee.arguments if a.keyword not in overridden]
            merged = sorted([*fixed, *arguments], key=lambda argument: bool(argument.keyword))
            return self.call(callee.function, merged)
        if isinstance(callee, Native):
            return callee.run(arguments)
        if isinstance(callee, Instance):
            return self.call(self.get_attribute(callee, "__call__"), arguments)
        if isinstance(callee, Handle):
            return self.call_library(f"{callee.kind}.__call__", arguments, callee)
        if isinstance(callee, External):
            return self.call_library(callee.name, arguments)
        return call_outside(self, "object.__call__", arguments, callee)

    def call_library(
        self, name: str, arguments: list[Argument], receiver: Value | None = None
    ) -> Value:
        if (handler := self.library.handler(name)) is None:
            return call_outside(self, name, arguments, receiver)
        if name.startswith("tf."):
            self.meetings += 1
        call = Call(self, name, arguments, receiver)
        call.written = self._is_written_out(arguments)
        self.trace.calls.append(call)
        try:
            call.result = handler(call) or NONE
        except Refusal as refusal:
            call.result = self.go_past(refusal)
            call_back(self, [argument.value for argument in arguments], REFUSED)
        return call.result

    def _is_written_out(self, arguments: list[Argument]) -> bool:
        """Whether the expression at hand is this very call, not one that leads to it."""
        if not isinstance(self.node, ast.Call):
            return isinstance(self.node, ast.Compare | ast.Subscript)
        return self.calling is arguments

    def instantiate(self, cls: Class, arguments: list[Argument]) -> Value:
        def start(made: Value) -> Value:
            if isinstance(made, Instance) and made.of and cls in made.of.ancestry:
                if find_in_class(cls, "__init__") or not self._fill_fields(made, cls, arguments):
                    self.call(self.get_attribute(made, "__init__"), arguments)
            return made

        base = foreign_base(cls)
        own = find_in_class(cls, "__new__") if not base or isinstance(base, Native) else None
        if own:
            return self.each(self.call(self.read(own), [Argument(cls), *arguments]), start)
        return start(self.allocate(cls, arguments))

    def allocate(self, cls: Class, arguments: list[Argument]) -> Value:
        if isinstance(base := foreign_base(cls), Native):  # A named tuple.
            made = base.run(arguments)
            if isinstance(made, Container):
                made.of = cls
            return made
        instance = Instance(cls, self.action, self.guards, made_by=self.node)
        self.trace.facts.instances.append(instance)
        return instance

    def _fill_fields(self, instance: Instance, cls: Class, arguments: list[Argument]) -> bool:
        """Construct a dataclass or a typed named tuple."""
        fields = [
            statement.target.id
            for statement in cls.node.body
            if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
        ]
        for field, argument in zip(fields, arguments, strict=False):
            self.store_attribute(instance, argument.keyword or field, argument.value, self.node)
        for field in (field for field in fields if field not in instance.cells):
            cell = find_in_class(cls, field)
            if any(argument.keyword in ("*", "**") for argument in arguments):
                self.store_attribute(instance, field, Unknown("set by name"), self.node)
            elif cell and cell.current and isinstance(make := cell.current.value, Native):
                self.store_attribute(instance, field, make.run([]), self.node)
        if fields and find_in_class(cls, "__post_init__"):
            self.call(self.get_attribute(instance, "__post_init__"), [])
        return bool(fields)

    def _call_cached(
        self, function: Function, cache: Container, arguments: list[Argument]
    ) -> Value:
        key = Const(tuple((argument.keyword, argument.value) for argument in arguments))
        found, is_sure = self.look_up(cache, key)
        if not is_sure:
            found.append(self._call_function(function, arguments))
            if not isinstance(found[-1], PLAIN):
                self.set_item(cache, key, found[-1])
        return either(found)

    def _call_function(self, function: Function, arguments: list[Argument]) -> Value:
        stack = list(self.frame.stack())
        if self._is_covered(function, stack):
            if not any(nodes_in(argument.value) for argument in arguments):
                # Objects that the base case returns stand for those of the deeper calls.
                bases = self.returns.values if self.frame.node is function.node else []
                objects = [value for value in bases if isinstance(value, Instance)]
                return either(objects) if objects else Unknown("the result of a recursion")
            raise PathEnd  # The shallower calls already cover what this one would build.
        if len(stack) > DEEPEST_CALLS:
            raise self.refuse(
                f"Calls nest more than {DEEPEST_CALLS} deep here. Replace the recursion by a loop.",
                "limit",
            )
        if function.node not in self.known_bindings:
            self.known_bindings[function.node] = bindings(function.node)
        names = self.known_bindings[function.node]
        frame = Frame(function.node, function.source, self.site(), function)
        frame.scope = Scope(frame, function.closure, names.local_names, names.global_names)
        if function.owner and function.flavour != "staticmethod" and arguments:
            frame.receiver = arguments[0].value
        if names.is_generator and self.entering and self.entering[0] is self.node:
            frame.scope.at_yield = self.entering[1]
        self.trace.frames.append(frame)
        saved = (self.frame, self.scope, self.returns, self.loop, self.node)
        mark = self.journal.mark()
        self._bind_parameters(frame.scope, function, arguments)
        self.frame, self.scope, self.loop = frame, frame.scope, None
        try:
            nodes, reads = len(self.trace.nodes), len(self.trace.reads)
            with self.deferred(names.is_generator and not frame.scope.at_yield):
                frame.result = self._run_body(function, names.is_generator)
            if names.is_generator and len(self.trace.nodes) > nodes and self.must_follow_tensors:
                made = frame.result, self.trace.reads[reads:]
                self.trace.facts.building_generators.append(made)
            return frame.result
        finally:
            frame.end = self.tick()
            self.journal.forget(mark, frame.scope)
            self.frame, self.scope, self.returns, self.loop, self.node = saved

    def _is_covered(self, function: Function, stack: list[Frame]) -> bool:
        """Whether a recursion has gone deep enough to show all that it can do."""
        again = [frame.caller for frame in stack if frame.node is function.node and frame.caller]
        if len(again) < _DEEPEST_UNSURE_RECURSION:
            return False
        if again[-1].action.guards != self.guards or self.returns.outcomes:
            return True
        builds = bool(self.trace.nodes) and self.trace.nodes[-1].site.time > again[-1].time
        can_stop = any(isinstance(node, ast.If | ast.IfExp) for node in ast.walk(function.node))
        return can_stop and not builds and len(again) > _DEEPEST_PLAIN_RECURSION

    def _run_body(self, function: Function, is_generator: bool) -> Value:
        if isinstance(function.node, ast.Lambda):
            return self.evaluate(function.node.body)
        produced = self.sequence("iterator", ()) if is_generator else None
        if produced:
            self.write(self.scope.cell("<yielded>"), produced)
        junction = self.returns = self.junction()
        try:
            self.execute(function.node.body)
            if not junction.outcomes:
                return produced or NONE
            self.arrive(junction)
        except Returned as returned:
            return produced or returned.value
        except PathEnd:
            pass
        result = self.close(junction)
        return produced or result

    def _as_option(self, default: Value | None) -> Value | None:
        """A library's user can set whatever the library hands on with `**`."""
        is_handed_on = any(keyword.arg is None for keyword in getattr(self.node, "keywords", ()))
        if self.is_speculating and is_handed_on and isinstance(default, Const):
            return Const(default.value, setting=isinstance(default.value, str | bool))
        return default

    def _bind_parameters(self, scope: Scope, function: Function, arguments: list[Argument]) -> None:
        given = function.node.args
        ordered = [*given.posonlyargs, *given.args]
        plain = [argument.value for argument in arguments if not argument.keyword]
        loose = {mark: [a.value for a in arguments if a.keyword == mark] for mark in ("*", "**")}
        named = {a.keyword: a.value for a in arguments if a.keyword and a.keyword not in loose}
        for index, parameter in enumerate([*ordered, *given.kwonlyargs]):
            if index < min(len(plain), len(ordered)):
                value = plain[index]
            elif parameter.arg in named:
                value = named.pop(parameter.arg)
            else:
                default = self._as_option(function.defaults.get(parameter.arg))
                value = either([*loose["*"], *loose["**"], *([default] if default else [])])
                value = self.single(value) if loose["*"] else value
            self.write(scope.cell(parameter.arg), value, parameter)
        if given.vararg:
            rest = Items(tuple(plain[len(ordered) :]), either(loose["*"]) if loose["*"] else None)
            self.write(scope.cell(given.vararg.arg), self.sequence("tuple", rest), given.vararg)
        if given.kwarg:
            entries = [Entry(Const(name), value) for name, value in named.items()]
            entries += [Entry(Unknown(), value, certain=False) for value in loose["**"]]
            self.write(scope.cell(given.kwarg.arg), self.table(entries), given.kwarg)
