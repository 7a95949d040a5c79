"""Dicts that are keyed by variables or tensors, which TF2 can only hash through `ref()`."""

from __future__ import annotations

import ast

from tf2migrate.analysis.graph import Node, Role
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Read
from tf2migrate.analysis.values import Entries, options
from tf2migrate.emit.draft import Draft
from tf2migrate.plan.tree import callee_name

_ADVICE = "TF2 tensors and variables cannot be dict keys, and this use has no rewrite. Key by name."


def keyed_by_tensors(draft: Draft) -> set[Cell]:
    """The contents of such dicts. Feeds are none of them."""
    fed = {key for run in draft.trace.runs for entry in run.feeds for key in options(entry.key)}
    return {
        write.cell
        for write in draft.trace.writes
        for entry in (write.value.known if isinstance(write.value, Entries) else ())
        for key in options(entry.key)
        if isinstance(key, Node) and key not in fed and key.role is not Role.PLACEHOLDER
    }


class References:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.templates: dict[ast.AST, str] = {}
        cells = keyed_by_tensors(draft)
        if not cells:
            return
        for write in draft.trace.writes:
            if write.cell in cells:
                self._store(write)
        for read in draft.trace.reads:
            if read.write.cell in cells and not draft.index.is_gone(read.site.node):
                self._use(read)

    def _key(self, node: ast.AST) -> None:
        self.templates[node] = "{}.ref()" if is_path(node) else "({}).ref()"

    def _each(self, node: ast.AST, template: str) -> None:
        local = self.draft.editor_of(node).local
        self.templates[node] = template.format("{}", key=local("key"), item=local("item"))

    def _store(self, write: Write) -> None:
        assert isinstance(write.value, Entries)
        pairs = _pairs_in(write.cell.history[0][1].target)
        for entry in write.value.known:
            keys = options(entry.key)
            if not all(isinstance(key, Node) and key.role is not Role.PLACEHOLDER for key in keys):
                raise write.action.refuse(_ADVICE, "tensor-identity")
            for node in entry.spelt:
                if node:
                    self._key(node)
                elif pairs:
                    self._each(pairs, "[({key}.ref(), {item}) for {key}, {item} in {}]")
                else:
                    raise write.action.refuse(_ADVICE, "tensor-identity")

    def _use(self, read: Read) -> None:
        node = read.site.node
        method = getattr(getattr(node, "func", None), "attr", "")
        if isinstance(node, ast.Subscript):
            self._key(node.slice)
        elif isinstance(node, ast.Compare):
            self._key(node.left)
        elif isinstance(node, ast.Call) and method in ("get", "pop"):
            self._key(node.args[0])
        elif method == "items":
            self._each(node, "[({key}.deref(), {item}) for {key}, {item} in {}]")
        elif method == "keys" or isinstance(node, ast.For):
            self._each(getattr(node, "iter", node), "[{key}.deref() for {key} in {}]")
        elif method != "values" and not _is_indifferent(read):
            raise read.site.refuse(_ADVICE, "tensor-identity")


def _pairs_in(made_by: ast.AST | None) -> ast.expr | None:
    """The `zip(...)` or the list of `dict(...)`."""
    if not isinstance(made_by, ast.Call) or len(made_by.args) != 1:
        return None
    given = made_by.args[0]
    is_listing = callee_name(given) == "zip" or isinstance(given, ast.ListComp | ast.GeneratorExp)
    return given if is_listing else None


def _is_indifferent(read: Read) -> bool:
    """Whether a read only fills the dict, or counts its items."""
    node = read.site.node
    counts = callee_name(node) == "len"
    fills = node is read.write.cell.history[0][1].target
    return counts or fills or isinstance(node, ast.Assign | ast.AugAssign | ast.If)
