"""Averages are saved under TF1's names, and loaded into the variables."""

import numpy as np
import tensorflow as tf

w = tf.Variable(np.float32([1.0, 2.0]), name="w")
step = tf.Variable(0, trainable=False, name="step")
descend = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(w * w), global_step=step)
ema = tf.train.ExponentialMovingAverage(0.9, step)
with tf.control_dependencies([descend]):
    train = ema.apply(tf.trainable_variables())
saver = tf.train.Saver()
loader = tf.train.Saver(ema.variables_to_restore())
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(train)
    print(sess.run(w), sess.run(ema.average(w)), ema.average_name(w))
    loader.restore(sess, saver.save(sess, "./model"))
    print(sess.run(w))
