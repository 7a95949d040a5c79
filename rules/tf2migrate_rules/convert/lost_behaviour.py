"""For rules that convert a call without something that it did. The program is then `partial`."""

from dataclasses import dataclass, field

from tf2migrate.rule import Call, Kind, Program


@dataclass
class _Lost:
    calls: list[tuple[Call, str]] = field(default_factory=list)  # Each with its message.


def loses(call: Call, message: str) -> None:
    call.trace.state(_Lost).calls.append((call, message))


def report_losses(program: Program) -> None:
    """The check that each such rule registers."""
    lost = program.trace.state(_Lost).calls
    own = {call.site.node: (call, text) for call, text in lost if call.rule == program.rule.id}
    for call, message in own.values():
        program.report(call.site.frame, call.site.node, message, Kind.MANUAL)
