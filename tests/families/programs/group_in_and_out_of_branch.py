import tensorflow as tf

source, first, second = tf.Variable(2.0), tf.Variable(0.0), tf.Variable(0.0)
wanted = tf.placeholder(tf.bool, [])


def add_to(target):
    return tf.group(*[tf.assign_add(target, source)])


always = add_to(first)
sometimes = tf.cond(wanted, lambda: add_to(second), lambda: tf.group(*[]))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for flag in (True, False, True):
        sess.run(always)
        sess.run(sometimes, {wanted: flag})
        print(sess.run([first, second]))
