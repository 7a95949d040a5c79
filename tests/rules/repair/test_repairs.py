"""Each broken program is found at its cause, and once repaired prints what the sound one does."""

import functools

import pytest

from rules.spellings import (
    ADAM,
    APPLY,
    GRADIENTS,
    LOSS,
    RECORDED,
    SPELLINGS,
    TAPE,
    WEIGHTS,
    Training,
    cause,
    causes,
)
from running import assert_same_numbers, conversion_of, convert, output_of
from tf2migrate.findings import Kind

SOUND = Training()
UPDATE = GRADIENTS + APPLY
FORWARD = "hidden = tf.tanh(tf.matmul(x, $w))"
REST = "loss = tf.reduce_mean(tf.square(hidden + $b - y))\n"
PENALTY = "penalty = tf.reduce_sum(tf.square($w))"
BY_HAND = Training(step=RECORDED + GRADIENTS + "$w.assign_sub(0.1 * grads[0])\n")
SGD = "$optimizer = tf.keras.optimizers.SGD(0.1, momentum=0.5)\n"
NUDGE = "slope = tape.gradient(loss, x)"
SCALED = "return tf.matmul(x, {}) + $b\n"
NOISE = WEIGHTS + ADAM + "$rng = np.random.RandomState(0)\n"
NOISY = "x = x + np.float32($rng.randn(3, 2))"
COUNTED = GRADIENTS + "$w.assign_sub(0.02 * tf.cast($count, tf.float32) * grads[0])\n"
LAYER = (
    WEIGHTS
    + ADAM
    + "$net = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_initializer='ones')])\n"
)
NET_UPDATE = (
    "grads = tape.gradient(loss, $net.trainable_variables)\n"
    "$optimizer.apply_gradients(zip(grads, $net.trainable_variables))\n"
)

# The name of a fault: the broken program, and a sound one that means the same.
FAULTS = {
    "forward before the tape": (Training(step=cause(FORWARD) + f"{TAPE}    {REST}{UPDATE}"), SOUND),
    "loss after the tape": (Training(step=f"{TAPE}    {FORWARD}\n{cause(REST)}{UPDATE}"), SOUND),
    "penalty before the tape": (
        Training(step=f"{cause(PENALTY)}{RECORDED}    loss += penalty\n{UPDATE}"),
        Training(step=f"{RECORDED}    {PENALTY}\n    loss += penalty\n{UPDATE}"),
    ),
    "minimize on a tensor": (
        Training(step=LOSS + cause("$optimizer.minimize(loss, [$w, $b])")),
        SOUND,
    ),
    "minimize on a function": (
        Training(step=LOSS + cause(f"$optimizer.minimize(lambda: {LOSS[7:-1]}, [$w, $b])")),
        SOUND,
    ),
    "eager tf.gradients": (
        Training(step=LOSS + cause("grads = tf.gradients(loss, [$w, $b])") + APPLY),
        SOUND,
    ),
    "unwatched input": (
        Training(step=f"{RECORDED}{cause(NUDGE)}loss += tf.norm(slope)\n"),
        Training(step=f"{TAPE}    tape.watch(x)\n    {LOSS}{NUDGE}\nloss += tf.norm(slope)\n"),
    ),
    "tape used twice": (
        Training(
            step=RECORDED
            + "first = tape.gradient(loss, $w)\n"
            + cause("grads = [first, tape.gradient(loss, $b)]")
            + APPLY
        ),
        SOUND,
    ),
    "numpy": (
        Training(
            forward="inner = tf.matmul(x, $w)\n" + cause("return np.tanh(inner.numpy()) + $b")
        ),
        SOUND,
    ),
    "predict": (
        Training(LAYER, cause("return $net.predict(x, verbose=0)"), RECORDED + NET_UPDATE),
        Training(LAYER, "return $net(x)\n", RECORDED + NET_UPDATE),
    ),
    "rebound variable": (
        Training(step=RECORDED + GRADIENTS + cause("$w = $w - 0.1 * grads[0]")),
        BY_HAND,
    ),
    "optimizer in tf.function": (
        Training(WEIGHTS, step=cause(ADAM[1:]) + RECORDED + GRADIENTS + APPLY[1:], compiled=True),
        SOUND,
    ),
    "optimizer in each step": (
        Training(WEIGHTS, step=cause(ADAM[1:]) + RECORDED + GRADIENTS + APPLY[1:]),
        SOUND,
    ),
    "variable in tf.function": (
        Training(
            step=cause("gain = tf.Variable(2.0)")
            + RECORDED
            + "    loss *= gain\ngain.assign_sub(tape.gradient(loss, gain) / 9)\n",
            compiled=True,
        ),
        Training(
            WEIGHTS + "$gain = tf.Variable(2.0)\n",
            step=RECORDED + "    loss *= $gain\n$gain.assign_sub(tape.gradient(loss, $gain) / 9)\n",
        ),
    ),
    "frozen noise": (
        Training(NOISE, step=cause(NOISY) + RECORDED + UPDATE, compiled=True),
        Training(NOISE, step=f"noisy{NOISY[1:]}\n" + RECORDED.replace("(x)", "(noisy)") + UPDATE),
    ),
    "value while tracing": (
        Training(step=RECORDED + UPDATE + cause("assert not math.isnan(loss)"), compiled=True),
        SOUND,
    ),
    "frozen print": (
        Training(step=RECORDED + UPDATE + cause("print('loss', loss)"), compiled=True),
        SOUND,  # tf.print writes to standard error.
    ),
    "two sets of variables": (
        Training(
            WEIGHTS + SGD,
            step=RECORDED
            + GRADIENTS
            + "$optimizer.apply_gradients(zip(grads[:1], [$w]))\n"
            + cause("$optimizer.apply_gradients(zip(grads[1:], [$b]))"),
        ),
        Training(WEIGHTS + SGD),
    ),
    "lr": (Training(WEIGHTS + cause(ADAM.replace("0.1", "lr=0.1"))), SOUND),
    "legacy and decay": (
        Training(WEIGHTS + cause("$optimizer = tf.keras.optimizers.legacy.SGD(0.1, decay=0.5)")),
        Training(
            WEIGHTS + "$optimizer = tf.keras.optimizers.SGD(0.1)\n",
            step=RECORDED
            + "$optimizer.learning_rate = 0.1 / (1 + 0.5 * int($optimizer.iterations))\n"
            + UPDATE,
        ),
    ),
    "derived once": (
        Training(WEIGHTS + ADAM + cause("$kernel = tf.tanh($w)"), SCALED.format("$kernel")),
        Training(forward=SCALED.format("tf.tanh($w)")),
    ),
    "frozen counter": (
        Training(
            WEIGHTS + "$count = 0\n", step=cause("$count += 1") + RECORDED + COUNTED, compiled=True
        ),
        Training(WEIGHTS + "$count = 0\n", step="$count += 1\n" + RECORDED + COUNTED),
    ),
}


