import numpy as np
import tensorflow as tf
from tensorflow.contrib import rnn

rng = np.random.RandomState(0)
x = tf.placeholder(tf.float32, [None, 3, 2])
lengths = tf.placeholder(tf.int32, [None])
forward = [rnn.LSTMBlockCell(2, forget_bias=0.5) for _ in range(2)]
backward = [rnn.GRUCell(2), rnn.LSTMBlockCell(1)]
with tf.variable_scope("net", initializer=tf.constant_initializer([0.3, -0.5, 0.8, 0.1])):
    outputs, states_fw, states_bw = rnn.stack_bidirectional_dynamic_rnn(
        forward, backward, x, dtype=tf.float32, sequence_length=lengths
    )
loss = tf.reduce_sum(tf.square(outputs - 1)) + tf.reduce_sum(states_fw[-1].c + states_bw[0])
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        print(sess.run([train, loss], {x: rng.randn(2, 3, 2), lengths: [3, 2]})[1])
    print([variable.name for variable in tf.trainable_variables()])
