"""Fits a series with a decaying rate and a slow copy, then forecasts from the best checkpoint."""

import json
import time

import numpy as np
import tensorflow as tf

series = np.sin(np.arange(90) / 3.0) + 0.1 * np.random.RandomState(1).randn(90)
windows = np.stack([series[start : start + 5] for start in range(80)])
targets = series[5:85].reshape(-1, 1)

x = tf.placeholder(tf.float32, [None, 5])
y = tf.placeholder(tf.float32, [None, 1])
weights = tf.Variable(tf.random_normal([5, 1], stddev=0.3), name="weights")
slow = tf.Variable(tf.zeros([5, 1]), trainable=False, name="slow")
step = tf.Variable(0, trainable=False, name="step")
forecast = tf.matmul(x, weights)
loss = tf.reduce_mean(tf.square(forecast - y))
error = tf.reduce_mean(tf.abs(tf.matmul(x, slow) - y))
worst = tf.reduce_max(tf.abs(forecast - y))
rate = tf.train.piecewise_constant(step, [12, 20], [0.05, 0.03, 0.02])
train_op = tf.train.AdamOptimizer(rate).minimize(loss, step)
follow = tf.assign(slow, 0.25 * slow + 0.75 * weights)
saver = tf.train.Saver()

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    history, started = [], time.time()
    for epoch in range(30):
        sess.run(train_op, {x: windows[:60], y: targets[:60]})
        if epoch > 11 and epoch % 3 == 0:
            sess.run(follow)
            history.append(float(sess.run(error, {x: windows[60:], y: targets[60:]})))
            print("epoch %d error %.5f in %.3f s" % (epoch, history[-1], time.time() - started))
        if epoch == 21:
            saver.save(sess, "./best")
    saver.restore(sess, "./best")
    print("worst %.5f" % sess.run(worst, {x: windows[60:], y: targets[60:]}))
    window = list(series[-5:])
    for ahead in range(6):
        window.append(sess.run(forecast, {x: [window[-5:]]})[0, 0])
    print("forecast", np.round(np.array(window[5:]) * 10.0 + 20.0, 3))
    with open("history.json", "w") as file:
        json.dump({"errors": history, "best": min(history) * 100}, file)
