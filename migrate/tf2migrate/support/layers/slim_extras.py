"""slim's variables, embeddings and repeated layers."""

from typing import Any

import tensorflow as tf

from tf2migrate.support.layers.arg_scopes import add_arg_scope
from tf2migrate.support.layers.convolutions import _per_axis
from tf2migrate.support.layers.layer_parts import _activated
from tf2migrate.support.layers.normalization import moments
from tf2migrate.support.layers.slim import _XAVIER
from tf2migrate.support.layers.slim_parts import _on_model_device
from tf2migrate.support.variables.store import store


@add_arg_scope
def slim_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
) -> Any:
    """`store.get_variable`, open to `arg_scope`."""
    return store.get_variable(name, shape, dtype, initializer, regularizer, trainable, collections)


@add_arg_scope
def model_variable(
    name: str,
    shape: Any = None,
    dtype: Any = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
) -> Any:
    """A variable that is also listed in "model_variables"."""
    keys = [*(collections or []), "variables", "model_variables"]
    return store.get_variable(name, shape, dtype, initializer, regularizer, trainable, keys)


def _own_variable(name: str, *options: Any) -> Any:
    """A model variable of a layer, whose own arguments overrule those of an `arg_scope`."""
    # if-used: model_variable
    with _on_model_device():
        return store.get_variable(name, *options, collections=["variables", "model_variables"])  # type: ignore[misc]


def slim_get_variables(
    scope: Any = None, suffix: str | None = None, collection: str = "variables"
) -> list[Any]:
    """The variables whose names start with `scope` and end with `suffix`."""
    pattern = getattr(scope, "name", scope) or ""
    if suffix is not None:
        pattern += ".*" + suffix + ("" if ":" in suffix else ":")
    return store.get_collection(collection, pattern)


def get_variables_by_suffix(suffix: str, scope: Any = None) -> list[Any]:
    """The variables whose names end with `suffix`."""
    return slim_get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[Any]:
    """The variables that have this name inside their scopes."""
    return slim_get_variables(scope, f"/{given_name}:|^{given_name}:")


def moving_average_variables(scope: str | None = None) -> list[Any]:
    """The variables of which a moving average is kept."""
    return store.get_collection("moving_average_variables", scope)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    """The variables of slim's layers."""
    return slim_get_variables(scope, suffix, "model_variables")


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    """The variables that optimizers train by default."""
    return slim_get_variables(scope, suffix, "trainable_variables")


def get_local_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    """The variables that checkpoints leave out."""
    return slim_get_variables(scope, suffix, "local_variables")


def analyze_vars(variables: Any, print_info: bool = False) -> tuple[int, int]:
    """How many numbers and bytes the variables hold; `print_info` lists each one."""
    rule = "-" * 9
    lines, numbers, space = [rule, "Variables: name (type shape) [size]", rule], 0, 0
    for variable in variables:
        count, shape = variable.shape.num_elements(), "x".join(map(str, variable.shape))
        size = count * variable.dtype.size
        numbers, space = numbers + count, space + size
        lines.append(
            f"{variable.name} ({variable.dtype.name}_ref {shape}) [{count}, bytes: {size}]"
        )
    lines += [f"Total size of variables: {numbers}", f"Total bytes of variables: {space}"]
    if print_info:
        print("\n".join(lines))
    return numbers, space


def get_variables_to_restore(include: Any = None, exclude: Any = None) -> list[Any]:
    """The variables under the `include` scopes (by default all) but not under `exclude`."""
    unwanted = {v.ref() for scope in exclude or [] for v in slim_get_variables(scope)}
    scopes = [None] if include is None else include
    return [v for scope in scopes for v in slim_get_variables(scope) if v.ref() not in unwanted]


