"""Feeds as plain parameters, wherever their keys can be resolved statically."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass

from tf2migrate.analysis.graph import Node, Role, Trait, nodes_in
from tf2migrate.analysis.heap import Place
from tf2migrate.analysis.values import (
    NONE,
    Const,
    Container,
    Entries,
    Items,
    Unknown,
    Value,
    options,
)
from tf2migrate.emit.editor import unused
from tf2migrate.rewrite.demands import Demands
from tf2migrate.rewrite.functions import label
from tf2migrate.rewrite.keys import keyed_by_tensors
from tf2migrate.rewrite.model import Model
from tf2migrate.rewrite.sources import Demand, Fed, extra_inputs, leaves
from tf2migrate.rewrite.turns import inputs_of_turns, operands_with_inputs
from tf2migrate.rewrite.wiring import Wiring

_ADDING = ("append", "extend", "insert", "update")  # What `fed` gives is a copy.


@dataclass(frozen=True)
class Feed:
    """One parameter of a step. `written` is its value, where the feed is a dict at the run."""

    name: str
    key: Node
    written: ast.expr | None
    needs_cast: bool


def is_literal(node: ast.expr | None) -> bool:
    return node is None or (isinstance(node, ast.Dict) and None not in node.keys)


def choose_tier(model: Model) -> None:
    """Go through `Input` unless every placeholder and every feed key is plain to see."""
    if model.choices.through_input:
        return
    if any(node.info.get("needs Input") for node in model.inputs):
        model.need_input()
    for run in model.trace.runs:
        for entry in run.feeds:
            keys = options(entry.key)
            if None in entry.spelt or not all(isinstance(key, Node) for key in keys):
                model.need_input()
            nodes = nodes_in(entry.key)
            if any(key.has(Trait.STRUCTURED) or key.role is Role.VARIABLE for key in nodes):
                model.need_input()
    other_tables = keyed_by_tensors(model)
    for read in model.trace.reads:
        content = read.write.value if read.write.cell not in other_tables else None
        if isinstance(content, Entries) and any(nodes_in(entry.key) for entry in content.known):
            node = read.site.node
            looked_up = isinstance(node, ast.Subscript | ast.Compare | ast.For | ast.ListComp)
            method = getattr(getattr(node, "func", None), "attr", "")
            if looked_up or method in ("get", "pop", "items", "keys", "setdefault"):
                model.need_input()
    for inspection in model.trace.inspections:
        if inspection.how == "identity" and model.inputs_in(inspection.value):
            model.need_input()
    for run in model.trace.runs:
        if not is_literal(run.feed_node) and run.feed_value and NONE in options(run.feed_value):
            model.need_input()
        for key in (node for entry in run.feeds for node in entry.spelt):
            model.discard(key)


class Feeds:
    def __init__(self, demands: Demands) -> None:
        self.model = demands.model
        self.of: dict[Demand, list[Feed]] = defaultdict(list)
        self.key_names: dict[ast.expr, str] = {}
        self._names: dict[ast.AST, str] = {}
        if self.model.choices.through_input:
            return
        needed: set[ast.expr | None] = set()
        for demand in demands.all:
            sources = (*demand.sources.values(), demand.result)
            used = {leaf.value for s in sources for leaf in leaves(s) if isinstance(leaf, Fed)}
            needed.update(key for e in demand.feeds if e.key in used for key in e.spelt)
        for demand in demands.all:
            self.of[demand] = self._parameters(demand, needed)

    def _parameters(self, demand: Demand, needed: set[ast.expr | None]) -> list[Feed]:
        node, found = demand.run.feed_node, list[Feed]()
        written = (
            dict(zip(node.keys, node.values, strict=True)) if isinstance(node, ast.Dict) else {}
        )
        if is_literal(node) and len(written) != len(demand.feeds):
            self.model.need_input()
        for entry in demand.feeds:
            if not entry.certain or not isinstance(entry.key, Node):
                self.model.need_input()
            assert isinstance(entry.key, Node) and entry.spelt[0]
            base = self._names.setdefault(entry.key.expression, label(entry.spelt[0]))
            name = unused(base, [feed.name for feed in found] + ["self"])
            value = written.get(entry.spelt[0]) if is_literal(node) else None
            if value is None:
                for key in filter(None, entry.spelt):
                    if self.key_names.setdefault(key, name) != name:
                        self.model.need_input()
            elif entry.spelt[0] not in needed:
                if not any(isinstance(part, ast.Call) for part in ast.walk(value)):
                    continue
            found.append(Feed(name, entry.key, value, _needs_cast(entry.key, entry.value)))
        return found


def _needs_cast(key: Node, value: Value) -> bool:
    """A signature turns anything into floats, but only arrays into integers or booleans."""
    kind = key.info.get("kind", "float" if key.role is not Role.PLACEHOLDER else "unknown")
    return kind != "float" and not all(_fits(option, kind) for option in options(value))


def _fits(value: Value, kind: str) -> bool:
    if isinstance(value, Container) and isinstance(items := value.content(), Items):
        scalars = [option for item in items.every() for option in options(item)]
        return all(not isinstance(item, Unknown) and _fits(item, kind) for item in scalars)
    if isinstance(value, Const):
        return type(value.value).__name__ == kind
    return isinstance(value, Unknown) and value.array


def are_variables(key: Value) -> bool:
    return all(isinstance(one, Node) and one.role is Role.VARIABLE for one in options(key))


def refer_to_fed_variables(model: Model) -> None:
    """A variable cannot be a key in TF2, but its reference can."""
    keys = {
        node
        for run in model.trace.runs
        for entry in run.feeds
        if are_variables(entry.key)
        for node in entry.spelt
        if node
    }
    for editor in model.editors.values():
        for node in keys & editor.parents.keys():
            editor.wrap(node, "{}.ref()")


def read_through_fed(wiring: Wiring, demands: Demands) -> None:
    """Make per-step code ask for the value of each `Input` that it reads from setup."""
    model = wiring.model
    wrapped: dict[ast.AST, None] = {}
    opened: set[Node] = set()
    made_in_steps = inputs_of_turns(wiring.division)
    for work, flow in wiring.flows.items():
        holding = {
            read.site.node: read
            for read in flow.captures
            if model.inputs_in(read.value, read.site.time)
            and isinstance(read.site.node, ast.Name | ast.Attribute | ast.Subscript)
        }
        looked_into = {
            read.site.node for read in flow.captures if read.write.cell.place is Place.CONTENT
        }
        # Those that step code makes are keys until an op uses them.
        looked_into |= {
            read.site.node
            for read in work.reads
            if read.write.cell.place is Place.CONTENT and read.value in made_in_steps
        }
        for node, read in holding.items():
            parent = model.parent(node)
            if isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node:
                measured = isinstance(parent, ast.Attribute) and parent.attr in (
                    "shape",
                    "get_shape",
                    "dtype",
                )
                is_added_to = getattr(parent, "attr", "") in _ADDING or (
                    isinstance(parent, ast.Subscript) and isinstance(parent.ctx, ast.Store)
                )
                if measured or is_added_to or parent in looked_into:
                    continue
            if isinstance(parent, ast.Call) and ast.unparse(parent.func) == "len":
                continue
            opened.update(model.inputs_in(read.value, read.site.time))
            if node not in wrapped and isinstance(node.ctx, ast.Load):
                wrapped[node] = None
                editor = model.editor(read.site.frame)
                editor.wrap(node, editor.code("support.fed({})"))
            elif node not in wrapped:
                raise read.site.refuse(
                    "This changes a placeholder in place. Write it as `a = a + b`.", "placeholders"
                )
        opened.update(
            n for intake in flow.intakes for n in model.inputs_in(intake.value, work.time)
        )
        opened.update(n for value in extra_inputs(work).values() for n in model.inputs_in(value))
    for operand, user in dict(operands_with_inputs(wiring.division)).items():
        model.fed_operands.add(operand)
        if operand not in wrapped:
            editor = model.editor(user.site.frame)
            editor.wrap(operand, editor.code("support.fed({})"))
    check_inputs_arrive(demands, opened | made_in_steps)


def check_inputs_arrive(demands: Demands, opened: set[Node]) -> None:
    """Every placeholder that an op uses must have become a value on the way there."""
    for work in demands.division.works:
        for node in work.nodes:
            lost = [n for n in node.inputs if n in demands.model.inputs and n not in opened]
            if lost and not any(demands.model.is_gone(site.node) for site in node.site.callers()):
                raise node.site.refuse(
                    f"The placeholder from line {lost[0].site.span.line} gets here in a way that "
                    "cannot be rewritten, such as a default argument. Pass it explicitly.",
                    "placeholders",
                )
