import tensorflow as tf

ds = tf.distributions


class Steps(ds.Distribution):
    """Not random at all, so that its draws can be compared."""

    def __init__(self, rate, name="Steps"):
        self.rate = tf.identity(rate)
        super().__init__(
            dtype=self.rate.dtype,
            reparameterization_type=ds.FULLY_REPARAMETERIZED,
            validate_args=False,
            allow_nan_stats=True,
            graph_parents=[self.rate],
            name=name,
        )

    def _sample_n(self, n, seed=None):
        return tf.cast(tf.range(n), self.dtype) / self.rate

    def _log_prob(self, x):
        return tf.log(self.rate) - self.rate * x

    def _variance(self):
        return self.rate**-2


class Squashed(tf.distributions.Normal):
    def __init__(self, loc):
        super().__init__(loc, scale=0.5)

    def _log_prob(self, x):
        return super()._log_prob(tf.atanh(x)) - tf.log(1 - x**2)

    def mean(self):
        return tf.tanh(self.loc)


x = tf.placeholder(tf.float32, [])
w = tf.Variable(1.5)
steps, squashed = Steps(w * x), Squashed(w - x)
loss = steps.prob(0.3) + steps.stddev() + squashed.prob(0.2) + squashed.entropy() + squashed.mean()
loss += tf.reduce_sum(steps.sample([2, 2])) + ds.kl_divergence(squashed, ds.Normal(0.0, 1.0))
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        print(sess.run([loss, train], {x: 2.0})[0])