@add_arg_scope
def slim_bias_add(
    inputs: Any,
    activation_fn: Any = None,
    initializer: Any = tf.zeros,
    regularizer: Any = None,
    reuse: Any = None,
    *,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    """Add learned `biases` along the last axis."""
    x = tf.convert_to_tensor(inputs)
    with store.variable_scope(scope, "BiasAdd", reuse=reuse):
        biases = _own_variable("biases", x.shape[-1:], x.dtype, initializer, regularizer, trainable)
        return _activated(tf.nn.bias_add(x, biases), activation_fn)


@add_arg_scope
def slim_conv2d_in_plane(
    inputs: Any,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = tf.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    *,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    """Convolves each channel by itself, all with the same kernel."""
    x = tf.convert_to_tensor(inputs)
    with store.variable_scope(scope, "ConvInPlane", reuse=reuse):
        shape = [*_per_axis(kernel_size, x), 1, 1]
        options = weights_initializer, weights_regularizer, trainable
        kernel = _own_variable("weights", shape, x.dtype, *options)
        each = tf.repeat(kernel, x.shape[-1], axis=2)
        x = tf.nn.depthwise_conv2d(x, each, [1, *_per_axis(stride, x), 1], padding)
        if normalizer_fn:
            x = normalizer_fn(x, **(normalizer_params or {}))
        elif biases_initializer is not None:
            options = biases_initializer, biases_regularizer, trainable
            x = tf.nn.bias_add(x, _own_variable("biases", x.shape[-1:], x.dtype, *options))
        return _activated(x, activation_fn)


@add_arg_scope
def group_norm(
    inputs: Any,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Any = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    *,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    """Normalize each group of neighbouring channels of each example."""
    x, starts = tf.convert_to_tensor(inputs), param_initializers or {}
    axis, *others = (each % x.shape.rank for each in (channels_axis, *reduction_axes))
    sizes = [size or tf.shape(x)[index] for index, size in enumerate(x.shape)]
    grouped = tf.reshape(x, [*sizes[:axis], groups, sizes[axis] // groups, *sizes[axis + 1 :]])
    axes = [axis + 1, *(each + (each > axis) for each in others)]
    mean, variance = moments(grouped, axes, keepdims=True)
    y = tf.reshape((grouped - mean) * tf.math.rsqrt(variance + epsilon), sizes)

    def weight(name: str, default: Any) -> Any:
        start = starts.get(name, default)
        made = _own_variable(name, [sizes[axis]], x.dtype, start, None, trainable)
        return tf.reshape(made, [-1] + [1] * (x.shape.rank - 1 - axis))

    with store.variable_scope(scope, "GroupNorm", reuse=reuse):
        beta = weight("beta", tf.zeros) if center else 0.0
        return _activated((y * weight("gamma", tf.ones) if scale else y) + beta, activation_fn)


def embed_sequence(
    ids: Any,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    *,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Any:
    """Look `ids` up in a learned table, `embeddings`."""
    with store.variable_scope(scope, "EmbedSequence", reuse=reuse):
        shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
        table = _own_variable("embeddings", shape, tf.float32, initializer, regularizer, trainable)
        return tf.nn.embedding_lookup(table, ids)


def _chain(x: Any, layer: Any, arguments: Any, default_name: str, kwargs: dict[str, Any]) -> Any:
    """Apply `layer` once for each list of arguments, in scopes numbered from 1."""
    scope = kwargs.pop("scope", None)
    own = getattr(getattr(layer, "func", layer), "__name__", default_name.lower())
    # Unnamed scopes are called after the function, by the name that it had in slim.
    own = own.removeprefix("slim_").replace("conv2d", "convolution2d") if "slim_" in own else own
    with store.variable_scope(scope, default_name):
        for number, args in enumerate(arguments, 1):
            x = layer(x, *args, scope=f"{scope or own}_{number}", **kwargs)
    return x


def slim_repeat(inputs: Any, repetitions: int, layer: Any, *args: Any, **kwargs: Any) -> Any:
    """Apply `layer` several times, each with variables of its own."""
    return _chain(inputs, layer, [args] * repetitions, "Repeat", kwargs)


def slim_stack(inputs: Any, layer: Any, stack_args: Any, **kwargs: Any) -> Any:
    """Apply `layer` once for each item of `stack_args`."""
    arguments = [args if isinstance(args, list | tuple) else [args] for args in stack_args]
    return _chain(inputs, layer, arguments, "Stack", kwargs)
