"""What the interpreter knows about a Python value."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

from tf2migrate.analysis.heap import Cell, Place

if TYPE_CHECKING:
    from tf2migrate.analysis.call import Call
    from tf2migrate.analysis.trace import Action, Frame, Guards
    from tf2migrate.source import SourceFile


class Value:
    __slots__ = ()
    has_parts: ClassVar[bool] = False


class Composite(Value):
    """A value that holds others. Asking `has_parts` is quicker than `isinstance`."""

    __slots__ = ()
    has_parts = True


@dataclass(eq=False, slots=True)
class Const(Value):
    """A known scalar. A `setting` is one that people edit, so both branches on it matter."""

    value: Any
    setting: bool = False

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Const)
            and type(self.value) is type(other.value)
            and bool(self.value == other.value)
        )

    def __hash__(self) -> int:
        return 0 if type(self.value) is slice else hash(self.value)


@dataclass(frozen=True, repr=False)
class Member:
    """What a `Const` holds for a member of an `Enum`, which does not equal its own value."""

    enumeration: str
    name: str
    value: Value

    def __repr__(self) -> str:
        return f"{self.enumeration}.{self.name}"


NONE = Const(None)


@dataclass(eq=False, slots=True)
class Unknown(Value):
    """A Python value that holds nothing of the graph. `reason` completes "it is ..."."""

    reason: str = "only known when the program runs"
    array: bool = False  # A numpy array or scalar.
    dimension: bool = False  # Computed from a static shape.
    cells: dict[str, Cell] | None = None
    scalar: bool = False  # A Python number or string, which never changes in place.
    holds_flags: bool = False  # Like `FLAGS`, whose attributes keep their values.
    is_flag: bool = False
    attributes_of: Unknown | None = None  # For the dict that `vars` gives.
    untracked: bool = False  # May be one of the project's own classes, functions or objects.
    is_missing: bool = False  # Asking for it raises an AttributeError or an IndexError.
    shares: tuple[Unknown | Container, ...] = ()  # What it may be, or be a part or a view of.
    slots: dict[str, Unknown] | None = None  # What stands for its items, by their keys.
    pool: Unknown | None = None  # What stands for it, among too many others. A pool has itself.
    outside_object: Value | None = None  # The library's object that it is, or is a part of.
    fetched: frozenset[Value] = frozenset()  # What runs fetched for it, or for its operands.
    number: int = field(default_factory=count().__next__)  # Those made later have higher ones.


CHANGED_INSIDE = Unknown("changed through another object")
PLAIN = (Const, Unknown)
REFUSED = "the result of refused code"  # As a reason, it passes to all that is computed from it.


@dataclass(eq=False, slots=True)
class Choice(Composite):
    options: tuple[Value, ...]
    is_pick: bool = False  # One of a container's items, rather than what a branch has left.


@dataclass(frozen=True, slots=True)
class External(Value):
    """A module or symbol from outside the project, by dotted name."""

    name: str


@dataclass(frozen=True)
class Items(Composite):
    """A sequence's content: known first items, then any number like `rest`."""

    known: tuple[Value, ...] = ()
    rest: Value | None = None

    def every(self) -> tuple[Value, ...]:
        return self.known if self.rest is None else (*self.known, self.rest)

    @cached_property
    def objects(self) -> list[Value]:
        return [item for item in self.every() if not isinstance(item, PLAIN)]


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of a dict, with the expressions that spelt its key."""

    key: Value
    value: Value
    certain: bool = True
    spelt: tuple[ast.expr | None, ...] = (None,)


@dataclass(frozen=True)
class Entries(Composite):
    known: tuple[Entry, ...] = ()

    @cached_property
    def objects(self) -> list[Value]:
        pairs = ((entry.key, entry.value) for entry in self.known)
        return [part for pair in pairs for part in pair if not isinstance(part, PLAIN)]


class Container(Composite):
    """A list, tuple, set, iterator or dict. `fields` names the items of a named tuple."""

    __slots__ = ("attributes_of", "born", "cell", "factory", "fields", "has_limit", "kind", "of")

    def __init__(self, kind: str, born: Action, fields: tuple[str, ...] = ()) -> None:
        self.kind, self.born, self.fields = kind, born, fields
        self.cell = Cell(Place.CONTENT, kind, self)
        self.factory: Value | None = None
        self.has_limit = False  # A deque that drops old items.
        self.of: Class | None = None  # The project's subclass of a named tuple.
        self.attributes_of: Instance | None = None  # For the dict that `vars` gives.

    def content(self, time: int | None = None) -> Items | Entries:
        write = self.cell.current if time is None else self.cell.at(time)
        content = (write or self.cell.history[-1][1]).value
        assert isinstance(content, Items | Entries)
        return content


@dataclass(eq=False)
class Scope:
    """The names of a module, class body, call or comprehension."""

    frame: Frame
    parent: Scope | None = None
    local_names: frozenset[str] | None = None  # None where any name may be bound.
    global_names: frozenset[str] = frozenset()
    cells: dict[str, Cell] = field(default_factory=dict)
    star_imports: list[str] = field(default_factory=list)
    is_class: bool = False
    missed: set[str] = field(default_factory=set)  # Names that were sought while they had no value.
    at_yield: Callable[[Value], None] | None = None  # The `with` block of a generator's call.

    def cell(self, name: str) -> Cell:
        if name not in self.cells:
            self.cells[name] = Cell(Place.NAME, name, self)
        return self.cells[name]

    def module(self) -> Scope:
        return self.parent.module() if self.parent else self


@dataclass(eq=False)
class Module(Value):
    """A project module; `scope` is None for a package without `__init__.py`."""

    folder: str | None
    scope: Scope | None
    children: dict[str, Module] = field(default_factory=dict)


@dataclass(eq=False)
class Function(Value):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    source: SourceFile
    closure: Scope
    defaults: dict[str, Value]
    owner: Class | None = None
    flavour: str = "function"  # Or staticmethod, classmethod, property.
    cells: dict[str, Cell] = field(default_factory=dict)
    setter: Value | None = None  # Of a property.
    compiled: bool = False  # Under tf.function.
    cache: Container | None = None  # Its results by their arguments, as `lru_cache` keeps them.


@dataclass(eq=False)
class Class(Value):
    node: ast.ClassDef
    scope: Scope
    ancestry: list[Value] = field(default_factory=list)  # Itself first.
    meta: Class | None = None  # The project's own metaclass.


@dataclass(eq=False)
class Instance(Value):
    """An object of a project class, or a bare namespace where `of` is None."""

    of: Class | None
    born: Action
    guards: Guards = ()
    cells: dict[str, Cell] = field(default_factory=dict)
    made_by: ast.AST | None = None


@dataclass(frozen=True)
class Method(Value):
    function: Value
    receiver: Value


@dataclass(frozen=True)
class Super(Value):
    after: Class
    receiver: Value


@dataclass(frozen=True, slots=True)
class Argument:
    """`node` is None for an argument that was not written out at the call."""

    value: Value
    keyword: str | None = None
    node: ast.expr | None = None


@dataclass(eq=False)
class Partial(Composite):
    function: Value
    arguments: tuple[Argument, ...]


@dataclass(eq=False)
class Native(Value):
    """A callable that the interpreter models itself."""

    run: Callable[[list[Argument]], Value]


@dataclass(eq=False)
class Handle(Composite):
    """A library object. Rules model its methods as `kind.method`."""

    kind: str
    born: Action
    info: dict[str, Any] = field(default_factory=dict)  # For the rules of its kind alone.
    holds: tuple[Value, ...] = ()  # Graph values that the converted object keeps too.
    enter: Callable[[], Value | None] | None = None  # What a `with` does.
    stays_in_project: bool = False  # Outside code could not use what it becomes.
    call: Call = field(init=False, repr=False)  # The one that made it. TF2 programs have none.


MOST_OPTIONS = 8
_OF_FLAGS = (bool, type(None))


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def is_function(value: Value) -> bool:
    """The project's or TensorFlow's, whose constants are written in capitals."""
    name = value.name if isinstance(value, External) else ""
    return isinstance(value, Function) or (
        name.startswith("tf.") and name.islower() and "__" not in name
    )


def content_cells(value: Value) -> Iterator[Cell]:
    """Where a change in place to a container or an array would be written."""
    for option in options(value):
        for one in (option, *overlapping(option)):
            if isinstance(one, Container):
                yield one.cell
            elif isinstance(one, Unknown | Instance) and one.cells and "" in one.cells:
                yield one.cells[""]


def sharers(value: Value) -> Iterator[Unknown | Container]:
    """The other objects that may change with an opaque one."""
    return linked(value, lambda one: one.shares)


def overlapping(value: Value) -> Iterator[Unknown | Container]:
    """The other objects whose changes an opaque one may show."""
    return linked(value, lambda one: (*one.shares, *(one.slots or {}).values()))


def linked(
    value: Value, links: Callable[[Unknown], tuple[Unknown | Container, ...]]
) -> Iterator[Unknown | Container]:
    """All that `links` lead to from `value`, at any remove, the nearest first."""
    if type(value) is not Unknown:
        return
    found: list[Value] = [value]
    seen = set(found)
    for one in found:
        for other in links(one) if type(one) is Unknown else ():
            if other not in seen:
                seen.add(other)
                found.append(other)
                yield other


def either(values: Iterable[Value], widen: bool = False) -> Value:
    """One value that covers all of `values`. Widening forgets numbers and strings that vary."""
    given = list(values)
    if len(set(map(id, given))) == 1:
        return given[0]
    distinct: dict[Value, None] = {}
    is_pick = False
    for value in given:
        if type(value) is Choice:
            distinct.update(dict.fromkeys(value.options))
            is_pick |= value.is_pick
        else:
            distinct[value] = None
    found = list(distinct)
    unknown = [option for option in found if type(option) is Unknown]
    scalars = [o for o in found if type(o) is Const and type(o.value) not in _OF_FLAGS]
    if len(found) > 1 and (unknown or len(scalars) > (1 if widen else MOST_OPTIONS)):
        if len(unknown) + len(scalars) > 1:
            dropped = {*unknown, *scalars}
            found = [option for option in found if option not in dropped]
            found.append(_vague(unknown, bool(scalars)))
    if len(found) == 1:
        return found[0]
    return Choice(tuple(found), is_pick) if found else Unknown()


def _vague(unknown: list[Unknown], with_constants: bool) -> Unknown:
    if not unknown:
        return Unknown("different from turn to turn", scalar=True)
    first = unknown[0]
    vague = Unknown(first.reason, not with_constants, cells=first.cells, scalar=True)
    vague.is_missing = not with_constants
    vague.shares = tuple(one for one in unknown if not one.scalar)
    for one in unknown:
        vague.array &= one.array
        vague.scalar &= one.scalar
        vague.is_missing &= one.is_missing
        vague.dimension |= one.dimension
        vague.untracked |= one.untracked
        vague.outside_object = vague.outside_object or one.outside_object
        vague.fetched |= one.fetched
    return vague


def picked(value: Value) -> Value:
    """One of a container's many items. Two picks have the same options, yet may differ."""
    return Choice(value.options, is_pick=True) if isinstance(value, Choice) else value


