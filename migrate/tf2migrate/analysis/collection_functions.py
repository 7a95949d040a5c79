"""Models of the standard functions that pick from collections, combine them or change them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable

from tf2migrate.analysis.builtin_functions import Model, models, plain
from tf2migrate.analysis.containers import delete_item, get_item, set_item
from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.values import (
    NONE,
    PLAIN,
    Argument,
    Const,
    Container,
    Items,
    Native,
    Value,
    either,
    options,
    picked,
)

_MOST_ROWS = 64


def _holds_objects(value: Value) -> bool:
    contents = (option.content() for option in options(value) if isinstance(option, Container))
    held = (o for content in contents for part in content.objects for o in options(part))
    return any(not isinstance(option, PLAIN) for option in held)


def _rows(combine: Callable[..., Iterable[tuple[Value, ...]]]) -> Model:
    def rows(machine: Machine, arguments: list[Argument]) -> Value | None:
        given = plain(arguments)
        if len(given) < len(arguments) or not any(map(_holds_objects, given)):
            return None
        count = given.pop() if combine is not itertools.product and len(given) == 2 else NONE
        columns = [machine.iterate(value) for value in given]
        if not isinstance(count, Const) or any(column.rest for column in columns):
            return None
        counts = [] if count == NONE else [count.value]
        made = combine(*(column.known for column in columns), *counts)
        if len(found := list(itertools.islice(made, _MOST_ROWS + 1))) > _MOST_ROWS:
            return None
        return machine.sequence("iterator", [machine.sequence("tuple", row) for row in found])

    return rows


for _name in ("combinations", "permutations", "product"):
    models(f"itertools.{_name}")(_rows(getattr(itertools, _name)))


@models("itertools.cycle")
def _cycle(machine: Machine, arguments: list[Argument]) -> Value | None:
    source = either(plain(arguments))
    if not _holds_objects(source):
        return None
    return machine.sequence("iterator", Items((), either(machine.iterate(source).every())))


def _getter(get: Callable[[Machine, Value, Value], Value]) -> Model:
    def getter(machine: Machine, arguments: list[Argument]) -> Value | None:
        if len(arguments) != 1 or not isinstance(key := arguments[0].value, Const):
            return None
        return Native(lambda given: get(machine, given[0].value, key))

    return getter


def _dotted_attribute(machine: Machine, owner: Value, dotted: Value) -> Value:
    for name in str(getattr(dotted, "value", "")).split("."):
        owner = machine.get_attribute(owner, name)
    return owner


models("operator.itemgetter")(_getter(lambda machine, owner, key: get_item(machine, owner, key)))
models("operator.attrgetter")(_getter(_dotted_attribute))


def _changing(gives_item: bool) -> Model:
    def change(machine: Machine, arguments: list[Argument]) -> Value | None:
        target, *added = plain(arguments) or [NONE]
        if not isinstance(target, Container):
            return None
        machine.scramble(target, *added[:1])
        return picked(either(machine.iterate(target).every())) if gives_item else NONE

    return change


models("heapq.heappush", "heapq.heapify", "bisect.insort", "bisect.insort_left")(_changing(False))
models("heapq.heappop", "heapq.heappushpop", "heapq.heapreplace")(_changing(True))


def _unbound(name: str) -> Model:
    def call(machine: Machine, arguments: list[Argument]) -> Value | None:
        owner = arguments[0].value if arguments else NONE
        if not isinstance(owner, Container):
            return None
        return machine.container_method(owner, name, arguments[1:])

    return call


for _name in ("list.append", "list.extend", "list.sort", "dict.update", "dict.get"):
    models(f"builtins.{_name}")(_unbound(_name.partition(".")[2]))


@models("operator.setitem")
def _set_item(machine: Machine, arguments: list[Argument]) -> Value:
    owner, key, value = (*plain(arguments), NONE, NONE, NONE)[:3]
    set_item(machine, owner, key, value)
    return NONE


@models("operator.delitem")
def _delete_item(machine: Machine, arguments: list[Argument]) -> Value:
    delete_item(machine, *(*plain(arguments), NONE, NONE)[:2])
    return NONE
