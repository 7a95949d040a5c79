"""What goes into a user's own test suite: emitted tests and `assert_gradients_match`."""

import ast
import io
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tf2migrate.report.emitted_tests import emit_tests
from tf2migrate.testing import RandomInput, assert_gradients_match, check_port
from tf2migrate.verification import Verdict, Verification, VerificationError

PAIR = Path(__file__).with_name("pairs") / "two-players"
OLD_BUILDER = """
    def loss(x, labels):
        return tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(x, 3))
"""
NEW_BUILDER = """
    def loss(x, labels, reduce=tf.reduce_mean):
        logits = tf.keras.layers.Dense(3)(x)
        return reduce(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))

    def summed(x, labels):
        return loss(x, labels, tf.reduce_sum)
"""


def run_pytest(folder, *options):
    environment = {name: value for name, value in os.environ.items() if name != "TF1_PYTHON"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_emitted_tests_pass_without_the_original_and_fail_on_a_broken_port(compare, tmp_path):
    old = shutil.copytree(PAIR / "tf1", tmp_path / "old")
    new = shutil.copytree(PAIR / "tf2", tmp_path / "project" / 'it\'s "new"')
    _, recording = emit_tests(compare(old, new, keep=True), tmp_path / "project" / "tests")
    with np.load(recording, allow_pickle=False) as file:
        assert json.loads(file["header"].tobytes())["version"] == 2
    shutil.rmtree(old)
    project = (tmp_path / "project").rename(tmp_path / "moved")

    passing = run_pytest(project, "-n", "2")
    assert "4 passed" in passing.stdout, passing.stdout

    port = project / new.name / "main.py"
    port.write_text(port.read_text().replace("0.1 * loss", "0.2 * loss"))
    failing = run_pytest(project)
    assert "2 failed, 2 passed" in failing.stdout
    assert "the update of average" in failing.stdout


def test_emitting_replaces_only_its_own_files(tmp_path):
    result = Verification(Verdict.EQUIVALENT, "a/b.py", "", args=("\"'\\\né",), recording=b"1")
    test, recording = emit_tests(result, tmp_path)
    assert emit_tests(replace(result, recording=b"2"), tmp_path) == [test, recording]
    assert recording.read_bytes() == b"2"
    nodes = ast.walk(ast.parse(test.read_bytes()))
    assert result.args[0] in [node.value for node in nodes if isinstance(node, ast.Constant)]
    test.write_text("mine")
    with pytest.raises(VerificationError, match="not written by tf2migrate"):
        emit_tests(result, tmp_path)
    assert test.read_text() == "mine"
    with pytest.raises(VerificationError, match="without a recording"):
        emit_tests(replace(result, recording=None), tmp_path / "other")


def test_a_recording_that_cannot_be_used_is_named(tmp_path):
    future = io.BytesIO()
    np.savez(future, header=np.frombuffer(b'{"version": 99}', np.uint8))
    for data, words in ((b"junk", "not a tf2migrate recording"), (future.getvalue(), "version 99")):
        (tmp_path / "stored.npz").write_bytes(data)
        with pytest.raises(VerificationError, match=words):
            check_port(PAIR / "tf2", "main.py", recording=tmp_path / "stored.npz")


def test_assert_gradients_match_passes_and_fails(write_program):
    old, new = write_program("old", OLD_BUILDER), write_program("new", NEW_BUILDER)
    inputs = [RandomInput([8, 5]), np.arange(8) % 3]
    result = assert_gradients_match(f"{old}/main.py:loss", f"{new}/main.py:loss", inputs)
    assert [match.shape for match in result.variables if match.gradient_errors] == [(5, 3), (3,)]
    with pytest.raises(AssertionError, match=r"gradient of dense/.* \(700% of its size\)"):
        assert_gradients_match(f"{old}/main.py:loss", f"{new}/main.py:summed", inputs)


def test_a_builder_must_be_reachable_by_name():
    with pytest.raises(VerificationError, match="module-level function"):
        assert_gradients_match(lambda x: x, "new.py:loss", [])
