"""What lowering and each polish make of small programs, as printed plans."""

import textwrap

import pytest

from fuzz import trials
from running import assert_same_numbers, conversion_of, convert, output_of
from tf2migrate.plan.plan import Style

REGRESSION = """
    import tensorflow as tf
    x = tf.placeholder(tf.float32, [])
    y = tf.placeholder(tf.float32, [])
    w = tf.Variable(0.0)
    out = w * x
    loss = tf.square(out - y)
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    sess.run(train, {x: 3, y: 1})
    print(sess.run(out, {x: 2}))
"""
LIBRARY = """
    import tensorflow as tf

    class Model:
        def __init__(self, rate):
            self.x = tf.placeholder(tf.float32, [])
            self.y = tf.placeholder(tf.float32, [])
            self.out = tf.get_variable("w", initializer=0.5) * self.x
            self.loss = tf.square(self.out - self.y)
            self.train = tf.train.AdamOptimizer(rate).minimize(self.loss)
"""
USER = """
    from model import Model
    model = Model(0.1)
    {start}
    for _ in range(2):
        print(run([model.train, model.loss], {{model.x: 3, model.y: 1}}))
    print(run(model.out, {{model.x: 2}}))
"""


def plan_of(files):
    return conversion_of(files).programs[0].plan


def test_lowering_gives_a_block_to_what_needs_another_input():
    with trials.polished_up_to(Style.NAMES):
        assert plan_of(REGRESSION) == textwrap.dedent("""\
            style names
            b1 main.py:5 (x) -> (out) built
            b2 main.py:6 (out, y) -> (loss) built
            b3 main.py:7 (loss) -> (train) tape acts built
            run main.py:9 initializes
            run main.py:10 by names
            run main.py:11 by names
        """)


def test_polish_gives_each_run_a_step_with_parameters():
    assert plan_of(REGRESSION) == textwrap.dedent("""\
        style parameters
        b1 main.py:5 (x) -> (out) inlined
        b2 main.py:6 (out, y) -> (loss) inlined
        b3 main.py:7 (loss) -> (train) tape acts inlined
        s1 (x, y)
          b1(x) under the tape
          b2(b1.out, y) under the tape
          b3(b2.loss)
        s2 (x)
          b1(x)
          return b1.out
        run main.py:9 initializes
        run main.py:10 s1
        run main.py:11 s2
    """)


@pytest.mark.parametrize(
    ("old", "new", "style"),
    [
        ("{x: 2}", "dict(zip([x], [2]))", "feeds"),
        ("run(out,", "run([out, w][int(input())],", "names"),
        ("run(out, {x: 2})", "run(loss, {out: 2, y: 1})", "parameters"),
    ],
)
def test_a_pass_whose_condition_fails_leaves_the_plan(old, new, style):
    assert plan_of(REGRESSION.replace(old, new)).startswith(f"style {style}\n")


def test_a_library_converts_without_an_entry():
    start = "import tensorflow as tf; run = tf.Session().run; run(tf.initialize_all_variables())"
    expected = output_of({"model.py": LIBRARY, "main.py": USER.format(start=start)}, tf1=True)
    user = {"main.py": USER.format(start="from tf2_support import run_step as run")}
    assert_same_numbers(expected, output_of(convert({"model.py": LIBRARY}) | user))
