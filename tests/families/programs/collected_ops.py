import tensorflow as tf


def normalized(x, key):
    mean = tf.reduce_mean(x)
    averages = tf.train.ExponentialMovingAverage(0.5)
    tf.add_to_collection(key, averages.apply([mean]))
    return x - mean, averages.average(mean)


x = tf.placeholder(tf.float32, [None])
w, count = tf.Variable(2.0), tf.Variable(0.0, trainable=False)
first, first_average = normalized(x * w, tf.GraphKeys.UPDATE_OPS)
second, second_average = normalized(first * first, "own")
counting = tf.group(tf.assign_add(count, 1.0))
tf.add_to_collection("own", counting)
loss = tf.reduce_sum(tf.square(second))
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train = tf.train.GradientDescentOptimizer(0.0001).minimize(loss)
own = tf.get_collection("own")
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for fetched in (loss, train, own, train, own):
        sess.run(fetched, {x: [1, 2, 4]})
        print(*sess.run([first_average, second_average, count, w]))
