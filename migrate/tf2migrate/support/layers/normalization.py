"""Batch normalization with TF1's moving averages, which move only when they are told to."""

import functools
from typing import Any

import tensorflow as tf

from tf2migrate.support.layers.layer_parts import _layer_scope, _weight, _when
from tf2migrate.support.runtime.memory import once
from tf2migrate.support.variables.store import store


def _weight_dtype(x: Any) -> Any:
    """Half precision would overflow in the variance, so weights and statistics are float32."""
    return tf.float32 if x.dtype in (tf.float16, tf.bfloat16) else x.dtype


def moments(
    x: Any, axes: Any, shift: Any = None, keepdims: bool = False, name: str | None = None
) -> tuple[Any, Any]:
    """The mean and variance. Those of `tf.nn.moments` now have another second derivative."""
    x = tf.convert_to_tensor(x)
    wide = tf.cast(x, _weight_dtype(x))
    mean = tf.reduce_mean(wide, axes, keepdims=True)
    squares = tf.math.squared_difference(wide, tf.stop_gradient(mean))
    variance = tf.reduce_mean(squares, axes, keepdims=True)
    if not keepdims:  # In a graph, averages are saved under the names of these two ops.
        mean, variance = tf.squeeze(mean, axes), tf.squeeze(variance, axes)
    return tf.cast(mean, x.dtype), tf.cast(variance, x.dtype)


def _normalize(
    x: Any, axis: int, weights: dict[str, Any], epsilon: float, fused: bool, training: bool
) -> tuple[Any, Any, Any]:
    """The normalized `x`, and the mean and variance that the moving averages should follow."""
    width, given = x.shape[axis], x
    x = tf.cast(x, weights["moving_mean"].dtype)
    gamma = weights.get("gamma", tf.ones([width], x.dtype))
    beta = weights.get("beta", tf.zeros([width], x.dtype))
    mean, variance = (tf.identity(weights[key]) for key in ("moving_mean", "moving_variance"))
    epsilon = max(epsilon, 1.001e-5) if fused else epsilon
    if fused and axis == 3 and x.dtype == tf.float32:
        known = {"mean": [], "variance": []} if training else {"mean": mean, "variance": variance}
        y, *seen = tf.raw_ops.FusedBatchNormV3(
            x=x, scale=gamma, offset=beta, epsilon=epsilon, is_training=training, **known
        )
        y = tf.cast(y, given.dtype)
        return (y, seen[0], seen[1]) if training else (y, mean, variance)
    if training:
        others = [i for i in range(x.shape.rank) if i != axis]
        mean, variance = moments(x, others)
        variance = tf.math.reduce_variance(x, others) if fused else variance  # Stops no gradient.
    shape = [width] + [1] * (x.shape.rank - 1 - axis)
    aligned = [tf.reshape(value, shape) for value in (mean, variance, beta, gamma)]
    inner = x if fused else given  # Only the fused kernel normalized in float32 too.
    y = tf.nn.batch_normalization(inner, *(tf.cast(v, inner.dtype) for v in aligned), epsilon)
    if fused and training:  # The fused kernel reports the unbiased variance.
        count = tf.cast(tf.size(x) // width, x.dtype)
        variance *= count / tf.maximum(count - 1, 1)
    return tf.cast(y, given.dtype), mean, variance


def _batch_norm(
    x: Any,
    axis: int,
    weights: dict[str, Any],
    momentum: Any,
    epsilon: float,
    fused: bool,
    training: Any,
    collections: list[str] | None,
) -> Any:
    """Normalize, and put the moving averages' updates in `collections`; None runs them now."""
    normalize = functools.partial(_normalize, x, axis, weights, epsilon, fused)
    y, mean, variance = _when(training, lambda: normalize(True), lambda: normalize(False))

    def update(average: Any, value: Any) -> Any:
        rate = tf.cast(1.0 - momentum, average.dtype) * tf.cast(training, average.dtype)
        if "biased" not in weights or average is not weights["moving_mean"]:
            return average.assign_sub((average - tf.stop_gradient(value)) * rate)
        biased = weights["biased"].assign_sub((weights["biased"] - tf.stop_gradient(value)) * rate)
        count = weights["local_step"].assign_add(tf.cast(training, average.dtype))
        return average.assign(tf.where(training, biased / (1 - momentum**count), average))

    if once(lambda: tf.is_tensor(training) or training):
        for name, value in (("moving_mean", mean), ("moving_variance", variance)):
            # Cached, so that asking twice in one step moves the average once.
            pending = functools.cache(functools.partial(update, weights[name], value))
            if collections is None:
                pending()
            for key in collections or []:
                store.add_to_collection(key, pending)
    return tf.ensure_shape(y, x.shape)


def batch_normalization(
    inputs: Any,
    axis: int = -1,
    momentum: Any = 0.99,
    epsilon: float = 0.001,
    center: bool = True,
    scale: bool = True,
    beta_initializer: Any = tf.zeros,
    gamma_initializer: Any = tf.ones,
    moving_mean_initializer: Any = tf.zeros,
    moving_variance_initializer: Any = tf.ones,
    beta_regularizer: Any = None,
    gamma_regularizer: Any = None,
    *,
    training: Any = False,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
    fused: bool | None = None,
) -> Any:
    """Batch normalization. The moving averages wait for `store.run_updates()`."""
    x = tf.convert_to_tensor(inputs)
    (axis,) = (each % x.shape.rank for each in tf.nest.flatten(axis))
    wanted = {
        "gamma": scale and (gamma_initializer, gamma_regularizer, trainable),
        "beta": center and (beta_initializer, beta_regularizer, trainable),
        "moving_mean": (moving_mean_initializer, None, False),
        "moving_variance": (moving_variance_initializer, None, False),
    }
    with _layer_scope(name, "batch_normalization", reuse):
        shape, dtype = [x.shape[axis]], _weight_dtype(x)
        weights = {key: _weight(key, shape, dtype, *how) for key, how in wanted.items() if how}
        fused = fused in (None, True) and x.shape.rank == 4 and axis in (1, 3)
        collections = ["update_ops"] if trainable else []
        return _batch_norm(x, axis, weights, momentum, epsilon, fused, training, collections)
