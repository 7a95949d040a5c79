"""The items of lists, tuples, sets and dicts."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from tf2migrate.analysis.classes import defines
from tf2migrate.analysis.graph import Node, Role, Trait, nodes_in
from tf2migrate.analysis.machine import Machine, PathEnd
from tf2migrate.analysis.sharing import change_content, item_of, keep_in
from tf2migrate.analysis.trace import Frame, Guards, conflict
from tf2migrate.analysis.values import (
    NONE,
    PLAIN,
    Argument,
    Choice,
    Const,
    Container,
    Entries,
    Entry,
    External,
    Function,
    Handle,
    Instance,
    Items,
    Method,
    Unknown,
    Value,
    either,
    is_data,
    is_function,
    key_class,
    meet,
    options,
    picked,
    without_none,
)

_LONGEST_RANGE = 64
_PASSED_ON = Trait.STRUCTURED | Trait.MAYBE_NONE


def _is_equal(first: Value, second: Value) -> bool:
    """As Python sees it, where 1, 1.0 and True are one key."""
    if isinstance(first, Const) and isinstance(second, Const):
        return bool(first.value == second.value)
    return first == second


def _may_match(key: Value, wanted: Value) -> bool:
    vague = (Unknown, Container)
    return any(
        _is_equal(a, b)
        or all(isinstance(v, Node) and v.role is Role.VARIABLE for v in (a, b))
        or (isinstance(a, vague) and not isinstance(b, Node))
        or (isinstance(b, vague) and not isinstance(a, Node))
        for a in options(key)
        for b in options(wanted)
    )


def _made_under(value: Value) -> Guards:
    owner = value.receiver if isinstance(value, Method) else value
    if isinstance(owner, Instance):
        return owner.guards
    return owner.guards if isinstance(owner, Node) else ()


def _fetched_under(fetches: Iterable[Value], key: Value) -> Iterator[Value]:
    for fetch in (option for given in fetches for option in options(given)):
        if not isinstance(fetch, Container):
            yield fetch  # A part of an array may still have an axis.
        elif isinstance(content := fetch.content(), Entries):
            yield from (entry.value for entry in content.known if _may_match(entry.key, key))
        elif isinstance(key, Const) and isinstance(key.value, int) and not content.rest:
            yield from content.known[key.value :][:1]
        else:
            yield from content.every()


def _is_tested(node: ast.AST, frame: Frame) -> bool:
    return isinstance(frame.source.parents.get(node), ast.If | ast.IfExp | ast.Compare)


def concatenate(first: Items, second: Items) -> Items:
    if first.rest is None:
        return Items(first.known + second.known, second.rest)
    return Items(first.known, either((first.rest, *second.every()), widen=True))


def extend(machine: Machine, container: Container, more: Items) -> None:
    machine.write(container.cell, concatenate(machine.iterate(container), more), machine.node)


def piece(machine: Machine, tensor: Node, *indices: Value) -> Node:
    """A slice of a tensor, or an item of a structure of tensors."""
    inputs = [tensor, *machine.consume(*indices)]
    piece = machine.make(Role.TENSOR, "piece", inputs, tensor.traits & _PASSED_ON)
    piece.control = ()
    return piece


def iterate(machine: Machine, value: Value) -> Items:
    if isinstance(value, Choice):
        contents = [machine.iterate(option) for option in value.options if option != NONE]
        joined = meet(list(contents), widen=False)
        return joined if isinstance(joined, Items) else Items()
    if isinstance(value, Container):
        content = machine.read(value.cell)
        items = content if isinstance(content, Items) else dict_view(machine, value, "keys")
        return Items(items.known, picked(items.rest)) if items.rest else items
    if isinstance(value, Const) and isinstance(value.value, range | str):
        head = tuple(map(Const, value.value[:_LONGEST_RANGE]))
        return Items(head, Unknown() if value.value[_LONGEST_RANGE:] else None)
    if isinstance(value, Node):
        item = machine.piece(value)
        item.traits |= Trait.ANY_ITEM
        return Items((), item)
    if isinstance(value, Instance):
        start = machine.get_attribute(value, "__iter__")
        if isinstance(start, Unknown) and defines(value, "__getitem__"):
            return Items((), any_result(machine, value, "__getitem__", Unknown()))
        produced = machine.call(start, [])
        if not isinstance(produced, Instance):
            return machine.iterate(produced)
        if defines(produced, "__next__"):
            return Items((), any_result(machine, produced, "__next__"))
    if isinstance(value, Handle):
        return Items((), get_item(machine, value, Unknown()))
    if is_function(value):
        return Items()  # A test that the analysis could not decide keeps it from here.
    if getattr(value, "outside_object", None) and isinstance(machine.node, ast.Call):
        machine.trace.facts.using_up.append(machine.site())
    return Items(
        (), get_item(machine, value, Unknown()) if isinstance(value, Unknown) else Unknown()
    )


def loop_over(machine: Machine, node: ast.expr, value: Value) -> Items:
    """Like `iterate`. A library's object may give its items only once."""
    if any(getattr(option, "outside_object", None) for option in options(value)):
        machine.trace.facts.loops_over_outside_objects.append(replace(machine.site(), node=node))
    return machine.iterate(value)


