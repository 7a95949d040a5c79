"""Calls step code once in setup, so that its variables exist before the first step."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

_blanks: dict[int, tuple[Any, Any]] = {}  # By identity, since specs of one shape are equal.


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
        if not isinstance(spec := getattr(item, "spec", item), tf.TypeSpec):
            return item
        # One blank for each input, as a later call may take a gradient with respect to it.
        if spec is not item:
            item.traced = blank(spec)
            item.traced.stands_for = item
            return item.traced
        if id(spec) not in _blanks:
            _blanks[id(spec)] = spec, blank(spec)
        return _blanks[id(spec)][1]

    def prepared(argument: Any) -> Any:
        # Containers without inputs keep their identity, since the function may add to them.
        items = tf.nest.flatten(argument)
        has_inputs = any(isinstance(getattr(item, "spec", item), tf.TypeSpec) for item in items)
        return tf.nest.map_structure(traceable, argument) if has_inputs else argument

    with _scratch().as_default(), _watcher():
        given = [prepared(argument) for argument in arguments]
        result = function(*given)
    for argument, used in zip(arguments, given, strict=True):
        if isinstance(argument, dict):  # What was added to a copy belongs to the original.
            argument.update({key: used[key] for key in used if key not in argument})
        elif isinstance(argument, list):
            argument += used[len(argument) :]
    # An input that only passed through is still that input.
    inputs = {id(made): argument for argument, made in zip(arguments, given, strict=True)}
    inputs = {key: item for key, item in inputs.items() if isinstance(item, tf.TypeSpec)}
    if type(result) is tuple:
        return tuple(inputs.get(id(item), item) for item in result)
    return inputs.get(id(result), result)


class BuildTape:
    """Stands in for the step's tape while `build` traces code that takes gradients."""

    @staticmethod
    def watched_variables() -> Any:
        return _watcher().watched_variables()

    @staticmethod
    def gradient(target: Any, sources: Any, output_gradients: Any = None) -> Any:
        found = tf.gradients(target, tf.nest.flatten(sources), output_gradients)
        return tf.nest.pack_sequence_as(sources, found)
