import tensorflow as tf


def train(loss, var_list=None):
    return tf.train.GradientDescentOptimizer(0.1).minimize(loss, var_list=var_list)


def count(setting):
    return len(setting.items()) if isinstance(setting, dict) else 1


a, b = tf.Variable(1.0), tf.Variable(2.0)
loss = a * b
everything, only_a = train(loss), train(loss, [a])
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in (everything, only_a):
        sess.run(step)
        print(sess.run([a, b]), count(tf.tanh), count({"a": 1, "b": 2}))
