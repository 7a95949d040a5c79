"""The public functions: bad requests, single files and environments."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tf2migrate import build_tf1_environment, verify
from tf2migrate.verification import VerificationError

WRITER = """
    from pathlib import Path
    Path(__file__).write_text("overwritten")
    w = tf.Variable(np.float32(Path("../start.txt").read_text()))
"""
ORIGINAL = WRITER + "    sess = tf.Session(); sess.run(w.initializer); sess.run(w.assign(w * 2))"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_single_files_are_verified_without_being_written_to(write_program, tmp_path):
    old, new = (
        write_program("a/old", ORIGINAL),
        write_program("new", WRITER + "    w.assign(w + w)"),
    )
    (tmp_path / "a" / "start.txt").write_text("1.5")
    before, messages = contents(tmp_path), []
    result = verify(old / "main.py", new / "main.py", "main.py", progress=messages.append)
    assert result.verdict == "equivalent", result.summary
    assert "embedded default" in result.original_environment
    assert contents(tmp_path) == before
    assert "original: step 1" in messages
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["verdict"] == "equivalent"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"entry": "absent.py"}, "no such entry file"),
        ({"entry": "../main.py"}, "inside"),
        ({"original": Path("absent")}, "no such file or folder"),
        ({"steps": 0}, "at least 1"),
        ({"rtol": -1.0}, "rtol"),
        ({"timeout": 0}, "time limit"),
        ({"cwd": ".."}, "working folder"),
        ({"python": "absent-python"}, "no such Python"),
    ],
)
def test_bad_requests_are_named(options, words, write_program):
    folder = write_program("program", "pass")
    with pytest.raises(VerificationError, match=words):
        verify(**{"original": folder, "converted": folder, "entry": "main.py", **options})


def test_an_interpreter_without_tensorflow_is_named(write_program, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    folder, python = write_program("program", "pass"), str(tmp_path / "bare" / "bin" / "python")
    with pytest.raises(VerificationError, match="cannot load TensorFlow: .*No module named"):
        verify(folder, folder, "main.py", tf1_python=python, python=python)


def test_importing_the_package_loads_no_numerical_library():
    check = "import sys, tf2migrate.verification; print({'numpy', 'tensorflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


@pytest.fixture
def fake_python37(tmp_path, monkeypatch):
    """Logs its arguments, makes itself the interpreter of a new environment, and can fail."""
    if os.uname().machine != "x86_64":
        pytest.skip("TensorFlow 1.15 has no build for this machine")
    monkeypatch.setenv("TF2MIGRATE_CACHE", str(tmp_path / "cache"))
    script = tmp_path / "python"
    script.write_text(
        f'#!/bin/sh\necho "$*" >> "{tmp_path}/log"\n'
        'if [ "$2" = venv ]; then mkdir -p "$3/bin" && cp "$0" "$3/bin/python"; fi\n'
        'case "$*" in *broken.txt*) echo "No matching distribution"; exit 1;; esac\n'
    )
    script.chmod(0o755)
    return str(script)


def test_an_environment_is_built_once_for_each_set_of_requirements(fake_python37, tmp_path):
    extra = tmp_path / "extra.txt"
    extra.write_text("scipy\n")
    plain = build_tf1_environment(python=fake_python37)
    assert build_tf1_environment(python=fake_python37) == plain
    assert build_tf1_environment(python=fake_python37, requirements=[extra]) != plain
    installs = [line for line in (tmp_path / "log").read_text().splitlines() if "==1.15.5" in line]
    assert [str(extra) in line for line in installs] == [False, True]


def test_a_failed_build_says_why_and_is_not_cached(fake_python37, tmp_path):
    (tmp_path / "broken.txt").write_text("nothing\n")
    with pytest.raises(VerificationError, match="No matching distribution"):
        build_tf1_environment(python=fake_python37, requirements=[tmp_path / "broken.txt"])
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]
    with pytest.raises(VerificationError, match="not a Python 3.7"):
        build_tf1_environment(python=sys.executable)
