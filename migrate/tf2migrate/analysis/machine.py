"""The interpreter's state, and the moves that every part of it uses: read, write, fork, repeat."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

from tf2migrate.analysis.finder import ModuleFinder
from tf2migrate.analysis.graph import Consumed, Node, Role, Trait, nodes_in
from tf2migrate.analysis.heap import Cell, Journal, Outcome, Place, Write
from tf2migrate.analysis.passes import Loop, Passes
from tf2migrate.analysis.settings import Setting
from tf2migrate.analysis.state import State
from tf2migrate.analysis.syntax import Bindings
from tf2migrate.analysis.trace import (
    Action,
    Frame,
    Guards,
    Inspection,
    NameRefusal,
    Read,
    Refusal,
    Site,
    Trace,
    conflict,
)
from tf2migrate.analysis.tries import Tries
from tf2migrate.analysis.values import (
    MOST_OPTIONS,
    NONE,
    REFUSED,
    Argument,
    Choice,
    Container,
    Entries,
    Entry,
    External,
    Handle,
    Instance,
    Items,
    Method,
    Module,
    Scope,
    Unknown,
    Value,
    either,
    holds_refused,
    meet,
    objects_within,
    options,
    picked,
    within,
)
from tf2migrate.source import SourceFile

if TYPE_CHECKING:
    from tf2migrate.analysis.call import Call

MOST_EFFORT = 1_000_000
LONGEST_LIST = 100_000
_OF_GRAPH = (Node, Handle)
_KEEP_IN_SIGHT = "Keep tensors in names, lists, dicts and plain attributes of your own objects."


class Library(Protocol):
    """What the rules know about everything outside the project."""

    bare_is_tf1: bool  # Plain `tf` means TensorFlow 1, as it does in a program for Keras 2.2.

    def resolve(self, dotted: str) -> str:
        """The one name by which rules know a module or symbol."""

    def handler(self, name: str) -> Callable[[Call], Value | None] | None: ...

    def attribute(self, name: str) -> Callable[[Call], Value | None] | None: ...

    def claims(self, name: str) -> bool:
        """Whether a rule names exactly this symbol."""

    def exports(self, module: str, name: str) -> bool: ...


class PathEnd(Exception):
    """This path of execution goes no further."""


@dataclass
class Junction:
    """Where paths meet again: the end of a branch, a loop's turn, or a call."""

    mark: int
    depth: int
    outcomes: list[Outcome] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    time: int = 0


@dataclass
class Exits:
    """Where the ways out of the statement at hand lead."""

    returns: Junction
    loop: tuple[Junction, Junction] | None = None  # Where `continue` and `break` go.
    catching: tuple[tuple[ast.Try, Junction], ...] = ()  # The open `try` bodies.
    entering: tuple[ast.expr, Callable[[Value], None]] | None = None  # A `with` item, its block.


@dataclass
class Modules:
    """The project's modules, as far as the program has imported them."""

    load: Callable[[str], SourceFile]
    finder: ModuleFinder = field(init=False)  # That of the entry which runs.
    loaded: dict[str, Module] = field(default_factory=dict)
    edits_path: bool = False


Evaluators = dict[type[ast.AST], Callable[["Machine", Any], Value]]
Executors = dict[type[ast.AST], Callable[["Machine", Any], None]]


