"""Measure an unrolled RNN's gradient at each step. TF1 stops here: the gradient is None."""

import tensorflow as tf

sequence = tf.placeholder(tf.float32, [3, 2])
kernel = tf.Variable([[0.5, -0.3], [0.2, 0.8]])

blank = tf.zeros([1, 2])
state, norms = blank, []
for time in range(3):
    output = blank
    if time > 0:
        last_loss = tf.reduce_sum(tf.square(output - sequence[time]))
        norms.append(tf.norm(tf.gradients(last_loss, kernel)[0]))
    output = state = tf.tanh(tf.matmul(state + sequence[time], kernel))

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    print(sess.run(tf.stack(norms), {sequence: [[1, 0], [0, 1], [1, 1]]}))
