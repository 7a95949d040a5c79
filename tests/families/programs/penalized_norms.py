import numpy as np
import tensorflow as tf

layers = tf.contrib.layers
x = tf.constant(np.sin(np.arange(16.0) ** 2).reshape(1, 2, 2, 4), tf.float32)
w = tf.Variable([1.0, -0.5, 2.0, 0.3])
scaled = x * w
slopes = []
for out in (layers.layer_norm(scaled), layers.instance_norm(scaled), layers.group_norm(scaled, 2)):
    pull = tf.gradients(tf.reduce_sum(tf.tanh(out) * x), scaled)[0]
    slopes.append(tf.gradients(tf.reduce_sum(tf.square(pull)), w)[0])
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for values in sess.run(slopes):
        print(*(f"{value:.3f}" for value in values))