class Machine(ABC):
    """The modules for each part of Python are functions of a machine. They reach the parts above
    their own, and those that TF2 programs treat differently, through its abstract methods.
    """

    def __init__(
        self,
        library: Library,
        load: Callable[[str], SourceFile],
        trace: Trace,
        explore_settings: bool = True,
    ) -> None:
        self.library, self.trace, self.explore_settings = library, trace, explore_settings
        trace.bare_is_tf1 = library.bare_is_tf1
        self.must_follow_tensors = True  # Not in a TF2 program, which needs no slicing.
        self.is_speculating, self.tries = False, Tries()
        self.can_go_back = True  # All of its state is where a `Checkpoint` looks.
        self.settings_met = 0  # How often a setting has left a test open.
        self.may_go_on: Callable[[], bool] = lambda: False  # Past a refusal, to find the others.
        self.settings: dict[tuple[int, bool], Setting] = {}  # By identity, and the kind of test.
        self.meetings = 0  # With the graph.
        self.shortcuts = 0  # How often the way that led here has ruled out some code.
        self.is_dry_run = False  # In code that no entry reaches, where every value is unknown.
        self.journal = Journal()
        self.guards: Guards = ()
        self.repeating = 0
        self.executed: set[ast.AST] = set()
        self.deferring = 0  # In generators and callbacks, which really run later.
        self.effort = 0
        self.unrolled: dict[ast.stmt, int] = {}  # The ticks that each long loop has taken.
        self.loops: dict[object, Loop] = {}
        self.is_decorating = False
        self.calling: list[Argument] = []  # The arguments of the latest call in the source.
        self.callees: set[ast.AST] = set()  # Expressions that stand before a call's brackets.
        self.state = State()
        self.known_bindings: dict[ast.AST, Bindings] = {}
        self.exits, self.modules = Exits(self.junction()), Modules(load)
        self.frame: Frame
        self.scope: Scope
        self.action: Action
        self.node: ast.AST  # The expression being worked on, for messages and records.

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def execute(self, body: Sequence[ast.stmt]) -> None: ...

    @abstractmethod
    def call(self, callee: Value, arguments: list[Argument]) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def get_attribute(self, owner: Value, name: str) -> Value: ...

    @abstractmethod
    def set_attribute(self, owner: Value, name: str, value: Value, target: ast.AST) -> None: ...

    @abstractmethod
    def scramble(self, container: Value, *added: Value) -> None: ...

    @abstractmethod
    def iterate(self, value: Value) -> Items: ...

    @abstractmethod
    def entries(self, value: Value) -> tuple[Entry, ...]: ...

    @abstractmethod
    def truth(self, value: Value) -> bool | None: ...

    @abstractmethod
    def call_library(
        self, name: str, arguments: list[Argument], receiver: Value | None = None
    ) -> Value: ...

    @abstractmethod
    def binary(self, op: ast.operator, left: Value, right: Value) -> Value: ...

    @abstractmethod
    def piece(self, tensor: Node, *indices: Value) -> Node: ...

    @abstractmethod
    def extend(self, container: Container, more: Items) -> None: ...

    @abstractmethod
    def container_method(self, owner: Container, name: str, arguments: list[Argument]) -> Value: ...

    @abstractmethod
    def note_stored(self, table: Container, entry: Entry) -> None:
        """Follow an item into the object whose attributes a dict holds."""

    @abstractmethod
    def until_error(self, turn: Callable[[], None]) -> None: ...

    @abstractmethod
    def worth_unrolling(self, items: Items, runs: int, reads: int) -> bool: ...

    def tick(self) -> int:
        self.trace.clock += 1
        return self.trace.clock

    def spend(self) -> None:
        self.effort += 1
        if self.effort > MOST_EFFORT:
            raise self.refuse(
                "This program has too many paths to follow: tf2migrate stopped here after "
                f"{MOST_EFFORT:,} expressions. Look for calls or loops that multiply, or convert "
                "a smaller entry.",
                "limit",
            )

    def site(self) -> Site:
        self.trace.clock += 1
        return Site(self.node, self.frame, self.action, self.trace.clock)

    def stop(self) -> NoReturn:
        """End this path, as an exception does."""
        raise PathEnd

    def refuse(self, message: str, rule: str = "unsupported") -> Refusal:
        return Refusal(self.frame.source.span(self.node), message, rule)

    def go_past(self, refusal: Refusal) -> Unknown:
        """Note a refusal, unless it follows from an earlier one, and give a value to go on with."""
        trace, start = self.trace, self.action.start
        may_go_on = trace.refusals or (not self.tries.depth and self.may_go_on())
        if refusal.finding.rule == "limit" or not may_go_on:
            raise refusal
        reads = takewhile(lambda read: read.site.time > start, reversed(trace.reads))
        follows = trace.last_refused > start or any(holds_refused(read.value) for read in reads)
        if isinstance(refusal, NameRefusal) or not follows:
            trace.refusals.append(refusal.finding)
        trace.last_refused, self.explore_settings = self.tick(), False
        return Unknown(REFUSED)

    def write(self, cell: Cell, value: Value, target: ast.AST | None = None) -> None:
        if type(value) is Items and len(value.known) > LONGEST_LIST:
            raise self.refuse(
                f"This list has more than {LONGEST_LIST:,} items. Build it with numpy, or read it "
                "from a file.",
                "limit",
            )
        write = Write(cell, value, self.action, self.tick(), target)
        self.journal.put(cell, write, write.time)
        self.trace.writes.append(write)

    def read(self, cell: Cell, value: Value | None = None) -> Value:
        write = cell.current or cell.history[-1][1]
        value = value or write.value
        for option in value.options if type(value) is Choice else (value,):
            if isinstance(option, _OF_GRAPH):
                self.meetings += 1
        trace = self.trace
        trace.clock += 1  # As in `site`, which would cost a call for each name that is read.
        trace.reads.append(
            Read(Site(self.node, self.frame, self.action, trace.clock), write, value)
        )
        return write.value

    def inspect(self, value: Value, how: str) -> None:
        self.trace.inspections.append(Inspection(self.site(), value, how))

    def look_at(self, outside: Value) -> None:
        """Note that this expression depends on the state of an object from outside the project."""
        if isinstance(self.node, ast.expr) and isinstance(
            getattr(self.node, "ctx", ast.Load()), ast.Load
        ):
            self.trace.looks.append((self.site(), outside))

    def look_into(self, value: Value) -> None:
        """Note that Python reads the objects in `value` by their own methods, such as `__str__`."""
        for part in within(value):
            if isinstance(part, Instance):
                self.trace.side_effects.append(self.site())
                return
            if isinstance(part, Unknown) and part.outside_object:
                self.look_at(part.outside_object)
            elif isinstance(part, External):
                self.look_at(part)

    def touch(self, outside: Value) -> None:
        self.trace.last_touched[outside] = self.tick()

    def cell_of(self, unknown: Unknown, name: str = "") -> Cell:
        """The cell for an attribute of an opaque object, or without a name for its content."""
        if unknown.cells is None:
            unknown.cells = {}
        if name not in unknown.cells:
            unknown.cells[name] = Cell(Place.ATTRIBUTE if name else Place.CONTENT, name, unknown)
        return unknown.cells[name]

    def sequence(
        self, kind: str, items: Items | Iterable[Value], fields: tuple[str, ...] = ()
    ) -> Container:
        container = Container(kind, self.action, fields)
        content = items if isinstance(items, Items) else Items(tuple(items))
        self.write(container.cell, content, self.node)
        return container

    def table(self, entries: Iterable[Entry] = ()) -> Container:
        container = Container("dict", self.action)
        self.write(container.cell, Entries(tuple(entries)), self.node)
        return container

    def without_settings(self, callees: list[Value]) -> list[Value]:
        """An attribute that was set by name is data, unless the program sets code that way."""
        if self.trace.facts.sets_code_by_name:
            return callees
        return [one for one in callees if getattr(one, "reason", "") != "set by name"] or callees

    def consume(self, *values: Value | None) -> list[Node]:
        """The nodes in `values`, noting that the containers on the way were read."""
        found = Consumed()
        found.values = tuple(filter(None, values))
        for part in (part for value in found.values for part in objects_within(value)):
            if isinstance(part, Node):
                found.append(part)
            elif isinstance(part, Container):
                self.read(part.cell)
        return found

    def make(
        self, role: Role, symbol: str, inputs: Iterable[Node] = (), traits: Trait = Trait.NONE
    ) -> Node:
        self.meetings += 1
        control = self.state.control if role in (Role.TENSOR, Role.OP) else ()
        needs = dict.fromkeys(inputs)
        control += tuple(op for need in needs for op in need.refined_by)
        node = Node(role, symbol, self.site(), tuple(needs), control, traits)
        node.given, node.loops = getattr(inputs, "values", node.inputs), self.repeating
        node.graph, node.guards = self.state.graph, self.guards
        node.is_traced = self.state.in_branch or self.state.in_pipeline
        if node.has(Trait.RANDOM) and self.state.in_branch:
            self.trace.facts.draws_in_branches.append(node)
        self.trace.nodes.append(node)
        return node

    def forbid_graph_values(self, value: Value, where: str, edit: str = _KEEP_IN_SIGHT) -> None:
        if self.must_follow_tensors and nodes_in(value):
            raise self.refuse(f"A tensor goes into {where}. {edit}", "lost-tensor")

    def junction(self) -> Junction:
        return Junction(self.journal.mark(), len(self.guards), time=self.trace.clock)

    def arrive(self, junction: Junction, value: Value = NONE) -> None:
        junction.outcomes.append(self.journal.changes_since(junction.mark))
        junction.values.append(value)

    def close(self, junction: Junction, widen: bool = False, skips_code: bool = False) -> Value:
        """Go on from all the paths that arrived. A loop's own end widens, yet skips no code."""
        self.journal.roll_back(junction.mark)
        if not junction.outcomes:
            raise PathEnd

        def joined(cell: Cell, writes: list[Write], everywhere: bool) -> Write:
            value = meet([write.value for write in writes], widen)
            everywhere = everywhere and all(write.on_every_path for write in writes)
            return Write(cell, value, self.action, time, None, tuple(writes), everywhere)

        if (skips_code or not widen) and len(junction.outcomes) > 1 and self.trace.nodes:
            self._note_unsure_ops(junction)
        time = self.tick()
        self.journal.join(junction.outcomes, time, joined)
        return either(junction.values)

    def _note_unsure_ops(self, junction: Junction) -> None:
        """Mark the older ops that only some of the paths put in a list or a name."""
        rows = [junction.values]
        for cell in {cell for outcome in junction.outcomes for cell in outcome}:
            writes = (outcome.get(cell, cell.current) for outcome in junction.outcomes)
            rows.append([write.value for write in writes if write])
        for row in rows:
            if len(values := {id(value): value for value in row}) < 2:
                continue
            held = [{node for node in nodes_in(value) if node.is_op} for value in values.values()]
            for node in set.union(*held) - set.intersection(*held):
                if node.site.time < junction.time:
                    node.on_some_paths = True

    @contextmanager
    def guarded(self, fork: int, branch: int) -> Iterator[None]:
        outer, self.guards = self.guards, (*self.guards, (fork, branch))
        try:
            yield
        finally:
            self.guards = outer

    @contextmanager
    def deferred(self, is_deferred: bool = True) -> Iterator[None]:
        self.deferring += is_deferred
        try:
            yield
        finally:
            self.deferring -= is_deferred

    def fork(self, branches: Sequence[Callable[[], Value | None]], widen: bool = False) -> Value:
        """Take each of `branches` from the present state, and join what they leave."""
        junction, fork, node = self.junction(), self.tick(), self.node
        outer = self.guards
        for number in range(len(branches)):
            self.node, self.guards = node, (*outer, (fork, number))
            try:
                self.arrive(junction, branches[number]() or NONE)
            except PathEnd:
                pass
            finally:
                self.guards = outer
            self.journal.roll_back(junction.mark)
        self.node = node
        return self.close(junction, widen)

    def each(self, value: Value, work: Callable[[Value], Value | None]) -> Value:
        """Do `work` on each thing that `value` may be."""
        if not isinstance(value, Choice):
            return work(value) or NONE
        own: Outcome = {}
        unshared: set[Value] = set()  # New containers that nothing else refers to.

        def on(option: Value) -> Value | None:
            mark, frames, result = self.journal.mark(), len(self.trace.frames), work(option)
            for cell, write in self.journal.changes_since(mark).items():
                if all(_exclude(cell.owner, o) for o in value.options if o is not option):
                    own[cell] = write
            if isinstance(result, Container) and len(self.trace.frames) == frames:
                if self.journal.replaced_since(mark) == {result.cell: None}:
                    unshared.add(result)
            return result

        result = self.fork([partial(on, option) for option in value.options])
        # Where an object exists, it is the one that was picked, so its changes are certain.
        for cell, write in own.items():
            self.journal.put(cell, write, self.tick())
        if len(unshared) > MOST_OPTIONS:
            result = self._merge_copies(result, unshared)
        return picked(result) if value.is_pick else result

    def _merge_copies(self, value: Value, copies: set[Value]) -> Value:
        """Let one container stand for like ones, or `if full: xs = xs[1:]` would double `xs`."""
        alike: dict[object, list[Container]] = {}
        kept = []
        for option in options(value):
            if option in copies and isinstance(option, Container) and not option.attributes_of:
                form = option.kind, option.fields, option.of, option.factory, option.has_limit
                alike.setdefault(form, []).append(option)
            else:
                kept.append(option)
        for first, *others in alike.values():
            merged = Container(first.kind, self.action, first.fields)
            merged.of, merged.factory, merged.has_limit = first.of, first.factory, first.has_limit
            contents = [self.read(copy.cell) for copy in (first, *others)]
            self.write(merged.cell, meet(contents, widen=False), self.node)
            kept.append(merged)
        return either(kept)

    def loop_here(self) -> Loop:
        """What is known of the loop at hand. One that only builds starts afresh in each layer."""
        place = self.node, self.frame.path
        if place not in self.loops or not (self.repeating or self.loops[place].runs):
            self.loops[place] = Loop()
        return self.loops[place]

    def repeat(
        self, turn: Callable[[], Value | None], loop: Loop | None = None, is_sure: bool = False
    ) -> None:
        """Cover any number of turns: pass again while a turn changes what turns start from.

        With `is_sure`, there is at least one turn.
        """
        loop = loop or self.loop_here()
        self.repeating += 1
        try:
            if is_sure:
                first = Passes(self.trace, self.journal, self.site(), loop)
                first.needs_another()
                turn()
                if not first.needs_another():
                    return
            passes = Passes(self.trace, self.journal, self.site(), loop)
            while passes.needs_another():
                self.fork([turn, lambda: None], widen=True)
        finally:
            self.repeating -= 1


def _exclude(owner: object, other: Value) -> bool:
    """Whether two objects were made in different branches, so that only one of them exists."""
    other = other.receiver if isinstance(other, Method) else other
    if not isinstance(owner, Instance | Container) or not isinstance(other, Instance):
        return False
    return conflict(
        owner.guards if isinstance(owner, Instance) else owner.born.guards, other.guards
    )
