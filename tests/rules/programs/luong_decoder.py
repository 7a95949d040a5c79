"""An encoder and two decoders that share their weights, with Luong attention."""

import numpy as np
import tensorflow as tf
from tensorflow.python.layers.core import Dense

seq2seq = tf.contrib.seq2seq


def wave(shape, dtype=None, partition_info=None):
    return np.sin(np.arange(np.prod(shape)) * 1.7).reshape(shape).astype("float32")


ids = tf.placeholder(tf.int32, [None, None])
lengths = tf.placeholder(tf.int32, [None])
batch = tf.shape(ids)[0]
with tf.variable_scope("model", initializer=wave):
    table = tf.get_variable("table", [5, 2])
    words = tf.nn.embedding_lookup(table, ids)
    memory, last = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(3), words, lengths, dtype=tf.float32)
    attention = seq2seq.LuongAttention(3, memory, lengths, scale=True)
    cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.LSTMCell(3), attention)
    start = cell.zero_state(batch, tf.float32).clone(cell_state=last)
    project = Dense(5)
    with tf.variable_scope("decode"):
        helper = seq2seq.TrainingHelper(words, lengths)
        decoder = seq2seq.BasicDecoder(cell, helper, start, project)
        taught, _, _ = seq2seq.dynamic_decode(decoder, impute_finished=True)
    with tf.variable_scope("decode", reuse=True):
        helper = seq2seq.GreedyEmbeddingHelper(table, tf.fill([batch], 1), 0)
        decoder = seq2seq.BasicDecoder(cell, helper, start, project)
        guessed, _, counts = seq2seq.dynamic_decode(decoder, maximum_iterations=4)
weights = tf.sequence_mask(lengths, dtype=tf.float32)
loss = seq2seq.sequence_loss(taught.rnn_output, ids, weights)
train = tf.train.AdamOptimizer(0.1).minimize(loss)
feed = {ids: [[1, 2, 0], [3, 0, 0]], lengths: [3, 2]}
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(4):
        sess.run(train, feed)
        print(sess.run(loss, feed), *sess.run([guessed.sample_id, counts], feed))
print([v.name for v in tf.trainable_variables()])
