"""What an author looks for in the output, beside its numbers."""

import ast
import re
import textwrap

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


def checked(code, style):
    """The converted text, which prints what the original does."""
    code = textwrap.dedent(code)
    with trials.polished_up_to(style):
        converted = convert(code)
    assert_same_numbers(output_of(code, tf1=True), output_of(converted))
    return converted["main.py"]


def new_functions(code, text):
    return [name for name in re.findall(r"def (\w+)", text) if f"def {name}(" not in code]


CUT_ONCE = {
    "a method that stores tensors": """
        import tensorflow as tf
        class Model:
            def __init__(self):
                self.x, self.y = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
                self.add_loss()
            def add_loss(self):
                self.doubled = self.x * 2.0
                self.out = tf.tanh(self.doubled)
                self.loss = tf.square(self.out - self.y)
                self.accuracy = 1.0 - tf.abs(self.out - self.y)
        model = Model()
        print(tf.Session().run([model.loss, model.accuracy], {model.x: 0.5, model.y: 1})[0])
    """,
    "a later block that is too wide": """
        import tensorflow as tf
        def both(first, second):
            return first * 2.0, second * 3.0
        x, y, z = (tf.placeholder(tf.float32, []) for _ in range(3))
        left = tf.tanh(x)
        right = tf.tanh(y)
        loss = left * right
        accuracy = 1.0 - loss
        one, other = both(accuracy + loss, z)
        sess = tf.Session()
        print(sess.run(one, {x: 1, y: 2}), sess.run(other, {z: 3}))
    """,
}


@pytest.mark.parametrize("name", CUT_ONCE)
def test_statements_that_runs_need_alike_stay_together(name):
    text = checked(CUT_ONCE[name], Style.NAMES)
    assert new_functions(CUT_ONCE[name], text) == ["compute_loss_and_accuracy"]


LOOP = """
    import tensorflow as tf
    w = tf.Variable(1.0)
    inputs, outputs = [], []
    for scale in (1.0, 2.0):
        inputs.append(tf.placeholder(tf.float32, []))
        hidden = tf.tanh(inputs[-1] * w)
        out = hidden * scale  # Scaled.
        outputs.append(out)
    optimizer = tf.train.GradientDescentOptimizer(0.1)
    pairs = optimizer.compute_gradients(outputs[1], [w])
    step = optimizer.apply_gradients(pairs)
    # Create a session
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    print(sess.run(pairs[0][0], {inputs[1]: 0.5}))
    sess.run(step, {inputs[1]: 0.5})
    print([sess.run(out, {x: 0.5}) for x, out in zip(inputs, outputs)])
    # Close the session
    sess.close()
"""


def test_a_loop_defines_no_function_and_no_comment_outlives_its_session():
    text = checked(LOOP, Style.NAMES)
    assert text.index("def compute_out(") < text.index("for scale")
    assert "build_update(optimizer.apply_gradients, pairs)" in text
    assert "session" not in text


def test_blocks_find_a_parameter_in_one_attribute():
    text = checked(
        """
        import tensorflow as tf
        class Model:
            def __init__(self, scale):
                self.x, self.y = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
                self.out = tf.tanh(self.x) * scale
                self.loss = tf.square(self.out - self.y) / scale
        model, sess = Model(2.0), tf.Session()
        print(sess.run(model.out, {model.x: 1}), sess.run(model.loss, {model.x: 1, model.y: 3}))
        """,
        Style.PARAMETERS,
    )
    assert re.findall(r"self\.(\w+) = scale", text) == ["scale"]


def test_a_function_that_makes_variables_gets_a_memory_without_a_forwarder():
    code = """\
        import tensorflow as tf
        def critic(x):
            with tf.variable_scope("critic", reuse=tf.AUTO_REUSE):
                return x * tf.get_variable("w", initializer=2.0)
        real, fake = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
        on_real = critic(real)
        on_fake = critic(fake)
        train = tf.train.GradientDescentOptimizer(0.1).minimize(on_real * on_fake)
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        sess.run(train, {real: 1, fake: 2})
        print(sess.run(on_real, {real: 1}), sess.run(on_fake, {fake: 3}))
        """
    assert checked(code, Style.PARAMETERS).count(" = keeps_state(critic)") == 2
