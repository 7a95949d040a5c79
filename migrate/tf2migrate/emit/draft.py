"""A program that is being rewritten: its trace, an editor for each file, and the findings."""

from __future__ import annotations

import ast

from tf2migrate.analysis.trace import Frame, Trace
from tf2migrate.emit.editor import Editor
from tf2migrate.findings import Finding
from tf2migrate.plan.index import Index


class Draft:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.index = trace, Index(trace)
        self.editors = {path: Editor(source) for path, source in trace.sources.items()}
        self.findings: list[Finding] = []

    def editor(self, frame: Frame) -> Editor:
        return self.editors[frame.source.path]

    def wrap(self, node: ast.AST, template: str) -> None:
        editor = self.editor_of(node)
        editor.wrap(node, editor.code(template))

    def editor_of(self, node: ast.AST) -> Editor:
        return next(e for e in self.editors.values() if node in e.parents or node is e.source.tree)
