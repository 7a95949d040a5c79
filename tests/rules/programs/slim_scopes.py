"""Saved and nested arg_scopes that hold a tensor, around a function of the user's."""

import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
start = tf.constant_initializer(np.linspace(-0.5, 0.6, 36))


@slim.add_arg_scope
def shifted(x, by=0.0):
    return x + by


def defaults(training):
    settings = {"is_training": training, "decay": 0.5}
    with slim.arg_scope(
        [slim.conv2d], normalizer_fn=slim.batch_norm, normalizer_params=settings
    ) as scope:
        return scope


x = tf.placeholder(tf.float32, [None, 4, 4, 2])
training = tf.placeholder(tf.bool, [])
offset = tf.placeholder(tf.float32, [])
with slim.arg_scope(defaults(training)), slim.arg_scope([shifted], by=offset):
    net = slim.repeat(x, 2, slim.conv2d, 2, [3, 3], weights_initializer=start, scope="tower")
    net = shifted(slim.avg_pool2d(net, 2))
    net = slim.instance_norm(net, activation_fn=lambda t: tf.maximum(t, 0.2 * t))
loss = tf.reduce_mean(tf.square(slim.flatten(net) - np.arange(8, dtype="float32")))
train = slim.learning.create_train_op(
    loss, tf.train.MomentumOptimizer(0.05, 0.9), clip_gradient_norm=0.5
)
pictures = np.random.RandomState(0).rand(3, 4, 4, 2)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        print(sess.run(train, {x: pictures, training: True, offset: 1.0}))
    print(sess.run(loss, {x: pictures, training: False, offset: 2.0}))
    print([v.name for v in slim.get_model_variables()])
    slim.model_analyzer.analyze_vars(tf.trainable_variables(), print_info=True)
