"""Skips the calls of plain Python that a loop repeats, such as those of a logger.

A call is *recalled* if an earlier one, at the same place, never met the graph and found values of
the same form. It then counts as outside code that acts, and may make the changes that that one did.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from tf2migrate.analysis.heap import Cell, Place, Write
from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.outlines import NotPlain, Outline, Route
from tf2migrate.analysis.sharing import change_content, holding, picked_from, sharing
from tf2migrate.analysis.trace import Read, Site
from tf2migrate.analysis.values import (
    Argument,
    Choice,
    Class,
    Const,
    Container,
    Entries,
    External,
    Function,
    Instance,
    Items,
    Scope,
    Unknown,
    Value,
    either,
    meet,
    parts,
)

LEAST_EFFORT = 60  # In expressions. A smaller call is followed as quickly as it is compared.
_MOST_KEPT = 6


@dataclass
class _Summary:
    """What one call found, and what it left."""

    names: list[Cell]  # Those of older scopes that it read.
    reads: dict[str, Site]  # Of those, and of attributes.
    outline: Outline
    sizes: dict[Scope, int]  # How many names each module had. A new one may hide a built-in.
    first_unknown: int
    start: int
    end: int
    result: Value
    changes: list[tuple[Cell, Write]] = field(default_factory=list)  # Each with its last write.
    touched: list[Value] = field(default_factory=list)

    def is_older(self, value: object) -> bool:
        if isinstance(value, Scope):
            return not value.frame.caller or value.frame.caller.time <= self.start
        if isinstance(value, Container):
            return value.cell.history[0][0] <= self.start
        if isinstance(value, Unknown):
            return value.number < self.first_unknown
        return not isinstance(value, Instance) or value.born.start <= self.start


@dataclass
class _Memory:
    summaries: dict[Hashable, list[_Summary]] = field(default_factory=lambda: defaultdict(list))


def recalled(
    machine: Machine, function: Function, arguments: list[Argument], follow: Callable[[], Value]
) -> Value:
    """The result of a call, from an earlier one if that serves, and else from `follow`."""
    if not (machine.repeating and machine.must_follow_tensors and type(machine.node) is ast.Call):
        return follow()
    key = (
        machine.node,
        function,
        bool(machine.deferring),
        *(block for block, _ in machine.exits.catching),
        *(argument.keyword for argument in arguments),
    )
    known, given = machine.trace.state(_Memory).summaries, [each.value for each in arguments]
    for summary in reversed(known.get(key, ())):
        if outline := _matching(summary, given):
            return _Replay(machine, summary, outline).run()
    watch = _Watch(machine)
    result = follow()
    if watch.saw_plain_call() and not machine.known_bindings[function.node].is_generator:
        with suppress(NotPlain):
            known[key] = [*known[key][1 - _MOST_KEPT :], watch.summary(given, result)]
    return result


def _matching(summary: _Summary, given: list[Value]) -> Outline | None:
    held = [cell.current.value for cell in summary.names if cell.current]
    if all(len(scope.cells) == size for scope, size in summary.sizes.items()):
        with suppress(NotPlain):
            outline = Outline(given + held, summary.reads, {})
            return outline if outline.form == summary.outline.form else None
    return None


class _Watch:
    """Stands at the start of a call, and tells at its end what that did."""

    def __init__(self, machine: Machine) -> None:
        self.machine, trace = machine, machine.trace
        self.start, self.mark, self.effort = trace.clock, machine.journal.mark(), machine.effort
        self.reads, self.frames, self.counts = len(trace.reads), len(trace.frames), self._counts()
        self.first_unknown = Unknown().number

    def _counts(self) -> tuple[int, ...]:
        machine, trace = self.machine, self.machine.trace
        raised = (len(failing.outcomes) for _, failing in machine.exits.catching)
        return machine.meetings, machine.shortcuts, len(trace.modules), trace.last_refused, *raised

    def saw_plain_call(self) -> bool:
        return self.machine.effort - self.effort >= LEAST_EFFORT and self._counts() == self.counts

    def summary(self, given: list[Value], result: Value) -> _Summary:
        trace, before = self.machine.trace, self.machine.journal.replaced_since(self.mark)
        sites = {read.write.cell: read.site for read in trace.reads[self.reads :]}
        older = {
            cell: write
            for cell in sites
            if cell.place is not Place.CONTENT and type(cell.owner) is not Unknown
            if (write := before.get(cell, cell.current)) and write.time <= self.start
        }
        names = [cell for cell in older if type(cell.owner) is not Instance]
        reads = {cell.name: sites[cell] for cell in older}
        outline = Outline(given + [older[cell].value for cell in names], reads, before)
        modules = {frame.scope.module() for frame in trace.frames[self.frames :]}
        sizes = {scope: len(scope.cells) for scope in modules}
        times = self.first_unknown, self.start, trace.clock
        summary = _Summary(names, reads, outline, sizes, *times, result)
        summary.touched = [value for value, time in trace.last_touched.items() if time > self.start]
        for cell in (*older, *before):
            is_seen = cell.owner in outline.route_of or not summary.is_older(cell.owner)
            if type(cell.owner) is Instance and not is_seen:
                raise NotPlain  # It was reached by a way that the outline does not show.
        for cell in before:
            is_changed = cell.current and cell.writes_between(self.start, trace.clock)
            if is_changed and cell.current and cell.owner and summary.is_older(cell.owner):
                summary.changes.append((cell, cell.current))
        for value in (result, *(write.value for _, write in summary.changes)):
            _check_copyable(summary, value, 0)
        return summary


def _check_copyable(summary: _Summary, value: Value, depth: int) -> None:
    """Only new data can be made again. Anything older must be in the outline, or always there."""
    if isinstance(value, Const | External | Unknown):
        return
    if isinstance(value, Container | Instance) and value in summary.outline.route_of:
        return
    if isinstance(value, Function | Class):
        scope = value.closure if isinstance(value, Function) else value.scope.parent
        if summary.is_older(scope):
            return
    if isinstance(value, Container) and not summary.is_older(value) and value.kind != "iterator":
        value, depth = value.content(), depth + 1
    if not isinstance(value, Choice | Items | Entries) or depth > 4:
        raise NotPlain
    for part in parts(value):
        _check_copyable(summary, part, depth)


class _Replay:
    def __init__(self, machine: Machine, summary: _Summary, outline: Outline) -> None:
        self.machine, self.summary, self.outline = machine, summary, outline
        self._copies: dict[Value, Value] = {}

    def run(self) -> Value:
        machine, summary = self.machine, self.summary
        machine.trace.side_effects.append(machine.site())
        for cell in (*summary.names, *self.outline.cells):
            self._read(cell)
        for touched in summary.touched:
            machine.touch(touched)
        for value in self.outline.route_of if summary.touched else ():
            machine.touch(getattr(value, "outside_object", None) or value)
        for cell, write in summary.changes:
            for owner in self._counterparts(cell.owner):
                self._change(owner, cell, write)
        return self._copy(summary.result)

    def _read(self, cell: Cell) -> None:
        machine = self.machine
        if cell.place is Place.CONTENT or not cell.current:
            machine.read(cell)
        else:
            first = self.summary.reads[cell.name]
            site = Site(first.node, first.frame, machine.action, machine.tick())
            machine.trace.reads.append(Read(site, cell.current, cell.current.value))

    def _counterparts(self, old: object) -> list[object]:
        route: Route | None = self.summary.outline.route_of.get(old)  # type: ignore[call-overload]
        return [old] if route is None else [*self.outline.objects[route]]

    def _change(self, owner: object, old: Cell, last: Write) -> None:
        """Each change only may happen, since one route may lead to several objects."""
        machine, cell = self.machine, old
        if isinstance(owner, Unknown) and old.place is Place.CONTENT:
            return change_content(machine, owner, Unknown())
        if isinstance(owner, Unknown):
            cell = machine.cell_of(owner, old.name)
        elif isinstance(owner, Container):
            cell = owner.cell
        elif isinstance(owner, Instance):
            cell = owner.cells.setdefault(old.name, Cell(old.place, old.name, owner))
        earlier = [cell.current] if cell.current else []
        value = meet([*(write.value for write in earlier), self._copy(last.value)], widen=True)
        machine.write(cell, value, machine.node)
        # Those who ask where the value comes from find the statements that really set it.
        assert cell.current
        joined = (*earlier, cell.current, last)
        write = Write(cell, value, machine.action, machine.tick(), None, joined)
        write.on_every_path = last.on_every_path
        machine.journal.put(cell, write, write.time)

    def _copy(self, value: Value) -> Value:
        """What stands now where `value` stood then."""
        if isinstance(value, Choice):
            return either(map(self._copy, value.options))
        if isinstance(value, Items):
            return Items(tuple(map(self._copy, value.known)), value.rest and self._copy(value.rest))
        if isinstance(value, Entries):
            copy = self._copy
            return Entries(
                tuple(replace(e, key=copy(e.key), value=copy(e.value)) for e in value.known)
            )
        if not isinstance(value, Container | Instance | Unknown):
            return value
        if self.summary.is_older(value):
            return either(self._counterparts(value))  # type: ignore[arg-type]
        if value not in self._copies:
            self._copies[value] = self._made_again(value)
        return self._copies[value]

    def _made_again(self, value: Container | Instance | Unknown) -> Value:
        machine = self.machine
        if isinstance(value, Unknown):
            made = replace(value, cells=None, shares=(), slots=None, pool=None)
            made.number = Unknown().number
            if value.outside_object is value:
                made.outside_object = made
            if not value.shares and not value.slots:
                return made
            # Copies of what it shares would double with each turn.
            new = [one for one in self.outline.route_of if one not in self.summary.outline.route_of]
            return holding(picked_from(sharing(made, value), *new), *new)
        assert isinstance(value, Container)
        copy = Container(value.kind, machine.action, value.fields)
        copy.of, copy.factory, copy.has_limit = value.of, value.factory, value.has_limit
        machine.write(copy.cell, self._copy(value.content(self.summary.end)), machine.node)
        return copy
