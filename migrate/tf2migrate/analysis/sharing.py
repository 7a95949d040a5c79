"""Which opaque values may share memory, so that a change to one is a change to the others.

A value points to all that it may be. The items of an opaque object are stood for by its slots.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.values import (
    CHANGED_INSIDE,
    Const,
    Container,
    Unknown,
    Value,
    linked,
    options,
    sharers,
    within,
)

_ANY_ITEM = "*"  # The slot that may be any of the others.
_UNNAMED = "?"  # The slot for what is kept under a number or a computed key.


def sharing(made: Unknown, *sources: Value) -> Unknown:
    """Note that `made` may be any of `sources`, or a view of one."""
    made.shares = _changeable([*made.shares, *(o for source in sources for o in options(source))])
    return made


def picked_from(made: Unknown, *sources: Value) -> Unknown:
    """Note that `made` may be any of `sources`, or any of their items."""
    inside = _changeable(one for source in sources for one in within(source))
    return sharing(made, *inside, *(item for one in inside for item in any_item(one)))


def holding(made: Unknown, *sources: Value) -> Unknown:
    """Note that the items of `made` may be any of `sources`, or any of their items."""
    if made.array:  # Or only taken for one, like the result of `copy()`.
        sharing(made, *(item for source in sources for item in any_item(source)))
    elif (item := picked_from(Unknown(), *sources)).shares:
        keep_in(made, item)
    return made


def item_of(item: Unknown, owner: Unknown, key: Value | None = None) -> Unknown:
    if owner.array:
        return sharing(item, owner)
    if name := _name_of(key):
        owners = same_objects(owner)
        unnamed = (one.slots[_UNNAMED] for one in owners if one.slots and _UNNAMED in one.slots)
        return sharing(item, *unnamed, *(_slot(one, name) for one in owners))
    view = sharing(Unknown(array=True), owner)  # Any opaque object may be an array.
    return sharing(item, view, *any_item(owner))


def any_item(owner: Value) -> list[Unknown]:
    return [_slot(one, _ANY_ITEM) for one in same_objects(owner)]


def keep_in(owner: Unknown, value: Value, key: Value | None = None) -> None:
    for one in same_objects(owner):
        sharing(_slot(one, _name_of(key) or _UNNAMED), value)


def same_objects(value: Value) -> list[Unknown]:
    """All that an opaque object may be, itself first. An array has no objects in it."""
    found = (value, *linked(value, lambda one: () if one.array else one.shares))
    return [one for one in found if isinstance(one, Unknown) and not one.array]


def change_content(
    machine: Machine, changed: Unknown, value: Value, target: ast.AST | None = None
) -> None:
    target = target or machine.node
    machine.write(machine.cell_of(changed), value, target)
    for other in sharers(changed):
        if isinstance(other, Unknown):
            machine.write(machine.cell_of(other), CHANGED_INSIDE, target)
        else:
            machine.write(other.cell, other.content(), target)


def _name_of(key: Value | None) -> str:
    return repr(key.value) if isinstance(key, Const) and isinstance(key.value, str) else ""


def _slot(owner: Unknown, name: str) -> Unknown:
    slots = owner.slots or {}
    if name not in slots:
        slots = owner.slots = slots | {name: Unknown(owner.reason)}
        if wildcard := slots.get(_ANY_ITEM):
            sharing(wildcard, *(slot for slot in slots.values() if slot is not wildcard))
    return slots[name]


def _changeable(values: Iterable[Value]) -> tuple[Unknown | Container, ...]:
    objects = (one for one in values if isinstance(one, Unknown | Container))
    return tuple(dict.fromkeys(one for one in objects if not _is_constant(one)))


def _is_constant(value: Unknown | Container) -> bool:
    return value.scalar if isinstance(value, Unknown) else value.kind not in ("list", "dict", "set")
