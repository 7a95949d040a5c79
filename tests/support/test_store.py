"""The store across functions and steps: what is remembered, and what must not be."""

import numpy as np
import pytest
import tensorflow as tf

from tf2migrate.support.layers.arg_scopes import arg_scope
from tf2migrate.support.layers.convolutions import conv2d, max_pooling
from tf2migrate.support.layers.layers import dense
from tf2migrate.support.layers.normalization import batch_normalization
from tf2migrate.support.layers.slim import fully_connected
from tf2migrate.support.rnn.cell_wrappers import DropoutWrapper, MultiRNNCell
from tf2migrate.support.rnn.cells import BasicLSTMCell, GRUCell
from tf2migrate.support.rnn.rnn import dynamic_rnn
from tf2migrate.support.runtime.blocks import build, build_update, run_step
from tf2migrate.support.runtime.memory import keeps_state
from tf2migrate.support.runtime.names import Input
from tf2migrate.support.training.losses import get_total_loss, mean_squared_error
from tf2migrate.support.training.metrics import metric_accuracy
from tf2migrate.support.variables.initializers import random_normal_initializer
from tf2migrate.support.variables.store import VariableStore, store

ROWS = np.float32([[1, -2], [3, 6]])


@pytest.fixture(autouse=True)
def own_store():
    with VariableStore().as_default():
        yield


def trace(function):
    return tf.function(lambda x: function(x), autograph=False).get_concrete_function(
        tf.TensorSpec([None, 2])
    )


def run(function):
    return trace(function)(tf.constant(ROWS))


def names():
    return [variable.name for variable in store.global_variables()]


def test_sharing_must_be_asked_for_and_must_fit():
    store.get_variable("w", [2])
    with pytest.raises(ValueError, match="w already exists"):
        store.get_variable("w", [2])
    with store.variable_scope(store.get_variable_scope(), reuse=True):
        with pytest.raises(ValueError, match="v does not exist"):
            store.get_variable("v", [2])
        with pytest.raises(ValueError, match="another shape"):
            store.get_variable("w", [3])


def test_an_initial_value_that_needs_a_step_is_refused():
    with pytest.raises(ValueError, match="initial value of Variable as a function"):
        trace(lambda x: store.variable(x))


def test_a_replay_needs_no_outer_scopes_and_changes_none():
    @keeps_state
    def model(x):
        y = fully_connected(x, 2)
        store.get_variable_scope().reuse_variables()
        return y

    options = {"activation_fn": None, "weights_initializer": tf.ones}
    with store.variable_scope("net"), arg_scope([fully_connected], **options):
        trace(model)

    np.testing.assert_array_equal(run(model), [[-1, -1], [9, 9]])
    store.get_variable("later", [])
    assert names() == ["net/fully_connected/weights:0", "net/fully_connected/biases:0", "later:0"]


def test_a_list_of_variables_is_a_snapshot():
    first = store.variable(1.0)
    listed = keeps_state(lambda: store.trainable_variables())
    listed()
    store.variable(2.0)
    assert [id(variable) for variable in listed()] == [id(first)]


def test_collected_tensors_come_from_the_running_step():
    x = Input(tf.float32, [None, 2])
    build(lambda x: mean_squared_error(x, tf.zeros_like(x)), x)
    total = build(get_total_loss)
    assert total.shape == []

    assert run_step(total, {x: ROWS}) == 12.5
    assert run_step(total, {x: 2 * ROWS}) == 50
    with pytest.raises(ValueError, match="has no value here"):
        run_step(total)


def test_a_function_that_is_traced_again_collects_only_once():
    step = keeps_state(lambda x: (mean_squared_error(x, x * 0), get_total_loss())[1])
    assert run(step) == run(step) == 12.5


def test_moving_averages_move_only_when_asked_and_once_a_step():
    x, flag = Input(tf.float32, [None, 2]), Input(tf.bool, [])
    y = build(lambda x, flag: batch_normalization(x, momentum=0.5, training=flag), x, flag)
    others, updates, again = (build_update(store.run_updates, s) for s in ("other", None, None))
    (mean,) = store.global_variables(".*moving_mean")

    run_step(y, {x: ROWS, flag: True})
    run_step([y, others], {x: ROWS, flag: True})
    run_step([y, updates], {x: ROWS, flag: False})
    np.testing.assert_array_equal(mean, [0, 0])

    run_step([updates, again], {x: ROWS, flag: True})
    np.testing.assert_array_equal(mean, [1, 1])


