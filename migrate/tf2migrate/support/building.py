"""Calls step code once in setup, so that its variables exist before the first step."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf


def blank(spec: Any) -> Any:
    """A tensor with a type and a shape but no value, for code that is traced and never run."""
    if isinstance(spec, tf.SparseTensorSpec):
        parts = [
            ([None, spec.shape.rank], tf.int64),
            ([None], spec.dtype),
            ([spec.shape.rank], tf.int64),
        ]
        return tf.SparseTensor(*(blank(tf.TensorSpec(*part)) for part in parts))
    return tf.raw_ops.Placeholder(dtype=spec.dtype, shape=spec.shape)


@functools.cache
def _scratch() -> Any:
    """One trace for all calls of `build`, so that one may use what another returned."""
    return tf.function(lambda: None).get_concrete_function().graph


def blank_for_building(spec: Any) -> Any:
    """A blank that all calls of `build` can use."""
    with _scratch().as_default():
        return blank(spec)


@functools.cache
def _watcher() -> Any:
    """Notes which variables the traced code reads."""
    return tf.GradientTape()


def build(function: Callable[..., Any], *arguments: Any) -> Any:
    """Trace `function` to do its setup work. Nothing runs: results have shapes but no values."""

    def traceable(item: Any) -> Any:
        if getattr(item, "traced", None) is not None:
            return item.traced
        spec = getattr(item, "spec", item)
        return blank(spec) if isinstance(spec, tf.TypeSpec) else item

    def prepared(argument: Any) -> Any:
        # Containers without inputs keep their identity, since the function may add to them.
        items = tf.nest.flatten(argument)
        has_inputs = any(isinstance(getattr(item, "spec", item), tf.TypeSpec) for item in items)
        return tf.nest.map_structure(traceable, argument) if has_inputs else argument

    with _scratch().as_default(), _watcher():
        return function(*map(prepared, arguments))


class BuildTape:
    """Stands in for the step's tape while `build` traces code that takes gradients."""

    @staticmethod
    def watched_variables() -> Any:
        return _watcher().watched_variables()

    @staticmethod
    def gradient(target: Any, sources: Any, output_gradients: Any = None) -> Any:
        found = tf.gradients(target, tf.nest.flatten(sources), output_gradients)
        return tf.nest.pack_sequence_as(sources, found)
