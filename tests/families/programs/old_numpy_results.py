import numpy as np
import tensorflow as tf

sess = tf.Session()
sizes = tf.constant([3, 4])
halves = np.floor(sess.run(sizes))
halves[0] = 0.5
steps = np.ceil(np.arange(3) // 2)
steps /= 2
print(halves, steps, np.trunc(2) ** -1, np.fix(np.uint8([200]))[0] * np.uint8(2))

weight = tf.constant([1.5])
print(np.ndim(np.float64(sess.run(weight))), np.ndim(np.double(np.ones((1, 1)))))
print(np.float64(sess.run(sizes)).shape, np.float64([1]).shape)

gaps = np.array([np.nan, 1, np.nan, 2, 1])
print(np.unique(gaps, return_counts=True)[1], np.unique(gaps, return_inverse=True)[1].max())
print(len(np.union1d(gaps, [3])), len(np.setdiff1d(gaps, [1, 1])), len(np.setxor1d(gaps, [2])))

draws = np.random.RandomState(0).randint(0, 4, (2, 40))
scores = tf.constant(draws, tf.float32)
print(np.argsort(sess.run(scores))[:, :9], (-sess.run(scores)[0]).argsort()[:9])
print(draws.argsort(axis=1)[1, -9:], np.argsort(draws[0].tolist())[:9], np.argsort(["b", "a"]))
print(np.argpartition(draws[0], -5)[-5:], np.argsort(draws[0], kind="mergesort")[:9])
print(np.partition(np.random.RandomState(0).permutation(40), 9)[:9])
