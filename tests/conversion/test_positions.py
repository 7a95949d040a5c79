"""Findings name the user's own lines, also where the analysis saw a reworded program."""

import pytest

from running import Refused, convert

PROGRAM = """\
import tensorflow as tf
net = {}
net["x"] = tf.placeholder(tf.float32, [2])
net["h"] = net["x"] * 2
for _ in range(2):
    net["h"] = tf.tanh(net["h"])
w = tf.Variable(1.0)
grow = w.assign_add(tf.reduce_sum(net["h"]))
sess = tf.Session()
sess.run(grow, {net["x"]: [1, 2], w: 3.0})
"""


def test_a_refusal_after_rewording_keeps_its_line_and_the_line_that_it_mentions():
    with pytest.raises(Refused) as refusal:
        convert(PROGRAM)
    (finding,) = [found for found in refusal.value.findings if found.kind == "manual"]
    assert finding.span.line == 10
    assert "variable from line 7" in finding.message
