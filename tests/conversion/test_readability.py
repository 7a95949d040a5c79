"""What an author looks for in the output, beside its numbers."""

import ast
import re

import pytest

from fuzz import trials
from idioms import SUPPORTED
from running import assert_same_numbers, convert, output_of
from tf2migrate.plan.plan import Style

MODEL = """\
import tensorflow as tf
def error(guess, truth):
    return tf.reduce_mean(tf.square(guess - truth))
class Model:
    def __init__(self, kind):
        self.x, self.y = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
        self.out = tf.get_variable("w", initializer=0.5) * self.x
        self.loss = error(self.out,
                          self.y)
        if kind == "adam":
            self.step = tf.train.AdamOptimizer(0.1).minimize(self.loss)
        else:
            self.step = tf.train.MomentumOptimizer(0.1, 0.9).minimize(self.loss)
        self.start = tf.group(tf.global_variables_initializer(), tf.local_variables_initializer())
for kind in ("adam", "momentum"):
    tf.reset_default_graph()
    model, sess = Model(kind), tf.Session()
    sess.run(model.start)
    sess.run(model.step, {model.x: 3, model.y: 1})
    print(sess.run(model.out, {model.x: 2}))
"""


def with_comments(code):
    """A numbered comment above each statement that starts its line."""
    lines = code.split("\n")
    statements = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.stmt))
    for number in {node.lineno for node in statements if not getattr(node, "decorator_list", ())}:
        margin = re.match(" *", line := lines[number - 1])[0]
        if not line.lstrip().startswith(("elif", "else", "except", "finally")):
            lines[number - 1] = f"{margin}# note {number}.\n{line}"
    return "\n".join(lines)


@pytest.mark.parametrize("style", [Style.NAMES, Style.PARAMETERS])
@pytest.mark.parametrize("name", list(SUPPORTED)[::25])
def test_no_comment_is_lost(name, style):
    code = with_comments(SUPPORTED[name])
    with trials.polished_up_to(style):
        converted = convert(code)["main.py"]
    assert [note for note in re.findall(r"# note \d+\.", code) if note not in converted] == []


def test_no_function_forwards_or_stands_twice():
    with trials.polished_up_to(Style.NAMES):
        converted = convert(MODEL)
    assert_same_numbers(output_of(MODEL, tf1=True), output_of(converted))
    text = converted["main.py"]
    assert "build(error, self.out, self.y)" in text
    assert text.count("GradientTape") == 1
    assert "self.start" not in text
