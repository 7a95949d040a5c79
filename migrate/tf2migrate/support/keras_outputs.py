"""Computes inner outputs of a Keras model."""

import functools
from typing import Any

import tensorflow as tf


def model_up_to(model: Any, output: Any) -> Any:
    """A function from the model's input to the value of a layer's `.output`, as in prediction."""
    return functools.partial(tf.keras.Model(model.inputs[0], output), training=False)
