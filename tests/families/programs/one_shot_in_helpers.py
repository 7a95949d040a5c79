import numpy as np
import tensorflow as tf

SCALE = 0.5


def inputs():
    rows = np.arange(24, dtype=np.float32).reshape(12, 2)
    dataset = tf.data.Dataset.from_tensor_slices({"x": rows, "y": rows[:, 0] % 3})
    dataset = dataset.filter(lambda row: row["y"] > 0).map(scale)
    dataset = dataset.apply(tf.contrib.data.batch_and_drop_remainder(3))
    return dataset.repeat(2).make_one_shot_iterator().get_next()


def scale(row):
    return tf.div(row["x"], 10.0) * SCALE, row["y"]


class Model:
    def __init__(self):
        x, y = inputs()
        self.w = tf.Variable([0.1, 0.2])
        self.loss = tf.reduce_mean(tf.square(tf.reduce_sum(x * self.w, 1) - y))
        self.seen = tf.reduce_sum(y)
        self.train = tf.train.AdamOptimizer(0.1).minimize(self.loss)


model = Model()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    try:
        while True:
            print(*sess.run([model.train, model.loss, model.seen])[1:], sess.run(model.w))
    except tf.errors.OutOfRangeError:
        print("done")