def without_none(value: Choice) -> Value:
    """The options that can be looked into."""
    kept = either(option for option in value.options if option != NONE)
    return picked(kept) if value.is_pick else kept


def meet(values: list[Value], widen: bool) -> Value:
    """Like `either`, for whatever a cell can hold."""
    if sequences := [value for value in values if isinstance(value, Items)]:
        shared = min(len(items.known) for items in sequences)
        known = tuple(either((s.known[i] for s in sequences), widen) for i in range(shared))
        extra = [value for items in sequences for value in items.every()[shared:]]
        return Items(known, either(extra, widen) if extra else None)
    if tables := [value for value in values if isinstance(value, Entries)]:
        by_key: dict[object, list[Entry]] = {}
        for entry in (entry for table in tables for entry in table.known):
            by_key.setdefault(key_class(entry.key), []).append(entry)
        return Entries(tuple(_meet_entries(row, len(tables), widen) for row in by_key.values()))
    return either(values, widen)


def key_class(key: Value) -> object:
    """Equal for the keys that one entry stands for. Else each turn of a loop would add another."""
    if type(key) is Choice and any(type(option) is Instance for option in key.options):
        return frozenset(map(key_class, key.options))
    return None if type(key) is Unknown else key


def _meet_entries(entries: list[Entry], paths: int, widen: bool) -> Entry:
    key = entries[0].key
    return Entry(
        key,
        either((entry.value for entry in entries), widen),
        len(entries) == paths and all(entry.certain and entry.key == key for entry in entries),
        tuple({node: None for entry in entries for node in entry.spelt}),
    )


