"""Calls of the project's own functions, and of whatever lies outside it."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial

from tf2migrate.analysis.access import without_words
from tf2migrate.analysis.call import Call
from tf2migrate.analysis.classes import find_in_class
from tf2migrate.analysis.containers import feasible, look_up, set_item, single
from tf2migrate.analysis.graph import nodes_in
from tf2migrate.analysis.imports import import_by_name
from tf2migrate.analysis.instances import instantiate
from tf2migrate.analysis.machine import Machine, PathEnd
from tf2migrate.analysis.outside import call_back, call_outside
from tf2migrate.analysis.recall import recalled
from tf2migrate.analysis.statements import Returned
from tf2migrate.analysis.syntax import bindings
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
    options,
)

DEEPEST_CALLS = 60
_DEEPEST_UNSURE_RECURSION = 2
_DEEPEST_PLAIN_RECURSION = 5  # Of one that computes only Python values.


def call(machine: Machine, callee: Value, arguments: list[Argument]) -> Value:
    if isinstance(callee, Choice):
        callees = machine.without_settings(without_words(callee))
        usable = either([one for one in callees if _may_take(one, arguments)] or callees)
        return machine.each(
            feasible(machine, usable), lambda option: machine.call(option, arguments)
        )
    if isinstance(callee, Function) and callee.cache:
        return _call_cached(machine, callee, callee.cache, arguments)
    if isinstance(callee, Function):
        follow = partial(_call_function, machine, callee, arguments)
        return recalled(machine, callee, arguments, follow)
    if isinstance(callee, Method):
        if isinstance(callee.function, External):
            return machine.call_library(callee.function.name, arguments, callee.receiver)
        return machine.call(callee.function, [Argument(callee.receiver), *arguments])
    if isinstance(callee, Class):
        if hook := callee.meta and find_in_class(callee.meta, "__call__"):
            return machine.call(Method(machine.read(hook), callee), arguments)
        return instantiate(machine, callee, arguments)
    if isinstance(callee, Partial):
        overridden = {argument.keyword for argument in arguments} - {None}
        fixed = [replace(a, node=None) for a in callee.arguments if a.keyword not in overridden]
        merged = sorted([*fixed, *arguments], key=lambda argument: bool(argument.keyword))
        return machine.call(callee.function, merged)
    if isinstance(callee, Native):
        return callee.run(arguments)
    if isinstance(callee, Instance):
        return machine.call(machine.get_attribute(callee, "__call__"), arguments)
    if isinstance(callee, Handle):
        return machine.call_library(f"{callee.kind}.__call__", arguments, callee)
    if isinstance(callee, External):
        return machine.call_library(callee.name, arguments)
    return call_outside(machine, "object.__call__", arguments, callee)


def _may_take(callee: Value, arguments: list[Argument]) -> bool:
    """Not so where Python would raise a TypeError, as for most of what `getattr` may pick."""
    named = {argument.keyword for argument in arguments if argument.keyword}
    if not isinstance(callee, Function) or named & {"*", "**"}:
        return True
    given, count = callee.node.args, len(arguments) - len(named)
    ordered = [parameter.arg for parameter in (*given.posonlyargs, *given.args)]
    others = {*ordered[count:], *(parameter.arg for parameter in given.kwonlyargs)}
    fits = (count <= len(ordered) or given.vararg) and (named <= others or given.kwarg)
    return bool(fits) and others <= named | callee.defaults.keys()


def call_library(
    machine: Machine, name: str, arguments: list[Argument], receiver: Value | None = None
) -> Value:
    if name in ("builtins.__import__", "importlib.import_module"):
        return import_by_name(machine, name, arguments)
    if (handler := machine.library.handler(name)) is None:
        return call_outside(machine, name, arguments, receiver)
    if name.startswith("tf."):
        machine.meetings += 1
    call = Call(machine, name, arguments, receiver)
    call.written = _is_written_out(machine, arguments)
    machine.trace.calls.append(call)
    try:
        call.result = handler(call) or NONE
    except Refusal as refusal:
        call.result = machine.go_past(refusal)
        call_back(machine, [argument.value for argument in arguments], REFUSED)
    return call.result


def _is_written_out(machine: Machine, arguments: list[Argument]) -> bool:
    """Whether the expression at hand is this very call, not one that leads to it."""
    if not isinstance(machine.node, ast.Call):
        return isinstance(machine.node, ast.Compare | ast.Subscript)
    return machine.calling is arguments


def _call_cached(
    machine: Machine, function: Function, cache: Container, arguments: list[Argument]
) -> Value:
    key = Const(tuple((argument.keyword, argument.value) for argument in arguments))
    found, is_sure = look_up(machine, cache, key)
    if not is_sure:
        found.append(_call_function(machine, function, arguments))
        if not isinstance(found[-1], PLAIN):
            set_item(machine, cache, key, found[-1])
    return either(found)


def _call_function(machine: Machine, function: Function, arguments: list[Argument]) -> Value:
    stack = list(machine.frame.stack())
    if machine.guards and any(frame.node is function.node for frame in stack):
        arguments = [_without_missing(argument) for argument in arguments]
    if _is_covered(machine, function, stack):
        machine.shortcuts += 1
        if not any(nodes_in(argument.value) for argument in arguments):
            # Objects that the base case returns stand for those of the deeper calls.
            bases = machine.exits.returns.values if machine.frame.node is function.node else []
            objects = [value for value in bases if isinstance(value, Instance)]
            return either(objects) if objects else Unknown("the result of a recursion")
        raise PathEnd  # The shallower calls already cover what this one would build.
    if len(stack) > DEEPEST_CALLS:
        raise machine.refuse(
            f"Calls nest more than {DEEPEST_CALLS} deep here. Replace the recursion by a loop.",
            "limit",
        )
    if function.node not in machine.known_bindings:
        machine.known_bindings[function.node] = bindings(function.node)
    names = machine.known_bindings[function.node]
    site = machine.site()
    frame = Frame(function.node, function.source, site, function, start=site.time)
    frame.scope = Scope(frame, function.closure, names.local_names, names.global_names)
    if function.owner and function.flavour != "staticmethod" and arguments:
        frame.receiver = arguments[0].value
    if names.is_generator and machine.exits.entering and machine.exits.entering[0] is machine.node:
        frame.scope.at_yield = machine.exits.entering[1]
    machine.trace.frames.append(frame)
    saved = (machine.frame, machine.scope, machine.exits.returns, machine.exits.loop, machine.node)
    mark = machine.journal.mark()
    _bind_parameters(machine, frame.scope, function, arguments)
    machine.frame, machine.scope, machine.exits.loop = frame, frame.scope, None
    try:
        nodes, reads = len(machine.trace.nodes), len(machine.trace.reads)
        with machine.deferred(names.is_generator and not frame.scope.at_yield):
            frame.result = _run_body(machine, function, names.is_generator)
        if names.is_generator and len(machine.trace.nodes) > nodes and machine.must_follow_tensors:
            made = frame.result, machine.trace.reads[reads:]
            machine.trace.facts.building_generators.append(made)
        return frame.result
    finally:
        frame.end = machine.tick()
        machine.journal.forget(mark, frame.scope)
        machine.frame, machine.scope, machine.exits.returns, machine.exits.loop, machine.node = (
            saved
        )


def _without_missing(argument: Argument) -> Argument:
    """A walk over a tree never goes on to the children of a leaf."""
    given = options(argument.value)
    found = [one for one in given if not getattr(one, "is_missing", False)]
    if not found:
        raise PathEnd
    return argument if len(found) == len(given) else replace(argument, value=either(found))


def _is_covered(machine: Machine, function: Function, stack: list[Frame]) -> bool:
    """Whether a recursion has gone deep enough to show all that it can do."""
    again = [frame.caller for frame in stack if frame.node is function.node and frame.caller]
    if len(again) < _DEEPEST_UNSURE_RECURSION:
        return False
    if again[-1].action.guards != machine.guards or machine.exits.returns.outcomes:
        return True
    builds = bool(machine.trace.nodes) and machine.trace.nodes[-1].site.time > again[-1].time
    can_stop = any(isinstance(node, ast.If | ast.IfExp) for node in ast.walk(function.node))
    return can_stop and not builds and len(again) > _DEEPEST_PLAIN_RECURSION


def _run_body(machine: Machine, function: Function, is_generator: bool) -> Value:
    if isinstance(function.node, ast.Lambda):
        return machine.evaluate(function.node.body)
    produced = machine.sequence("iterator", ()) if is_generator else None
    if produced:
        machine.write(machine.scope.cell("<yielded>"), produced)
    junction = machine.exits.returns = machine.junction()
    try:
        machine.execute(function.node.body)
        if not junction.outcomes:
            return produced or NONE
        machine.arrive(junction)
    except Returned as returned:
        return produced or returned.value
    except PathEnd:
        pass
    result = machine.close(junction)
    return produced or result


def _as_option(machine: Machine, default: Value | None) -> Value | None:
    """A library's user can set whatever the library hands on with `**`."""
    is_handed_on = any(keyword.arg is None for keyword in getattr(machine.node, "keywords", ()))
    if machine.is_speculating and is_handed_on and isinstance(default, Const):
        return Const(default.value, setting=isinstance(default.value, str | bool))
    return default


def _bind_parameters(
    machine: Machine, scope: Scope, function: Function, arguments: list[Argument]
) -> None:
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
            default = _as_option(machine, function.defaults.get(parameter.arg))
            value = either([*loose["*"], *loose["**"], *([default] if default else [])])
            value = single(machine, value) if loose["*"] else value
        machine.write(scope.cell(parameter.arg), value, parameter)
    if given.vararg:
        rest = Items(tuple(plain[len(ordered) :]), either(loose["*"]) if loose["*"] else None)
        machine.write(scope.cell(given.vararg.arg), machine.sequence("tuple", rest), given.vararg)
    if given.kwarg:
        entries = [Entry(Const(name), value) for name, value in named.items()]
        entries += [Entry(Unknown(), value, certain=False) for value in loose["**"]]
        machine.write(scope.cell(given.kwarg.arg), machine.table(entries), given.kwarg)
