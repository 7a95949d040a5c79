"""Writing a converted copy of a project into a folder, without overwriting anyone's work.

A run replaces or removes only what an earlier run wrote from the same input, and nobody has edited
since. What the folder holds for other programs, or from other inputs, stays.
"""

import os
import posixpath
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tf2migrate.findings import Change, Program
from tf2migrate.source import originals
from tf2migrate.source.discovery import STAGING_FOLDER
from tf2migrate.source.errors import UsageError, WriteError
from tf2migrate.source.in_place import edits_by_real_path, real_path_within
from tf2migrate.source.interruption import signals_held
from tf2migrate.source.out_items import Item, mark_of, survey
from tf2migrate.source.out_manifest import Manifest, WrittenFile, WrittenProgram

# Files that serve many programs, and that a conversion only adds to.
_SHARED = re.compile(
    r"(.*/)?(tf2_support(_\d+)?\.py|tf1_bridge\.py|setup\.py)|.*(?<!\.py)(?<!\.ipynb)"
)
_REPORT = "report"


@dataclass(frozen=True)
class _Run:
    root: Path
    source: str
    entries: Collection[str]
    items: dict[str, Item]
    edited: Collection[str]
    shared: Collection[str]  # What it has taken over from earlier runs, and at most added to.
    used: Collection[str]  # Its programs' files.


