"""A plan as text, for tests and for `convert --show-plan`."""

from __future__ import annotations

from collections.abc import Iterator

from tf2migrate.plan.plan import Block, Display, Plan, Result, Slot, Source, Step


def printed(plan: Plan) -> str:
    lines = [f"style {plan.style.name.lower()}"]
    numbers = {block: f"b{number}" for number, block in enumerate(plan.blocks, 1)}
    for block, number in numbers.items():
        lines.append(f"{number} {_block(block)}")
    for count, step in enumerate(plan.steps, 1):
        lines += _step(step, f"s{count}", numbers)
    for site in plan.sites:
        form = f"s{plan.steps.index(site.step) + 1}" if site.step else "by names"
        form = "in place" if site.is_in_place else form
        span = site.runs[0].site.span
        lines.append(
            f"run {span.path}:{span.line} {form if site.initializes is None else 'initializes'}"
        )
    return "\n".join(lines) + "\n"


def _slots(slots: list[Slot]) -> str:
    return ", ".join(slot.key for slot in slots if slot.holds_names)


def _block(block: Block) -> str:
    traits = {
        "tape": block.gradient,
        "acts": block.acts,
        "remembers": block.remembers,
        "built": block.is_built,
        "inlined": block.is_inlined,
    }
    lines = ",".join(str(getattr(part, "lineno", 0)) for part in block.parts)
    flags = "".join(f" {name}" for name, is_set in traits.items() if is_set)
    signature = f"({_slots(block.parameters)}) -> ({_slots(block.results)})"
    return f"{block.source.path}:{lines} {signature}{flags}"


def _step(step: Step, name: str, numbers: dict[Block, str]) -> Iterator[str]:
    def shown(source: Source) -> str:
        if isinstance(source, Result):
            block = numbers[step.calls[source.call].block]
            return (f"{block}.{source.slot.key}" if source.slot else block) + source.item
        return (
            f"[{', '.join(map(shown, source.items))}]"
            if isinstance(source, Display)
            else source.path
        )

    yield f"{name} ({', '.join(step.parameters)})"
    for call in step.calls:
        given = ", ".join(shown(source) for _, source in (*call.arguments, *call.extras))
        callee = f"{call.owner}.{numbers[call.block]}" if call.owner else numbers[call.block]
        yield f"  {callee}({given})" + " under the tape" * call.is_taped
    if step.result:
        yield f"  return {shown(step.result)}"
