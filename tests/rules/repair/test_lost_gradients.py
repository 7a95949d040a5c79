"""Tensors derived once, slices after the tape, lists in graph loops, and layers' modes."""

import pytest

from rules.spellings import (
    ADAM,
    APPLY,
    GRADIENTS,
    RECORDED,
    SPELLINGS,
    WEIGHTS,
    Training,
    cause,
    causes,
)
from running import as_files, assert_same_numbers, conversion_of, convert, output_of
from tf2migrate.findings import Kind, Status

UPDATE = GRADIENTS + APPLY
FLAG = "import sys\n$hard = len(sys.argv) > 1\n"
THROUGH_KERNEL = "return tf.matmul(x, $kernel) + $b\n"
EITHER = "if {}:\n    {name} = tf.nn.softmax($w, 0)\nelse:\n    {name} = tf.nn.elu($w) + 1\n"

# Setup that computes `$kernel` from `$w`, which is at the same time the sound forward pass.
DERIVED = {
    "in branches": EITHER.format("$hard", name="$kernel"),
    "from branches": EITHER.format("$hard", name="$size") + "$kernel = 2 * $size\n",
    "from a local in branches": EITHER.format("$hard", name="size") + "$kernel = 2 * size\n",
    "beside a dead branch": EITHER.format("1 > 2", name="$kernel"),
    "over a default": "$kernel = $w\nif not $hard:\n    $kernel = tf.tanh($w)\n",
    "with a local number": "gain = 3.0\n$kernel = gain * tf.tanh($w)\n",
    "in two steps": "$kernel = tf.exp($w)\n$kernel = $kernel / tf.reduce_sum($kernel)\n",
    "in place": "$kernel = tf.exp($w)\n$kernel /= 1 + tf.reduce_sum($kernel)\n",
    "in a list": "$parts = [tf.tanh($w), 2 * $w]\n$kernel = tf.add_n($parts)\n",
}


def faults_of(conversion):
    return {(f.span.path, f.span.line) for f in conversion.findings if f.kind is Kind.FAULT}


def assert_repaired(files, sound, arguments=()):
    assert causes(files) <= faults_of(conversion_of(files))
    repaired = convert(files)
    expected = output_of(sound, arguments=arguments)
    assert_same_numbers(expected, output_of(repaired, arguments=arguments))
    assert not conversion_of(repaired).findings


@pytest.mark.parametrize("spelling", ["flat", "class"])
@pytest.mark.parametrize("name", DERIVED)
def test_what_is_derived_once_follows_its_variable(name, spelling):
    setup = FLAG + WEIGHTS + "$optimizer = tf.keras.optimizers.SGD(0.1)\n"
    broken = Training(setup + DERIVED[name], THROUGH_KERNEL)
    sound = Training(setup, DERIVED[name] + THROUGH_KERNEL)
    other_branch = ["hard"] if name == "from branches" else []
    assert_repaired(broken.files(spelling), sound.files(spelling), other_branch)


