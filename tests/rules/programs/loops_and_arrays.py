"""A TensorArray filled by a loop, and one-element results used as numbers."""

import tensorflow as tf

x = tf.placeholder(tf.float32, [])
scale = tf.Variable([2.0])
empty = tf.TensorArray(tf.float32, 3)
_, powers = tf.while_loop(
    lambda i, _: i < 3, lambda i, a: (i + 1, a.write(i, x ** tf.to_float(i))), (0, empty)
)
total = tf.reduce_sum(powers.stack()[None] * scale, axis=1)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for value in (2.0, 3.0):
        found, used = sess.run([total, scale], {x: value})
        print("%s %.1f %d" % (found, found, used), float(found))  # noqa: UP031
