"""Stand-ins, secrets and `diagnose`, through the public functions."""

import contextlib
import json
import runpy
import textwrap
import zipfile

import pytest

import tf2migrate
from tf2migrate import testing
from tf2migrate.report.verdict_text import verdict_json, verdict_text
from tf2migrate.verification import VerificationError, diagnosis, interpreters
from trees import read_tree, write_tree

SECRET = "hunter7391846"
TRAINING = """
    w = tf.Variable(1.0)
    for _ in range(2):
        with tf.GradientTape() as tape:
            loss = tf.square(w - 3)
        w.assign_sub(0.1 * tape.gradient(loss, w))
"""
ECHOING = """
    import json, sys
    assert len(sys.argv[2]) == 13
    print("started with", sys.argv[1:])
    json.dump(sys.argv[1:], open("run-" + sys.argv[2] + ".json", "w"))
"""
FAILING = "\n    import sys\n    raise ValueError('x' * 385 + ' ' + sys.argv[2])"


@pytest.fixture(autouse=True)
def _share_the_interpreter(tf2, monkeypatch):
    for module in (interpreters, testing, diagnosis):
        monkeypatch.setattr(module, "Runner", lambda *_, **__: contextlib.nullcontext(tf2))


@pytest.mark.parametrize("path", ["", "sub/a.ipynb"])
def test_a_python2_notebook_runs_among_its_real_modules_and_data(path, tmp_path):
    def notebook(last_cell):
        cells = ["%matplotlib inline\nimport model", last_cell]
        return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})

    model = "import tensorflow as tf" + textwrap.dedent(TRAINING)
    files = {
        "old/sub/a.ipynb": notebook("print open('../../data/x.txt').read()"),
        "old/sub/model.py": model + "print 7",
        "new/sub/a.ipynb": notebook("print(open('../../data/x.txt').read())"),
        "new/sub/model.py": model + "print(7)",
        "data/x.txt": "5",
    }
    before = read_tree(write_tree(tmp_path, files))
    result = tf2migrate.verify(tmp_path / "old" / path, tmp_path / "new" / path, "sub/a.ipynb")
    assert (result.verdict, result.entry) == ("equivalent", "sub/a.ipynb"), result.summary
    assert read_tree(tmp_path) == before


def test_emitted_tests_take_a_secret_from_the_environment(write_program, tmp_path, monkeypatch):
    old, new = (write_program(name, ECHOING + TRAINING) for name in ("old", "new"))
    entry = f'{{ path = "main.py", args = ["--password", "{SECRET}"] }}'
    (old / "pyproject.toml").write_text(f"[tool.tf2migrate]\nentries = [{entry}]")
    out = tmp_path / "out"
    result = tf2migrate.verify(old, new, "main.py", report=out / "a.html", emit_tests=out)
    assert result.verdict == "equivalent", result.summary
    with zipfile.ZipFile(out / "main_port.recording.npz") as recording:
        stored = [*read_tree(out).values(), *map(recording.read, recording.namelist())]
    assert not any(b"7391846" in data for data in [*stored, verdict_json(result).encode()])

    emitted = runpy.run_path(str(out / "test_main_port.py"))["result"].__wrapped__
    with pytest.raises(VerificationError, match="environment: TF2MIGRATE_SECRET_PASSWORD"):
        emitted()
    monkeypatch.setenv("TF2MIGRATE_SECRET_PASSWORD", "renewed-52871")
    assert emitted().verdict == "equivalent"


def test_a_secret_that_an_error_echoes_is_hidden_even_if_cut_off(write_program):
    folder, args = write_program("old", FAILING), ["--token", SECRET + "a" * 9]
    shown = verdict_text(tf2migrate.verify(folder, folder, "main.py", args=args))
    assert "${TF2MIGRATE_SECRET_TOKEN}" in shown and "hunter" not in shown


def test_diagnose_changes_no_file_and_shows_no_secret(write_program, tmp_path):
    text = "\n    import os, sys\n    os.remove('../model')\n    raise ValueError(sys.argv[2])"
    script = write_program("new", text) / "main.py"
    (tmp_path / "model").write_text("trained")
    error = tf2migrate.diagnose(script, args=["--password", SECRET]).error
    assert error.endswith("ValueError: ${TF2MIGRATE_SECRET_PASSWORD}")
    assert (tmp_path / "model").read_text() == "trained"
