"""The boundary of a step: casting what goes in, and converting what comes out."""

import functools
import inspect
import itertools
import operator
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
        # if-used: <gradients>, SlicesValue
        if isinstance(item, tf.IndexedSlices):
            return SlicesValue(*map(convert, (item.values, item.indices, item.dense_shape)))
        # if-used: <sparse tensors>, SparseValue
        if isinstance(item, tf.SparseTensor):
            return SparseValue(*map(convert, (item.indices, item.values, item.dense_shape)))
        return item.numpy() if tf.is_tensor(item) else item

    if results is None or isinstance(results, tf.Tensor):  # `nest` is slow for the usual ones.
        return None if results is None else results.numpy()
    if type(results) is tuple:
        return tuple(map(to_numpy, results))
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


def _compiled(step: Callable[..., Any], specs: list[Any]) -> Callable[..., Any]:
    """`step` as a tf.function of arrays, which checks each set of shapes only once."""
    function = tf.function(step, input_signature=specs, autograph=False)
    if not all(isinstance(spec, tf.TensorSpec) for spec in specs):
        return function  # type: ignore[no-any-return]
    dtypes, checked = [spec.dtype for spec in specs], dict[Any, Any]()

    def call(*values: Any) -> Any:
        tensors, shapes = list(map(tf.constant, values, dtypes)), tuple(map(np.shape, values))
        if checked.get(shapes) and not tf.config.functions_run_eagerly():
            traced = checked[shapes]
            return traced.inference_fn.call_preflattened(tensors + traced.captured_inputs)
        results = function(*tensors)
        if not tf.config.functions_run_eagerly():
            # TensorFlow does not document the shortcut, so it is only taken where it exists.
            traced = function.get_concrete_function()
            if hasattr(getattr(traced, "inference_fn", None), "call_preflattened"):
                checked[shapes] = traced
        return results

    return call


def _cast(value: Any, spec: Any) -> Any:
    if not isinstance(spec, list | tuple):
        return cast_feed(value, spec.dtype)
    return getattr(spec, "_make", type(spec))(map(_cast, value, spec))


def step_taking(*examples: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Makes a tf.function that takes whatever numpy can cast to some specs or tensors."""
    specs = tf.nest.map_structure(lambda item: tf.TensorSpec(item.shape, item.dtype), [*examples])

    def decorate(step: Callable[..., Any]) -> Callable[..., Any]:
        compiled, signature = _compiled(step, specs), inspect.signature(step)

        @functools.wraps(step)
        def call(*args: Any, **kwargs: Any) -> Any:
            values = signature.bind(*args, **kwargs).arguments.values() if kwargs else args
            return compiled(*map(_cast, values, specs))

        return call

    return decorate


def method_taking(*attributes: str) -> Callable[[Any], Any]:
    """`step_taking` for a method, whose object has the specs under these names."""

    def decorate(method: Any) -> Any:
        def bound(self: Any) -> Any:
            specs = (operator.attrgetter(attribute)(self) for attribute in attributes)
            return step_taking(*specs)(method.__get__(self))

        return functools.cached_property(bound)

    return decorate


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


def before_updates(item: Any) -> Any:
    """An untrained variable's value as this step first read it, whatever has assigned it since."""
    if not isinstance(item, tf.Variable) or item.trainable or not tf.inside_function():
        return item
    value = item.read_value()
    reads = value.graph.get_collection_ref(("reads", item.ref()))
    reads.append(value)
    return reads[0]
