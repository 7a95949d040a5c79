"""Imports TensorFlow once, then runs each job from standard input in a fork of itself."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import platform
import select
import signal
import sys
import traceback
from typing import IO, Any, Callable

Send = Callable[..., None]


def serve(as_tf1: bool) -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(**message: Any) -> None:
        replies.write("\n" + json.dumps({"probe": message}) + "\n")
        replies.flush()

    gc.disable()  # The import makes many objects and little garbage.
    import tensorflow as tf

    from . import embedded, job

    description = f"TensorFlow {tf.__version__}, Python {platform.python_version()}"
    embed = as_tf1 and not tf.__version__.startswith("1.")
    if embed:
        embedded.prepare()
        description = f"the embedded default (compat.v1 of {description})"
    gc.freeze()
    gc.enable()
    send(environment=description)

    for line in iter(requests.readline, ""):
        request = json.loads(line)
        if sys.platform != "linux":  # Elsewhere a fork is unsafe once TensorFlow is loaded.
            job.run(request, embed, send)
        else:
            send(status=_in_fork(lambda: job.run(request, embed, send), requests))  # noqa: B023
    os._exit(0)


def _in_fork(work: Callable[[], None], requests: IO[str]) -> int:
    """Run `work` in its own process group, which ends with it or when our input closes."""
    pid = os.fork()
    if pid == 0:
        try:
            os.setpgid(0, 0)
            work()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(70)
    with contextlib.suppress(OSError):
        os.setpgid(pid, pid)
    abandoned = False
    while not abandoned and not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        abandoned = bool(select.select([requests], [], [], 0.02)[0])
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    status = os.waitpid(pid, 0)[1]
    if abandoned:
        os._exit(1)
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
