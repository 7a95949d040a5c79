import numpy as np
import tensorflow as tf


def show(loss, fixed):
    print(loss, "%.3f" % np.exp(fixed))  # noqa: UP031


class Fit:
    def __init__(self):
        self.x = tf.placeholder(tf.float64, [None])
        self.table = tf.Variable(np.array([1.0, 2.0, 3.0]))
        self.fixed = tf.Variable(np.array([0.5]))
        self.loss = tf.reduce_sum((tf.gather(self.table, [0, 0, 2]) - self.x * self.fixed) ** 4)
        self.optimizer = tf.contrib.opt.ScipyOptimizerInterface(
            self.loss, var_list=[self.table], method="L-BFGS-B", options={"maxiter": 3}
        )
        self.sess = tf.Session()
        self.sess.run(tf.global_variables_initializer())

    def train(self, values):
        self.optimizer.minimize(
            self.sess, {self.x: values}, fetches=[self.loss, self.fixed], loss_callback=show
        )


fit = Fit()
fit.train([1.0, 4.0, 9.0])
print(fit.sess.run(fit.table), fit.sess.run(fit.fixed))
