"""Layers with slim's defaults (a ReLU, "SAME" padding) and its names for their variables."""

from typing import Any

import tensorflow as tf

from tf2migrate.support.layers.arg_scopes import add_arg_scope
from tf2migrate.support.layers.convolutions import (
    _channels_last,
    _convolve,
    _convolve_separably,
    _convolve_transposed,
    _per_axis,
    average_pooling,
    max_pooling,
)
from tf2migrate.support.layers.end_points import _in_collections, _keys_for, collect_named_outputs
from tf2migrate.support.layers.layer_parts import _activated
from tf2migrate.support.layers.layers import _project, dropout, flatten
from tf2migrate.support.layers.normalization import _batch_norm, _weight_dtype, moments
from tf2migrate.support.layers.slim_parts import _bias_or_normalize, _model_weight
from tf2migrate.support.runtime.memory import once
from tf2migrate.support.variables.initializers import xavier_initializer
from tf2migrate.support.variables.store import store

# What slim's layers start their weights from.
_XAVIER = xavier_initializer()


@add_arg_scope
def fully_connected(
    inputs: Any,
    num_outputs: int,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = tf.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    *,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    """A fully connected layer, followed by a ReLU unless told otherwise."""
    x = tf.convert_to_tensor(inputs)
    with store.variable_scope(scope, "fully_connected", reuse=reuse) as own:
        shape = [x.shape[-1], num_outputs]
        weights = _model_weight(
            "weights",
            shape,
            x.dtype,
            weights_initializer,
            weights_regularizer,
            trainable,
            variables_collections,
        )
        x = _project(x, weights)
        x = _bias_or_normalize(
            x,
            None,
            normalizer_fn,
            normalizer_params,
            biases_initializer,
            biases_regularizer,
            trainable,
            variables_collections,
        )
        x = _activated(x, activation_fn)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own.name, x)
        return x


@add_arg_scope
def slim_conv2d(
    inputs: Any,
    num_outputs: int,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str | None = None,
    rate: Any = 1,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = tf.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    *,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    """A padded convolution, followed by a ReLU unless told otherwise."""
    x, restore = _channels_last(inputs, data_format)
    with store.variable_scope(scope, "Conv", reuse=reuse) as own:
        shape = [*_per_axis(kernel_size, x), x.shape[-1], int(num_outputs)]
        weights = _model_weight(
            "weights",
            shape,
            x.dtype,
            weights_initializer,
            weights_regularizer,
            trainable,
            variables_collections,
        )
        x = _convolve(x, weights, stride, padding, rate)
        x = _bias_or_normalize(
            x,
            restore,
            normalizer_fn,
            normalizer_params,
            biases_initializer,
            biases_regularizer,
            trainable,
            variables_collections,
        )
        x = _activated(x, activation_fn)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own.name, x)
        return x


# The same layer for other ranks, each with `arg_scope` defaults of its own.
slim_conv1d = add_arg_scope(vars(slim_conv2d)["__wrapped__"])
slim_convolution = add_arg_scope(vars(slim_conv2d)["__wrapped__"])
slim_conv3d = add_arg_scope(vars(slim_conv2d)["__wrapped__"])


@add_arg_scope
def slim_conv2d_transpose(
    inputs: Any,
    num_outputs: int,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = tf.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    *,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    """A transposed convolution, followed by a ReLU unless told otherwise."""
    x, restore = _channels_last(inputs, data_format)
    with store.variable_scope(scope, f"Conv{x.shape.rank - 2}d_transpose", reuse=reuse) as own:
        shape = [*_per_axis(kernel_size, x), int(num_outputs), x.shape[-1]]
        weights = _model_weight(
            "weights",
            shape,
            x.dtype,
            weights_initializer,
            weights_regularizer,
            trainable,
            variables_collections,
        )
        x = _convolve_transposed(x, weights, stride, padding)
        x = _bias_or_normalize(
            x,
            restore,
            normalizer_fn,
            normalizer_params,
            biases_initializer,
            biases_regularizer,
            trainable,
            variables_collections,
        )
        x = _activated(x, activation_fn)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own.name, x)
        return x


