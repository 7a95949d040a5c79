"""Users' cells in both styles, wrapped, beside TF1's own."""

import numpy as np
import tensorflow as tf


class Leaky(tf.nn.rnn_cell.RNNCell):
    def __init__(self, units, leak):
        super().__init__()
        self.units, self.leak = units, leak

    @property
    def state_size(self):
        return self.units

    @property
    def output_size(self):
        return self.units

    def build(self, shape):
        self.kernel = self.add_variable("kernel", [shape[-1].value + self.units, self.units])
        self.built = True

    def call(self, inputs, state):
        new = tf.tanh(tf.matmul(tf.concat([inputs, state], 1), self.kernel)) + self.leak * state
        return new, new


class Gated(tf.contrib.rnn.RNNCell):
    def __init__(self, units):
        self.units = units

    @property
    def state_size(self):
        return self.units

    @property
    def output_size(self):
        return self.units

    def __call__(self, inputs, state, scope=None):
        with tf.variable_scope(scope or "gated"):
            w = tf.get_variable("w", [inputs.get_shape()[1], self.units])
            new = tf.sigmoid(tf.matmul(inputs, w)) * state + inputs
        return new, new


def wave(shape, dtype=None, partition_info=None):
    return np.sin(np.arange(np.prod(shape))).reshape(shape).astype("float32")


x = tf.placeholder(tf.float32, [None, 3, 2])
leak = tf.placeholder(tf.float32, [])
with tf.variable_scope("model", initializer=wave):
    cell = tf.nn.rnn_cell.MultiRNNCell([Leaky(2, leak), Gated(2), tf.contrib.rnn.NASCell(2)])
    outputs, _ = tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)
loss = tf.reduce_sum(tf.square(outputs - 1))
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
rows = np.random.RandomState(0).rand(2, 3, 2)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for rate in (0.1, 0.5, 0.9):
        sess.run(train, {x: rows, leak: rate})
        print(sess.run(loss, {x: rows, leak: rate}))
print([v.name for v in tf.trainable_variables()])
