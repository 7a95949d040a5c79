"""An arg_scope with a placeholder, around statements that also do setup work."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib.framework import arg_scope
from tensorflow.contrib.layers import batch_norm, fully_connected

x = tf.placeholder(tf.float32, [None, 2])
training = tf.placeholder(tf.bool)
settings = {"is_training": training, "decay": 0.5, "updates_collections": None}
start = tf.constant_initializer([0.1, -0.4, 0.3, 0.8])
with arg_scope(
    [fully_connected],
    weights_initializer=start,
    normalizer_fn=batch_norm,
    normalizer_params=settings,
):
    hidden = fully_connected(x, 2, scope="first")
    output = fully_connected(hidden, 2, activation_fn=None, scope="second")
loss = tf.reduce_mean(tf.square(output - x))
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
rows = np.random.RandomState(0).rand(5, 2)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(train, {x: rows, training: True})
        print(sess.run(loss, {x: rows, training: False}))
