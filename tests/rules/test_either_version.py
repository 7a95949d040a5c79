import pytest

from running import assert_same_numbers, conversion_of, convert, output_of

PROGRAM = """\
import tensorflow as tf

tf.compat.v1.disable_v2_behavior()
x = tf.compat.v1.placeholder(tf.float32, [None, 2])
v = tf.compat.v1.placeholder(tf.float32, [None])
keep_prob = 1.0
y = tf.reduce_sum({})
print(tf.compat.v1.Session().run(y, {{x: [[1, 2], [3, 4]], v: [0, 1]}}))
"""


@pytest.mark.parametrize(
    "call",
    [
        "tf.where(v > 0, x, -x)",
        "tf.where(tf.reduce_sum(x, 1) > 4, x, -x)",
        "tf.where(x[:, 0] > 2, x, tf.zeros_like(x))",
        "tf.nn.dropout(x, keep_prob)",
    ],
)
def test_a_call_that_looks_written_for_tf1_is_refused(call):
    conversion = conversion_of(PROGRAM.format(call))
    refusals = [(f.rule, f.span.line) for f in conversion.findings if f.kind == "manual"]
    assert refusals == [("either-version", 7)]
    assert not conversion.changes


@pytest.mark.parametrize(
    ("call", "total"),
    [
        ("tf.compat.v1.where(v > 0, x, -x)", "4.0"),
        ("tf.compat.v2.where(v > 0, x, -x)", "2.0"),
        ("tf.where(v[:, None] > 0, x, -x)", "4.0"),
        ("tf.where(tf.reduce_sum(x, 1, keepdims=True) > 4, x, -x)", "4.0"),
        ("tf.where(v > 0, x[:, 0], x[:, 1])", "5.0"),
        ("tf.where(tf.reduce_mean(x) > 0, x, -x)", "10.0"),
        ("tf.nn.dropout(x, 1 - keep_prob)", "10.0"),
    ],
)
def test_a_call_with_one_meaning_converts(call, total):
    assert_same_numbers(total, output_of(convert(PROGRAM.format(call))))


def with_code(code):
    """Its sum is 10 where the second argument of `dropout` is the share to keep."""
    return PROGRAM.format("tf.nn.dropout(x, 1.0)").replace("y = ", f"{code}\ny = ")


def test_a_name_that_only_tf1_has_decides_where_the_program_comes_to_it():
    text = with_code("class Net:\n    def __init__(self):\n        tf.log(2.0)\nNet()")
    assert_same_numbers("10.0", output_of(convert(text)))


def test_a_name_that_only_tf1_has_decides_nothing_in_dead_code():
    text = with_code("def unused():\n    return tf.log(2.0)").replace("x, 1.0", "x, 0.0")
    assert_same_numbers("10.0", output_of(convert(text)))


def test_it_is_refused_where_the_text_and_the_analysis_disagree_about_such_a_name():
    conversion = conversion_of(with_code("def unused():\n    return tf.log(2.0)\nkept = [unused]"))
    refusals = [(f.rule, f.span.line) for f in conversion.findings if f.kind == "manual"]
    assert refusals == [("either-version", 8)]