def any_result(machine: Machine, owner: Instance, method: str, *given: Value) -> Value:
    """What a method gives that is called any number of times, until it raises an error."""
    results: list[Value] = []
    callee = machine.get_attribute(owner, method)
    with machine.deferred():
        machine.until_error(lambda: results.append(machine.call(callee, [*map(Argument, given)])))
    return either(results[-1:])


def entries(machine: Machine, value: Value) -> tuple[Entry, ...]:
    """The items of anything that `dict()` accepts."""
    if isinstance(value, Choice):
        tables = [Entries(machine.entries(option)) for option in value.options]
        joined = meet(list(tables), widen=False)
        return joined.known if isinstance(joined, Entries) else ()
    if isinstance(value, Container) and isinstance(content := machine.read(value.cell), Entries):
        return content.known
    if value == NONE:
        return ()
    items, found = machine.iterate(value), tuple[Entry, ...]()
    for item in items.every():
        key, held = unpack(machine, item, 2)
        found = with_entry(found, Entry(key, held, certain=item is not items.rest))
    return found


def unpack(machine: Machine, value: Value, count: int) -> list[Value]:
    if isinstance(value, Node):
        return [machine.piece(value) for _ in range(count)]
    if isinstance(value, Unknown) and value.fetched:
        return [get_item(machine, value, Const(index)) for index in range(count)]
    items = machine.iterate(value)
    others = range(len(items.known), count)
    return [*items.known[:count], *(single(machine, items.rest or Unknown()) for _ in others)]


def single(machine: Machine, rest: Value) -> Value:
    """An item of a list's open end, which the planner can tell from the others."""
    if not any(node.has(Trait.ANY_ITEM) for node in nodes_in(rest)):
        return picked(rest)
    if isinstance(rest, Container) and rest.kind == "tuple" and not rest.of:
        items = machine.iterate(rest)
        known = tuple(map(partial(single, machine), items.known))
        return machine.sequence("tuple", Items(known, items.rest), rest.fields)
    if isinstance(rest, Node) and rest.role is Role.VARIABLE:
        one = machine.make(Role.VARIABLE, rest.symbol, traits=rest.traits & ~Trait.ANY_ITEM)
        one.call, one.graph, one.guards = rest.call, rest.graph, rest.guards
        one.attributes = rest.attributes
        one.is_collected, one.top_scope = rest.is_collected, rest.top_scope
        if not machine.must_follow_tensors:
            one.eager = rest.eager
        return one
    return machine.piece(rest) if isinstance(rest, Node) else picked(rest)


def with_entry(entries: tuple[Entry, ...], new: Entry) -> tuple[Entry, ...]:
    if any(isinstance(option, Unknown) for option in options(new.key)):
        new = replace(new, certain=False)
    alike = key_class(new.key)
    for index, old in enumerate(entries):
        if key_class(old.key) == alike:
            if old.key != new.key:
                old, new = replace(old, certain=False), replace(new, certain=False)
            value = new.value if new.certain else either((old.value, new.value), widen=True)
            spelt = tuple(dict.fromkeys(old.spelt + new.spelt))
            merged = Entry(old.key, value, old.certain or new.certain, spelt)
            return (*entries[:index], merged, *entries[index + 1 :])
    return (*entries, new)


def feasible(machine: Machine, value: Value) -> Value:
    """Without the tensors and objects that were only made for other values of a flag."""
    if not isinstance(value, Choice):
        return value
    kept = [option for option in value.options if not conflict(machine.guards, _made_under(option))]
    if not 0 < len(kept) < len(value.options):
        return value
    machine.shortcuts += 1
    return either(kept)


def look_up(machine: Machine, table: Container, key: Value) -> tuple[list[Value], bool]:
    """What a dict may hold under `key`, and whether it surely holds something."""
    content = table.content()
    assert isinstance(content, Entries)
    hits = [entry for entry in content.known if _may_match(entry.key, key)]
    found = [entry.value if entry.certain else picked(entry.value) for entry in hits]
    machine.read(table.cell, either(found))
    if isinstance(key, Const) and key.setting:
        others = (entry.value for entry in content.known)
        machine.trace.facts.unpicked += (one for one in others if isinstance(one, Function))
    return found, any(entry.certain and _is_equal(entry.key, key) for entry in hits)


