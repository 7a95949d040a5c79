"""The function that a block becomes: what it takes, what it returns, and its lines."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from itertools import dropwhile, takewhile

from tf2migrate.analysis.syntax import bound_names
from tf2migrate.emit.block_text import BlockText, definition
from tf2migrate.emit.lines import GAP, Lines, as_written, indented, is_code
from tf2migrate.emit.text import View
from tf2migrate.plan.plan import Plan, Result, Slot, Style


class BlockFunction:
    def __init__(self, text: BlockText, plan: Plan) -> None:
        self.text, self.block, self.editor, self.plan = text, text.block, text.editor, plan
        self.by_names = plan.style is Style.NAMES
        self.results = self._named_results() if self.by_names else self._wanted_results()
        self._rebound = bound_names(self.block.parts)

    def _named_results(self) -> list[Slot]:
        """Code that was not analysed may read any attribute. The author's last word stays too."""
        results, last = self.block.results, getattr(self.block.parts[-1], "targets", ())
        read = [slot for slot in results if slot.is_read or not isinstance(slot.written, ast.Name)]
        return read or [s for s in results if s.holds_names and s.places[-1] in last][-1:]

    def _wanted_results(self) -> list[Slot]:
        block, steps = self.block, self.plan.steps_calling(self.block)
        used = {leaf.slot for step in steps for leaf in step.leaves() if isinstance(leaf, Result)}
        named = [slot for slot in block.results if not slot.is_op]
        found = [s for s in named if s in used or s.is_read_by_setup or (s.is_read and not steps)]
        return found if found or steps else list(filter(self._is_always_set, named))[-1:]

    def _is_always_set(self, slot: Slot) -> bool:
        left = [(run.left.get(slot), run) for run in self.block.executions]
        return all(last and last.on_every_path and not run.inherited(last) for last, run in left)

    def passed(self, as_lambda: bool = False) -> list[Slot]:
        """Its parameters. A nested function finds the locals that last by itself."""
        block = self.block
        if not self.by_names:
            return self.text.given()
        takes_all = (block.is_method and not as_lambda) or isinstance(block.builder, ast.Lambda)

        def is_passed(slot: Slot) -> bool:
            is_hidden = (takes_all or slot.changes or slot.is_inner) and not slot.may_be_unset
            return slot.holds_names or slot.is_lifted or slot.key in self._rebound or is_hidden

        return [slot for slot in block.parameters if is_passed(slot) and self.text.is_used(slot)]

    def view(self, names: Mapping[Slot, str], extras: Mapping[str, str]) -> tuple[View, Lines]:
        """How its code reads, and the lines that set the locals which it starts from."""
        own_names = self._rebound | {slot.name for slot in self.block.results}
        own = {s: text for s, text in {**self.text.kept, **names}.items() if s.name in own_names}
        view = self.text.view({**names, **{s: s.name for s in own}}, set(self.results), extras)
        return view, [f"{slot.name} = {text}" for slot, text in own.items() if text != slot.name]

    def code(self) -> Lines:
        """Its statements, without the comments above them."""
        body = self.text.body(self.view({}, {})[0], self.results)
        return list(dropwhile(lambda line: not is_code(line), body))

    def lines(self, name: str, is_in_place: bool = False) -> Lines:
        block, editor = self.block, self.editor
        view, head = self.view({}, {})
        head += self._forward_pass(view) if block.gradient else []
        body = self.text.reseeding() + head + self.text.body(view, self.results)
        comments = [*takewhile(lambda line: is_in_place and not head and not is_code(line), body)]
        decorators = [editor.code("@support.keeps_state")] * (block.remembers and not self.by_names)
        code = body[len(comments) :]
        if decorators and (callee := self._forwarded_to(code)):
            keeping = editor.code("support.keeps_state")
            return [GAP, *comments, f"{name} = {keeping}({callee})", *[GAP] * (not is_in_place)]
        own = definition(editor, name, self._parameters(), code)
        return [GAP, *comments, *decorators, *own, GAP]

    def _forwarded_to(self, code: Lines) -> str | None:
        """The author's plain function, if the code only hands it the parameters."""
        block, index = self.block, self.text.index
        call = block.expression or getattr(block.parts[0], "value", None)
        if block.is_method or not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            return None
        frames = (frame for run in block.executions for frame in run.frames)
        called = [frame.node for frame in frames if frame.caller and frame.caller.node is call]
        is_plain = len(called) == len(block.executions) and all(
            isinstance(node, ast.FunctionDef)
            and not (node.decorator_list or isinstance(index.parent(node), ast.ClassDef))
            for node in called
        )
        forwarding = f"return {call.func.id}({', '.join(self._parameters())})"
        is_all = [as_written(line).strip() for line in code] == [forwarding]
        return call.func.id if is_plain and is_all and "=" not in forwarding else None

    def _parameters(self) -> list[str]:
        block, local = self.block, self.editor.local
        found = [block.receiver] * block.is_method
        found += [local("tape")] if block.gradient and not self.by_names else []
        found += (slot.name for slot in self.passed())
        found += map(local, {name: None for call in block.calls for name in call.extra_inputs})
        if not self.by_names and not block.is_method:
            plain = (s for s in block.parameters if not s.holds_names and not s.is_lifted)
            found += (f"{s.name}={s.key}" for s in plain if s.changes or s.key in self._rebound)
        return found

    def _forward_pass(self, view: View) -> Lines:
        """By names, asking for their values under the tape is what runs the earlier blocks."""
        editor, tape = self.editor, self.editor.local("tape")
        target = self.text.under_tape(view)
        if not self.by_names:
            return [f"with {tape}:", *indented(target, editor.indent)] if target else []
        names = ", ".join(slot.name for slot in self.passed() if slot.holds_names)
        given = f"({names})" if "," in names else names
        values = [f"{names} = {editor.code('support.value_of')}({given})"] if names else []
        body = self.text.watching(view) + values + target or ["pass"]
        return [editor.code(f"with tf.GradientTape() as {tape}:"), *indented(body, editor.indent)]
