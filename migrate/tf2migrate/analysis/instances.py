"""Makes objects of the project's own classes."""

from __future__ import annotations

import ast

from tf2migrate.analysis.access import store_attribute
from tf2migrate.analysis.classes import find_in_class, foreign_base
from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.values import (
    Argument,
    Class,
    Container,
    Instance,
    Native,
    Unknown,
    Value,
)


def instantiate(machine: Machine, cls: Class, arguments: list[Argument]) -> Value:
    def start(made: Value) -> Value:
        if isinstance(made, Instance) and made.of and cls in made.of.ancestry:
            if find_in_class(cls, "__init__") or not _fill_fields(machine, made, cls, arguments):
                machine.call(machine.get_attribute(made, "__init__"), arguments)
        return made

    base = foreign_base(cls)
    own = find_in_class(cls, "__new__") if not base or isinstance(base, Native) else None
    if own:
        return machine.each(machine.call(machine.read(own), [Argument(cls), *arguments]), start)
    return start(allocate(machine, cls, arguments))


def allocate(machine: Machine, cls: Class, arguments: list[Argument]) -> Value:
    if isinstance(base := foreign_base(cls), Native):  # A named tuple.
        made = base.run(arguments)
        if isinstance(made, Container):
            made.of = cls
        return made
    instance = Instance(cls, machine.action, machine.guards, made_by=machine.node)
    machine.trace.facts.instances.append(instance)
    return instance


def _fill_fields(
    machine: Machine, instance: Instance, cls: Class, arguments: list[Argument]
) -> bool:
    """Construct a dataclass or a typed named tuple."""
    fields = [
        statement.target.id
        for statement in cls.node.body
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
    ]
    for field, argument in zip(fields, arguments, strict=False):
        store_attribute(machine, instance, argument.keyword or field, argument.value, machine.node)
    for field in (field for field in fields if field not in instance.cells):
        cell = find_in_class(cls, field)
        if any(argument.keyword in ("*", "**") for argument in arguments):
            store_attribute(machine, instance, field, Unknown("set by name"), machine.node)
        elif cell and cell.current and isinstance(make := cell.current.value, Native):
            store_attribute(machine, instance, field, make.run([]), machine.node)
    if fields and find_in_class(cls, "__post_init__"):
        machine.call(machine.get_attribute(instance, "__post_init__"), [])
    return bool(fields)
