import numpy as np
import tensorflow as tf


def own_initializer(shape, dtype=None, partition_info=None):
    return tf.fill(shape, 3.0)


patterns = []
for size in np.arange(4) % 2 + 1:
    patterns.append(tuple(np.arange(size)))
kinds = np.unique(patterns)

x = tf.placeholder(tf.float32, [1, 2])
bias = tf.get_variable("bias", [2], initializer=tf.zeros_initializer)
scale = tf.get_variable("scale", [2], initializer=own_initializer)
with tf.variable_scope("layer", initializer=tf.initializers.ones):
    y = tf.layers.dense(x * scale + bias, len(kinds), bias_initializer=tf.constant_initializer)
y = tf.contrib.layers.fully_connected(y, 1, weights_initializer=tf.ones_initializer)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    print(sess.run(y, {x: [[1, 2]]}), *kinds[1])
