"""The record of one abstract run: who executed, read, wrote, built and fetched what."""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from tf2migrate.analysis.facts import Facts
from tf2migrate.analysis.heap import Write
from tf2migrate.findings import Finding, Kind, Span, Tf2MigrateError

if TYPE_CHECKING:
    from tf2migrate.analysis.call import Call
    from tf2migrate.analysis.graph import Node
    from tf2migrate.analysis.values import Entry, Function, Handle, Scope, Value
    from tf2migrate.source import SourceFile

T = TypeVar("T")
_TIME = attrgetter("time")
Guards = tuple[tuple[int, int], ...]  # For each open fork, its number and the branch taken.


def conflict(first: Guards, second: Guards) -> bool:
    if first is second or not first or not second:
        return False
    taken = dict(first)
    return any(taken.get(fork, branch) != branch for fork, branch in second)


class Refusal(Tf2MigrateError):
    """A construct with no sound rewrite."""

    def __init__(self, span: Span, message: str, rule: str = "unsupported") -> None:
        message = message.replace("tf2.keras.", "tf.keras.")  # As the user has written it.
        super().__init__(f"{span.path}:{span.line}: {message}")
        self.finding = Finding(span, rule, Kind.MANUAL, message)


class NameRefusal(Refusal):
    """One that the name of a symbol or of an argument decides, whatever the values are."""


@dataclass(eq=False)
class Frame:
    """One execution of a module or one call of a function."""

    node: ast.AST
    source: SourceFile
    caller: Site | None
    function: Function | None = None
    receiver: Value | None = None
    result: Value | None = None
    start: int = 0
    end: int = 0
    scope: Scope = field(init=False)

    @cached_property
    def path(self) -> tuple[ast.AST, ...]:
        """The calls in the source that led here."""
        return (*self.caller.frame.path, self.caller.node) if self.caller else ()

    def stack(self) -> Iterator[Frame]:
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.caller.frame if frame.caller else None


@dataclass(eq=False, slots=True)
class Action:
    """One execution of a statement. `parent` is the enclosing or the calling statement."""

    statement: ast.stmt
    frame: Frame
    parent: Action | None
    start: int
    guards: Guards
    repeated: int  # How many loops of unknown length are around it.
    end: int = 0

    def chain(self) -> Iterator[Action]:
        action: Action | None = self
        while action:
            yield action
            action = action.parent

    def refuse(self, message: str, rule: str = "unsupported") -> Refusal:
        return Refusal(self.frame.source.span(self.statement), message, rule)


@dataclass(eq=False, slots=True)
class Site:
    """One evaluation of an expression. In a lambda, `action` is the statement that called it."""

    node: ast.AST
    frame: Frame
    action: Action
    time: int

    @property
    def span(self) -> Span:
        return self.frame.source.span(self.node)

    def refuse(self, message: str, rule: str = "unsupported") -> Refusal:
        return Refusal(self.span, message, rule)

    def callers(self) -> Iterator[Site]:
        """This site, the call that led to it, and so on outwards."""
        site: Site | None = self
        while site:
            yield site
            site = site.frame.caller


@dataclass(eq=False, slots=True)
class Read:
    site: Site
    write: Write
    value: Value


@dataclass(eq=False, slots=True)
class Inspection:
    """Python code looked at a graph value itself: its shape, length, type or truth."""

    site: Site
    value: Value
    how: str


@dataclass(eq=False)
class Run:
    """One evaluation of `Session.run`, `.eval()` or `op.run()`."""

    call: Call
    fetches: Value
    fetch_node: ast.expr | None
    feeds: tuple[Entry, ...]
    feed_node: ast.expr | None
    feed_value: Value | None
    session: object = None  # Each has its own copy of the variables.

    @property
    def site(self) -> Site:
        return self.call.site

    def latest(self, since: int) -> int:
        """Until when a later turn of a loop, entered after `since`, may come here again."""
        loops = [a for a in self.site.action.chain() if a.start > since and a.repeated]
        if not loops:
            return self.site.time
        outer = loops[-1].parent
        return outer.end if outer and outer.start > since else loops[-1].end


MADE_TRACES: ContextVar[list[Trace]] = ContextVar("traces")  # For whoever will dismantle them.