def parts(value: Value, time: int | None = None) -> Iterator[Value]:
    """The values held directly by a choice, a container, a partial or a handle."""
    if isinstance(value, Container):
        value = value.content(time)
    if isinstance(value, Choice):
        yield from value.options
    elif isinstance(value, Items):
        yield from value.every()
    elif isinstance(value, Entries):
        for entry in value.known:
            yield entry.key
            yield entry.value
    elif isinstance(value, Partial):
        yield value.function
        yield from (argument.value for argument in value.arguments)
    elif isinstance(value, Handle):
        yield from value.holds


_HAS_PARTS = attrgetter("has_parts")
_CONTENTS = (Items, Entries)
_OF_DATA = (Container, Choice, Items, Entries)


def within(value: Value, time: int | None = None) -> Iterator[Value]:
    """`value` and all that it holds, at any depth. The attributes of objects do not count."""
    if not value.has_parts:
        yield value
        return
    seen: set[int] = set()
    waiting: list[Value] = [value]
    while waiting:
        current = waiting.pop()
        if id(current) not in seen:
            seen.add(id(current))
            yield current
            if current.has_parts:
                waiting += reversed(list(parts(current, time)))


def holds_refused(value: Value | None) -> bool:
    held = within(value) if value else ()
    return any(isinstance(part, Unknown) and part.reason is REFUSED for part in held)


def is_data(value: Value) -> bool:
    """Whether it holds only constants and unknown values, at any depth."""
    return all(isinstance(part, _OF_DATA) for part in objects_within(value))


def objects_within(value: Value, time: int | None = None) -> list[Value]:
    """Like `within`, without constants and unknown values, which makes it much quicker."""
    if not value.has_parts:
        return [] if isinstance(value, PLAIN) else [value]
    if type(value) is Choice or type(value) is Container:
        own = value.options if isinstance(value, Choice) else value.content(time).objects
        if True not in map(_HAS_PARTS, own):  # Most are that flat.
            return [value, *{id(p): p for p in own if not isinstance(p, PLAIN)}.values()]
    found: dict[int, Value] = {}
    waiting: list[Value] = [value]
    while waiting:
        current = waiting.pop()
        if id(current) not in found:
            found[id(current)] = current
            if not current.has_parts:
                continue
            if isinstance(current, Container):
                waiting += current.content(time).objects[::-1]
            elif isinstance(current, _CONTENTS):
                waiting += current.objects[::-1]
            else:
                held = current.options if isinstance(current, Choice) else parts(current, time)
                waiting += [part for part in held if not isinstance(part, PLAIN)][::-1]
    return list(found.values())
