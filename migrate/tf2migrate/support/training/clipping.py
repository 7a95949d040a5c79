"""Clips lists of (gradient, variable) pairs."""

from typing import Any

import tensorflow as tf


def clip_each_gradient(gradients_to_variables: Any, max_norm: Any) -> list[tuple[Any, Any]]:
    """Limit the norm of each gradient on its own. A limit of zero is no limit."""
    if not tf.is_tensor(max_norm) and max_norm <= 0:
        return list(gradients_to_variables)
    return [
        (None if gradient is None else tf.clip_by_norm(gradient, max_norm), variable)
        for gradient, variable in gradients_to_variables
    ]


def clip_all_gradients(pairs: Any, max_norm: Any) -> list[tuple[Any, Any]]:
    """Limit the norm of all gradients together."""
    gradients, variables = zip(*pairs, strict=True)
    if max_norm is not None:
        gradients, _ = tf.clip_by_global_norm(gradients, max_norm)
    return list(zip(gradients, variables, strict=True))
