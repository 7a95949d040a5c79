"""What a copy of a project consists of: files, links and folders."""

import hashlib
import os
import posixpath
import shutil
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from tf2migrate.source.copying import copy_file
from tf2migrate.source.discovery import OUTPUT_MANIFEST, is_tool_folder
from tf2migrate.source.in_place import digest, real_path_within

_LARGEST_HASHED = 2**20


def mark_of(path: Path, *, hashed: bool = False) -> str:
    """What tells whether a file has changed. Hashing data would take longer than copying it."""
    if path.is_symlink():
        return f"link to {os.readlink(path)}"
    if not path.is_file():
        return "not a file" if path.exists() else "nothing"
    status = path.stat()
    if status.st_size > _LARGEST_HASHED and not hashed:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Item:
    """A file to copy, new content with the mode of `original`, or a link."""

    original: Path | None = None
    content: bytes | None = None
    link: str | None = None

    def is_at(self, target: Path) -> bool:
        if self.link is not None:
            return mark_of(target) == f"link to {self.link}"
        if self.content is None and self.original is not None:
            return mark_of(target) == mark_of(self.original)
        return mark_of(target, hashed=True) == digest(self.content or b"")

    def write(self, target: Path, between_chunks: Callable[[], None]) -> None:
        if self.link is not None:
            target.symlink_to(self.link)
        elif self.content is None and self.original is not None:
            copy_file(self.original, target, between_chunks)
        else:
            target.write_bytes(self.content or b"")
            if self.original is not None:
                shutil.copymode(self.original, target)


def survey(
    root: Path, only: Iterable[str] | None, edited: Collection[str], out: Path
) -> tuple[dict[str, Item], list[str]]:
    """The files and the folders of the tree at `root`, or `only` those named, but for `out`."""
    items: dict[str, Item] = {}
    folders = []
    waiting = sorted(os.listdir(root) if only is None else only)
    named = set(waiting)
    while waiting:
        path = waiting.pop()
        source = root / path
        if source.name in (OUTPUT_MANIFEST, ".git") or source == out:
            continue
        if source.is_symlink():
            # Were it kept, an edit would go through the link, to a file outside the output.
            holds_edit = any(f"{other}/".startswith(f"{path}/") for other in edited)
            follow = (only is not None or holds_edit) and source.exists()
            if not (follow and (path in named or not _leads_upward(source))):
                items[path] = Item(link=_link_target(root, path))
                continue
        if source.is_file():
            items[path] = Item(Path(os.path.realpath(source)))
        elif source.is_dir() and not is_tool_folder(source):
            folders.append(path)
            waiting += [f"{path}/{name}" for name in os.listdir(source)]
    return items, folders


def _leads_upward(link: Path) -> bool:
    return Path(os.path.realpath(link)) in (Path(os.path.realpath(p)) for p in link.parents)


def _link_target(root: Path, path: str) -> str:
    """A link within the tree points into the copy; one that leaves it, to where it did."""
    target, inside = os.readlink(root / path), real_path_within(root, path)
    if inside is None:
        return os.path.realpath(root / path)
    folder = posixpath.dirname(path)
    if os.path.isabs(target) or posixpath.normpath(posixpath.join(folder, target)).startswith(".."):
        return posixpath.relpath(f"/{inside}", f"/{folder}")
    return target
