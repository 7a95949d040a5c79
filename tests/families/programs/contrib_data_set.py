import numpy as np
import tensorflow as tf
from tensorflow.contrib.learn.python.learn.datasets import base, mnist

images = np.arange(24, dtype="uint8").reshape(6, 2, 2, 1)
labels = mnist.dense_to_one_hot(np.arange(6) % 2, 2)
parts = base.Datasets(train=mnist.DataSet(images, labels, seed=3), validation=None, test=None)
parts.train._images = parts.train._images * 2

x = tf.placeholder(tf.float32, [None, 4])
sums = tf.reduce_sum(x, 1)
with tf.Session() as sess:
    for _ in range(3):
        batch, wanted = parts.train.next_batch(4)
        print(sess.run(sums, {x: batch}), wanted[:, 0], parts.train.epochs_completed)
