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
        "Nothing is trained; 9 results agree.",
    )


@pytest.mark.parametrize(
    ("right", "wrong", "line"),
    [("(1, 8)", "(1, 7)", 6), ("x * x", "x * tf.stop_gradient(x)", 7), ("argmax", "argmin", 8)],
)
def test_a_result_that_the_port_lacks_is_named(compare, right, wrong, line):
    result = compare(ORIGINAL, PORT.replace(right, wrong))
    assert result.verdict == "inconclusive"
    assert f"main.py:{line} was not found" in result.summary


def test_calls_that_were_not_kept_are_listed(compare):
    shared = "x = tf.constant(1.5)\n"
    original = shared + "sess = tf.Session()\n[sess.run(x) for _ in range(200)]\nsess.run(x + 1)"
    result = compare(original, shared + "x.numpy()")
    assert [item.site.code for item in result.unexercised] == ["sess.run(x + 1)"]
