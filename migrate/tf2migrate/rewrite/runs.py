"""Rewrites the run sites: into calls of steps, into plain eager code, or into nothing."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass, field

from tf2migrate.analysis.graph import Node, Role, Trait, nodes_in
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Run
from tf2migrate.analysis.values import NONE, Container, Items, Value, options
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.text import Lines, View
from tf2migrate.rewrite.feeds import Feed, is_literal
from tf2migrate.rewrite.model import Model
from tf2migrate.rewrite.resets import Resets
from tf2migrate.rewrite.sources import Demand, Nothing, Structure

_FEED_INITIAL_VALUES = "support.feed_initial_values"
_SHAPELY = Trait.STRUCTURED | Trait.MAYBE_NONE


def _is_dense(value: Value) -> bool:
    found = [option for option in options(value) if option != NONE]
    return all(isinstance(o, Node) and o.role is not Role.OP and not o.has(_SHAPELY) for o in found)


def _is_op(value: Value) -> bool:
    return all(node.role is Role.OP for node in nodes_in(value))


def _items(value: Value, time: int) -> tuple[Value, ...] | None:
    """The items of a plain list or tuple."""
    if not isinstance(value, Container) or value.fields or value.kind not in ("list", "tuple"):
        return None
    content = value.content(time)
    return content.every() if isinstance(content, Items) else None


@dataclass
class RunSite:
    node: ast.Call
    runs: list[Run]
    editor: Editor
    model: Model
    demands: list[Demand] = field(default_factory=list)
    kept_targets: list[ast.expr] | None = None  # Of `_, loss = run(...)`, those still assigned.
    picks: ast.AST | None = None  # The `[1]` of `run([train, loss])[1]`.
    conversion: str = "{}"
    initializes: list[str] | None = None

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def is_statement(self) -> bool:
        return isinstance(self.model.parent(self.node), ast.Expr)

    def discard_leftovers(self, resets: Resets) -> None:
        """Mark the parts of the call that no form of it keeps, and find what it initializes."""
        run, model = self.first, self.model
        kept: list[ast.expr | None] = [run.feed_node]
        starts_from_feed = any("starts from" in node.info for node in model.trace.nodes)
        if all(resets.only_initializes(other) for other in self.runs):
            self.initializes = resets.calls_for(self.runs)
            kept = [run.fetch_node] if any("{}" in text for text in self.initializes) else []
            if run.feed_node and starts_from_feed:
                self.initializes.append(_FEED_INITIAL_VALUES)
                kept.append(run.feed_node)
        elif any(
            resets.starts_again(other, node) or (starts_from_feed and other.feeds)
            for other in self.runs
            for node in resets.initializers(other)
        ):
            raise run.site.refuse(
                "This initializes variables again and runs other ops with them. Use two runs.",
                "sessions",
            )
        elif self.node in model.in_place:
            kept = [run.fetch_node]
        elif self.node in model.choices.chosen_at_run_time:
            kept.append(run.fetch_node)
        receiver = self.node.func.value if isinstance(self.node.func, ast.Attribute) else None
        for part in (
            receiver or self.node.func,
            *self.node.args,
            *(k.value for k in self.node.keywords),
        ):
            if part not in kept:
                model.discard(part)

    def choose_form(self) -> None:
        """Settle what the step returns, and how the site turns that into numpy."""
        parent = self.model.parent(self.node)
        pairs = [(demand.project(demand.fetches), demand) for demand in self.demands]
        if self.is_statement:
            for demand in self.demands:
                demand.result = Nothing()
            return
        values = [value for value, _ in pairs]
        targets = (
            parent.targets[0]
            if isinstance(parent, ast.Assign) and len(parent.targets) == 1
            else None
        )
        rows = [_items(value, demand.run.site.time) for value, demand in pairs]
        elements = getattr(targets, "elts", [])
        index = getattr(parent.slice, "value", None) if isinstance(parent, ast.Subscript) else None
        structured = all(isinstance(demand.result, Structure) for demand in self.demands)
        if isinstance(index, int) and structured and all(row and index < len(row) for row in rows):
            self.picks = parent
            for demand in self.demands:
                assert isinstance(demand.result, Structure)
                demand.result = demand.result.items[index]
            picked = [
                d.project((row or ())[index]) for row, d in zip(rows, self.demands, strict=True)
            ]
            self._convert(all(map(_is_dense, picked)), False, False)
        elif elements and all(
            row and len(row) == len(elements) and isinstance(demand.result, Structure)
            for row, demand in zip(rows, self.demands, strict=True)
        ):
            full = [
                [demand.project(item) for item in row or ()]
                for row, demand in zip(rows, self.demands, strict=True)
            ]
            keep = [
                i for i, e in enumerate(elements) if not self._is_idle(e, [row[i] for row in full])
            ]
            self.kept_targets = [elements[i] for i in keep]
            for demand in self.demands:
                assert isinstance(demand.result, Structure)
                items = tuple(demand.result.items[i] for i in keep)
                demand.result = (
                    Structure("tuple", items) if len(items) > 1 else (*items, Nothing())[0]
                )
            dense = all(_is_dense(row[i]) for row in full for i in keep)
            self._convert(dense and len(keep) == 1, dense and len(keep) > 1, not keep)
        else:
            lists = all(isinstance(value, Container) and value.kind == "list" for value in values)
            flat = lists and all(row and all(map(_is_dense, row)) for row in rows)
            single = all(isinstance(demand.result, Nothing) for demand in self.demands)
            self._convert(all(map(_is_dense, values)), flat, single)

    def _convert(self, single: bool, flat: bool, nothing: bool) -> None:
        if nothing or (self.demands and self.model.choices.through_input):
            self.conversion = "{}"
        elif single:
            self.conversion = "{}.numpy()"
        else:
            self.conversion = "[t.numpy() for t in {}]" if flat else "support.to_numpy({})"
        if "[" in self.conversion and "t" in self.editor.variables:
            name = self.editor.local("tensor")
            self.conversion = f"[{name}.numpy() for {name} in {{}}]"

    def _is_idle(self, target: ast.expr, values: list[Value]) -> bool:
        """Whether a target only receives a result that nobody wants."""
        if not isinstance(target, ast.Name) or not (target.id == "_" or all(map(_is_op, values))):
            return False
        writes = (write for write in self.model.trace.writes if write.target is target)
        return not any(self.model.readers[write] for write in writes)

    def write_in_place(self) -> None:
        editor, fetch = self.editor, self.first.fetch_node
        if self.initializes is not None:
            self._write_initialization(self.initializes)
            return
        assert fetch
        values = [(run.fetches, run.site.time) for run in self.runs]
        lists = all(isinstance(value, Container) and value.kind == "list" for value, _ in values)
        flat = lists and all(all(map(_is_dense, _items(v, t) or ())) for v, t in values)
        idle = self.is_statement or all(isinstance(v, Node) and _is_op(v) for v, _ in values)
        self._convert(all(_is_dense(value) for value, _ in values), flat, idle)
        if self.model.choices.through_input and any(self.model.inputs_in(*pair) for pair in values):
            self.conversion = "support.to_numpy(support.fed({}))"
        left, _, right = editor.code(self.conversion).partition("{}")
        atomic = (
            isinstance(fetch, ast.Call | ast.List)
            or is_path(fetch)
            or isinstance(fetch, ast.Subscript)
        )
        if not atomic and not left:
            left, right = "(", f"){right}"

        def text(view: View) -> str:
            return left + editor.standalone(fetch, editor.render(fetch, view)) + right

        editor.replace(self.node, text)

    def _write_initialization(self, texts: list[str]) -> None:
        editor, fetch, parent = self.editor, self.first.fetch_node, self.model.parent(self.node)

        def calls(view: View) -> list[str]:
            return [call(text, view) for text in texts]

        def call(text: str, view: View) -> str:
            if text == _FEED_INITIAL_VALUES and self.first.feed_node:
                return f"{editor.code(text)}({editor.render(self.first.feed_node, view)})"
            is_fetch = text[:2] == "{}"
            return (
                editor.render(fetch, view) + text[2:] if is_fetch and fetch else editor.code(text)
            )

        if isinstance(parent, ast.Expr):
            editor.rewrite(parent, lambda view: [*calls(view)])
        else:
            editor.replace(self.node, lambda view: " or ".join(calls(view)) or "None")

    def write_call(self, callee: str, feeds: list[Feed], order: list[str]) -> None:
        """`order` is the step's parameters; `feeds` is what this site gives, in its own order."""
        editor, run = self.editor, self.first
        left, _, right = editor.code(self.conversion).partition("{}")
        is_chosen = self.node in self.model.choices.chosen_at_run_time

        def arguments(view: View) -> list[str]:
            given = [run.fetch_node] if is_chosen else []
            if self.model.choices.through_input:
                return [editor.render(node, view) for node in (*given, run.feed_node) if node]
            if not is_literal(run.feed_node):
                assert run.feed_node
                return [f"**{editor.render(run.feed_node, view)}"]
            in_order = [feed.name for feed in feeds] == order
            return [
                ("" if in_order else f"{feed.name}=")
                + editor.standalone(feed.written, editor.render(feed.written, view))
                for feed in feeds
                if feed.written
            ]

        def text(view: View) -> str:
            given, margin = arguments(view), editor.margin(self.node)
            column = editor.source.span(self.node).column
            if any("\n" in argument for argument in given):
                return f"{left}{callee}({', '.join(given)}){right}"
            lines = editor.bracketed(f"{left}{callee}(", given, f"){right}", used=column - 4)
            return f"\n{margin}".join(lines)

        editor.replace(self.picks or self.node, text)
        statement = self.model.parent(self.node)
        if isinstance(statement, ast.Assign) and self.kept_targets is not None:
            kept = self.kept_targets
            if len(kept) < len(getattr(statement.targets[0], "elts", [])) or len(kept) == 1:
                editor.rewrite(statement, lambda view: self._assignment(statement, kept, view))

    def _assignment(self, statement: ast.Assign, kept: list[ast.expr], view: View) -> Lines:
        editor = self.editor
        left = ", ".join(editor.render(target, view) for target in kept)
        text = (f"{left} = " if kept else "") + editor.render(self.node, view)
        return editor.to_lines(text + editor.tail(statement), statement)


def run_sites(model: Model) -> list[RunSite]:
    by_node: dict[ast.AST, list[Run]] = defaultdict(list)
    for run in model.trace.runs:
        if not run.call.written or not isinstance(run.site.node, ast.Call) or not run.fetch_node:
            raise run.site.refuse(
                "This runs the graph without naming its fetches at the call. Call `run` directly.",
                "sessions",
            )
        by_node[run.site.node].append(run)
    return [
        RunSite(node, runs, model.editor(runs[0].site.frame), model)
        for node, runs in by_node.items()
        if isinstance(node, ast.Call)
    ]
