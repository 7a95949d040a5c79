"""What plain code can tell about some values, in a form by which two moments can be compared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable

from tf2migrate.analysis.graph import Node
from tf2migrate.analysis.heap import Cell, Outcome, Write
from tf2migrate.analysis.values import (
    PLAIN,
    Choice,
    Const,
    Container,
    Entries,
    Handle,
    Instance,
    Items,
    Method,
    Partial,
    Unknown,
    Value,
    options,
)

Route = tuple[Hashable, ...]  # The indices, keys and attributes that lead to an object.
Mutable = Container | Instance | Unknown
_LONGEST_ROUTE = 12
_MOST_OBJECTS = 100


class NotPlain(Exception):
    """A value holds a part of the graph, or is too intricate to compare."""


class Outline:
    """Objects count by their form and their route, since each turn of a loop may make new ones."""

    def __init__(self, values: Iterable[Value], attributes: Collection[str], earlier: Outcome):
        """Only `attributes` are looked into. `earlier` has what cells held at the moment meant."""
        self._attributes, self._earlier = attributes, earlier
        self.route_of: dict[Value, Route] = {}
        self.objects: dict[Route, list[Mutable]] = defaultdict(list)
        self.cells: list[Cell] = []  # The attributes and contents that the form covers.
        self.form = tuple([self._form(value, (place,)) for place, value in enumerate(values)])

    def _held(self, cell: Cell) -> Write | None:
        return self._earlier.get(cell, cell.current)

    def _form(self, value: Value, route: Route) -> Hashable:
        if type(value) is Const:
            return value
        if type(value) is Choice:
            return frozenset([self._form(option, route) for option in value.options])
        if type(value) is Method:
            return value.function, self._form(value.receiver, route)
        if isinstance(value, Node | Handle | Partial) or len(route) > _LONGEST_ROUTE:
            raise NotPlain
        if not isinstance(value, Container | Instance | Unknown):
            return value
        if value in self.route_of and type(value) is not Unknown:
            return self.route_of[value]
        if len(self.route_of) > _MOST_OBJECTS:
            raise NotPlain
        route = (*route, getattr(value, "of", None) or getattr(value, "kind", None))
        self.route_of.setdefault(value, route)
        self.objects[route].append(value)
        if isinstance(value, Unknown):
            return self._of_unknown(value)
        if isinstance(value, Container):
            return self._of_container(value, route)
        return self._of_instance(value, route)

    def _of_unknown(self, value: Unknown) -> Hashable:
        for name, cell in (value.cells or {}).items():
            write = self._held(cell) if name else None
            if write and not all(isinstance(option, PLAIN) for option in options(write.value)):
                raise NotPlain
        kind = value.array, value.dimension, value.scalar, value.untracked, value.is_missing
        is_special = value.holds_flags or value.attributes_of
        return kind, value.fetched, value if is_special else value.outside_object is None

    def _of_container(self, value: Container, route: Route) -> Hashable:
        if value.kind == "iterator" or value.attributes_of:
            raise NotPlain
        self.cells.append(value.cell)
        content = (self._held(value.cell) or value.cell.history[-1][1]).value
        parts: list[Hashable]
        if isinstance(content, Entries):
            parts = [
                (self._form(e.key, route), self._form(e.value, (*route, place)), e.certain)
                for place, e in enumerate(content.known)
            ]
        else:
            assert isinstance(content, Items)
            parts = [self._form(item, (*route, n)) for n, item in enumerate(content.every())]
            parts.append(content.rest is None)
        return value.kind, value.fields, value.of, value.factory, tuple(parts)

    def _of_instance(self, value: Instance, route: Route) -> Hashable:
        parts: list[Hashable] = [value.of]
        for name, cell in value.cells.items():
            if write := self._held(cell):
                parts.append((name, write.on_every_path))
                if name in self._attributes:
                    self.cells.append(cell)
                    parts.append(self._form(write.value, (*route, name)))
        return tuple(parts)
