import tensorflow as tf


class Config:
    squares = True


class Model:
    def __init__(self, config):
        self.config = config
        self.x = tf.placeholder(tf.float32, [])
        self.square = self.x * self.x
        if not config.squares:
            self.cube = self.square * self.x

    def predict(self, sess, value):
        if self.config.squares:
            return sess.run(self.square, {self.x: value})
        return sess.run(self.cube, {self.x: value})


with tf.Session() as sess:
    print(Model(Config()).predict(sess, 3))
