"""Functions of Keras 2.2.4 that tf-keras lacks, or computes otherwise."""

from typing import Any

import tensorflow as tf

from tf2migrate.bridge.parts.libraries import keras_api
from tf2migrate.bridge.parts.namespaces import private


def int_shape(x: Any) -> Any:
    """The shape that the layers declared, where TensorFlow does not know it."""
    return getattr(x, "_keras_shape", None) or keras_api.backend.int_shape(x)


def image_dim_ordering() -> str:
    return "th" if keras_api.backend.image_data_format() == "channels_first" else "tf"


def set_image_dim_ordering(dim_ordering: str) -> None:
    formats = {"th": "channels_first", "tf": "channels_last"}
    keras_api.backend.set_image_data_format(formats.get(dim_ordering, dim_ordering))


def normalize_data_format(value: str | None) -> str:
    chosen = (value or keras_api.backend.image_data_format()).lower()
    if chosen not in ("channels_first", "channels_last"):
        raise ValueError(f"Unknown data_format: {value}")
    return chosen


def backend_slice(x: Any, start: Any, size: Any) -> Any:
    return tf.slice(x, start, size)


def batch_dot(x: Any, y: Any, axes: Any = None) -> Any:
    """A matrix product over the last two axes, with every other axis as a batch."""
    x_rank, y_rank = len(x.shape), len(y.shape)
    axes = (x_rank - 1, y_rank - 2) if axes is None else axes
    x_axis, y_axis = (axes, axes) if isinstance(axes, int) else axes
    rank, padding = max(x_rank, y_rank), abs(x_rank - y_rank)
    x, y = (part[(..., *[None] * (rank - len(part.shape)))] for part in (x, y))
    if rank == 2:
        return tf.reduce_sum((x if x_axis == y_axis else tf.transpose(x)) * y, y_axis)[:, None]
    product = tf.matmul(x, y, adjoint_a=x_axis != rank - 1, adjoint_b=y_axis == rank - 1)
    if padding:
        first = x_rank + y_rank - 3 if x_rank > y_rank else x_rank - 1
        product = tf.squeeze(product, list(range(first, first + padding)))
    return product[:, None] if len(product.shape) == 1 else product


def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Any:
    if not from_logits:
        margin = tf.constant(keras_api.backend.epsilon(), output.dtype.base_dtype)
        chance = tf.clip_by_value(output, margin, 1 - margin)
        output = tf.math.log(chance / (1 - chance))
    return tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(target, output.dtype), output)


def moving_average_update(x: Any, value: Any, momentum: float) -> Any:
    """The average forgets its initial value at the first update."""
    return private("training.moving_averages").assign_moving_average(x, value, momentum, True)
