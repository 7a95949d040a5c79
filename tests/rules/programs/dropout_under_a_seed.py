"""Two dropout layers that a placeholder switches on must not share a mask."""

import tensorflow as tf

tf.set_random_seed(1)
training = tf.placeholder(tf.bool, [])
one = tf.layers.dropout(tf.ones([1000]), training=training)
other = tf.contrib.layers.dropout(tf.ones([1000]), is_training=training)
with tf.Session() as sess:
    first, second = sess.run([one, other], {training: True})
    print(int((first == second).all()), int(0.8 < first.mean() < 1.2))
