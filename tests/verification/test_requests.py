"""The public functions: bad requests, scratch copies, child processes and environments."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tf2migrate.verification import VerificationError, build_tf1_environment, verify
from tf2migrate.verification.workspace import Tree, stage

WRITER = """
    from pathlib import Path
    Path(__file__).write_text("overwritten")
    w = tf.Variable(np.float32(Path("../start.txt").read_text()))
"""
ORIGINAL = WRITER + "    sess = tf.Session(); sess.run(w.initializer); sess.run(w.assign(w * 2))"
SPAWNER = """
    import os, subprocess, sys, time
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    open(sys.argv[1] + ".part", "w").write(f"{os.getpid()} {os.getppid()} {child.pid}")
    os.rename(sys.argv[1] + ".part", sys.argv[1])
    time.sleep(600)
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def all_ended(pid_file):
    def is_running(pid):
        try:
            return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
        except OSError:
            return False

    return not any(map(is_running, pid_file.read_text().split()))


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


@on_linux
def test_a_time_out_is_inconclusive_and_ends_the_children(compare, real_tf1, tmp_path):
    pids = tmp_path / "pids"
    result = compare(SPAWNER, "pass", on=real_tf1, timeout=3, args=(str(pids),))
    assert result.verdict == "inconclusive"
    assert "within 3 s" in result.summary
    wait_until(lambda: all_ended(pids))


@on_linux
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_interrupting_leaves_no_child(how, write_program, tmp_path):
    folder, pids = write_program("program", SPAWNER), tmp_path / "pids"
    call = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from tf2migrate.verification import verify\n"
        "verify(sys.argv[1], sys.argv[1], 'main.py', args=sys.argv[2:], repaired=True)"
    )
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", call, folder, pids]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment) as parent:
        wait_until(lambda: pids.exists() or parent.poll() is not None)
        parent.send_signal(how)
    wait_until(lambda: all_ended(pids))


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


def test_a_copy_has_no_way_back_into_either_tree(write_program, tmp_path):
    old = write_program("old", "open('../old/x'), open('../data/x')")
    new = write_program("old/new", "pass")
    (tmp_path / "data").mkdir()
    (old / "logs").mkdir()
    (old / "latest").symlink_to(old / "logs")
    (old / "linked.py").symlink_to(old / "main.py")
    before = contents(old)
    root = stage(
        Tree.locate(old, "main.py"), Tree.locate(new, "main.py"), [], tmp_path / "s" / "copy"
    )
    for name in ("latest/log", "linked.py", "../old/main.py"):
        (root / name).write_text("written")
    assert contents(old) == before
    assert not (root / "new").exists()
    assert (root / "../data").resolve() == tmp_path / "data"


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
