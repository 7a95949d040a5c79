"""Convolution and pooling layers, with the names and layout of `tf.layers`."""

from typing import Any

import tensorflow as tf

from tf2migrate.support.layers.layer_parts import Layer, _activated, _layer_scope, _weight
from tf2migrate.support.variables.store import store


def _per_axis(size: Any, x: Any) -> list[int]:
    """One size for each spatial axis of `x`, from a number or a sequence."""
    sizes = [int(n) for n in size] if hasattr(size, "__len__") else [int(size)] * (len(x.shape) - 2)
    if len(sizes) != len(x.shape) - 2:
        raise ValueError(f"the sizes {sizes} do not fit an input of shape {x.shape}")
    return sizes


def _channels_last(inputs: Any, data_format: str | None) -> tuple[Any, Any]:
    """`inputs` with the channels last, and a function that puts a result's channels back."""
    x = tf.convert_to_tensor(inputs)
    if not (data_format or "").lower().startswith(("channels_first", "nc")):
        return x, lambda y: y
    last = x.shape.rank - 1
    moved = tf.transpose(x, [0, *range(2, last + 1), 1])
    return moved, lambda y: tf.transpose(y, [0, last, *range(1, last)])


def _convolve(x: Any, kernel: Any, strides: Any, padding: str, rate: Any) -> Any:
    """Convolve along any number of axes."""
    strides, rate = _per_axis(strides, x), _per_axis(rate, x)
    if padding.lower() == "causal":
        x, padding = tf.pad(x, [[0, 0], [rate[0] * (kernel.shape[0] - 1), 0], [0, 0]]), "valid"
    return tf.nn.convolution(x, kernel, strides, padding.upper(), dilations=rate)


def _convolve_transposed(x: Any, kernel: Any, strides: Any, padding: str) -> Any:
    """Enlarge `x` by the transpose of a convolution."""
    strides, padding = _per_axis(strides, x), padding.upper()
    sizes = [tf.shape(x)[axis] if n is None else n for axis, n in enumerate(x.shape)]
    for axis, stride in enumerate(strides):
        overhang = max(kernel.shape[axis] - stride, 0) if padding == "VALID" else 0
        sizes[axis + 1] = sizes[axis + 1] * stride + overhang
    sizes[-1] = kernel.shape[-2]
    outputs = tf.nn.conv_transpose(x, kernel, tf.stack(sizes), strides, padding)
    return tf.ensure_shape(outputs, [None if tf.is_tensor(n) else n for n in sizes])


def _convolve_separably(
    x: Any, depthwise: Any, pointwise: Any, strides: Any, padding: str, rate: Any
) -> Any:
    """Convolve each channel alone, then mix the channels unless `pointwise` is None."""
    if x.shape.rank == 3:
        strides, rate = _per_axis(strides, x) * 2, [1, *_per_axis(rate, x)]
        planes = x[:, None], depthwise[None], pointwise[None]
        return _convolve_separably(*planes, strides, padding, rate)[:, 0]
    strides, rate = [1, *_per_axis(strides, x), 1], _per_axis(rate, x)
    x = tf.nn.depthwise_conv2d(x, depthwise, strides, padding.upper(), dilations=rate)
    return x if pointwise is None else tf.nn.conv2d(x, pointwise, 1, "VALID")


