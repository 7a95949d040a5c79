"""The boundary of a step: casting what goes in, and converting what comes out."""

import functools
import inspect
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf2migrate.support.runtime.streams import _global_seed


class SlicesValue(NamedTuple):
    """The fetched rows of a sparse gradient."""

    values: Any
    indices: Any
    dense_shape: Any


class SparseValue(NamedTuple):
    """A sparse tensor in numpy."""

    indices: Any
    values: Any
    dense_shape: Any


def to_numpy(results: Any) -> Any:
    """`results` in the same structure, with numpy values for tensors and variables."""

    def convert(item: Any) -> Any:
        if isinstance(item, tf.IndexedSlices):
            return SlicesValue(*map(convert, (item.values, item.indices, item.dense_shape)))
        if isinstance(item, tf.SparseTensor):
            return SparseValue(*map(convert, (item.indices, item.values, item.dense_shape)))
        return item.numpy() if tf.is_tensor(item) else item

    if isinstance(results, tf.Tensor):  # The usual result, for which `nest` is slow.
        return results.numpy()
    return tf.nest.map_structure(convert, results)


class Description(str):
    """Text that prints without quotes, also inside a list."""

    __repr__ = str.__str__


def described(items: Any) -> Any:
    """For printing tensors and variables as TF1 did: by name, shape and type, without values."""

    def describe(item: Any) -> Any:
        if not tf.is_tensor(item) or tf.is_symbolic_tensor(item):
            return item
        kind = f"tf.Variable {item.name!r}" if isinstance(item, tf.Variable) else "tf.Tensor"
        return Description(f"<{kind} shape={item.shape} dtype={item.dtype.name}>")

    return tf.nest.map_structure(describe, items)


def cast_feed(value: Any, dtype: Any) -> Any:
    """`value` as an array of `dtype`. Unlike TensorFlow, this turns floats into integers."""
    return value if dtype == tf.string else np.asarray(value, dtype.as_numpy_dtype)


def casts_feeds(step: Any) -> Callable[..., Any]:
    """Decorates a tf.function, so that it takes whatever numpy can cast to its signature."""
    signature = inspect.signature(step.python_function)

    @functools.wraps(step.python_function)
    def call(*args: Any, **kwargs: Any) -> Any:
        values = signature.bind(*args, **kwargs).arguments.values()
        pairs = zip(values, step.input_signature, strict=True)
        return step(*(cast_feed(value, spec.dtype) for value, spec in pairs))

    return call


def _direct_call(traced: Any, dtypes: list[Any]) -> Callable[..., Any]:
    """Calls a concrete function of dense tensors. It checks each set of shapes only once."""
    # TensorFlow does not document this shortcut, so it is only used where it exists.
    unchecked = getattr(getattr(traced, "inference_fn", None), "call_preflattened", None)
    checked = set()

    def call(*values: Any) -> Any:
        tensors = list(map(tf.constant, values, dtypes))
        shapes = tuple(map(np.shape, values))
        if shapes in checked and unchecked:
            return unchecked(tensors + traced.captured_inputs)
        results = traced(*tensors)
        checked.add(shapes)
        return results

    return call


def called_directly(step: Any) -> Callable[..., Any]:
    """Decorates a tf.function with a signature, to skip its dispatch on the arguments' types."""
    signature = inspect.signature(step.python_function)
    dtypes = [spec.dtype for spec in step.input_signature or ()]
    direct = functools.cache(lambda: _direct_call(step.get_concrete_function(), dtypes))

    @functools.wraps(step.python_function)
    def call(*args: Any, **kwargs: Any) -> Any:
        values = signature.bind(*args, **kwargs).arguments.values() if kwargs else args
        return direct()(*map(cast_feed, values, dtypes))

    return call


def with_gradient_of(computed: Any, fed: Any) -> Any:
    """The value of `fed`, whose gradient goes on to what `computed` came from."""
    return fed + (computed - tf.stop_gradient(computed))


_streams = itertools.count(1)


def use_own_random_stream(has_op_seeds: bool = False) -> None:
    """Once a seed is set, all tf.functions draw the same numbers. This sets the caller apart."""
    if _global_seed() is not None:
        with tf.init_scope():  # From the global seed's own stream, which setting it starts again.
            seed = int(next(iter(tf.data.Dataset.random())))
        tf.random.set_seed(seed % 2**31)
    elif has_op_seeds:
        tf.random.set_seed(1009 * next(_streams))
