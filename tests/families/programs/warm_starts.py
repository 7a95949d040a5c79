import functools

import numpy as np
import tensorflow as tf
from tensorflow.contrib import slim

w = tf.get_variable("w", initializer=[[1.0, 2.0]], validate_shape=True)
w2 = tf.get_variable("w2", initializer=3.0)
adam = functools.partial(tf.train.AdamOptimizer, beta1=0)
step = tf.train.create_global_step(tf.get_default_graph())
squared = tf.keras.layers.LeakyReLU(alpha=0.5).call(-w * w * w2)
train = adam(0.5).minimize(tf.reduce_sum(squared), step)
saver = tf.train.Saver(restore_sequentially=True)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    assign, feed = slim.assign_from_values({"w": np.array([5, 6])})
    sess.run(assign, feed)
    sess.run(train)
    path = saver.save(sess, "./model")
    sess.run(train)
    print(sess.run([w, w2, tf.train.get_global_step(sess.graph)])[2], sess.run(w), sess.run(w2))
    assign, feed = slim.assign_from_checkpoint(path, {"w": w, "absent": w2}, True)
    sess.run(assign, feed_dict=feed)
    print(sess.run(w), sess.run(w2), *(name for name, _ in tf.train.list_variables(path)))
