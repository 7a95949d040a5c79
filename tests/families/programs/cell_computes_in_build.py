import numpy as np
import tensorflow as tf
from tensorflow.python.layers import base


class BoundedCell(tf.contrib.rnn.LayerRNNCell):
    state_size = output_size = 2

    def __init__(self):
        super().__init__()
        self.input_spec = base.InputSpec(ndim=2)

    def build(self, input_shape):
        start = tf.constant_initializer([0.5, 2.0])
        self.decay = tf.clip_by_value(self.add_variable("decay", [2], initializer=start), 0, 1)
        self.built = True

    def call(self, inputs, state):
        output = inputs + state * self.decay
        return output, output


x = tf.placeholder(tf.float32, [1, 3, 2])
cell = tf.nn.rnn_cell.MultiRNNCell([BoundedCell(), BoundedCell()])
outputs, _ = tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)
loss = tf.reduce_mean(tf.square(outputs))
train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        print(sess.run([train, loss], {x: np.ones([1, 3, 2])})[1])
    for variable in tf.trainable_variables():
        print(variable.name, sess.run(variable))
