import sys

import tensorflow as tf
from tensorflow.contrib import slim
from tensorflow.python.ops import gen_logging_ops


def plain(training):
    with slim.arg_scope([slim.fully_connected], activation_fn=tf.tanh) as scope:
        return scope


def normalized(training):
    options = {"is_training": training, "decay": 0.5}
    with slim.arg_scope(
        [slim.fully_connected], normalizer_fn=slim.batch_norm, normalizer_params=options
    ) as scope:
        return scope


@slim.add_arg_scope
def block(x, width):
    with tf.variable_scope("block"):
        return slim.fully_connected(x, width)


x, training = tf.placeholder(tf.float32, [None, 1]), tf.placeholder(tf.bool, [])
defaults = {"plain": plain, "normalized": normalized}[(sys.argv[1:] or ["normalized"])[0]](training)
ones = {"weights_initializer": tf.ones_initializer()}
with slim.arg_scope(defaults), slim.arg_scope([slim.fully_connected], **ones):
    y = slim.repeat(block(x, 2), 2, slim.fully_connected, 1)
loss = tf.reduce_mean(tf.square(y - x))
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
values, updates = slim.metrics.aggregate_metric_map(
    {"loss": tf.metrics.mean(loss), "x": tf.metrics.mean(x)}
)
picture = gen_logging_ops.image_summary("x", x[None, :, :, None], max_images=1)
with tf.Session() as sess:
    sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    for rows in ([[1], [4]], [[2], [8]]):
        sess.run(train, {x: rows, training: True})
        sess.run(list(updates.values()), {x: rows, training: False})
        print(sess.run(values["loss"]), sess.run(values["x"]), len(sess.run(picture, {x: rows})))
print(*(variable.name for variable in slim.get_local_variables("mean_1")))
