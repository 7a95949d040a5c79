"""Named lists of variables, and of tensors that each step computes anew."""

import dataclasses
import re
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import _block, once
from tf2migrate.support.variables.scopes import _Naming


@dataclasses.dataclass(eq=False)
class _Entry:
    """One place in a collection. A tensor there holds only in the step that has set it."""

    key: str
    name: str
    value: Any = None
    compute: Callable[[], Any] | None = None


class _Collections(_Naming):
    """The collections of a `VariableStore`."""

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[_Entry] = []

    def _add(self, entry: _Entry) -> _Entry:
        self._entries.append(entry)
        return entry

    def add_to_collection(self, name: str, value: Any) -> None:
        """Append `value`. Each step renews traced tensors and updates (callables)."""
        label = value.name if isinstance(value, tf.Variable) else self._prefix + name
        entry = once(lambda: self._add(_Entry(name, label)))
        # if-used: _Block
        if block := _block.get():
            value = block.share(value)
        entry.value = value

    def get_collection(self, key: str, scope: str | None = None) -> list[Any]:
        """What `key` held when the program first came here. Names must match `scope`."""
        named = (e for e in self._entries if re.match(scope, e.name)) if scope else self._entries
        entries = once(lambda: [entry for entry in named if entry.key == key])
        values = [entry.compute() if entry.compute else entry.value for entry in entries]
        # if-used: _Block
        if block := _block.get():
            values = block.value_of(values)
        return [value for value in values if value is not None]

    def run_updates(self, scope: str | None = None) -> list[Any]:
        """Perform the "update_ops", such as those of batch norm's moving averages."""
        for update in filter(callable, tf.nest.flatten(self.get_collection("update_ops", scope))):
            update()
        return [tf.no_op()]