@add_arg_scope
def slim_separable_conv2d(
    inputs: Any,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: int = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Any = 1,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    pointwise_initializer: Any = None,
    weights_regularizer: Any = None,
    biases_initializer: Any = tf.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    *,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    """A depthwise convolution, then a pointwise one unless `num_outputs` is None."""
    x, restore = _channels_last(inputs, data_format)
    with store.variable_scope(scope, "SeparableConv2d", reuse=reuse) as own:
        shape = [*_per_axis(kernel_size, x), x.shape[-1], int(depth_multiplier)]
        depthwise = _model_weight(
            "depthwise_weights", shape, x.dtype, weights_initializer, weights_regularizer, trainable
        )
        pointwise = None
        if num_outputs is not None:
            shape = [1, 1, shape[-2] * shape[-1], int(num_outputs)]
            start = pointwise_initializer or weights_initializer
            pointwise = _model_weight(
                "pointwise_weights", shape, x.dtype, start, weights_regularizer, trainable
            )
        x = _convolve_separably(x, depthwise, pointwise, stride, padding, rate)
        x = _bias_or_normalize(
            x,
            restore,
            normalizer_fn,
            normalizer_params,
            biases_initializer,
            biases_regularizer,
            trainable,
        )
        x = _activated(x, activation_fn)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own.name, x)
        return x


def _pool_name(kind: str, inputs: Any) -> str:
    return f"{kind}Pool{3 if tf.convert_to_tensor(inputs).shape.rank == 5 else 2}D"


@add_arg_scope
def slim_max_pool2d(
    inputs: Any,
    kernel_size: Any,
    stride: Any = 2,
    padding: str = "VALID",
    data_format: str = "NHWC",
    *,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Any:
    """Max pooling whose stride is 2 by default, whatever the window."""
    with store.name_scope(scope, _pool_name("Max", inputs)) as own:
        outputs = max_pooling(inputs, kernel_size, stride, padding, data_format)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own, outputs)
        return outputs


@add_arg_scope
def slim_avg_pool2d(
    inputs: Any,
    kernel_size: Any,
    stride: Any = 2,
    padding: str = "VALID",
    data_format: str = "NHWC",
    *,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Any:
    """Average pooling whose stride is 2 by default, whatever the window."""
    with store.name_scope(scope, _pool_name("Avg", inputs)) as own:
        outputs = average_pooling(inputs, kernel_size, stride, padding, data_format)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own, outputs)
        return outputs


slim_max_pool3d = add_arg_scope(vars(slim_max_pool2d)["__wrapped__"])
slim_avg_pool3d = add_arg_scope(vars(slim_avg_pool2d)["__wrapped__"])
slim_conv3d_transpose = add_arg_scope(vars(slim_conv2d_transpose)["__wrapped__"])


@add_arg_scope
def slim_batch_norm(
    inputs: Any,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Any = None,
    param_initializers: Any = None,
    param_regularizers: Any = None,
    updates_collections: Any = "update_ops",
    is_training: Any = True,
    reuse: Any = None,
    *,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
) -> Any:
    """Batch normalization, training by default. `updates_collections=None` updates at once."""
    x = tf.convert_to_tensor(inputs)
    axis = 1 if data_format == "NCHW" else x.shape.rank - 1
    fused = fused in (None, True) and x.shape.rank in (2, 4)
    # slim had an older code path, which differs in order, regularizers and frozen layers.
    older = updates_collections != "update_ops" or (fused and x.shape.rank == 2)
    if zero_debias_moving_mean:
        older = True
    learned = ([("gamma", tf.ones)] if scale else []) + ([("beta", tf.zeros)] if center else [])
    moving = [("moving_mean", tf.zeros), ("moving_variance", tf.ones)]
    collections = None if updates_collections is None else tf.nest.flatten(updates_collections)
    with store.variable_scope(scope, "BatchNorm", reuse=reuse) as own:
        weights, dtype = {}, x.dtype if older and not fused else _weight_dtype(x)
        for key, start in (learned[::-1] if older else learned) + moving:
            if param_initializers:
                start = param_initializers.get(key, start)
            learns = trainable and key in ("beta", "gamma")
            if variables_collections:
                learns = learns or "trainable_variables" in _keys_for(variables_collections, key)
            penalty = (
                param_regularizers.get(key) if param_regularizers and (fused or not older) else None
            )
            weights[key] = _model_weight(key, [x.shape[axis]], dtype, start, penalty, learns)
        if variables_collections:
            for key in weights if older else sorted(weights, key=lambda key: (key[0] != "m", key)):
                _in_collections(weights[key], variables_collections, key)
        if zero_debias_moving_mean and once(lambda: tf.is_tensor(is_training) or is_training):
            with store.variable_scope(weights["moving_mean"].name.partition(":")[0]):
                for key, shape in (("biased", [x.shape[axis]]), ("local_step", [])):
                    weights[key] = store.get_variable(key, shape, dtype, tf.zeros, trainable=False)
        if not (trainable or older):
            collections = []
        x = _batch_norm(x, axis, weights, decay, epsilon, fused, is_training, collections)
        x = _activated(x, activation_fn)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own.name, x)
        return x


