"""Regularizers with contrib's arithmetic. Each returns a function of the weights."""

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from tf2migrate.support.variables.store import store


def no_regularizer(weights: Any) -> None:
    """Adds no loss, also where a scope names a regularizer."""


def _scaled_penalty(scale: Any, measure: Any) -> Any:
    """`scale` times `measure(weights)`; a scale of plain zero adds no loss at all."""
    if not tf.is_tensor(scale) and scale == 0:
        return lambda weights: None
    return lambda weights: tf.multiply(measure(weights), scale)


def l1_regularizer(scale: Any, scope: str | None = None) -> Any:
    """`scale` times the sum of absolute values."""
    return _scaled_penalty(scale, lambda weights: tf.reduce_sum(tf.abs(weights)))


def l2_regularizer(scale: Any, scope: str | None = None) -> Any:
    """`scale` times HALF the sum of squares; Keras's L2 does not halve."""
    return _scaled_penalty(scale, tf.nn.l2_loss)


def sum_regularizer(regularizer_list: Iterable[Any], scope: str | None = None) -> Any:
    """The sum of several regularizers."""
    regularizers = list(filter(None, regularizer_list))

    def total(weights: Any) -> Any:
        penalties = [p for p in (each(weights) for each in regularizers) if p is not None]
        return tf.add_n(penalties) if penalties else None

    return total if regularizers else None


def l1_l2_regularizer(scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: str | None = None) -> Any:
    """`l1_regularizer` plus `l2_regularizer`."""
    return sum_regularizer([l1_regularizer(scale_l1), l2_regularizer(scale_l2)])


def apply_regularization(regularizer: Any, weights_list: Any = None) -> Any:
    """The total penalty on `weights_list`, which also joins "regularization_losses"."""
    penalties = [regularizer(w) for w in weights_list or store.get_collection("weights")]
    total = tf.add_n([tf.constant(0.0) if p is None else p for p in penalties])
    store.add_to_collection("regularization_losses", total)
    return total
