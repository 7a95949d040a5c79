"""What the table promises, a bridge for just those names has; the rest has a reason."""

import random
import subprocess
import sys

import pytest

import tf2migrate
from running import output_of
from tf2migrate.bridge import bridge_file
from tf2migrate.bridge.bridge_file import lacking, lacking_argument, lacking_members, render_bridge
from tf2migrate.bridge.name_table import entries, name_table
from tf2migrate.bridge.supplies import DEFINED, FORWARDED
from trees import write_tree


def test_a_sample_of_the_tables_names_can_be_imported():
    table = name_table()
    links = [f"{module}.{name}" for module in table.links for name in table.links_of(module)]
    own = [f"{module}.{name}" for module, names in table.members.items() for name in names.split()]
    chance = random.Random(0)
    names = chance.sample(links, 300) + chance.sample(own, 300)
    imports = ["from tf1_bridge.{} import {}".format(*name.rsplit(".", 1)) for name in names]
    files = {"main.py": "\n".join([*imports, "print(1)"]), "tf1_bridge.py": render_bridge(names)}
    assert output_of(files) == "1\n"


@pytest.mark.parametrize("module", DEFINED)
def test_each_module_brings_all_that_it_needs(module):
    names = [f"{module}.{name}" for name in entries(DEFINED[module])]
    assert not any(map(lacking, names)), "run tools/bridge_names"
    undefined_names = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F821", "-"]
    done = subprocess.run(
        undefined_names, input=render_bridge(names), text=True, capture_output=True
    )
    assert done.returncode == 0, done.stdout


def test_only_what_is_named_is_written():
    plain = ["tensorflow.Session", "tensorflow.train.exponential_decay", "tensorflow.float32.max"]
    assert not any(map(lacking, plain))
    assert "tf_keras.api" not in render_bridge(plain)
    assert all(map(bridge_file.is_module, FORWARDED))


def test_the_requirements_name_what_the_bridge_imports(tmp_path):
    uses = "tf.estimator.Estimator(None)\ntf.contrib.opt.ScipyOptimizerInterface(None)\n"
    old = {"main.py": f"import tensorflow as tf\n{uses}"}
    old["requirements.txt"] = "tensorflow==1.15\ntensorflow-estimator==1.15\n"
    write_tree(tmp_path / "old", old)
    tf2migrate.convert(tmp_path / "old", out=tmp_path / "new", bridge="all")
    written = (tmp_path / "new/requirements.txt").read_text().split()
    assert {"scipy", "tensorflow-estimator"} <= {*written}


def test_what_is_lacking_has_a_reason():
    assert lacking("tensorflow.mul").startswith("TF 1.15 has no tf.mul")
    assert "tensorflow-probability" in lacking("tensorflow.contrib.distributions.WishartFull")
    assert "to_proto" in lacking("tensorflow.contrib.training.HParams.to_proto")
    assert "to_proto" in lacking_members("tensorflow.contrib.training.HParams")
    assert "graph" not in lacking_members("tensorflow.Tensor")
    cell = "tensorflow.contrib.rnn.NASCell"
    assert "`num_proj`" in lacking_argument(cell, 1, ["num_proj"])
    assert "by keyword" in lacking_argument(cell, 2, [])
    assert lacking_argument(cell, 1, ["use_bias"]) is None


def test_two_kinds_of_keras_cannot_both_build_models():
    assert bridge_file.conflict(["keras.layers.Dense", "tensorflow.keras.layers.Dense"])
    assert not bridge_file.conflict(["keras.datasets.mnist", "tensorflow.keras.layers.Dense"])
