import numpy as np
import tensorflow as tf
from tensorflow.python.framework import ops

calls = []


def cube(values):
    calls.append(1)
    return values**3


def py_func(function, inputs, types, gradient):
    name = "PyFuncGrad" + str(np.random.randint(0, 10**8))
    tf.RegisterGradient(name)(gradient)
    graph = tf.get_default_graph()
    with graph.gradient_override_map({"PyFunc": name}):
        return tf.py_func(function, inputs, types, stateful=True)


@ops.RegisterGradient("Reversed")
def reversed_gradient(op, gradient):
    return [-0.5 * gradient]


@tf.custom_gradient
def clipped(value):
    return tf.identity(value), lambda upstream: tf.clip_by_value(upstream, -0.1, 0.1)


x = tf.placeholder(tf.float32, [2])
w = tf.Variable([0.5, -1.5])
cubed = py_func(cube, [w * x], [tf.float32], lambda op, g: g * 3 * op.inputs[0] ** 2)[0]
with tf.get_default_graph().gradient_override_map({"Identity": "Reversed", "Round": "Identity"}):
    flipped = tf.identity(w)
    rounded = tf.round(w * 3)
order, top = tf.py_func(lambda v: (np.argsort(v), v.max()), [x], [tf.int64, tf.float32])
loss = tf.reduce_sum(cubed + flipped * x + rounded + 5 * clipped(w))
train = tf.train.GradientDescentOptimizer(0.02).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(train, {x: [2.0, 1.0]})
        print(sess.run(w), *sess.run([order, top], {x: [2.0, 1.0]}), len(calls))
