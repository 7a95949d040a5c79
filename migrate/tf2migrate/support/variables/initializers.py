"""Initializers with TF1's defaults. Each returns a function of `(shape, dtype)`."""

import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf


def _initializer(draw: Callable[[Any, Any], Any], dtype: Any, seed: int | None = None) -> Any:
    """Give `draw(shape, dtype)` the signature of an initializer."""

    def initialize(shape: Any, dtype: Any = dtype, partition_info: Any = None) -> Any:
        if seed is None:
            return draw(shape, dtype)
        # A function of its own starts the seed's sequence afresh for every variable.
        return tf.function(lambda: draw(shape, dtype), autograph=False).get_concrete_function()()

    return initialize


def zeros_initializer(dtype: Any = tf.float32) -> Any:
    """All zeros."""
    return _initializer(tf.zeros, dtype)


def ones_initializer(dtype: Any = tf.float32) -> Any:
    """All ones."""
    return _initializer(tf.ones, dtype)


def constant_initializer(value: Any = 0, dtype: Any = tf.float32) -> Any:
    """`value`, reshaped. If it is too short, its last element fills the rest."""

    def fill(shape: Any, dtype: Any) -> Any:
        flat = tf.reshape(tf.constant(value, dtype), [-1])
        missing = math.prod(shape) - flat.shape[0]
        if missing < 0:
            raise ValueError(f"{flat.shape[0]} initial values do not fit the shape {shape}")
        return tf.reshape(tf.concat([flat, tf.fill([missing], flat[-1])], 0), shape)

    return _initializer(fill, dtype)


def random_uniform_initializer(
    minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = tf.float32
) -> Any:
    """Uniform values, by default between 0 and 1."""
    return _initializer(lambda s, d: tf.random.uniform(s, minval, maxval, d, seed), dtype, seed)


def random_normal_initializer(
    mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = tf.float32
) -> Any:
    """Normal values, by default with deviation 1."""
    return _initializer(lambda s, d: tf.random.normal(s, mean, stddev, d, seed), dtype, seed)


def truncated_normal_initializer(
    mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = tf.float32
) -> Any:
    """Normal values within two deviations of the mean."""
    return _initializer(
        lambda s, d: tf.random.truncated_normal(s, mean, stddev, d, seed), dtype, seed
    )


def _fan(shape: Any, mode: str) -> float:
    """The inputs per unit of a kernel, its outputs per unit, or their average."""
    sizes = list(shape) if len(shape) > 1 else [math.prod(shape)] * 2
    fan_in, fan_out = (math.prod(sizes[:-2]) * size for size in sizes[-2:])
    fans = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}
    return max(1.0, float(fans[mode]))


def variance_scaling_initializer(
    scale: float = 1.0,
    mode: str = "fan_in",
    distribution: str = "truncated_normal",
    seed: int | None = None,
    dtype: Any = tf.float32,
) -> Any:
    """Values whose variance is `scale` over the kernel's fan."""
    distribution = distribution.lower()
    if distribution not in ("uniform", "normal", "truncated_normal", "untruncated_normal"):
        raise ValueError(f"unknown distribution {distribution!r}")

    def draw(shape: Any, dtype: Any) -> Any:
        variance = scale / _fan(shape, mode)
        if distribution == "uniform":
            limit = math.sqrt(3 * variance)
            return tf.random.uniform(shape, -limit, limit, dtype, seed)
        if distribution == "untruncated_normal":
            return tf.random.normal(shape, 0.0, math.sqrt(variance), dtype, seed)
        stddev = math.sqrt(variance) / 0.8796256610342398  # What truncation takes away.
        return tf.random.truncated_normal(shape, 0.0, stddev, dtype, seed)

    return _initializer(draw, dtype, seed)


def glorot_uniform_initializer(seed: int | None = None, dtype: Any = tf.float32) -> Any:
    """Glorot's uniform values: the default for variables and kernels."""

    def draw(shape: Any, dtype: Any) -> Any:
        limit = math.sqrt(3 / _fan(shape, "fan_avg"))
        return tf.random.uniform(shape, -limit, limit, dtype, seed=seed)

    return _initializer(draw, dtype, seed)


def glorot_normal_initializer(seed: int | None = None, dtype: Any = tf.float32) -> Any:
    """Glorot's truncated normal values."""
    return variance_scaling_initializer(1.0, "fan_avg", "truncated_normal", seed, dtype)


def he_normal_initializer(seed: int | None = None) -> Any:
    """He's truncated normal values."""
    return variance_scaling_initializer(2.0, seed=seed)


def he_uniform_initializer(seed: int | None = None) -> Any:
    """He's uniform values."""
    return variance_scaling_initializer(2.0, distribution="uniform", seed=seed)


def lecun_normal_initializer(seed: int | None = None) -> Any:
    """LeCun's truncated normal values."""
    return variance_scaling_initializer(seed=seed)


def lecun_uniform_initializer(seed: int | None = None) -> Any:
    """LeCun's uniform values."""
    return variance_scaling_initializer(distribution="uniform", seed=seed)


def slim_variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: Any = tf.float32,
) -> Any:
    """Variance scaling as contrib did it: factor 2, and a rounder allowance for truncation."""

    def draw(shape: Any, dtype: Any) -> Any:
        variance = factor / _fan(shape, mode.lower())
        if uniform:
            limit = math.sqrt(3 * variance)
            return tf.random.uniform(shape, -limit, limit, dtype, seed)
        return tf.random.truncated_normal(shape, 0.0, math.sqrt(1.3 * variance), dtype, seed)

    return _initializer(draw, dtype, seed)


def xavier_initializer(
    uniform: bool = True, seed: int | None = None, dtype: Any = tf.float32
) -> Any:
    """Glorot's values, as contrib drew them."""
    if uniform:
        return glorot_uniform_initializer(seed, dtype)
    return slim_variance_scaling_initializer(1.0, "FAN_AVG", False, seed, dtype)


def uniform_unit_scaling_initializer(
    factor: float = 1.0, seed: int | None = None, dtype: Any = tf.float32
) -> Any:
    """Uniform values that keep the scale of a layer's input."""

    def draw(shape: Any, dtype: Any) -> Any:
        limit = factor * math.sqrt(3 / max(1, math.prod(shape[:-1])))
        return tf.random.uniform(shape, -limit, limit, dtype, seed)

    return _initializer(draw, dtype, seed)


def orthogonal_initializer(
    gain: float = 1.0, seed: int | None = None, dtype: Any = tf.float32
) -> Any:
    """A random orthogonal matrix, with all axes but the last as its rows."""

    def draw(shape: Any, dtype: Any) -> Any:
        if len(shape) < 2:
            raise ValueError(f"an orthogonal matrix needs two axes, not the shape {shape}")
        rows, columns = math.prod(shape[:-1]), shape[-1]
        tall = [max(rows, columns), min(rows, columns)]
        q, r = tf.linalg.qr(tf.random.normal(tall, dtype=dtype, seed=seed))
        q *= tf.sign(tf.linalg.diag_part(r))
        return gain * tf.reshape(tf.transpose(q) if rows < columns else q, shape)

    return _initializer(draw, dtype, seed)


def identity_initializer(gain: float = 1.0, dtype: Any = tf.float32) -> Any:
    """The identity matrix times `gain`."""
    return _initializer(lambda shape, dtype: gain * tf.eye(*shape, dtype=dtype), dtype)
