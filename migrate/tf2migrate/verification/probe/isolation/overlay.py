"""A copy-on-write view of every file system, in a mount namespace of the run's own.

The view has three layers: the real files; above them what was `prepared` for the run, a folder
laid out like `/`; and above that what the run writes, in a numbered folder for each mount.
"""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import struct
from pathlib import Path

from .libc import call
from .writes import Blocked, Guard, Unavailable, Write, is_within, resolve

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_BIND, _RECURSIVE, _UNBINDABLE, _SLAVE, _DETACH = 0x1000, 0x4000, 0x20000, 0x80000, 2
_CAPABILITY_VERSION, _O_PATH = 0x20080522, 0o10000000
# Devices and sockets do not work through an overlay. Disks are mounted below some of them.
_SYSTEM, _DISKS = ("/dev", "/proc", "/sys", "/run"), ("/dev/shm", "/run/media")
OPAQUE = "user.overlay.opaque"


class Foreign(Exception):
    """The folder has another owner or group, so a user namespace cannot copy it up.

    The run must start again with a folder of that name among the prepared ones.
    """


class Overlay(Guard):
    def __init__(self, scratch: str, files: str, root: str) -> None:
        """Move this process, which must have one thread, into the view. `root` must be covered."""
        super().__init__(scratch)
        self.layers: list[str] = []  # Where each numbered folder is mounted.
        self._files, self._view, self._prepared = files, f"{files}/view", f"{files}/lower"
        self._devices: set[int] = set()
        self._mounted: set[str] = set()
        try:
            os.setxattr(files, OPAQUE, b"n")  # Without these, a deleted folder cannot be made anew.
            self._is_unprivileged = _enter_namespace()
            self._mounts = _mount_points()
            self._build()
        except OSError as error:
            raise Unavailable(str(error)) from error
        if os.stat(root).st_dev not in self._devices:
            raise Unavailable(f"{root} is on a file system that takes no overlay")

    def drop_privileges(self) -> None:
        """The program gets none of the rights that came with the namespace."""
        if self._is_unprivileged and os.geteuid():
            call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))

    def rename(self, source: str, target: str) -> bool:
        """An overlay cannot rename a real folder or another's file, nor move between mounts."""
        try:
            os.rename(source, target)
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.EBUSY, errno.EOVERFLOW):
                raise
            source, target = resolve(Write.DELETE, source), resolve(Write.REPLACE, target)
            self._put_copy(source, target)
            self._remove(source)
        return True

    def _build(self) -> None:
        _mount(None, "/", None, _RECURSIVE | _SLAVE)
        # One lower layer may not lie inside another, so this one gets a file system of its own.
        os.mkdir(self._prepared)
        _mount("tmpfs", self._prepared, "tmpfs", 0)
        shutil.copytree(f"{self._files}/prepared", f"{self._prepared}/root", symlinks=True)
        self._prepared += "/root"
        os.mkdir(self._view)
        _mount(self._view, self._view, None, _BIND)
        _mount(None, self._view, None, _UNBINDABLE)
        self._cover("/")
        _mount(self.scratch, self._view + self.scratch, None, _BIND)
        os.chroot(self._view)
        os.chdir("/")

    def _cover(self, path: str) -> None:
        """Make the real `path`, with all that is mounted below it, appear in the view."""
        below = [mount for mount in self._mounts if mount != path and is_within(mount, path)]
        is_system = any(is_within(path, folder) for folder in _SYSTEM)
        is_disk = not is_system or any(is_within(path, folder) for folder in _DISKS)
        can_overlay = is_disk and os.path.isdir(path)
        parts = [m for m in below if not any(m != o and is_within(m, o) for o in below)]
        if can_overlay and self._overlay(path, path):
            pass
        elif can_overlay and below and os.access(path, os.R_OK) and self._overlay_parts(path):
            return
        else:
            _mount(path, self._view + path, None, _BIND | _RECURSIVE)
        self._mounted.add(path)
        for part in parts:
            with contextlib.suppress(OSError):  # Out of this user's reach.
                self._cover(part)

    def _overlay_parts(self, path: str) -> bool:
        """A user namespace cannot overlay a folder that has mounts below, so rebuild the folder."""
        parts = []
        os.makedirs(self._prepared + path, exist_ok=True)
        for entry in os.scandir(path):
            place = Path(self._prepared + entry.path)
            with contextlib.suppress(OSError):  # Prepared already, or gone.
                if entry.is_symlink():
                    place.symlink_to(os.readlink(entry.path))
                    continue
                if entry.is_dir():
                    place.mkdir(exist_ok=True)
                else:
                    place.touch(exist_ok=False)
                parts.append(entry.path)
        if not self._overlay(path):
            return False
        self._mounted.add(path)
        for part in parts:
            with contextlib.suppress(OSError):
                self._cover(part)
        return True

    def _overlay(self, path: str, *real: str) -> bool:
        upper, work = (f"{self._files}/{name}/{len(self.layers)}" for name in ("upper", "work"))
        for folder in (upper, work, self._prepared + path):
            os.makedirs(folder, exist_ok=True)
        with contextlib.ExitStack() as stack:

            def spell(folder: str) -> str:  # Mount options cannot hold every name.
                descriptor = os.open(folder, _O_PATH)
                stack.callback(os.close, descriptor)
                return f"/proc/self/fd/{descriptor}"

            lower = ":".join(map(spell, [self._prepared + path, *real]))
            options = f"lowerdir={lower},upperdir={spell(upper)},workdir={spell(work)}"
            try:
                _mount("overlay", self._view + path, "overlay", 0, f"{options},userxattr,volatile")
            except OSError:
                shutil.rmtree(work)
                return False
        self.layers.append(path)
        self._devices.add(os.stat(self._view + path).st_dev)
        return True

    def _redirect(self, write: Write, path: str) -> None:
        path = resolve(write, path)
        folder = path if write is Write.CHANGE and os.path.isdir(path) else os.path.dirname(path)
        if is_within(path, self.scratch) or not os.path.isdir(folder):
            return
        if os.stat(folder).st_dev not in self._devices:
            raise Blocked(write.value, path)
        if not self._copy_up(folder):
            raise Foreign(folder)
        if os.path.isdir(path):
            if write is not Write.CHANGE and path in self._mounted and not os.listdir(path):
                self._unmount(path)
        elif path in self._mounted or write is Write.CHANGE and not self._copy_up(path):
            self._put_copy(path, path)

    def _copy_up(self, path: str) -> bool:
        """False if the kernel cannot, because the namespace does not know an owner."""
        try:
            if self._is_unprivileged:
                os.chown(path, -1, -1)
        except OSError as error:
            return error.errno != errno.EOVERFLOW
        return True

    def _put_copy(self, source: str, target: str) -> None:
        copy = os.path.join(os.path.dirname(target), f".tf2migrate-{os.getpid()}")
        try:
            if os.path.isdir(source) and not os.path.islink(source):
                shutil.copytree(source, copy, symlinks=True)
            else:
                shutil.copy2(source, copy, follow_symlinks=False)
            if target == source:
                self._unmount(target)
            os.rename(copy, target)
        finally:
            if os.path.lexists(copy):
                self._remove(copy)

    def _remove(self, path: str) -> None:
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        for name in os.listdir(path) if is_folder else ():
            self._remove(os.path.join(path, name))
        self._redirect(Write.DELETE, path)
        (os.rmdir if is_folder else os.unlink)(path)

    def _unmount(self, path: str) -> None:
        if path in self._mounted:
            call("umount2", path, _DETACH)
            self._mounted.remove(path)


def _enter_namespace() -> bool:
    """Return whether it took a user namespace, in which only this user and group exist."""
    with contextlib.suppress(PermissionError):
        call("unshare", _NEW_MOUNTS)
        return False
    user, group = os.geteuid(), os.getegid()
    call("unshare", _NEW_USERS | _NEW_MOUNTS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    return True


def _mount_points() -> list[str]:
    points = {line.split()[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines()}
    escape = re.compile(rb"\\([0-7]{3})")
    return sorted(os.fsdecode(escape.sub(lambda m: bytes([int(m[1], 8)]), p)) for p in points)


def _mount(
    source: str | None, target: str, kind: str | None, flags: int, options: str | None = None
) -> None:
    call("mount", source, target, kind, flags, options)
