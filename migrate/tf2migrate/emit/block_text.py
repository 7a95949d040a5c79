"""The text of one block's code, wherever it comes to stand."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from tf2migrate.emit.editor import Editor
from tf2migrate.emit.lines import (
    Lines,
    as_written,
    indented,
    is_blank,
    is_code,
    realigned,
    starts_statement,
)
from tf2migrate.emit.text import View
from tf2migrate.plan.index import Index
from tf2migrate.plan.lower.builders import operands
from tf2migrate.plan.plan import Block, Slot


def trimmed(lines: Lines) -> Lines:
    while lines and is_blank(lines[0]):
        lines = lines[1:]
    return lines


class BlockText:
    def __init__(self, block: Block, editor: Editor, index: Index) -> None:
        self.block, self.editor, self.index = block, editor, index
        self.kept: dict[Slot, str] = {}  # The builder's locals that a method finds in attributes.
        for slot in (*block.parameters, *block.results):
            for place in slot.places if slot.is_lifted or slot.name != slot.key else ():
                editor.touch(place)
        for statement in block.statements:
            editor.before.setdefault(statement, [])  # It can share no line with another.
            editor.touch(statement)
        target = block.gradient.target if block.gradient else None
        is_plain = any(target in slot.places for slot in block.parameters)
        self.target = None if is_plain else target  # Must be computed under the tape.
        if self.target:
            editor.touch(self.target)

    def is_used(self, slot: Slot) -> bool:
        return not slot.places or not all(map(self.index.is_gone, slot.places))

    def given(self) -> list[Slot]:
        """The names that its code still uses."""
        return [slot for slot in self.block.parameters if slot.holds_names and self.is_used(slot)]

    def watching(self, view: View) -> Lines:
        editor, watched = self.editor, self.block.gradient and self.block.gradient.watched
        return [f"{editor.local('tape')}.watch({editor.render(watched, view)})"] if watched else []

    def view(self, names: Mapping[Slot, str], wanted: set[Slot], extras: Mapping[str, str]) -> View:
        """`names` overrides what parameters are called; other results than `wanted` may go."""
        block, view = (
            self.block,
            View(has_origins=False, inputs={self.editor.local(k): v for k, v in extras.items()}),
        )
        for slot in (*block.results, *block.parameters):
            name = names.get(slot) or self.kept.get(slot) or slot.name
            for place in slot.places if slot.is_lifted or name != slot.key else ():
                is_bare = isinstance(place, ast.GeneratorExp) and self._shares_brackets(place)
                (view.overlay if slot.is_lifted else view.renamed)[place] = (
                    f"({name})" if is_bare else name
                )
                self.editor.touch(place)
        idle = {
            slot.places[0]
            for slot in block.results
            if len(slot.places) == 1
            and (slot.is_op or slot not in wanted and self._is_effect(slot))
        }
        ops = {
            slot.places[0]
            for slot in block.results
            if slot.is_op and all(self.index.is_gone(p) or _is_target(p) for p in slot.places)
        }
        view.keeps_target = lambda statement: not (idle | ops).issuperset(statement.targets)
        view.statements = {statement: [] for statement in block.idle}
        return view

    def _shares_brackets(self, generator: ast.GeneratorExp) -> bool:
        call = self.index.parent(generator)
        return (
            isinstance(call, ast.Call)
            and self.editor.extent(call)[1] == self.editor.extent(generator)[1]
        )

    def _is_effect(self, slot: Slot) -> bool:
        statement = self.index.parent(slot.places[0])
        calls = self.index.calls_at.get(getattr(statement, "value", slot.written), ())
        return self.block.acts and any(getattr(call.result, "is_op", False) for call in calls)

    def target_name(self) -> str:
        return self.editor.local("objective")

    def under_tape(self, view: View) -> Lines:
        """Computes what the gradient is taken of, if that is written in its call."""
        if not self.target:
            return []
        text = self.editor.value(self.target, view)
        view.overlay[self.target] = self.target_name()
        return self.editor.to_lines(
            f"{self.target_name()} = {text}", self.editor.statement_of(self.target)
        )

    def expression(self, view: View) -> tuple[Lines, Lines]:
        """The statements that must come first, and the expression."""
        node, editor = self.block.expression, self.editor
        assert node
        if node in self.block.groups:
            return self._members(node, view), []
        before = editor.preludes[node](view) if node in editor.preludes else []
        text = editor.standalone(node, editor.inner_value(node, view))
        return before, editor.to_lines(text, editor.statement_of(node))

    def statements(self, view: View) -> Lines:
        editor, lines = self.editor, list[str]()
        for group in self.block.groups:  # Its members become statements, unless it is used.
            statement = editor.statement_of(group)
            if not (isinstance(statement, ast.Assign) and view.keeps_target(statement)):
                view.statements[statement] = self._members(group, view)
                editor.touch(statement)
        for statement in self.block.statements:
            for scope in reversed(self._scopes_begun_by(statement)):
                lines += editor.lead(scope)
            lines += editor.block([statement], view)
        return trimmed(lines)

    def _scopes_begun_by(self, statement: ast.stmt) -> list[ast.stmt]:
        """The `with` blocks that are emptied, and whose comments go with their first statement."""
        found: list[ast.stmt] = []
        while (
            isinstance(scope := self.index.parent(statement), ast.With)
            and scope.body[0] is statement
        ):
            if not self.editor.hands_on_lead(scope, self.editor.setup):
                break
            found.append(statement := scope)
        return found

    def _members(self, group: ast.Call, view: View) -> Lines:
        editor, statement = self.editor, self.editor.statement_of(group)
        parts = (
            part for part in operands(group) if part not in view.overlay and part is not group.func
        )
        own = [part for part in parts if self.index.has_call(part)]
        return [
            line for part in own for line in editor.to_lines(editor.value(part, view), statement)
        ]

    def reseeding(self) -> Lines:
        return [self.editor.code(self.block.reseeding)] if self.block.reseeding else []

    def body(self, view: View, results: list[Slot]) -> Lines:
        """All its code, ending in a `return` of `results` or of its expression."""
        block = self.block
        if block.expression:
            before, value = self.expression(view)
            is_kept = value and not block.gives_op
            return [*before, *(["return " + value[0], *value[1:]] if is_kept else value)]
        unset = [f"{slot.name} = None" for slot in results if slot.may_be_unset]
        lines = unset + self.statements(view)
        names = [self.editor.code("tf.no_op()") if slot.is_op else slot.name for slot in results]
        if not names or (len(results) == 1 and results[0].is_op):
            return lines
        long = self.editor.bracketed("return (", names, used=len(self.editor.indent) * 2)
        is_long = len(long) > 1 and len(names) > 1
        return [*lines, *long] if is_long else returning(lines, ", ".join(names))


def _is_target(node: ast.expr) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def returning(lines: Lines, result: str) -> Lines:
    """`lines`, then a `return`, which takes the place of a last `result = ...`."""
    starts = (number for number, line in enumerate(lines) if starts_statement(line))
    last, head = max(starts, default=len(lines)), f"{result} = "
    text = "\n".join(lines[last:])
    if text.startswith(head) and "(" not in result and _is_one_assignment(text):
        new = ["return " + lines[last].removeprefix(head), *lines[last + 1 :]]
        return [*lines[:last], *realigned(lines[last:], new)]
    return [*lines, f"return {result}"]


def _is_one_assignment(text: str) -> bool:
    try:
        body = ast.parse(as_written(text)).body
    except SyntaxError:
        return False
    return len(body) == 1 and len(getattr(body[0], "targets", ())) == 1


def definition(
    editor: Editor, name: str, parameters: list[str], body: Lines, decorators: Lines
) -> Lines:
    filler = [] if any(map(is_code, body)) else ["pass"]
    return [
        *decorators,
        *editor.bracketed(f"def {name}(", parameters, "):"),
        *indented(body + filler, editor.indent),
    ]
