"""The embedded default computes what real TF 1.15 does, for the names that it stands in for."""

import gzip
import struct

import numpy as np

from tf2migrate.api.stand_ins import mended

PROGRAM = """
    import scipy.sparse
    import tensorflow.contrib.slim as slim
    from scipy.sparse.linalg.eigen.arpack import eigsh
    from tensorflow.contrib import legacy_seq2seq, rnn
    from tensorflow.examples.tutorials.mnist import input_data
    from tensorflow.python.framework import ops

    ops.reset_default_graph()
    tf.app.flags.DEFINE_float("rate", 0.0, "")
    assert tf.__version__.startswith("1.") and tf.app.flags.FLAGS.rate == 0.5
    mnist = input_data.read_data_sets("data", one_hot=True, validation_size=2)
    x, y = tf.placeholder(tf.float32, [4, 784]), tf.placeholder(tf.float32, [4, 10])
    h = slim.batch_norm(slim.fully_connected(x, 6, biases_initializer=None))
    h = tf.contrib.layers.fully_connected(slim.dropout(h, 0.8), 5, None)
    cell = rnn.BasicLSTMCell(10)
    outputs, _ = legacy_seq2seq.rnn_decoder([h, -h], cell.zero_state(4, tf.float32), cell)
    labels, weights = tf.argmax(y, 1), np.arange(4).astype(np.float).astype("float32")
    loss = legacy_seq2seq.sequence_loss(outputs, [labels] * 2, [tf.constant(weights + 1)] * 2)
    loss += tf.contrib.seq2seq.sequence_loss(
        tf.stack(outputs, 1), tf.stack([labels] * 2, 1), tf.stack([weights] * 2, 1))
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train = tf.train.GradientDescentOptimizer(tf.app.flags.FLAGS.rate).minimize(loss)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for _ in range(6):
            sess.run(train, dict(zip([x, y], mnist.train.next_batch(4))))
"""


def write_digits(folder):
    folder.mkdir()
    pixels = np.random.RandomState(0).randint(0, 256, (12, 28, 28)).astype(np.uint8)
    for prefix in ("train", "t10k"):
        images = struct.pack(">4I", 2051, 12, 28, 28) + pixels.tobytes()
        labels = struct.pack(">2I", 2049, 12) + bytes(i % 10 for i in range(12))
        (folder / f"{prefix}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        (folder / f"{prefix}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels))


def test_contrib_flags_and_mnist_match_real_tf1(compare, write_program, real_tf1, embedded):
    # The environment with TF 1.15 need not have SciPy.
    without_scipy = "\n".join(line for line in PROGRAM.split("\n") if "scipy" not in line)
    folders = write_program("old", without_scipy), write_program("new", PROGRAM)
    for folder in folders:
        write_digits(folder / "data")
    result = compare(*folders, on=real_tf1, port_on=embedded, args=("--rate=0.5",))
    assert (result.verdict, result.steps) == ("equivalent", 6), result.summary
    assert sum(bool(match.gradient_errors) for match in result.variables) == 6


def test_a_missing_part_of_contrib_points_to_real_tf1(compare):
    result = compare("from tensorflow.contrib.tensor_forest import client", "pass")
    assert result.verdict == "inconclusive"
    assert "tensorflow.contrib.tensor_forest" in result.summary
    assert "--tf1-python" in result.summary


RAGGED = """
    rows = np.array([[1.0, 2.0], [3.0]])
    weight = tf.Variable(1.0)
    train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.square(weight * len(rows)))
    sess = tf.Session()
    sess.run(weight.initializer)
    sess.run(train)
"""
RAGGED_PORT = """
    weight = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        loss = tf.square(weight * 2)
    weight.assign_sub(0.1 * tape.gradient(loss, weight))
"""


def test_an_original_that_fails_on_todays_numpy_gets_the_bridges_rewrites(compare, write_program):
    original = write_program("old", RAGGED)
    result = compare(original, RAGGED_PORT, mend=lambda: mended(original, "main.py"))
    assert result.verdict == "equivalent", result.summary
    assert "fails at main.py:4 with ValueError" in result.limits[-1]
    assert "libraries in main.py, so an error in those would not show" in result.limits[-1]
    site = result.variables[0].sites[0]
    assert (site.line, site.code) == (5, "weight = tf.Variable(1.0)")
    wrong = RAGGED_PORT.replace("* 2", "* 3")
    assert compare(original, wrong, mend=lambda: mended(original, "main.py")).verdict == "different"
