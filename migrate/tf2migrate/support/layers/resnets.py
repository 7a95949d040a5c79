"""slim's residual networks, with the variable names of its published checkpoints."""

import functools
from typing import Any, NamedTuple

import tensorflow as tf

from tf2migrate.support.layers.arg_scopes import arg_scope
from tf2migrate.support.layers.end_points import collect_named_outputs, convert_collection_to_dict
from tf2migrate.support.layers.slim import slim_batch_norm, slim_conv2d, slim_max_pool2d
from tf2migrate.support.variables.initializers import slim_variance_scaling_initializer
from tf2migrate.support.variables.regularizers import l2_regularizer
from tf2migrate.support.variables.store import store

_BARE = {"activation_fn": None, "normalizer_fn": None}


class ResnetBlock(NamedTuple):
    """A run of bottleneck units, of which only the last has the stride."""

    scope: str
    base_depth: int
    num_units: int
    stride: int
    preactivates: bool


def resnet_v1_block(scope: str, base_depth: int, num_units: int, stride: int) -> ResnetBlock:
    """Units that end with their ReLU."""
    return ResnetBlock(scope, base_depth, num_units, stride, False)


def resnet_v2_block(scope: str, base_depth: int, num_units: int, stride: int) -> ResnetBlock:
    """Units that start with batch norm and a ReLU."""
    return ResnetBlock(scope, base_depth, num_units, stride, True)


def resnet_arg_scope(
    weight_decay: Any = 0.0001,
    batch_norm_decay: Any = 0.997,
    batch_norm_epsilon: float = 1e-5,
    batch_norm_scale: bool = True,
) -> Any:
    """The defaults with which the published networks were trained."""
    norm = {"decay": batch_norm_decay, "epsilon": batch_norm_epsilon, "scale": batch_norm_scale}
    norm["updates_collections"] = "update_ops"
    with (
        arg_scope(
            [slim_conv2d],
            weights_regularizer=l2_regularizer(weight_decay),
            weights_initializer=slim_variance_scaling_initializer(),
            activation_fn=tf.nn.relu,
            normalizer_fn=slim_batch_norm,
            normalizer_params=norm,
        ),
        arg_scope([slim_batch_norm], **norm),
        arg_scope([slim_max_pool2d], padding="SAME") as scope,
    ):
        return scope


def subsample(inputs: Any, factor: int, scope: Any = None) -> Any:
    """Every `factor`th row and column."""
    return inputs if factor == 1 else slim_max_pool2d(inputs, 1, stride=factor, scope=scope)


