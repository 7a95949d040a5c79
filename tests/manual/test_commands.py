"""Every command and Python example in the manual, run as a reader would."""

import os
import re
import shlex
import sys

import pytest

from commands import run
from manual.pages import (
    PYTHON,
    SHELL,
    Command,
    assert_shows,
    clone,
    commands_in,
    inline,
    users_repository,
)
from tf2migrate.cli import commands as command_line
from trees import write_tree

# Options that follow the documented ones, so that a benchmark takes seconds.
TINY = {
    "causes.py": "",
    "commands.py": "--only notebook",
    "fault_alarms.py": "",
    "fault_seeds.py": "",
    "fuzz.py": "--count 1",
    "growth.py": "--only loops-over-numbers",
    "limits.py": "--only endless-recursion",
    "scaling.py": "--lines 50 100",
    "speed.py": "--rounds 1",
    "step_speed.py": "--shapes tiny --rounds 1 --steps 40",
    "verify_cost.py": "--rounds 1 --width 50",
    "verify_mutants.py": "--each 1",
}
PAIR = "tests/verification/pairs/classifier"
PLACEHOLDERS = {
    "ORIGINAL": f"{PAIR}/tf1",
    "CONVERTED": f"{PAIR}/tf2",
    "FOLDER": f"{PAIR}/tf2",
    "TREE": "samples/regression",
}
# What the reader is taken to have already, by a name that the example uses.
READERS_FILES = {
    "model.py:loss": {
        "old/model.py": """\
import tensorflow as tf
def loss(images, labels):
    logits = tf.layers.dense(tf.reshape(images, [8, -1]), 10)
    return tf.losses.sparse_softmax_cross_entropy(labels, logits)
""",
        "new/model.py": """\
import tensorflow as tf
def loss(images, labels):
    logits = tf.keras.layers.Dense(10)(tf.reshape(images, [8, -1]))
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
""",
    },
    "rounded.py": {
        "rounded.py": """\
import tensorflow as tf
kernel = tf.Variable([[1.0, 2.0]], name="kernel")
bias = tf.Variable(0.5, name="bias")
with tf.GradientTape() as tape:
    scores = tf.ones([1, 1]) @ kernel
    guess = tf.cast(tf.argmax(scores, 1), tf.float32)
    loss = tf.reduce_sum(tf.square(guess + bias))
gradients = tape.gradient(loss, [kernel, bias])
tf.keras.optimizers.SGD().apply_gradients(zip(gradients, [kernel, bias]))
"""
    },
}
CALL_TESTS = "\n[test() for name, test in list(globals().items()) if name.startswith('test_')]"
NEEDS_CLONE = re.compile(r"^(make|pip|pytest) |\b(benchmarks|samples|tests|tools)/", re.MULTILINE)
RUNS_INLINE = re.compile(r"(\w+=\S+ )*(python|make|pytest|pip install) \S")


def runnable(text):
    """The command with its placeholders filled in, at a size that suits a test."""
    if script := re.search(r"benchmarks/(\S+\.py)", text):
        assert script[1] in TINY, f"Give {script[1]} a row in TINY."
        words = [word.removesuffix("...") for word in shlex.split(text)]
        return f"{shlex.join(PLACEHOLDERS.get(w, w) for w in words if w)} {TINY[script[1]]}"
    if text.startswith("make "):  # In this environment. `make test` is what runs this test.
        made = " ".join(f"-o {sys.prefix}/.installed{end}" for end in ("", "-dev"))
        return f"{text} VENV={sys.prefix} {made}" + " --dry-run" * (text != "make demo")
    return f"{text} --collect-only" if text.startswith("pytest ") else text


def run_all(commands, folder):
    site = str(folder.parent / "site")  # Where `pip install` puts a package, without TensorFlow.
    paths = [*filter(None, [os.environ.get("PYTHONPATH")]), site]
    for text, status, shown in commands:
        needs_tf1 = "symbols/generate.py" in text or "$TF1_PYTHON" in text
        if needs_tf1 and not os.environ.get("TF1_PYTHON"):
            pytest.skip("TF1_PYTHON is not set")
        if "PYTHON_224" in text:
            pytest.skip("it needs two environments with old Keras")
        status = 1 if text == "tf2migrate check old" else status  # It has findings.
        text = text.replace("pip install ", f"pip install --no-deps --target {site} ")
        done = run(runnable(text), folder, status, PYTHONPATH=os.pathsep.join(paths))
        assert_shows(shown, done.stdout + done.stderr)


def readers_folder(folder, text):
    (clone if NEEDS_CLONE.search(text) else users_repository)(folder)
    for name, files in READERS_FILES.items():
        write_tree(folder, files if name in text else {})
    return folder


INLINE = sorted({text for _, text in inline("code_inline") if RUNS_INLINE.match(text)})


def marked(cases):
    """The developers' own scripts are slow, and users never run them."""
    is_slow = re.compile(
        r"benchmarks[/.]|generate\.py|fuzzing|-m release|tests/running|tools/"
    ).search
    return [pytest.param(c, marks=[pytest.mark.release] if is_slow(c) else []) for c in cases]


@pytest.mark.parametrize("page", marked(sorted({block.page for block in SHELL})))
def test_a_pages_commands_run_in_order(page, tmp_path):
    commands = [command for b in SHELL if b.page == page for command in commands_in(b)]
    run_all(commands, readers_folder(tmp_path / "work", "\n".join(c.text for c in commands)))


@pytest.mark.parametrize("text", marked(INLINE))
def test_a_command_in_a_sentence_runs(text, tmp_path):
    run_all([Command(text, 0, [])], clone(tmp_path / "work"))


@pytest.mark.parametrize("block", PYTHON, ids=lambda block: f"{block.page}:{block.line}")
def test_python_runs(block, tmp_path):
    folder = readers_folder(tmp_path, block.text)
    run([sys.executable, "-c", block.text + CALL_TESTS], folder)


def test_commands_and_options_that_are_only_mentioned_exist():
    mentions = [text for _, text in inline("code_inline") if text.startswith("tf2migrate ")]
    assert mentions
    for text in mentions:
        command = command_line.commands[text.split()[1]]
        known = {name for parameter in command.params for name in parameter.opts}
        assert set(re.findall(r"--[a-z][\w-]*", text.partition(" -- ")[0])) <= known, text
