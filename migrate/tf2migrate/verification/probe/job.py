"""Runs one program under the probe, saves the recording and ends the process."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
import threading
import traceback
import types
from typing import Any, Callable, NoReturn

import numpy as np
import tensorflow as tf

from . import (
    clock,
    eager,
    embedded,
    gradients,
    library_loops,
    pipelines,
    printing,
    random_ops,
    seeding,
    sessions,
    variables,
)
from .coverage import Coverage
from .draws import seed_of
from .internals import own_faults
from .recorder import Recorder
from .sites import Sources

_THREAD_SECONDS = 1  # A thread may wait for ever for a loop that was left early.


def run(job: dict[str, Any], embed: bool, send: Callable[..., None]) -> NoReturn:
    log = os.open(job["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    sources = Sources(job["root"], job["entry"])
    pid = os.getpid()

    def end(ending: str, error: dict[str, Any] | None = None) -> NoReturn:
        if os.getpid() == pid:  # The program's own forks record nothing.
            details: dict[str, Any] = {
                "unreached": coverage.unreached(),
                "files": sorted(coverage.files),
            }
            details.update(last_site=sources.here(), stand_ins=embedded.stand_ins_used())
            recorder.save(job["recording"], ending=ending, error=error, **details)
        os._exit(0)

    recorder = Recorder(job, sources, send, stop=lambda: end("stopped"))
    coverage = Coverage(sources, recorder.loops)
    try:
        _install_hooks(recorder, coverage)
    except AttributeError as absence:
        recorder.missing_hooks.append(str(absence))
        end("stopped")
    if embed:
        embedded.install(sources)
    seeding.install(sources, seed_of(job))
    if job["leaping_clock"]:
        clock.install(sources)

    entry = os.path.join(sources.root, job["entry"])
    sys.dont_write_bytecode = True
    sys.path[:0] = [os.path.dirname(entry), sources.root]
    os.chdir(os.path.join(sources.root, job["cwd"]))
    sys.argv = [os.path.relpath(entry), *job["args"]]
    error = None
    try:
        if job["builder"]:
            _run_builder(entry, sources.root, job["builder"], coverage)
        else:
            _load(entry, sources.root, "__main__", coverage)
            _join_threads(_THREAD_SECONDS if recorder.loops.cuts else None)
    except SystemExit as request:
        if request.code not in (None, 0):
            error = _describe(request, sources)
    except BaseException as failure:
        traceback.print_exc()
        error = _describe(failure, sources)
    recorder.stop = lambda: None
    # After a failure the last values may be unreadable; the failure is what gets reported.
    with contextlib.suppress(Exception) if error else contextlib.nullcontext():
        recorder.close_event()
    end("failed" if error else "finished", error)


def _install_hooks(recorder: Recorder, coverage: Coverage) -> None:
    variables.install(recorder)
    gradients.install(recorder)
    sessions.install(recorder)
    eager.install(recorder, coverage)
    random_ops.install(recorder)
    pipelines.install(recorder)
    coverage.install(functools.partial(gradients.watch_user_optimizer, recorder))
    if recorder.job["course"]:
        library_loops.install(recorder)
        printing.install(recorder)


def _load(path: str, root: str, name: str, coverage: Coverage) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    with open(path, "rb") as file:
        source = file.read()
    if re.search(rb"^from \.", source, re.M):  # Only `python -m` can start it.
        folder = os.path.relpath(os.path.dirname(path), root)
        module.__package__ = folder.replace(os.sep, ".").strip(".")
    exec(coverage.compile(source, path), vars(module))
    return module


def _join_threads(timeout: float | None) -> None:
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join(timeout)


def _run_builder(path: str, root: str, builder: dict[str, str], coverage: Coverage) -> None:
    """Take the gradients of the loss that a builder returns, once."""
    name = os.path.splitext(coverage.sources.relative(path))[0].replace("/", ".")
    build: Any = functools.reduce(
        getattr, builder["name"].split("."), _load(path, root, name, coverage)
    )
    with np.load(builder["inputs"]) as file:
        arrays = [file[f"arr_{index}"] for index in range(len(file.files))]
    if tf.executing_eagerly():
        with tf.GradientTape() as tape:
            loss = build(*map(tf.constant, arrays))
        tape.gradient(loss, tape.watched_variables())
        return
    v1 = tf.compat.v1
    inputs = [v1.placeholder(tf.as_dtype(array.dtype), array.shape) for array in arrays]
    loss = build(*inputs)
    slopes = tf.gradients(loss, v1.trainable_variables())
    with v1.Session() as session:
        session.run([v1.global_variables_initializer(), v1.local_variables_initializer()])
        session.run(v1.tables_initializer())
        session.run([s for s in slopes if s is not None], dict(zip(inputs, arrays)))


def _describe(error: BaseException, sources: Sources) -> dict[str, Any]:
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    # AutoGraph puts the true place in the message.
    places += [(p, int(n)) for p, n in re.findall(r'File "(.+?)", line (\d+)', str(error))]
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [""]
    lines = [line.replace(type(error).__name__ + ": ", "", 1) for line in lines]
    is_wrapped = lines[0].startswith(("in user code", "in converted code", "Graph execution"))
    telling = lines[-1] if is_wrapped else lines[0]
    if lines[0].startswith("Graph execution"):
        telling = next((a for a, b in zip(lines, lines[1:]) if b.startswith("[[")), telling)
    return {
        "type": type(error).__name__,
        "message": telling.replace(sources.root + os.sep, "")[:400],
        "in_probe": any(fault and fault in str(error) for fault in own_faults),
        "site": sources.best(reversed(places)),
    }
