import numpy as np
import tensorflow as tf
from tensorflow.contrib import rnn, seq2seq

random = np.random.RandomState(0)
tf.get_variable_scope().set_initializer(
    lambda shape, dtype, partition_info: random.uniform(-1, 1, shape).astype("float32")
)
memory = tf.placeholder(tf.float32, [None, None, 3])
lengths = tf.constant([4, 2])
table = tf.get_variable("table", [5, 3])


class Echo(seq2seq.Helper):
    """Gives each step the start of the last one's output."""

    def __init__(self, first):
        self.first = first

    @property
    def batch_size(self):
        return tf.shape(self.first)[0]

    @property
    def sample_ids_shape(self):
        return tf.TensorShape([])

    @property
    def sample_ids_dtype(self):
        return np.int32

    def initialize(self, name=None):
        return tf.tile([False], [self.batch_size]), self.first

    def sample(self, time, outputs, state, name=None):
        return tf.tile([0], [self.batch_size])

    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        return tf.tile([time >= 2], [self.batch_size]), outputs[:, :3], state


with tf.variable_scope("two"):
    mechanisms = [
        seq2seq.LuongAttention(
            3, memory, lengths, probability_fn=tf.sigmoid, score_mask_value=-9.0
        ),
        seq2seq.BahdanauMonotonicAttention(3, memory, score_bias_init=0.5),
    ]
    cell = seq2seq.AttentionWrapper(
        rnn.GRUCell(3),
        mechanisms,
        [2, 2],
        alignment_history=True,
        cell_input_fn=lambda inputs, attention: tf.layers.dense(inputs, 4) + attention,
    )
    start = cell.zero_state(tf.shape(memory)[0], tf.float32)
    echoes, state, _ = seq2seq.dynamic_decode(seq2seq.BasicDecoder(cell, Echo(memory[:, 0]), start))
    history = state.alignment_history[0].stack()

with tf.variable_scope("beams"):
    mechanism = seq2seq.BahdanauAttention(3, seq2seq.tile_batch(memory, 3))
    cell = seq2seq.AttentionWrapper(rnn.LSTMCell(3), mechanism, attention_layer=tf.layers.Dense(4))
    decoder = seq2seq.BeamSearchDecoder(
        cell,
        lambda ids: tf.nn.embedding_lookup(table, ids),
        start_tokens=[1, 2],
        end_token=0,
        initial_state=cell.zero_state(6, tf.float32),
        beam_width=3,
        output_layer=tf.layers.Dense(5),
        length_penalty_weight=0.7,
    )
    found, _, _ = seq2seq.dynamic_decode(decoder, maximum_iterations=3)

loss = tf.reduce_sum(echoes.rnn_output**2)
train = tf.train.GradientDescentOptimizer(0.05).minimize(loss)
print([variable.name for variable in tf.global_variables()])

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    feed = {memory: random.randn(2, 4, 3)}
    for _ in range(2):
        print(sess.run([loss, train], feed)[0])
    print(sess.run(history, feed)[-1])
    print(*sess.run([found.predicted_ids, found.beam_search_decoder_output.scores], feed))
