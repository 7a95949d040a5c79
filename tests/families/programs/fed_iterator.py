import numpy as np
import tensorflow as tf


class Reader:
    def __init__(self):
        self.rows = tf.placeholder(tf.float32, [None])
        self.shift = tf.placeholder(tf.float32, [])
        dataset = tf.data.Dataset.from_tensor_slices(self.rows)
        dataset = dataset.map(lambda row: row + self.shift).shuffle(8, seed=3).batch(4)
        self.iterator = tf.data.make_initializable_iterator(dataset)
        self.batch = self.iterator.get_next()
        self.mean = tf.Variable(0.0)
        loss = tf.reduce_mean(tf.square(self.batch - self.mean))
        self.train = tf.train.AdamOptimizer(0.5).minimize(loss)


reader = Reader()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for epoch in range(3):
        feed = {reader.rows: np.arange(6), reader.shift: epoch / 2}
        sess.run(reader.iterator.initializer, feed)
        print(sess.run(reader.batch))
        try:
            while True:
                sess.run(reader.train)
        except tf.errors.OutOfRangeError:
            print(sess.run(reader.mean))
