import housenet
import tensorflow as tf

x = tf.placeholder(tf.float32, [None])
noise = tf.placeholder(tf.float32, [])
w = tf.Variable(1.0)
loss = tf.reduce_sum(tf.square(housenet.leaky(w * housenet.jitter(x, noise)) - 1))
train = tf.train.GradientDescentOptimizer(0.05).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(train, {x: [-2.0, 2.0], noise: 0.0})
        print(sess.run(w))
