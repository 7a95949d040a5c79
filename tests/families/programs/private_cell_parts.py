import tensorflow as tf
from tensorflow.contrib.rnn.python.ops import core_rnn_cell
from tensorflow.python.ops import rnn_cell_impl


class Cell(tf.nn.rnn_cell.RNNCell):
    state_size = output_size = 2

    def __init__(self):
        super().__init__()
        self._gates = None

    def zero_state(self, batch_size, dtype):
        return rnn_cell_impl._zero_state_tensors(self.state_size, batch_size, dtype)

    def call(self, x, state):
        if self._gates is None:
            with tf.variable_scope("gates"):
                self._gates = core_rnn_cell._Linear([x, state], 2, True, tf.ones_initializer())
        state = tf.tanh(self._gates([x, state]))
        return state, state


x = tf.placeholder(tf.float32, [None, 3, 1])
cell = Cell()
rnn_cell_impl.assert_like_rnncell("cell", cell)
with tf.variable_scope("model", initializer=tf.constant_initializer(-0.3)):
    _, last = tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)
    loss = tf.reduce_sum(core_rnn_cell._linear(last, 1, False))
train = tf.train.GradientDescentOptimizer(0.5).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        sess.run(train, {x: [[[1], [2], [3]]]})
        print(sess.run(loss, {x: [[[1], [2], [3]]]}))
print(*(v.name for v in tf.global_variables()))
