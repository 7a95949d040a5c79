"""Statements that assign, define, branch or jump."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
from functools import lru_cache, partial
from typing import cast

from tf2migrate.analysis.classes import defines
from tf2migrate.analysis.containers import (
    delete_item,
    may_leave_out,
    set_item,
    single,
    unpack,
)
from tf2migrate.analysis.expressions import (
    branch,
    function_of,
    global_by_name,
    tested,
    written_name,
)
from tf2migrate.analysis.graph import Node, Role, Trait, nodes_in
from tf2migrate.analysis.machine import Executors, Machine, PathEnd
from tf2migrate.analysis.sharing import change_content, sharing
from tf2migrate.analysis.syntax import blocks
from tf2migrate.analysis.values import (
    NONE,
    PLAIN,
    Argument,
    Choice,
    Class,
    Const,
    Container,
    External,
    Function,
    Instance,
    Items,
    Member,
    Scope,
    Unknown,
    Value,
    either,
    options,
)

_OF_SETTINGS = re.compile("conf|param|option|setting|args|flags", re.IGNORECASE)
_IADD = "__iadd__"
_LIST_EDITS = ("append", "extend", "insert", "pop", "reverse")


class Returned(Exception):
    """A return on the only path, which needs no join."""

    def __init__(self, value: Value) -> None:
        self.value = value


@lru_cache(maxsize=4096)
def _is_choice(node: ast.expr) -> bool:
    """Whether it gives a truth value or a word from outside, which later tests will agree on."""
    if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
        return "sys.argv" in ast.unparse(node.value)
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).endswith(("environ.get", "getenv", "getboolean", "exists"))
    return isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), ast.Not)


def assign(machine: Machine, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        bind_name(machine, target.id, value, target)
    elif isinstance(target, ast.Attribute):
        machine.set_attribute(machine.evaluate(target.value), target.attr, value, target)
    elif isinstance(target, ast.Subscript):
        owner = machine.evaluate(target.value)
        set_item(machine, owner, machine.evaluate(target.slice), value, target.slice)
    elif isinstance(target, ast.Tuple | ast.List):
        if any(isinstance(element, ast.Starred) for element in target.elts):
            values = _unpack_with_star(machine, target.elts, machine.iterate(value))
        else:
            values = unpack(machine, value, len(target.elts))
        for element, item in zip(target.elts, values, strict=True):
            machine.assign(element, item)
    elif isinstance(target, ast.Starred):
        machine.assign(target.value, value)


def _unpack_with_star(machine: Machine, targets: list[ast.expr], items: Items) -> list[Value]:
    star = next(i for i, target in enumerate(targets) if isinstance(target, ast.Starred))
    after, known = len(targets) - star - 1, items.known
    if len(known) >= star + after and not (items.rest and after):
        end = len(known) - after
        middle = machine.sequence("list", Items(known[star:end], items.rest))
        return [*known[:star], middle, *known[end:]]
    may_leave_out(machine, items)
    item = either(items.every(), widen=True)
    named = [single(machine, item) for _ in range(star + after)]
    return [*named[:star], machine.sequence("list", Items((), item)), *named[star:]]


def bind_name(machine: Machine, name: str, value: Value, target: ast.AST) -> None:
    scope = machine.scope.module() if name in machine.scope.global_names else machine.scope
    while scope.parent and scope.local_names is not None and name not in scope.local_names:
        scope = scope.parent
    machine.write(scope.cell(name), value, target)


def _execute_expr(machine: Machine, statement: ast.Expr) -> None:
    machine.evaluate(statement.value)


def _execute_assign(machine: Machine, statement: ast.Assign) -> None:
    value = _callee_by_name(machine, statement) or machine.evaluate(statement.value)
    is_literal = isinstance(statement.value, ast.Constant) and _holds_settings(machine, statement)
    if is_literal and isinstance(value, Const) and isinstance(value.value, str | bool):
        value = Const(value.value, setting=True)
    if isinstance(value, Unknown) and not machine.repeating and _is_choice(statement.value):
        value = replace(value, is_flag=not value.array)
    if isinstance(value, Node) and _is_edited_as_list(machine, value, statement.targets[0]):
        value = machine.sequence("list", machine.iterate(value))
    for target in statement.targets:
        machine.assign(target, value)


def _holds_settings(machine: Machine, statement: ast.stmt) -> bool:
    """Whether it stands in a module, or in the body of a class such as `Config`."""
    if not machine.scope.is_class:
        return machine.scope.parent is None
    return bool(_OF_SETTINGS.search(getattr(machine.frame.source.parents[statement], "name", "")))


def _is_edited_as_list(machine: Machine, tensors: Node, target: ast.expr) -> bool:
    """Like the result of `tf.unstack`, where the code goes on to insert or replace items."""
    if not tensors.has(Trait.STRUCTURED) or not isinstance(target, ast.Name):
        return False
    return target.id in _edited_names(machine.frame.node)


@lru_cache(maxsize=1024)
def _edited_names(scope: ast.AST) -> set[str]:
    return {
        getattr(node.value, "id", "")
        for node in ast.walk(scope)
        if isinstance(node, ast.Attribute | ast.Subscript)
        if getattr(node, "attr", "") in _LIST_EDITS or not isinstance(node.ctx, ast.Load)
    }


def _callee_by_name(machine: Machine, statement: ast.Assign) -> Value | None:
    """The value of `make = globals()[name]`, where `make` is only ever called."""
    name = getattr(statement.targets[0], "id", None)
    if not name or written_name(statement.value) is None:
        return None
    nodes = list(ast.walk(machine.frame.node))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    uses = {n for n in nodes if isinstance(n, ast.Name) and n.id == name} - {*statement.targets}
    block = next(b for node in nodes for b in blocks(node) if statement in b)
    for later in block[block.index(statement) + 1 :][:1]:  # `make = make(...)`
        if isinstance(later, ast.Assign) and later.targets[0] in uses:
            uses &= set(ast.walk(later.value))
    return global_by_name(machine, statement.value) if uses <= called else None


def _execute_ann_assign(machine: Machine, statement: ast.AnnAssign) -> None:
    if statement.value:
        machine.assign(statement.target, machine.evaluate(statement.value))


def _execute_aug_assign(machine: Machine, statement: ast.AugAssign) -> None:
    old, change = machine.evaluate(statement.target), machine.evaluate(statement.value)
    is_addition = isinstance(statement.op, ast.Add)
    are_lists = all(getattr(option, "kind", "") == "list" for option in options(old))
    # Following every list that a training loop may have filled with data would take too long.
    is_followed = isinstance(old, Container) or not machine.repeating or nodes_in(change)
    if is_addition and are_lists and is_followed:
        machine.each(old, lambda one: machine.extend(cast(Container, one), machine.iterate(change)))
        return
    if isinstance(statement.op, ast.Mult) and are_lists and isinstance(old, Choice):
        machine.scramble(old)
        return
    if is_addition and isinstance(old, Instance) and defines(old, _IADD):
        new = machine.call(machine.get_attribute(old, _IADD), [Argument(change)])
    else:
        new = machine.binary(statement.op, old, change)
    if isinstance(old, Container) and isinstance(new, Container):
        if old.kind == new.kind != "tuple":
            machine.write(old.cell, new.content(), machine.node)
            return
    elif isinstance(old, Container) and isinstance(statement.op, ast.BitOr):
        machine.container_method(old, "update", [Argument(change)])
        return
    if any(isinstance(o, Node) and o.role is Role.VARIABLE for o in options(old)):
        machine.trace.facts.augmented_variables.append(machine.action)
    if isinstance(old, Unknown) and not old.scalar and not isinstance(new, Node):
        # An array changes in place.
        change_content(machine, old, new, statement)
        new = sharing(replace(new), old) if isinstance(new, Unknown) else new
    machine.assign(statement.target, new)


def _execute_delete(machine: Machine, statement: ast.Delete) -> None:
    for target in statement.targets:
        if isinstance(target, ast.Subscript):
            delete_item(machine, machine.evaluate(target.value), machine.evaluate(target.slice))
        else:
            machine.evaluate(target)
            machine.assign(target, Unknown("deleted"))


def _execute_assert(machine: Machine, statement: ast.Assert) -> None:
    machine.truth(tested(machine, statement.test))


def _execute_return(machine: Machine, statement: ast.Return) -> None:
    leave_function(machine, machine.evaluate(statement.value) if statement.value else NONE)


def leave_function(machine: Machine, value: Value) -> None:
    if machine.exits.returns.depth == len(machine.guards) and not machine.exits.returns.outcomes:
        raise Returned(value)
    machine.arrive(machine.exits.returns, value)
    raise PathEnd


def _execute_jump(machine: Machine, statement: ast.Break | ast.Continue) -> None:
    leave_turn(machine, is_last=isinstance(statement, ast.Break))


def leave_turn(machine: Machine, is_last: bool) -> None:
    if machine.exits.loop:
        machine.arrive(machine.exits.loop[is_last])
    raise PathEnd


def execute_if(machine: Machine, statement: ast.If) -> None:
    branch(
        machine,
        statement.test,
        lambda: machine.execute(statement.body),
        lambda: machine.execute(statement.orelse),
    )


def _execute_match(machine: Machine, statement: ast.Match) -> None:
    machine.forbid_graph_values(machine.evaluate(statement.subject), "a match statement")
    machine.fork([*(partial(machine.execute, case.body) for case in statement.cases), lambda: None])


def _execute_function_def(machine: Machine, statement: ast.FunctionDef) -> None:
    value = _decorated(machine, statement, function_of(machine, statement))
    bind_name(machine, statement.name, value, statement)


def _decorated(machine: Machine, statement: ast.FunctionDef | ast.ClassDef, value: Value) -> Value:
    for node in reversed(statement.decorator_list):
        if isinstance(node, ast.Attribute) and node.attr in ("setter", "deleter"):
            getter = machine.evaluate(node.value)
            if isinstance(getter, Function) and node.attr == "setter":
                return replace(getter, setter=value)
            return getter
        decorator = machine.evaluate(node)
        machine.node = node
        # An outside decorator is taken to keep the function's meaning.
        machine.is_decorating = True
        try:
            result = machine.call(decorator, [Argument(value)])
        finally:
            machine.is_decorating = False
        value = value if isinstance(result, Unknown) else result
    return value


def _execute_class_def(machine: Machine, statement: ast.ClassDef) -> None:
    bases = [machine.evaluate(base) for base in statement.bases]
    outer = machine.scope
    cls = Class(statement, Scope(machine.frame, outer, is_class=True))
    lineage = [b for base in bases for b in (base.ancestry if isinstance(base, Class) else [base])]
    # Keeping each class at its last place gives Python's order for ordinary hierarchies.
    cls.ancestry = [cls, *reversed(dict.fromkeys(reversed(lineage)))]
    metas = [machine.evaluate(k.value) for k in statement.keywords if k.arg == "metaclass"]
    metas += [base.meta for base in bases if isinstance(base, Class) and base.meta]
    cls.meta = next((meta for meta in metas if isinstance(meta, Class)), None)
    machine.scope = cls.scope
    try:
        machine.execute(statement.body)
    finally:
        machine.scope = outer
    if {External("enum.Enum")} == set(bases):
        _make_members(machine, cls)
    for frame_function in _functions_defined_in(cls):
        frame_function.owner = frame_function.owner or cls
    machine.trace.facts.classes.append(cls)
    bind_name(machine, statement.name, _decorated(machine, statement, cls), statement)


def _make_members(machine: Machine, enumeration: Class) -> None:
    members: dict[Value, Value] = {}  # Names with one value are one member.
    for name, cell in enumeration.scope.cells.items():
        write = cell.current
        if write and isinstance(write.target, ast.Name) and not name.startswith("_"):
            if isinstance(write.value, PLAIN):
                member = Const(Member(enumeration.node.name, name, write.value))
                machine.write(cell, members.setdefault(write.value, member), write.target)


def _functions_defined_in(cls: Class) -> list[Function]:
    values = [write.value for cell in cls.scope.cells.values() for _, write in cell.history]
    return [value for value in values if isinstance(value, Function)]


EXECUTORS: Executors = {
    ast.AnnAssign: _execute_ann_assign,
    ast.Assert: _execute_assert,
    ast.Assign: _execute_assign,
    ast.AsyncFunctionDef: _execute_function_def,
    ast.AugAssign: _execute_aug_assign,
    ast.Break: _execute_jump,
    ast.ClassDef: _execute_class_def,
    ast.Continue: _execute_jump,
    ast.Delete: _execute_delete,
    ast.Expr: _execute_expr,
    ast.FunctionDef: _execute_function_def,
    ast.If: execute_if,
    ast.Match: _execute_match,
    ast.Return: _execute_return,
}
