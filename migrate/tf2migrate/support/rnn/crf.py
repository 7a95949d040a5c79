"""A linear-chain conditional random field over scores shaped [batch, time, tags]."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf2migrate.support.variables.store import store


def _chain_totals(scores: Any, lengths: Any, transitions: Any, combine: Any) -> Any:
    """For each time, batch row and tag, the paths that end there, combined into one score."""
    by_time = tf.transpose(scores, [1, 0, 2])

    def advance(before: Any, time: Any) -> Any:
        after = by_time[time] + combine(before[:, :, None] + transitions, axis=1)
        return tf.where(((time > 0) & (time < lengths))[:, None], after, before)

    return tf.scan(advance, tf.range(tf.shape(by_time)[0]), by_time[0])


def crf_log_likelihood(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any = None
) -> tuple[Any, Any]:
    """The log-likelihood of each row of tags, and the transition scores, made if not given."""
    inputs, lengths = tf.convert_to_tensor(inputs), tf.cast(sequence_lengths, tf.int32)
    if transition_params is None:
        transition_params = store.get_variable("transitions", [inputs.shape[2]] * 2)
    transitions = tf.convert_to_tensor(transition_params)
    present = tf.sequence_mask(lengths, tf.shape(inputs)[1], inputs.dtype)
    tags = tf.one_hot(tf.cast(tag_indices, tf.int32), tf.shape(inputs)[2], dtype=inputs.dtype)
    tags *= present[:, :, None]
    emitted = tf.reduce_sum(tags * inputs, [1, 2])
    moved = tf.reduce_sum(tf.tensordot(tags[:, :-1], transitions, 1) * tags[:, 1:], [1, 2])
    totals = _chain_totals(inputs, lengths, transitions, tf.reduce_logsumexp)
    return emitted + moved - tf.reduce_logsumexp(totals[-1], 1) * present[:, 0], transition_params


def crf_decode(potentials: Any, transition_params: Any, sequence_length: Any) -> tuple[Any, Any]:
    """The best tags of each row, padded with zeros, and their score."""
    transitions = tf.convert_to_tensor(transition_params)
    lengths = tf.maximum(tf.cast(sequence_length, tf.int32), 1)
    totals = _chain_totals(potentials, lengths, transitions, tf.reduce_max)

    def step_back(following: Any, time: Any) -> Any:
        onwards = tf.gather(tf.transpose(transitions), following)
        has_next = tf.cast(time + 1 < lengths, totals.dtype)[:, None]
        return tf.argmax(totals[time] + onwards * has_next, 1, tf.int32)

    times = tf.range(tf.shape(totals)[0])
    tags = tf.transpose(tf.scan(step_back, times, tf.zeros_like(lengths), reverse=True))
    return tags * tf.sequence_mask(lengths, tf.size(times), tf.int32), tf.reduce_max(totals[-1], 1)


def viterbi_decode(score: Any, transition_params: Any) -> tuple[list[Any], Any]:
    """The best tags for one numpy array shaped [time, tags], and their score."""
    totals = [score[0]]
    for row in score[1:]:
        totals.append(row + np.max(totals[-1][:, None] + transition_params, 0))
    tags = [np.argmax(totals[-1])]
    for before in totals[-2::-1]:
        tags.append(np.argmax(before + np.asarray(transition_params)[:, tags[-1]]))
    return tags[::-1], np.max(totals[-1])
