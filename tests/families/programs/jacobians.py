import numpy as np
import tensorflow as tf
from tensorflow.python.ops.parallel_for import control_flow_ops, gradients

x = tf.placeholder(tf.float32, [None, 2])
w = tf.Variable([[0.2, -0.1, 0.4], [0.3, 0.5, -0.2]])
out = tf.tanh(tf.matmul(x, w))
each = control_flow_ops.pfor(lambda k: tf.gradients(tf.gather(out, k), w)[0], tf.shape(x)[0])
(whole,) = gradients.jacobian(out, [w])
local = gradients.batch_jacobian(out, x)
squares = tf.vectorized_map(lambda row: tf.reduce_sum(row * row), out)
train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(local**2) + squares[0])

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    feed = {x: np.linspace(-1, 1, 4).reshape(2, 2)}
    sess.run(train, feed)
    for value in sess.run([each, whole, local, squares], feed):
        print(value.shape, *value.ravel())
