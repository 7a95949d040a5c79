"""Child processes that hold an imported TensorFlow and run probed programs on request."""

import contextlib
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Self

from tf2migrate.verification.result import VerificationError

_LAUNCHER = Path(__file__).with_name("probe") / "launch.py"
_STARTUP_SECONDS = 300
_HEARTBEAT_SECONDS = 10
# One thread and plain kernels: sums are then taken in the same order on every run.
_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "KERAS_BACKEND": "tensorflow",
    "MPLBACKEND": "Agg",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONIOENCODING": "utf-8",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
}


class RunTimeout(Exception):
    """The program did not get far enough in the time allowed."""


class Runner:
    """One interpreter. It starts at once, so that two of them import TensorFlow side by side.

    With `as_tf1`, an installed TF 2 is made to behave like TF 1.15.
    """

    def __init__(self, python: str | None = None, *, as_tf1: bool = False) -> None:
        found = shutil.which(python) if python else sys.executable
        if not found:
            raise VerificationError(f"{python}: no such Python interpreter")
        self._python = os.path.abspath(found)
        self._as_tf1 = as_tf1
        self._process: subprocess.Popen[str] | None = None
        self.environment = ""
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def run(self, job: dict[str, Any], timeout: float, say: Callable[[str], None]) -> int:
        """Run one job and return its exit status."""
        process = self._process or self._start()
        if not self._ready:
            self._await_ready()
        assert process.stdin
        with contextlib.suppress(OSError):  # A dead child is noticed below.
            process.stdin.write(json.dumps(job) + "\n")
            process.stdin.flush()
        started = time.monotonic()
        while (left := started + timeout - time.monotonic()) > 0:
            try:
                message = self._messages.get(timeout=min(left, _HEARTBEAT_SECONDS))
            except queue.Empty:
                say(f"running for {time.monotonic() - started:.0f} s")
                continue
            if message is None:
                status = process.wait()
                self.close()
                return status
            if "status" in message:
                return int(message["status"])
            say(f"step {message['step']}")
        self.close()
        raise RunTimeout

    def close(self) -> None:
        """End the child and everything that it started."""
        process, self._process = self._process, None
        if process is None:
            return
        with contextlib.suppress(OSError):
            if process.stdin:
                process.stdin.close()  # Asks it to end the running job's process group.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(2 if self._ready else 0)
        if process.poll() is None:
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self._errors.close()

    def _start(self) -> "subprocess.Popen[str]":
        environment = {**os.environ, **_ENVIRONMENT}
        environment.pop("TF2_BEHAVIOR", None)  # Importing TF2 sets it, and TF 1.15 would obey.
        if self._as_tf1:
            environment["TF_USE_LEGACY_KERAS"] = "1"
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._messages: queue.Queue[dict[str, Any] | None] = queue.Queue()
        self._ready = False
        try:
            self._process = subprocess.Popen(
                [self._python, str(_LAUNCHER), *(["--as-tf1"] if self._as_tf1 else [])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                env=environment,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            self._errors.close()
            raise VerificationError(f"cannot start {self._python}: {error.strerror}") from error
        arguments = (self._process.stdout, self._messages)
        threading.Thread(target=_forward, args=arguments, daemon=True).start()
        return self._process

    def _await_ready(self) -> None:
        try:
            message = self._messages.get(timeout=_STARTUP_SECONDS)
        except queue.Empty:
            message = None
        if message is None:
            self._errors.seek(0)
            lines = self._errors.read().decode(errors="replace").strip().splitlines()
            self.close()
            cause = lines[-1] if lines else "it gave no answer"
            raise VerificationError(f"{self._python} cannot load TensorFlow: {cause}")
        self._ready = True
        self.environment = message["environment"]


def _forward(stream: IO[str], messages: "queue.Queue[dict[str, Any] | None]") -> None:
    with stream:
        for line in stream:
            if line.startswith('{"probe"'):  # An interpreter's wrapper may print too.
                messages.put(json.loads(line)["probe"])
    messages.put(None)
