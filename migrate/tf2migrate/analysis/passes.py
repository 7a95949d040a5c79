"""Decides how often the analysis must pass through a loop of unknown length."""

from __future__ import annotations

from collections.abc import Iterator

from tf2migrate.analysis.graph import Node, Trait, nodes_in
from tf2migrate.analysis.heap import Cell, Journal, Write
from tf2migrate.analysis.trace import Site, Trace
from tf2migrate.analysis.values import (
    Choice,
    Const,
    Container,
    Function,
    Instance,
    Items,
    Scope,
    Unknown,
    Value,
    objects_within,
    options,
)

_USUAL_PASSES = 5  # What the turns themselves make may be new each time.
MOST_PASSES = 16  # What is older than the loop can only spread so far.
_FOLLOWED = (Node, Instance, Container, Function)


class Passes:
    def __init__(self, trace: Trace, journal: Journal, loop: Site) -> None:
        self.trace, self.journal, self.loop = trace, journal, loop
        self._made = 0
        self._known: set[object] = set()  # The changes that a pass has already started from.

    def needs_another(self) -> bool:
        trace = self.trace
        # Past a refusal only further blockers are sought, and one pass meets the loop's calls.
        is_needed = not self._made or (not trace.refusals and self._has_changed())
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
            if _matters(cell, before, seen, self._start):
                is_old = cell.history[0][0] <= entered
                (older if is_old else own).add(_kind_of(cell, entered))
                if is_old and before:
                    older.update((cell, value) for value in _old_arrivals(cell, before, entered))
        fetched = {node for run in trace.runs[self._runs :] for node in nodes_in(run.fetches)}
        # Turns may work their way through a list of things to run.
        reached = {node for node in fetched if node.site.time < entered}
        own, older, reached = own - self._known, older - self._known, reached - self._known
        self._known |= own | older | reached
        if self._made == 1:
            # What one turn builds or initializes meets what the turn before has left.
            resets = any(node.has(Trait.INITIALIZER | Trait.GROUPING) for node in fetched)
            return bool(own or older or resets) or len(trace.nodes) > self._nodes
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
    return made.target, *(frame.caller.node for frame in made.action.frame.stack() if frame.caller)


def _matters(cell: Cell, before: Write | None, seen: set[Write], start: int) -> bool:
    """Whether another turn could see something in `cell` that this one did not."""
    if not cell.current:
        return False
    if before:
        return before in seen and not _covers(before.value, cell.current.value)
    owner = cell.owner
    if isinstance(owner, Container):
        return False  # It has content from the start, so this turn made it.
    born = owner.born.start if isinstance(owner, Instance) else None
    if isinstance(owner, Scope):
        if owner is not owner.frame.scope and not owner.is_class:
            return False  # A comprehension binds its names before it reads them.
        born = owner.frame.caller.time if owner.frame.caller else 0
    is_new = born is None or born > start
    return not is_new and any(
        not isinstance(part, Container | Choice) for part in objects_within(cell.current.value)
    )


def _covers(old: Value, new: Value) -> bool:
    if isinstance(old, Items) and isinstance(new, Items):
        pairs = zip(old.every(), new.every(), strict=False)
        return (
            len(old.known) == len(new.known)
            and bool(old.rest) == bool(new.rest)
            and all(_covers(*pair) for pair in pairs)
        )
    known = options(old)
    is_vague = any(isinstance(option, Unknown) for option in known)
    return all(o in known or (is_vague and isinstance(o, Unknown | Const)) for o in options(new))
