"""The expressions by which a step can name objects, inputs and variables."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from tf2migrate.analysis.graph import Node
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.trace import Frame
from tf2migrate.analysis.values import Const, Container, Entries, Instance, Scope, Value

_DEEPEST = 4


class Path(NamedTuple):
    text: str
    root: Write | None = None  # What set the name that it starts with.
    depth: int = 0


def scopes_around(frame: Frame) -> Iterator[Scope]:
    scope: Scope | None = frame.scope
    while scope:
        yield scope
        scope = scope.parent


def visible_names(frame: Frame, time: int) -> Iterator[tuple[Value, Path]]:
    """Those that hold one and the same thing, whichever way the program has gone."""
    hidden: set[str] = set()
    for scope in scopes_around(frame):
        for name, cell in scope.cells.items():
            write = cell.at(time)
            if write and name not in hidden and name.isidentifier() and not scope.is_class:
                first, *others = write.origins()
                if not others and first.value is write.value:
                    yield write.value, Path(name, first)
        hidden |= {*scope.cells, *(scope.local_names or ())}


def paths_from(starts: list[tuple[Value, Path]], time: int) -> dict[Value, Path]:
    """The shortest lasting path to each thing."""
    found: dict[Value, Path] = {}
    waiting = deque(starts)
    while waiting:
        value, path = waiting.popleft()
        if isinstance(value, Node | Instance | Container) and value not in found:
            found[value] = path
            for suffix, part in _parts(value, time) if path.depth < _DEEPEST else ():
                waiting.append((part, Path(path.text + suffix, path.root, path.depth + 1)))
    return found


def items_of(value: Value, time: int) -> Iterator[tuple[str, Value]]:
    """The items that a list, tuple or dict surely has, each with its subscript."""
    if not isinstance(value, Container) or value.kind not in ("list", "tuple", "dict"):
        return
    if not isinstance(content := value.content(time), Entries):
        for place, item in enumerate(content.known):
            yield f".{value.fields[place]}" if value.fields else f"[{place}]", item
        return
    for entry in content.known:
        if entry.certain and isinstance(entry.key, Const) and type(entry.key.value) in (str, int):
            yield f"[{entry.key.value!r}]", entry.value


def _is_final(cell: Cell, time: int) -> bool:
    later = (write for when, write in cell.history if when > time)
    return bool(cell.at(time)) and not any(write.time > time and write.target for write in later)


def _parts(value: Value, time: int) -> Iterator[tuple[str, Value]]:
    if isinstance(value, Instance):
        for name, cell in value.cells.items():
            write = cell.at(time)
            if write and name.isidentifier() and "__" not in name and _is_final(cell, time):
                yield f".{name}", write.value
    elif isinstance(value, Container) and _is_final(value.cell, time):
        yield from items_of(value, time)
