"""Writes a step: the forward pass under the tape, then gradients and updates, then its results."""

from __future__ import annotations

import re

from tf2migrate.analysis.graph import Trait
from tf2migrate.emit.editor import unused
from tf2migrate.emit.text import GAP, Lines, indented
from tf2migrate.rewrite.functions import GroupFunction, with_return
from tf2migrate.rewrite.groups import Group, Groups, Phase
from tf2migrate.rewrite.sources import (
    Demand,
    Nothing,
    Result,
    Source,
    Structure,
    is_in_some_rivals,
    leaves,
)
from tf2migrate.rewrite.steps import Invocation, Step
from tf2migrate.rewrite.units import receiver_name


class CannotInline(Exception):
    """A group's own names would hide something that the step still needs."""

    def __init__(self, group: Group) -> None:
        self.group = group


class StepText:
    def __init__(
        self, step: Step, groups: Groups, functions: dict[Group, GroupFunction], seeds_apart: bool
    ) -> None:
        self.step, self.groups, self.functions = step, groups, functions
        self.editor, self.seeds_apart = groups.model.editor(step.frame), seeds_apart
        self.locals: dict[tuple[Invocation, str], str] = {}
        self.call_of = {work: call for call in step.invocations for work in call.works}

    def _local_key(self, result: Result) -> tuple[Invocation, str]:
        call = self.call_of[result.work]
        return call, self.functions[call.group].local(result.cell)

    def _render(self, source: Source) -> str:
        if source in self.step.texts:
            return self.step.texts[source]
        if isinstance(source, Result):
            return self.locals[self._local_key(source)] + source.suffix
        if not isinstance(source, Structure):
            return "None"
        items = [self._render(item) for item in source.items]
        if source.kind == "perhaps fed":
            key = items[0].partition("(")[2][:-1]
            return self.editor.code("support.fed_or(") + f"{key}, {items[1]})"
        if source.kind == "fed through":
            return self.editor.code("support.with_gradient_of(") + f"{items[1]}, {items[0]})"
        if source.kind == "dict":
            pairs = zip(source.keys, items, strict=True)
            return "{" + ", ".join(f"{key!r}: {item}" for key, item in pairs) + "}"
        if source.kind == "tuple":
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        return f"[{', '.join(items)}]"

    def _later_sources(self, index: int) -> list[Source]:
        sources = [s for call in self.step.invocations[index + 1 :] for s in call.arguments]
        sources += [demand.result for demand in self.step.demands]
        return [leaf for source in sources for leaf in leaves(source)]

    def _live_names(self, index: int) -> set[str]:
        """The names that must keep their meaning after invocation `index`."""
        texts = [call.reference.prefix for call in self.step.invocations[index + 1 :]]
        for leaf in self._later_sources(index):
            if leaf in self.step.texts:
                texts.append(self.step.texts[leaf])
            elif isinstance(leaf, Result):
                texts.append(self.locals.get(self._local_key(leaf), ""))
        return {name for text in texts for name in _roots(text)}

    def _outer_names(self) -> set[str]:
        """The names that the step reads from around it, which no local may hide."""
        step = self.step
        names = {n for text in (*step.texts.values(), *step.watched) for n in _roots(text)}
        names -= {feed.name for feed in step.feeds}
        for call in step.invocations:
            names |= set(_roots(call.reference.prefix))
            if call.group.inlined:
                names |= self.functions[call.group].free_names()
        return names

    def _invoke(self, index: int, call: Invocation, outer: set[str], used: int) -> Lines:
        function = self.functions[call.group]
        editor = function.editor
        texts = [self._render(source) for source in call.arguments]
        live = self._live_names(index)
        wanted = {
            self._local_key(s)
            for s in self._later_sources(index)
            if isinstance(s, Result) and s not in self.step.texts
        }
        if call.group.inlined:
            given = {p.name: text for p, text in zip(function.parameters, texts, strict=True)}
            own = set(function.results) | function.inner_names()
            copied = {p.name for p in function.parameters if p.name in own}
            copies = [
                f"{name} = {given[name]}"
                for name in given
                if name in copied and given[name] != name
            ]
            others = {n for name, text in given.items() if name not in copied for n in _roots(text)}
            assigned = own | {name for name in copied if given[name] != name}
            hidden = {feed.name for feed in self.step.feeds} & function.free_names()
            if assigned & (live | outer | others) or hidden or len(copies) > 1:
                raise CannotInline(call.group)
            self.locals.update({(call, name): name for name in function.results})
            return copies + function.body({n: t for n, t in given.items() if n not in copied})
        targets: list[str] = []
        for name in function.returned():
            is_wanted = (call, name) in wanted
            local = unused(name, {*live, *outer, *targets}) if is_wanted else editor.throwaway
            self.locals[call, name] = local
            targets.append(local)
        left = f"{', '.join(targets)} = " if set(targets) - {editor.throwaway} else ""
        tape = [self.editor.local("tape")] if function.uses_tape else []
        head = f"{left}{call.reference.text(call.group.name)}("
        return editor.bracketed(head, [*tape, *texts], used=used)

    def _completes(self, demand: Demand) -> Invocation:
        """The part after which a result is there. An item may be put in after its dict is made."""
        assert isinstance(demand.result, Result)
        if not demand.result.suffix:
            return self.call_of[demand.result.work]
        return [call for call in self.step.invocations if demand in call.demands][-1]

    def _guarded(self, call: Invocation, lines: Lines) -> Lines:
        """Where fetches are chosen at run time, run a part only for those that need it."""
        step, editor = self.step, self.editor
        if not step.is_chosen:
            return lines
        stored = {
            step.outputs[demand]: demand.result
            for demand in step.demands
            if isinstance(demand.result, Result) and self._completes(demand) is call
        }
        lines = lines + [line for pair in stored.items() for line in self._store(*pair)]
        names = sorted({step.outputs[demand] for demand in call.demands})
        if len(names) == len(set(step.outputs.values())):
            return lines
        wanted, quoted = editor.local("wanted"), [editor.string(name) for name in names]
        test = (
            f"{quoted[0]} in {wanted}" if len(names) == 1 else f"{wanted} & {{{', '.join(quoted)}}}"
        )
        return [f"if {test}:", *indented(lines, editor.indent)]

    def _store(self, name: str, result: Result) -> Lines:
        editor, quoted = self.editor, self.editor.string(name)
        line = f"{editor.local('results')}[{quoted}] = {self._render(result)}"
        if not is_in_some_rivals(result):
            return [line]
        return [f"if {quoted} in {editor.local('wanted')}:", editor.indent + line]

    def _body(self) -> Lines:
        step, editor = self.step, self.editor
        outer = self._outer_names()
        nodes = [node for call in step.invocations for work in call.works for node in work.nodes]
        lines: Lines = []
        if any(node.has(Trait.STEP_COLLECTION) for node in nodes):
            lines.append(editor.code("support.store.begin_step()"))
        if self.groups.model.lasting_dicts:
            lines.append(editor.code("support.forget_traced_items()"))
        if any(demand.has_idle_inputs for demand in step.demands):
            lines.append(editor.code("support.zeros_for_unfed()"))
        if self.seeds_apart and any(node.has(Trait.RANDOM) for node in nodes):
            lines.append(editor.code("support.use_own_random_stream()"))
        elif step.repeats_seeded_op:
            lines.append(editor.code("support.use_own_random_stream(has_op_seeds=True)"))
        lines += [f"{editor.local('results')} = {{}}"] if step.is_chosen else []
        gradients = {node.call for node in nodes if node in self.groups.tapes.by_step}
        if gradients:
            repeats = any(call and call.site.action.repeated for call in gradients)
            options = "persistent=True" if len(gradients) > 1 or repeats else ""
            tape = editor.local("tape")
            lines.append(editor.code(f"with tf.GradientTape({options}) as {tape}:"))
            taped = any(call.phase is Phase.TAPE for call in step.invocations)
            inside = [f"{tape}.watch({text})" for text in step.watched]
            lines += indented(inside or ([] if taped else ["pass"]), editor.indent)
        for index, call in enumerate(step.invocations):
            margin = editor.indent if call.phase is Phase.TAPE and gradients else ""
            used = len(editor.margin(step.home.statement) + editor.indent + margin)
            lines += indented(self._guarded(call, self._invoke(index, call, outer, used)), margin)
        if step.is_chosen:
            return [*lines, f"return {editor.local('results')}"]
        result = step.demands[0].result
        text = self._render(result)
        if isinstance(result, Structure) and result.kind == "tuple" and len(result.items) > 1:
            text = text[1:-1]
        return with_return(lines, [] if isinstance(result, Nothing) else [text])

    def definition(self) -> tuple[Lines, Lines]:
        """The `def`, and the setup lines that complete a method."""
        step, editor = self.step, self.editor
        receiver = [receiver_name(step.frame)] if step.is_method else []
        given = [editor.local("wanted")] if step.is_chosen else [feed.name for feed in step.feeds]
        head = editor.bracketed(f"def {step.name}(", [*receiver, *given], "):")
        body = indented(self._body(), editor.indent)
        options = [f"input_signature=[{', '.join(step.specs)}]"] if step.specs else []
        options.append("autograph=False")
        used = len(editor.margin(step.home.statement))
        is_fast = self.groups.model.trace.facts.fast
        if self.groups.model.choices.through_input:
            results = [f"{name}={path}" for name, path in step.given.items()]
            arguments = [".".join([*receiver, step.name]), *results]
            call = editor.code("support.gives(") if results else ""
            setup = editor.bracketed(call, arguments, used=used) if results else []
            decorator = f"@support.{'direct_' * is_fast}step_function"
            return [GAP, editor.code(decorator), *head, *body, GAP], setup
        wrapper = "called_directly" if is_fast else "casts_feeds" if step.needs_cast else ""
        if step.is_method and (step.specs or wrapper):
            method = f"{receiver[0]}.{step.name}"
            left = f"{method} = " + editor.code("tf.function(")
            setup = editor.bracketed(left, [method, *options], used=used)
            if wrapper:
                setup.append(f"{method} = " + editor.code(f"support.{wrapper}(") + f"{method})")
            return [GAP, *head, *body, GAP], setup
        decorators = [editor.code(f"@support.{wrapper}")] if wrapper else []
        decorators += editor.bracketed(editor.code("@tf.function("), options, used=used)
        return [GAP, *decorators, *head, *body, GAP], []


def _roots(text: str) -> list[str]:
    return re.findall(r"(?<![\w.\"'])[^\W\d]\w*", text)
