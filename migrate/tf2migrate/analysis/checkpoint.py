"""A moment of the analysis to which it can go back, as if what followed had never been run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.trace import Refusal

T = TypeVar("T")
_MUTABLE = (list, dict, set)


class Checkpoint:
    """Records are put back in place, since the interpreter's own callers still hold them."""

    def __init__(self, machine: Machine) -> None:
        trace, exits = machine.trace, machine.exits
        self._machine, self._moment = machine, machine.journal.moment()
        self._lengths = [(log, len(log)) for log in trace.logs()]
        self._contents: list[tuple[Any, Any]] = []
        self._keep_fields((trace, *trace.nodes, *trace.calls))
        for table in trace.tables():
            self._keep(table)
        modules = machine.modules.loaded.values()
        records = [
            *(machine, machine.state, machine.tries, machine.modules, exits, trace.facts),
            *(exits.returns, *(exits.loop or ()), *(junction for _, junction in exits.catching)),
            *(*trace.states(), *trace.handles, *machine.settings.values(), *machine.loops.values()),
            *(*modules, *(frame.scope for frame in trace.modules)),
        ]
        for record in records:
            self._keep(vars(record))

    def _keep_fields(self, records: Iterable[object]) -> None:
        """For the many records whose fields are only ever replaced."""
        self._contents += [(fields, fields.copy()) for fields in map(vars, records)]

    def _keep(self, container: Any) -> None:
        self._contents.append((container, container.copy()))
        for value in container.values() if isinstance(container, dict) else ():
            if isinstance(value, _MUTABLE):
                self._keep(value)

    def restore(self) -> None:
        self._machine.journal.go_back(self._moment)
        for log, length in self._lengths:
            del log[length:]
        for container, content in self._contents:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(content)
        self._machine.trace.drop_indexes()


def taken_back_if_refused(machine: Machine, work: Callable[[], T]) -> T | Refusal:
    facts, tries = machine.trace.facts, machine.tries
    checkpoint, to_simplify = Checkpoint(machine), len(facts.to_simplify)
    tries.depth += 1
    try:
        return work()
    except Refusal as refusal:
        if len(facts.to_simplify) > to_simplify and refusal not in facts.final_refusals:
            raise  # The plainer form may do.
        failure, effort = refusal, machine.effort
    finally:
        tries.depth -= 1
    checkpoint.restore()
    tries.wasted += effort - machine.effort
    return failure
