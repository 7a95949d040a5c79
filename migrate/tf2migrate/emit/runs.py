"""Rewrites the run sites: into calls of steps, into plain eager code, or into nothing."""

from __future__ import annotations

import ast
from collections.abc import Callable

from tf2migrate.analysis.graph import Node, Role, nodes_in
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.values import options
from tf2migrate.emit.draft import Draft
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.lines import Lines
from tf2migrate.emit.steps import StepWriter
from tf2migrate.emit.text import View
from tf2migrate.plan.plan import RunSite, Style
from tf2migrate.plan.polish.results import FLAT, conversion
from tf2migrate.plan.resets import FEED_INITIAL_VALUES


class RunWriter:
    def __init__(self, site: RunSite, draft: Draft) -> None:
        self.site, self.run = site, site.runs[0]
        self.editor: Editor = draft.editor(self.run.site.frame)
        self.parent = draft.index.parent(site.node)

    def write(self, step: StepWriter | None) -> None:
        if self.site.initializes is not None:
            self._initialization(self.site.initializes)
        elif self.site.is_in_place:
            self._in_place()
        elif step:
            self._step(step)
        else:
            self._call(
                "support.run_step",
                "{}",
                lambda view: self._rendered(view, self.run.fetch_node, self.run.feed_node),
            )

    def _rendered(self, view: View, *nodes: ast.expr | None) -> list[str]:
        return [self.editor.standalone(n, self.editor.render(n, view)) for n in nodes if n]

    def _around(self, template: str) -> tuple[str, str]:
        if template == FLAT and "t" in self.editor.variables:
            name = self.editor.local("tensor")
            template = f"[{name}.numpy() for {name} in {{}}]"
        left, _, right = self.editor.code(template).partition("{}")
        return left, right

    def _in_place(self) -> None:
        fetch, values = (
            self.run.fetch_node,
            [(run.fetches, run.site.time) for run in self.site.runs],
        )
        assert fetch
        are_ops = all(isinstance(value, Node) and value.role is Role.OP for value, _ in values)
        left, right = self._around(
            "{}" if isinstance(self.parent, ast.Expr) or are_ops else conversion(values)
        )
        if not left and not (
            isinstance(fetch, ast.Call | ast.List | ast.Subscript) or is_path(fetch)
        ):
            left, right = "(", f"){right}"
        self.editor.replace(
            self.site.node, lambda view: left + self._rendered(view, fetch)[0] + right
        )

    def _initialization(self, texts: list[str]) -> None:
        editor, run = self.editor, self.run

        def call(text: str, view: View) -> str:
            if text == FEED_INITIAL_VALUES:
                return f"{editor.code(text)}({self._rendered(view, run.feed_node)[0]})"
            return (
                self._rendered(view, run.fetch_node)[0] + text[2:]
                if text[:2] == "{}"
                else editor.code(text)
            )

        if isinstance(self.parent, ast.Expr):
            editor.rewrite(self.parent, lambda view: [call(text, view) for text in texts])
        else:
            editor.replace(
                self.site.node, lambda view: " or ".join(call(t, view) for t in texts) or "None"
            )

    def _step(self, step: StepWriter) -> None:
        site, editor, feed = self.site, self.editor, self.run.feed_node

        def arguments(view: View) -> list[str]:
            if step.style is Style.FEEDS:
                return self._rendered(view, feed)
            if any(value is None for _, value in site.arguments):
                return [f"**{self._rendered(view, feed)[0]}"]
            in_order = [spec for spec, _ in site.arguments] == list(step.parameters)
            return [
                ("" if in_order else f"{step.parameters[spec]}=") + self._rendered(view, value)[0]
                for spec, value in site.arguments
            ]

        owner = f"{site.owner}." if site.owner else ""
        self._call(owner + step.name, site.conversion, arguments)
        statement, kept = self.parent, site.kept_targets
        if isinstance(statement, ast.Assign) and kept is not None:
            if len(kept) < len(getattr(statement.targets[0], "elts", [])) or len(kept) == 1:
                editor.rewrite(statement, lambda view: self._assignment(statement, kept, view))

    def _call(self, callee: str, template: str, arguments: Callable[[View], list[str]]) -> None:
        editor, node = self.editor, self.site.node
        left, right = self._around(template)
        head = f"{left}{editor.code(callee) if callee.startswith('support.') else callee}("

        def text(view: View) -> str:
            given, margin = arguments(view), editor.margin(node)
            if any("\n" in argument for argument in given):
                return f"{head}{', '.join(given)}){right}"
            lines = editor.bracketed(
                head, given, f"){right}", used=editor.source.span(node).column - 4
            )
            return f"\n{margin}".join(lines)

        editor.replace(self.site.picks or node, text)

    def _assignment(self, statement: ast.Assign, kept: list[ast.expr], view: View) -> Lines:
        editor = self.editor
        left = ", ".join(editor.render(target, view) for target in kept)
        text = (f"{left} = " if kept else "") + editor.render(self.site.node, view)
        return editor.to_lines(text + editor.tail(statement), statement)


def fed_variables(site: RunSite) -> set[ast.expr]:
    """A variable cannot be a key in TF2, but its reference can."""
    entries = (entry for run in site.runs for entry in run.feeds if nodes_in(entry.key))
    return {
        node
        for entry in entries
        if all(isinstance(one, Node) and one.role is Role.VARIABLE for one in options(entry.key))
        for node in entry.spelt
        if node
    }