def contains(machine: Machine, collection: Value, item: Value) -> bool | None:
    if isinstance(collection, Container) and collection.kind == "dict":
        found, sure = look_up(machine, collection, item)
        return sure or (None if found else False)
    if isinstance(collection, Container):
        items = machine.iterate(collection)
        if isinstance(item, Const) and any(_is_equal(item, held) for held in items.known):
            return True
        known = all(isinstance(value, Const) for value in (item, *items.known))
        return False if known and items.rest is None else None
    if isinstance(collection, Const) and isinstance(item, Const):
        texts = isinstance(collection.value, str) and isinstance(item.value, str)
        return item.value in collection.value if texts else None
    if isinstance(collection, External):
        machine.look_at(collection)
    return None


def get_item(machine: Machine, owner: Value, key: Value) -> Value:
    if isinstance(owner, Choice):
        return machine.each(without_none(owner), lambda option: get_item(machine, option, key))
    if isinstance(owner, Node):
        return machine.piece(owner, key)
    if isinstance(owner, Instance):
        return machine.call(machine.get_attribute(owner, "__getitem__"), [Argument(key)])
    if isinstance(owner, Handle):
        return machine.call_library(f"{owner.kind}.__getitem__", [Argument(key)], owner)
    if isinstance(owner, Container):
        if owner.kind != "dict":
            return sequence_item(machine, owner, key)
        found, sure = look_up(machine, owner, key)
        is_data = all(isinstance(o, PLAIN) for value in found for o in options(value))
        if owner.factory and not sure and is_data:
            found.append(machine.call(owner.factory, []))
            set_item(machine, owner, key, either(found, widen=True))
        elif owner.factory and not sure and not any(map(nodes_in, found)):
            machine.write(owner.cell, owner.content(), machine.node)  # It may have gained a key.
        return either(found)
    if isinstance(owner, Unknown) and owner.holds_flags and _is_tested(machine.node, machine.frame):
        if isinstance(key, Const) and isinstance(key.value, str):
            return machine.get_attribute(owner, f"[{key.value}]")
    if isinstance(owner, Unknown):
        part = Unknown(owner.reason, owner.array, owner.dimension, untracked=owner.untracked)
        part.holds_flags = owner.holds_flags  # Of the pair that `parse_known_args` gives.
        part.outside_object = owner.outside_object
        part.fetched = frozenset(_fetched_under(owner.fetched, key))
        machine.look_into(owner)
        return item_of(part, owner, key)
    if isinstance(owner, Const) and isinstance(key, Const) and isinstance(owner.value, str):
        try:
            return Const(owner.value[key.value])
        except (IndexError, TypeError):
            raise PathEnd from None
    if isinstance(owner, External):
        machine.look_at(owner)
    return Unknown()


def may_leave_out(machine: Machine, value: Value) -> None:
    for node in nodes_in(value):
        node.may_be_left_out = True


def sequence_item(machine: Machine, sequence: Container, key: Value) -> Value:
    items = sequence.content()
    assert isinstance(items, Items)
    index = key.value if isinstance(key, Const) else None
    if isinstance(index, slice) or isinstance(key, Container) and key.kind == "slice":
        machine.read(sequence.cell)
        if index and items.rest is None:
            return machine.sequence(sequence.kind, items.known[index])
        if index is None or (index.start, index.stop) != (None, None):
            may_leave_out(machine, items)
        rest = either(items.every(), widen=True) if items.every() else None
        return machine.sequence(sequence.kind, Items((), rest))
    if sequence.kind == "objects" and not isinstance(key, Const):  # An array picks many too.
        machine.read(sequence.cell)
        return sequence if isinstance(key, Container) else either([sequence, *items.every()])
    count = len(items.known)
    if isinstance(index, int) and (0 if items.rest else -count) <= index < count:
        value = items.known[index]
    elif isinstance(index, int) and items.rest:
        value = either([items.rest, *(items.known[index:] if index < 0 else ())])
    elif not items.every():
        value = Unknown("an item of an empty list", is_missing=True)
    else:
        value = either(items.every(), widen=True)
    value = value if any(value is item for item in items.known) else picked(value)
    machine.read(sequence.cell, value)
    is_one = isinstance(value, Node) and isinstance(index, int) and not machine.repeating
    return single(machine, value) if is_one else value


