"""What slim's layers have in common: their variables, and what follows their kernel."""

import contextlib
from typing import Any

import tensorflow as tf

from tf2migrate.support.layers.arg_scopes import _scoped_arguments
from tf2migrate.support.layers.end_points import _in_collections
from tf2migrate.support.layers.layer_parts import _weight


def _on_model_device() -> Any:
    """Where an `arg_scope` for `model_variable` puts the variables of layers."""
    scopes = (_scoped_arguments.get() or {}).items()
    device = next((own.get("device") for f, own in scopes if f.__name__ == "model_variable"), None)
    return tf.device(device) if device else contextlib.nullcontext()


def _model_weight(
    name: str,
    shape: Any,
    dtype: Any,
    start: Any,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
) -> Any:
    """A layer's variable that is also listed in "model_variables"."""
    # if-used: model_variable
    with _on_model_device():
        keys = ["variables", "model_variables"]
        variable = _weight(name, shape, dtype, start, regularizer, trainable, keys)
    if collections:
        _in_collections(variable, collections, name)
    return variable


def _bias_or_normalize(
    x: Any,
    restore: Any,
    normalizer: Any,
    params: Any,
    start: Any,
    regularizer: Any,
    trainable: bool = True,
    collections: Any = None,
) -> Any:
    """Finish a layer: a normalizer takes the place of the biases."""
    if normalizer:
        return normalizer(restore(x) if restore else x, **(params or {}))
    if start is not None:
        shape = x.shape[-1:]
        biases = _model_weight("biases", shape, x.dtype, start, regularizer, trainable, collections)
        x = tf.nn.bias_add(x, biases)
    return restore(x) if restore else x
