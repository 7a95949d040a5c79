"""Programs that train nothing are judged by their results."""

import pytest

ORIGINAL = """
    x, sess = tf.constant([1.5, 2.5]), tf.Session()
    for power in range(1, 8):
        print(sess.run(x**power))
    print(sess.run(tf.gradients(x * x, x)[0]))
    print(sess.run(tf.argmax(x)))
"""
PORT = """
    x = tf.constant([1.5, 2.5])
    for power in range(1, 8):
        print((x**power).numpy())
    with tf.GradientTape() as tape:
        tape.watch(x)
        square = x * x
    print(tape.gradient(square, x))
    print(int(tf.argmax(x)))
"""


def test_what_eager_code_reads_counts_as_its_results(compare):
    result = compare(ORIGINAL, PORT)
    assert (result.verdict, result.summary) == (
        "equivalent",
        "Nothing is trained; 9 results and 17 printed numbers agree.",
    )


@pytest.mark.parametrize(
    ("right", "wrong", "line"),
    [("(1, 8)", "(1, 7)", 6), ("x * x", "x * tf.stop_gradient(x)", 7), ("argmax", "argmin", 8)],
)
def test_a_result_that_the_port_lacks_is_named(compare, right, wrong, line):
    result = compare(ORIGINAL, PORT.replace(right, wrong))
    assert result.verdict == "different"
    assert line in [site.line for site in result.differences[0].sites if site.side == "original"]


def test_results_must_come_in_order(compare):
    original = "sess = tf.Session()\n[sess.run(tf.constant(n)) for n in (0, 0, 1)]"
    port = "[int(tf.constant(n)) for n in (0, 0, 1)]"
    assert compare(original, port).verdict == "equivalent"
    assert compare(original, port.replace("0, 0, 1", "1, 0, 0")).differences[0].kind == "result"
    result = compare(original, port.replace("0, 0, 1", "0,"))
    assert result.verdict == "inconclusive"
    assert "main.py:4 was not found" in result.summary


def test_calls_that_were_not_kept_are_listed(compare):
    shared = "x = tf.constant(1.5)\n"
    original = shared + "sess = tf.Session()\n[sess.run(x) for _ in range(1001)]"
    result = compare(original, shared + "x.numpy()")
    assert [item.site.line for item in result.unexercised] == [5]