@functools.cache
def printed_by(sound):
    return output_of(sound.files("class"))


def broken_files(name, spelling):
    files = FAULTS[name][0].files(spelling)
    if (name, spelling) == ("frozen counter", "flat"):
        files["main.py"] = files["main.py"].replace(
            "    count +=", "    global count\n    count +="
        )
    return files


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", FAULTS)
def test_repair(name, spelling):
    files = broken_files(name, spelling)
    faults = [f for f in conversion_of(files).findings if f.kind is Kind.FAULT]
    assert causes(files) <= {(f.span.path, f.span.line) for f in faults}
    assert all(fault.rule.startswith("repair-") for fault in faults)
    repaired = convert(files)
    assert_same_numbers(printed_by(FAULTS[name][1]), output_of(repaired))
    assert not conversion_of(repaired).findings


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", FAULTS)
def test_the_sound_program_is_left_alone(name, spelling):
    conversion = conversion_of(FAULTS[name][1].files(spelling))
    assert not conversion.findings and not conversion.changes


HALF_PORTED = """
    import numpy as np
    import tensorflow as tf

    class Ranker:
        def __init__(self):
            self.rng = np.random.RandomState(1)
            self.table = tf.Variable([[0.1, 0.4], [0.3, -0.2], [0.5, 0.6]])
            self.raw = tf.Variable([0.2, 0.1])
            self.scale = tf.exp(self.raw)

        def embed(self, ids):
            self.rows = tf.gather(self.table, ids) * self.scale

        def update(self):
            self.loss = tf.reduce_sum(tf.square(self.rows - 1))
            tf.keras.optimizers.Adam(0.1).minimize(self.loss, [self.table, self.raw])

        @tf.function
        def fit(self):
            for _ in range(4):
                ids = self.rng.randint(0, 3, 2)
                self.embed(ids)
                self.update()
                print("%.5f" % self.loss)

    Ranker().fit()
"""
PORTED = """
    import numpy as np
    import tensorflow as tf

    rng, optimizer = np.random.RandomState(1), tf.keras.optimizers.Adam(0.1)
    table, raw = tf.Variable([[0.1, 0.4], [0.3, -0.2], [0.5, 0.6]]), tf.Variable([0.2, 0.1])
    for _ in range(4):
        with tf.GradientTape() as tape:
            rows = tf.gather(table, rng.randint(0, 3, 2)) * tf.exp(raw)
            loss = tf.reduce_sum(tf.square(rows - 1))
        optimizer.apply_gradients(zip(tape.gradient(loss, [table, raw]), [table, raw]))
        print("%.5f" % loss)
"""


def test_a_half_ported_class_gets_a_compiled_step_and_a_python_loop():
    repaired = convert(HALF_PORTED)
    assert_same_numbers(output_of(PORTED), output_of(repaired))
    assert "@tf.function\n        def train_step(ids):" in repaired["main.py"]
    assert repaired["main.py"].count("@tf.function") == 1


RESIDUAL = """
    import tensorflow as tf

    w, x = tf.Variable(0.7), tf.constant([0.5, 1.5])
    u = tf.sin(w * x)
    slope = tf.gradients(u, x)[0]
    loss = tf.reduce_sum(tf.square(slope - u))
    print("%.5f" % tf.gradients(loss, [w])[0])
"""


def test_a_gradient_of_a_gradient_gets_nested_tapes():
    in_a_graph = "@tf.function\n    def main():\n        u = tf.sin(w * x)"
    head, tail = RESIDUAL.split("u = tf.sin(w * x)")
    tail = tail.replace("\n    ", "\n        ").replace('print("%.5f" % ', "return (")
    sound = f'{head}{in_a_graph}{tail}    print("%.5f" % main())\n'
    assert_same_numbers(output_of(sound), output_of(convert(RESIDUAL)))
