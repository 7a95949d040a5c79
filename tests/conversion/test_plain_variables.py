"""A script that only makes variables with `get_variable` needs no store."""

import pytest

from running import assert_converts, convert, output_of

PROGRAM = """\
import tensorflow as tf
start = tf.constant_initializer([1.0, 2.0])
w = tf.get_variable("w", [3], initializer={start})
x = tf.placeholder(tf.float32, [])
train = tf.train.GradientDescentOptimizer(0.25).minimize(tf.reduce_sum((w - x) ** 2))
{more}
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train, {{x: 5}})
    print(sess.run(w), sess.run(w).dtype)
    {last}
"""


@pytest.mark.parametrize("start", ["start", "tf.ones_initializer()"])
def test_it_gets_plain_variables(start):
    converted = assert_converts(PROGRAM.format(start=start, more="", last=""))
    assert "tf.Variable(" in converted["main.py"]
    assert "VariableStore" not in converted["tf2_support.py"]


@pytest.mark.parametrize(
    "changes",
    [
        {"start": "tf.constant_initializer(2, tf.int32)"},
        {"start": "tf.ones_initializer"},
        {"last": "print(w.name, len(tf.trainable_variables()))"},
        {"last": "sess.run(w.initializer); print(sess.run(w))"},
        {"more": "try:\n    tf.get_variable('w', [3])\nexcept ValueError:\n    print('taken')"},
        {"more": "with tf.variable_scope('', reuse=True):\n    w = tf.get_variable('w', [3])"},
    ],
)
def test_the_store_stays_where_it_makes_a_difference(changes):
    converted = assert_converts(
        PROGRAM.format(**{"start": "start", "more": "", "last": ""} | changes)
    )
    assert "store.get_variable(" in converted["main.py"]


def test_the_default_initializer_is_still_glorot_uniform():
    converted = convert("""
        import tensorflow as tf
        w = tf.get_variable("w", [100, 50])
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            print(abs(sess.run(w)).max())
    """)
    assert "store" not in converted["main.py"]
    assert 0.19 < float(output_of(converted)) <= 0.2
