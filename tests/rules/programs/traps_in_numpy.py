"""What numpy 2 computes differently from what TF1 returned."""

import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [])
tenth = tf.reduce_mean(x * 0.1)
with tf.Session() as sess:
    value = sess.run(tenth, {x: 1.0})
total = 0
for _ in range(1000000):
    total += value
print(f"{total:.0f}")
print(np.uint8(200) + 100, (np.ones(2, np.float32) * np.sqrt(2.0)).itemsize)
