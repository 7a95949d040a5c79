"""Divides statements between setup and the steps.

A *host* is a module or function that is split: its setup stays, and its graph code is cut out as
*units*. Any other function that builds tensors is a helper, which steps simply call again.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tf2migrate.analysis.graph import Node, Role, Trait
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.syntax import blocks, own_nodes
from tf2migrate.analysis.trace import Action, Frame, Read, Site
from tf2migrate.analysis.values import (
    Container,
    Function,
    Instance,
    Scope,
    Value,
    objects_within,
    options,
)
from tf2migrate.rewrite.fallible import looks_up_literal
from tf2migrate.rewrite.model import Model, between

MOST_UNITS = 2_000  # Planning takes time in their square.
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


@dataclass(eq=False)
class Unit:
    """A host's statement that runs in steps. Of an `if`, only `leaves` do."""

    statement: ast.stmt
    host: ast.AST
    leaves: list[ast.stmt]
    borrowed: list[ast.stmt] = field(default_factory=list)  # Resets moved here from elsewhere.
    works: list[Work] = field(default_factory=list)


@dataclass(eq=False)
class Work:
    """One execution of a unit."""

    unit: Unit
    action: Action
    nodes: list[Node] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)

    @property
    def frame(self) -> Frame:
        return self.action.frame

    @property
    def time(self) -> int:
        return self.action.start


def birth(cell: Cell) -> Action | None:
    """The statement that made the object or call which a cell belongs to."""
    owner = cell.owner
    if isinstance(owner, Container | Instance):
        return owner.born
    if isinstance(owner, Scope) and owner.frame.function and owner.frame.caller:
        return owner.frame.caller.action
    return None


def may_make_variables(node: Node) -> bool:
    return bool(node.call and node.call.keeps_state) or node.role is Role.VARIABLE


