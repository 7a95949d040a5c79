"""The trace of a program, indexed by the questions that planning asks of it."""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import TypeVar

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, nodes_in
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.trace import Action, Frame, Read, Run, Trace
from tf2migrate.analysis.values import Const, Container, Entries, Items, Unknown, Value, options
from tf2migrate.emit.editor import Editor
from tf2migrate.findings import Finding
from tf2migrate.rewrite.fallible import waiting_for_runs
from tf2migrate.source.parsing import children

T = TypeVar("T")
_SOURCES_OF_CHANGE = Trait.RANDOM | Trait.VARYING | Trait.EFFECT | Trait.STEP_COLLECTION


class Explore(Flag):
    """Which tests to take both ways, although the program's own constants decide them."""

    NOTHING = 0
    GRAPH = auto()  # Those on settings, and those in graph code.
    RUNS = auto()  # Those in setup, whose other branch runs the graph or names a tensor.


@dataclass
class Choices:
    """What planning has learnt by running into it. Each addition starts the plan again."""

    hosts: set[ast.AST] = field(default_factory=set)  # Functions to split rather than replay.
    opened: set[ast.stmt] = field(default_factory=set)  # `if`s whose statements go separate ways.
    adopted: set[ast.stmt] = field(default_factory=set)  # Plain Python that joins the steps.
    kept_in_setup: set[ast.AST] = field(default_factory=set)  # What must not join them.
    chosen_at_run_time: set[ast.AST] = field(default_factory=set)  # Run sites.
    holding_objects: set[tuple[ast.stmt, str]] = field(default_factory=set)  # Units' results.
    left_in_place: set[str] = field(default_factory=set)  # Attributes that no one path leads to.
    no_homes: set[ast.stmt] = field(default_factory=set)  # No chosen step goes beside these.
    on_demand: set[ast.AST] = field(default_factory=set)  # Updates that a step may skip.
    perhaps_fed: set[ast.AST] = field(default_factory=set)  # By some runs of one chosen step.
    constants_of_steps: set[ast.AST] = field(default_factory=set)  # Fetched, and made by step code.
    lets_dicts_last: bool = False  # Those with variables and tensors. Each trace refills them.
    has_split: bool = False  # Some work lacked an input, or had an update that was not fetched.
    keep_whole: bool = False  # Splitting led nowhere, so it gets zeros, and updates on demand.
    through_input: bool = False
    explored: set[ast.expr] = field(default_factory=set)  # Tests to take both ways.
    may_explore: Explore = Explore.NOTHING
    has_explored: Explore = Explore.NOTHING


class Replan(Exception):
    """`Choices` has grown."""


class Reanalyse(Exception):
    """The trees or the tests to explore have changed."""


class Reword(Reanalyse):
    """The program is to be analysed again as these editors have rewritten it."""

    def __init__(self, editors: dict[str, Editor]) -> None:
        self.editors = editors


class Hoist(Reanalyse):
    """These expressions need statements of their own, and the program a new analysis."""

    def __init__(self, expressions: dict[ast.expr, Editor]) -> None:
        self.expressions = expressions


def is_part(node: Node) -> bool:
    """Whether a node only picks an item from a structure of tensors."""
    picks = node.symbol in ("piece", "Tensor.c", "Tensor.h")
    return picks and len(node.inputs) == 1 and node.inputs[0].has(Trait.STRUCTURED)


def _has_lost_item(fetches: Value, time: int) -> bool:
    """Whether something is fetched that the analysis knows nothing of."""
    if isinstance(fetches, Container):
        content = fetches.content(time)
        items = content.known if isinstance(content, Items) else ()
        names = content.every() if isinstance(content, Items) else [e.value for e in content.known]
        return any(_has_lost_item(item, time) for item in items) or any(map(_is_name, names))
    return isinstance(fetches, Unknown) or _is_name(fetches)


def _is_name(value: Value) -> bool:
    return any(isinstance(o, Const) and isinstance(o.value, str) for o in options(value))


