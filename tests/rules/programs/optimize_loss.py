"""optimize_loss with a named optimizer, a decay and clipping."""

import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 2])
layer = tf.layers.Dense(1, activation="tanh", kernel_initializer=tf.ones_initializer())
loss = tf.contrib.losses.mean_squared_error(layer(x) + layer.apply(-x * x), x[:, :1])
loss += tf.contrib.layers.apply_regularization(
    tf.contrib.layers.l1_regularizer(0.1), [layer.kernel]
)
train = tf.contrib.layers.optimize_loss(
    loss,
    tf.train.get_or_create_global_step(),
    0.1,
    "Adam",
    clip_gradients=0.1,
    learning_rate_decay_fn=lambda rate, step: tf.train.exponential_decay(rate, step, 1, 0.5),
)
rows = np.random.RandomState(0).rand(5, 2)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(4):
        sess.run(train, {x: rows})
        print(sess.run(loss, {x: rows}))
