"""What a write is, and which ones change nothing."""

from __future__ import annotations

import contextlib
import enum
import os
import re
import shutil

# Descriptors that are open already, and the shared memory of `multiprocessing` and OpenMP.
_NOT_FILES = re.compile(r"/proc/|/dev/(fd/|std|shm/(sem\.|psm_|pym-|__KMP_))")
OPEN_FOR_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class Write(enum.Enum):
    CREATE = "create"  # Fails if the name is taken.
    CHANGE = "write to"  # The only one that follows a link at the end of the path.
    REPLACE = "replace"
    DELETE = "delete"


class Blocked(Exception):
    """A write that would reach a real file. The message completes "It was about to"."""

    def __init__(self, verb: str, path: str) -> None:
        super().__init__(f"{verb} {path}")


class Unavailable(Exception):
    """This system lacks what a way of isolating needs."""


class Guard:
    def __init__(self, scratch: str) -> None:
        self.scratch = scratch

    def admit(self, write: Write, path: str) -> None:
        """Return once the write is safe to make. `path` is absolute."""
        if not _changes_nothing(write, path):
            self._redirect(write, path)

    def rename(self, source: str, target: str) -> bool:
        """Make an admitted rename if the system might not, and say whether it is done."""
        return False

    def _redirect(self, write: Write, path: str) -> None:
        raise NotImplementedError


def opening(flags: int) -> Write:
    return Write.CREATE if flags & os.O_CREAT and flags & os.O_EXCL else Write.CHANGE


def resolve(write: Write, path: str) -> str:
    """The path of the file that the write affects, without links."""
    if write is Write.CHANGE:
        return os.path.realpath(path)
    folder, name = os.path.split(path.rstrip(os.sep) or path)
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def remove_tree(top: str) -> None:
    """Delete a scratch folder, also what a run or an overlay has left closed in it."""
    shutil.rmtree(top, ignore_errors=True)
    for folder, folders, _ in os.walk(top):
        for path in (os.path.join(folder, name) for name in folders):
            with contextlib.suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
    shutil.rmtree(top, ignore_errors=True)


def _changes_nothing(write: Write, path: str) -> bool:
    if _NOT_FILES.match(path):
        return True
    if write is Write.CHANGE:  # A device, pipe or socket.
        return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    if write is Write.REPLACE:
        return False
    return os.path.lexists(path) == (write is Write.CREATE)
