"""Bridged programs print what they printed on real TF 1.15 and Keras 2.2.4.

To record a program, run it there in an empty folder, and keep its output as NAME.txt.
"""

import re
from pathlib import Path

import pytest

from running import assert_same_numbers, conversion_of, output_of
from tf2migrate import Kind
from tf2migrate.bridge.bridge_file import render_bridge

OWN = sorted(Path(__file__).with_name("programs").glob("*.py"))
SHARED = "contrib_cells crf_tagger fetched_numbers kmeans learn_estimator"
FAMILIES = [Path(__file__).parents[1] / f"families/programs/{name}.py" for name in SHARED.split()]


@pytest.mark.parametrize("path", OWN + FAMILIES, ids=lambda path: path.stem)
def test_same_numbers_as_tf1(path):
    conversion = conversion_of(path.read_text(), ["main.py"], bridge="all")
    assert [f.message for f in conversion.findings if f.kind is Kind.MANUAL] == []
    files = {e.path: e.after.decode() for change in conversion.changes for e in change.edits}
    assert_same_numbers(path.with_suffix(".txt").read_text(), output_of(files))


def test_two_copies_meet_and_leave_the_environment_alone():
    text = render_bridge(["keras.layers.Dense", "tensorflow.layers.dense", "tensorflow.Session"])
    main = """
        import os
        before = dict(os.environ)
        import tf1_bridge.tensorflow.compat.v1 as tf
        from inner.tf1_bridge import tf as other
        from inner.tf1_bridge.keras.layers import Dense
        from tf1_bridge.keras.layers import *

        ones = {"kernel_initializer": other.ones_initializer()}
        y = other.layers.dense(tf.layers.dense(tf.ones([1, 2]), 3, **ones), 1, **ones)
        with tf.Session() as session:
            session.run(other.global_variables_initializer())
            print(float(session.run(y)), Dense(1).name, os.environ == before)
    """
    files = {"main.py": main, "tf1_bridge.py": text, "inner/tf1_bridge.py": text}
    assert output_of(files) == "6.0 dense_1 True\n"


def test_a_later_run_adds_to_an_edited_file():
    first = render_bridge(["tensorflow.contrib.training.HParams"])
    edited = re.sub(r'return ",".join\(', 'return ";".join(', first)
    later = render_bridge(["tensorflow.contrib.seq2seq.hardmax"], edited)
    assert edited != first
    assert later.startswith(edited)
    main = """
        from tf1_bridge import tf

        print(tf.contrib.training.HParams(a=1, b=2))
        print(tf.Session().run(tf.contrib.seq2seq.hardmax([1.0, 3.0])))
        print(hasattr(tf.contrib, "crf"))
    """
    assert output_of({"main.py": main, "tf1_bridge.py": later}) == "a=1;b=2\n[0. 1.]\nFalse\n"


def test_a_schedule_reads_the_step_before_it_is_raised():
    main = """
        from tf1_bridge import tf

        def waits_for(op):
            return {op}.union(*map(waits_for, [*op.control_inputs, *(t.op for t in op.inputs)]))

        for use_resource in (False, True):
            step = tf.Variable(0, use_resource=use_resource)
            rate = tf.cast(step, tf.float32)
            fed = step + tf.placeholder(tf.int32, [])
            read = rate.op.inputs[0].op if use_resource else rate.op
            raises = [tf.group(step.assign(step + 1)), tf.group(tf.assign_add(step, 1))]
            with tf.Session() as session:
                session.run(step.assign(5))
                rates = [int(session.run([rate, op])[0]) for op in raises]
            print(rates, all(read in waits_for(op) for op in raises))
    """
    files = {"main.py": main, "tf1_bridge.py": render_bridge(["tensorflow.Session"])}
    assert output_of(files) == "[5, 6] True\n" * 2


def test_a_fetched_step_count_does_not_overflow():
    main = """
        from tf1_bridge import tf

        step = tf.Session().run(tf.constant(30000))
        print(step * 512 * 256, [step])
    """
    files = {"main.py": main, "tf1_bridge.py": render_bridge(["tensorflow.Session"])}
    assert output_of(files) == "3932160000 [30000]\n"


def test_a_fetched_scalar_is_still_a_key_and_pickles_as_numpys():
    main = """
        import pickle
        import numpy as np
        from tf1_bridge import tf

        label, share = tf.Session().run([tf.constant(1), tf.constant(0.9)])
        print({1: "one"}[label], "ab"[label], share == 0.9, share == share, label != "a")
        print(type(pickle.loads(pickle.dumps(share))) is np.float32)
    """
    files = {"main.py": main, "tf1_bridge.py": render_bridge(["tensorflow.Session"])}
    assert output_of(files) == "one b False True True\nTrue\n"
