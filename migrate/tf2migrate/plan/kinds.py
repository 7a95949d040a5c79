"""Tells the tensors that each step computes from those that setup can compute at once."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable

from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, in_order, nodes_in
from tf2migrate.analysis.trace import Run, Trace
from tf2migrate.analysis.values import (
    Const,
    Container,
    Instance,
    Items,
    Scope,
    Unknown,
    Value,
    options,
)
from tf2migrate.plan.fallible import waiting_for_runs
from tf2migrate.plan.index import Index

_SOURCES_OF_CHANGE = Trait.RANDOM | Trait.VARYING | Trait.EFFECT | Trait.STEP_COLLECTION


def is_part(node: Node) -> bool:
    """Whether a node only picks an item from a structure of tensors."""
    picks = node.symbol in ("piece", "Tensor.c", "Tensor.h")
    return picks and len(node.inputs) == 1 and node.inputs[0].has(Trait.STRUCTURED)


def is_bare_op(value: Value | None) -> bool:
    """Whether it is an op whose TF2 form gives nothing that a name could stand for."""
    return value is not None and all(
        isinstance(o, Node) and o.role is Role.OP and not o.has(Trait.STEP_COLLECTION)
        for o in options(value)
    )


def fetched(run: Run) -> list[Node]:
    return nodes_in(run.fetches, run.site.time)


def feed_keys(run: Run) -> list[Node]:
    return [node for entry in run.feeds for node in nodes_in(entry.key)]


def _has_lost_item(fetches: Value, time: int) -> bool:
    """Whether something is fetched that the analysis knows nothing of."""
    if isinstance(fetches, Container):
        content = fetches.content(time)
        items = content.known if isinstance(content, Items) else ()
        return any(_has_lost_item(item, time) for item in items)
    return isinstance(fetches, Unknown)


def has_text(fetches: Value, time: int) -> bool:
    """Whether something is fetched by its name."""
    for option in options(fetches):
        if isinstance(option, Container):
            content = option.content(time)
            items = (
                content.every() if isinstance(content, Items) else [e.value for e in content.known]
            )
            if any(has_text(item, time) for item in items):
                return True
        elif isinstance(option, Const) and isinstance(option.value, str):
            return True
    return False


def kept_for_users(trace: Trace) -> list[Node]:
    """The changing tensors and the ops that a library leaves in globals, attributes and results."""
    owners: list[Scope | Instance] = [
        *(frame.scope for frame in trace.modules),
        *trace.facts.instances,
    ]
    values = [
        cell.history[-1][1].value
        for owner in owners
        for cell in owner.cells.values()
        if cell.history
    ]
    outermost = (frame for frame in trace.frames if frame.caller and not frame.caller.frame.caller)
    values += (frame.result for frame in outermost if frame.result)
    held = {node for value in values for node in nodes_in(value, trace.clock)}
    changing = _changing(trace, set())
    return in_order(
        node
        for node in held & changing
        if node.role in (Role.TENSOR, Role.OP) and not node.has(Trait.INITIALIZER)
    )


def _changing(trace: Trace, sources: set[Node]) -> set[Node]:
    found = set(sources)
    for node in trace.nodes:
        if (
            node.role in (Role.VARIABLE, Role.PLACEHOLDER)
            or node.has(_SOURCES_OF_CHANGE)
            or not found.isdisjoint((*node.inputs, *node.control))
        ):
            found.add(node)
    return found


class Kinds:
    def __init__(self, index: Index) -> None:
        self.index, self.trace = index, index.trace
        trace = self.trace
        self.inputs = {node for node in trace.nodes if node.role is Role.PLACEHOLDER}
        keys = (node for run in trace.runs for node in feed_keys(run))
        fed = ancestors((n for n in keys if n.role is Role.TENSOR), stop=lambda n: not is_part(n))
        self.fed = fed - self.inputs  # The results that some run feeds.
        self.picks = self._picks()  # They stand for items that Python takes, and are no ops.
        self.per_step: set[Node] = set()
        self.in_place: set[ast.AST] = set()  # Run sites that need no step.
        self._forced = self.fed | set(trace.facts.exported)
        self._waiting = waiting_for_runs(trace) if trace.runs else set()
        self._classify()

    def named(self, value: Value | None, time: int | None = None) -> list[Node]:
        """The nodes in a value for which setup has only a name."""
        found = nodes_in(value, time)
        return found and [node for node in found if node in self.per_step or node in self.inputs]

    def computed(self, value: Value | None, time: int | None = None) -> list[Node]:
        found = nodes_in(value, time)
        return found and [node for node in found if node in self.per_step]

    def include(self, nodes: Iterable[Node]) -> bool:
        """Count constants that step code hands to setup as results of steps. Were any new?"""
        if new := set(nodes) - self.per_step:
            self._forced |= new
            self._classify()
        return bool(new)

    def _picks(self) -> set[Node]:
        pieces = [node for node in self.trace.nodes if node.symbol == "piece"]
        indexed = {node.expression for node in pieces if isinstance(node.expression, ast.Subscript)}
        of_lists = {(read.site.node, read.site.action) for read in self.trace.reads_at(indexed)} - {
            (node.expression, node.site.action)
            for node in pieces
            if not node.inputs[0].has(Trait.ANY_ITEM)
        }
        return set(filter(is_part, self.fed)) | {
            node
            for node in pieces
            if node.expression not in indexed or (node.expression, node.site.action) in of_lists
        }

    def _classify(self) -> None:
        trace = self.trace
        gradients = [node for node in trace.nodes if node.has(Trait.GRADIENT)]
        changing = _changing(trace, self._waiting | self._forced)
        watched = {s for node in gradients if node in changing for s in node.sources}
        changing = _changing(trace, watched | self._waiting | self._forced)
        by_site: dict[ast.AST, list[Run]] = defaultdict(list)
        for run in trace.runs:
            by_site[run.site.node].append(run)
        self.in_place = {
            site for site, runs in by_site.items() if all(self._is_eager(r, changing) for r in runs)
        }
        while True:
            self._spread(changing, [node for node in gradients if node in changing])
            stepping = {
                site
                for site in self.in_place
                if any(self.computed(run.fetches, run.site.time) for run in by_site[site])
            }
            if not stepping:
                return
            self.in_place -= stepping

    def _spread(self, changing: set[Node], gradients: list[Node]) -> None:
        runs, found = self.trace.runs, self.per_step
        eager = ancestors(n for run in runs if run.site.node in self.in_place for n in fetched(run))
        wanted = [n for run in runs if run.site.node not in self.in_place for n in fetched(run)]
        live = ancestors([*wanted, *gradients, *self._forced])
        for node in self.trace.nodes:
            if node.role not in (Role.TENSOR, Role.OP) or node.has(Trait.INITIALIZER):
                continue
            needs = (*node.inputs, *node.control)
            if (
                (node in live and node in changing)
                or any(need in found or need in self.inputs for need in needs)
                or (node not in eager and (node.has(Trait.EFFECT) or node in self._waiting))
            ):
                found.add(node)

    def _is_eager(self, run: Run, changing: set[Node]) -> bool:
        """Whether the run only needs variables, constants, and ops written in its own brackets."""
        if _has_lost_item(run.fetches, run.site.time):
            return False
        keys = set(feed_keys(run))
        for node in ancestors(fetched(run)):
            if node in self.inputs or node in self._forced or node in keys:
                return False
            if node in changing and node.role is not Role.VARIABLE:
                own = node.site.time > run.site.action.start and any(
                    self.index.is_inside(site.node, run.fetch_node) for site in node.site.callers()
                )
                if node.has(Trait.GRADIENT) or node.control or not own:
                    return False
        return not (run.feed_node and any(isinstance(n, ast.Call) for n in ast.walk(run.feed_node)))
