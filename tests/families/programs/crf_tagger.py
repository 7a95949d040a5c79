import numpy as np
import tensorflow as tf
from tensorflow.contrib.crf import crf_log_likelihood, viterbi_decode

rng = np.random.RandomState(0)
X, Y, LENGTHS = rng.randn(4, 5, 2), rng.randint(0, 3, (4, 5)), [5, 3, 1, 0]


class Tagger:
    def __init__(self):
        self.x = tf.placeholder(tf.float32, [None, None, 2])
        self.y = tf.placeholder(tf.int32, [None, None])
        self.lengths = tf.placeholder(tf.int32, [None])
        start = tf.constant_initializer(rng.randn(3, 3))
        weights = tf.Variable(rng.randn(2, 3), dtype=tf.float32)
        self.logits = tf.tensordot(self.x, weights, 1)
        with tf.variable_scope("crf", initializer=start):
            likelihood, self.transitions = crf_log_likelihood(
                inputs=self.logits, tag_indices=self.y, sequence_lengths=self.lengths
            )
        self.loss = -tf.reduce_mean(likelihood)
        self.tags, self.best = tf.contrib.crf.crf_decode(
            self.logits, self.transitions, self.lengths
        )
        self.train = tf.train.GradientDescentOptimizer(0.5).minimize(self.loss)


model = Tagger()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for steps in (5, 1, 5):
        lengths = np.minimum(LENGTHS, steps)
        feed = {model.x: X[:, :steps], model.y: Y[:, :steps], model.lengths: lengths}
        print(sess.run([model.train, model.loss], feed)[1])
    print(*sess.run([model.tags, model.best], {model.x: X, model.lengths: LENGTHS}))
    logits, transitions = sess.run([model.logits, model.transitions], {model.x: X})
    tags, score = viterbi_decode(logits[0], transitions)
    print(*tags, score, model.transitions.name, transitions)
