"""Rates, steps and shared optimizers."""

import numpy as np
import tensorflow as tf

a, b, c, d, e, f = (tf.Variable([1.0, -2.0]) for _ in range(6))
rate = tf.placeholder(tf.float32, [])
dropping = tf.train.MomentumOptimizer(rate, 0.9).minimize(tf.reduce_sum(a**2))

shared = tf.train.AdamOptimizer(0.1)
first = shared.minimize(tf.reduce_sum(b**2))
second = shared.minimize(tf.reduce_sum(tf.sin(b)))

idle = tf.Variable(0, trainable=False)
never_decays = tf.train.GradientDescentOptimizer(
    tf.train.exponential_decay(0.1, idle, 1, 0.5)
).minimize(tf.reduce_sum(c**2))

count = tf.Variable(0, trainable=False)
natural = tf.train.natural_exp_decay(0.1, count, 1, 0.5)
one = tf.train.GradientDescentOptimizer(natural).minimize(tf.reduce_sum(d**2), count)
other = tf.train.GradientDescentOptimizer(natural).minimize(tf.reduce_sum(e**2), count)

not_scalar = tf.train.GradientDescentOptimizer(0.1).minimize(f**2)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for value in np.array([0.1, 0.1, 0.01]):
        sess.run(dropping, {rate: value})
        sess.run(first)
        sess.run(second)
        sess.run(never_decays)
        sess.run(one)
        sess.run(other)
        sess.run(not_scalar)
    print("the rate drops", sess.run(a))
    print("one Adam, two losses", sess.run(b))
    print("the step is never passed", sess.run(c))
    print("two advance one step", sess.run(d), sess.run(e), sess.run(count))
    print("the loss is a vector", sess.run(f))
