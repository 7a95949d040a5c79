import tensorflow as tf

x = tf.placeholder(tf.float32, [2])
w = tf.Variable(3.0)
loss = tf.reduce_sum(tf.square(w * x))
ema = tf.train.ExponentialMovingAverage(0.5)
train = tf.group(ema.apply([loss]), tf.train.GradientDescentOptimizer(0.01).minimize(loss))
smooth = ema.average(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(2):
        sess.run(train, {x: [step, 3]})
        print(sess.run(smooth), sess.run(2 * smooth))
