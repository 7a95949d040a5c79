"""Arithmetic, comparison and truth."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

from tf2migrate.analysis.containers import concatenate, contains
from tf2migrate.analysis.graph import Node, Role, Trait, nodes_in
from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.sharing import holding
from tf2migrate.analysis.values import (
    NONE,
    PLAIN,
    Argument,
    Choice,
    Const,
    Container,
    Entries,
    External,
    Handle,
    Instance,
    Items,
    Unknown,
    Value,
    either,
    options,
    within,
)

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_METHODS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv"}
_METHODS |= {ast.MatMult: "matmul", ast.Pow: "pow", ast.RShift: "rshift", ast.BitOr: "or"}
_SET_OPERATORS = (ast.Sub, ast.BitOr, ast.BitAnd, ast.BitXor)
_LONGEST_REPEAT = 64
TYPE_OF_TENSORS = "<one of TensorFlow's classes>"
_TYPES = {f"builtins.{name}" for name in ("list", "tuple", "dict", "int", "float", "str")}
_TYPES |= {TYPE_OF_TENSORS, "numpy.ndarray"}


def fold(function: Callable[..., Any], *values: Value) -> Value | None:
    """`function` of known scalars, where they are all known and it succeeds."""
    known = [value.value for value in values if isinstance(value, Const)]
    if len(known) < len(values):
        return None
    try:
        result = function(*known)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None
    if not isinstance(result, bool | int | float | str | bytes):
        return None
    return Const(result, any(isinstance(v, Const) and v.setting for v in values))


def vague(*values: Value) -> Unknown:
    """What is computed from `values` in plain Python."""
    made = Unknown("computed when the program runs", scalar=True)
    for value in reversed(values):  # The first reason stays.
        for option in reversed(options(value)):
            if isinstance(option, Unknown):
                made.reason = option.reason
                made.array |= option.array
                made.dimension |= option.dimension
                made.scalar &= option.scalar
                made.fetched |= option.fetched
            elif not isinstance(option, Const):
                made.dimension |= is_shape(option)
                made.scalar = False
    return made


def is_shape(value: Value) -> bool:
    return isinstance(value, Handle) and value.kind == "Shape"


def _is_tensor(value: Value) -> bool:
    if isinstance(value, Choice):
        return any(isinstance(option, Node) for option in value.options)
    return isinstance(value, Node)


def _too_big(op: ast.AST, left: Value, right: Value) -> bool:
    if not (isinstance(left, Const) and isinstance(right, Const)):
        return False
    sizes = [abs(v) if isinstance(v, int) else 0 for v in (left.value, right.value)]
    sizes += [len(v) for v in (left.value, right.value) if isinstance(v, str | bytes)]
    return max(sizes) > (64 if isinstance(op, ast.Pow) else 1 << 16)


def show(machine: Machine, value: Value, node: ast.expr | None) -> None:
    """Note that `value`, written as `node`, is turned into text."""
    machine.look_into(value)
    if machine.consume(value):
        outer, machine.node = machine.node, node or machine.node
        machine.inspect(value, "text" if node else "text of a part")
        machine.node = outer


def binary(machine: Machine, op: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(op, ast.Mod) and isinstance(left, Const) and isinstance(left.value, str):
        show(machine, right, getattr(machine.node, "right", None))
        items = machine.iterate(right) if isinstance(right, Container) else Items((right,))
        text = fold(lambda form, *rest: form % rest, left, *items.known)
        return text if text and items.rest is None else Unknown("formatted text")
    if isinstance(left, PLAIN) and isinstance(right, PLAIN):
        if machine.trace.facts.axes and vague(left, right).dimension:
            size = machine.call_library("Dimension.__arithmetic__", [Argument(right)], left)
            if size != NONE:
                return size
        return _on_plain_values(machine, op, left, right)
    _tell_handles(machine, left, right)
    for owner, other, side in ((left, right, ""), (right, left, "r")):
        if isinstance(owner, Instance) and type(op) in _METHODS:
            method = machine.get_attribute(owner, f"__{side}{_METHODS[type(op)]}__")
            return machine.call(method, [Argument(other)])
    if (joined := _on_sequences(machine, op, left, right)) is not None:
        return joined
    if _is_tensor(left) or _is_tensor(right):
        return machine.make(Role.TENSOR, type(op).__name__, machine.consume(left, right))
    if isinstance(left, Choice) and any(isinstance(o, Container) for o in left.options):
        return machine.each(left, lambda option: machine.binary(op, option, right))
    if isinstance(right, Choice) and any(isinstance(o, Container) for o in right.options):
        return machine.each(right, lambda option: machine.binary(op, left, option))
    for operand in (left, right):
        machine.forbid_graph_values(operand, "a Python operator")
    return _on_plain_values(machine, op, left, right)


def _tell_handles(machine: Machine, *operands: Value) -> None:
    for option in (option for operand in operands for option in options(operand)):
        if isinstance(option, Handle) and machine.library.claims(f"{option.kind}.__operator__"):
            machine.call_library(f"{option.kind}.__operator__", [], option)


def _on_plain_values(machine: Machine, op: ast.operator, left: Value, right: Value) -> Value:
    # Python 2 may have divided integers, so a quotient is never trusted.
    python2 = isinstance(op, ast.Div) and machine.frame.source.was_python2
    if type(op) in _OPERATORS and not python2 and not _too_big(op, left, right):
        if folded := fold(_OPERATORS[type(op)], left, right):
            return folded
    made = vague(left, right)
    may_join = isinstance(op, ast.Add | ast.Mult | ast.BitOr) and not made.array
    return holding(made, left, right) if may_join else made


def _on_sequences(machine: Machine, op: ast.operator, left: Value, right: Value) -> Value | None:
    listed = [v for v in (left, right) if isinstance(v, Container) and v.kind != "dict"]
    if not listed:
        return None
    other = right if listed[0] is left else left
    if isinstance(other, Unknown) and other.array and not nodes_in(listed[0]):
        return vague(other)
    # A structured tensor may be a list, but then the sum is a list of the same tensors.
    if _is_tensor(other):
        return None
    if len(listed) == 2 and listed[0].kind == "set" and isinstance(op, _SET_OPERATORS):
        held = (*machine.iterate(left).every(), *machine.iterate(right).every())
        return machine.sequence("set", Items((), either(held, widen=True) if held else None))
    if isinstance(op, ast.Add):
        items = concatenate(machine.iterate(left), machine.iterate(right))
        return machine.sequence(listed[0].kind, items)
    if not isinstance(op, ast.Mult) or len(listed) == 2:
        return None
    items, count = machine.iterate(listed[0]), other.value if isinstance(other, Const) else None
    if isinstance(count, int) and not items.rest and count * len(items.known) < _LONGEST_REPEAT:
        return machine.sequence(listed[0].kind, items.known * count)
    return machine.sequence(listed[0].kind, Items((), either(items.every())))


def unary(machine: Machine, op: ast.unaryop, value: Value) -> Value:
    if isinstance(op, ast.Not):
        truth = machine.truth(value)
        return Unknown() if truth is None else Const(not truth)
    _tell_handles(machine, value)
    if _is_tensor(value):
        return machine.make(Role.TENSOR, type(op).__name__, machine.consume(value))
    return (type(op) in _OPERATORS and fold(_OPERATORS[type(op)], value)) or vague(value)


def compare(machine: Machine, op: ast.cmpop, left: Value, right: Value) -> Value:
    if isinstance(op, ast.In | ast.NotIn):
        if _is_tensor(left):
            machine.inspect(left, "identity")
            machine.call_library("Tensor.__in__", [Argument(right)], left)
        found = contains(machine, right, left)
        if found is None or _is_explored(machine, left):
            return Unknown()
        return Const(found is isinstance(op, ast.In))
    sides = (left, right)
    if any(isinstance(side, Unknown) and side.dimension for side in sides):
        if not any(map(_is_tensor, sides)):
            machine.call_library("Dimension.__compare__", [Argument(right)], left)
    if isinstance(op, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
        return _equality(machine, op, left, right)
    _tell_handles(machine, left, right)
    if _is_tensor(left) or _is_tensor(right):
        inputs = machine.consume(left, right)
        return machine.make(Role.TENSOR, type(op).__name__, inputs, Trait.NO_GRADIENT)
    return fold(_OPERATORS[type(op)], left, right) or vague(left, right)


def _equality(machine: Machine, op: ast.cmpop, left: Value, right: Value) -> Value:
    for value, other in ((left, right), (right, left)):
        if any(isinstance(option, Node | Handle) for option in options(value)):
            machine.inspect(value, "truth" if other == NONE else "identity")
    if isinstance(op, ast.Eq | ast.NotEq) and NONE not in (left, right):
        if _is_tensor(left) or _is_tensor(right):
            machine.call_library("Tensor.__eq__", [Argument(right)], left)
        for shape, other in ((left, right), (right, left)):
            if is_shape(shape) and NONE in within(other):
                machine.call_library("Shape.__eq__", [Argument(other)], shape)
    compare = _identical if isinstance(op, ast.Is | ast.IsNot) else _same
    answers = {compare(a, b) for a in options(left) for b in options(right)}
    if len(answers) > 1 or None in answers:
        return Unknown(array=vague(left, right).array)
    setting = any(isinstance(value, Const) and value.setting for value in (left, right))
    same = answers.pop() is isinstance(op, ast.Is | ast.Eq)
    return Const(same, setting and NONE not in (left, right))


def _is_explored(machine: Machine, value: Value) -> bool:
    explored = isinstance(value, Const) and value.setting and machine.explore_settings
    machine.settings_met += explored
    return explored


def truth(machine: Machine, value: Value) -> bool | None:
    if isinstance(value, Choice):
        answers = {machine.truth(option) for option in value.options}
        return answers.pop() if len(answers) == 1 else None
    if isinstance(value, Const):
        return None if _is_explored(machine, value) else bool(value.value)
    if isinstance(value, Container):
        content = machine.read(value.cell)
        if isinstance(content, Entries):
            return any(entry.certain for entry in content.known) or (
                None if content.known else False
            )
        assert isinstance(content, Items)
        return bool(content.known) or (None if content.rest else False)
    if isinstance(value, Node | Handle):
        machine.inspect(value, "truth")
        return True if isinstance(value, Handle) and not is_shape(value) else None
    return None if isinstance(value, Unknown | Instance) else True


def _identical(left: Value, right: Value) -> bool | None:
    are_constants = isinstance(left, Const) and isinstance(right, Const)
    return left == right if are_constants else _same(left, right)


def _same(left: Value, right: Value) -> bool | None:
    pair = (left, right)
    if isinstance(left, Const) and isinstance(right, Const):
        return bool(left.value == right.value)
    if any(isinstance(value, Unknown) for value in pair):
        return None
    if NONE in pair:
        return None if any(isinstance(v, Node) and v.has(Trait.MAYBE_NONE) for v in pair) else False
    if isinstance(left, External) and left == right:
        return None if left.name == TYPE_OF_TENSORS else True
    if all(isinstance(value, External) and value.name in _TYPES for value in pair):
        return False
    return None
