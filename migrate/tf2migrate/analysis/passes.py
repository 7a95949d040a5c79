"""Decides how often the analysis must pass through a loop of unknown length."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tf2migrate.analysis.graph import Node, Trait, nodes_in
from tf2migrate.analysis.heap import Cell, Journal, Write
from tf2migrate.analysis.trace import Run, Site, Trace
from tf2migrate.analysis.values import (
    Choice,
    Const,
    Container,
    Entries,
    Function,
    Instance,
    Items,
    Scope,
    Unknown,
    Value,
    is_data,
    meet,
    objects_within,
    options,
)

_USUAL_PASSES = 5  # What the turns themselves make may be new each time.
MOST_PASSES = 16  # What is older than the loop can only spread so far.
_DEEPEST_DATA = 3
_FOLLOWED = (Node, Instance, Container, Function)
_RESETTING = Trait.INITIALIZER | Trait.GROUPING


@dataclass(eq=False)
class Loop:
    """What the executions of one loop, on one call path, have shown so far.

    The first takes several passes. A later one starts from what those found, and usually takes
    one, so the costs of nested loops add up rather than multiply.
    """

    executions: int = 0
    runs: bool = False
    builds: bool = False
    is_long: bool = False  # It does not meet the graph, and took too long to unroll.
    _widened_at: int = 0
    _places: set[ast.AST] = field(default_factory=set)  # Where it builds or initializes.
    # What turns make of a cell, by the target and the place of the write that resets it.
    _varying: dict[object, dict[object, Value]] = field(default_factory=dict)

    def note(self, nodes: Sequence[Node], runs: Sequence[Run]) -> bool:
        """Whether a turn has built or initialized at a place where no earlier one did."""
        self.runs, self.builds = self.runs or bool(runs), self.builds or bool(nodes)
        places = {node.site.node for node in nodes}
        for run in runs:
            if any(node.has(_RESETTING) for node in nodes_in(run.fetches)):
                places.add(run.site.node)
        is_new = not places <= self._places
        self._places |= places
        return is_new

    def note_change(self, before: Write, value: Value) -> None:
        if is_data(value):
            for write in before.origins():
                self._varying.setdefault(write.target, {}).setdefault(_place_of(write), value)

    def widen_ahead(self, trace: Trace, journal: Journal, site: Site) -> None:
        """Let the counters and lists that were reset since cover what turns made of them."""
        since, self._widened_at = self._widened_at, trace.clock
        for write in trace.writes_to(self._varying, since):
            later, now = self._varying[write.target].get(_place_of(write)), write.cell.current
            if later and now and is_data(now.value) and not _covers(now.value, later, site.node):
                value = meet([now.value, later], widen=True)
                trace.clock += 1
                wider = Write(write.cell, value, site.action, trace.clock, None, (now,))
                wider.on_every_path = now.on_every_path
                journal.put(write.cell, wider, wider.time)


def _place_of(write: Write) -> object:
    return write.target, write.cell.name, write.action.frame.path


class Passes:
    def __init__(self, trace: Trace, journal: Journal, loop: Site, known: Loop) -> None:
        self.trace, self.journal, self.loop, self.earlier = trace, journal, loop, known
        self._made = 0
        self._known: set[object] = set()  # The changes that a pass has already started from.

    def needs_another(self) -> bool:
        trace = self.trace
        # Past a refusal only further blockers are sought, and one pass meets the loop's calls.
        is_needed = not self._made or (not trace.refusals and self._has_changed())
        if is_needed:
            self.earlier.widen_ahead(trace, self.journal, self.loop)
        self._made += 1
        self._mark, self._start = self.journal.mark(), trace.clock
        self._reads, self._nodes, self._runs = len(trace.reads), len(trace.nodes), len(trace.runs)
        return is_needed

    def _has_changed(self) -> bool:
        trace, entered = self.trace, self.loop.time
        seen = {read.write for read in trace.reads[self._reads :]}
        own: set[object] = set()
        older: set[object] = set()
        for cell, before in self.journal.replaced_since(self._mark).items():
            if self._matters(cell, before, seen):
                if before and cell.current:
                    self.earlier.note_change(before, cell.current.value)
                is_old = cell.history[0][0] <= entered
                (older if is_old else own).add(_kind_of(cell, entered))
                if is_old and before:
                    older.update((cell, value) for value in _old_arrivals(cell, before, entered))
        fetched = {node for run in trace.runs[self._runs :] for node in nodes_in(run.fetches)}
        # Turns may work their way through a list of things to run.
        reached = {node for node in fetched if node.site.time < entered}
        own, older, reached = own - self._known, older - self._known, reached - self._known
        self._known |= own | older | reached
        is_new = self.earlier.note(trace.nodes[self._nodes :], trace.runs[self._runs :])
        if self._made == 1:
            # What one turn builds or initializes meets what the turn before has left.
            return bool(own or older or is_new)
        if reached and self._made >= _USUAL_PASSES:
            raise self.loop.refuse(
                "Each turn of this loop runs something else, and how many things is only known "
                "when the program runs. Loop over a list of them.",
                "sessions",
            )
        if older and self._made == MOST_PASSES:
            raise self.loop.refuse(
                f"After {MOST_PASSES} turns, each turn of this loop still starts from something "
                "new. Loop over a list instead.",
                "limit",
            )
        return bool(older or reached or (own and self._made < _USUAL_PASSES))

    def _matters(self, cell: Cell, before: Write | None, seen: set[Write]) -> bool:
        """Whether another turn could see something in `cell` that this one did not."""
        if not cell.current:
            return False
        if before:
            return before in seen and not _covers(before.value, cell.current.value, self.loop.node)
        owner = cell.owner
        if isinstance(owner, Container):
            return False  # It has content from the start, so this turn made it.
        born = owner.born.start if isinstance(owner, Instance) else None
        if isinstance(owner, Scope):
            if owner is not owner.frame.scope and not owner.is_class:
                return False  # A comprehension binds its names before it reads them.
            is_private = not owner.is_class and (owner.local_names or not owner.frame.caller)
            if is_private and cell.name not in owner.missed:
                return False  # Each turn sets it before it reads it.
            born = owner.frame.start
        is_new = born is None or born > self._start
        return not is_new and any(
            not isinstance(part, Container | Choice) for part in objects_within(cell.current.value)
        )


def _old_arrivals(cell: Cell, before: Write, entered: int) -> Iterator[Value]:
    """The tensors, objects and functions from before the loop that a cell has just got."""
    assert cell.current
    for value in _held(cell.current.value) - _held(before.value):
        if isinstance(value, Node):
            is_old = value.site.time < entered
        elif isinstance(value, Instance | Container):
            is_plain = isinstance(value, Container) and not nodes_in(value)
            is_old = 0 < value.born.end < entered and not is_plain
        else:
            is_old = isinstance(value, Function) and value.node in value.source.tree.body
        if is_old:
            yield value


def _held(value: Value) -> set[Value]:
    parts = value.every() if isinstance(value, Items) else (value,)
    return {option for part in parts for option in options(part) if isinstance(option, _FOLLOWED)}


def _kind_of(cell: Cell, entered: int) -> object:
    """Each turn may make a new list for the next to change, so those of one origin count as one."""
    made = cell.history[0][1]
    if not isinstance(cell.owner, Container) or made.time <= entered:
        return cell
    return _place_of(made)


def _covers(old: Value, new: Value, loop: ast.AST, depth: int = 0) -> bool:
    if old is new:
        return True
    if isinstance(old, Items) and isinstance(new, Items):
        pairs = zip(old.every(), new.every(), strict=False)
        return (
            len(old.known) == len(new.known)
            and bool(old.rest or not new.rest)
            and all(_covers(a, b, loop, depth) for a, b in pairs)
        )
    if isinstance(old, Entries) and isinstance(new, Entries):
        return len(old.known) == len(new.known) and all(
            (b.certain or not a.certain)
            and _covers(a.key, b.key, loop, depth)
            and _covers(a.value, b.value, loop, depth)
            for a, b in zip(old.known, new.known, strict=True)
        )
    known = options(old)
    is_vague = any(isinstance(option, Unknown) for option in known)
    return all(
        option in known
        or (is_vague and isinstance(option, Unknown | Const))
        or any(_stands_for(other, option, loop, depth) for other in known)
        for option in options(new)
    )


def _stands_for(old: Value, new: Value, loop: ast.AST, depth: int) -> bool:
    """Whether an earlier turn has made `old` as this one made `new`, and of like data."""
    if not (isinstance(old, Container) and isinstance(new, Container)) or depth > _DEEPEST_DATA:
        return False
    return (
        _place_of(old.cell.history[0][1]) == _place_of(new.cell.history[0][1])
        and any(action.statement is loop for action in old.born.chain())
        and _covers(old.content(), new.content(), loop, depth + 1)
    )
