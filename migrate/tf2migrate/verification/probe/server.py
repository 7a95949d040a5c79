"""Imports TensorFlow once, then runs each job from standard input in a fork of itself."""

from __future__ import annotations

import contextlib
import functools
import gc
import json
import os
import platform
import runpy
import sys
import threading
from typing import IO, Any, Callable, NoReturn

from .isolation import supervisor
from .isolation.writes import remove_tree


def serve(scratch: str, as_tf1: bool) -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(**message: Any) -> None:
        with contextlib.suppress(BrokenPipeError):  # `requests` will tell that the parent is gone.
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

    def report(**outcome: Any) -> None:
        send(outcome=outcome)

    for line in iter(requests.readline, ""):
        if not line.strip():  # The parent is done, and cleans up itself.
            os._exit(0)
        request = json.loads(line)
        if "script" in request:
            work = functools.partial(_run_script, request, send)
        else:
            work = functools.partial(job.run, request, embed, send)
        if sys.platform == "linux":
            status = supervisor.run_in_fork(request["isolation"], work, report, requests)
            send(status=status)
        else:  # Elsewhere a fork is unsafe once TensorFlow is loaded.
            threading.Thread(target=_end_with_parent, args=(requests, scratch), daemon=True).start()
            supervisor.run_here(request["isolation"], work, report)
    _clean_up(scratch)


def _run_script(request: dict[str, Any], send: Callable[..., None]) -> NoReturn:
    log = os.open(request["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.chdir(os.path.join(request["root"], request["cwd"]))
    sys.dont_write_bytecode = True
    sys.argv = [request["script"], request["job_file"]]
    with open(request["job_file"], "w", encoding="utf-8") as file:
        json.dump(request, file)
    sys.path.insert(0, os.path.dirname(request["script"]))
    runpy.run_path(request["script"], {"send": send}, run_name="__main__")
    os._exit(0)


def _end_with_parent(requests: IO[str], scratch: str) -> None:
    if not requests.readline():
        _clean_up(scratch)
    os._exit(1)


def _clean_up(scratch: str) -> NoReturn:
    """The parent was killed."""
    remove_tree(scratch)
    os._exit(1)
