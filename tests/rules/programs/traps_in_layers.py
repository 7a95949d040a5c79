"""Layers, initializers and losses whose Keras namesakes have other defaults."""

import numpy as np
import tensorflow as tf

slim = tf.contrib.slim


def wave(shape, dtype=None, partition_info=None):
    return np.sin(np.arange(np.prod(shape)) * 0.7).reshape(shape).astype(np.float32) * 0.5


def spread(values):
    return f"{abs(np.mean(values)):.1f} {np.std(values):.1f}"


images = tf.placeholder(tf.float32, [2, 4, 4, 1])
rows = tf.reshape(images, [2, 16])
steps = tf.reshape(images, [2, 4, 4])
feed = {images: wave([2, 4, 4, 1]) + 0.2}

hidden = slim.fully_connected(
    rows, 3, weights_initializer=wave, weights_regularizer=slim.l2_regularizer(0.5)
)
pooled = slim.max_pool2d(slim.conv2d(images, 1, 3, weights_initializer=wave), 3)
normalized = slim.batch_norm(images)
fused = tf.layers.batch_normalization(images, momentum=0.5, training=True, name="fused")
never_updated = tf.layers.batch_normalization(rows, training=False, name="idle")
layer_normalized = tf.contrib.layers.layer_norm(images)
updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS)
penalty = tf.losses.get_regularization_loss()
without_penalty = tf.gradients(tf.reduce_sum(hidden), tf.trainable_variables()[0])[0]

with tf.variable_scope("cells", initializer=wave):
    lstm_out, (c, h) = tf.nn.dynamic_rnn(
        tf.nn.rnn_cell.BasicLSTMCell(2), steps, sequence_length=[4, 2], dtype=tf.float32
    )
    gru_out, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), steps, dtype=tf.float32, scope="gru")

big = [200, 200]
normal = tf.get_variable("normal", big, initializer=tf.random_normal_initializer())
truncated = tf.get_variable("truncated", big, initializer=tf.truncated_normal_initializer())
uniform = tf.get_variable("uniform", big, initializer=tf.random_uniform_initializer())
scaling = tf.contrib.layers.variance_scaling_initializer()
scaled = tf.get_variable("scaled", big, initializer=scaling)
scaled_too = tf.get_variable("scaled_too", big, initializer=scaling)
default = tf.get_variable("default", [40000])
kept = tf.nn.dropout(tf.ones(big), 0.8)
slim_kept = slim.dropout(tf.ones(big), 0.8)

labels = tf.Variable([[0.2, 0.8], [0.5, 0.5]])
logits = tf.Variable([[1.0, -1.0], [0.5, 2.0]])
entropy = tf.nn.softmax_cross_entropy_with_logits(labels=tf.square(logits), logits=logits)
losses = [
    tf.gradients(entropy, logits)[0],
    tf.losses.mean_squared_error(labels, logits),
    tf.losses.mean_squared_error(labels, logits, reduction=tf.losses.Reduction.SUM),
    tf.losses.mean_squared_error(labels, logits, weights=[[1.0], [0.0]]),
    tf.losses.softmax_cross_entropy(labels, logits),
    tf.losses.cosine_distance(labels, logits, axis=1),
]

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    print("fully connected", sess.run(hidden, feed))
    print("convolved and pooled", sess.run(pooled, feed))
    print("slim's batch norm", sess.run(normalized, feed)[0, 0])
    print("layer norm", sess.run(layer_normalized, feed)[0, 0])
    print("penalty", sess.run(penalty), sess.run(without_penalty, feed)[0])
    print("inference before any update", sess.run(never_updated, feed)[0, :3])
    sess.run([fused, updates], feed)
    print("moving moments", sess.run(tf.global_variables("fused/moving")))
    print("lstm", sess.run([lstm_out[:, -1], c, h], feed))
    print("gru", sess.run(gru_out, feed)[:, -1])
    print("spreads", [spread(v) for v in sess.run([normal, truncated, uniform])])
    print("scaled", spread(sess.run(scaled) * 10), spread(sess.run(default) * 100))
    print("one initializer, two layers", int(np.allclose(*sess.run([scaled, scaled_too]))))
    print("kept", [f"{np.mean(v > 0):.1f}" for v in sess.run([kept, slim_kept])])
    print("losses", sess.run(losses))
    print("trainable", len(tf.trainable_variables()))