def test_initialize_draws_again_and_copies_follow():
    drawn = store.variable(lambda: tf.random.normal([8]))
    copy, fixed, resets = store.variable(drawn), store.variable(3), []
    store.on_initialize(lambda: resets.append(True))
    before = drawn.numpy()
    fixed.assign(4)

    store.initialize([fixed])
    assert (fixed.numpy(), resets) == (3, [])
    np.testing.assert_array_equal(drawn, before)

    store.initialize()
    assert resets == [True] and not np.allclose(drawn, before)
    np.testing.assert_array_equal(copy, drawn)


def test_one_initializer_draws_anew_for_each_layer_unless_seeded():
    for seed in (None, 5):
        start = random_normal_initializer(seed=seed)
        a, b = (dense(ROWS, 4, kernel_initializer=start) for _ in range(2))
        assert np.allclose(a, b) == (seed is not None)


def test_default_values_are_glorot_uniform():
    values = store.get_variable("w", [100, 50]).numpy()
    assert 0.19 < values.max() <= 0.2 and -0.2 <= values.min() < -0.19


def test_stores_are_separate_and_can_be_reset():
    store.variable(1.0, name="outer")
    outer, other = store.current(), VariableStore()
    with other.as_default():
        store.variable(1.0, name="inner")
    assert names() == ["outer:0"]
    assert [v.name for v in other.global_variables()] == ["inner:0"]
    store.reset()
    assert names() == [] and len(outer.global_variables()) == 1


def test_a_cell_made_by_one_function_serves_others():
    cells = []
    make = keeps_state(lambda x: cells.append(GRUCell(2)))
    early = keeps_state(lambda x: cells[-1](x, x)[0])
    late = keeps_state(lambda x: dynamic_rnn(cells[-1], x[:, None], initial_state=x)[1])
    trace(make)
    trace(early)
    trace(make)
    trace(late)

    from_late, from_early = run(lambda x: (make(x), late(x), early(x))[1:])
    np.testing.assert_allclose(from_late, from_early, 1e-6)
    assert len(names()) == 4


def test_an_eager_run_creates_its_variables_once():
    cell = MultiRNNCell([BasicLSTMCell(3)])
    steps = np.ones([2, 4, 2], np.float32)
    outputs, (state,) = dynamic_rnn(cell, steps, [2, 1], cell.zero_state(2, tf.float32))
    np.testing.assert_array_equal(outputs[0, 1], state.h[0])
    assert not outputs[:, 2:].numpy().any() and len(names()) == 2


def test_state_dropout_spares_the_memory_of_an_lstm():
    tf.random.set_seed(0)
    inner = MultiRNNCell([BasicLSTMCell(500)])
    start = inner.zero_state(2, tf.float32)
    plain, (expected,) = inner(ROWS, start)
    output, (state,) = DropoutWrapper(inner, 1.0, 0.8, tf.constant(0.5))(ROWS, start)

    np.testing.assert_array_equal(state.c, expected.c)
    for dropped, keep in ((output.numpy(), 0.8), (state.h.numpy(), 0.5)):
        kept = dropped != 0
        assert kept.mean() == pytest.approx(keep, abs=0.06)
        np.testing.assert_allclose(dropped[kept] * keep, plain.numpy()[kept], 1e-5)


def test_channels_first_is_the_same_layer_transposed():
    images = np.random.default_rng(0).normal(size=[2, 5, 4, 3]).astype(np.float32)
    last = max_pooling(conv2d(images, 2, 2, name="c"), 2, 1)
    first = conv2d(
        images.transpose(0, 3, 1, 2), 2, 2, 1, "valid", "channels_first", name="c", reuse=True
    )
    first = max_pooling(first, 2, 1, data_format="channels_first")
    np.testing.assert_allclose(tf.transpose(first, [0, 2, 3, 1]), last, 1e-6)


def test_a_metric_accumulates_until_it_is_initialized():
    accuracy = keeps_state(lambda predictions: metric_accuracy([1, 1, 1, 1], predictions))
    assert accuracy([1, 1, 1, 1])[1]() == 1
    value, update = accuracy([1, 0, 0, 0])
    assert (value, update()) == (1, 0.625)
    store.initialize_local()
    assert accuracy([1, 1, 1, 1])[0] == 0
