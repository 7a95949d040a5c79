"""Runs a command and reports what it cost. Shared by the speed benchmarks; Linux only."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

TF2MIGRATE = [sys.executable, "-m", "tf2migrate"]


@dataclass(frozen=True)
class Cost:
    cpu: float  # Seconds, of the process and its workers.
    wall: float
    mebibytes: float  # The peak of the largest process.
    status: int
    output: str


def measure(command, cwd=None, *, one_core=False):
    """Status 1 only means findings. Any higher status stops the benchmark."""
    cores = sorted(os.sched_getaffinity(0))[: 1 if one_core else None]
    # Python must be free to keep bytecode, as it is for users.
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=variables,
            stdout=log,
            stderr=log,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
        _, ending, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = status = os.waitstatus_to_exitcode(ending)
        log.seek(0)
        output = log.read()
    if status not in (0, 1) or "Traceback (most recent call last)" in output[-4000:]:
        sys.exit(f"{command} ended with status {status}:\n{output[-4000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, status, output)


def copy_python_files(tree: Path, target: Path):
    """Returns their number of lines."""
    paths = [path for path in sorted(tree.rglob("*.py")) if path.is_file()]
    if not paths:
        sys.exit(f"There are no Python files in {tree}.")
    for path in paths:
        copy = target / path.relative_to(tree)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return sum(len(path.read_bytes().splitlines()) for path in paths)
