"""Optimizers whose Keras namesakes give other numbers."""

import numpy as np
import tensorflow as tf

START = np.linspace(-1.0, 1.0, 8).reshape(4, 2).astype(np.float32)


def train(label, make_optimizer, ids, scale=1.0):
    table = tf.Variable(START)
    rows = tf.placeholder(tf.int32, [None])
    dense = tf.Variable(START)
    loss = scale * (tf.reduce_sum(tf.sin(tf.gather(table, rows))) + tf.reduce_sum(dense**2))
    step = make_optimizer().minimize(loss)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for batch in ids:
            sess.run(step, {rows: batch})
        print(label, sess.run(table).ravel(), sess.run(dense).ravel())


REPEATS = [[0, 0, 1], [2, 2], [1]]
train("descent", lambda: tf.train.GradientDescentOptimizer(0.1), REPEATS)
train("momentum", lambda: tf.train.MomentumOptimizer(0.1, 0.9), REPEATS)
train("nesterov", lambda: tf.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True), REPEATS)
train("adam", lambda: tf.train.AdamOptimizer(0.1), REPEATS, 1e-5)
train("rmsprop", lambda: tf.train.RMSPropOptimizer(0.1), REPEATS)
train("adagrad", lambda: tf.train.AdagradOptimizer(0.1), REPEATS)
train("adadelta", lambda: tf.train.AdadeltaOptimizer(100.0), REPEATS)
train("ftrl", lambda: tf.train.FtrlOptimizer(0.1), REPEATS)
