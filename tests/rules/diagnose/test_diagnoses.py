"""Faults whose mend is the author's choice, programs that must be refused, and correct code."""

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
from running import as_files, conversion_of
from tf2migrate.findings import Kind, Status

UPDATE = GRADIENTS + APPLY
INNER = "h = tf.matmul(x, $w)\n"
OUT = "return h + $b\n"
MEMORY = WEIGHTS + ADAM + "$memory = tf.Variable(tf.zeros([3, 1]), trainable=False)\n"
LAYERS = WEIGHTS + ADAM + "$layer = tf.keras.layers.Dense(1)\n"


def through(line, **parts):
    return Training(forward=INNER + cause(line) + OUT, **parts)


DIAGNOSED = {
    "argmax": through("h = tf.cast(tf.argmax(h, 0), tf.float32)"),
    "rounding": through("h = tf.round(h)"),
    "cast": through("h = tf.cast(tf.cast(h, tf.int32), tf.float32)"),
    "numpy_function": through("h = tf.numpy_function(np.sinc, [h], tf.float32)"),
    "numpy without a twin": through("h = np.sinc(h.numpy())"),
    "overwritten": through("h = tf.tanh(x[:, :1])"),
    "assign": Training(MEMORY, INNER + cause("$memory.assign(h)") + "return $memory + $b\n"),
    "set_weights": Training(LAYERS, cause("$layer.set_weights([$w, $b])") + "return $layer(x)\n"),
    "integers": Training(
        cause("$w = tf.Variable([[1], [2]])") + "$b = tf.Variable([0.1])\n" + ADAM,
        "return tf.matmul(x, tf.cast($w, tf.float32)) + $b\n",
    ),
}
REFUSED = {
    "a loss from unknown code": Training(
        step="import hidden\nloss = tf.reduce_mean(hidden.losses())\n"
        + cause("$optimizer.minimize(loss, [$w])")
    ),
    "minimize within an expression": Training(
        step=LOSS + cause("print($optimizer.minimize(loss, [$w]))")
    ),
    "tf.gradients with options": Training(
        step=LOSS + cause("tf.gradients(loss, $w, stop_gradients=[$b])")
    ),
    "an optimizer from a tensor": Training(
        WEIGHTS,
        step=RECORDED + GRADIENTS + cause("optimizer = tf.keras.optimizers.Adam(loss)") + APPLY[1:],
        compiled=True,
    ),
    "an update between forward pass and tape": Training(
        step=cause("h = $forward(x)") + "$optimizer.apply_gradients(zip([$w, $b], [$w, $b]))\n"
        f"{TAPE}    loss = tf.reduce_mean(h)\n{UPDATE}"
    ),
}
CORRECT = {
    "straight through": Training(forward=INNER + "h += tf.stop_gradient(tf.round(h) - h)\n" + OUT),
    "a stopped branch": Training(forward="return tf.stop_gradient(tf.round(x @ $w)) + $b\n"),
    "a metric under the tape": Training(
        step=RECORDED + "    print(np.mean($forward(x).numpy()))\n" + UPDATE
    ),
    "a target from before": Training(step="y = 0.9 * $forward(2 * x)\n" + RECORDED + UPDATE),
    "a target through numpy": Training(
        step=f"{TAPE}    y = $forward(2 * x).numpy() / 2\n    {LOSS}{UPDATE}"
    ),
    "a frozen layer": Training(
        WEIGHTS + ADAM + "$layer = tf.keras.layers.Dense(2, trainable=False)\n",
        "return tf.matmul(tf.round($layer(x)), $w) + $b\n",
    ),
    "a mask": Training(forward=INNER + "h *= tf.cast(h > 0, tf.float32)\n" + OUT),
    "one gradient in each branch": Training(
        step=f"{RECORDED}if loss > 1:\n    {GRADIENTS}else:\n    {GRADIENTS}"
    ),
    "tf.gradients in tf.function": Training(
        step=LOSS + "grads = tf.gradients(loss, [$w, $b])\n" + APPLY, compiled=True
    ),
    "a note while tracing": Training(
        step="print('tracing', x.shape)\n" + RECORDED + UPDATE, compiled=True
    ),
    "plain SGD made anew": Training(
        WEIGHTS,
        step="optimizer = tf.keras.optimizers.SGD(0.1)\n" + RECORDED + GRADIENTS + APPLY[1:],
    ),
}