class OutFolder:
    """`entries` are the programs that a run was asked for. Without any, it is for all."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))
        self._latest: list[str] = []

    def check_apart_from(self, root: Path) -> None:
        if Path(os.path.realpath(root)).is_relative_to(self.path):
            raise UsageError(
                f"The output folder {self.path} holds the input. Name another, or use --in-place."
            )
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"The output folder {self.path} is a file. Name a folder.")

    def shared_files(self, root: Path, entries: Collection[str] = ()) -> dict[str, bytes]:
        """The support files and requirements of other programs here, for a conversion to add to."""
        with self._errors():
            manifest, source = Manifest.read(self.path), self._source(root)
            needed = {p for other in _others(manifest, source, entries) for p in other.files}
            return {
                path: (self.path / path).read_bytes()
                for path, file in manifest.files.items()
                if _SHARED.fullmatch(path) and file.made_from is not None
                if (path in needed and file.made_from == mark_of(root / path))
                or not (file.sources or os.path.lexists(root / path))
                if self._is_intact(path, file)
            }

    def write(
        self,
        root: Path,
        changes: Iterable[Change],
        only: Iterable[str] | None = None,
        programs: Sequence[Program] = (),
        entries: Collection[str] = (),
    ) -> Path | None:
        """Copy the tree at `root`, or `only` those files and folders, with the changes made.

        Returns where files were kept that had to be replaced, and may be another input's.
        """
        self.check_apart_from(root)
        root = Path(os.path.realpath(root))
        edits = [edit for change in changes for edit in change.edits]
        by_path = edits_by_real_path(root, edits) if only is None else {e.path: e for e in edits}
        shared, source = self.shared_files(root, entries), self._source(root)
        contents = shared | {path: edit.after for path, edit in by_path.items()}
        with self._errors():
            items, folders = survey(root, only, contents, self.path)
            for path, content in contents.items():
                original = Path(os.path.realpath(root / path))
                items[path] = Item(original if original.is_file() else None, content)
            used = {*entries, *(path for program in programs for path in program.files)}
            run = _Run(root, source, entries, items, contents.keys(), shared.keys(), used)
            manifest = self._intact(Manifest.read(self.path))
            stale, doubtful = self._make_room(run, manifest)
            manifest.programs += _written(programs, source, contents)
            self._latest = [source]
            written = {
                path: WrittenFile(
                    [],
                    sorted({source, *(old.sources if (old := manifest.files.get(path)) else ())}),
                    mark_of(root / path) if path in contents else None,
                )
                for path in items
            }
            return self._commit(manifest, items, written, stale, doubtful, folders)

    def add(self, path: str, content: bytes) -> Path:
        """Write a report on the latest `write`. One that is still there is on others, and kept."""
        with self._errors():
            manifest, item = self._intact(Manifest.read(self.path)), Item(content=content)
            written = {path: WrittenFile([], self._latest, _REPORT)}
            self._commit(manifest, {path: item}, written, doubtful=manifest.files.keys() & {path})
        return self.path / path

    def _make_room(self, run: _Run, manifest: Manifest) -> tuple[list[str], list[str]]:
        """The files to remove, and those to keep aside since their input is unknown.

        What the run replaces leaves the manifest's programs, and what it must spare, its items.
        """
        # The engine also converts a program that shares modules with one that was asked for.
        others = _others(manifest, run.source, run.entries and {*run.entries, *run.edited})
        needed = {path: other for other in others for path in other.files}
        redone = {path for each in manifest.programs if each not in others for path in each.files}
        manifest.programs, stale, doubtful = others, [], []
        for path, file in manifest.files.items():
            is_made = file.made_from is not None
            if path not in run.items:
                is_gone = not (is_made or os.path.lexists(run.root / path))
                is_outdated = file.made_from == _REPORT and not others
                if not run.entries or path in redone or is_gone or is_outdated:
                    stale += [path] if file.sources == [run.source] and path not in needed else []
            elif path in run.shared or run.items[path].is_at(self.path / path):
                continue
            elif foreign := [each for each in file.sources if each != run.source]:
                folder = os.path.normpath(self.path / foreign[0])
                raise self._in_the_way(path, f"it came from {folder}. Name another folder")
            elif run.entries and is_made and path not in run.edited and path not in run.used:
                del run.items[path]
            elif path in needed and (is_made or path in run.edited):
                raise self._in_the_way(
                    path,
                    f"{needed[path].entry} needs it as it is. Convert both programs in one run, "
                    "with --entry for each, or name another folder",
                )
            elif not file.sources:
                doubtful.append(path)
        return stale, doubtful

    def _commit(
        self,
        manifest: Manifest,
        items: dict[str, Item],
        written: dict[str, WrittenFile],
        stale: Collection[str] = (),
        doubtful: Collection[str] = (),
        folders: Iterable[str] = (),
    ) -> Path | None:
        """Write aside, which takes the time and may fail; then only rename."""
        new = self._not_yet_there(items, manifest.files, set(stale))
        staging, kept = self.path / STAGING_FOLDER, None
        with signals_held() as stop_if_asked, _scratch_folder(staging):
            staged = {path: staging / str(index) for index, path in enumerate(new)}
            for path in new:
                items[path].write(staged[path], stop_if_asked)
                stop_if_asked()
            for path, file in written.items():
                file.marks = [mark_of(staged.get(path, self.path / path))]
            for path in doubtful:
                (staging / "kept" / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.path / path, staging / "kept" / path, follow_symlinks=False)
            if doubtful:
                kept = originals.keep(self.path, staging / "kept")
            either = {
                path: replace(file, marks=file.marks + manifest.files[path].marks)
                for path, file in written.items()
                if path in manifest.files
            }
            replace(manifest, files=manifest.files | written | either).write(self.path, staging)
            for path in stale:
                (self.path / path).unlink()
                del manifest.files[path]
            for path in new:
                (self.path / path).parent.mkdir(parents=True, exist_ok=True)
                os.replace(staged[path], self.path / path)
            for folder in folders:
                if real_path_within(self.path, folder) == folder:
                    (self.path / folder).mkdir(parents=True, exist_ok=True)
            replace(manifest, files=manifest.files | written).write(self.path, staging)
        return kept

    def _not_yet_there(
        self, items: dict[str, Item], ours: Collection[str], stale: set[str]
    ) -> list[str]:
        new = []
        for path, item in sorted(items.items()):
            target = self.path / path
            if not stale.intersection(map(str, Path(path).parents)):
                is_direct = self._is_reached_directly(path)
                if is_direct and os.path.lexists(target) and item.is_at(target):
                    continue
                if not is_direct or (os.path.lexists(target) and path not in ours):
                    raise self._in_the_way(
                        path,
                        "tf2migrate did not write it, or it has been edited since. Move it, or "
                        "name another folder",
                    )
            new.append(path)
        return new

    def _source(self, root: Path) -> str:
        """Relative, so that the two folders can be moved together."""
        root = Path(os.path.realpath(root))
        if root.drive != self.path.drive:
            return root.as_posix()
        return Path(os.path.relpath(root, self.path)).as_posix()

    def _is_intact(self, path: str, file: WrittenFile) -> bool:
        return self._is_reached_directly(path) and file.is_intact(self.path / path)

    def _intact(self, manifest: Manifest) -> Manifest:
        """A file that someone has edited is theirs from then on."""
        files = {path: file for path, file in manifest.files.items() if self._is_intact(path, file)}
        return replace(manifest, files=files)

    def _is_reached_directly(self, path: str) -> bool:
        folder = posixpath.dirname(path) or "."
        return real_path_within(self.path, folder) == folder

    def _in_the_way(self, path: str, why: str) -> WriteError:
        return WriteError(f"{self.path / path} is in the way: {why}. Nothing was written.")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WriteError(
                f"Cannot complete {self.path}: {error.filename or 'it'}: {error.strerror}. The "
                "input is unchanged; fix that and run the command again."
            ) from None


def _others(manifest: Manifest, source: str, entries: Collection[str]) -> list[WrittenProgram]:
    return [
        p for p in manifest.programs if p.source != source or (entries and p.entry not in entries)
    ]


def _written(
    programs: Iterable[Program], source: str, edited: Collection[str]
) -> Iterator[WrittenProgram]:
    shared = list(filter(_SHARED.fullmatch, edited))
    for program in programs:
        if program.status.is_rewritten:
            twins = (f"{path.removesuffix('.py')}_tf2.py" for path in program.files)
            files = {*program.files, *shared, *(twin for twin in twins if twin in edited)}
            yield WrittenProgram(source, program.entry, sorted(files))


@contextmanager
def _scratch_folder(path: Path) -> Iterator[None]:
    """Folders above it that it alone needed go with it."""
    made = [folder for folder in path.parents if not folder.exists()]
    if path.is_dir():
        shutil.rmtree(path)  # Left by a run that was killed.
    path.mkdir(parents=True)
    try:
        yield
    finally:
        shutil.rmtree(path)
        with suppress(OSError):
            for folder in made:
                folder.rmdir()
