"""The files that a run wrote or deleted, read from what its isolation kept."""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tf2migrate.verification.probe.isolation.overlay import OPAQUE

# The path that a file would really have, and its new content, or None if it was deleted.
Found = Iterator[tuple[Path, Path | None]]
# A folder's entries, where a link leads, or a file's identity, size and time.
Snapshot = Mapping[str, "Snapshot"] | Path | tuple[int, int, int] | None


@dataclass(frozen=True)
class FileChange:
    name: str  # Relative to the program's tree, so perhaps starting with "../".
    location: str  # Absolute, with "~" for the home folder.
    content: Path | None  # Readable until the same side runs again. None if it was deleted.

    @property
    def inside(self) -> bool:
        return not self.name.startswith("../")

    @property
    def label(self) -> str:
        return self.name if self.inside else min(self.name, self.location, key=len)


def describe(found: Found, root: Path) -> tuple[FileChange, ...]:
    home = Path(os.path.realpath(os.path.expanduser("~")))
    contents: dict[Path, Path | None] = {}
    for path, content in found:
        contents[path] = content or contents.get(path)
    return tuple(
        FileChange(
            Path(os.path.relpath(path, root)).as_posix(),
            ("~" / path.relative_to(home) if path.is_relative_to(home) else path).as_posix(),
            content,
        )
        for path, content in sorted(contents.items())
    )


def in_overlay(files: Path, layers: Sequence[str]) -> Found:
    def hidden(path: Path) -> Found:
        yield from _deleted(path, path)
        yield from _deleted(path, files / "prepared" / path.relative_to("/"))

    def walk(upper: Path, path: Path) -> Found:
        mode = upper.lstat().st_mode
        if stat.S_ISDIR(mode) and os.access(upper, os.R_OK | os.X_OK):
            if OPAQUE in os.listxattr(upper) and os.getxattr(upper, OPAQUE) == b"y":
                yield from hidden(path)
            for child in upper.iterdir():
                yield from walk(child, path / child.name)
        elif stat.S_ISCHR(mode):  # A whiteout.
            yield from hidden(path)
        elif os.path.isfile(upper):
            yield path, upper

    for number, path in enumerate(layers):
        yield from walk(files / "upper" / str(number), Path(path))


def snapshot(place: Path) -> Snapshot:
    status = place.lstat()
    if stat.S_ISLNK(status.st_mode):
        return place.readlink()
    if stat.S_ISDIR(status.st_mode):
        return {child.name: snapshot(child) for child in _children(place)}
    return status.st_ino, status.st_size, status.st_mtime_ns


def in_mirror(place: Path, path: Path, before: Snapshot) -> Found:
    """`place` stands for the real `path`."""
    if isinstance(before, Path) and place.is_symlink():
        if place.readlink() == before or before.is_symlink():
            return
    if os.path.isdir(place) and not place.is_symlink():
        if isinstance(before, Path):  # The run has made a folder of the link.
            before = {child.name: child for child in _children(before)}
        entries = before if isinstance(before, Mapping) else {}
        for name in {*entries, *(child.name for child in _children(place))}:
            yield from in_mirror(place / name, path / name, entries.get(name))
    elif os.path.isfile(place):
        if snapshot(place) != before:
            yield path, place
    elif not os.path.lexists(place):
        yield from _deleted(path, before)


def _deleted(path: Path, before: Snapshot) -> Found:
    if isinstance(before, Path) and os.path.isdir(before) and not before.is_symlink():
        before = {child.name: child for child in _children(before)}
    if isinstance(before, Mapping):
        for name, entry in before.items():
            yield from _deleted(path / name, entry)
    elif isinstance(before, tuple) or before is not None and os.path.isfile(before):
        yield path, None


def _children(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
