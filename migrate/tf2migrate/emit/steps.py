"""Names each step, and defines it in its place."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tf2migrate.emit.block_text import definition
from tf2migrate.emit.blocks import BlockWriter
from tf2migrate.emit.draft import Draft
from tf2migrate.emit.lines import GAP, Lines
from tf2migrate.emit.naming import Naming
from tf2migrate.emit.step_body import StepBody
from tf2migrate.plan.plan import Block, Result, Step, Style, leaves

_LONGEST_PAIR = 24
_JUST_TRAINING = ("", "optimizer", "opt", "optim", "update", "minimize")


class StepWriter:
    def __init__(
        self, step: Step, style: Style, draft: Draft, blocks: dict[Block, BlockWriter]
    ) -> None:
        self.step, self.style, self.is_fast = step, style, draft.trace.facts.fast
        self.editor = draft.editors[step.source.path]
        self.body = StepBody(step, self.editor, blocks)
        self.parameters = self.body.parameters
        self.name = ""

    def choose_name(self, naming: Naming) -> None:
        self.name = naming.name_in(self.step.home, self._wishes(naming))

    def write(self) -> None:
        self.editor.insert(self.step.anchor, self._lines, before=self.step.is_before)

    def _wishes(self, naming: Naming) -> Iterator[str]:
        """After what it trains or changes, or else after what it returns."""
        step, blocks = self.step, [call.block for call in reversed(self.step.calls)]
        results = [self.body.label(r) for r in leaves(step.result) if isinstance(r, Result)]
        results.sort(key=lambda name: bool(re.search("summ|merged", name)))  # They say least.
        training = [block for block in blocks if any(node.trains for node in block.nodes)]
        subjects = (next(naming.subjects(b), "update") for b in training or blocks if b.acts)
        stems = [re.sub(r"_?(op|ops|step)$|_step(?=_)", "", word) or "train" for word in subjects]
        stems[:0] = ["train"] * (bool(training) and stems[0] in _JUST_TRAINING)
        last = (subject for block in blocks[:1] for subject in naming.subjects(block))
        both = "_and_".join(results[:2])
        returns = both if len(both) <= _LONGEST_PAIR else results[0]
        head = stems[0] if stems else returns or next(last, "fed")
        yield f"{head}_step"
        yield from [f"run_{head}_step"] * bool(stems)
        yield from (f"{head}_step_with_{name}" for name in reversed(results) if name not in head)
        yield from (f"{name}_step" for name in (*stems[1:], *reversed(results)))
        yield from (f"{head}_step_from_{name}" for name in reversed(self.parameters.values()))
        yield from (f"{word}_{head}_step" for word in ("other", *naming.ORDINALS[1:]))

    def _decorator(self) -> Lines:
        step, editor, specs = self.step, self.editor, self.step.parameters
        if self.style is Style.FEEDS:
            return [editor.code("@support.step_function")]
        if step.receiver:
            names = [editor.string(spec.partition(".")[2]) for spec in specs]
            return editor.bracketed(editor.code("@support.method_taking("), names)
        if self.is_fast or step.needs_cast:
            return editor.bracketed(editor.code("@support.step_taking("), specs)
        signature = [f"input_signature=[{', '.join(specs)}]"] * bool(specs)
        return editor.bracketed(editor.code("@tf.function("), [*signature, "autograph=False"])

    def _lines(self) -> Lines:
        parameters = [*filter(None, [self.step.receiver]), *self.parameters.values()]
        own = definition(self.editor, self.name, parameters, self.body.lines())
        return [GAP, *self._decorator(), *own, GAP]
