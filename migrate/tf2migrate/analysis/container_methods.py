"""The methods of lists, sets and dicts."""

from __future__ import annotations

from tf2migrate.analysis.containers import (
    delete_item,
    dict_view,
    look_up,
    may_leave_out,
    sequence_item,
    set_item,
    single,
    with_entry,
)
from tf2migrate.analysis.graph import nodes_in
from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Const,
    Container,
    Entries,
    Entry,
    Items,
    Unknown,
    Value,
    either,
)


def container_method(
    machine: Machine, owner: Container, name: str, arguments: list[Argument]
) -> Value:
    values = [argument.value for argument in arguments if not argument.keyword]
    if owner.kind == "dict":
        return _dict_method(machine, owner, name.removeprefix("iter"), values, arguments)
    items = machine.iterate(owner)
    if name in ("index", "count", "remove") and values and nodes_in(values[0]):
        machine.call_library("Tensor.__find__", arguments, owner)
    if owner.has_limit and values:
        may_leave_out(machine, Items((*items.every(), values[0])))
    if name in ("append", "add") and values:
        machine.extend(owner, Items((values[0],)))
    elif name in ("extend", "update") and values:
        machine.extend(owner, machine.iterate(values[0]))
    elif name == "insert" and values[:1] == [Const(0)]:
        machine.write(owner.cell, Items((values[-1], *items.known), items.rest), machine.node)
    elif name == "reverse" and items.rest is None:
        machine.write(owner.cell, Items(items.known[::-1]), machine.node)
    elif name in ("pop", "popleft"):
        index = values[0] if values else Const(-1 if name == "pop" else 0)
        item = single(machine, sequence_item(machine, owner, index))
        delete_item(machine, owner, index)
        return item
    elif name in ("clear", "remove", "discard"):
        delete_item(machine, owner, Const(slice(None)) if name == "clear" else Unknown())
    elif name == "copy":
        return machine.sequence(owner.kind, items)
    elif name in ("index", "count"):
        return Unknown()
    elif name == "_asdict" and owner.fields:
        return machine.table(map(Entry, map(Const, owner.fields), items.known))
    elif name == "_replace" and all(a.keyword in owner.fields for a in arguments):
        fields = dict(zip(owner.fields, items.known, strict=False))
        fields |= {str(argument.keyword): argument.value for argument in arguments}
        replaced = machine.sequence(owner.kind, fields.values(), owner.fields)
        replaced.of = owner.of
        return replaced
    elif name in ("union", "intersection", "difference", "_replace", "_asdict"):
        for value in (owner, *(argument.value for argument in arguments)):
            machine.forbid_graph_values(value, f"`{name}`")
        return Unknown()
    else:
        machine.scramble(owner, *values[-1:])
    return NONE


def _dict_method(
    machine: Machine, table: Container, name: str, values: list[Value], arguments: list[Argument]
) -> Value:
    if name in ("keys", "values", "items"):
        return machine.sequence("iterator", dict_view(machine, table, name))
    if name == "copy":
        return machine.table(machine.entries(table))
    if name == "update":
        entries = machine.entries(table)
        named = [
            Entry(Unknown() if a.keyword == "**" else Const(a.keyword), a.value)
            for a in arguments
            if a.keyword
        ]
        for entry in (*(machine.entries(values[0]) if values else ()), *named):
            entries = with_entry(entries, entry)
            machine.note_stored(table, entry)
        machine.write(table.cell, Entries(entries), machine.node)
        return NONE
    if name in ("get", "pop", "setdefault") and values:
        found, sure = look_up(machine, table, values[0])
        default = values[1:] or ([] if name == "pop" else [NONE])
        value = either(found if sure else found + default)
        if name == "setdefault":
            set_item(machine, table, values[0], value)
        elif name == "pop":
            delete_item(machine, table, values[0])
        return value
    held = either(dict_view(machine, table, "items").every())
    if name in ("clear", "popitem"):
        delete_item(machine, table, Unknown())
    return held if name == "popitem" else Unknown()
