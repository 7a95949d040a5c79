"""Layers, losses, cells and metrics against recordings of TF 1.15."""

import importlib
import inspect
import json
import pathlib
import types

import numpy as np
import pytest
import tensorflow as tf

from support.layer_programs import FEEDS, PROGRAMS, digest, objective, value_for
from tf2migrate.support.runtime.memory import keeps_state
from tf2migrate.support.variables.store import VariableStore, store

TF1 = json.loads(pathlib.Path(__file__).with_name("layers_tf1.json").read_text())
MODULES = """variables.scopes variables.initializers variables.regularizers layers.layers
    layers.convolutions layers.normalization layers.arg_scopes layers.slim layers.slim_extras
    training.losses rnn.sequence_losses rnn.cells rnn.cell_wrappers rnn.rnn training.metrics"""
API = {name: getattr(store, name) for name in dir(VariableStore) if not name.startswith("_")}
for module in MODULES.split():
    API.update(vars(importlib.import_module(f"tf2migrate.support.{module}")))
SPECS = {k: tf.TensorSpec((None, *v.shape[1:])[: v.ndim], v.dtype) for k, v in FEEDS.items()}


def assert_same(values, recorded, what):
    assert len(values) == len(recorded), what
    for index, (value, expected) in enumerate(zip(values, recorded, strict=True)):
        if expected == "random":
            assert np.any(np.asarray(value) % 1), f"{what} {index}"
            continue
        shape, *sums = digest(value)
        assert shape == expected[0], f"{what} {index}"
        np.testing.assert_allclose(sums, expected[1:], 1e-4, 5e-5, err_msg=f"{what} {index}")


@pytest.mark.parametrize("name", PROGRAMS)
def test_traced_then_replayed(name):
    recorded = TF1[name]
    build = keeps_state(
        lambda x: PROGRAMS[name](types.SimpleNamespace(**API), types.SimpleNamespace(**x))
    )

    def first_pass(x):
        build(x)

    def step(x):
        with tf.GradientTape() as tape:
            outputs = build(x)
            if name == "metrics":
                outputs = [update() for _, update in outputs]
            outputs = [tf.convert_to_tensor(output) for output in tf.nest.flatten(outputs)]
            total = objective(outputs)
        gradients = tape.gradient(total, trained, unconnected_gradients="zero")
        store.run_updates()
        return outputs, [tf.convert_to_tensor(gradient) for gradient in gradients]

    with VariableStore().as_default():
        tf.random.set_seed(None)
        tf.function(first_pass, autograph=False).get_concrete_function(SPECS)
        trained = store.trainable_variables()
        everything = store.global_variables() + store.local_variables()
        assert [v.name for v in everything] == recorded["names"]
        assert [v.name for v in trained] == recorded["trained"]
        assert_same(everything, recorded["starts"], "initial value")
        for index, variable in enumerate(store.global_variables()):
            value = value_for(index, variable.name, variable.shape.as_list())
            variable.assign(tf.cast(value, variable.dtype))

        outputs, gradients = tf.function(step, [SPECS], autograph=False)(FEEDS)

        assert len(store.global_variables() + store.local_variables()) == len(everything)
    assert_same(outputs, recorded["outputs"], "output")
    assert_same(gradients, recorded["gradients"], "gradient")
    assert_same([v for v in everything if not v.trainable], recorded["after"], "state")


@pytest.mark.parametrize("name", [key[4:] for key in TF1 if key.startswith("def ")])
def test_calls_bind_as_in_tf1(name):
    theirs = TF1[f"def {name}"]
    names = [entry[0] for entry in theirs]
    for index, ours in enumerate(inspect.signature(API[name]).parameters.values()):
        if ours.kind is ours.POSITIONAL_OR_KEYWORD:
            assert ours.name == names[index]
        if ours.name not in names:
            assert "kwargs" in names
            continue
        default = theirs[names.index(ours.name)][1:]
        if default and ours.default is not ours.empty and ours.name != "name":
            assert [ours.default] == default, ours.name
