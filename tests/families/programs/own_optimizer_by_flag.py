import argparse

import tensorflow as tf


class Signs(tf.train.Optimizer):
    def _apply_dense(self, grad, var):
        return tf.assign_sub(var, 0.25 * tf.sign(grad))


def optimizer_of(kind, **options):
    if kind == "signs":
        return Signs(False, "Signs")
    if kind == "adam":
        return tf.train.AdamOptimizer(0.1, **options)
    return tf.train.MomentumOptimizer(0.1, **options)


parser = argparse.ArgumentParser()
parser.add_argument("--first", default="momentum")
parser.add_argument("--second", default="signs")
args = parser.parse_args()

w = tf.Variable(3.0)
step = tf.train.get_or_create_global_step()
loss = w * w
one = optimizer_of(args.first, momentum=0.5)
first = one.minimize(loss, global_step=step)
other = optimizer_of(args.second, momentum=0.5)
second = other.minimize(loss, global_step=step)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        sess.run(first)
        sess.run(second)
        print(sess.run([w, step]))
