"""Steps that are called with a dict from names to their values."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import PerObject
from tf2migrate.support.runtime.names import Input, Name, _step
from tf2migrate.support.runtime.steps import _compiled, cast_feed, to_numpy

_tracing = threading.RLock()


def _feed_items(pairs: Iterable[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
    """A key may be a tuple of names, such as a recurrent state."""
    for key, value in pairs:
        if isinstance(key, tuple):
            yield from _feed_items(zip(key, value, strict=True))
        else:
            yield key, key.cast(value) if isinstance(key, Name) else value


@contextlib.contextmanager
def _fed_variables(feed: dict[Any, Any]) -> Iterator[None]:
    """A variable that is fed, as `variable.ref()`, has that value for the length of one step."""
    earlier = [(key.deref(), key.deref().numpy()) for key in feed]
    try:
        for key, value in feed.items():
            key.deref().assign(cast_feed(value, key.deref().dtype))
        yield
    finally:
        for variable, value in earlier:
            variable.assign(value)


class _FedStep:
    """A step that is called with a {name: value} dict, and returns numpy values."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.compiled: dict[Any, Any] = {}

    def __call__(self, feed: Any = None) -> Any:
        if feed and (step := self.compiled.get(tuple(feed))):
            return to_numpy(step(*[name.cast(value) for name, value in feed.items()]))
        values = dict(_feed_items(feed.items())) if feed else {}
        # if-used: _fed_variables
        if variables := {key: item for key, item in values.items() if not isinstance(key, Name)}:
            with _fed_variables(variables):
                return self({key: feed[key] for key in feed if key not in variables})
        names = tuple(values)
        if names not in self.compiled:
            self.compiled[names] = self._compile(names)
        return to_numpy(self.compiled[names](*values.values()))

    def _compile(self, names: tuple[Name, ...]) -> Any:
        def step(*values: Any) -> Any:
            with _tracing:
                token = _step.set(_Values(zip(names, values, strict=True)))
                try:
                    return self.function()
                finally:
                    _step.reset(token)

        return _compiled(step, [tf.type_spec_from_value(name.traced) for name in names])


class step_function(PerObject):
    """Decorates a step. It is called with a {name: value} dict, and returns numpy values."""

    wrapper = _FedStep


class _Values(dict[Name, Any]):
    """What one step has been fed, and has computed so far."""

    forward: Any = None  # What waits for a tape to open.

    def run_forward(self) -> None:
        forward, self.forward = self.forward, None
        if forward:
            forward(self)

    def __call__(self, name: Name) -> Any:
        self.run_forward()
        if name in self or not isinstance(name, Input):
            return self[name]
        # One that is not fed only fails if an op uses it.
        return name if name.default is None else tf.convert_to_tensor(name.default, name.dtype)
