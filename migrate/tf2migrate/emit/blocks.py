"""Puts each block's function in its place, and writes what setup does where the block stood."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from itertools import takewhile

from tf2migrate.analysis.syntax import blocks
from tf2migrate.emit.block_function import BlockFunction
from tf2migrate.emit.block_text import BlockText
from tf2migrate.emit.draft import Draft
from tf2migrate.emit.kept_values import KeptValues
from tf2migrate.emit.lines import WIDTH, Lines, is_blank, on_one_line, starts_statement
from tf2migrate.emit.naming import Naming
from tf2migrate.emit.short_forms import ShortForm, short_form
from tf2migrate.plan.plan import Block, Plan, Slot, Style

_ROOM_FOR_TARGETS = 25


class BlockWriter:
    def __init__(self, block: Block, plan: Plan, draft: Draft, naming: Naming) -> None:
        self.block, self.plan, self.index, self.naming = block, plan, draft.index, naming
        self.editor = draft.editors[block.source.path]
        self.text = BlockText(block, self.editor, self.index)
        self.function = BlockFunction(self.text, plan)
        self.kept = KeptValues(self.text, plan, naming)
        self.by_names = plan.style is Style.NAMES
        self.statement = self.editor.statement_of(block.parts[-1])
        self.name, self.is_shared = "", False

    def choose_name(self) -> None:
        """It gets none if it needs no function."""
        block, short = self.block, self._short_form()
        room = WIDTH - _ROOM_FOR_TARGETS - len(self.editor.margin(self.statement))
        if block.is_inlined or not (block.is_built or self.function.code()):
            return
        if short and (short.length <= room or isinstance(block.builder, ast.Lambda)):
            return
        kinds = ast.ClassDef if block.is_method else ast.FunctionDef | ast.Module
        scope = next(node for node in self.index.ancestry(block.builder) if isinstance(node, kinds))
        self.name = self.naming.name_in(scope, self.naming.for_block(block))

    def write(self) -> None:
        block, editor = self.block, self.editor
        if self.name:
            place, is_before = self._place()
            editor.insert(place, self._definition, before=is_before)
        if block.expression:
            editor.stand_ins[block.expression] = self._stand_in
            editor.touch(block.expression)
        elif block.is_built:
            editor.insert(self.statement, self._setup)

    def _place(self) -> tuple[ast.stmt, bool]:
        """The statement that its function follows, or with True, goes before."""
        block, editor = self.block, self.editor
        if block.is_method:
            return editor.place_for(block.builder), False
        around = editor.ancestry(editor.parents[self.statement])
        own = takewhile(lambda node: not isinstance(node, ast.FunctionDef | ast.ClassDef), around)
        loops = [node for node in own if isinstance(node, ast.For | ast.While)]
        if not (loops and self.by_names):  # By names, it is handed all that a turn changes.
            return editor.place_for(self.statement), bool(block.expression)
        above = [*takewhile(lambda other: other is not loops[-1], editor.siblings(loops[-1]))]
        return (above[-1], False) if above else (loops[-1], True)

    def _definition(self) -> Lines:
        is_in_place = bool(self.block.statements) and self._place()[0] is self.statement
        return [] if self.is_shared else self.function.lines(self.name, is_in_place)

    def _argument(self, slot: Slot) -> str:
        editor, node = self.editor, slot.written
        if slot.is_lifted and slot not in self.kept.lifted:
            return editor.standalone(node, editor.render(node, editor.setup))
        written = editor.written(node, editor.setup) if node in editor.parents else slot.key
        return self.kept.lifted.get(slot, written)

    def _passed(self, slot: Slot) -> str:
        is_copied = slot.is_copied and self.by_names
        template = self.editor.code("support.as_it_is_now({})") if is_copied else "{}"
        return template.format(self._argument(slot))

    def _short_form(self) -> ShortForm | None:
        block, function = self.block, self.function
        if not self.by_names or block.gradient or block.reseeding or len(block.parts) > 1:
            return None
        passed, code = function.passed(as_lambda=True), function.code()
        if block.groups and not code:
            return ShortForm("", [self._passed(slot) for slot in passed if slot.holds_names])
        code[-1:] = (line.removesuffix(self._comment()) for line in code[-1:])
        is_simple = not blocks(block.parts[0]) and sum(map(starts_statement, code)) == 1
        line = on_one_line(code) if is_simple else None
        is_unnamed = not (function.results or block.gives_op or type(block.parts[0]) is ast.Assign)
        is_update = block.acts and (is_unnamed or self._is_library_update())
        if not line or not (is_update or (line.startswith("return ") and not block.gives_op)):
            return None
        arguments = {slot.name: self._passed(slot) for slot in passed}
        plain = {slot.name for slot in passed if not slot.holds_names}
        return short_form(line.removeprefix("return "), arguments, plain)

    def _is_library_update(self) -> bool:
        """Whether its TF2 form returns None or an op, so that `build_update` gives a name."""
        block, part = self.block, self.block.parts[0]
        node = part.value if isinstance(part, ast.Assign | ast.Expr) else part
        actions = {call.suggested_action for call in self.index.calls_at.get(node, ())}
        is_helper = any(run.frames for run in block.executions)
        is_op = block.gives_op or [slot.is_op for slot in block.results] == [True]
        return is_op and not is_helper and actions in ({"apply_gradients"}, {"enqueue"})

    def _comment(self) -> str:
        """What follows its last statement on the line."""
        return self.editor.tail(self.statement) if self.block.statements else ""

    def _builder(self) -> str:
        block = self.block
        if self.plan.style is Style.PARAMETERS:
            return "support.trace_once"
        if block.gradient:
            return "support.build_training" if block.acts else "support.build_gradients"
        return "support.build_update" if block.acts and self.by_names else "support.build"

    def _call(self, used: int) -> Lines:
        """The first trace, beside `used` columns."""
        name = f"{self.block.receiver}.{self.name}" if self.block.is_method else self.name
        short = None if self.name else self._short_form()
        callee, arguments = short or (name, list(map(self._passed, self.function.passed())))
        head = self.editor.code(self._builder() if callee else "support.group")
        return self.editor.bracketed(f"{head}(", [callee] * bool(callee) + arguments, used=used)

    def _stand_in(self) -> str:
        block, editor, node = self.block, self.editor, self.block.parts[0]
        if not block.is_built:
            return "None"
        lines = self._call(block.source.span(node).column)
        return f"\n{editor.margin(self.statement)}".join(lines)

    def _setup(self) -> Lines:
        editor, slots = self.editor, self.function.results
        kept = [slot for slot in slots if self.by_names or slot.is_read_by_setup]
        targets = (self._argument(slot) if slot in kept else editor.throwaway for slot in slots)
        margin, names = len(editor.margin(self.statement)), list(targets) if kept else []
        *above, left = editor.unpacking(names, margin + len("build_training(")) if names else [""]
        first, *others = self._call(margin + len(left))
        passing = (slot.key for slot in slots if slot.passes_gradient)
        marks = [f"{editor.code('support.passing_gradient')}({key})" for key in passing]
        lead = editor.lead(self.block.statements[0])
        if self.name:  # The comments are in the function.
            lead = [""] * any(map(is_blank, lead))
        call = [left + first, *others]
        call[-1] += "" if self.name else self._comment()
        return [*lead, *above, *call, *marks]


def share_methods(writers: Iterable[BlockWriter]) -> None:
    """By names, a method has no state of its own, so blocks that read the same need only one."""
    firsts: dict[object, BlockWriter] = {}
    for writer in writers:
        if writer.by_names and writer.name and writer.block.is_method:
            key = writer.index.parent(writer.block.builder), *writer.function.lines("")
            first = firsts.setdefault(key, writer)
            writer.name, writer.is_shared = first.name, first is not writer
