"""Mutable state as cells with a history, and a journal that lets branches be undone and joined."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from operator import itemgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tf2migrate.analysis.trace import Action, Frame
    from tf2migrate.analysis.values import Value


_WHEN = itemgetter(0)


class Place(Enum):
    NAME = auto()
    ATTRIBUTE = auto()
    CONTENT = auto()  # What a list, dict or array holds.


@dataclass(eq=False, slots=True)
class Cell:
    """One name, attribute or container's content. `owner` is its scope or object."""

    place: Place
    name: str
    owner: object
    current: Write | None = None
    history: list[tuple[int, Write]] = field(default_factory=list)

    def at(self, time: int) -> Write | None:
        index = bisect_right(self.history, time, key=_WHEN)
        return self.history[index - 1][1] if index else None

    def writes_between(self, start: float, end: float) -> list[Write]:
        first, last = (bisect_right(self.history, time, key=_WHEN) for time in (start, end))
        recent = self.history[first:last]
        return [write for when, write in recent if write.time == when and not write.joined]


@dataclass(eq=False, slots=True)
class Write:
    """A value put in a cell, or the meeting of the writes in `joined` after a branch."""

    cell: Cell
    value: Value
    action: Action
    time: int
    target: ast.AST | None = None
    joined: tuple[Write, ...] = ()
    on_every_path: bool = True
    _origins: list[Write] | None = None

    def is_visible_to(self, frame: Frame) -> bool:
        """Not so where another call gets its parameters, or sets a local of its own."""
        if type(self.target) is ast.arg:
            return self.cell.owner is frame.scope
        return self.action.frame is frame or self.cell.owner is not self.action.frame.scope

    def origins(self) -> Sequence[Write]:
        if not self.joined:
            return (self,)
        if self._origins is None:
            seen: dict[Write, None] = {}
            waiting = [self]
            while waiting:
                if (write := waiting.pop()) not in seen:
                    seen[write] = None
                    waiting += write.joined
            self._origins = [write for write in seen if not write.joined]
        return self._origins


Outcome = dict[Cell, Write | None]


class Journal:
    def __init__(self) -> None:
        self._undo: list[tuple[Cell, Write | None]] = []
        self._written: list[Cell] = []  # One for each item of a history, on all paths.

    def moment(self) -> tuple[int, int]:
        return self.mark(), len(self._written)

    def go_back(self, moment: tuple[int, int]) -> None:
        """Unlike `roll_back`, this leaves no sign that the cells were written since."""
        mark, written = moment
        self.roll_back(mark)
        for cell in self._written[written:]:
            cell.history.pop()
            # An array's content has its cell before any write, since its views share that.
            if not cell.history and cell.place is not Place.CONTENT:
                cells = getattr(cell.owner, "cells", None) or getattr(cell.owner, "attributes", {})
                if cells.get(cell.name) is cell:
                    del cells[cell.name]
        del self._written[written:]

    def mark(self) -> int:
        return len(self._undo)

    def put(self, cell: Cell, write: Write | None, time: int) -> None:
        self._undo.append((cell, cell.current))
        cell.current = write
        if write:
            cell.history.append((time, write))
            self._written.append(cell)

    def changes_since(self, mark: int) -> Outcome:
        return {cell: cell.current for cell, _ in self._undo[mark:]}

    def replaced_since(self, mark: int) -> Outcome:
        """What the cells that changed since `mark` held before."""
        return dict(reversed(self._undo[mark:]))

    def forget(self, mark: int, owner: object) -> None:
        """Stop tracking the names of a call that began at `mark`: no other path has them."""
        self._undo[mark:] = [entry for entry in self._undo[mark:] if entry[0].owner is not owner]

    def roll_back(self, mark: int) -> None:
        while len(self._undo) > mark:
            cell, write = self._undo.pop()
            cell.current = write

    def join(
        self, outcomes: list[Outcome], time: int, meet: Callable[[Cell, list[Write], bool], Write]
    ) -> None:
        """Make the state one that covers all `outcomes`, each taken from the present state."""
        for cell in {cell: None for outcome in outcomes for cell in outcome}:
            found = [outcome.get(cell, cell.current) for outcome in outcomes]
            writes = [write for write in dict.fromkeys(found) if write]
            everywhere = None not in found
            if len(writes) == 1 and (everywhere or cell.place is Place.CONTENT):
                self.put(cell, writes[0], time)
            else:
                self.put(cell, meet(cell, writes, everywhere) if writes else None, time)
