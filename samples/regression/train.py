"""Fit a curve with a small network, as one did in TensorFlow 1."""

import numpy as np
import tensorflow as tf

inputs = np.linspace(-2.0, 2.0, 64).reshape(-1, 1)
targets = np.sin(2.0 * inputs)

x = tf.placeholder(tf.float32, [None, 1])
y = tf.placeholder(tf.float32, [None, 1])
w1 = tf.Variable(tf.random_normal([1, 16]))
b1 = tf.Variable(tf.zeros([16]))
w2 = tf.Variable(tf.random_normal([16, 1], stddev=0.1))

hidden = tf.tanh(tf.matmul(x, w1) + b1)
loss = tf.reduce_mean(tf.square(tf.matmul(hidden, w2) - y))
train_op = tf.train.AdamOptimizer(0.05).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(200):
        _, value = sess.run([train_op, loss], feed_dict={x: inputs, y: targets})
        if step % 40 == 0:
            print(f"step {step}: loss {value:.4f}")
