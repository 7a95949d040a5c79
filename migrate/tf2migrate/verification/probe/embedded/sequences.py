"""Sequence losses and the plain decoder of `tf.contrib`, with TF 1.15's arithmetic."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

_TINY = 1e-12


def _cross_entropy(labels: Any, logits: Any) -> Any:
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


def _errors(function: Any, labels: Any, logits: Any) -> Any:
    if function is None:
        return _cross_entropy(tf.reshape(labels, [-1]), logits)
    return function(labels=labels, logits=logits)


def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> Any:
    rows = tf.reshape(logits, [-1, tf.shape(logits)[2]])
    errors = _errors(softmax_loss_function, tf.reshape(targets, [-1]), rows)
    errors = tf.reshape(errors * tf.reshape(weights, [-1]), tf.shape(logits)[:2])
    averaged = [
        axis for axis, on in enumerate([average_across_batch, average_across_timesteps]) if on
    ]
    summed = [axis for axis, on in enumerate([sum_over_batch, sum_over_timesteps]) if on]
    if averaged:
        total = tf.reduce_sum(weights, averaged)
    elif summed:
        total = tf.cast(tf.math.count_nonzero(weights, summed), errors.dtype)
    else:
        return errors
    return tf.math.divide_no_nan(tf.reduce_sum(errors, averaged or summed), total)


def sequence_loss_by_example(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> Any:
    moments = zip(logits, targets, weights)
    total = tf.add_n([_errors(softmax_loss_function, t, scores) * w for scores, t, w in moments])
    return total / (tf.add_n(weights) + _TINY) if average_across_timesteps else total


def legacy_sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> Any:
    options = (average_across_timesteps, softmax_loss_function)
    total = tf.reduce_sum(sequence_loss_by_example(logits, targets, weights, *options))
    return total / tf.cast(tf.shape(targets[0])[0], total.dtype) if average_across_batch else total


def rnn_decoder(
    decoder_inputs: Any, initial_state: Any, cell: Any, loop_function: Any = None, scope: Any = None
) -> Any:
    v1 = tf.compat.v1
    outputs: list[Any] = []
    state = initial_state
    with v1.variable_scope(scope or "rnn_decoder") as current:
        for time, item in enumerate(decoder_inputs):
            if time and loop_function is not None:
                with v1.variable_scope("loop_function", reuse=True):
                    item = loop_function(outputs[-1], time)
            if time:
                current.reuse_variables()
            output, state = cell(item, state)
            outputs.append(output)
    return outputs, state
