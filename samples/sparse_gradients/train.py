"""Fetch an embedding's sparse gradient, clip it in numpy, and feed it back."""

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
words = tf.placeholder(tf.int32, [None])
table = tf.Variable(rng.randn(20, 3), dtype=tf.float32)
loss = tf.reduce_mean(tf.square(tf.nn.embedding_lookup(table, words) - 1.0))
gradient = tf.gradients(loss, table)[0]

rows = tf.placeholder(tf.float32, [None, 3])
row_ids = tf.placeholder(tf.int32, [None])
optimizer = tf.train.AdagradOptimizer(0.5)
apply_rows = optimizer.apply_gradients([(tf.IndexedSlices(rows, row_ids), table)])

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(5):
        value, slices = sess.run([loss, gradient], {words: rng.randint(0, 5, 6)})
        sess.run(apply_rows, {rows: np.clip(slices.values, -0.1, 0.1), row_ids: slices.indices})
        print(f"step {step}: loss {value:.4f}")
