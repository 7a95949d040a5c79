"""The text of one block's code, wherever it comes to stand."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from itertools import dropwhile

from tf2migrate.emit.editor import Editor
from tf2migrate.emit.lines import (
    Lines,
    is_blank,
    parsed,
    realigned,
    starts_statement,
)
from tf2migrate.emit.text import Clause, View
from tf2migrate.plan.index import Index
from tf2migrate.plan.lower.builders import operands
from tf2migrate.plan.plan import Block, Slot
from tf2migrate.plan.tree import is_target


def trimmed(lines: Lines) -> Lines:
    return list(dropwhile(is_blank, lines))


class BlockText:
    def __init__(self, block: Block, editor: Editor, index: Index) -> None:
        self.block, self.editor, self.index = block, editor, index
        self.kept: dict[Slot, str] = {}  # The builder's locals that a method finds in attributes.
        for statement in block.statements:
            editor.before.setdefault(statement, [])  # It can share no line with another.
        target = block.gradient.target if block.gradient else None
        is_plain = any(target in slot.places for slot in block.parameters)
        self.target = None if is_plain else target  # Must be computed under the tape.
        renamed = (slot for slot in block.slots if slot.is_lifted or slot.name != slot.key)
        editor.touch(self.target, *block.statements, *(p for slot in renamed for p in slot.places))

    def is_used(self, slot: Slot) -> bool:
        return not slot.places or not self.index.gone.issuperset(slot.places)

    def given(self) -> list[Slot]:
        """The names that its code still uses."""
        return [slot for slot in self.block.parameters if slot.holds_names and self.is_used(slot)]

    def watching(self, view: View) -> Lines:
        editor, watched = self.editor, self.block.gradient and self.block.gradient.watched
        return [watching(editor, editor.local("tape"), watched, view)] if watched else []

    def view(self, names: Mapping[Slot, str], wanted: set[Slot], extras: Mapping[str, str]) -> View:
        """`names` overrides what parameters are called; other results than `wanted` may go."""
        block, editor = self.block, self.editor
        view = View(has_origins=False, inputs={editor.local(k): v for k, v in extras.items()})
        for slot in (*block.results, *block.parameters):
            name = names.get(slot) or self.kept.get(slot) or slot.name
            table = view.overlay if slot.is_lifted else view.renamed
            for place in slot.places if slot.is_lifted or name != slot.key else ():
                table[place] = editor.in_place_of(place, name)
                editor.touch(place)
        view.idle_targets = {s.places[0] for s in block.results if self._is_idle(s, s in wanted)}
        view.statements = {statement: [] for statement in block.idle}
        return view

    def _is_idle(self, result: Slot, is_wanted: bool) -> bool:
        """Whether it only names an op, or an effect that nobody wants the value of."""
        if result.is_op:
            return all(self.index.is_gone(place) or is_target(place) for place in result.places)
        if is_wanted or len(result.places) != 1 or not self.block.acts:
            return False
        statement = self.index.parent(result.places[0])
        calls = self.index.calls_at.get(getattr(statement, "value", result.written), ())
        return any(getattr(call.result, "is_op", False) for call in calls)

    def under_tape(self, view: View) -> Lines:
        """Computes what the gradient is taken of, if that is written in its call."""
        if not self.target:
            return []
        text = self.editor.value(self.target, view)
        name = view.overlay[self.target] = self.editor.local("objective")
        return self.editor.to_lines(f"{name} = {text}", self.target)

    def expression(self, view: View) -> tuple[Lines, Lines]:
        """The statements that must come first, and the expression."""
        node, editor = self.block.expression, self.editor
        assert node
        if node in self.block.groups:
            return self._members(node, view), []
        before = editor.preludes[node](view) if node in editor.preludes else []
        text = editor.standalone(node, editor.inner_value(node, view))
        return before, editor.to_lines(text, node)

    def statements(self, view: View) -> Lines:
        editor, lines = self.editor, list[str]()
        for group in self.block.groups:  # Its members become statements, unless it is used.
            statement = editor.statement_of(group)
            if not isinstance(statement, ast.Assign) or view.drops_targets(statement):
                view.statements[statement] = self._members(group, view)
                editor.touch(statement)
        for statement in self.block.statements:
            lines += self._handed_on_lead(statement) + editor.block([statement], view)
        return trimmed(lines)

    def _handed_on_lead(self, statement: ast.stmt) -> Lines:
        """The comments of the emptied `with` blocks that a statement begins."""
        editor, scope = self.editor, self.index.parent(statement)
        if isinstance(scope, ast.With) and scope.body[0] is statement:
            if editor.hands_on_lead(scope, editor.setup):
                return self._handed_on_lead(scope) + editor.lead(scope)
        return []

    def _members(self, group: ast.Call, view: View) -> Lines:
        parts = (part for part in operands(group) if part not in view.overlay)
        texts = [self.editor.value(part, view) for part in parts if self.index.has_call(part)]
        return [line for text in texts for line in self.editor.to_lines(text, group)]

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


def watching(editor: Editor, tape: str, watched: ast.expr, view: View) -> str:
    return f"{tape}.watch({editor.render(watched, view)})"


def returning(lines: Lines, result: str) -> Lines:
    """`lines`, then a `return`, which takes the place of a last `result = ...`."""
    starts = (number for number, line in enumerate(lines) if starts_statement(line))
    last, head = max(starts, default=len(lines)), f"{result} = "
    text = "\n".join(lines[last:])
    if text.startswith(head) and "(" not in result and parsed(f"({text.removeprefix(head)}\n)"):
        new = ["return " + lines[last].removeprefix(head), *lines[last + 1 :]]
        return [*lines[:last], *realigned(lines[last:], new)]
    return [*lines, f"return {result}"]


def definition(editor: Editor, name: str, parameters: list[str], body: Lines) -> Lines:
    return Clause(editor.bracketed(f"def {name}(", parameters, "):"), body, editor.indent).lines()
