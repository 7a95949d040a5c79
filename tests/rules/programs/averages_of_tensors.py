"""Batch norm by hand: moving averages of tensors, applied inside a branch."""

import numpy as np
import tensorflow as tf


def normalize(x, training):
    mean, variance = tf.nn.moments(x, [0])
    ema = tf.train.ExponentialMovingAverage(decay=0.5)

    def updated():
        with tf.control_dependencies([ema.apply([mean, variance])]):
            return tf.identity(mean), tf.identity(variance)

    m, v = tf.cond(training, updated, lambda: (ema.average(mean), ema.average(variance)))
    return tf.nn.batch_normalization(x, m, v, None, None, 1e-3)


x = tf.placeholder(tf.float32, [None, 2])
training = tf.placeholder(tf.bool, [])
total = tf.reduce_sum(tf.abs(normalize(x, training)))
rows = np.random.RandomState(0).rand(5, 2)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for flag in (True, False, True, False):
        print(sess.run(total, {x: rows, training: flag}))
