"""Which opaque values may share memory, so that a change to one is a change to the others.

A value points to all that it may be. The items of an opaque object are stood for by its slots.
Where those grow many, one *pool* stands for them and for their items, which keeps the cost linear.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable

from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.values import (
    CHANGED_INSIDE,
    Const,
    Container,
    Unknown,
    Value,
    linked,
    options,
    within,
)

MOST_APART = 128  # The objects that one value may be, before they are pooled.
_ANY_ITEM = "*"  # The slot that may be any of the others.
_UNNAMED = "?"  # The slot for what is kept under a number or a computed key.
_Objects = tuple[Unknown | Container, ...]


def sharing(made: Unknown, *sources: Value) -> Unknown:
    """Note that `made` may be any of `sources`, or a view of one."""
    own = _pool_of(made) or made
    own.shares = _changeable([*own.shares, *(o for source in sources for o in options(source))])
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
    if getattr(key, "kind", "") == "slice" or type(getattr(key, "value", None)) is slice:
        return holding(sharing(item, view), owner)
    return sharing(item, view, *any_item(owner))


def any_item(owner: Value) -> list[Unknown]:
    return [_slot(one, _ANY_ITEM) for one in same_objects(owner)]


def keep_in(owner: Unknown, value: Value, key: Value | None = None) -> None:
    for one in same_objects(owner):
        sharing(_slot(one, _name_of(key) or _UNNAMED), value)


def same_objects(value: Value) -> list[Unknown]:
    """All that an opaque object may be, itself first. An array has no objects in it."""
    found = (value, *_reached(value, lambda one: () if one.array else _links(one)))
    return [one for one in found if isinstance(one, Unknown) and not one.array]


def change_content(
    machine: Machine, changed: Unknown, value: Value, target: ast.AST | None = None
) -> None:
    target = target or machine.node
    machine.write(machine.cell_of(changed), value, target)
    for other in _reached(changed, _links):
        if isinstance(other, Unknown):
            machine.write(machine.cell_of(other), CHANGED_INSIDE, target)
        else:
            machine.write(other.cell, other.content(), target)


def _links(value: Unknown) -> _Objects:
    pool = _pool_of(value)
    return (pool,) if pool and pool is not value else value.shares


def _pool_of(value: Unknown) -> Unknown | None:
    while value.pool and value.pool.pool is not value.pool:
        value.pool = value.pool.pool
    return value.pool


def _reached(value: Value, links: Callable[[Unknown], _Objects]) -> list[Unknown | Container]:
    found = list(linked(value, links))
    if sum(type(one) is Unknown for one in found) <= MOST_APART:
        return found
    members = [value, *linked(value, _contents)]
    pool = Unknown(shares=tuple(one for one in members if isinstance(one, Container)))
    pool.pool = pool
    for member in members:
        if isinstance(member, Unknown):
            # Its old links stay, for the changes that were made before.
            member.pool, member.shares = pool, (*member.shares, pool)
    return list(linked(value, links))


def _contents(value: Unknown) -> _Objects:
    """What it may be, its items, and its attributes."""
    if value.pool and value.pool is not value:
        return _links(value)
    cells = (cell for name, cell in (value.cells or {}).items() if name and cell.history)
    attributes = _changeable(cell.history[0][1].value for cell in cells)
    return *value.shares, *(value.slots or {}).values(), *attributes


def _name_of(key: Value | None) -> str:
    return repr(key.value) if isinstance(key, Const) and isinstance(key.value, str) else ""


def _slot(owner: Unknown, name: str) -> Unknown:
    if pool := _pool_of(owner):
        return pool
    slots = owner.slots or {}
    if name not in slots:
        slots = owner.slots = slots | {name: Unknown(owner.reason)}
        if wildcard := slots.get(_ANY_ITEM):
            sharing(wildcard, *(slot for slot in slots.values() if slot is not wildcard))
    return slots[name]


def _changeable(values: Iterable[Value]) -> _Objects:
    objects = (one for one in values if isinstance(one, Unknown | Container))
    return tuple(dict.fromkeys(one for one in objects if not _is_constant(one)))


def _is_constant(value: Unknown | Container) -> bool:
    return value.scalar if isinstance(value, Unknown) else value.kind not in ("list", "dict", "set")
