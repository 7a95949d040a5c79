"""However a run ends, it leaves no process and no scratch folder."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

SPAWNER = """
    import os, subprocess, time
    sleeper = os.path.join(os.path.dirname(__file__), "sleeper")
    subprocess.Popen([sleeper, "600"], executable="sleep", start_new_session=True)
    time.sleep(600)
"""


def processes(folder):
    """Those whose command line names the folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(folder) in (process / "cmdline").read_bytes():
                found.append(process.name)
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_time_out_is_inconclusive_and_ends_the_children(compare, real_tf1, tmp_path):
    with ThreadPoolExecutor() as pool:
        child_was_seen = pool.submit(wait_until, lambda: processes(tmp_path))
        result = compare(SPAWNER, "pass", on=real_tf1, timeout=3)
        child_was_seen.result()
    assert result.verdict == "inconclusive"
    assert "within 3 s" in result.summary
    assert not processes(tmp_path)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing(how, write_program, tmp_path, tf1_python):
    folder, temporary = write_program("program", SPAWNER), tmp_path / "tmp"
    temporary.mkdir()
    call = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    call += "from tf2migrate.cli import main; main()"
    command = [sys.executable, "-c", call, "verify", folder, folder, "--entry", "main.py"]
    command += ["--repaired", "--python", tf1_python]
    environment = {**os.environ, "TMPDIR": str(temporary)}
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment) as parent:
        wait_until(lambda: processes(folder / "sleeper") or parent.poll() is not None)
        assert list(temporary.iterdir())
        parent.send_signal(how)
    if how == signal.SIGKILL:  # The interpreter notices, and cleans up by itself.
        wait_until(lambda: not processes(tmp_path))
    else:
        assert parent.returncode == 128 + how
    assert not processes(tmp_path)
    assert not list(temporary.iterdir())
