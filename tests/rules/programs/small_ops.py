"""Private names, structures and distributions."""

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import tensor_shape, tensor_util
from tensorflow.python.layers import utils
from tensorflow.python.util import nest

tfd = tf.contrib.distributions
x = tf.placeholder(tf.float32, [2, 2])
with tf.op_scope([x], None, "block"):
    half = tf.constant(0.5)
    half.get_shape().assert_is_compatible_with(tensor_shape.scalar())
    y = utils.smart_cond(tensor_util.constant_value(half) < 1, lambda: x * half, lambda: x)
first, second = nest.flatten(nest.map_structure(lambda t: t + 1, (x, [y])))
chosen = tf.case([(first[0, 0] > 5, lambda: first)], default=lambda: tf.Print(second, [second]))
kept = tf.where(chosen > 1.2, chosen, tf.div(chosen, 4.0))
rows = tf.where(tf.constant([True, False]), x, -x)
normal = tfd.MultivariateNormalDiag(x, kept)
other = tfd.MultivariateNormalDiag(rows, tf.nn.dropout(y, 1 - 0.0))
results = [
    *tf.nn.fused_batch_norm(x[None, None], [1.0, 2.0], [0.0, 1.0]),
    normal.log_prob(y),
    normal.entropy(),
    tfd.kl_divergence(normal, other),
    tfd.Poisson(kept).log_prob(3.0),
    tf.nn.xw_plus_b(x, rows, [1.0, 2.0]) * 2,
]
with tf.Session() as sess:
    for result in sess.run(results, {x: np.random.RandomState(0).rand(2, 2)}):
        print(result)
