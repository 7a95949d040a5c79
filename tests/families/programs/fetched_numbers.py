import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

x = tf.placeholder(tf.float32, [None])
weight = tf.Variable(2.0)
error = tf.reduce_mean(tf.square(x * weight))
penalty = tf.constant(0.5, tf.float32, [1])
cost = tf.add(error, penalty)
if not context.executing_eagerly():
    cost = cost * 2
tenth = tf.reduce_mean(x)


def measure(sess, batch):
    return sess.run([error, cost], {x: batch})


def mean_of(sess, batch):
    value = sess.run(tenth, {x: batch})
    return value, len(batch)


def show(label, value):
    print("%s %.3f" % (label, value))  # noqa: UP031


with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    total = 0.0
    for size in (1, 2):
        _, batch_cost = measure(sess, np.ones(size))
        total += batch_cost
    print("total %.3f, mean %.3f" % (total, total / 2))  # noqa: UP031
    show("fetched", measure(sess, [3.0])[1])
    show("plain", 1.5)
    running = 1e8
    for _ in range(10):
        mean, count = mean_of(sess, [1.0])
        running += mean
    print(running - 1e8, count)
