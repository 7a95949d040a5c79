"""Lets objects name a step's inputs in setup, and read their values while the step runs."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.building import blank_for_building
from tf2migrate.support.runtime.memory import PerObject
from tf2migrate.support.runtime.steps import _direct_call, cast_feed, to_numpy

_fed_values: contextvars.ContextVar[Any] = contextvars.ContextVar("fed_values", default=None)
_pinned: list[tuple[Any, str, Any]] = []


class Input:
    """The type, shape and optional default of one input of the steps. It holds no value."""

    def __init__(
        self,
        dtype: Any,
        shape: Any = None,
        name: str | None = None,
        default: Any = None,
        sparse: bool = False,
    ) -> None:
        if isinstance(shape, list | tuple):
            shape = [None if size is None else int(size) for size in shape]
        self.spec = (tf.SparseTensorSpec if sparse else tf.TensorSpec)(shape, dtype)
        self.dtype, self.shape = self.spec.dtype, self.spec.shape
        self.name, self.default = name, default
        self.traced: Any = None  # Stands for it for as long as setup only traces.
        self.starts: list[Any] = []  # The variables whose initial value it is.

    @classmethod
    def with_default(cls, default: Any, shape: Any) -> "Input":
        tensor = tf.convert_to_tensor(default)
        return cls(tensor.dtype, shape, default=tensor)

    def cast(self, value: Any) -> Any:
        if not isinstance(self.spec, tf.SparseTensorSpec):
            return cast_feed(value, self.dtype)
        indices, values, shape = value
        return tf.SparseTensor(
            cast_feed(indices, tf.int64), cast_feed(values, self.dtype), cast_feed(shape, tf.int64)
        )

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Any:
        raise ValueError(f"No value was fed for the input {self.name or self.spec}")


def inputs_like(tensors: Any) -> Any:
    """An Input for each tensor in a structure. An eager tensor is also the default."""

    def convert(tensor: Any) -> Any:
        if not isinstance(tensor, tf.Tensor):
            return tensor
        if not tf.is_symbolic_tensor(tensor):
            return Input(tensor.dtype, tensor.shape, default=tensor)
        made = Input(tensor.dtype, tensor.shape)
        made.traced = tensor
        return made

    return tf.nest.map_structure(convert, tensors)


def fed(item: Any) -> Any:
    """The running step's value for each Input in `item`; anything else passes through."""
    if tf.is_tensor(item):  # Setup may have kept what stood for an Input in a first trace.
        item = getattr(item, "stands_for", item)
    if isinstance(item, Input):
        values = _fed_values.get()
        if values is None and not tf.executing_eagerly():
            if item.traced is None:
                item.traced = blank_for_building(item.spec)
                item.traced.stands_for = item
            return item.traced
        value = (values or {}).get(item, item.default)
        if value is None:
            return values[None](item) if values and None in values else item
        return value if tf.is_tensor(value) else tf.convert_to_tensor(value, item.dtype)
    if isinstance(item, tf.IndexedSlices):
        return tf.IndexedSlices(fed(item.values), fed(item.indices), fed(item.dense_shape))
    if isinstance(item, functools.partial):
        return functools.partial(item.func, *fed(item.args), **fed(item.keywords))
    return tf.nest.map_structure(fed, item) if tf.nest.is_nested(item) else item


def _is_batch(item: Input) -> bool:
    return bool(item.shape.rank) and item.shape[0] is None


def zeros_for_unfed() -> None:
    """For a step that runs a loop whole, but needs only the part of it that has been fed."""

    step = tf.constant(0).graph
    batches = [value for item, value in _fed_values.get().items() if item and _is_batch(item)]

    @functools.cache  # A gradient with respect to an input needs the very same tensor.
    def zeros(item: Input) -> Any:
        sizes = [size or 1 for size in item.shape] if item.shape.rank else []
        with step.as_default():  # Not in the branch or loop that asks first.
            if batches and _is_batch(item):  # Ops that check their shapes run even if unused.
                sizes[0] = tf.shape(batches[0])[0]
            return tf.raw_ops.PlaceholderWithDefault(
                input=tf.zeros(sizes, item.dtype), shape=item.shape
            )

    _fed_values.get()[None] = zeros


def pin(owner: Any, *names: str) -> None:
    """Each trace of a step sets these attributes anew. Afterwards, they get back these values."""
    _pinned.extend((owner, name, getattr(owner, name)) for name in names if hasattr(owner, name))


def is_in_step() -> bool:
    return _fed_values.get() is not None


def started_by(item: Input, variable: Any) -> Any:
    """`variable`, which gets its initial value when `item` is given to `feed_initial_values`."""
    item.starts.append(variable)
    return variable


def feed_initial_values(feed: dict[Any, Any]) -> None:
    for item, value in feed.items():
        for variable in getattr(item, "starts", ()):
            variable.assign(item.cast(value))


def fed_or(item: Any, computed: Any) -> Any:
    """The running step's value for each Input in `item` if it was fed, and else `computed`."""
    values = _fed_values.get() or {}
    return tf.nest.map_structure(lambda key, other: values.get(key, other), item, computed)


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


def _feed_items(key: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(key, Input):
        yield key, key.cast(value)
    elif hasattr(key, "deref"):
        yield key, value
    else:
        for inner_key, inner_value in zip(key, value, strict=True):
            yield from _feed_items(inner_key, inner_value)


class step_function(PerObject):
    """Decorates a step. It is called with an {Input: value} dict, and returns numpy values."""

    def __init__(self, body: Callable[..., Any]) -> None:
        super().__init__(body)
        self.compiled: dict[Any, Any] = {}

    def run(self, feed: Any = None, request: Any = None) -> Any:
        values = dict(item for pair in (feed or {}).items() for item in _feed_items(*pair))
        variables = {key: values.pop(key) for key in list(values) if not isinstance(key, Input)}
        key = (tuple(values), request)
        if key not in self.compiled:
            self.compiled[key] = self._compile(*key)
        with _fed_variables(variables) if variables else contextlib.nullcontext():
            return to_numpy(self.compiled[key](*values.values()))

    def _compile(self, inputs: tuple[Input, ...], request: Any) -> Any:
        def step(*values: Any) -> Any:
            token = _fed_values.set(dict(zip(inputs, values, strict=True)))
            try:
                return request.serve(self.function) if request else self.function()
            finally:
                _fed_values.reset(token)
                for owner, name, value in _pinned:
                    setattr(owner, name, value)

        return tf.function(step, input_signature=[item.spec for item in inputs], autograph=False)


class direct_step_function(step_function):
    """A `step_function` that skips tf.function's dispatch on the arguments' types."""

    def _compile(self, inputs: tuple[Input, ...], constants: tuple[Any, ...]) -> Any:
        traced = super()._compile(inputs, constants).get_concrete_function()
        if any(isinstance(item.spec, tf.SparseTensorSpec) for item in inputs):
            return traced
        return _direct_call(traced, [item.dtype for item in inputs])
