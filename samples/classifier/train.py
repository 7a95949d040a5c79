"""Tell the halves of a plane apart, with a model from another module."""

import numpy as np
import tensorflow as tf
from model import Classifier

points = np.random.RandomState(1).randn(64, 2)
halves = points[:, 0] > points[:, 1]

classifier = Classifier(width=2, classes=2)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(30):
        loss = classifier.learn(sess, points, halves)
        if step % 10 == 0:
            print(f"step {step}: loss {loss:.4f}")
    print(f"accuracy {np.mean(classifier.predict(sess, points) == halves):.2f}")