class Division:
    def __init__(self, model: Model) -> None:
        self.model, self.trace = model, model.trace
        self.hosts: set[ast.AST] = {frame.node for frame in self.trace.modules}
        self.units: dict[ast.stmt, Unit] = {}
        self.works: list[Work] = []
        self._work_at: dict[Action, Work | None] = {}
        self._tensor_cells: dict[Cell, bool] = {}
        self._closures: dict[Function, bool] = {}
        self._find_hosts()
        self.computing = self._statements_with(
            node.site
            for node in self.trace.nodes
            if model.computes(node) and not self._is_dropped(node)
        )
        self.anchored = self._statements_with(self._anchors())
        self.acting = self._statements_with(
            node.site for node in self.trace.nodes if node.has(Trait.EFFECT | Trait.GRADIENT)
        )
        self.makes_setup = self._statements_with(
            call.site
            for call in self.trace.calls
            if call.belongs_to_setup and call.site.frame.node in self.hosts
        )
        self.impure = _statements_around(self._impure_sites())
        # The other impure ones can be run again.
        self.fixed = _statements_around(self._impure_sites(remembering=False))
        self.candidates: list[tuple[ast.stmt, ast.AST]] = []  # Setup that could join the steps.
        self.stuck: Cell | None = None  # Steps add to it, yet cannot make it anew.

    def _is_dropped(self, node: Node) -> bool:
        return any(self.model.is_gone(site.node) for site in node.site.callers())

    def _find_hosts(self) -> None:
        waiting = [run.site.frame for run in self.trace.runs]
        # Kept whole, a function that only makes placeholders is run again like any helper.
        choices = self.model.choices
        with_inputs = [node.site.frame for node in self.model.inputs]
        choices.has_split |= any(frame.function for frame in with_inputs)
        waiting += [] if choices.keep_whole else with_inputs
        waiting += [call.site.frame for call in self.trace.calls if call.splits_function]
        waiting += [node.site.frame for node in self.model.waiting if looks_up_literal(node)]
        waiting += [f for node in self.model.choices.hosts for f in self.model.frames_of[node]]
        while waiting:
            frame = waiting.pop()
            if frame.node not in self.hosts:
                self.hosts.add(frame.node)
                callers = (other.caller for other in self.model.frames_of[frame.node])
                waiting += [caller.frame for caller in callers if caller]
                # A closure that runs the graph is made in setup.
                definers = (other.function for other in self.model.frames_of[frame.node])
                waiting += [function.closure.frame for function in definers if function]

    def _anchors(self) -> Iterable[Site]:
        """What cannot move into a step."""
        yield from (run.site for run in self.trace.runs)
        for frame in self.trace.frames:
            if frame.function and frame.caller and frame.node in self.hosts:
                yield frame.caller

    def _impure_sites(self, remembering: bool = True) -> Iterable[Site]:
        yield from self.trace.side_effects
        yield from self._anchors()
        for call in self.trace.calls:
            if call.does_setup or (remembering and call.keeps_state):
                yield call.site
        yield from (node.site for node in self.model.inputs)

    def _statements_with(self, sites: Iterable[Site]) -> set[ast.stmt]:
        """The statements of the nearest host under which each site was reached."""
        found: set[ast.stmt] = set()
        for site in sites:
            host = None
            for action in site.action.chain():
                host = host or (action.frame if action.frame.node in self.hosts else None)
                if host and action.frame is not host:
                    break
                if host:
                    found.add(action.statement)
        return found

    def hosts_in_order(self) -> list[ast.AST]:
        return sorted(self.hosts, key=lambda node: self.model.frames_of[node][0].end)

    def divide(self) -> None:
        for host in self.hosts_in_order():
            if not isinstance(host, ast.Lambda):
                self._walk(host.body, host)  # type: ignore[attr-defined]
        self.index()

    def is_transparent(self, statement: ast.stmt) -> bool:
        """Whether the statements inside a block are judged one by one."""
        return bool(blocks(statement)) and (
            (isinstance(statement, ast.With | ast.Try) and not self._is_all_graph(statement))
            or statement in self.anchored
            or (statement in self.computing and _leaves_function(statement))
            or statement in self.model.choices.opened
            or (isinstance(statement, ast.If) and self._is_decided(statement))
        )

    def _is_all_graph(self, statement: ast.With | ast.Try) -> bool:
        inner = [node for node in ast.walk(statement) if isinstance(node, ast.stmt)]
        entered = statement.items if isinstance(statement, ast.With) else []
        return (
            statement in self.computing
            and statement not in self.acting
            and not any(self.model.is_gone(item.context_expr) for item in entered)
            and not any(s in self.impure and s not in self.computing for s in inner)
            and not any(s in self.makes_setup for s in inner)
        )

    def _is_decided(self, statement: ast.If) -> bool:
        """Whether the test does not depend on the program, like `__name__ == "__main__"`."""
        return any(isinstance(n, ast.Name) and n.id == "__name__" for n in ast.walk(statement.test))

    def _walk(self, body: Sequence[ast.stmt], host: ast.AST) -> None:
        for statement in body:
            if isinstance(statement, _DEFINITIONS) or self.model.is_gone(statement):
                continue
            if self.is_transparent(statement):
                for block in blocks(statement):
                    self._walk(block, host)
            elif statement in self.computing or statement in self.model.choices.adopted:
                self._add_unit(statement, host)
            elif self.model.actions_of.get(statement):
                self.candidates.append((statement, host))

    def _add_unit(self, statement: ast.stmt, host: ast.AST) -> None:
        leaves = [statement]
        if isinstance(statement, ast.If) and statement not in self.model.choices.adopted:
            if self._has_acting_manager(statement):
                self.model.replan(self.model.choices.opened, statement)
            leaves = list(self._leaves(statement))
        if host in self.trace.facts.branch_functions:
            self.model.choices.has_split = True
            raise self.model.actions_of[statement][0].refuse(
                "TensorFlow calls this function for a branch or a loop, and it makes "
                "placeholders or updates. Move those out of it."
            )
        self.units[statement] = Unit(statement, host, leaves)
        if len(self.units) > MOST_UNITS:
            raise self.model.actions_of[statement][0].refuse(
                f"More than {MOST_UNITS:,} statements here build tensors. Put this part of the "
                "graph into a function that takes and returns tensors.",
                "limit",
            )

    def _has_acting_manager(self, statement: ast.If) -> bool:
        """A `with` inside a divided `if` is entered both in setup and in each trace."""
        entered = {
            item.context_expr
            for node in own_nodes([statement])
            if isinstance(node, ast.With) and node in self.computing
            for item in node.items
        }
        sites = self.trace.side_effects if entered else ()
        return any(outer.node in entered for site in sites for outer in site.callers())

    def _leaves(self, statement: ast.stmt) -> Iterable[ast.stmt]:
        """All of an `if` but its setup: what makes variables, optimizers and inputs, or prints."""
        for inner in (inner for block in blocks(statement) for inner in block):
            if isinstance(inner, ast.If | ast.With):
                yield from self._leaves(inner)
            elif inner in self.computing or inner in self.model.choices.adopted:
                yield inner
            elif inner not in self.impure and not isinstance(inner, ast.Raise | ast.Pass):
                if self._moves_tensors(inner) or self._is_unreached_graph(inner):
                    yield inner

    def _is_unreached_graph(self, statement: ast.stmt) -> bool:
        only_prints = isinstance(statement, ast.Expr) and ast.unparse(statement).startswith("print")
        return not self.model.actions_of.get(statement) and not only_prints

    def _moves_tensors(self, statement: ast.stmt) -> bool:
        keys = {node for run in self.trace.runs for entry in run.feeds for node in entry.spelt}
        return any(
            read.site.node not in keys and self.model.carried(read.value, read.site.time)
            for read in self.model.reads_in(statement)
        )

    def index(self) -> None:
        self.works, self._work_at, self._tensor_cells, self._closures = [], {}, {}, {}
        for unit in self.units.values():
            unit.works = [Work(unit, action) for action in self.model.actions_of[unit.statement]]
            self.works += unit.works
            by_action = {work.action: work for work in unit.works}
            for leaf in unit.leaves:
                for action in self.model.actions_of[leaf]:
                    top = next(outer for outer in action.chain() if outer in by_action)
                    self._work_at[action] = by_action[top]
        self.works.sort(key=lambda work: work.time)
        for unit in self.units.values():
            for action in (a for s in unit.borrowed for a in self.model.actions_of[s]):
                same = (w for w in unit.works if w.frame.receiver is action.frame.receiver)
                self._work_at[action] = next(same, None)
        self._headers = {
            action: work
            for inner, work in list(self._work_at.items())
            if work and inner.statement not in work.unit.borrowed
            for action in inner.chain()
            if action is not inner and action.start >= work.time
        }
        for site in self._anchors():
            if self.work_of(site.action):
                raise site.refuse(
                    "TF2 must repeat this call for each run, but it also does something that may "
                    "happen only once. Make the lists and dicts that it fills with tensors in "
                    "statements of their own."
                )
        moved = {leaf for unit in self.units.values() for leaf in unit.leaves}
        for site in {run.site.node: run.site for run in self.trace.runs}.values():
            if not moved.isdisjoint(self.model.ancestry(site.node)):
                raise site.refuse(
                    "The statement around this run also builds tensors that another run needs. "
                    "Put this run into a function of its own."
                )
        for node in self.trace.nodes:
            if work := self.work_of(node.site.action):
                work.nodes.append(node)
        for read in self.trace.reads:
            if work := self.work_of(read.site.action) or self.header_of(read.site.action):
                work.reads.append(read)
        for write in self.trace.writes:
            if work := self.work_of(write.action):
                work.writes.append(write)

    def variables_left_in(self, work: Work, earlier: Iterable[Work]) -> list[Node]:
        """What the setup of a divided `if` makes or looks up of variables, ahead of `earlier`.

        A counter's place only shows in lists of all variables, and in the numbers of names.
        """
        makes_some = any(node.role is Role.VARIABLE for other in earlier for node in other.nodes)
        facts = self.trace.facts
        with_counters = facts.uses_store if makes_some else facts.lists_optimizer_state
        nodes = between(self.trace.nodes, lambda node: node.site.time, work.time, work.action.end)
        return [
            node
            for node in nodes
            if node.role is Role.VARIABLE and not self.work_of(node.site.action)
            if with_counters or node.has(Trait.VARYING) or not node.has(Trait.UNTRAINABLE)
        ]

    def header_of(self, action: Action) -> Work | None:
        """The test of a divided `if` is read both in setup and in the step."""
        return self._headers.get(action)

    def work_of(self, action: Action) -> Work | None:
        if action not in self._work_at:
            outer = action.parent if action.frame.function or action.parent else None
            crosses_import = outer and not action.frame.function and outer.frame is not action.frame
            self._work_at[action] = self.work_of(outer) if outer and not crosses_import else None
        return self._work_at[action]

    def parts_of(self, value: Value, time: int) -> Iterator[tuple[Value, bool]]:
        """All that a value holds, and whether it lies inside an object that step code made."""
        seen: set[Value] = set()
        waiting = [value]
        while waiting:
            for part in objects_within(waiting.pop(), time):
                yield part, bool(seen)
                if isinstance(part, Instance) and part not in seen and self.work_of(part.born):
                    seen.add(part)
                    waiting += [w.value for cell in part.cells.values() if (w := cell.at(time))]

    def holds_tensors(self, value: Value, time: int) -> bool:
        """Whether a value has per-step tensors, also inside objects that step code made."""
        return any(
            part in self.model.per_step
            or (is_inside and part in self.model.inputs)
            or (isinstance(part, Function) and self._closes_over_tensors(part))
            for part, is_inside in self.parts_of(value, time)
        )

    def _closes_over_tensors(self, function: Function) -> bool:
        """Whether step code defines a function that reads its tensors by their names."""
        if function not in self._closures:
            model = self.model
            defining = model.editors[function.source.path].statement_of(function.node)
            in_step = any(map(self.work_of, model.actions_of[defining]))
            reads = self.trace.reads_at(ast.walk(function.node)) if in_step else ()
            self._closures[function] = any(
                read.site.frame.function is function
                and read.write.cell.owner is function.closure
                and model.carried(read.value, read.site.time)
                for read in reads
            )
        return self._closures[function]

    def ever_holds_tensors(self, cell: Cell) -> bool:
        if cell not in self._tensor_cells:
            held = (
                self.holds_tensors(write.value, time)
                for _, write in cell.history
                for time in (write.time, self.trace.clock)
            )
            self._tensor_cells[cell] = any(held)
        return self._tensor_cells[cell]

    def is_made_in_steps(self, value: Value, time: int) -> bool:
        """Whether it is an object with tensors, so that setup only has that of the first trace."""
        objects = [o for o in options(value) if isinstance(o, Instance) and self.work_of(o.born)]
        return any(self.holds_tensors(found, time) for found in objects)

    def writers(self, write: Write) -> list[Work]:
        """The works that may have written a value, earliest first."""
        if not write.joined:
            return [work] if (work := self.work_of(write.action)) else []
        found = {self.work_of(origin.action) for origin in write.origins()}
        return sorted((work for work in found if work), key=lambda work: work.time)

    def split_users(self, write: Write) -> None:
        """Start again with the helpers that set or read a value split, so that it is passed."""
        for action in (write.action, *(read.site.action for read in self.model.readers[write])):
            if work := self.work_of(action):
                called = set(action.frame.stack()) - set(work.frame.stack())
                named = [frame for frame in called if not isinstance(frame.node, ast.Lambda)]
                for frame in sorted(named, key=lambda frame: frame.end)[-1:]:
                    self.model.replan(self.model.choices.hosts, frame.node)

    def is_direct(self, site: Site, work: Work) -> bool:
        """Whether `site` is written in the unit itself, rather than in something that it calls."""
        own = (work.unit.statement, *work.unit.borrowed)
        if site.frame is not work.frame and work.unit.leaves != [work.unit.statement]:
            # A function that a divided `if` defines may stay in setup.
            own = (*work.unit.leaves, *work.unit.borrowed)
        return any(self.model.is_inside(site.node, statement) for statement in own)


def _statements_around(sites: Iterable[Site]) -> set[ast.stmt]:
    found: set[Action] = set()
    for site in sites:
        action: Action | None = site.action
        while action and action not in found:
            found.add(action)
            action = action.parent
    return {action.statement for action in found}


def _leaves_function(statement: ast.stmt) -> bool:
    return any(
        isinstance(n, ast.Return | ast.Yield | ast.YieldFrom) for n in own_nodes([statement])
    )


def receiver_name(frame: Frame) -> str:
    assert frame.function
    given = frame.function.node.args
    return [*given.posonlyargs, *given.args][0].arg
