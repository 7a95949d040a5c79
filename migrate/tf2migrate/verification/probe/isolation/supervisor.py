"""Runs a job with its writes guarded, and on Linux ends all that it starts."""

from __future__ import annotations

import array
import contextlib
import os
import select
import signal
import socket
import sys
import tempfile
import traceback
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Callable, NoReturn

from . import hooks
from .libc import call
from .mirror import Mirror
from .overlay import Foreign, Overlay
from .writes import Blocked, Guard, Unavailable

if TYPE_CHECKING:
    from .syscalls import Watch

Report = Callable[..., None]
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_POLL_MILLISECONDS = 20


def run_here(isolation: dict[str, Any], work: Callable[[], None], report: Report) -> None:
    """Become the program."""
    os.environ.update(isolation["environment"])
    tempfile.tempdir = None
    if isolation["method"] == "hooks":
        hooks.install(_guard(isolation), isolation["root"], report)
    work()


def run_in_fork(
    isolation: dict[str, Any], work: Callable[[], None], report: Report, requests: IO[str]
) -> int:
    """Fork a supervisor, which forks the program. Any input on `requests` ends both."""

    def supervise() -> None:
        call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        try:
            report(status=_supervise(isolation, work, report, requests))
        except (Blocked, Foreign, Unavailable) as cause:
            report(**{type(cause).__name__.lower(): str(cause)})
        finally:
            _end_descendants()
        os._exit(0)

    return _wait(_fork(supervise))


def _supervise(
    isolation: dict[str, Any], work: Callable[[], None], report: Report, requests: IO[str]
) -> int:
    from .syscalls import Watch  # Not on Windows.

    watch = None if isolation["method"] == "hooks" else Watch()
    guard = _guard(isolation)
    if isinstance(guard, Overlay):
        report(layers=guard.layers)
    ours, theirs = socket.socketpair()

    def program() -> None:
        os.setpgid(0, 0)
        if isinstance(guard, Overlay):
            guard.drop_privileges()
        call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if watch:
            _send_listener(watch, theirs)
        run_here(isolation, work, report)

    pid = _fork(program)
    theirs.close()
    waiting = select.poll()
    waiting.register(requests, select.POLLIN)
    if watch:
        waiting.register(_receive_listener(ours), select.POLLIN)
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        for descriptor, events in waiting.poll(_POLL_MILLISECONDS):
            if descriptor == requests.fileno():
                return -signal.SIGKILL
            if watch and events & select.POLLIN:
                watch.answer(descriptor, guard)
    return _wait(pid)


def _guard(isolation: dict[str, Any]) -> Guard:
    if isolation["method"] == "overlay":
        return Overlay(isolation["scratch"], isolation["files"], isolation["root"])
    return Mirror(isolation["scratch"], os.path.join(isolation["files"], "prepared"))


def _send_listener(watch: Watch, channel: socket.socket) -> None:
    try:
        listener = watch.install()
    except OSError:
        os._exit(1)
    channel.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [listener]))])
    os.close(listener)


def _receive_listener(channel: socket.socket) -> int:
    attached = channel.recvmsg(1, socket.CMSG_SPACE(4))[1]
    if not attached:
        raise Unavailable("seccomp cannot hold a call here")
    return array.array("i", attached[0][2])[0]


def _fork(work: Callable[[], None]) -> int:
    pid = os.fork()
    return pid or _run_and_exit(work)


def _run_and_exit(work: Callable[[], None]) -> NoReturn:
    try:
        work()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(70)


def _wait(pid: int) -> int:
    status = os.waitpid(pid, 0)[1]
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _end_descendants() -> None:
    """Each orphan becomes a child of this process, even one in a session of its own."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for status in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError):
                    parent = (status / "stat").read_bytes().rpartition(b")")[2].split()[1]
                    if int(parent) == os.getpid():
                        os.kill(int(status.name), signal.SIGKILL)
            os.wait()
