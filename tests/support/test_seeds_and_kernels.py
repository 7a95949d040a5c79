"""Draws follow the seed, and no update of a variable needs a kernel that GPUs lack."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import kernels

from support import training_programs as programs
from tf2migrate.support.layers.layers import dense
from tf2migrate.support.training import optimizers
from tf2migrate.support.variables.store import VariableStore, store

# The deviation of an 80 by 80 kernel on TF 1.15, as its distribution gives it.
DEVIATIONS = {
    "random_normal": 0.05,
    "normal": 0.05,
    "RandomUniform": 0.05 / 3**0.5,
    "uniform": 0.05 / 3**0.5,
    "truncated_normal": 0.044,
    "orthogonal": 80**-0.5,
    "VarianceScaling": 80**-0.5,
    "GlorotNormal": 80**-0.5,
    "he_uniform": 40**-0.5,
}


def two_kernels(name, seed):
    tf.random.set_seed(seed)
    with VariableStore().as_default():
        for _ in range(2):
            dense(tf.ones([1, 80]), 80, use_bias=False, kernel_initializer=name)
        return np.array([variable.numpy() for variable in store.global_variables()])


@pytest.mark.parametrize("name", DEVIATIONS)
def test_an_initializer_by_name_follows_the_seed(name):
    try:
        first, again, other = (two_kernels(name, seed) for seed in (1, 1, 2))
    finally:
        tf.random.set_seed(None)
    assert (first == again).all() and (first != other).any() and (first[0] != first[1]).any()
    assert first.std() == pytest.approx(DEVIATIONS[name], rel=0.03)


def test_an_unknown_initializer_is_named():
    with pytest.raises(ValueError, match="Unknown initializer: xavier"):
        dense(tf.ones([1, 2]), 2, kernel_initializer="xavier")


def runs_on_gpus(kind, dtype=tf.float32):
    for kernel in kernels.get_registered_kernels_for_op(kind).kernel:
        types = [c.allowed_values.list.type for c in kernel.constraint if c.name in ("T", "dtype")]
        if kernel.device_type in ("GPU", "DEFAULT"):
            if all(dtype.as_datatype_enum in allowed for allowed in types):
                return True
    return False


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="this build lists no GPU kernels")
@pytest.mark.parametrize("text", dict.fromkeys(text for text, _ in programs.TRAININGS))
@pytest.mark.parametrize("dtype", [tf.float16, tf.float64])
def test_every_update_could_run_on_a_gpu(text, dtype):
    step = tf.Variable(0, dtype=tf.int64)
    table = tf.Variable(tf.ones([3, 2], dtype))
    optimizer = eval(text, vars(optimizers) | {"rate": 0.1, "step": step})

    def update():
        for gradient in (table + 1, tf.IndexedSlices(table[:2], tf.constant([2, 0]))):
            optimizer.apply_gradients([(gradient, table)])

    ops = tf.function(update, autograph=False).get_concrete_function().graph.get_operations()
    # Any other op is free to run on the CPU.
    kinds = {op.type for op in ops if any(given.dtype == tf.resource for given in op.inputs)}
    assert kinds and not [kind for kind in kinds if not runs_on_gpus(kind, dtype)]
