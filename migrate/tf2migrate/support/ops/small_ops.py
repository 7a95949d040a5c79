"""Ops that TF2 removed, or whose namesakes compute something else."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """Like tf.where, except that a vector condition picks whole rows."""
    if x is None and y is None:
        return tf.where(condition, name=name)
    rank = tf.convert_to_tensor(condition).shape.rank
    is_scalar = any(isinstance(branch, int | float) for branch in (x, y))
    if is_scalar or rank not in (1, None):
        return tf.where(condition, x, y, name)
    return tf.raw_ops.Select(condition=condition, x=x, y=y, name=name)


def div(x: Any, y: Any, name: str | None = None) -> Any:
    """Python 2's division: integers round down."""
    x = tf.convert_to_tensor(x)
    divide = tf.math.floordiv if x.dtype.is_integer else tf.realdiv
    return divide(x, tf.convert_to_tensor(y, x.dtype), name=name)


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Any:
    """matmul(x, weights) + biases"""
    return tf.nn.bias_add(tf.matmul(x, weights), biases, name=name)


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> Any:
    """relu(matmul(x, weights) + biases)"""
    return tf.nn.relu(xw_plus_b(x, weights, biases), name=name)


def smart_cond(
    pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = None
) -> Any:
    """tf.cond, except that a predicate known in advance calls only its own branch."""
    known = tf.get_static_value(pred) if tf.is_tensor(pred) else pred
    if known is None or isinstance(pred, tf.Variable):
        return tf.cond(pred, true_fn, false_fn, name=name)
    return true_fn() if known else false_fn()


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Any:
    """A tensor of `default_value`, with `sparse_values` at the indices."""
    return tf.raw_ops.SparseToDense(
        sparse_indices=sparse_indices,
        output_shape=output_shape,
        sparse_values=sparse_values,
        default_value=default_value,
        validate_indices=validate_indices,
        name=name,
    )


def batch_gather(params: Any, indices: Any, name: str | None = None) -> Any:
    """Gather along the last axis of `indices`; its other axes are batch axes."""
    indices = tf.convert_to_tensor(indices)
    return tf.gather(params, indices, batch_dims=indices.shape.rank - 1, name=name)


def setdiff1d(x: Any, y: Any, index_dtype: Any = tf.int32, name: str | None = None) -> Any:
    """The values of `x` that are not in `y`, and their positions."""
    return tf.raw_ops.ListDiff(x=x, y=y, out_idx=index_dtype, name=name)


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> Any:
    """The normalized images, and the batch's mean and unbiased variance."""
    known = {"mean": [] if mean is None else mean, "variance": [] if variance is None else variance}
    options = {"epsilon": max(epsilon, 1.001e-5), "data_format": data_format, "name": name}
    return tf.raw_ops.FusedBatchNormV3(
        x=x, scale=scale, offset=offset, is_training=is_training, **known, **options
    )[:3]


def print_values(
    input_: Any,
    data: Any,
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Any:
    """`input_` unchanged. Computing it prints `data` to standard error."""
    options = {"message": message, "first_n": first_n, "summarize": summarize}
    return tf.raw_ops.Print(input=input_, data=list(data), name=name, **options)


def _rows_for(ref: Any, indices: Any, updates: Any) -> tuple[Any, Any]:
    """Indices into the first axis, and their updates, in the form that the nd ops take."""
    indices = tf.convert_to_tensor(indices)
    shape = tf.concat([tf.shape(indices), tf.shape(ref)[1:]], 0)
    return indices[..., None], tf.broadcast_to(tf.convert_to_tensor(updates, ref.dtype), shape)


def _written(ref: Any, value: Any) -> Any:
    """Store the value, and return it rather than the variable, which would cut the gradient."""
    ref.assign(value)
    return value


def scatter_nd_update_with_gradient(
    ref: Any, indices: Any, updates: Any, use_locking: bool = True, name: str | None = None
) -> Any:
    """Write slices and return the new value. Of repeats, the last wins and has the gradient."""
    indices = tf.cast(indices, tf.int64)
    depth, shape = tf.shape(indices)[-1], tf.shape(ref, tf.int64)
    indices = tf.reshape(indices, [-1, depth])
    updates = tf.convert_to_tensor(updates, ref.dtype)
    updates = tf.reshape(updates, tf.concat([tf.shape(indices, tf.int64)[:1], shape[depth:]], 0))
    strides = tf.math.cumprod(shape[:depth], exclusive=True, reverse=True)
    targets, groups = tf.unique(tf.reduce_sum(indices * strides, 1))
    last = tf.math.unsorted_segment_max(tf.range(tf.size(groups)), groups, tf.size(targets))
    winners = tf.gather(indices, last), tf.gather_nd(updates, last[:, None])
    return _written(ref, tf.tensor_scatter_nd_update(ref, *winners))


def scatter_nd_add_with_gradient(
    ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Any:
    """Add to slices of a variable and return its new value, with a gradient to `updates`."""
    return _written(ref, tf.tensor_scatter_nd_add(ref, indices, updates))


def scatter_nd_sub_with_gradient(
    ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Any:
    """Subtract from slices of a variable and return its new value, with a gradient to `updates`."""
    return _written(ref, tf.tensor_scatter_nd_sub(ref, indices, updates))


def scatter_update_with_gradient(
    ref: Any, indices: Any, updates: Any, use_locking: bool = True, name: str | None = None
) -> Any:
    """Write rows and return the new value. Of repeats, the last wins and has the gradient."""
    return scatter_nd_update_with_gradient(ref, *_rows_for(ref, indices, updates))


def scatter_add_with_gradient(
    ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Any:
    """Add to rows of a variable and return its new value, with a gradient to `updates`."""
    return scatter_nd_add_with_gradient(ref, *_rows_for(ref, indices, updates))


def scatter_sub_with_gradient(
    ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Any:
    """Subtract from rows of a variable and return its new value, with a gradient to `updates`."""
    return scatter_nd_sub_with_gradient(ref, *_rows_for(ref, indices, updates))


def string_split(
    source: Any, sep: Any = None, skip_empty: bool = True, delimiter: Any = None
) -> Any:
    """A sparse tensor of tokens. Each character of the separator splits; none splits all bytes."""
    separator = next((given for given in (sep, delimiter) if given is not None), " ")
    parts = tf.raw_ops.StringSplit(input=source, delimiter=separator, skip_empty=skip_empty)
    return tf.SparseTensor(*parts)


def tf_record_iterator(path: Any, options: Any = None) -> Any:
    """The records of a file, as bytes."""
    compression = tf.io.TFRecordOptions.get_compression_type_string(options)
    return tf.data.TFRecordDataset(path, compression).as_numpy_iterator()


def same_value(left: Any, right: Any) -> Any:
    """`left == right`, except that a tensor equals only itself."""
    return left is right if tf.is_tensor(left) or tf.is_tensor(right) else left == right
