"""What setup holds where TF1 had a tensor: a name, whose value only a step knows."""

import collections
import contextvars
import copy
import functools
import operator
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import _block
from tf2migrate.support.runtime.steps import cast_feed
from tf2migrate.support.runtime.tracing import _blank, _scratch

# Gives the running step's value of a name.
_step: contextvars.ContextVar[Any] = contextvars.ContextVar("step", default=None)


class Name:
    """Stands for a result of `build`. It has that result's shape and type, but no value."""

    def __init__(self, traced: Any, block: Any = None) -> None:
        self.traced, self.block = traced, block

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_") or attribute == "traced":
            raise AttributeError(attribute)
        return getattr(self.traced, attribute)

    def __repr__(self) -> str:
        return repr(self.traced)

    def __deepcopy__(self, _: Any) -> "Name":
        return self

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Any:
        if (value := value_of(self)) is self:
            raise ValueError(f"{self} has no value here. Feed it, or compute with it in a step.")
        return tf.convert_to_tensor(value, dtype)

    def cast(self, value: Any) -> Any:
        """`value` in the form in which a step takes it."""
        # if-used: SparseValue, Input(sparse)
        if isinstance(self.traced, tf.SparseTensor):
            types = tf.int64, self.dtype, tf.int64
            return tf.SparseTensor(*map(cast_feed, value, types))
        # if-used: SlicesValue
        if isinstance(self.traced, tf.IndexedSlices):
            return tf.IndexedSlices(*map(tf.constant, value))
        return cast_feed(value, self.traced.dtype)


class Input(Name):
    """Stands for a value that steps are fed, with an optional default."""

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
        traced = _blank(tf.TensorSpec(shape, dtype))
        if sparse:
            rank = traced.shape.rank
            parts = ([None, rank], tf.int64), ([None], dtype), ([rank], tf.int64)
            with _scratch().as_default():
                sizes = tf.shape(traced, tf.int64)
                indices, values, _ = (_blank(tf.TensorSpec(*part)) for part in parts)
                traced = tf.SparseTensor(indices, values, sizes)
        super().__init__(traced)
        self.name, self.default = name, default
        # if-used: started_by
        self.starts: list[Any] = []  # The variables whose initial value it is.

    def __repr__(self) -> str:
        return f"<Input {self.name or ''} shape={self.shape} dtype={self.dtype.name}>"

    @classmethod
    def with_default(cls, default: Any, shape: Any) -> "Input":
        tensor = tf.convert_to_tensor(default)
        return cls(tensor.dtype, shape, default=tensor)


def _mapped(convert: Callable[[Any], Any], item: Any, made: dict[int, Any] | None = None) -> Any:
    """`item` with its leaves converted. With `made`, a list that is in it twice stays one list."""
    if isinstance(item, tf.IndexedSlices) and isinstance(item.values, Name):
        return tf.IndexedSlices(*_mapped(convert, (item.values, item.indices, item.dense_shape)))
    if isinstance(item, functools.partial):
        args, keywords = _mapped(convert, item.args), _mapped(convert, item.keywords)
        is_same = args is item.args and keywords is item.keywords
        return item if is_same else functools.partial(item.func, *args, **keywords)
    if not isinstance(item, dict | list | tuple | set | collections.deque):
        return convert(item)
    old = list(item.values() if isinstance(item, dict) else item)
    parts = [_mapped(convert, part, made) for part in old]
    if all(map(operator.is_, parts, old)):
        return item
    if isinstance(item, dict):
        new: Any = copy.copy(item)
        new.update(zip(item, parts, strict=True))
    else:
        new = getattr(item, "_make", type(item))(parts)
    return new if made is None else made.setdefault(id(item), new)


def value_of(item: Any) -> Any:
    """`item` with the running step's value in place of each name. Setup keeps the names."""

    def value(name: Any) -> Any:
        if not isinstance(name, Name):
            return name
        block, step = _block.get(), _step.get()
        if block and not block.is_built:
            block.reads[name] = None
        return step(name) if step is not None else name.traced if block else name

    return _mapped(value, item)


def as_traced(item: Any) -> Any:
    """What a name stood for in the first trace, for tests of its type."""
    return item.traced if isinstance(item, Name) else item


def started_by(item: Input, variable: Any) -> Any:
    """`variable`, which gets its initial value when `item` is given to `feed_initial_values`."""
    item.starts.append(variable)
    return variable


def feed_initial_values(feed: dict[Any, Any]) -> None:
    for item, value in feed.items():
        for variable in getattr(item, "starts", ()):
            variable.assign(item.cast(value))
