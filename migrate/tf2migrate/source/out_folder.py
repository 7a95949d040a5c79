"""Writing a converted copy of a project into a folder, without overwriting anyone's work.

A manifest in the folder holds a digest of each file written. A later run replaces or removes
only files that still have that digest.
"""

import hashlib
import json
import os
import posixpath
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tf2migrate.findings import Change
from tf2migrate.source.discovery import OUTPUT_MANIFEST, is_tool_folder
from tf2migrate.source.errors import UsageError, WriteError
from tf2migrate.source.in_place import edits_by_real_path, real_path_within

_MANIFEST_VERSION = 1
_PARTIAL = ".tf2migrate-partial"


@dataclass(frozen=True)
class _Item:
    """A file to copy, new content with the mode of `original`, or a link."""

    original: Path | None = None
    content: bytes | None = None
    link: str | None = None

    def digest(self) -> str:
        if self.link is not None:
            return f"link to {self.link}"
        if self.content is None and self.original is not None:
            return _digest_of(self.original)
        return hashlib.sha256(self.content or b"").hexdigest()

    def write(self, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(_PARTIAL)
        partial.unlink(missing_ok=True)
        try:
            if self.link is not None:
                partial.symlink_to(self.link)
            elif self.content is None and self.original is not None:
                shutil.copy2(self.original, partial)
            else:
                partial.write_bytes(self.content or b"")
                if self.original is not None:
                    shutil.copymode(self.original, partial)
            os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)


def _digest_of(path: Path) -> str:
    if path.is_symlink():
        return f"link to {os.readlink(path)}"
    if not path.is_file():
        return "not a file"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class OutFolder:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))

    def check_apart_from(self, root: Path) -> None:
        if Path(os.path.realpath(root)).is_relative_to(self.path):
            raise UsageError(
                f"The output folder {self.path} holds the input. Name another, or use --in-place."
            )
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"The output folder {self.path} is a file. Name a folder.")

    def write(
        self, root: Path, changes: Iterable[Change], only: Iterable[str] | None = None
    ) -> None:
        """Copy the tree at `root`, or `only` those files and folders, with the changes made."""
        self.check_apart_from(root)
        root = Path(os.path.realpath(root))
        edits = [edit for change in changes for edit in change.edits]
        by_path = edits_by_real_path(root, edits) if only is None else {e.path: e for e in edits}

        def must_be_copied(link: str) -> bool:
            # Otherwise an edit would go through the link, to a file outside the output.
            return only is not None or any(f"{path}/".startswith(f"{link}/") for path in by_path)

        with self._errors():
            starts = sorted(os.listdir(root) if only is None else only)
            items, folders = self._survey(root, starts, must_be_copied)
            for path, edit in by_path.items():
                original = None if edit.before is None else Path(os.path.realpath(root / path))
                items[path] = _Item(original, edit.after)
            self._replace_contents(items, keep_earlier=False)
            for folder in folders:
                if real_path_within(self.path, folder) == folder:
                    (self.path / folder).mkdir(parents=True, exist_ok=True)

    def add(self, path: str, content: bytes) -> Path:
        with self._errors():
            self._replace_contents({path: _Item(content=content)}, keep_earlier=True)
        return self.path / path

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WriteError(
                f"Cannot complete {self.path}: {error.filename or 'it'}: {error.strerror}. The "
                "input is unchanged; fix that and run the command again."
            ) from None

    def _survey(
        self, root: Path, waiting: list[str], must_be_copied: Callable[[str], bool]
    ) -> tuple[dict[str, _Item], list[str]]:
        items: dict[str, _Item] = {}
        folders = []
        named = set(waiting)
        while waiting:
            path = waiting.pop()
            source = root / path
            if source.name in (OUTPUT_MANIFEST, ".git") or source == self.path:
                continue
            follow = must_be_copied(path) and (path in named or not _leads_upward(source))
            if source.is_symlink() and not (follow and source.exists()):
                items[path] = _Item(link=_link_target(root, path))
            elif source.is_file():
                items[path] = _Item(Path(os.path.realpath(source)))
            elif source.is_dir() and not is_tool_folder(source):
                folders.append(path)
                waiting += [f"{path}/{name}" for name in os.listdir(source)]
        return items, folders

    def _replace_contents(self, items: dict[str, _Item], *, keep_earlier: bool) -> None:
        earlier = self._read_manifest()
        digests = {path: item.digest() for path, item in items.items()}
        present = {
            path: _digest_of(self.path / path)
            for path in (items if keep_earlier else {*earlier, *items})
            if self._is_reached_directly(path) and os.path.lexists(self.path / path)
        }
        ours = {path for path, digest in present.items() if digest in earlier.get(path, ())}
        stale = ours - items.keys()
        for path in sorted(items):
            if stale.intersection(map(str, Path(path).parents)):
                continue
            is_free = path in ours or present.get(path, digests[path]) == digests[path]
            if not is_free or not self._is_reached_directly(path):
                raise WriteError(
                    f"{self.path / path} is in the way: tf2migrate did not write it, or it has "
                    "been edited since. Move it, or name another folder. Nothing was written."
                )
        written = {path: [digest] for path, digest in digests.items()}
        # Until the end either version is ours, so a run that is killed can be repeated.
        self._write_manifest(earlier | {p: earlier.get(p, []) + d for p, d in written.items()})
        for path in stale:
            (self.path / path).unlink()
        for path, item in items.items():
            if present.get(path) != digests[path]:
                item.write(self.path / path)
        self._write_manifest(earlier | written if keep_earlier else written)

    def _is_reached_directly(self, path: str) -> bool:
        folder = posixpath.dirname(path) or "."
        return real_path_within(self.path, folder) == folder

    def _read_manifest(self) -> dict[str, list[str]]:
        path = self.path / OUTPUT_MANIFEST
        if not os.path.lexists(path):
            return {}
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            manifest = json.loads(path.read_bytes())
            if manifest["version"] == _MANIFEST_VERSION:
                return {name: list(digests) for name, digests in manifest["files"].items()}
        raise WriteError(f"{path} is damaged, or from a newer tf2migrate. Name another folder.")

    def _write_manifest(self, files: dict[str, list[str]]) -> None:
        text = json.dumps({"version": _MANIFEST_VERSION, "files": files}, indent=1, sort_keys=True)
        _Item(content=text.encode()).write(self.path / OUTPUT_MANIFEST)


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
