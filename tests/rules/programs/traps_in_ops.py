"""Ops, feeds, fetches and gradients that run unchanged in TF2, with another meaning."""

import numpy as np
import tensorflow as tf

tf.set_random_seed(1)
x = tf.placeholder(tf.float32, [None, 2])
w = tf.Variable([1.0, 2.0])
frozen = tf.Variable([3.0, 4.0], trainable=False)
count = tf.Variable(0.0)
data = np.array([[1, 2], [200, 4]], np.uint8)

picked = tf.where(x[:, 0] > 1, x, -x)
quotients = [tf.div(7, tf.cast(w[1], tf.int32)), tf.div(7.0, w[1])]
picture = tf.reshape(x, [1, 2, 2, 1])
resized = [
    tf.image.resize_images(picture, [3, 3]),
    tf.image.resize_images(picture, [3, 3], align_corners=True),
    tf.image.resize_images(picture, [1, 1], method=tf.image.ResizeMethod.NEAREST_NEIGHBOR),
]
compared = x * float(w == 1) + float(w != 0)
doubled = tf.reduce_mean(x * 2) * x.shape[1].value
hidden = x * w
after_hidden = tf.reduce_sum(hidden * hidden)

scattered = tf.scatter_update(tf.Variable([0.0, 0.0]), [0, 0], w * 2)
grow = w.assign_add([1.0, 1.0])
tf.assign(frozen, [0.0, 0.0])
flag = tf.placeholder(tf.bool, [])
tick = count.assign_add(1.0)
branched = tf.cond(flag, lambda: tf.identity(tick), lambda: tf.constant(0.0))

noise = tf.random_normal([10000])
squared = tf.reduce_mean(noise * noise)
other_noise = tf.random_normal([10000])

average = tf.train.ExponentialMovingAverage(0.5)
mean = tf.reduce_mean(x)
with tf.control_dependencies([average.apply([w, mean])]):
    averaged = tf.identity(average.average(mean))
accuracy, count_hits = tf.metrics.accuracy(x[:, 0], tf.ones_like(x[:, 0]))
precision, count_positives = tf.metrics.precision([1, 0], x[0] * 0.1)

inner = tf.reduce_sum(tf.sin(x * w * frozen))
slope = tf.gradients(inner, x)[0]
gradients = [
    slope,
    tf.gradients(inner, frozen)[0],
    tf.gradients([w * w, tf.reduce_sum(w)], w)[0],
    tf.gradients(tf.reduce_sum(slope**2), w)[0],
]
twice = 2 * w
stopped = tf.gradients(w + twice, [w, twice], stop_gradients=[w, twice])
copy = tf.Variable(frozen.initialized_value() * 2)
assigned = tf.assign(tf.Variable(0.0), tf.reduce_sum(w))
through_assign = tf.gradients(assigned * assigned + tf.reduce_sum(copy * w), w)[0]

with tf.Session() as sess:
    sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    print("where", sess.run(picked, {x: data}))
    print("div", sess.run(quotients))
    print("resize", [image.ravel() for image in sess.run(resized, {x: data})])
    print("compared", sess.run(compared, {x: data}))
    print("cast feeds", sess.run(doubled, {x: data}))
    print("inner feed", sess.run(after_hidden, {hidden: [[1, 2]]}))
    print("gradients", sess.run(gradients, {x: data / 100}))
    print("stopped", sess.run(stopped))
    print("through an assign", sess.run([through_assign, assigned]))
    print("the last write wins", sess.run(scattered))
    for rate in np.array([0.5, 0.25]):
        print("a rate from Python", sess.run(after_hidden * rate, {x: data / 100}))
    old = alias = sess.run(w)
    sess.run(grow)
    old += 10
    print("fetched copies", alias, sess.run(w), sess.run(frozen))
    for _ in range(3):
        sess.run(branched, {flag: False})
    print("assign outside cond", sess.run(count))
    first, second, third = sess.run(noise), sess.run(noise), sess.run(other_noise)
    print("redrawn", int(np.allclose(first, second)), int(np.allclose(first, third)))
    print("used twice", int(round(float(sess.run(squared)))))
    for batch in (data, data[::-1] * 0 + 1):
        latest, _, _ = sess.run([averaged, count_hits, count_positives], {x: batch})
    print("averages", latest, sess.run(average.average(w)))
    print("metrics", sess.run([accuracy, precision]))