HALF_MENDED = {
    "noise drawn once": Training(
        WEIGHTS + ADAM + cause("$noisy = $w * tf.random.normal([2, 1])") + "$kernel = 2 * $noisy\n",
        THROUGH_KERNEL,
    ),
    "a variable made in the other branch": Training(
        FLAG + WEIGHTS + ADAM + "if $hard:\n    $size = tf.Variable([[1.0], [2.0]])\nelse:\n"
        f"    {cause('$size = tf.exp($w)')}$kernel = 2 * $size\n",
        THROUGH_KERNEL,
    ),
    "rounding": Training(
        WEIGHTS + ADAM.replace("0.1", "lr=0.1"), cause("return tf.round(x @ $w) + $b")
    ),
    "a variable that the loss lacks": Training(
        forward="return x[:, :1] + $b\n",
        step=RECORDED + cause("$optimizer.minimize(loss, [$w, $b], tape=tape)"),
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", HALF_MENDED)
def test_a_repair_that_leaves_a_variable_without_gradient_is_refused(name, spelling):
    files = HALF_MENDED[name].files(spelling)
    conversion = conversion_of(files)
    if not any(finding.rule.startswith("repair-") for finding in conversion.findings):
        assert spelling == "modules" and causes(files) <= faults_of(conversion)
    else:
        refusals = [f.span for f in conversion.findings if f.kind is Kind.MANUAL]
        assert {(span.path, span.line) for span in refusals} == causes(files)
        assert [program.status for program in conversion.programs] == [Status.REFUSED]
    assert not conversion.changes


HEAT = """\
import tensorflow as tf
from tensorflow.keras import layers
tf.keras.utils.set_random_seed(1)
given = tf.keras.Input((3,))
hidden = layers.Dense(4, "tanh", name="hidden")(given)
plain = tf.keras.Model(given, layers.Dense(2)(hidden))
both = tf.keras.Model(given, [hidden, plain.output])
known = tf.keras.Model(given, [hidden, layers.Dense(2)(hidden)])
stack = tf.keras.Sequential([layers.Dense(2, "tanh")])
x = tf.constant([[0.5, -1.0, 2.0]])
with tf.GradientTape() as tape:
    tape.watch(x)
    {}
{}
print(tf.reduce_sum(pull).numpy())
"""
# What the tape holds, the score that is taken after it, and how the gradient is asked for.
SLICES = {
    "two axes": ("maps, scores = both(x)", "scores[:, 1]", "tape.gradient({}, maps)"),
    "within an expression": (
        "maps, scores = both(x)",
        "scores[..., 1]",
        "2 * tape.gradient({}, maps)[0]",
    ),
    "a chosen class": (
        "maps, scores = known(x)",
        "scores[0][int(tf.argmax(scores[0]))]",
        "tape.gradient({}, maps)",
    ),
    "two indices": ("maps, scores = both(x)", "scores[0][1]", "tape.gradient({}, maps)"),
    "a row of one output": ("scores = stack(x)", "scores[0]", "tape.gradient({}, x)"),
}


@pytest.mark.parametrize("name", SLICES)
def test_a_slice_after_the_tape_moves_into_it(name):
    forward, score, request = SLICES[name]
    sound = HEAT.format(f"{forward}\n    best = {score}", f"pull = {request.format('best')}")
    assert not conversion_of(sound).findings
    assert_repaired(
        as_files(HEAT.format(forward, f"pull = {request.format(score)}  # cause")), sound
    )


@pytest.mark.parametrize("model", ["both", "known"])
def test_picking_one_of_a_models_outputs_after_the_tape_is_sound(model):
    program = HEAT.format(f"outputs = {model}(x)", "pull = tape.gradient(outputs[1], x)")
    assert not conversion_of(program).findings


def collecting(loop, append="rows.append(row)", compiled=True):
    body = f"rows = []\n{loop}\n    row = tf.tanh(x[t : t + 1] @ $w)\n    {cause(append)}"
    return Training(forward=body + "return tf.concat(rows, 0) + $b\n", compiled=compiled)


GRAPH_LOOPS = {
    "tf.range": ("for t in tf.range(3):",),
    "range of a tensor": ("for t in range(tf.shape(x)[0]):", "rows += [row]"),
    "a constant": ("for t in tf.constant([2, 1, 0]):", "rows.insert(0, row)"),
    "a dataset": ("for t in tf.data.Dataset.range(9).take(3):",),
    "while": ("t = tf.constant(-1)\nwhile t < 2:\n    t += 1",),
}


@pytest.mark.parametrize("name", GRAPH_LOOPS)
def test_a_list_that_grows_in_a_graph_loop_gets_all_its_items(name):
    files = collecting(*GRAPH_LOOPS[name]).files("class")
    assert causes(files) == faults_of(conversion_of(files))
    assert_repaired(files, Training().files("class"))


def test_a_list_in_a_graph_loop_with_a_signature_is_refused():
    text = collecting("for t in tf.range(3):").files("flat")["main.py"]
    text = text.replace("@tf.function", "@tf.function(input_signature=[tf.TensorSpec(None)] * 2)")
    (refusal,) = (f for f in conversion_of(text).findings if f.kind is Kind.MANUAL)
    assert {("main.py", refusal.span.line)} == causes(as_files(text))
    assert "TensorArray" in refusal.message


@pytest.mark.parametrize(
    "training",
    [
        collecting("for t in tf.range(3):", compiled=False),
        collecting("for t in range(x.shape[0]):"),
        collecting("for t in tf.unstack(tf.range(3)):"),
        collecting("t = -1\nwhile t < 2:\n    t += 1"),
        Training(
            forward="h = x @ $w\nfor t in tf.range(2):\n    terms = [h]\n    terms.append($b * h)\n"
            "    h = tf.add_n(terms)\nreturn h\n",
            compiled=True,
        ),
    ],
)
def test_lists_in_python_loops_or_within_one_turn_are_sound(training):
    assert not conversion_of(training.files("class")).findings


MODES = """\
import tensorflow as tf
from tensorflow.keras import layers

class Net(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.dense, self.norm = layers.Dense(2), layers.BatchNormalization()

    def call(self, x, training={default}):
        return self.norm(self.dense(x){inner})

def functional(**mode):
    given = tf.keras.Input((2,))
    return tf.keras.Model(given, layers.Dropout(0.5)(layers.Dense(2)(given), **mode))

x, optimizer = tf.ones([4, 2]), tf.keras.optimizers.SGD(0.1)
stack = tf.keras.Sequential([layers.Dense(2)])
stack.add(layers.BatchNormalization())
model = {model}
{setup}
for step in range(3):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum({call})  # cause
    slopes = tape.gradient(loss, model.trainable_variables)
    {update}
"""
USUAL = {
    "default": None,
    "inner": "",
    "model": "Net()",
    "setup": "",
    "call": "model(x)",
    "update": "optimizer.apply_gradients(zip(slopes, model.trainable_variables))",
}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"default": False, "inner": ", training=training"},
        {"model": "stack"},
        {"model": "functional()"},
        {"model": "layers.Dense(2)", "call": "layers.Dropout(0.5)(model(x))"},
        {"setup": "print(model(x, training=False))"},
    ],
)
def test_a_step_that_never_asks_for_training_is_found(changes):
    files = as_files(MODES.format(**USUAL | changes))
    conversion = conversion_of(files)
    assert faults_of(conversion) == causes(files) and not conversion.changes
    assert {finding.rule for finding in conversion.findings} == {"never-in-training-mode"}


@pytest.mark.parametrize(
    "changes",
    [
        {"call": "model(x, training=True)"},
        {"call": "model(x, True)", "inner": ", training=training"},
        {"call": "model(x, training=False)"},
        {"default": True},
        {"inner": ", training=False"},
        {"model": "functional(training=True)"},
        {"setup": "model.norm.trainable = False"},
        {"model": "stack", "setup": "model.fit(x, x)"},
        {"model": "layers.Dense(2)", "call": "stack(model(x))"},
        {"model": "tf.keras.Sequential([layers.Dense(2), layers.Dropout(0.0)])"},
        {"update": "print(tf.linalg.global_norm(slopes).numpy())"},
    ],
)
def test_a_mode_that_was_chosen_or_does_not_matter_is_no_fault(changes):
    assert not conversion_of(MODES.format(**USUAL | changes)).findings
