"""Gives names in setup to what a block needs from there, and could not otherwise find."""

from __future__ import annotations

import ast

from tf2migrate.analysis.syntax import bound_names
from tf2migrate.emit.block_text import BlockText
from tf2migrate.emit.lines import Lines
from tf2migrate.emit.naming import Naming
from tf2migrate.plan.plan import Plan, Slot, Style


class KeptValues:
    def __init__(self, text: BlockText, plan: Plan, naming: Naming) -> None:
        self.text, self.plan, self.naming = text, plan, naming
        self.block, self.editor, self.index = text.block, text.editor, text.index
        self.lifted: dict[Slot, str] = {}  # What setup calls the parts that it evaluates.
        by_names = plan.style is Style.NAMES
        self._in_object = self.block.is_method and not by_names
        for slot in self.block.parameters:
            if slot.is_lifted and not (self.block.expression and by_names):
                self._name_lifted(slot, is_passed=by_names or slot.holds_names)
        for slot in filter(text.is_used, self.block.parameters) if self._in_object else ():
            if not slot.holds_names and not slot.is_lifted:
                text.kept[slot] = self._attribute_for(slot)

    def write(self, slot: Slot) -> None:
        """Evaluate a lifted part where its statement stood."""
        editor, value = self.editor, slot.written

        def lines() -> Lines:
            text = editor.value(value, editor.setup)
            return editor.to_lines(f"{self.lifted[slot]} = {text}", value)

        editor.insert(editor.place_for(value), lines, before=True)

    def _member(self, wishes: list[str]) -> str:
        name = self.naming.name_in(self.index.parents[self.block.builder], wishes)
        return f"{self.block.receiver}.{name}"

    def _name_lifted(self, slot: Slot, is_passed: bool) -> None:
        block, naming = self.block, self.naming
        words = [*(s.removesuffix("_op") for s in naming.subjects(block)), *naming.contexts(block)]
        words = [word for word in (*words, "given", "own") if word and word != slot.name]
        wishes = [slot.name, *(f"{word}_{slot.name}" for word in words)]
        name = self._member(wishes) if self._in_object else naming.name_in(block.builder, wishes)
        self.lifted[slot] = name
        if not is_passed:
            self.text.kept[slot] = name

    def _attribute_for(self, slot: Slot) -> str:
        """A step calls the method long after the builder has returned."""
        editor, known = self.editor, self.editor.attributes.setdefault(self.block.builder, {})
        place = editor.place_for(self.block.parts[-1])
        if slot.key in known and not slot.changes:
            path, set_at = known[slot.key]
            if not set_at or self._has_passed(set_at, place):
                return path
        words = (*filter(None, self.naming.contexts(self.block)), "given", "own")
        path = self._member([slot.name, f"_{slot.name}", *(f"{w}_{slot.name}" for w in words)])
        if not slot.changes and (mentions := self._renameable(slot.key)):
            known[slot.key] = path, None
            editor.everywhere |= dict.fromkeys(mentions, path)
            editor.touch(*mentions)
        else:
            editor.insert(place, lambda: [f"{path} = {slot.key}"], before=True)
            if slot.key not in bound_names(getattr(self.block.builder, "body", [])):
                known[slot.key] = path, place  # A parameter that keeps its value.
        return path

    def _has_passed(self, earlier: ast.stmt, place: ast.stmt) -> bool:
        """Whether setup comes to `place` only by way of `earlier`."""
        suite = self.editor.siblings(earlier)
        return any(outer in suite[suite.index(earlier) :] for outer in self.index.ancestry(place))

    def _renameable(self, name: str) -> list[ast.AST]:
        """The mentions of a local that is set once, by a plain assignment in setup."""
        nodes = list(ast.walk(self.block.builder))
        parameters = [node.arg for node in nodes if isinstance(node, ast.arg)]
        mentions = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
        stores = [node for node in mentions if not isinstance(node.ctx, ast.Load)]
        if len(stores) != 1 or name in parameters or parameters.count(self.block.receiver) > 1:
            return []
        is_assigned = isinstance(self.index.parent(stores[0]), ast.Assign)
        is_in_setup = self.plan.moved.isdisjoint(self.index.ancestry(stores[0]))
        return [*mentions] if is_assigned and is_in_setup else []
