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

from tf2migrate.verification.probe.isolation.mirror import SCRATCH_PREFIX, Mirror
from tf2migrate.verification.probe.isolation.writes import remove_tree
from tf2migrate.verification.result import VerificationError

_LAUNCHER = Path(__file__).with_name("probe") / "launch.py"
_STARTUP_SECONDS = 300
_POLL_SECONDS = 0.2
_STOPPING_SECONDS = 10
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


class Cancelled(Exception):
    """Another thread has asked a runner to give up."""


class Runner:
    """One interpreter. It starts at once, so that two of them import TensorFlow side by side.

    With `as_tf1`, an installed TF 2 is made to behave like TF 1.15.
    """

    def __init__(
        self,
        python: str | None = None,
        *,
        as_tf1: bool = False,
        cancelled: threading.Event | None = None,
    ) -> None:
        found = shutil.which(python) if python else sys.executable
        if not found:
            raise VerificationError(f"{python}: no such Python interpreter")
        self._python = os.path.abspath(found)
        self._as_tf1, self._cancelled = as_tf1, cancelled or threading.Event()
        self._process: subprocess.Popen[str] | None = None
        self.environment = ""
        self.scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX)).resolve()
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def run(
        self, job: dict[str, Any], timeout: float, say: Callable[[str], None]
    ) -> dict[str, Any]:
        """Run one job. The outcome has its exit `status`, and what its supervisor reported."""
        try:
            return self._run(job, timeout, say)
        except BaseException:
            self._stop()
            raise

    def close(self) -> None:
        """End the child and everything that it started, and delete what they wrote."""
        try:
            self._stop()
        finally:
            remove_tree(str(self.scratch))

    def _run(
        self, job: dict[str, Any], timeout: float, say: Callable[[str], None]
    ) -> dict[str, Any]:
        process = self._process or self._start()
        if not self._ready:
            say("loading TensorFlow")
            self.await_ready()
        say("starting")
        if home := job["isolation"]["environment"].get("HOME"):
            self._point_home(home)
        _send(process, json.dumps(job))
        deadline, outcome = time.monotonic() + timeout, dict[str, Any]()
        while True:
            message = self._next_message(deadline)
            if message is None:
                message = {"status": process.wait()}
                self._stop()
            if "status" in message:
                return message | outcome
            if "outcome" in message:
                outcome |= message["outcome"]
            else:
                say(f"step {message['step']}")

    def _next_message(self, deadline: float) -> dict[str, Any] | None:
        """None once the child has ended."""
        while time.monotonic() < deadline:
            if self._cancelled.is_set():
                raise Cancelled
            with contextlib.suppress(queue.Empty):
                return self._messages.get(timeout=_POLL_SECONDS)
        raise RunTimeout

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        _send(process, "")  # Asks it to end the running job, and then itself.
        with contextlib.suppress(OSError):
            if process.stdin:
                process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_STOPPING_SECONDS if self._ready else 0)
        with contextlib.suppress(OSError):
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
        if home := home_folder():
            # Importing Keras saves its settings, and the fonts that Matplotlib finds.
            mirror = Mirror(str(self.scratch), str(self.scratch / "importing"))
            for name in (".keras", ".cache", ".config"):
                mirror.open(str(home / name))
            self._point_home(mirror.place(str(home)))
            environment["HOME"] = str(self.scratch / "home")
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._messages: queue.Queue[dict[str, Any] | None] = queue.Queue()
        self._ready = False
        try:
            self._process = subprocess.Popen(
                [self._python, _LAUNCHER, self.scratch, *(["--as-tf1"] if self._as_tf1 else [])],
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

    def _point_home(self, folder: str) -> None:
        """Libraries remember the home folder from their import, so the child's is a link."""
        (self.scratch / "home").unlink(missing_ok=True)
        (self.scratch / "home").symlink_to(folder)

    def await_ready(self) -> None:
        if self._ready:
            return
        try:
            message = self._next_message(time.monotonic() + _STARTUP_SECONDS)
        except RunTimeout:
            message = None
        if message is None:
            self._errors.seek(0)
            lines = self._errors.read().decode(errors="replace").strip().splitlines()
            cause = lines[-1] if lines else "it gave no answer"
            raise VerificationError(f"{self._python} cannot load TensorFlow: {cause}")
        self._ready = True
        self.environment = message["environment"]


def home_folder() -> Path | None:
    """None where there is none, or it cannot be linked."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    return home if sys.platform != "win32" and home.is_dir() else None


def _send(process: "subprocess.Popen[str]", line: str) -> None:
    assert process.stdin
    with contextlib.suppress(OSError):  # A dead child is noticed by the end of its output.
        process.stdin.write(line + "\n")
        process.stdin.flush()


def _forward(stream: IO[str], messages: "queue.Queue[dict[str, Any] | None]") -> None:
    with stream:
        for line in stream:
            if line.startswith('{"probe"'):  # An interpreter's wrapper may print too.
                messages.put(json.loads(line)["probe"])
    messages.put(None)
