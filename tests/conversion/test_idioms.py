"""Short, awkward TF1 programs print the same after conversion.

Each file in programs/ holds many, under `### name` lines. All of them start with HEAD.
"""

import re
from pathlib import Path

import pytest

from running import Refused, assert_converts, assert_same_numbers, convert, output_of

HEAD = """\
import numpy as np
import tensorflow as tf


def start():
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    return sess


data = np.array([[1.0, 2.0], [3.0, 4.0]])
x = tf.placeholder(tf.float32, [None, 2])
w = tf.Variable([1.0, 2.0])
"""
FOLDER = Path(__file__).with_name("programs")
UNSUPPORTED = FOLDER / "unsupported.txt"


def programs_in(*paths):
    for path in paths:
        _, *parts = re.split(r"^### (\w+)\n", path.read_text(), flags=re.MULTILINE)
        for name, code in zip(parts[::2], parts[1::2], strict=True):
            yield pytest.param(HEAD + code, id=f"{path.stem}-{name}")


@pytest.mark.parametrize("code", list(programs_in(*sorted({*FOLDER.iterdir()} - {UNSUPPORTED}))))
def test_prints_the_same_after_conversion(code):
    assert_converts(code)


@pytest.mark.parametrize("code", list(programs_in(UNSUPPORTED)))
def test_is_refused_or_right(code):
    """These have no rewrite today. Should one come, it must give the original's numbers."""
    try:
        convert(code)
    except Refused as refusal:
        reasons = [finding for finding in refusal.findings if finding.kind == "manual"]
        assert any(1 < reason.span.line <= code.count("\n") for reason in reasons)
    else:
        assert_converts(code)


@pytest.mark.parametrize("code", list(programs_in(FOLDER / "feeds.txt"))[::2])
def test_fast_steps_print_the_same(code):
    fast = output_of(convert(code, ["main.py"], fast=True))
    assert_same_numbers(output_of(code, tf1=True), fast)
