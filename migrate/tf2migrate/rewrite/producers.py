"""Finds the work whose result is a given tensor, or holds it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise, starmap

from tf2migrate.analysis.graph import Node, Trait, ancestors, nodes_in
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.trace import conflict
from tf2migrate.analysis.values import (
    NONE,
    Choice,
    Const,
    Container,
    Entries,
    Instance,
    Items,
    Value,
    objects_within,
    options,
    within,
)
from tf2migrate.rewrite.sources import (
    Demand,
    Result,
    builds_lazily,
    held_by,
    is_any_item,
    same,
    steps_into,
    suffix_to,
)
from tf2migrate.rewrite.units import Work
from tf2migrate.rewrite.wiring import Wiring

_DEEPEST_SEARCH = 4


class Producers:
    def __init__(self, wiring: Wiring) -> None:
        self.wiring, self.division, self.model = wiring, wiring.division, wiring.model
        self._results: dict[Value, list[tuple[Work, Cell, Value]]] = {}
        for work in self.division.works:
            for cell, write in wiring.outputs(work):
                for option in wiring.sure_options(write):
                    if isinstance(option, Node | Container | Instance):
                        self._results.setdefault(option, []).append((work, cell, write.value))

    def results_with(self, option: Value) -> list[Value]:
        return [held for _, _, held in self._results.get(option, ())]

    def of(self, value: Value, before: float = float("inf")) -> Result | None:
        alike = None
        for option in options(value):
            for work, cell, held in self._results.get(option, []):
                if work.time < before and held is value:
                    return Result(work, cell)
                if work.time < before and not alike and same(held, value):
                    alike = Result(work, cell)
        return alike

    def computing(self, value: Value, time: int) -> Result | None:
        return self.of(value, time) or self.search(value, time)

    def search(self, value: Value, time: int) -> Result | None:
        """Look for `value` inside the objects and containers that works leave."""
        if is_any_item(value):
            return None
        makers = [self.division.work_of(node.site.action) for node in nodes_in(value, time)]
        earliest = max((work.time for work in makers if work), default=0)
        for work in self.division.works:
            if work.time < time:
                for cell, write in self.wiring.outputs(work):
                    if work.time >= earliest or isinstance(write.value, Container):
                        if (
                            suffix := suffix_to(write.value, value, time, _DEEPEST_SEARCH)
                        ) is not None:
                            return Result(work, cell, suffix)
        return None

    def in_chosen_object(self, value: Value, time: int) -> Result | None:
        """Like `model.out`, where step code makes `model` in either branch of an `if`."""
        nodes = self.model.carried(value, time) if isinstance(value, Choice) else []
        if len(nodes) < 2 or any(node.is_op for node in nodes):
            return None
        return self.search(value, time)

    def holder(self, value: Value, time: int) -> Value | None:
        """A work's list or dict of tensors that `value` was picked from. Not one that updates."""
        wanted = set(nodes_in(value, time))
        for held in self._results:
            nodes = nodes_in(held, time) if isinstance(held, Container) else []
            if nodes and wanted.issubset(nodes) and self._can_give(held, wanted):
                effects = [node for node in ancestors(nodes) if node.has(Trait.EFFECT)]
                if all(map(self.model.is_on_demand, effects)):
                    return held
        return None

    def _can_give(self, held: Value, wanted: set[Node]) -> bool:
        """Whether items that setup has picked are still in their places when a step returns."""
        assert isinstance(held, Container)
        work_of, writes = self.division.work_of, [write for _, write in held.cell.history]
        reads = (read for write in writes for read in self.model.readers[write])
        if any(map(is_any_item, wanted)) and all(work_of(read.site.action) for read in reads):
            return False  # They came out of another list with the same items.
        is_listed = held.kind != "iterator" or builds_lazily(held)
        nested = (part for part in objects_within(held) if isinstance(part, Container))
        return is_listed and not any(self._is_reordered_later(part, wanted) for part in nested)

    def _is_reordered_later(self, container: Container, wanted: set[Node]) -> bool:
        writes = [write for _, write in container.cell.history]
        writers = {self.division.work_of(write.action) for write in writes} - {None}
        return len(writers) > 1 and (
            any("maybe left out" in node.info for node in wanted)
            or any(starmap(_moves_items, pairwise(writes)))
        )

    def undecided(self, value: Value, time: int) -> Iterator[Value]:
        if self.of(value):
            return
        if isinstance(value, Choice) and len(set(value.options) - {NONE}) > 1:
            yield from [] if self.in_chosen_object(value, time) else [value]
        elif isinstance(value, Container):
            for item in held_by(value, time):
                yield from self.undecided(item, time)

    def is_fixed(self, value: Value) -> bool:
        """Whether setup code leaves the lists and dicts of tensors in `value` as they were made."""
        return all(
            write.joined or self.division.work_of(write.action) or write.action is part.born
            for part in within(value, self.model.trace.clock)
            if isinstance(part, Container) and (part is value or nodes_in(part))
            for _, write in part.cell.history
        )

    def fillers(self, result: Result, time: int) -> list[Work]:
        """The works that have put a part of a result where its suffix looks it up."""
        made = result.cell.at(result.work.action.end) if result.suffix else None
        writes = _placing_writes(made.value, result.suffix, time) if made else ()
        return [work for write in writes for work in self.division.writers(write)]

    def last_fillers(self, demand: Demand) -> Iterator[Work]:
        """What adds to a fetched list need not compute anything that the run wants."""
        time = demand.run.site.time
        fetched = objects_within(demand.run.fetches, time)  # Unlike a candidate's holder.
        for part in objects_within(demand.fetches, time):
            if isinstance(part, Container) and self.division.work_of(part.born) and part in fetched:
                writers = self.division.writers(part.cell.at(time) or part.cell.history[0][1])
                yield from (w for w in writers if not conflict(w.action.guards, demand.guards))


def _placing_writes(holder: Value, suffix: str, time: int) -> Iterator[Write]:
    """For each step of a path, the write since which that step has led to the same value."""
    for option in options(holder) if suffix else ():
        for text, inner, cell in steps_into(option, time):
            rest = suffix.removeprefix(text)
            if rest != suffix and rest[:1] in ("", ".", "["):
                history = [(when, write) for when, write in cell.history if when <= time]
                while history[1:] and _leads_to(option, text, inner, history[-2][0]):
                    history.pop()
                yield history[-1][1]
                yield from _placing_writes(inner, rest, time)


def _leads_to(holder: Value, text: str, inner: Value, time: int) -> bool:
    content = holder.content(time) if isinstance(holder, Container) else None
    if isinstance(content, Items) and text[1:-1].isdigit():  # It may have been the last then.
        return any(item is inner for item in content.known[int(text[1:-1]) :][:1])
    return any(way == text and value is inner for way, value, _ in steps_into(holder, time))


def _moves_items(old: Write, new: Write) -> bool:
    """Whether a write takes a tensor out of its place in a list or dict."""
    if old.joined or new.joined or conflict(old.action.guards, new.action.guards):
        return False
    before, after = _places(old.value), _places(new.value)
    return any(nodes_in(item) and after.get(place) is not item for place, item in before.items())


def _places(content: Value) -> dict[object, Value]:
    if isinstance(content, Entries):
        return {entry.key: entry.value for entry in content.known if isinstance(entry.key, Const)}
    return dict(enumerate(content.known)) if isinstance(content, Items) else {}