@add_arg_scope
def layer_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    *,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> Any:
    """Normalize each example, by default over all its axes and not just the last."""
    x = tf.convert_to_tensor(inputs)
    with store.variable_scope(scope, "LayerNorm", reuse=reuse) as own:
        shape = x.shape[begin_params_axis:]
        beta = _model_weight("beta", shape, x.dtype, tf.zeros, None, trainable) if center else None
        gamma = _model_weight("gamma", shape, x.dtype, tf.ones, None, trainable) if scale else None
        mean, variance = moments(x, list(range(len(x.shape)))[begin_norm_axis:], keepdims=True)
        epsilon = 1e-3 if x.dtype == tf.float16 else 1e-12
        x = tf.nn.batch_normalization(x, mean, variance, beta, gamma, epsilon)
        x = _activated(x, activation_fn)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own.name, x)
        return x


@add_arg_scope
def instance_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    *,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    """Normalize each channel of each example. The channels come last."""
    x, starts = tf.convert_to_tensor(inputs), param_initializers or {}

    def weight(name: str, default: Any) -> Any:
        start = starts.get(name, default)
        return _model_weight(name, x.shape[-1:], x.dtype, start, None, trainable)

    with store.variable_scope(scope, "InstanceNorm", reuse=reuse) as own:
        beta = weight("beta", tf.zeros) if center else None
        gamma = weight("gamma", tf.ones) if scale else None
        mean, variance = moments(x, list(range(1, len(x.shape) - 1)), keepdims=True)
        x = tf.nn.batch_normalization(x, mean, variance, beta, gamma, epsilon)
        x = _activated(x, activation_fn)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own.name, x)
        return x


@add_arg_scope
def slim_dropout(
    inputs: Any,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    *,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: int | None = None,
) -> Any:
    """Dropout that is on by default, given the share to keep."""
    with store.variable_scope(scope, "Dropout") as own:
        outputs = dropout(inputs, 1 - keep_prob, noise_shape, seed, is_training)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own.name, outputs)
        return outputs


@add_arg_scope
def slim_flatten(inputs: Any, *, outputs_collections: Any = None, scope: str | None = None) -> Any:
    """Merge all axes but the first."""
    with store.name_scope(scope, "Flatten") as own:
        outputs = flatten(inputs)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own, outputs)
        return outputs


@add_arg_scope
def slim_softmax(logits: Any, scope: str | None = None) -> Any:
    """Softmax over the last axis."""
    return tf.nn.softmax(logits)


@add_arg_scope
def one_hot_encoding(
    labels: Any,
    num_classes: Any,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    *,
    outputs_collections: Any = None,
    scope: Any = None,
) -> Any:
    """One-hot rows for integer labels."""
    with store.name_scope(scope, "OneHotEncoding") as own:
        outputs = tf.one_hot(labels, num_classes, on_value, off_value)
        if outputs_collections:
            collect_named_outputs(outputs_collections, own, outputs)
        return outputs
