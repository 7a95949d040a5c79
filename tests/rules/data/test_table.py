import functools
import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from rules.data import record_calls

DATA = Path(__file__).parents[3] / "rules/tf2migrate_rules/data"
TABLE = json.loads((DATA / "symbols.json").read_text())
SYMBOLS = {name: entry for name, entry in TABLE.items() if name.startswith("tf.")}
RECORDED = json.loads(record_calls.RECORD.read_text())


def look_up(name):
    return functools.reduce(getattr, name.split(".")[1:], tf)


def names(parameters):
    return [parameter.partition("=")[0] for parameter in parameters]


def converted(entry, /, *args, **kwargs):
    """Call the TF2 function with the arguments of a TF1 call, moved as the table says."""
    given = dict(zip(names(entry["params"]), args, strict=False)) | kwargs
    moved = {name: eval(text) for name, text in entry.get("defaults", {}).items()}
    for name, value in given.items():
        new = entry.get("rename", {}).get(name, name)
        if name not in entry.get("drop", []) and (value is not None or new not in moved):
            moved[new] = value
    return look_up(entry["v2"])(**moved)


def test_every_tf2_name_exists_and_is_native():
    targets = {entry["v2"] for entry in SYMBOLS.values() if "v2" in entry}
    assert len(targets) > 1000
    for name in targets:
        look_up(name)
        assert ".compat." not in name


def test_moves_name_real_parameters():
    for name, entry in SYMBOLS.items():
        if "v2_params" in entry:
            old, new, rename = (
                names(entry["params"]),
                names(entry["v2_params"]),
                entry.get("rename"),
            )
            assert {*(rename or ()), *entry.get("drop", ())} <= set(old), name
            assert {*(rename or {}).values(), *entry.get("defaults", ())} <= set(new), name


def test_aliases_lead_to_public_names():
    assert set(TABLE["aliases"].values()) <= SYMBOLS.keys()
    assert TABLE["aliases"]["tf.python.ops.array_ops.shape"] == "tf.shape"
    assert TABLE["aliases"]["tf.contrib.rnn.GRUCell"] == "tf.nn.rnn_cell.GRUCell"
    assert SYMBOLS["tf.math.log"]["canonical"] == "tf.log"


@pytest.mark.parametrize(
    "name",
    [
        "tf.where",
        "tf.div",
        "tf.nn.dropout",
        "tf.nn.softmax_cross_entropy_with_logits",
        "tf.image.resize_images",
        "tf.random_normal_initializer",
        "tf.summary.scalar",
        "tf.Variable",
        "tf.Graph",
    ],
)
def test_a_changed_meaning_has_no_tf2_name(name):
    assert "v2" not in SYMBOLS[name]


@pytest.mark.parametrize("call", record_calls.CALLS)
def test_moved_arguments_give_the_values_of_tf1(call):
    name, _, arguments = call.partition("(")
    entry = SYMBOLS["tf." + name]
    scope = record_calls.operands() | {"call": functools.partial(converted, entry)}
    result = eval("call(" + arguments, scope)
    if entry["returns"] == "tensor":
        assert isinstance(result, tf.Tensor)
    parts = [record_calls.plain(part.numpy()) for part in record_calls.dense_parts(result)]
    for (dtype, value), (old_dtype, old) in zip(parts, RECORDED[call], strict=True):
        assert (dtype, np.shape(value)) == (old_dtype, np.shape(old))
        assert value == old if dtype == "string" else np.allclose(value, old, atol=1e-5)
