"""Cross-entropy over weighted sequences."""

from typing import Any

import tensorflow as tf


def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    *,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> Any:
    """Weighted cross-entropy of logits shaped [batch, time, classes]."""
    loss_of = softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits
    rows = tf.reshape(logits, [-1, tf.shape(logits)[2]])
    losses = loss_of(labels=tf.reshape(targets, [-1]), logits=rows) * tf.reshape(weights, [-1])
    losses = tf.reshape(losses, tf.shape(logits)[:2])
    axes = [0] * average_across_batch + [1] * average_across_timesteps
    if not axes:
        return losses
    return tf.math.divide_no_nan(tf.reduce_sum(losses, axes), tf.reduce_sum(weights, axes))


def sequence_loss_by_example(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> Any:
    """Each example's weighted cross-entropy, from lists with one item for each time step."""
    losses = []
    for logit, target, weight in zip(logits, targets, weights, strict=True):
        if softmax_loss_function:
            loss = softmax_loss_function(labels=target, logits=logit)
        else:
            loss = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.reshape(target, [-1]), logit)
        losses.append(loss * weight)
    total = tf.add_n(losses)
    return total / (tf.add_n(weights) + 1e-12) if average_across_timesteps else total


def legacy_sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> Any:
    """The sum or mean of `sequence_loss_by_example` over the batch."""
    options = average_across_timesteps, softmax_loss_function
    total = tf.reduce_sum(sequence_loss_by_example(logits, targets, weights, *options))
    return total / tf.cast(tf.shape(targets[0])[0], total.dtype) if average_across_batch else total
