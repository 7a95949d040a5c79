"""The plan of a conversion, as plain data. Its terms are those of docs/architecture.md."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.graph import Node
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.trace import Action, Frame, Read, Run, Site
from tf2migrate.analysis.values import Value
from tf2migrate.source import SourceFile


class Style(Enum):
    """How steps get at blocks and at what is fed. Each reads better than the one before."""

    NAMES = auto()  # The support file calls the blocks that the fetched names need.
    FEEDS = auto()  # Steps call their blocks, and take a dict keyed by `Input`s.
    PARAMETERS = auto()  # Steps call their blocks, and have plain parameters.


@dataclass(eq=False)
class Slot:
    """A value that goes into a block or comes out of it."""

    written: ast.expr  # What setup calls it.
    places: list[ast.expr] = field(default_factory=list)  # Where the block's code mentions it.
    holds_names: bool = False
    is_op: bool = False  # It has no value.
    changes: bool = False  # Setup rebinds it while steps still need the old value.
    is_copied: bool = False  # Setup changes its content later, and may find no name in it now.
    may_be_unset: bool = False
    is_inner: bool = False  # It belongs to a comprehension or a class, which no function sees.
    is_read: bool = False  # For a result: some code outside the block reads it.
    is_read_by_setup: bool = False
    is_lifted: bool = False  # Setup evaluates it, although it is written in the block.
    passes_gradient: bool = False  # Also in a step that feeds it.
    name: str = ""  # What the block calls it.

    @property
    def key(self) -> str:
        return ast.unparse(self.written)


@dataclass(eq=False)
class Execution:
    """What the analysis saw as it went through a block once."""

    frame: Frame
    actions: list[Action]
    nodes: dict[Node, None] = field(default_factory=dict)  # Sets, in order of time.
    reads: dict[Read, None] = field(default_factory=dict)
    writes: dict[Write, None] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    frames: dict[Frame, None] = field(default_factory=dict)
    setup_work: list[Site] = field(default_factory=list)  # What must happen only once.
    given: dict[Slot, Read] = field(default_factory=dict)
    left: dict[Slot, Write] = field(default_factory=dict)
    looked_up: list[Read] = field(default_factory=list)  # Names that its helpers read.
    value: Value | None = None  # Of a block's expression.
    turn_ends: list[int] = field(default_factory=list)  # If a comprehension repeats it.
    is_nested: bool = False  # Another block called its builder.

    @property
    def start(self) -> int:
        return self.actions[0].start

    @property
    def end(self) -> int:
        return self.actions[-1].end

    @cached_property
    def changes(self) -> list[Write]:
        """Its writes, without those of its helpers to their own locals."""
        return [write for write in self.writes if write.is_visible_to(self.frame)]

    def before(self, cell: Cell) -> Write | None:
        """What a cell holds as the block gets to it. Setup may run between its statements."""
        own = next((write for write in self.changes if write.cell is cell), None)
        started = [action for action in self.actions if not own or action.start < own.time]
        return cell.at(started[-1].start)

    def after(self, write: Write) -> Write | None:
        """What the statement that has made a write leaves in its cell."""
        action = self.actions[bisect_left(self.actions, write.time, key=lambda action: action.end)]
        return write.cell.at(action.end)

    def inherited(self, write: Write) -> list[Write]:
        """What a cell may still hold from before the block, where it holds `write`."""
        return [origin for origin in write.origins() if origin not in self.writes]

    def received(self) -> list[tuple[Value, int]]:
        return [(read.value, read.site.time) for read in (*self.given.values(), *self.looked_up)]


@dataclass(eq=False)
class Block:
    """Statements of a builder that build per-step graph, or one expression that does."""

    source: SourceFile
    builder: ast.AST
    statements: list[ast.stmt]
    expression: ast.expr | None = None
    lifted: list[ast.expr] = field(default_factory=list)  # Parts that setup evaluates for it.
    executions: list[Execution] = field(default_factory=list)
    parameters: list[Slot] = field(default_factory=list)  # Names, and the builder's own locals.
    results: list[Slot] = field(default_factory=list)
    gradient: Call | None = None  # The one that it takes from a tape.
    acts: bool = False  # It changes variables or other state.
    remembers: bool = False  # It does setup work, so it must be traced where it stood.
    gives_op: bool = False  # Its expression has no value.
    groups: list[ast.Call] = field(default_factory=list)  # They only name other updates.
    idle: list[ast.stmt] = field(default_factory=list)  # They only give a result another name.
    receiver: str = ""  # What it calls its object, if it is a method.
    reseeding: str = ""  # The call that gives it a random stream of its own.
    is_in_fetch: bool = False  # It is written in a run's brackets.
    is_built: bool = True  # Setup traces it.
    is_inlined: bool = False  # Its statements stand in the steps.

    @property
    def parts(self) -> list[ast.stmt | ast.expr]:
        return [self.expression] if self.expression else [*self.statements]

    @property
    def slots(self) -> list[Slot]:
        return [*self.parameters, *self.results]

    @property
    def nodes(self) -> list[Node]:
        return [node for run in self.executions for node in run.nodes]

    @property
    def calls(self) -> list[Call]:
        return [call for run in self.executions for call in run.calls]

    @property
    def is_method(self) -> bool:
        return bool(self.receiver)

    @property
    def line(self) -> int:
        return (self.expression or self.statements[0]).lineno


@dataclass(eq=False)
class LocalTape:
    """A `with` around `body[first:last + 1]`, for the gradient that `user` takes."""

    function: ast.AST
    name: str
    body: list[ast.stmt]
    first: int
    last: int
    user: ast.stmt
    watched: ast.expr | None
    persistent: bool
    calls: list[Call] = field(default_factory=list)


@dataclass(frozen=True)
class Fed:
    """The value of an input. `path` leads to its spec from the step."""

    path: str


@dataclass(frozen=True)
class Result:
    """What the step's call number `call` gives for a slot, or for its block's expression."""

    call: int
    slot: Slot | None
    item: str = ""  # A way into it, such as `[0]`.


@dataclass(frozen=True)
class Outer:
    """Something that setup holds, such as a variable."""

    path: str


@dataclass(frozen=True)
class Display:
    kind: str
    items: tuple[Source, ...]
    keys: tuple[object, ...] = ()


Source = Fed | Result | Outer | Display


def leaves(*sources: Source | None) -> Iterator[Fed | Result | Outer]:
    for source in filter(None, sources):
        yield from leaves(*source.items) if isinstance(source, Display) else [source]


@dataclass(frozen=True)
class BlockCall:
    block: Block
    owner: str  # The path to the object whose method it is.
    arguments: tuple[tuple[Slot, Source], ...]
    is_taped: bool
    extras: tuple[tuple[str, Source], ...] = ()  # What rules asked for, beyond the arguments.


@dataclass(eq=False)
class Step:
    """One tf.function, which calls blocks in order."""

    source: SourceFile
    home: ast.AST  # The module, function or class that gets it.
    anchor: ast.stmt  # It is defined after this statement,
    is_before: bool  # or before it.
    receiver: str  # What a method calls its object.
    calls: tuple[BlockCall, ...]
    parameters: tuple[str, ...]  # The paths to their specs.
    result: Source | None
    needs_cast: bool = False  # A feed may be of another type than its input.

    def leaves(self) -> Iterator[Fed | Result | Outer]:
        """All that it hands to blocks, or returns."""
        given = (source for call in self.calls for _, source in (*call.arguments, *call.extras))
        return leaves(*given, self.result)


@dataclass(eq=False)
class RunSite:
    """One `run` or `eval` in the source."""

    node: ast.Call
    runs: list[Run]
    is_in_place: bool = False  # It only reads variables and constants, so it needs no step.
    initializes: list[str] | None = None  # What replaces it, if it does nothing else.
    step: Step | None = None
    owner: str = ""  # The object whose method the step is.
    arguments: list[tuple[str, ast.expr | None]] = field(default_factory=list)  # By spec.
    kept_targets: list[ast.expr] | None = None  # Of `_, loss = run(...)`, those still assigned.
    picks: ast.AST | None = None  # The `[1]` of `run([train, loss])[1]`.
    conversion: str = "{}"


@dataclass
class Plan:
    style: Style = Style.NAMES
    blocks: list[Block] = field(default_factory=list)
    sites: list[RunSite] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    tapes: list[LocalTape] = field(default_factory=list)
    looked_up: dict[ast.AST, None] = field(default_factory=dict)  # Step code reads a name here.
    once: dict[ast.AST, str] = field(default_factory=dict)  # What goes around it, as `{}`.
    guarded: set[ast.stmt] = field(default_factory=set)  # Only a first trace runs these.
    removed: set[ast.stmt] = field(default_factory=set)  # They only moved names that are gone.
    idle: list[Node] = field(default_factory=list)  # The effects that no run fetches,
    idle_statements: list[ast.stmt] = field(default_factory=list)  # and those that are no more.
    acting_parts: dict[ast.expr, Site] = field(default_factory=dict)  # Dropped, but must happen.
    computed_again: set[ast.expr] = field(default_factory=set)  # For a branch's gradients.
    computed_in_setup: set[ast.expr] = field(default_factory=set)  # Variables start from these.
    inputs: dict[Run, dict[Node, str]] = field(default_factory=dict)  # Paths from each run's step.
    feed_keys: dict[ast.expr, str] = field(default_factory=dict)  # Each becomes a keyword.

    @cached_property
    def moved(self) -> set[ast.stmt]:
        """The statements that are in blocks."""
        return {statement for block in self.blocks for statement in block.statements}

    @cached_property
    def roots(self) -> set[ast.expr]:
        """The expressions that are blocks."""
        return {block.expression for block in self.blocks if block.expression}

    def steps_calling(self, block: Block) -> list[Step]:
        return [step for step in self.steps if any(call.block is block for call in step.calls)]

    @cached_property
    def block_of(self) -> dict[Execution, Block]:
        return {run: block for block in self.blocks for run in block.executions}

    @cached_property
    def makers(self) -> dict[Node, Execution]:
        return {node: run for run in self.block_of for node in run.nodes}