@dataclass
class Trace:
    """Every list is in order of time."""

    sources: dict[str, SourceFile] = field(default_factory=dict)
    modules: list[Frame] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    handles: list[Handle] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    inspections: list[Inspection] = field(default_factory=list)
    side_effects: list[Site] = field(default_factory=list)  # Calls that may act on the world.
    looks: list[tuple[Site, Value]] = field(default_factory=list)  # At objects from outside.
    last_touched: dict[Value, int] = field(default_factory=dict)  # When those may have changed.
    findings: list[Finding] = field(default_factory=list)
    refusals: list[Finding] = field(default_factory=list)  # What the interpreter went past.
    last_refused: int = 0  # When it last did, also for what only followed from those.
    facts: Facts = field(default_factory=Facts)
    builtins_used: dict[ast.Name, Frame] = field(default_factory=dict)
    bare_is_tf1: bool = False
    clock: int = 0
    _reads_by_node: dict[ast.AST, list[Read]] = field(default_factory=dict)
    _indexed: int = 0
    _calls_by_node: dict[ast.AST, list[Call]] = field(default_factory=dict)
    _calls_indexed: int = 0
    _writes_by_target: dict[object, list[Write]] = field(default_factory=dict)
    _writes_indexed: int = 0
    _states: dict[type, Any] = field(default_factory=dict)
    _remembered: dict[object, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        MADE_TRACES.get([]).append(self)

    def dismantle(self) -> None:
        """Cut the cycles, so that the records are freed without the far slower collector."""
        self.reads.clear()
        for write in self.writes:
            cell = write.cell
            cell.current = cell.owner = None
            cell.history.clear()
        for record in (*self.frames, *self.calls, *self.nodes, self):
            vars(record).clear()

    def logs(self) -> list[list[Any]]:
        """The records that only grow at their end."""
        return [value for value in vars(self).values() if isinstance(value, list)]

    def tables(self) -> list[Collection[Any]]:
        """The other records. Indexes are not among them."""
        return [self.sources, self.last_touched, self.builtins_used, self._states, self._remembered]

    def states(self) -> Collection[object]:
        return self._states.values()

    def drop_indexes(self) -> None:
        self._reads_by_node, self._calls_by_node, self._writes_by_target = {}, {}, {}
        self._indexed = self._calls_indexed = self._writes_indexed = 0

    def reads_at(self, nodes: Iterable[ast.AST]) -> list[Read]:
        """The reads that these expressions made."""
        for read in self.reads[self._indexed :]:
            self._reads_by_node.setdefault(read.site.node, []).append(read)
        self._indexed = len(self.reads)
        found = (read for node in nodes for read in self._reads_by_node.get(node, ()))
        return sorted(found, key=lambda read: read.site.time)

    def idle_entries(self) -> list[Frame]:
        """Those that nothing imports, and from which no run was reached."""
        runs = {site.frame for site in (*(r.site for r in self.runs), *self.facts.steps_by_rule)}
        used = {outer.source.path for frame in runs for outer in frame.stack()}
        used.update(frame.source.path for frame in self.modules if frame.caller)
        return [frame for frame in self.modules if frame.source.path not in used]

    def frames_between(self, start: int, end: int) -> Sequence[Frame]:
        return between(self.frames, attrgetter("start"), start, end)

    def reads_during(self, frame: Frame) -> Sequence[Read]:
        """Its own, and those of all that it calls."""
        end = frame.end or self.clock + 1
        return between(self.reads, lambda read: read.site.time, frame.start, end)

    def writes_to(self, targets: Collection[object], since: int) -> list[Write]:
        """Those that some targets of assignments have made after a time."""
        if targets:
            for write in self.writes[self._writes_indexed :]:
                self._writes_by_target.setdefault(write.target, []).append(write)
            self._writes_indexed = len(self.writes)
        rows = (self._writes_by_target.get(target, []) for target in targets)
        found = (write for row in rows for write in row[bisect_right(row, since, key=_TIME) :])
        return sorted(found, key=_TIME)

    def calls_at(self, node: ast.AST) -> list[Call]:
        """The library calls that an expression has made so far."""
        for call in self.calls[self._calls_indexed :]:
            self._calls_by_node.setdefault(call.site.node, []).append(call)
        self._calls_indexed = len(self.calls)
        return self._calls_by_node.get(node, [])

    def state(self, kind: type[T]) -> T:
        """The one instance of a dataclass in which some rules keep what only they need."""
        if kind not in self._states:
            self._states[kind] = kind()
        return cast(T, self._states[kind])

    def cached(self, compute: Callable[[Self], T]) -> T:
        """What `compute` gives for the finished trace, worked out once."""
        return self.remember(compute, lambda: compute(self))

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._remembered:
            self._remembered[key] = compute()
        return cast(T, self._remembered[key])

    def scratch(self) -> Trace:
        """An empty trace that knows what this one does, for trying a rule out."""
        states = {kind: _copied(state) for kind, state in self._states.items()}
        return Trace(facts=_copied(self.facts), _states=states, _remembered=dict(self._remembered))


def between(items: Sequence[T], time: Callable[[T], int], start: int, end: int) -> Sequence[T]:
    return items[bisect_right(items, start, key=time) : bisect_left(items, end, key=time)]


def _copied(record: T) -> T:
    return type(record)(**{name: copy(value) for name, value in vars(record).items()})
