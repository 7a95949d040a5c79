import numpy as np
import tensorflow as tf
from tensorflow.contrib import legacy_seq2seq as seq2seq

random = np.random.RandomState(0)
tf.get_variable_scope().set_initializer(
    lambda shape, dtype, partition_info: random.uniform(-1, 1, shape).astype("float32")
)
read, written = (list(map(tf.constant, random.randint(5, size=(2, 2)))) for _ in range(2))
vectors = [tf.one_hot(ids, 3) for ids in read]
feeds = tf.placeholder(tf.bool)
cell = tf.contrib.rnn.GRUCell


def attending(source, target):
    options = {"num_heads": 2, "feed_previous": True, "initial_state_attention": True}
    return seq2seq.embedding_attention_seq2seq(source, target, lstm(3), 5, 5, 3, **options)


lstm, weights = tf.contrib.rnn.LSTMCell, [tf.ones([2])] * 2
results = [
    seq2seq.basic_rnn_seq2seq(vectors, vectors, cell(2)),
    seq2seq.tied_rnn_seq2seq(vectors, vectors, cell(2)),
    seq2seq.embedding_rnn_seq2seq(read, written, cell(2), 5, 5, 3, feed_previous=feeds),
    seq2seq.model_with_buckets(read, written, written, weights, [(1, 1), (2, 2)], attending),
]
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for value in tf.nest.flatten(session.run(results, {feeds: True})):
        print(*np.ravel(value))
print(*(v.op.name for v in tf.global_variables()), sep="\n")
