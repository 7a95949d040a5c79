import base64
import functools

import numpy as np
import pytest
import tensorflow as tf

from support import training_programs as programs
from tf2migrate.support.runtime.memory import keeps_state
from tf2migrate.support.training.optimizers import AdagradOptimizer, AdamOptimizer
from tf2migrate.support.training.slots import track_optimizer
from tf2migrate.support.variables.saver import Saver, checkpoint_exists
from tf2migrate.support.variables.store import store

RECORDED = programs.recorded("checkpoints")


@pytest.fixture(autouse=True)
def empty_store():
    store.reset()


def train(optimizer, variables, number):
    with tf.GradientTape() as tape:
        loss = programs.layout_loss(variables, number)
    optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))


def build(layout, early=False):
    """The variables and the training steps of a fresh program."""
    store.reset()
    variables = {name: store.variable(programs.waves(2), name=name) for name in "ab"}
    steps = []
    for losses in layout:
        adam = AdamOptimizer(0.1)
        for names in losses:
            trained = [variables[name] for name in names]
            track_optimizer(adam, trained if early else None)
            steps.append(functools.partial(train, adam, trained, len(steps) + 2))
    return list(variables.values()), steps


def run(steps):
    for step in steps:
        step()


def written_by_tf1(layout, folder):
    for name, text in RECORDED[layout]["files"].items():
        (folder / name).write_bytes(base64.b64decode(text))
    return folder / "model"


@pytest.mark.parametrize("when", ["slots made early", "before any step", "after one step"])
@pytest.mark.parametrize("layout", programs.LAYOUTS)
def test_training_resumes_from_a_tf1_checkpoint(layout, when, tmp_path):
    variables, steps = build(programs.LAYOUTS[layout], early=when == "slots made early")
    saver = Saver()
    run(steps[-1:] if when == "after one step" else [])
    saver.restore(written_by_tf1(layout, tmp_path))
    run([tf.function(step, autograph=False) for step in steps[::-1]] * 2)
    programs.assert_matches(variables, RECORDED[layout]["later"])


@pytest.mark.parametrize("layout", programs.LAYOUTS)
def test_checkpoints_hold_what_tf1_saved_whichever_step_is_traced_first(layout, tmp_path):
    _, steps = build(programs.LAYOUTS[layout])
    saver = Saver()
    run(steps[::-1])
    store.initialize()
    run(steps * 2)
    path = saver.save(tmp_path / "model")
    assert [name for name, _ in tf.train.list_variables(path)] == list(RECORDED[layout]["saved"])
    for name, value in RECORDED[layout]["saved"].items():
        programs.assert_matches(tf.train.load_variable(path, name), value)


@pytest.mark.parametrize("layout", programs.LAYOUTS)
@pytest.mark.parametrize("before", [[], [0], [-1], [0, -1]])
def test_slots_survive_saves_before_they_exist(layout, before, tmp_path):
    expected, steps = build(programs.LAYOUTS[layout])
    run(steps[index] for index in before)
    path = Saver().save(tmp_path / "first")
    run(steps[::-1])
    build(programs.LAYOUTS[layout])
    saver = Saver()
    saver.restore(path)
    path = saver.save(tmp_path / "second")
    variables, steps = build(programs.LAYOUTS[layout])
    Saver().restore(path)
    run(steps[::-1])
    np.testing.assert_array_equal(variables, expected)


def test_slots_of_doubtful_owner_are_refused(tmp_path):
    layout = [["a"], ["a"], ["b"]]
    run(build(layout)[1])
    path = Saver().save(tmp_path / "model")
    _, steps = build(layout)
    Saver().restore(path)
    with pytest.raises(ValueError, match="could own a/Adam"):
        steps[1]()


def test_initializing_drops_slots_that_wait(tmp_path):
    expected, steps = build(programs.LAYOUTS["disjoint"])
    run(steps)
    variables, steps = build(programs.LAYOUTS["disjoint"])
    Saver().restore(written_by_tf1("disjoint", tmp_path))
    store.initialize()
    run(steps)
    np.testing.assert_array_equal(variables, expected)


def test_new_slots_do_not_disturb_what_a_step_remembers():
    @keeps_state
    def step():
        weight = store.variable([1.0], name="w")
        train(adam, [weight], 0)
        return store.variable(5.0, name="after")

    with store.name_scope("train"):
        adam = track_optimizer(AdamOptimizer())
    assert step() is step()
    names = [variable.name[:-2] for variable in store.global_variables()]
    assert names == ["train/beta1_power", "train/beta2_power", "w", "w/Adam", "w/Adam_1", "after"]


def test_a_list_or_dict_restores_only_its_variables(tmp_path):
    (a, b), _ = build([])
    path = written_by_tf1("one", tmp_path)
    Saver({"a/Adam": b}).restore(path)
    np.testing.assert_array_equal(a, programs.waves(2))
    Saver([a]).restore(path)
    programs.assert_matches([a, b], [RECORDED["one"]["saved"][name] for name in ("a", "a/Adam")])


def test_a_bad_checkpoint_is_named_and_changes_nothing(tmp_path):
    (a, _), _ = build([])
    path = written_by_tf1("one", tmp_path)
    with pytest.raises(tf.errors.NotFoundError, match="Key c not found"):
        Saver([a, tf.Variable(0.0, name="c")]).restore(path)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"b is float32 \[2\]"):
        Saver({"a": a, "b": tf.Variable([0.0])}).restore(path)
    track_optimizer(AdagradOptimizer(0.1), [a])
    with pytest.raises(tf.errors.NotFoundError, match="Key a/Adagrad not found"):
        Saver().restore(path)
    with pytest.raises(ValueError, match="not a valid checkpoint"):
        Saver().restore(tmp_path / "other")
    with pytest.raises(ValueError, match="same name: a"):
        Saver([a, tf.Variable(0.0, name="a")])
    np.testing.assert_array_equal(a, programs.waves(2))


@pytest.mark.parametrize("folder", ["", "./runs/", "{}/runs/"])
def test_the_latest_checkpoints_are_kept_and_listed(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = folder.format(tmp_path)
    step = store.variable(0, name="step")
    saver = Saver(max_to_keep=2)
    paths = [saver.save(folder + "net", step.assign(value)) for value in (1, 10, 11)]
    assert paths == [f"{folder}net-{value}" for value in (1, 10, 11)]
    assert [checkpoint_exists(path) for path in paths] == [False, True, True]
    assert len(list((tmp_path / folder).iterdir())) == 7
    state = tf.train.get_checkpoint_state(folder or ".")
    assert list(state.all_model_checkpoint_paths) == [
        (folder or "./") + n for n in ("net-10", "net-11")
    ]
    saver.restore(state.all_model_checkpoint_paths[0])
    assert step.numpy() == 10
