import tensorflow as tf
from tensorflow.python.training import training_ops


class LookingAhead(tf.train.AdamOptimizer):
    def _apply_dense(self, grad, var):
        first, second = self._get_beta_accumulators()
        return training_ops.apply_adam(
            var,
            self.get_slot(var, "m"),
            self.get_slot(var, "v"),
            first,
            second,
            self._lr_t,
            self._beta1_t,
            self._beta2_t,
            self._epsilon_t,
            grad,
            use_locking=self._use_locking,
            use_nesterov=True,
        ).op


class Decaying(tf.train.MomentumOptimizer):
    def __init__(self, decay, **kwargs):
        tf.train.MomentumOptimizer.__init__(self, **kwargs)
        self.decay = decay

    def _apply_dense(self, grad, var):
        return super()._apply_dense(grad + self.decay * self._learning_rate * var, var)


class Clipping(tf.train.RMSPropOptimizer):
    def apply_gradients(self, grads_and_vars, global_step=None, name=None):
        clipped = [(tf.clip_by_norm(g, 1.0), v) for g, v in grads_and_vars]
        return super().apply_gradients(clipped, global_step, name)


class Halving(tf.train.AdagradOptimizer):
    def compute_gradients(self, loss, var_list, **kwargs):
        pairs = super().compute_gradients(loss, var_list, **kwargs)
        return [(g / 2, v) for g, v in pairs]


class Doubling(tf.train.Optimizer):
    def __init__(self, inner):
        super().__init__(use_locking=False, name="Doubling")
        self.inner = inner

    def compute_gradients(self, *args, **kwargs):
        return self.inner.compute_gradients(*args, **kwargs)

    def apply_gradients(self, grads_and_vars, global_step=None, name=None):
        return self.inner.apply_gradients([(2 * g, v) for g, v in grads_and_vars])


rate = tf.placeholder(tf.float32, [])
w = tf.Variable([3.0, -1.0], name="w")
loss = tf.reduce_sum(w * w)
first = LookingAhead(0.1, beta1=0.5).minimize(loss)
second = Decaying(0.3, learning_rate=rate, momentum=0.5).minimize(loss, var_list=[w])
third = Clipping(0.1, centered=True).minimize(loss)
fourth = Halving(0.1).minimize(loss, var_list=[w])
fifth = Doubling(tf.train.GradientDescentOptimizer(0.1)).minimize(loss)
print([variable.name for variable in tf.global_variables()])

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        sess.run(first)
        sess.run(second, {rate: 0.05})
        print(sess.run(w))
        sess.run(third)
        sess.run(fourth)
        sess.run(fifth)
        print(sess.run(w))
