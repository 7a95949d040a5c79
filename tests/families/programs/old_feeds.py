import numpy as np
import tensorflow as tf

window = tf.placeholder(tf.float32, [1, 3])
forecast = tf.reduce_mean(window, 1)
targets = tf.placeholder(tf.float32, [None])
error = tf.reduce_sum(targets * targets)
sess = tf.Session()

recent = list(np.arange(3.0))
for _ in range(3):
    recent = recent[1:] + [sess.run(forecast, {window: [recent]})]
print(recent[-1])

value = sess.run(forecast, {window: [[1, 2, 6]]})
returns = []
for reward, is_last in (1.0, False), (2.0, True):
    returns.append(reward if is_last else reward + 0.5 * value)
feed = {}
feed[targets] = returns
print(sess.run(error, feed), sess.run(error, {targets: np.array(returns)}))
print(sess.run(error, {targets: np.reshape(returns, [2])}))
print(error.eval({targets: [2, np.ones(1)]}, sess))
print(sess.run(error, {targets: [value, 0.5]}))
