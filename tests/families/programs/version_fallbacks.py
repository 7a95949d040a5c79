import numpy as np
import tensorflow as tf

try:
    image_summary = tf.image_summary
except AttributeError:
    image_summary = tf.summary.image


def enlarge(images):
    kernel = tf.get_variable("kernel", [2, 2, 1, 1], initializer=tf.ones_initializer())
    try:
        return tf.nn.conv2d_transpose(images, kernel, [1, 4, 4, 1], strides=[1, 2, 2, 1])
    except AttributeError:
        return tf.nn.deconv2d(images, kernel, [1, 4, 4, 1], strides=[1, 2, 2, 1])


x = tf.placeholder(tf.float32, [1, 2, 2, 1])
large = enlarge(x)
shown = image_summary("large", large)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    print(sess.run([large, shown], {x: np.arange(4).reshape(1, 2, 2, 1)})[0].ravel())
