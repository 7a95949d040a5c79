"""Batch norm that updates at once does so only in the runs that need its output."""

import numpy as np
import tensorflow as tf


def critic(x, reuse):
    with tf.variable_scope("critic", reuse=reuse):
        return tf.contrib.layers.batch_norm(x, decay=0.5, updates_collections=None, scope="norm")


real = tf.placeholder(tf.float32, [None, 2])
on_real = tf.reduce_sum(tf.abs(critic(real, False)))
on_fake = tf.reduce_sum(tf.abs(critic(real * 3 + 1, True)))
rows = np.random.RandomState(0).rand(5, 2)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    print(sess.run(on_fake, {real: rows}))
    print(sess.run(tf.global_variables()))
    print(sess.run(on_real, {real: rows}))
    print(sess.run(tf.global_variables()))
