"""Dicts that are keyed by variables or tensors, which TF2 can only hash through `ref()`."""

from __future__ import annotations

import ast

from tf2migrate.analysis.graph import Node, Role
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Frame, Read
from tf2migrate.analysis.values import Entries, options
from tf2migrate.emit.draft import Draft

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
        self._edits: dict[ast.AST, tuple[Frame, str]] = {}
        cells = keyed_by_tensors(draft)
        if not cells:
            return
        for write in draft.trace.writes:
            if write.cell in cells:
                self._store(write)
        for read in draft.trace.reads:
            if read.write.cell in cells and not draft.index.is_gone(read.site.node):
                self._use(read)

    def _key(self, node: ast.AST, frame: Frame) -> None:
        self._edits[node] = frame, "{}.ref()" if is_path(node) else "({}).ref()"

    def _each(self, node: ast.AST, frame: Frame, template: str) -> None:
        editor = self.draft.editor(frame)
        names = {"key": editor.local("key"), "item": editor.local("item")}
        self._edits[node] = frame, template.format("{}", **names)

    def _store(self, write: Write) -> None:
        assert isinstance(write.value, Entries)
        frame, made_by = write.action.frame, write.cell.history[0][1].target
        for entry in write.value.known:
            keys = options(entry.key)
            if not all(isinstance(key, Node) and key.role is not Role.PLACEHOLDER for key in keys):
                raise write.action.refuse(_ADVICE, "tensor-identity")
            for node in entry.spelt:
                if node:
                    if self.draft.editor_of(node) is self.draft.editor(frame):
                        self._key(node, frame)
                elif pairs := _pairs_in(made_by):
                    born = write.cell.history[0][1].action.frame
                    self._each(pairs, born, "[({key}.ref(), {item}) for {key}, {item} in {}]")
                else:
                    raise write.action.refuse(_ADVICE, "tensor-identity")

    def _use(self, read: Read) -> None:
        node, frame = read.site.node, read.site.frame
        method = getattr(getattr(node, "func", None), "attr", "")
        if isinstance(node, ast.Subscript):
            self._key(node.slice, frame)
        elif isinstance(node, ast.Compare):
            self._key(node.left, frame)
        elif isinstance(node, ast.Call) and method in ("get", "pop"):
            self._key(node.args[0], frame)
        elif method == "items":
            self._each(node, frame, "[({key}.deref(), {item}) for {key}, {item} in {}]")
        elif method == "keys":
            self._each(node, frame, "[{key}.deref() for {key} in {}]")
        elif isinstance(node, ast.For):
            self._each(node.iter, frame, "[{key}.deref() for {key} in {}]")
        elif method != "values" and not _is_indifferent(read):
            raise read.site.refuse(_ADVICE, "tensor-identity")

    def apply(self) -> None:
        for node, (frame, template) in self._edits.items():
            self.draft.editor(frame).wrap(node, template)


def _pairs_in(made_by: ast.AST | None) -> ast.expr | None:
    """The `zip(...)` or the list of `dict(...)`."""
    if not isinstance(made_by, ast.Call) or len(made_by.args) != 1:
        return None
    given = made_by.args[0]
    is_zip = isinstance(given, ast.Call) and ast.unparse(given.func) == "zip"
    return given if is_zip or isinstance(given, ast.ListComp | ast.GeneratorExp) else None


def _is_indifferent(read: Read) -> bool:
    """Whether a read only fills the dict, or counts its items."""
    node = read.site.node
    counts = isinstance(node, ast.Call) and ast.unparse(node.func) == "len"
    fills = node is read.write.cell.history[0][1].target
    return counts or fills or isinstance(node, ast.Assign | ast.AugAssign | ast.If)
