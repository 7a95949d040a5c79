"""Python 2 that Python 3 can parse keeps its lists and its division."""

from running import assert_same_numbers, conversion_of, convert, output_of

OLD = """
import numpy as np
import tensorflow as tf
from urllib2 import urlopen

weights = {"a": tf.Variable(1.0), "b": tf.Variable(2.0)}
x = tf.placeholder(tf.float32, [None])
total = tf.add_n(weights.values()) * tf.reduce_sum(x)
order = range(4)
np.random.shuffle(order)
order.sort()
pairs = zip(order, map(lambda n: n * n, order))
sizes = {"one": 1, "two": 2}
for key in sizes.keys():
    del sizes[key]
with file("out.txt", "w") as out:
    map(out.write, "ab")
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        print(sess.run(total, {x: [square for _, square in pairs]}))
print(weights.keys()[1], len(filter(None, order)) / 2, len(sizes), open("out.txt").read())
"""
NEW = """
import itertools
import tensorflow as tf

sizes = tf.contrib.training.HParams(depth=2).values()
counted = zip(itertools.count(), "ab" * 9)
rows = map(float, range(3))
rows = list(rows)
print(tf.Session().run(tf.constant(rows[range(5)[1]] + sizes["depth"])), next(counted))
"""


def test_one_file_in_python_2_speaks_for_the_others():
    converted = convert({"main.py": "import model\nprint 'done'\n", "model.py": OLD})
    assert_same_numbers("42.0\n42.0\nb 1 0 ab\ndone\n", output_of(converted))
    assert convert(converted) == converted


def test_python_3_keeps_its_iterators():
    assert "python2-lists" not in {finding.rule for finding in conversion_of(NEW).findings}


def test_what_old_libraries_let_pass():
    old = """
import distutils
import numpy as np
import tensorflow as tf
from numpy.lib.function_base import average

sizes = {"one": 1, "two": 2}
for place in range(2):
    print(tf.Session().run(tf.constant(sizes.values()[place])))
print(int(distutils.util.strtobool("no")), average(np.lib.shape_base.tile([1, 2], 2)))
"""
    assert_same_numbers("1\n2\n0 1.5\n", output_of(convert(old)))
