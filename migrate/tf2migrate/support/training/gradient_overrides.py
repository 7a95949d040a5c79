"""Gives single ops a gradient of your own, by name."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

_gradient_functions: dict[str, Callable[..., Any]] = {"Identity": lambda op, gradient: gradient}


class _Applied(NamedTuple):
    """What a gradient function is told about the forward pass."""

    inputs: Sequence[Any]
    outputs: Sequence[Any]


def register_gradient(op_type: str) -> Callable[[Any], Any]:
    """Decorates a function of (op, *output gradients), which `with_gradient` can then name."""

    def register(function: Any) -> Any:
        _gradient_functions[op_type] = function
        return function

    return register


def with_gradient(name: str, function: Callable[..., Any], inputs: Sequence[Any]) -> Any:
    """`function(*inputs)`, whose gradient is the one registered as `name`."""
    gradient = _gradient_functions[name]

    def forward(*tensors: Any) -> Any:
        result = function(*tensors)
        op = _Applied(tensors, tf.nest.flatten(result))
        return result, lambda *upstream: gradient(op, *upstream)

    return tf.custom_gradient(forward)(*map(tf.convert_to_tensor, inputs))