def places_of_faults(conversion):
    return {(f.span.path, f.span.line) for f in conversion.findings if f.kind is Kind.FAULT}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", DIAGNOSED)
def test_the_cause_is_named_and_nothing_changes(name, spelling):
    files = DIAGNOSED[name].files(spelling)
    conversion = conversion_of(files)
    assert places_of_faults(conversion) == causes(files)
    assert all("w`" in finding.message for finding in conversion.findings)
    assert [program.status for program in conversion.programs] == [Status.UNCHANGED]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_run_or_be_repaired_is_refused(name, spelling):
    files = REFUSED[name].files(spelling)
    conversion = conversion_of(files)
    assert places_of_faults(conversion) >= causes(files)
    assert [program.status for program in conversion.programs] == [Status.REFUSED]
    assert not conversion.changes


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", CORRECT)
def test_correct_code_gets_no_finding(name, spelling):
    conversion = conversion_of(CORRECT[name].files(spelling))
    assert not conversion.findings and not conversion.changes


GRAPHS = {
    "integer variable": "k = tf.Variable(2)  # cause\nout = x * tf.cast(k, tf.float32)",
    "rounding": "out = x + tf.round(tf.Variable(0.5))  # cause",
    "lost shape": "flat = tf.reshape(x, [tf.shape(x)[0], -1])  # cause\n"
    "out = tf.layers.dense(flat, 1)",
    "overwritten": "k = tf.Variable(2.0)\nout = k * x\nout = x * x  # cause\n"
    "slope = tf.gradients(out, k)",
    "update ops": "out = tf.layers.batch_normalization(x, training=True)  # cause",
    "assign": "k = tf.Variable(2.0)\ntf.assign(k, 3.0)  # cause\nout = k * x",
    "global step": "step = tf.Variable(0, trainable=False)\n"
    "out = x * tf.train.exponential_decay(1.0, step, 1, 0.5)  # cause",
}
HEAD = "import tensorflow as tf\nx = tf.placeholder(tf.float32, [None, 2])\n"
TRAIN = """
train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(out + tf.Variable(0.0)))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train, {x: [[1.0, 2.0]]})
"""


def graph_files(body, spelling):
    lines = body.split("\n")
    if spelling == "class":
        method = "".join(f"        {line}\n" for line in [*lines, "return out"])
        body = f"class Model:\n    def build(self, x):\n{method}out = Model().build(x)"
    elif spelling == "modules":
        function = "".join(f"    {line}\n" for line in [*lines, "return out"])
        return {
            "model.py": f"import tensorflow as tf\ndef build(x):\n{function}",
            "main.py": f"import model\n{HEAD}out = model.build(x){TRAIN}",
        }
    return as_files(HEAD + body + TRAIN)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", GRAPHS)
def test_faults_in_graphs(name, spelling):
    files = graph_files(GRAPHS[name], spelling)
    assert places_of_faults(conversion_of(files)) == causes(files)


@pytest.mark.parametrize(
    "body",
    [
        "out = tf.layers.dense(tf.reshape(x, [-1, 2]), 1)",
        "out = x * tf.cast(tf.Variable(2, trainable=False), tf.float32)",
        "k = tf.Variable(0.5)\nout = x * (k + tf.stop_gradient(tf.round(k) - k))",
    ],
)
def test_correct_graphs_have_no_fault(body):
    assert not places_of_faults(conversion_of(graph_files(body, "flat")))