def conv2d_same(
    inputs: Any, num_outputs: int, kernel_size: int, stride: int, rate: int = 1, scope: Any = None
) -> Any:
    """A convolution whose padding, unlike "SAME", does not depend on the input's size."""
    if stride > 1:
        total = (kernel_size - 1) * rate
        inputs = tf.pad(inputs, [[0, 0], *[[total // 2, total - total // 2]] * 2, [0, 0]])
    options = {"stride": stride, "rate": rate, "padding": "VALID" if stride > 1 else "SAME"}
    return slim_conv2d(inputs, num_outputs, kernel_size, scope=scope, **options)


def _bottleneck(x: Any, block: ResnetBlock, stride: int, rate: int, key: str) -> Any:
    """Three convolutions, added to a shortcut."""
    depth, inner = 4 * block.base_depth, x
    last = _BARE if block.preactivates else {"activation_fn": None}
    with store.variable_scope(None, f"bottleneck_v{1 + block.preactivates}") as own:
        if block.preactivates:
            inner = slim_batch_norm(x, activation_fn=tf.nn.relu, scope="preact")
        if x.shape[-1] == depth:
            shortcut = subsample(x, stride, "shortcut")
        else:
            shortcut = slim_conv2d(inner, depth, 1, stride=stride, scope="shortcut", **last)
        inner = slim_conv2d(inner, block.base_depth, 1, stride=1, scope="conv1")
        inner = conv2d_same(inner, block.base_depth, 3, stride, rate, "conv2")
        x = shortcut + slim_conv2d(inner, depth, 1, stride=1, scope="conv3", **last)
        return collect_named_outputs(key, own.name, x if block.preactivates else tf.nn.relu(x))


def _stack_blocks(x: Any, blocks: Any, reached: int, output_stride: int | None, key: str) -> Any:
    """Once the stride has reached `output_stride`, units dilate instead of striding."""
    rate = 1
    for block in blocks:
        with store.variable_scope(block.scope, "block") as own:
            for number, stride in enumerate([1] * (block.num_units - 1) + [block.stride], 1):
                with store.variable_scope(f"unit_{number}"):
                    if reached == output_stride:
                        x, rate = _bottleneck(x, block, 1, rate, key), rate * stride
                    else:
                        x, reached = _bottleneck(x, block, stride, 1, key), reached * stride
            x = collect_named_outputs(key, own.name, x)
    if output_stride not in (None, reached):
        raise ValueError(f"These blocks cannot have an output_stride of {output_stride}")
    return x


def _resnet(
    version: int,
    inputs: Any,
    blocks: Any,
    num_classes: int | None = None,
    is_training: Any = True,
    global_pool: bool = True,
    output_stride: int | None = None,
    include_root_block: bool = True,
    reuse: Any = None,
    scope: Any = None,
) -> tuple[Any, Any]:
    """The last layer's output, and those of all layers by their names."""
    x = tf.convert_to_tensor(inputs)
    with store.variable_scope(scope, f"resnet_v{version}", reuse=reuse) as own:
        key = own.original_name_scope + "_end_points"
        with (
            arg_scope([slim_conv2d], outputs_collections=key),
            arg_scope([slim_batch_norm], is_training=is_training),
        ):
            if include_root_block:
                with arg_scope([slim_conv2d], **(_BARE if version == 2 else {})):
                    x = conv2d_same(x, 64, 7, 2, scope="conv1")
                x = slim_max_pool2d(x, 3, stride=2, scope="pool1")
            x = _stack_blocks(x, blocks, 4 if include_root_block else 1, output_stride, key)
            if version == 2:
                x = slim_batch_norm(x, activation_fn=tf.nn.relu, scope="postnorm")
            if global_pool:
                x = tf.reduce_mean(x, [1, 2], keepdims=True)
            if num_classes is None:
                return x, convert_collection_to_dict(key)
            x = slim_conv2d(x, num_classes, 1, scope="logits", **_BARE)
            return x, convert_collection_to_dict(key) | {"predictions": tf.nn.softmax(x)}


def _published_resnet(
    version: int,
    layers: int,
    inputs: Any,
    num_classes: int | None = None,
    is_training: Any = True,
    global_pool: bool = True,
    output_stride: int | None = None,
    reuse: Any = None,
    scope: Any = "",
) -> tuple[Any, Any]:
    """A network of four blocks."""
    middle = {50: (4, 6), 101: (4, 23), 152: (8, 36), 200: (24, 36)}[layers]
    blocks = [
        ResnetBlock(f"block{number}", 32 << number, units, 2 if number < 4 else 1, version == 2)
        for number, units in enumerate((3, *middle, 3), 1)
    ]
    scope = f"resnet_v{version}_{layers}" if scope == "" else scope
    options = num_classes, is_training, global_pool, output_stride, True, reuse, scope
    return _resnet(version, inputs, blocks, *options)


resnet_v1 = functools.partial(_resnet, 1)
resnet_v2 = functools.partial(_resnet, 2)
resnet_v1_50 = functools.partial(_published_resnet, 1, 50)
resnet_v1_101 = functools.partial(_published_resnet, 1, 101)
resnet_v1_152 = functools.partial(_published_resnet, 1, 152)
resnet_v1_200 = functools.partial(_published_resnet, 1, 200)
resnet_v2_50 = functools.partial(_published_resnet, 2, 50)
resnet_v2_101 = functools.partial(_published_resnet, 2, 101)
resnet_v2_152 = functools.partial(_published_resnet, 2, 152)
resnet_v2_200 = functools.partial(_published_resnet, 2, 200)
