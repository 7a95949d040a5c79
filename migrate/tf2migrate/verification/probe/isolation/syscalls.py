"""Holds each system call that would write until a guard has seen it (seccomp_unotify(2)).

The filter passes to threads and child processes, and needs neither privileges nor namespaces.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import re
import struct
from typing import NamedTuple

from .libc import call
from .writes import OPEN_FOR_WRITING, Guard, Unavailable, Write, opening

CREATE, CHANGE, REPLACE, DELETE = Write.CREATE, Write.CHANGE, Write.REPLACE, Write.DELETE


class Operand(NamedTuple):
    """A file that a call affects, by the positions of its arguments."""

    write: Write
    descriptor: int | None
    path: int | None
    open_flags: int | None = None
    at_flags: int | None = None


# The numbers on x86-64 and on ARM64, and the operands.
_CALLS = {
    "open": (2, None, [Operand(CHANGE, None, 0, open_flags=1)]),
    "openat": (257, 56, [Operand(CHANGE, 0, 1, open_flags=2)]),
    "creat": (85, None, [Operand(CHANGE, None, 0)]),
    "truncate": (76, 45, [Operand(CHANGE, None, 0)]),
    "mkdir": (83, None, [Operand(CREATE, None, 0)]),
    "mkdirat": (258, 34, [Operand(CREATE, 0, 1)]),
    "mknod": (133, None, [Operand(CREATE, None, 0)]),
    "mknodat": (259, 33, [Operand(CREATE, 0, 1)]),
    "symlink": (88, None, [Operand(CREATE, None, 1)]),
    "symlinkat": (266, 36, [Operand(CREATE, 1, 2)]),
    "link": (86, None, [Operand(CHANGE, None, 0), Operand(CREATE, None, 1)]),
    "linkat": (265, 37, [Operand(CHANGE, 0, 1), Operand(CREATE, 2, 3)]),
    "rmdir": (84, None, [Operand(DELETE, None, 0)]),
    "unlink": (87, None, [Operand(DELETE, None, 0)]),
    "unlinkat": (263, 35, [Operand(DELETE, 0, 1)]),
    "rename": (82, None, [Operand(DELETE, None, 0), Operand(REPLACE, None, 1)]),
    "renameat": (264, 38, [Operand(DELETE, 0, 1), Operand(REPLACE, 2, 3)]),
    "renameat2": (316, 276, [Operand(DELETE, 0, 1), Operand(REPLACE, 2, 3)]),
    "chmod": (90, None, [Operand(CHANGE, None, 0)]),
    "fchmod": (91, 52, [Operand(CHANGE, 0, None)]),
    "fchmodat": (268, 53, [Operand(CHANGE, 0, 1)]),
    "chown": (92, None, [Operand(CHANGE, None, 0)]),
    "fchown": (93, 55, [Operand(CHANGE, 0, None)]),
    "lchown": (94, None, [Operand(REPLACE, None, 0)]),
    "fchownat": (260, 54, [Operand(CHANGE, 0, 1, at_flags=4)]),
    "utime": (132, None, [Operand(CHANGE, None, 0)]),
    "utimes": (235, None, [Operand(CHANGE, None, 0)]),
    "futimesat": (261, None, [Operand(CHANGE, 0, 1)]),
    "utimensat": (280, 88, [Operand(CHANGE, 0, 1, at_flags=3)]),
    "setxattr": (188, 5, [Operand(CHANGE, None, 0)]),
    "lsetxattr": (189, 6, [Operand(REPLACE, None, 0)]),
    "fsetxattr": (190, 7, [Operand(CHANGE, 0, None)]),
    "removexattr": (197, 14, [Operand(CHANGE, None, 0)]),
    "lremovexattr": (198, 15, [Operand(REPLACE, None, 0)]),
    "fremovexattr": (199, 16, [Operand(CHANGE, 0, None)]),
}
# Newer ways to do the same, which callers do without on older kernels: io_uring_setup, openat2,
# fchmodat2, setxattrat, removexattrat and file_setattr.
_WITHHELD = (425, 437, 452, 463, 466, 469)
# The column in `_CALLS`, the AUDIT_ARCH value, and the number of `seccomp`.
_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY, _NO_SUCH_CALL = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENOSYS
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE, _PR_SET_NO_NEW_PRIVS = 1, 8, 32, 38
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _PATH_MAX = -100, 0x100, 4096
_NOTIFICATION = struct.Struct("QIIiIQ6Q")


class Watch:
    def __init__(self) -> None:
        system = os.uname()
        self._kernel = tuple(map(int, re.findall(r"\d+", system.release)[:2]))
        if system.machine not in _MACHINES or self._kernel < (5, 5):
            raise Unavailable(f"Linux {system.release} on {system.machine} cannot hold a call")
        column, self._architecture, self._seccomp = _MACHINES[system.machine]
        self._calls = {
            number: (name, operands)
            for name, (x86, arm, operands) in _CALLS.items()
            for number in [(x86, arm)[column]]
            if number is not None
        }

    def install(self) -> int:
        """Filter this process, and return the descriptor on which another can `answer`."""
        steps = self._filter()
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *s) for s in steps))
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        flags = _NEW_LISTENER | (_WAIT_KILLABLE if self._kernel >= (5, 19) else 0)
        call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        return call("syscall", self._seccomp, _SET_MODE_FILTER, flags, program)

    def answer(self, listener: int, guard: Guard) -> None:
        """Let one waiting call go on. If the guard raises `Blocked`, it is left waiting."""
        notification = bytearray(_NOTIFICATION.size)
        with contextlib.suppress(FileNotFoundError):  # The caller was killed meanwhile.
            fcntl.ioctl(listener, _RECEIVE, notification)
            key, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
            try:
                error, flags = 0, 0 if self._admit(thread, number, arguments, guard) else _CONTINUE
            except OSError as failure:
                error, flags = failure.errno or errno.EIO, 0
            fcntl.ioctl(listener, _SEND, struct.pack("QqiI", key, 0, -error, flags))

    def _admit(self, thread: int, number: int, arguments: list[int], guard: Guard) -> bool:
        """Whether the guard has made the call itself."""
        name, operands = self._calls[number]
        paths = [_path(thread, operand, arguments) for operand in operands]
        for operand, path in zip(operands, paths):
            if os.path.isabs(path):  # Else a pipe or a socket.
                guard.admit(_write(operand, arguments), path)
        is_plain_rename = name in ("rename", "renameat") or name == "renameat2" and not arguments[4]
        return is_plain_rename and guard.rename(*paths)

    def _filter(self) -> list[tuple[int, int, int, int]]:
        """Classic BPF. A step is an operation, how far to jump if true and if false, a value."""
        notify, allow, refuse = ((_RETURN, 0, 0, a) for a in (_NOTIFY, _ALLOW, _NO_SUCH_CALL))
        steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, self._architecture), refuse, (_LOAD, 0, 0, 0)]
        for number, (_, (operand, *_)) in self._calls.items():
            body = [notify]
            if operand.open_flags is not None:
                flags = (_LOAD, 0, 0, 16 + 8 * operand.open_flags)
                body = [flags, (_IF_ANY_BIT, 0, 1, OPEN_FOR_WRITING), notify, allow]
            steps += [(_IF_EQUAL, 0, len(body), number), *body]
        for number in _WITHHELD:
            steps += [(_IF_EQUAL, 0, 1, number), refuse]
        return [*steps, allow]


def _write(operand: Operand, arguments: list[int]) -> Write:
    if operand.open_flags is not None:
        return opening(arguments[operand.open_flags])
    if operand.at_flags is not None and arguments[operand.at_flags] & _AT_SYMLINK_NOFOLLOW:
        return REPLACE
    return operand.write


def _path(thread: int, operand: Operand, arguments: list[int]) -> str:
    name = ""
    if operand.path is not None and arguments[operand.path]:
        with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
            data = os.pread(memory.fileno(), _PATH_MAX, arguments[operand.path])
        name = os.fsdecode(data.partition(b"\0")[0])
        if not name and operand.at_flags is None:
            raise FileNotFoundError(errno.ENOENT, "")
    name, is_own = re.subn(r"^/(proc/(thread-)?self|dev(?=/fd/))", f"/proc/{thread}", name)
    if os.path.isabs(name):
        return os.path.realpath(name) if is_own else name
    at = _AT_FDCWD if operand.descriptor is None else arguments[operand.descriptor]
    at = ctypes.c_int(at).value
    start = os.readlink(f"/proc/{thread}/" + ("cwd" if at == _AT_FDCWD else f"fd/{at}"))
    return os.path.join(start, name) if name else start
