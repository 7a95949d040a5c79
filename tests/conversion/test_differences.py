"""Where a plain port would differ from TF1, the output matches, is refused, or is reported."""

from pathlib import Path

import pytest

from idioms import HEAD, programs_in
from running import Refused, assert_converts, conversion_of, convert, output_of

MATCHED = programs_in(*sorted(Path(__file__).with_name("differences").iterdir()))

REFUSED = {
    "One of these dimensions is unknown": """\
size = np.prod(x.get_shape())  # here
print(start().run(x * w, {x: data}))
""",
    "takes no arithmetic": """\
size = 1
for dimension in x.get_shape():
    size *= dimension  # here
print(start().run(x * w, {x: data}))
""",
    "fetches a string that it feeds": """\
text = tf.placeholder(tf.string)
print(start().run([text, w], {text: "ab"}))  # here
""",
}
REPORTED = {
    "reseeded numpy": """\
from tensorflow.examples.tutorials.mnist import input_data
tf.set_random_seed(1)
mnist = input_data.read_data_sets("data")  # here
print(start().run(x * w, {x: data}))
""",
    "second derivative": """\
def one(row):
    v = tf.reshape(row * w, [2, 1, 1, 1])
    y = tf.layers.batch_normalization(v, training=True)  # here
    return tf.gradients(y**3, v)[0]
slopes = tf.gradients(tf.map_fn(one, x) ** 2, w)
print(start().run(slopes, {x: data}))
""",
    "has removed `imp`": """\
import imp  # here
print(start().run(x * w, {x: data}))
""",
    "SciPy has removed `nyq`": """\
from scipy.signal import firwin
print(start().run(x * w, {x: data}), firwin(3, 1.0, nyq=4.0))  # here
""",
}


def _marked_line(code):
    return code[: code.index("# here")].count("\n") + 1


@pytest.mark.parametrize("code", MATCHED.values(), ids=MATCHED)
def test_prints_what_tf1_prints(code):
    assert_converts(code)


@pytest.mark.parametrize("reason", REFUSED)
def test_is_refused_at_its_line(reason):
    code = HEAD + REFUSED[reason]
    with pytest.raises(Refused) as refused:
        convert(code)
    lines = [f.span.line for f in refused.value.findings if reason in f.message]
    assert lines == [_marked_line(code)]


@pytest.mark.parametrize("reason", REPORTED)
def test_is_reported_at_its_line(reason):
    code = HEAD + REPORTED[reason]
    conversion = conversion_of(code)
    found = [f for f in conversion.findings if reason in f.message and f.kind != "rewrite"]
    assert conversion.changes
    assert [finding.span.line for finding in found] == [_marked_line(code)]


@pytest.mark.parametrize(
    "condition", ["tf.compat.v1.placeholder(tf.bool)", "np.load('rows.npy')", "tf.constant(rows)"]
)
def test_where_is_refused_if_its_condition_may_be_a_vector(condition):
    code = f"""
        import numpy as np
        import tensorflow as tf

        tf.compat.v1.disable_v2_behavior()
        rows = [True, False]
        x = tf.compat.v1.placeholder(tf.float32, [2, 2])
        y = tf.where({condition}, x, -x)
        print(tf.compat.v1.Session().run(y, {{x: np.eye(2)}}))
    """
    with pytest.raises(Refused, match="main.py:7: A vector condition"):
        convert(code)


def test_saving_keeps_the_graph_that_tf1_wrote():
    code = HEAD + 'tf.train.Saver().save(start(), "./model")\nprint(open("model.meta").read())\n'
    assert output_of(convert(code) | {"model.meta": "a graph"}) == "a graph\n"
