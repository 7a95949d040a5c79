"""A model that owns its placeholders and runs them in the session that it is given."""

import numpy as np
import tensorflow as tf


class Classifier:
    def __init__(self, width, classes):
        self.features = tf.placeholder(tf.float32, [None, width])
        self.labels = tf.placeholder(tf.int64, [None])
        start = tf.constant_initializer(np.random.RandomState(0).randn(width, 8))
        hidden = tf.layers.dense(self.features, 8, tf.tanh, kernel_initializer=start)
        logits = tf.layers.dense(hidden, classes, kernel_initializer=tf.zeros_initializer())
        self.loss = tf.losses.sparse_softmax_cross_entropy(self.labels, logits)
        self.train_op = tf.train.RMSPropOptimizer(0.1).minimize(self.loss)
        self.guess = tf.argmax(logits, 1)

    def learn(self, sess, features, labels):
        feed = {self.features: features, self.labels: labels}
        return sess.run([self.train_op, self.loss], feed)[1]

    def predict(self, sess, features):
        return sess.run(self.guess, {self.features: features})
