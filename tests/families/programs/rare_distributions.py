import numpy as np
import tensorflow as tf

ds = tf.contrib.distributions
a = tf.placeholder(tf.float32, [2])
x = tf.constant([0.25, 0.75])
root = ds.fill_triangular(tf.concat([a, [0.5]], 0))
full = ds.MultivariateNormalFullCovariance(x, [[2.0, 0.5], [0.5, 1.0]])
uniform, laplace, waiting = ds.Uniform(0.1, a), ds.Laplace(x, a), ds.Exponential(a)
gamma, beta, shares = ds.Gamma(a, 2.0, validate_args=True), ds.Beta(a, 2.0), ds.Dirichlet(a)
normal, rows = ds.MultivariateNormalTriL(a, root), ds.OneHotCategorical(a, dtype=tf.float32)
values = [
    [uniform.log_prob(x), uniform.entropy(), uniform.mean(), uniform.stddev()],
    [laplace.log_prob(-x), laplace.entropy(), laplace.mean(), laplace.stddev()],
    [ds.StudentT(a, x, 2.0).log_prob(-x)],
    [waiting.prob(x), waiting.entropy(), gamma.log_prob(x), gamma.variance()],
    [beta.log_prob(x), beta.entropy(), beta.mean(), beta.stddev()],
    [shares.log_prob(x), shares.entropy(), shares.kl_divergence(ds.Dirichlet(x))],
    [gamma.kl_divergence(ds.Gamma(x, x)), ds.kl_divergence(beta, ds.Beta(x, 1.0))],
    [normal.log_prob(x), normal.entropy(), normal.kl_divergence(full), full.log_prob(a)],
    [normal.kl_divergence(ds.MultivariateNormalDiag(x))],
    [rows.log_prob([0.0, 1.0]), rows.entropy(), tf.reduce_sum(rows.mode() * x)],
    [ds.ExpRelaxedOneHotCategorical(0.5, a).log_prob(tf.log(x))],
]
samples = [
    uniform.sample(2, seed=1),
    laplace.sample(2, seed=2),
    waiting.sample(2, seed=3),
    ds.StudentT(a + 2, x, 2.0).sample(2, seed=11),
    gamma.sample(2, seed=4),
    beta.sample(2, seed=5),
    shares.sample(2, seed=6),
    normal.sample(2, seed=7),
    rows.sample(2, seed=8),
    ds.RelaxedOneHotCategorical(0.5, a).sample(2, seed=9),
    ds.RelaxedBernoulli(0.5, a).sample(2, seed=10),
]
total = tf.add_n([tf.reduce_sum(group) for group in values]) + tf.reduce_sum(tf.square(samples))
slope = tf.gradients(total, a)[0]
with tf.Session() as sess:
    groups, drawn, slopes = sess.run([values, samples, slope], {a: [1.5, 0.9]})
    for group in [*groups, *drawn, slopes]:
        print(*np.ravel(group))