def mixed_dicts(trace: Trace) -> set[Cell]:
    """The dicts that get variables, and are then assigned computed tensors."""
    found = set()
    for write in trace.writes:
        if isinstance(write.value, Entries) and len(write.cell.history) > 2:
            held = (option for entry in write.value.known for option in options(entry.value))
            if {getattr(option, "role", None) for option in held} >= {Role.VARIABLE, Role.TENSOR}:
                found.add(write.cell)
    return found


def between(items: Sequence[T], time: Callable[[T], int], start: int, end: int) -> Sequence[T]:
    return items[bisect_right(items, start, key=time) : bisect_left(items, end, key=time)]


class Model:
    def __init__(self, trace: Trace, choices: Choices) -> None:
        self.trace, self.choices = trace, choices
        self.editors = {path: Editor(source) for path, source in trace.sources.items()}
        self.findings: list[Finding] = []
        self._gone: set[ast.AST] = set()
        self._parents: dict[ast.AST, ast.AST] = {}
        for editor in self.editors.values():
            self._parents |= editor.parents
        self.actions_of: dict[ast.stmt, list[Action]] = defaultdict(list)
        for action in trace.actions:
            self.actions_of[action.statement].append(action)
        self.frames_of: dict[ast.AST, list[Frame]] = defaultdict(list)
        for frame in trace.frames:
            self.frames_of[frame.node].append(frame)
        self.calls_at: dict[ast.AST, list[Call]] = defaultdict(list)
        for call in trace.calls:
            self.calls_at[call.site.node].append(call)
        self.readers: dict[Write, list[Read]] = defaultdict(list)
        for read in trace.reads:
            for origin in read.write.origins() if read.write.joined else (read.write,):
                self.readers[origin].append(read)
        self.fed = {
            node for run in trace.runs for entry in run.feeds for node in nodes_in(entry.key)
        }
        self.inputs: set[Node] = set()
        self.per_step: set[Node] = set()
        self.in_place: set[ast.AST] = set()  # Run sites that need no step.
        self.fed_operands: set[ast.AST] = set()  # They may hold an `Input` that step code made.
        self.lasting_dicts = mixed_dicts(trace) if choices.lets_dicts_last else set()
        self.waiting = waiting_for_runs(trace) if trace.runs else set()
        self._classify()

    def editor(self, frame: Frame) -> Editor:
        return self.editors[frame.source.path]

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def ancestry(self, node: ast.AST | None) -> Iterable[ast.AST]:
        while node:
            yield node
            node = self._parents.get(node)

    def is_inside(self, node: ast.AST, outer: ast.AST | None) -> bool:
        found: ast.AST | None = node
        while found and found is not outer:
            found = self._parents.get(found)
        return found is not None

    def reads_in(self, statement: ast.stmt) -> Iterable[Read]:
        """What the statement's executions read, also in the functions that they call."""
        for action in self.actions_of.get(statement, ()):
            reads = self.trace.reads
            yield from between(reads, lambda read: read.site.time, action.start, action.end)

    def discard(self, node: ast.AST | None) -> None:
        """Note that the output will not contain `node`."""
        waiting = [node] if node and node not in self._gone else []
        for gone in waiting:
            waiting += children(gone)
        self._gone.update(waiting)

    def is_gone(self, node: ast.AST) -> bool:
        return node in self._gone

    def replan(self, choice: set[T], item: T) -> None:
        """Start again with `item` added to `choice`, unless that was already tried."""
        if item not in choice:
            choice.add(item)
            raise Replan

    def need_input(self) -> None:
        if not self.choices.through_input:
            self.choices.through_input = True
            raise Replan

    def carried(self, value: Value | None, time: int | None = None) -> list[Node]:
        """The per-step tensors and ops in a value."""
        found = nodes_in(value, time)
        return found and [node for node in found if node in self.per_step]

    def inputs_in(self, value: Value | None, time: int | None = None) -> list[Node]:
        return [node for node in nodes_in(value, time) if node in self.inputs]

    def is_in_lasting_dict(self, read: Read) -> bool:
        """Whether a read gives such a dict, or an item of it."""
        cell = read.value.cell if isinstance(read.value, Container) else read.write.cell
        return cell in self.lasting_dicts

    def is_on_demand(self, node: Node) -> bool:
        return node.expression in self.choices.on_demand and node.has(Trait.EFFECT)

    def computes(self, node: Node) -> bool:
        return node in self.per_step and not node.has(Trait.GROUPING)

    def _classify(self) -> None:
        """Find the inputs, and the nodes that must be computed anew in each step."""
        changing = self._changing(set())
        constants_fed = ancestors(self.fed - changing, stop=lambda node: not is_part(node))
        self.fed |= constants_fed
        self.inputs = constants_fed | {n for n in self.trace.nodes if n.role is Role.PLACEHOLDER}
        gradients = [node for node in self.trace.nodes if node.has(Trait.GRADIENT)]
        changing = self._changing(constants_fed)
        watched = {s for node in gradients if node in changing for s in node.info["sources"]}
        changing = self._changing(constants_fed | watched)
        by_site: dict[ast.AST, list[Run]] = defaultdict(list)
        for run in self.trace.runs:
            by_site[run.site.node].append(run)
        self.in_place = {
            site for site, runs in by_site.items() if all(self._is_eager(r, changing) for r in runs)
        }
        fetched = [
            node
            for run in self.trace.runs
            if run.site.node not in self.in_place
            for node in nodes_in(run.fetches, run.site.time)
        ]
        eager = ancestors(
            node
            for run in self.trace.runs
            if run.site.node in self.in_place
            for node in nodes_in(run.fetches, run.site.time)
        )
        live = ancestors([*fetched, *(node for node in gradients if node in changing)])
        for node in self.trace.nodes:
            if node.role in (Role.TENSOR, Role.OP) and node not in self.inputs:
                needs = (*node.inputs, *node.control)
                if (node in live and node in changing and not node.has(Trait.INITIALIZER)) or (
                    node not in eager
                    and (
                        node.has(Trait.EFFECT)
                        or node in self.waiting
                        or any(need in self.per_step or need in self.inputs for need in needs)
                    )
                ):
                    self.per_step.add(node)
        for variable in self.trace.nodes:
            for node in variable.initial:
                if node in self.per_step or node in self.inputs:
                    raise variable.site.refuse(
                        "This variable starts from a tensor that runs also compute or feed. Give "
                        "it an initial value of its own.",
                        "variables",
                    )

    def _changing(self, also: set[Node]) -> set[Node]:
        found = also | self.waiting
        for node in self.trace.nodes:
            if (
                node.role in (Role.VARIABLE, Role.PLACEHOLDER)
                or node.has(_SOURCES_OF_CHANGE)
                or node.expression in self.choices.constants_of_steps
                or not found.isdisjoint((*node.inputs, *node.control))
            ):
                found.add(node)
        return found

    def _is_eager(self, run: Run, changing: set[Node]) -> bool:
        """Whether the run only needs variables, constants, and ops written in its own brackets."""
        if _has_lost_item(run.fetches, run.site.time):
            return False
        keys = (node for entry in run.feeds for node in nodes_in(entry.key))
        fed = ancestors(keys, stop=lambda node: not is_part(node))
        fetched = nodes_in(run.fetches, run.site.time)
        for node in ancestors(fetched):
            if node in self.inputs:
                if node in fed or node.role is Role.PLACEHOLDER or node not in fetched:
                    return False
            elif node in changing and node.role is not Role.VARIABLE:
                own = node.site.time > run.site.action.start and any(
                    self.is_inside(site.node, run.fetch_node) for site in node.site.callers()
                )
                if node.has(Trait.GRADIENT) or node.control or not own:
                    return False
        return not (run.feed_node and any(isinstance(n, ast.Call) for n in ast.walk(run.feed_node)))