def conv2d(
    inputs: Any,
    filters: int,
    kernel_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str = "channels_last",
    dilation_rate: Any = 1,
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
    """A convolution along 1, 2 or 3 axes, as the input has, with a `kernel` and a `bias`."""
    x, restore = _channels_last(inputs, data_format)
    with _layer_scope(name, f"conv{x.shape.rank - 2}d", reuse):
        shape = [*_per_axis(kernel_size, x), x.shape[-1], int(filters)]
        kernel = _weight(
            "kernel", shape, x.dtype, kernel_initializer, kernel_regularizer, trainable
        )
        x = _convolve(x, kernel, strides, padding, dilation_rate)
        if use_bias:
            bias = _weight(
                "bias", shape[-1:], x.dtype, bias_initializer, bias_regularizer, trainable
            )
            x = tf.nn.bias_add(x, bias)
        return _activated(restore(x), activation)


conv1d = conv2d
conv3d = conv2d


class Conv2D(Layer):
    """`conv2d` as an object, whose calls share one kernel and bias."""

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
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
        self._geometry = filters, kernel_size, strides, padding, data_format, dilation_rate
        self._options = activation, use_bias, kernel_initializer, bias_initializer
        self._regularizers = kernel_regularizer, bias_regularizer

    def call(self, inputs: Any) -> Any:
        arguments = *self._geometry, *self._options, *self._regularizers
        return conv2d(inputs, *arguments, trainable=self.trainable, name=store.get_variable_scope())


class Conv1D(Conv2D):
    """`conv1d` as an object, whose calls share one kernel and bias."""


def conv2d_transpose(
    inputs: Any,
    filters: int,
    kernel_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str = "channels_last",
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
    """A transposed convolution, with a `kernel` and a `bias`."""
    x, restore = _channels_last(inputs, data_format)
    with _layer_scope(name, f"conv{x.shape.rank - 2}d_transpose", reuse):
        shape = [*_per_axis(kernel_size, x), int(filters), x.shape[-1]]
        kernel = _weight(
            "kernel", shape, x.dtype, kernel_initializer, kernel_regularizer, trainable
        )
        x = _convolve_transposed(x, kernel, strides, padding)
        if use_bias:
            x += _weight(
                "bias", x.shape[-1:], x.dtype, bias_initializer, bias_regularizer, trainable
            )
        return _activated(restore(x), activation)


conv3d_transpose = conv2d_transpose


def separable_conv2d(
    inputs: Any,
    filters: int,
    kernel_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str = "channels_last",
    dilation_rate: Any = 1,
    depth_multiplier: int = 1,
    activation: Any = None,
    use_bias: bool = True,
    depthwise_initializer: Any = None,
    pointwise_initializer: Any = None,
    bias_initializer: Any = tf.zeros,
    depthwise_regularizer: Any = None,
    pointwise_regularizer: Any = None,
    bias_regularizer: Any = None,
    *,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
) -> Any:
    """A convolution with a `depthwise_kernel`, a `pointwise_kernel` and a `bias`."""
    x, restore = _channels_last(inputs, data_format)
    with _layer_scope(name, f"separable_conv{x.shape.rank - 2}d", reuse):
        shape = [*_per_axis(kernel_size, x), x.shape[-1], depth_multiplier]
        options = depthwise_initializer, depthwise_regularizer, trainable
        depthwise = _weight("depthwise_kernel", shape, x.dtype, *options)
        shape = [*_per_axis(1, x), x.shape[-1] * depth_multiplier, int(filters)]
        options = pointwise_initializer, pointwise_regularizer, trainable
        pointwise = _weight("pointwise_kernel", shape, x.dtype, *options)
        x = _convolve_separably(x, depthwise, pointwise, strides, padding, dilation_rate)
        if use_bias:
            x += _weight("bias", shape[-1:], x.dtype, bias_initializer, bias_regularizer, trainable)
        return _activated(restore(x), activation)


separable_conv1d = separable_conv2d


def max_pooling(
    inputs: Any,
    pool_size: Any,
    strides: Any,
    padding: str = "valid",
    data_format: str = "channels_last",
    name: str | None = None,
) -> Any:
    """The largest value of each window, along 1, 2 or 3 axes."""
    x, restore = _channels_last(inputs, data_format)
    window, strides = _per_axis(pool_size, x), _per_axis(strides or pool_size, x)
    return restore(tf.nn.max_pool(x, window, strides, padding.upper()))


def average_pooling(
    inputs: Any,
    pool_size: Any,
    strides: Any,
    padding: str = "valid",
    data_format: str = "channels_last",
    name: str | None = None,
) -> Any:
    """The mean of each window, along 1, 2 or 3 axes."""
    x, restore = _channels_last(inputs, data_format)
    window, strides = _per_axis(pool_size, x), _per_axis(strides or pool_size, x)
    return restore(tf.nn.avg_pool(x, window, strides, padding.upper()))
