import numpy as np
import tensorflow as tf
from tensorflow.contrib import rnn, seq2seq
from tensorflow.contrib.seq2seq.python.ops.attention_wrapper import AttentionWrapperState
from tensorflow.python.layers.core import Dense

random = np.random.RandomState(0)
tf.get_variable_scope().set_initializer(
    lambda shape, dtype, partition_info: random.uniform(-1, 1, shape).astype("float32")
)
memory = tf.placeholder_with_default(random.randn(2, 4, 3).astype("float32"), [None, None, 3])
memory_lengths, lengths, ids = tf.constant([4, 2]), [3, 2], [[1, 2, 3], [4, 1, 0]]
table = tf.get_variable("table", [5, 3])
shown = {}


def decode(name, kind, make_decoder, beams=1, **options):
    with tf.variable_scope(name):
        mechanism = kind(3, *seq2seq.tile_batch((memory, memory_lengths), beams), **options)
        cell = seq2seq.AttentionWrapper(rnn.LSTMCell(3), mechanism, 4, alignment_history=True)
        decoder = make_decoder(cell, cell.zero_state(2 * beams, tf.float32), Dense(5))
        outputs, state, sizes = seq2seq.dynamic_decode(
            decoder, impute_finished=beams == 1, maximum_iterations=4
        )
    if beams > 1:
        shown[name] = [outputs.predicted_ids, outputs[1].scores, sizes, state.lengths]
        shown[name].append(state.cell_state.alignment_history[:, :, 0])
    else:
        assert isinstance(state, AttentionWrapperState)
        shown[name] = [outputs.rnn_output[..., 0], sizes, state.alignment_history.stack()[-1]]
    return outputs


def basic(helper):
    return lambda cell, state, layer: seq2seq.BasicDecoder(cell, helper, state, layer)


def beam(cell, state, layer):
    return seq2seq.BeamSearchDecoder(cell, table, [1, 2], 0, state, 3, layer, 0.7, 0.2)


truth = tf.nn.embedding_lookup(table, ids)
taught = basic(seq2seq.TrainingHelper(truth, lengths))
outputs = decode("bahdanau", seq2seq.BahdanauAttention, taught, normalize=True)
weights = tf.sequence_mask(lengths, dtype=tf.float32) * 0.5
loss = seq2seq.sequence_loss(outputs.rnn_output, tf.constant(ids), weights)
shown["loss"] = [loss, tf.global_norm(tf.gradients(loss, tf.trainable_variables()))]
shown["sums"] = [
    seq2seq.sequence_loss(outputs.rnn_output, tf.constant(ids), weights, False, False, True, both)
    for both in (False, True)
]
greedy = basic(seq2seq.GreedyEmbeddingHelper(table, [1, 2], 0))
decode("luong", seq2seq.LuongAttention, greedy, scale=True)
scheduled = seq2seq.ScheduledEmbeddingTrainingHelper(truth, lengths, table, 0.6, False, 1, 2)
decode("recursive", seq2seq.LuongMonotonicAttention, basic(scheduled), mode="recursive")
sampled = seq2seq.SampleEmbeddingHelper(table, [1, 2], 0, 2.0, seed=3)
decode("parallel", seq2seq.BahdanauMonotonicAttention, basic(sampled), score_bias_init=0.5)
own = seq2seq.ScheduledOutputTrainingHelper(
    truth[..., :2], lengths, 0.6, False, 4, lambda y: y[:, :2], truth[..., 2:]
)
decode("own", seq2seq.LuongAttention, basic(own))
decode("beams", seq2seq.LuongAttention, beam, beams=3)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for name, values in shown.items():
        for value in session.run(values):
            print(name, *np.ravel(value))
print(*(v.op.name for v in tf.global_variables()), sep="\n")
