import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework import ops
from tensorflow.python.ops import control_flow_ops, math_ops, state_ops
from tensorflow.python.training import optimizer


class Warming(optimizer.Optimizer):
    """Momentum that is divided by the largest gradient so far, and speeds up with each step."""

    def __init__(self, rate, name="Warming"):
        optimizer.Optimizer.__init__(self, False, name)
        self._rate = rate

    def _count(self):
        with ops.init_scope():
            graph = None if context.executing_eagerly() else ops.get_default_graph()
            return self._get_non_slot_variable("count", graph=graph)

    def _create_slots(self, var_list):
        first = min(var_list, key=lambda var: var.name)
        self._create_non_slot_variable(initial_value=1.0, name="count", colocate_with=first)
        for var in var_list:
            with ops.colocate_with(var):
                self._zeros_slot(var, "speed", self._name)
                self._get_or_make_slot(var, tf.fill(var.shape, 0.5), "peak", self._name)

    def _prepare(self):
        self._rate_t = ops.convert_to_tensor(self._call_if_callable(self._rate), name="rate")

    def _apply_dense(self, grad, var):
        rate = math_ops.cast(self._rate_t, var.dtype.base_dtype) * tf.sqrt(self._count())
        speed, peak = self.get_slot(var, "speed"), self.get_slot(var, "peak")
        speed_t = state_ops.assign(speed, 0.5 * speed + grad, use_locking=self._use_locking)
        peak_t = peak.assign(tf.maximum(peak, tf.abs(grad)))
        return state_ops.assign_sub(var, rate * speed_t / peak_t).op

    def _apply_sparse(self, grad, var):
        peak = state_ops.scatter_add(self.get_slot(var, "peak"), grad.indices, grad.values**2)
        step = self._rate_t * grad.values / tf.gather(peak, grad.indices)
        return state_ops.scatter_sub(var, grad.indices, step)

    def _finish(self, update_ops, name_scope):
        with ops.control_dependencies(update_ops):
            counted = self._count().assign_add(1.0)
        return control_flow_ops.group(*update_ops + [counted], name=name_scope)


ids = tf.placeholder(tf.int32, [None])
table = tf.get_variable("table", initializer=np.arange(8, dtype="float32").reshape(4, 2) / 4)
w = tf.get_variable("w", initializer=[1.0, -2.0])
unused = tf.get_variable("unused", initializer=1.0)
step = tf.train.get_or_create_global_step()
loss = tf.reduce_sum(tf.square(tf.nn.embedding_lookup(table, ids) * w))
with tf.variable_scope("training"):
    warming = Warming(tf.train.exponential_decay(0.1, step, 1, 0.8))
    train = warming.minimize(loss, global_step=step)
saver = tf.train.Saver()
print([variable.name for variable in tf.global_variables()], warming.get_slot_names())

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for i in range(3):
        print(sess.run([loss, train], {ids: [0, i, 2]}))
    path = saver.save(sess, "./model")
    for _ in range(2):
        saver.restore(sess, path)
        sess.run(train, {ids: [1, 1]})
        print(sess.run([w, table, step]))
    print(sess.run(warming.get_slot(w, "peak")))
