"""Ops of TF1 and of contrib that TF2 lacks, or has only with other results."""

import math
from typing import Any

import tensorflow as tf


def ctc_loss(
    labels: Any,
    inputs: Any = None,
    sequence_length: Any = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: Any = None,
) -> Any:
    """Each example's CTC loss, for sparse labels. The last class is the blank."""
    scores = logits if inputs is None else inputs
    return tf.raw_ops.CTCLoss(
        inputs=scores if time_major else tf.transpose(scores, [1, 0, 2]),
        labels_indices=labels.indices,
        labels_values=labels.values,
        sequence_length=sequence_length,
        preprocess_collapse_repeated=preprocess_collapse_repeated,
        ctc_merge_repeated=ctc_merge_repeated,
        ignore_longer_outputs_than_inputs=ignore_longer_outputs_than_inputs,
    ).loss


def ctc_beam_search_decoder(
    inputs: Any,
    sequence_length: Any,
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
) -> tuple[list[Any], Any]:
    """The best paths and their log probabilities. TF2's decoder never merges repeats."""
    *parts, scores = tf.raw_ops.CTCBeamSearchDecoder(
        inputs=inputs,
        sequence_length=sequence_length,
        beam_width=beam_width,
        top_paths=top_paths,
        merge_repeated=merge_repeated,
    )
    return list(map(tf.SparseTensor, *parts)), scores


def clip_by_average_norm(t: Any, clip_norm: Any, name: str | None = None) -> Any:
    """Scale `t` down until its norm, divided by its size, is at most `clip_norm`."""
    t = tf.convert_to_tensor(t)
    size = tf.cast(tf.size(t), t.dtype)
    return t * tf.minimum(clip_norm * size * tf.math.rsqrt(tf.reduce_sum(t * t)), 1.0)


def percentile(
    x: Any,
    q: Any,
    axis: Any = None,
    interpolation: str | None = None,
    keep_dims: bool = False,
    *,
    name: str | None = None,
) -> Any:
    """The element that is nearest to the `q`th percentile, or the "lower" or "higher" one."""
    x = tf.convert_to_tensor(x)
    every = range(x.shape.rank)
    axes = list(every) if axis is None else [every[each] for each in tf.nest.flatten(axis)]
    kept = [each for each in every if each not in axes]
    sizes = [x.shape[each] or tf.shape(x)[each] for each in every]
    count = math.prod(sizes[each] for each in axes)
    rows = tf.reshape(tf.transpose(x, kept + axes), [*(sizes[each] for each in kept), count])
    rounding = {"lower": tf.math.ceil, "higher": tf.floor, "nearest": tf.round}
    place = tf.cast(count - 1, tf.float64) * (1 - tf.cast(q, tf.float64) / 100)
    index = tf.cast(rounding[interpolation or "nearest"](place), tf.int32)
    found = tf.math.top_k(rows, count).values[..., tf.clip_by_value(index, 0, count - 1)]
    for each in sorted(axes) if keep_dims else ():
        found = tf.expand_dims(found, each)
    return found


def fill_triangular(x: Any, upper: bool = False, name: str | None = None) -> Any:
    """Triangular matrices, filled in a spiral from the last axis of `x`."""
    x = tf.convert_to_tensor(x)
    side = math.isqrt(2 * x.shape[-1])
    halves = (x, x[..., side:][..., ::-1]) if upper else (x[..., side:], x[..., ::-1])
    square = tf.reshape(tf.concat(halves, -1), tf.concat([tf.shape(x)[:-1], [side, side]], 0))
    square = tf.ensure_shape(square, [*x.shape[:-1], side, side])
    return tf.linalg.band_part(square, *((0, -1) if upper else (-1, 0)))


def maxout(inputs: Any, num_units: int, axis: int = -1, scope: Any = None) -> Any:
    """The largest of each run of neighbouring elements, which leaves `num_units` along `axis`."""
    x = tf.convert_to_tensor(inputs)
    sizes = [size or tf.shape(x)[index] for index, size in enumerate(x.shape)]
    run, sizes[axis] = x.shape[axis] // num_units, num_units
    return tf.reduce_max(tf.reshape(x, [*sizes, run]), -1)


def unit_norm(inputs: Any, dim: int, epsilon: float = 1e-7, scope: Any = None) -> Any:
    """Scale to a length of one along an axis."""
    return inputs / tf.sqrt(epsilon + tf.reduce_sum(tf.square(inputs), dim, keepdims=True))


def tile_batch(t: Any, multiplier: Any, name: str | None = None) -> Any:
    """Repeat each example of each tensor in `t`."""
    return tf.nest.map_structure(lambda part: tf.repeat(part, multiplier, 0), t)


def hardmax(logits: Any, name: str | None = None) -> Any:
    """One-hot rows that mark the largest element."""
    logits = tf.convert_to_tensor(logits)
    width = logits.shape[-1] or tf.shape(logits)[-1]
    return tf.one_hot(tf.argmax(logits, -1), width, dtype=logits.dtype)


def split_strings(
    input: Any = None, sep: Any = None, maxsplit: int = -1, *, name: str | None = None
) -> Any:
    """The pieces of each string, as a sparse tensor where TF2 gives a ragged one."""
    return tf.strings.split(input, sep, maxsplit).to_sparse()
