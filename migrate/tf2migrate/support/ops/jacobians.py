"""Loops whose turns are computed all at once, and the Jacobians that they give."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def pfor(loop_fn: Callable[[Any], Any], iters: Any, parallel_iterations: Any = None) -> Any:
    """The stacked results of `loop_fn` for each number below `iters`."""
    return tf.vectorized_map(loop_fn, tf.range(iters))


def jacobian(
    output: Any, inputs: Any, use_pfor: bool = True, parallel_iterations: Any = None
) -> Any:
    """For each of `inputs`, the gradient of each element of `output`, shaped like both."""
    flat, sources = tf.reshape(output, [-1]), tf.nest.flatten(inputs)

    def shaped(rows: Any) -> Any:
        if rows is None:
            return None
        whole = tf.reshape(rows, tf.concat([tf.shape(output), tf.shape(rows)[1:]], 0))
        return tf.ensure_shape(whole, output.shape.concatenate(rows.shape[1:]))

    count = output.shape.num_elements() or tf.size(flat)
    slopes = pfor(lambda i: tf.gradients(tf.gather(flat, i), sources), count)
    return tf.nest.pack_sequence_as(inputs, list(map(shaped, slopes)))


def batch_jacobian(
    output: Any, inp: Any, use_pfor: bool = True, parallel_iterations: Any = None
) -> Any:
    """Each example's Jacobian, for examples that do not depend on one another."""
    slopes = jacobian(tf.reduce_sum(output, 0), inp)
    if slopes is None:
        return None
    own = output.shape.rank - 1
    return tf.transpose(slopes, [own, *range(own), *range(own + 1, slopes.shape.rank)])
