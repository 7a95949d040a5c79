import numpy as np
import pytest
import tensorflow as tf

from support import training_programs as programs
from tf2migrate.support.training import optimizers
from tf2migrate.support.training.optimizers import (
    AdamOptimizer,
    GradientDescentOptimizer,
    MomentumOptimizer,
)

RECORDED = programs.recorded("optimizers")


@pytest.mark.parametrize(("text", "kind"), programs.TRAININGS)
def test_weights_move_as_in_tf1(text, kind):
    step = tf.Variable(0, dtype=tf.int64, trainable=False)
    table, rate = programs.table_and_rate(kind, step)
    optimizer = eval(text, vars(optimizers) | {"rate": rate, "step": step})

    def train():
        with tf.GradientTape() as tape:
            loss = programs.table_loss(kind, table, step)
        optimizer.apply_gradients(zip(tape.gradient(loss, [table]), [table], strict=True), step)

    traced = tf.function(train, autograph=False)
    for run in [traced] * (programs.STEPS - 1) + [train]:
        run()
    programs.assert_matches(table, RECORDED[f"{kind} {text}"])


def test_a_rate_can_be_given_at_each_step():
    step = tf.Variable(0)
    table, _ = programs.table_and_rate("dense", step)
    optimizer = MomentumOptimizer(None, 0.9)

    @tf.function(autograph=False)
    def train(rate):
        gradient = tf.gradients(programs.table_loss("dense", table, step), table)[0]
        optimizer.apply_gradients([(gradient, table)], learning_rate=rate)

    for rate in [0.1] * 3 + [0.01] * 3:
        train(tf.constant(rate))
    programs.assert_matches(table, RECORDED["dense MomentumOptimizer(rate, 0.9)"])
    with pytest.raises(ValueError, match="no learning rate"):
        optimizer.apply_gradients([(table, table)])


def test_none_gradients_are_skipped_unless_all_are_none():
    used, unused, optimizer = tf.Variable(1.0), tf.Variable(1.0), AdamOptimizer(0.5)
    optimizer.apply_gradients([(2.0, used), (None, unused)])
    assert (used.numpy(), unused.numpy()) == (pytest.approx(0.5, abs=1e-4), 1)
    assert len(optimizer.variables()) == 4
    assert optimizer.get_slot(used, "m").numpy() == pytest.approx(0.2)
    with pytest.raises(ValueError, match="No gradients"):
        optimizer.apply_gradients([(None, unused)])


def test_constraints_apply_and_keras_weights_train():
    layer = tf.keras.layers.Dense(1, kernel_initializer="ones", kernel_constraint="non_neg")
    layer.build([None, 2])
    clipped = tf.Variable(1.0, constraint=lambda value: tf.maximum(value, 0.5))
    pairs = [(tf.constant([[3.0], [0.5]]), layer.kernel), (3.0, clipped)]
    GradientDescentOptimizer(1).apply_gradients(pairs)
    np.testing.assert_array_equal(layer.kernel.numpy(), [[0], [0.5]])
    assert clipped.numpy() == 0.5
