"""Lists, tuples, sets and dicts: their items and their methods."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from tf2migrate.analysis.graph import Node, Role, Trait, nodes_in
from tf2migrate.analysis.machine import Machine, PathEnd
from tf2migrate.analysis.trace import Frame, Guards, conflict
from tf2migrate.analysis.values import (
    CHANGED_INSIDE,
    NONE,
    PLAIN,
    Argument,
    Choice,
    Const,
    Container,
    Entries,
    Entry,
    External,
    Handle,
    Instance,
    Items,
    Method,
    Unknown,
    Value,
    either,
    is_data,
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
    return tuple(owner.info["guards"]) if isinstance(owner, Node) else ()


def _fetched_under(fetches: Iterable[Value], key: Value) -> Iterator[Value]:
    for content in (fetch.content() for fetch in fetches if isinstance(fetch, Container)):
        if isinstance(content, Entries):
            yield from (entry.value for entry in content.known if _may_match(entry.key, key))
        elif isinstance(key, Const) and isinstance(key.value, int) and not content.rest:
            yield from content.known[key.value :][:1]
        else:
            yield from content.every()


def _is_tested(node: ast.AST, frame: Frame) -> bool:
    return isinstance(frame.source.parents.get(node), ast.If | ast.IfExp | ast.Compare)


class Containers(Machine):
    @abstractmethod
    def note_stored(self, table: Container, entry: Entry) -> None:
        """Follow an item into the object whose attributes a dict holds."""

    @staticmethod
    def concatenate(first: Items, second: Items) -> Items:
        if first.rest is None:
            return Items(first.known + second.known, second.rest)
        return Items(first.known, either((first.rest, *second.every()), widen=True))

    def extend(self, container: Container, more: Items) -> None:
        self.write(container.cell, self.concatenate(self.iterate(container), more), self.node)

    def piece(self, tensor: Node, *indices: Value) -> Node:
        """A slice of a tensor, or an item of a structure of tensors."""
        inputs = [tensor, *self.consume(*indices)]
        piece = self.make(Role.TENSOR, "piece", inputs, tensor.traits & _PASSED_ON)
        piece.control = ()
        return piece

    def iterate(self, value: Value) -> Items:
        if isinstance(value, Choice):
            contents = [self.iterate(option) for option in value.options if option != NONE]
            joined = meet(list(contents), widen=False)
            return joined if isinstance(joined, Items) else Items()
        if isinstance(value, Container):
            content = self.read(value.cell)
            items = content if isinstance(content, Items) else self._view(value, "keys")
            return Items(items.known, picked(items.rest)) if items.rest else items
        if isinstance(value, Const) and isinstance(value.value, range | str):
            head = tuple(map(Const, value.value[:_LONGEST_RANGE]))
            return Items(head, Unknown() if value.value[_LONGEST_RANGE:] else None)
        if isinstance(value, Node):
            item = self.piece(value)
            item.traits |= Trait.ANY_ITEM
            return Items((), item)
        if isinstance(value, Instance):
            start = self.get_attribute(value, "__iter__")
            if isinstance(start, Unknown) and self.defines(value, "__getitem__"):
                return Items((), self.any_result(value, "__getitem__", Unknown()))
            produced = self.call(start, [])
            if not isinstance(produced, Instance):
                return self.iterate(produced)
            if self.defines(produced, "__next__"):
                return Items((), self.any_result(produced, "__next__"))
        if isinstance(value, Handle):
            return Items((), self.get_item(value, Unknown()))
        if getattr(value, "outside_object", None) and isinstance(self.node, ast.Call):
            self.trace.facts.using_up.append(self.site())
        return Items(
            (), self.get_item(value, Unknown()) if isinstance(value, Unknown) else Unknown()
        )

    def loop_over(self, node: ast.expr, value: Value) -> Items:
        """Like `iterate`. A library's object may give its items only once."""
        if any(getattr(option, "outside_object", None) for option in options(value)):
            self.trace.facts.loops_over_outside_objects.append(replace(self.site(), node=node))
        return self.iterate(value)

    @abstractmethod
    def defines(self, owner: Instance, method: str) -> bool: ...

    @abstractmethod
    def until_error(self, turn: Callable[[], None]) -> None: ...

    def any_result(self, owner: Instance, method: str, *given: Value) -> Value:
        """What a method gives that is called any number of times, until it raises an error."""
        results: list[Value] = []
        callee = self.get_attribute(owner, method)
        with self.deferred():
            self.until_error(lambda: results.append(self.call(callee, [*map(Argument, given)])))
        return either(results[-1:])

    def entries(self, value: Value) -> tuple[Entry, ...]:
        """The items of anything that `dict()` accepts."""
        if isinstance(value, Choice):
            tables = [Entries(self.entries(option)) for option in value.options]
            joined = meet(list(tables), widen=False)
            return joined.known if isinstance(joined, Entries) else ()
        if isinstance(value, Container) and isinstance(content := self.read(value.cell), Entries):
            return content.known
        if value == NONE:
            return ()
        items, found = self.iterate(value), tuple[Entry, ...]()
        for item in items.every():
            key, held = self.unpack(item, 2)
            found = self.with_entry(found, Entry(key, held, certain=item is not items.rest))
        return found

    def unpack(self, value: Value, count: int) -> list[Value]:
        if isinstance(value, Node):
            return [self.piece(value) for _ in range(count)]
        if isinstance(value, Unknown) and value.fetched:
            return [self.get_item(value, Const(index)) for index in range(count)]
        items = self.iterate(value)
        others = range(len(items.known), count)
        return [*items.known[:count], *(self.single(items.rest or Unknown()) for _ in others)]

    def single(self, rest: Value) -> Value:
        """An item of a list's open end, which the planner can tell from the others."""
        if not any(node.has(Trait.ANY_ITEM) for node in nodes_in(rest)):
            return picked(rest)
        if isinstance(rest, Container) and rest.kind == "tuple" and not rest.of:
            items = self.iterate(rest)
            known = tuple(map(self.single, items.known))
            return self.sequence("tuple", Items(known, items.rest), rest.fields)
        if isinstance(rest, Node) and rest.role is Role.VARIABLE:
            one = self.make(Role.VARIABLE, rest.symbol, traits=rest.traits & ~Trait.ANY_ITEM)
            one.call, one.info = rest.call, rest.info
            return one
        return self.piece(rest) if isinstance(rest, Node) else picked(rest)

    @staticmethod
    def with_entry(entries: tuple[Entry, ...], new: Entry) -> tuple[Entry, ...]:
        if any(isinstance(option, Unknown) for option in options(new.key)):
            new = replace(new, certain=False)
        for index, old in enumerate(entries):
            if old.key == new.key or isinstance(old.key, Unknown) and isinstance(new.key, Unknown):
                value = new.value if new.certain else either((old.value, new.value), widen=True)
                spelt = tuple(dict.fromkeys(old.spelt + new.spelt))
                merged = Entry(old.key, value, old.certain or new.certain, spelt)
                return (*entries[:index], merged, *entries[index + 1 :])
        return (*entries, new)

    def feasible(self, value: Value) -> Value:
        """Without the tensors and objects that were only made for other values of a flag."""
        if not isinstance(value, Choice):
            return value
        kept = [
            option for option in value.options if not conflict(self.guards, _made_under(option))
        ]
        return either(kept) if 0 < len(kept) < len(value.options) else value

    def look_up(self, table: Container, key: Value) -> tuple[list[Value], bool]:
        """What a dict may hold under `key`, and whether it surely holds something."""
        content = table.content()
        assert isinstance(content, Entries)
        hits = [entry for entry in content.known if _may_match(entry.key, key)]
        found = [entry.value if entry.certain else picked(entry.value) for entry in hits]
        self.read(table.cell, either(found))
        return found, any(entry.certain and _is_equal(entry.key, key) for entry in hits)

    def contains(self, collection: Value, item: Value) -> bool | None:
        if isinstance(collection, Container) and collection.kind == "dict":
            found, sure = self.look_up(collection, item)
            return sure or (None if found else False)
        if isinstance(collection, Container):
            items = self.iterate(collection)
            if isinstance(item, Const) and any(_is_equal(item, held) for held in items.known):
                return True
            known = all(isinstance(value, Const) for value in (item, *items.known))
            return False if known and items.rest is None else None
        if isinstance(collection, Const) and isinstance(item, Const):
            texts = isinstance(collection.value, str) and isinstance(item.value, str)
            return item.value in collection.value if texts else None
        if isinstance(collection, External):
            self.look_at(collection)
        return None

    def get_item(self, owner: Value, key: Value) -> Value:
        if isinstance(owner, Choice):
            return self.each(without_none(owner), lambda option: self.get_item(option, key))
        if isinstance(owner, Node):
            return self.piece(owner, key)
        if isinstance(owner, Instance):
            return self.call(self.get_attribute(owner, "__getitem__"), [Argument(key)])
        if isinstance(owner, Handle):
            return self.call_library(f"{owner.kind}.__getitem__", [Argument(key)], owner)
        if isinstance(owner, Container):
            if owner.kind != "dict":
                return self._index(owner, key)
            found, sure = self.look_up(owner, key)
            is_data = all(isinstance(o, PLAIN) for value in found for o in options(value))
            if owner.factory and not sure and is_data:
                found.append(self.call(owner.factory, []))
                self.set_item(owner, key, either(found, widen=True))
            elif owner.factory and not sure and not any(map(nodes_in, found)):
                self.write(owner.cell, owner.content(), self.node)  # It may have gained a key.
            return either(found)
        if isinstance(owner, Unknown) and owner.holds_flags and _is_tested(self.node, self.frame):
            if isinstance(key, Const) and isinstance(key.value, str):
                return self.get_attribute(owner, f"[{key.value}]")
        if isinstance(owner, Unknown):
            part = Unknown(owner.reason, owner.array, owner.dimension, untracked=owner.untracked)
            part.holds_flags = owner.holds_flags  # Of the pair that `parse_known_args` gives.
            part.item_of = None if owner.array else owner
            part.outside_object = owner.outside_object
            part.fetched = frozenset(_fetched_under(owner.fetched, key))
            if part.fetched:
                self.trace.facts.fetched_items.append((self.node, part))
            self.look_into(owner)
            return self.view_of(owner, part) if owner.array else part
        if isinstance(owner, Const) and isinstance(key, Const) and isinstance(owner.value, str):
            try:
                return Const(owner.value[key.value])
            except (IndexError, TypeError):
                raise PathEnd from None
        if isinstance(owner, External):
            self.look_at(owner)
        return Unknown()

    def view_of(self, array: Unknown, view: Unknown) -> Unknown:
        """Make a change to either of two arrays count as a change to both."""
        view.cells = {"": self.cell_of(array)}
        return view

    def may_leave_out(self, value: Value) -> None:
        for node in nodes_in(value):
            node.info["maybe left out"] = True

    def _index(self, sequence: Container, key: Value) -> Value:
        items = sequence.content()
        assert isinstance(items, Items)
        index = key.value if isinstance(key, Const) else None
        if isinstance(index, slice) or isinstance(key, Container) and key.kind == "slice":
            self.read(sequence.cell)
            if index and items.rest is None:
                return self.sequence(sequence.kind, items.known[index])
            if index is None or (index.start, index.stop) != (None, None):
                self.may_leave_out(items)
            rest = either(items.every(), widen=True) if items.every() else None
            return self.sequence(sequence.kind, Items((), rest))
        if sequence.kind == "objects" and not isinstance(key, Const):  # An array picks many too.
            self.read(sequence.cell)
            return sequence if isinstance(key, Container) else either([sequence, *items.every()])
        count = len(items.known)
        if isinstance(index, int) and (0 if items.rest else -count) <= index < count:
            value = items.known[index]
        elif isinstance(index, int) and items.rest:
            value = either([items.rest, *(items.known[index:] if index < 0 else ())])
        else:
            value = either(items.every(), widen=True)
        value = value if any(value is item for item in items.known) else picked(value)
        self.read(sequence.cell, value)
        is_one = isinstance(value, Node) and isinstance(index, int) and not self.repeating
        return self.single(value) if is_one else value

    def set_item(
        self, owner: Value, key: Value, value: Value, spelt: ast.expr | None = None
    ) -> None:
        if isinstance(owner, Choice):
            self.each(owner, lambda option: self.set_item(option, key, value, spelt))
        elif isinstance(owner, Instance):
            self.call(self.get_attribute(owner, "__setitem__"), [Argument(key), Argument(value)])
        elif isinstance(owner, Container) and owner.kind == "dict":
            if self.repeating and key.has_parts and all(map(is_data, (key, value, owner))):
                key = Unknown("different from turn to turn")  # Or each pass would add an entry.
            entries = self.with_entry(
                self.entries(owner), Entry(self.feasible(key), value, spelt=(spelt,))
            )
            self.write(owner.cell, Entries(entries), self.node)
            self.note_stored(owner, Entry(key, value))
        elif isinstance(owner, Container):
            items = self.iterate(owner)
            index, known = key.value if isinstance(key, Const) else None, list(items.known)
            if isinstance(index, int) and (0 if items.rest else -len(known)) <= index < len(known):
                known[index] = value
                self.write(owner.cell, Items(tuple(known), items.rest), self.node)
            else:
                is_slice = isinstance(index, slice) or isinstance(key, Container)
                self.may_leave_out(items)
                self.scramble(owner, *(self.iterate(value).every() if is_slice else [value]))
        elif isinstance(owner, Unknown):
            for stored in (key, value):
                self.forbid_graph_values(stored, f"a container that is {owner.reason}")
            self.set_by_name(owner if owner.holds_flags else owner.attributes_of)
            self.change_content(owner, value)
        elif isinstance(owner, External):
            for stored in (key, value):
                self.forbid_graph_values(stored, owner.name)
            self.touch(owner)
            self.change_content(Unknown(owner.name), value)

    def change_content(self, changed: Unknown, value: Value) -> None:
        self.write(self.cell_of(changed), value, self.node)
        while changed.item_of:
            changed = changed.item_of
            self.write(self.cell_of(changed), CHANGED_INSIDE, self.node)

    def delete_item(self, owner: Value, key: Value) -> None:
        if isinstance(owner, External):
            self.touch(owner)
        if isinstance(owner, Container) and owner.kind == "list":
            self.trace.facts.removals.append((owner, self.site()))
        if isinstance(owner, Container) and owner.kind == "dict" and isinstance(key, Const):
            for found in self.look_up(owner, key)[0]:
                self.may_leave_out(found)
            entries = self.entries(owner)
            if all(isinstance(entry.key, Const) for entry in entries) and not self.repeating:
                kept = tuple(entry for entry in entries if not _is_equal(entry.key, key))
                self.write(owner.cell, Entries(kept), self.node)
            else:
                self.scramble(owner)
        elif isinstance(owner, Container) and (rest := self._without(owner, key)) is not None:
            self.write(owner.cell, rest, self.node)
        else:
            self.may_leave_out(owner)
            self.scramble(owner)

    def _without(self, sequence: Container, key: Value) -> Items | None:
        if sequence.kind == "dict" or (self.repeating and not sequence.born.repeated):
            return None
        items = self.iterate(sequence)
        index, known = key.value if isinstance(key, Const) else None, list(items.known)
        if index == slice(None):
            return Items()
        fits = isinstance(index, int) and -len(known) <= index < len(known)
        if items.rest or index is None or not (fits or isinstance(index, slice)):
            return None
        del known[index]
        return Items(tuple(known))

    def set_by_name(self, owner: Unknown | None) -> None:
        """Any attribute of an opaque object may have changed."""
        for name, cell in list((owner.cells or {}).items()) if owner else ():
            if name and cell.history and isinstance(first := cell.history[0][1].value, Unknown):
                if not first.attributes_of:
                    first.is_flag = False
                    self.write(cell, Unknown("set by name"), self.node)

    def scramble(self, container: Value, *added: Value) -> None:
        """Forget the order and the number of a container's items."""
        for option in options(container):
            if isinstance(option, Unknown):
                self.set_by_name(option if option.holds_flags else option.attributes_of)
                self.change_content(option, Unknown())
            elif isinstance(option, Container) and option.kind == "dict":
                entries = tuple(replace(entry, certain=False) for entry in self.entries(option))
                self.write(option.cell, Entries(entries), self.node)
            elif isinstance(option, Container):
                held = [*self.iterate(option).every(), *added]
                rest = either(held, widen=True) if held else None
                self.write(option.cell, Items((), rest), self.node)

    def _view(self, table: Container, name: str) -> Items:
        items = Items()
        for entry in self.entries(table):
            item = {"keys": entry.key, "values": entry.value}.get(name) or self.sequence(
                "tuple", (entry.key, entry.value)
            )
            more = Items((item,)) if entry.certain else Items((), picked(item))
            items = self.concatenate(items, more)
        return items

    def container_method(self, owner: Container, name: str, arguments: list[Argument]) -> Value:
        values = [argument.value for argument in arguments if not argument.keyword]
        if owner.kind == "dict":
            return self._dict_method(owner, name.removeprefix("iter"), values, arguments)
        items = self.iterate(owner)
        if name in ("index", "count", "remove") and values and nodes_in(values[0]):
            self.call_library("Tensor.__find__", arguments, owner)
        if owner.has_limit and values:
            self.may_leave_out(Items((*items.every(), values[0])))
        if name in ("append", "add") and values:
            self.extend(owner, Items((values[0],)))
        elif name in ("extend", "update") and values:
            self.extend(owner, self.iterate(values[0]))
        elif name == "insert" and values[:1] == [Const(0)]:
            self.write(owner.cell, Items((values[-1], *items.known), items.rest), self.node)
        elif name == "reverse" and items.rest is None:
            self.write(owner.cell, Items(items.known[::-1]), self.node)
        elif name in ("pop", "popleft"):
            index = values[0] if values else Const(-1 if name == "pop" else 0)
            item = self.single(self._index(owner, index))
            self.delete_item(owner, index)
            return item
        elif name in ("clear", "remove", "discard"):
            self.delete_item(owner, Const(slice(None)) if name == "clear" else Unknown())
        elif name == "copy":
            return self.sequence(owner.kind, items)
        elif name in ("index", "count"):
            return Unknown()
        elif name == "_asdict" and owner.fields:
            return self.table(map(Entry, map(Const, owner.fields), items.known))
        elif name == "_replace" and all(a.keyword in owner.fields for a in arguments):
            fields = dict(zip(owner.fields, items.known, strict=False))
            fields |= {str(argument.keyword): argument.value for argument in arguments}
            replaced = self.sequence(owner.kind, fields.values(), owner.fields)
            replaced.of = owner.of
            return replaced
        elif name in ("union", "intersection", "difference", "_replace", "_asdict"):
            for value in (owner, *(argument.value for argument in arguments)):
                self.forbid_graph_values(value, f"`{name}`")
            return Unknown()
        else:
            self.scramble(owner, *values[-1:])
        return NONE

    def _dict_method(
        self, table: Container, name: str, values: list[Value], arguments: list[Argument]
    ) -> Value:
        if name in ("keys", "values", "items"):
            return self.sequence("iterator", self._view(table, name))
        if name == "copy":
            return self.table(self.entries(table))
        if name == "update":
            entries = self.entries(table)
            named = [
                Entry(Unknown() if a.keyword == "**" else Const(a.keyword), a.value)
                for a in arguments
                if a.keyword
            ]
            for entry in (*(self.entries(values[0]) if values else ()), *named):
                entries = self.with_entry(entries, entry)
                self.note_stored(table, entry)
            self.write(table.cell, Entries(entries), self.node)
            return NONE
        if name in ("get", "pop", "setdefault") and values:
            found, sure = self.look_up(table, values[0])
            default = values[1:] or ([] if name == "pop" else [NONE])
            value = either(found if sure else found + default)
            if name == "setdefault":
                self.set_item(table, values[0], value)
            elif name == "pop":
                self.delete_item(table, values[0])
            return value
        held = either(self._view(table, "items").every())
        if name in ("clear", "popitem"):
            self.delete_item(table, Unknown())
        return held if name == "popitem" else Unknown()
