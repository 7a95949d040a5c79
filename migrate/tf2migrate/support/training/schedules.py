"""TF1's learning rate schedules. Each returns the rate at the present value of the step."""

import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf


def _in_dtype_of_rate(learning_rate: Any, *others: Any) -> list[Any]:
    """The rate as a tensor, and the other arguments cast to its dtype."""
    rate = tf.convert_to_tensor(learning_rate)
    return [rate, *(tf.cast(other, rate.dtype) for other in others)]


def exponential_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """learning_rate * decay_rate ** (global_step / decay_steps)"""
    rate, step, steps, base = _in_dtype_of_rate(learning_rate, global_step, decay_steps, decay_rate)
    return rate * base ** (tf.floor(step / steps) if staircase else step / steps)


def natural_exp_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """learning_rate * exp(-decay_rate * global_step / decay_steps)"""
    base = tf.exp(tf.negative(decay_rate))
    return exponential_decay(learning_rate, global_step, decay_steps, base, staircase)


def inverse_time_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """learning_rate / (1 + decay_rate * global_step / decay_steps)"""
    rate, step, steps, pace = _in_dtype_of_rate(learning_rate, global_step, decay_steps, decay_rate)
    return rate / (1 + pace * (tf.floor(step / steps) if staircase else step / steps))


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Any:
    """Falls to `end_learning_rate` at `decay_steps`; with `cycle`, at each multiple of it."""
    rate, step, steps, end, power = _in_dtype_of_rate(
        learning_rate, global_step, decay_steps, end_learning_rate, power
    )
    if cycle:
        steps *= tf.maximum(tf.math.ceil(step / steps), 1)
    return (rate - end) * (1 - tf.minimum(step, steps) / steps) ** power + end


def piecewise_constant(
    x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None
) -> Any:
    """values[0] up to and including boundaries[0], then values[1] up to boundaries[1], ..."""
    if len(boundaries) != len(values) - 1:
        raise ValueError("There must be one more value than there are boundaries")
    x = tf.convert_to_tensor(x)
    passed = x > tf.cast(tf.stack(list(boundaries)), x.dtype)
    return tf.gather(tf.stack(list(values)), tf.math.count_nonzero(passed))


def cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Any:
    """Follows half a cosine wave down to `alpha * learning_rate`."""
    rate, step, steps = _in_dtype_of_rate(learning_rate, global_step, decay_steps)
    wave = 0.5 * (1 + tf.cos(math.pi * (tf.minimum(step, steps) / steps)))
    return rate * ((1 - alpha) * wave + alpha)


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Any:
    """Cosine decays in a row, each `t_mul` times as long and `m_mul` times as high as the last."""
    rate, step, steps, longer, higher = _in_dtype_of_rate(
        learning_rate, global_step, first_decay_steps, t_mul, m_mul
    )
    progress, is_even = step / steps, tf.equal(longer, 1)
    geometric = tf.math.log(1 - progress * (1 - longer)) / tf.math.log(longer)
    restarts = tf.floor(tf.where(is_even, progress, geometric))
    start = tf.where(is_even, restarts, (1 - longer**restarts) / (1 - longer))
    wave = 0.5 * higher**restarts * (1 + tf.cos(math.pi * ((progress - start) / longer**restarts)))
    return rate * ((1 - alpha) * wave + alpha)


def linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Any:
    """A cosine wave under a falling line."""
    rate, step, steps = _in_dtype_of_rate(learning_rate, global_step, decay_steps)
    progress = tf.minimum(step, steps) / steps
    wave = 0.5 * (1 + tf.cos(2 * math.pi * num_periods * progress))
    return rate * ((alpha + 1 - progress) * wave + beta)
