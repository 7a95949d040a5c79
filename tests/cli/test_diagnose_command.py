"""`diagnose`, on breaks that only a run can show."""

import json

import pytest

import tf2migrate
from commands import run

PROGRAM = """\
import sys

import numpy as np
import tensorflow as tf

chosen = sys.argv[1:]
names = "round numpy ufunc function stored early dropped zero nan sound".split()
weights = {name: tf.Variable([0.7], name=name) for name in names}
memory = tf.Variable([0.0], trainable=False)
early = 2 * weights["early"]
ways = {
    "round": lambda w: getattr(tf, "ro" + "und")(w),
    "numpy": lambda w: tf.constant((2 * w).numpy()),
    "ufunc": lambda w: tf.constant(np.exp(2 * w)),
    "function": lambda w: tf.numpy_function(np.sinc, [2 * w], tf.float32),
    "stored": lambda w: memory.assign(2 * w),
    "early": lambda w: early,
    "dropped": lambda w: [2 * w, tf.ones([1])][1],
    "zero": lambda w: tf.nn.relu(-w),
    "nan": lambda w: tf.sqrt(0 * w),
}


@tf.function
def step():
    with tf.GradientTape() as tape:
        loss = sum(ways[name](w) if name in chosen else w * w for name, w in weights.items())
    return tape.gradient(loss, list(weights.values()))


open("written.txt", "w").close()
while True:
    step()
"""
LINES = {
    "round": 12,
    "numpy": 13,
    "ufunc": 14,
    "function": 15,
    "stored": 16,
    "early": 10,
    "dropped": 18,
}


@pytest.fixture
def script(tmp_path):
    (tmp_path / "main.py").write_text(PROGRAM)
    return tmp_path / "main.py"


def test_breaks_chosen_at_run_time_are_traced_to_their_lines(script):
    command = ["tf2migrate", "diagnose", "main.py", "--format", "json", "--", *LINES, "zero", "nan"]
    result = json.loads(run(command, script.parent, status=1).stdout)
    found = {f["message"].split("`")[1]: (f["rule"], f["line"]) for f in result["findings"]}
    assert found == {
        **{name: ("gradient-none", line) for name, line in LINES.items()},
        "zero": ("gradient-zero", 28),
        "nan": ("gradient-not-finite", 28),
    }
    assert (result["steps"], result["variables"], result["error"]) == (3, 10, None)
    assert [path.name for path in script.parent.iterdir()] == ["main.py"]


def test_a_sound_program_passes(script):
    assert "Bad gradients: 0" in run(["tf2migrate", "diagnose", "main.py"], script.parent).stdout


def test_a_program_that_fails_is_not_healthy(script):
    script.write_text("x = 1\nraise KeyError('data')\n")
    result = tf2migrate.diagnose(script)
    assert not result.is_healthy and result.error == "main.py:2: KeyError: 'data'"


def test_a_run_is_ended_at_the_time_limit(script):
    script.write_text("while True:\n    pass\n")
    assert "did not finish" in tf2migrate.diagnose(script, timeout=0.5).error


def test_a_missing_entry_is_a_usage_error(tmp_path):
    done = run(["tf2migrate", "diagnose", "nothing.py"], tmp_path, status=2)
    assert "nothing.py is not a Python script" in done.stderr


KERAS = """\
import numpy as np
import tensorflow as tf
from tensorflow.keras import layers


class Net(tf.keras.Model):
    def __init__(self):
        super().__init__(name="net")
        self.body = tf.keras.Sequential(
            [layers.Embedding(5, 3), layers.Conv1D(3, 2), layers.GRU(3), layers.PReLU()]
        )
        self.gate, self.head = layers.Dense(1, use_bias=False, name="gate"), layers.Dense(1)

    def call(self, ids):
        hidden = self.body(ids)
        return self.head(hidden) + getattr(tf, "ro" + "und")(self.gate(hidden))


model, ids = Net(), np.arange(24).reshape(6, 4) % 5
model.compile("sgd", "mse")
model.fit(ids, np.ones((6, 1)), batch_size=2, verbose=0)
"""


def test_keras_layers_and_fit_are_followed(script):
    script.write_text(KERAS)
    result = tf2migrate.diagnose(script)
    found = [(f.rule, f.span.line, f.message.split("`")[1]) for f in result.findings]
    assert found == [("gradient-none", 16, "net/gate/kernel")]
    assert (result.steps, result.variables, result.error) == (3, 10, None)
