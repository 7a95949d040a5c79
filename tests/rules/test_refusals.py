"""Uses that would convert to something else are refused, and correct code is left alone."""

import pytest

from running import Refused, convert, output_of

START = """\
import tensorflow as tf
slim = tf.contrib.slim
x = tf.placeholder(tf.float32, [None, 2])
rate = tf.placeholder(tf.float32, [])
"""
END = "\nprint(tf.Session().run(y, {x: [[1, 2]], rate: 0.5}))\n"


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("y = x + tf.constant([1.0, 2.0], shape=[2, 2])", "repeat the last item"),
        ("y = tf.layers.dense(x, 1, kernel_regularizer=lambda w: rate * w)", "uses a placeholder"),
        ("y = slim.l2_regularizer(rate)(x)", "scale is a tensor"),
        (
            "y = tf.train.ExponentialMovingAverage(rate).average(tf.Variable(1.0))",
            "computed in each run",
        ),
        ("y = tf.contrib.distributions.Poisson(x).entropy()", "`entropy` of .* has no rewrite"),
        ("y = tf.case({rate > 0: lambda: x}, lambda: -x)", "list of"),
        ("y = [tf.metrics.mean(t)[1] for t in (x, rate)]", "statement of its own"),
        (
            "with slim.arg_scope([slim.fully_connected], activity_regularizer='all'):\n"
            "    y = slim.fully_connected(x, 1)",
            "activity_regularizer",
        ),
        ("y = tf.tpu.rewrite(lambda: x)", "TPUStrategy"),
        (
            "with tf.device(tf.train.replica_device_setter(1)):\n    y = x",
            "ParameterServerStrategy",
        ),
    ],
)
def test_refused_with_a_reason(lines, reason):
    with pytest.raises(Refused, match=reason):
        convert(START + lines + END)


@pytest.mark.parametrize(
    "lines",
    [
        "try:\n    text = unicode\nexcept NameError:\n    text = str",
        "try:\n    import cPickle as pickle\nexcept ImportError:\n    import pickle",
        "from six.moves import xrange\nxrange(2)",
        "import six\nsix.iteritems({})",
        "class Table:\n    def iteritems(self):\n        return []\nTable().iteritems()",
        "long = 3\nprint(long / 2)",
    ],
)
def test_code_that_works_on_python_3_is_left_alone(lines):
    program = f"import tensorflow as tf\n{lines}\n"
    assert convert(program) == {"main.py": program}


def test_python_2_programs_print_what_python_2_printed():
    program = """
        import numpy as np
        import tensorflow as tf
        rows, sizes, share = 7, np.array([7, -7]), np.array([7.0])
        alias = share
        rows /= 2
        share /= 2
        print rows, sizes / 2, alias, 1 / 2.0, (rows + 4) / 2 * 2, int(tf.constant(7) / 2)
        """
    assert output_of(convert(program)) == "3 [ 3 -4] [3.5] 0.5 6 3\n"


def test_old_library_arguments():
    program = """
        import tensorflow as tf
        import yaml
        from numpy import *
        from scipy.misc import imread, imresize, imrotate, imsave
        settings = {"pgf.preamble": ["a", "b"]}
        imsave("a.png", array([[0.0, 0.5], [1.0, 2.0]]))
        print(imresize(imread("a.png"), (2, 4), "nearest").tolist())
        print(imrotate(imread("a.png"), 90, "bicubic").tolist())
        print(repr(settings["pgf.preamble"]), yaml.load("a: 1"), mat([1]).shape)
        """
    assert output_of(convert(program)).splitlines() == [
        "[[0, 0, 64, 64], [128, 128, 255, 255]]",
        "[[64, 255], [0, 128]]",
        "'a\\nb' {'a': 1} (1, 1)",
    ]
