"""Dense layers, dropout and flattening, with the names and layout of `tf.layers`."""

import math
from typing import Any

import tensorflow as tf

from tf2migrate.support.layers.layer_parts import Layer, _activated, _layer_scope, _weight, _when
from tf2migrate.support.runtime.steps import use_own_random_stream


def _project(inputs: Any, kernel: Any) -> Any:
    """Multiply the last axis of `inputs` by a matrix."""
    if inputs.shape.rank == 2:
        return tf.matmul(inputs, kernel)
    return tf.tensordot(inputs, kernel, [[inputs.shape.rank - 1], [0]])


def dense(
    inputs: Any,
    units: int,
    activation: Any = None,
    use_bias: bool = True,
    kernel_initializer: Any = None,
    bias_initializer: Any = tf.zeros,
    kernel_regularizer: Any = None,
    bias_regularizer: Any = None,
    *,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
) -> Any:
    """A fully connected layer, with the variables `kernel` and `bias`."""
    x = tf.convert_to_tensor(inputs)
    with _layer_scope(name, "dense", reuse):
        shape = [x.shape[-1], int(units)]
        kernel = _weight(
            "kernel", shape, x.dtype, kernel_initializer, kernel_regularizer, trainable
        )
        x = _project(x, kernel)
        if use_bias:
            x += _weight("bias", shape[1:], x.dtype, bias_initializer, bias_regularizer, trainable)
        return _activated(x, activation)


class Dense(Layer):
    """`dense` as an object, whose calls share one `kernel` and `bias`."""

    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = tf.zeros,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        *,
        trainable: bool = True,
        name: str | None = None,
        dtype: Any = None,
        _reuse: Any = None,
        _scope: Any = None,
    ) -> None:
        super().__init__(trainable, name, dtype, _reuse=_reuse, _scope=_scope)
        self.units, self.activation, self.use_bias = int(units), activation, use_bias
        self._kernel_options = kernel_initializer, kernel_regularizer
        self._bias_options = bias_initializer, bias_regularizer

    def build(self, input_shape: Any) -> None:
        shape = [input_shape[-1], self.units]
        self.kernel = self.add_variable("kernel", shape, None, *self._kernel_options)
        self.bias = None
        if self.use_bias:
            self.bias = self.add_variable("bias", shape[1:], None, *self._bias_options)

    def call(self, inputs: Any) -> Any:
        outputs = _project(inputs, self.kernel)
        return _activated(outputs + self.bias if self.use_bias else outputs, self.activation)


def dropout(
    inputs: Any,
    rate: Any = 0.5,
    noise_shape: Any = None,
    seed: int | None = None,
    training: Any = False,
    name: str | None = None,
) -> Any:
    """Dropout while `training`, which may be a tensor; otherwise the inputs as they are."""
    x = tf.convert_to_tensor(inputs)
    if isinstance(noise_shape, list | tuple):
        noise_shape = [tf.shape(x)[i] if n is None else n for i, n in enumerate(noise_shape)]

    def drop() -> Any:
        if tf.is_symbolic_tensor(training) and seed is None:
            use_own_random_stream()  # Each branch of a cond would start from the same seed.
        return tf.nn.dropout(x, rate, noise_shape, seed)

    return _when(training, drop, lambda: x)


def flatten(inputs: Any, name: str | None = None) -> Any:
    """Merge all axes but the first."""
    x = tf.convert_to_tensor(inputs)
    if x.shape[1:].is_fully_defined():
        return tf.reshape(x, [-1, math.prod(x.shape[1:])])
    return tf.reshape(x, [tf.shape(x)[0], -1])
