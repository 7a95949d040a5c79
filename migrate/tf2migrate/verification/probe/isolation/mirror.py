"""A private folder laid out like `/`, in which links stand in for the real files.

A write through such a link first replaces it: a file's by a copy, a folder's by a folder of more
links. That redirects every path that starts in the mirror, but no absolute one.
"""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import shutil
from typing import Callable

from .writes import Blocked, Guard, Write, is_within, resolve

SCRATCH_PREFIX = "tf2migrate-run-"
_OPTIONAL_CACHES = {"__pycache__", "fontconfig"}  # Their libraries do without them.
_FEW_FILES = 2000
_MOST_LINKS = 40  # In one path, as on Linux.


class Mirror(Guard):
    def __init__(self, scratch: str, top: str, *, is_root: bool = False) -> None:
        """`is_root` says that the program will see `top` as `/`."""
        super().__init__(scratch)
        self.top = top
        self._is_root = is_root

    def place(self, real: str) -> str:
        return os.path.join(self.top, os.path.splitdrive(real)[1].lstrip(os.sep)).rstrip(os.sep)

    def open(self, real: str) -> str:
        """Make the places of a real folder and of those above it into folders. Return its own."""
        place, parent = self.place(real), os.path.dirname(real)
        if parent != real:
            self.open(parent)
        if self._stands_in(place) or not os.path.lexists(place):
            self._expand(real, place)
        return place

    def unfold(
        self, real: str, place: str, is_copied: Callable[[str], bool] = lambda real: False
    ) -> None:
        """Leave links for files only, since Python neither walks nor deletes a linked folder."""
        if os.path.islink(real) and os.path.lexists(place):
            return
        if os.path.isdir(real):
            if self._stands_in(place) or not os.path.lexists(place):
                self._expand(real, place)
            for name in _names(real):
                self.unfold(os.path.join(real, name), os.path.join(place, name), is_copied)
        elif os.path.isfile(real) and (not os.path.lexists(place) or is_copied(real)):
            with contextlib.suppress(PermissionError):  # The program cannot read it either.
                _copy(real, place)

    def _stands_in(self, place: str) -> bool:
        target = os.readlink(place) if os.path.islink(place) else ""
        return os.path.isabs(target) and not is_within(target, self.scratch)

    def _expand(self, real: str, place: str) -> None:
        if os.path.islink(place):
            os.unlink(place)
        os.mkdir(place)
        for name in _names(real):
            target = os.path.join(real, name)
            with contextlib.suppress(OSError):  # On Windows, links take a privilege.
                if os.path.islink(target):
                    target = os.readlink(target)
                    if os.path.isabs(target) and not self._is_root:
                        target = self.place(target)
                os.symlink(target, os.path.join(place, name))

    def _redirect(self, write: Write, path: str) -> None:
        reached, parts = _split(path)
        links = 0
        while parts and links < _MOST_LINKS:
            place = os.path.normpath(os.path.join(reached, parts.pop(0)))
            is_followed = bool(parts) or write is Write.CHANGE
            if is_within(place, self.scratch) and self._stands_in(place):
                self._make_private(place, with_content=is_followed)
            if is_followed and os.path.islink(place):
                reached, start = _split(os.path.join(reached, os.readlink(place)))
                parts, links = start + parts, links + 1
            else:
                reached = place
        path = resolve(write, path)
        if is_within(path, self.scratch):
            return
        if _OPTIONAL_CACHES.intersection(path.split(os.sep)):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        raise Blocked(write.value, path)

    def _make_private(self, place: str, with_content: bool) -> None:
        real = os.readlink(place)
        if os.path.isdir(real) and is_small(real):
            self.unfold(real, place)
        elif os.path.isdir(real):
            self._expand(real, place)
        elif with_content and os.path.isfile(real):
            _copy(real, place)


def is_small(folder: str) -> bool:
    names = (name for _, folders, files in os.walk(folder) for name in folders + files)
    return next(itertools.islice(names, _FEW_FILES, None), None) is None


def _names(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if not name.startswith(SCRATCH_PREFIX)]
    except OSError:
        return []


def _split(path: str) -> tuple[str, list[str]]:
    drive, rest = os.path.splitdrive(path)
    return drive + os.sep, [part for part in rest.replace("/", os.sep).split(os.sep) if part]


def _copy(real: str, place: str) -> None:
    if os.path.lexists(place):
        os.unlink(place)
    shutil.copyfile(real, place)
    os.chmod(place, os.stat(real).st_mode & 0o777 | 0o600)
