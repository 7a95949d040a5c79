"""The lines of a step: the forward pass under a tape, then the gradients, then the updates."""

from __future__ import annotations

import re
from itertools import chain

from tf2migrate.analysis.graph import Trait
from tf2migrate.emit.block_text import returning, trimmed
from tf2migrate.emit.blocks import BlockWriter
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.lines import Lines, indented
from tf2migrate.emit.text import View
from tf2migrate.plan.lower.labels import as_identifier, first_free
from tf2migrate.plan.plan import Block, Display, Fed, Outer, Result, Slot, Source, Step, leaves
from tf2migrate.plan.polish.inlining import locals_of, outer_names
from tf2migrate.plan.polish.parameters import label

_Value = Fed | tuple[int, Slot | None]  # An input, or a result of the call with that number.
_BRACKETS = {"list": "[]", "tuple": "()", "dict": "{}"}


class StepBody:
    def __init__(self, step: Step, editor: Editor, blocks: dict[Block, BlockWriter]) -> None:
        self.step, self.editor = step, editor
        self.writers = [blocks[call.block] for call in step.calls]
        self._reads = [*map(self._read_by, range(len(step.calls))), [*filter(None, [step.result])]]
        specs = step.parameters
        paths = [g.path for g in leaves(*chain(*self._reads)) if not isinstance(g, Result)]
        paths = [path for path in paths if path not in specs] + [c.owner for c in step.calls]
        inlined = (call.block for call in step.calls if call.block.is_inlined)
        self._outer = {step.receiver, *(re.split(r"\W", path)[0] for path in paths)}
        self._outer.update(*map(outer_names, inlined))  # No local may hide these.
        self.parameters = {s: label(s) + "_value" * (label(s) in self._outer) for s in specs}
        self._held: dict[_Value, str] = {}

    def label(self, result: Result) -> str:
        if result.slot:
            return result.slot.name
        writer = self.writers[result.call]
        return as_identifier(next(writer.naming.subjects(writer.block), "result"))

    def lines(self) -> Lines:
        step, editor = self.step, self.editor
        self._held = {Fed(spec): name for spec, name in self.parameters.items()}
        taking = [writer for writer in self.writers if writer.block.gradient]
        forward: Lines = []
        rest: Lines = []
        for number, call in enumerate(step.calls):
            lines = forward if call.is_taped else rest
            if not call.block.is_inlined:
                lines += self._called(number)
                continue
            view, starts = self._view(number)
            lines += starts
            target = self.writers[number].text.under_tape(view)
            if not rest and not starts and len(taking) == 1:
                forward += target
            elif target:
                rest += [f"with {editor.local('tape')}:", *indented(target, editor.indent)]
            lines += self._inlined(number, view)
        lines = trimmed((self._under_tape(forward, taking) if taking else forward) + rest)
        if not step.result:
            return lines
        result, items = self._text(step.result), getattr(step.result, "items", ())
        is_tuple = getattr(step.result, "kind", "") == "tuple" and len(items) > 1
        return returning(lines, result[1:-1] if is_tuple else result)

    def _under_tape(self, forward: Lines, taking: list[BlockWriter]) -> Lines:
        editor = self.editor
        repeats = any(
            node.has(Trait.GRADIENT) and node.loops > run.actions[0].repeated
            for writer in taking
            for run in writer.block.executions
            for node in run.nodes
        )
        options = "persistent=True" * (len(taking) > 1 or repeats)
        watched = [line for w in taking for line in w.text.watching(w.function.view({}, {})[0])]
        header = editor.code(f"with tf.GradientTape({options}) as {editor.local('tape')}:")
        return [header, *indented(trimmed(watched + forward) or ["pass"], editor.indent)]

    def _read_by(self, number: int) -> list[Source]:
        call = self.step.calls[number]
        given = dict(call.arguments)
        return [*(given[s] for s in self.writers[number].text.given()), *dict(call.extras).values()]

    def _needed_from(self, number: int) -> dict[_Value, None]:
        found = leaves(*chain(*self._reads[number:]))
        return {_value(leaf): None for leaf in found if not isinstance(leaf, Outer)}

    def _text(self, source: Source) -> str:
        editor = self.editor
        if isinstance(source, Outer):
            return editor.code(source.path) if source.path.startswith("tf.") else source.path
        if isinstance(source, Fed):
            return self._held.get(source) or f"{editor.code('support.value_of')}({source.path})"
        if isinstance(source, Result):
            return self._held[_value(source)] + source.item
        items = [self._text(item) for item in source.items]
        if source.keys:
            items = [f"{key!r}: {item}" for key, item in zip(source.keys, items, strict=True)]
        left, right = tuple(_BRACKETS[source.kind])
        return left + ", ".join(items) + "," * (source.kind == "tuple" and len(items) == 1) + right

    def _free(self, wish: str, after: int, *more: str) -> str:
        """A name for a result, which hides nothing that the calls from `after` on still need."""
        calls = self.step.calls
        taken = {self._held.get(value, "") for value in self._needed_from(after)}
        taken |= {*self._outer, *more, *(writer.name for writer in self.writers)}
        later = (locals_of(call.block) for call in calls[after:] if call.block.is_inlined)
        taken |= set[str]().union(*later) - {wish}
        owner = calls[after - 1].owner.rpartition(".")[2] if after else ""
        words = [as_identifier(owner)] * bool(owner) + ["new", "other", "last"]
        return first_free([wish, *(f"{word}_{wish}" for word in words)], taken)

    def _hold(self, number: int, slot: Slot | None, *taken: str) -> str | None:
        """Give a result a name, if the step goes on to use it."""
        if (number, slot) not in self._needed_from(number + 1):
            return None
        name = self._free(self.label(Result(number, slot)), number + 1, *taken)
        return self._held.setdefault((number, slot), name)

    def _called(self, number: int) -> Lines:
        call, writer, editor = self.step.calls[number], self.writers[number], self.editor
        if not writer.name:
            return []
        arguments = [editor.local("tape")] if call.block.gradient else []
        arguments += map(self._text, self._reads[number])
        targets: list[str] = []
        for slot in [None] if call.block.expression else writer.function.results:
            targets.append(self._hold(number, slot, *targets) or editor.throwaway)
        left = f"{', '.join(targets)} = " if set(targets) - {editor.throwaway} else ""
        callee = f"{call.owner}.{writer.name}" if call.owner else writer.name
        return editor.bracketed(f"{left}{callee}(", arguments, used=12)

    def _view(self, number: int) -> tuple[View, Lines]:
        """How an inlined block finds its arguments, and the lines that must come before it."""
        call, writer = self.step.calls[number], self.writers[number]
        own, given, lines = locals_of(call.block), dict(call.arguments), self._make_room(number)
        names = {slot: self._text(given[slot]) for slot in writer.text.given()}
        for slot, text in names.items():
            if not text.isidentifier() and slot.name not in own:
                names[slot] = self._free(slot.name, number, *own, *names.values())
                lines.append(f"{names[slot]} = {text}")
                if isinstance(fed := given[slot], Fed):
                    self._held[fed] = names[slot]
        extras = {name: self._text(source) for name, source in call.extras}
        view, starts = writer.function.view(names, extras)
        return view, lines + starts

    def _make_room(self, number: int) -> Lines:
        """Rename what the block's own locals would overwrite too early."""
        call, lines = self.step.calls[number], []
        own, later = locals_of(call.block), self._needed_from(number + 1)
        whole = ((s, g) for s, g in call.arguments if not isinstance(g, Display | Outer))
        same = {_value(given): slot.name for slot, given in whole if not getattr(given, "item", "")}
        for value in self._needed_from(number):
            name = self._held.get(value)
            if name in own and (value in later or same.get(value) != name):
                self._held[value] = self._free(f"earlier_{name}", number, *own)
                lines.append(f"{self._held[value]} = {name}")
        return lines

    def _inlined(self, number: int, view: View) -> Lines:
        block, text = self.step.calls[number].block, self.writers[number].text
        if block.expression:
            before, value = text.expression(view)
            if value and (name := self._hold(number, None)):
                value[0] = f"{name} = {value[0]}"
            return text.reseeding() + before + value
        self._held |= {(number, slot): slot.name for slot in block.results}
        wanted = (slot for slot in block.results if (number, slot) in self._needed_from(number + 1))
        unset = [f"{slot.name} = None" for slot in wanted if slot.may_be_unset]
        return text.reseeding() + unset + text.statements(view)


def _value(source: Fed | Result) -> _Value:
    return source if isinstance(source, Fed) else (source.call, source.slot)
