"""Programs that load models which TF 1.15 wrote print what they printed there."""

import textwrap

import pytest

from families.saved_graphs.record import HERE, model_files
from running import Refused, assert_same_numbers, convert, output_of

META = 'saver = tf.train.import_meta_graph("model.meta")'
FROZEN = 'graph_def = tf.GraphDef.FromString(open("model.pb", "rb").read())'
REFUSED = {
    "trains this saved graph": f"""
        {META}  # here
        sess.run(sess.graph.get_operation_by_name("step"))
    """,
    "Line 4 trains": f"""
        {META}  # here
        sess.run(["Adam", "loss:0"])
    """,
    "builds on a tensor": f"""
        {META}
        best = tf.argmax(sess.graph.get_tensor_by_name("y:0"))  # here
        sess.run(best)
    """,
    "Fetch that tensor": f"""
        {META}
        twice = 2 * sess.graph.get_tensor_by_name("y:0")  # here
        sess.run(twice)
    """,
    "mixes a saved graph's tensors": f"""
        {META}
        sess.run([tf.ones([1]), sess.graph.get_tensor_by_name("y:0")])  # here
    """,
    "would also cover the variables": f"""
        {META}
        tf.train.Saver().restore(sess, "model")  # here
    """,
    "holds no graph in TF2": f"""
        with tf.Session(graph=tf.Graph()) as first:
            first.run(tf.Variable(1.0, name="w").initializer)
            tf.train.Saver().save(first, "./model")
        {META}  # here
        print(sess.run("w:0"))
    """,
    "restores only that copy": f"""
        w = tf.Variable(1.0)
        {META}  # here
        print(sess.run(w))
    """,
    "each variable twice": f"""
        w, own = tf.Variable(1.0), tf.train.Saver()
        {META}  # here
        sess.run(tf.train.GradientDescentOptimizer(0.1).minimize(w * w))
    """,
    "gradient may go through": f"""
        {FROZEN}
        w = tf.Variable(1.0)
        [y] = tf.import_graph_def(graph_def, {{"x": w * 2}}, ["y:0"])  # here
        sess.run(tf.train.GradientDescentOptimizer(0.1).minimize(y + w))
    """,
    "converts only as a function": f"""
        {FROZEN}
        tf.import_graph_def(graph_def, {{"x": tf.ones([1])}})  # here
        sess.run(tf.ones([1]))
    """,
}


@pytest.mark.parametrize("path", sorted(HERE.glob("programs/*.py")), ids=lambda path: path.stem)
def test_same_numbers_as_tf1(path):
    converted = convert(path.read_text(), ["main.py"])
    printed = output_of(converted | model_files())
    assert_same_numbers(path.with_suffix(".txt").read_text(), printed)
    assert convert(converted, ["main.py"]) == converted


@pytest.mark.parametrize("reason", REFUSED)
def test_refused_with_line_and_reason(reason):
    text = "import tensorflow as tf\nsess = tf.Session()" + textwrap.dedent(REFUSED[reason])
    with pytest.raises(Refused) as refusal:
        convert(text, ["main.py"])
    line = text[: text.index("# here")].count("\n") + 1
    assert [f.span.line for f in refusal.value.findings if reason in f.message] == [line]
