"""Named lists of variables, and of tensors that each step computes anew."""

import dataclasses
import re
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import _memory, once
from tf2migrate.support.variables.scopes import _Naming


def _open_traces() -> list[Any]:
    """The function being traced and those around it, innermost first; [None] when eager."""
    traces = [None if tf.executing_eagerly() else tf.constant(0).graph]
    while getattr(traces[-1], "outer_graph", None) is not None:
        traces.append(traces[-1].outer_graph)  # type: ignore[union-attr]
    return traces


def _not_computed(name: str, like: Any) -> Any:
    """Stands for a collected item that this step lacks. It fails only if it is really used."""
    message = f"'{name}' was read from a collection, but this step did not compute it"
    if callable(like):
        return lambda: tf.debugging.Assert(False, [message])
    if not tf.is_symbolic_tensor(like):
        return like
    failure = tf.strings.to_number(tf.strings.split([message], "\n").values, tf.int32)
    return tf.ensure_shape(tf.zeros(failure, like.dtype), like.shape)


@dataclasses.dataclass(eq=False)
class _Entry:
    """One place in a collection. If `per_step`, its value holds only in the trace that set it."""

    key: str
    name: str
    value: Any = None
    per_step: bool = False
    remembered: bool = True
    compute: Callable[[], Any] | None = None


# The per-step entries that have been filled in, each with the trace that did so.
_filled: dict[_Entry, Any] = {}


class _Collections(_Naming):
    """The collections of a `VariableStore`."""

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[_Entry] = []

    def _add(self, entry: _Entry) -> _Entry:
        self._entries.append(entry)
        return entry

    def add_to_collection(self, name: str, value: Any) -> None:
        """Append `value`. Traced tensors and updates (callables) last for one step only."""
        parts = tf.nest.flatten(value)
        per_step = any(tf.is_symbolic_tensor(part) or callable(part) for part in parts)
        remembered = _memory.get() is not None

        def add() -> _Entry:
            label = value.name if isinstance(value, tf.Variable) else self._prefix + name
            return self._add(_Entry(name, label, value, per_step, remembered))

        entry = once(add)
        if entry.per_step:
            entry.value = value
            _filled[entry] = _open_traces()[0]

    def get_collection(self, key: str, scope: str | None = None) -> list[Any]:
        """What `key` held when the program first came here, with names that match `scope`."""
        entries = once(
            lambda: [e for e in self._entries if e.key == key and re.match(scope or "", e.name)]
        )
        values = (self._read(entry) for entry in entries)
        return [value for value in values if value is not None]

    def _read(self, entry: _Entry) -> Any:
        if entry.compute:
            return entry.compute()
        if not entry.per_step or _filled.get(entry, False) in _open_traces():
            return entry.value
        return tf.nest.map_structure(lambda part: _not_computed(entry.name, part), entry.value)

    def begin_step(self) -> None:
        """Forget the tensors and updates that earlier steps collected."""
        _filled.clear()
        self._entries = [e for e in self._entries if e.remembered or not e.per_step]

    def run_updates(self, scope: str | None = None) -> list[Any]:
        """Perform the "update_ops" (batch norm's moving averages) collected in this step."""
        traces = _open_traces()
        for entry, trace in list(_filled.items()):
            if entry.key == "update_ops" and trace in traces and re.match(scope or "", entry.name):
                for update in filter(callable, tf.nest.flatten(entry.value)):
                    update()
        return []