def set_item(
    machine: Machine, owner: Value, key: Value, value: Value, spelt: ast.expr | None = None
) -> None:
    if isinstance(owner, Choice):
        machine.each(owner, lambda option: set_item(machine, option, key, value, spelt))
    elif isinstance(owner, Instance):
        machine.call(machine.get_attribute(owner, "__setitem__"), [Argument(key), Argument(value)])
    elif isinstance(owner, Container) and owner.kind == "dict":
        if machine.repeating and key.has_parts and all(map(is_data, (key, value, owner))):
            key = Unknown("different from turn to turn")  # Or each pass would add an entry.
        entries = with_entry(
            machine.entries(owner), Entry(feasible(machine, key), value, spelt=(spelt,))
        )
        machine.write(owner.cell, Entries(entries), machine.node)
        machine.note_stored(owner, Entry(key, value))
    elif isinstance(owner, Container):
        items = machine.iterate(owner)
        index, known = key.value if isinstance(key, Const) else None, list(items.known)
        if isinstance(index, int) and (0 if items.rest else -len(known)) <= index < len(known):
            known[index] = value
            machine.write(owner.cell, Items(tuple(known), items.rest), machine.node)
        else:
            is_slice = isinstance(index, slice) or isinstance(key, Container)
            may_leave_out(machine, items)
            machine.scramble(owner, *(machine.iterate(value).every() if is_slice else [value]))
    elif isinstance(owner, Unknown):
        for stored in (key, value):
            machine.forbid_graph_values(stored, f"a container that is {owner.reason}")
        set_by_name(machine, owner if owner.holds_flags else owner.attributes_of)
        change_content(machine, owner, value)
        keep_in(owner, value, key)
    elif isinstance(owner, External):
        for stored in (key, value):
            machine.forbid_graph_values(stored, owner.name)
        machine.touch(owner)
        change_content(machine, Unknown(owner.name), value)


def delete_item(machine: Machine, owner: Value, key: Value) -> None:
    if isinstance(owner, External):
        machine.touch(owner)
    if isinstance(owner, Container) and owner.kind == "list":
        machine.trace.facts.removals.append((owner, machine.site()))
    if isinstance(owner, Container) and owner.kind == "dict" and isinstance(key, Const):
        for found in look_up(machine, owner, key)[0]:
            may_leave_out(machine, found)
        entries = machine.entries(owner)
        if all(isinstance(entry.key, Const) for entry in entries) and not machine.repeating:
            kept = tuple(entry for entry in entries if not _is_equal(entry.key, key))
            machine.write(owner.cell, Entries(kept), machine.node)
        else:
            machine.scramble(owner)
    elif isinstance(owner, Container) and (rest := _without(machine, owner, key)) is not None:
        machine.write(owner.cell, rest, machine.node)
    else:
        may_leave_out(machine, owner)
        machine.scramble(owner)


def _without(machine: Machine, sequence: Container, key: Value) -> Items | None:
    if sequence.kind == "dict" or (machine.repeating and not sequence.born.repeated):
        return None
    items = machine.iterate(sequence)
    index, known = key.value if isinstance(key, Const) else None, list(items.known)
    if index == slice(None):
        return Items()
    fits = isinstance(index, int) and -len(known) <= index < len(known)
    if items.rest or index is None or not (fits or isinstance(index, slice)):
        return None
    del known[index]
    return Items(tuple(known))


def set_by_name(machine: Machine, owner: Unknown | None) -> None:
    """Any attribute of an opaque object may have changed."""
    for name, cell in list((owner.cells or {}).items()) if owner else ():
        if name and cell.history and isinstance(first := cell.history[0][1].value, Unknown):
            if not first.attributes_of:
                first.is_flag = False
                machine.write(cell, Unknown("set by name"), machine.node)


def scramble(machine: Machine, container: Value, *added: Value) -> None:
    """Forget the order and the number of a container's items."""
    for option in options(container):
        if isinstance(option, Unknown):
            set_by_name(machine, option if option.holds_flags else option.attributes_of)
            change_content(machine, option, Unknown())
        elif isinstance(option, Container) and option.kind == "dict":
            entries = tuple(replace(entry, certain=False) for entry in machine.entries(option))
            machine.write(option.cell, Entries(entries), machine.node)
        elif isinstance(option, Container):
            held = [*machine.iterate(option).every(), *added]
            rest = either(held, widen=True) if held else None
            machine.write(option.cell, Items((), rest), machine.node)


def dict_view(machine: Machine, table: Container, name: str) -> Items:
    items = Items()
    for entry in machine.entries(table):
        item = {"keys": entry.key, "values": entry.value}.get(name) or machine.sequence(
            "tuple", (entry.key, entry.value)
        )
        more = Items((item,)) if entry.certain else Items((), picked(item))
        items = concatenate(items, more)
    return items
