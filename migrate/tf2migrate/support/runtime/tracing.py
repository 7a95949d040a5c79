"""Calls step code once in setup, so that its variables exist before the first step."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf


# foreign: TensorFlow's graph
@functools.cache
def _scratch() -> Any:
    """The one trace that setup adds to. It never runs."""
    return tf.function(lambda: None, autograph=False).get_concrete_function().graph


def _blank(spec: Any) -> Any:
    """A tensor with a type and a shape, but no value."""
    with _scratch().as_default():
        return tf.raw_ops.Placeholder(dtype=spec.dtype, shape=spec.shape)


_blanks: dict[int, tuple[Any, Any]] = {}  # By identity, since specs of one shape are equal.


def trace_once(function: Callable[..., Any], *arguments: Any) -> Any:
    """Have `function` make its variables. Nothing runs: results have shapes but no values."""

    def traceable(item: Any) -> Any:
        if not isinstance(item, tf.TensorSpec):
            return item
        return _blanks.setdefault(id(item), (item, _blank(item)))[1]

    with _scratch().as_default():
        return function(*tf.nest.map_structure(traceable, arguments))
