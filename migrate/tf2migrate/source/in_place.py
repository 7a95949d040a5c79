"""Writing a change into the user's own files: all of it, or none.

Old and new contents and a journal are first stored in an undo folder. Only then are the files
swapped in, by renaming, which needs no space and cannot truncate. If the process dies before it
has removed the journal, `roll_back` restores the old files.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tf2migrate.findings import Change, FileEdit
from tf2migrate.source import originals
from tf2migrate.source.discovery import UNDO_FOLDER
from tf2migrate.source.errors import WriteError
from tf2migrate.source.interruption import signals_held

_JOURNAL_VERSION = 1


def real_path_within(root: Path, path: str) -> str | None:
    """`path` with its links resolved, relative to `root`; None if they lead out of it."""
    real_root, real = Path(os.path.realpath(root)), Path(os.path.realpath(root / path))
    return real.relative_to(real_root).as_posix() if real.is_relative_to(real_root) else None


def edits_by_real_path(root: Path, edits: Iterable[FileEdit]) -> dict[str, FileEdit]:
    """An edit to a link belongs to the file that it points to, if that is under `root`."""
    by_path: dict[str, FileEdit] = {}
    for edit in edits:
        other = by_path.setdefault(real_path_within(root, edit.path) or edit.path, edit)
        if other.after != edit.after:
            raise WriteError(
                f"{other.path} and {edit.path} are one file, through a link, but need different "
                "changes. Replace the link with a copy. Nothing was written."
            )
    return by_path


def was_interrupted(root: Path) -> bool:
    return os.path.lexists(root / UNDO_FOLDER / "journal.json")


def write_in_place(root: Path, changes: Iterable[Change]) -> Path | None:
    """Returns the folder with the originals that git could not give back, if there are any.

    Raises WriteError, with every file as it was, unless all edits can be made.
    """
    edits = edits_by_real_path(root, (edit for change in changes for edit in change.edits))
    if not edits:
        return None
    roll_back(root)
    undo = root / UNDO_FOLDER
    old = {path: edit.before for path, edit in edits.items() if edit.before is not None}
    to_keep = originals.not_committed(root, old)
    with signals_held() as stop_if_asked:
        try:
            for path, edit in edits.items():
                _check_target(root, path, edit)
            undo.mkdir()
            for path in to_keep:
                (undo / "kept" / path).parent.mkdir(parents=True, exist_ok=True)
                _write_durably(undo / "kept" / path, old[path])
                shutil.copystat(root / path, undo / "kept" / path)
            _stage(root, edits)
            for index, path in enumerate(edits):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                os.replace(undo / f"{index}.new", root / path)
            stop_if_asked()
            kept = originals.keep(root, undo / "kept") if to_keep else None
            (undo / "journal.json").unlink()
        except OSError as error:
            place = error.filename2 or error.filename or root
            message = f"Cannot write {place}: {error.strerror}. No file was changed."
            raise WriteError(message) from None
        finally:
            roll_back(root)  # Tidies up after success, and else undoes the work.
    return kept


def _check_target(root: Path, path: str, edit: FileEdit) -> None:
    target = root / path
    if real_path_within(root, path) is None:
        problem = f"is a link that leads out of {root}. Use --out, or name a folder that holds both"
    elif (target.read_bytes() if target.exists() else None) != edit.before:
        problem = "has changed since it was read. Run the command again"
    elif target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        problem = "is read-only. Make it writable, or use --out"
    else:
        return
    raise WriteError(f"{edit.path} {problem}. No file was changed.")


def _stage(root: Path, edits: dict[str, FileEdit]) -> None:
    undo, files = root / UNDO_FOLDER, []
    for index, (path, edit) in enumerate(edits.items()):
        old, new = undo / f"{index}.old", undo / f"{index}.new"
        _write_durably(new, edit.after)
        if edit.before is not None:
            _write_durably(old, edit.before)
            status = (root / path).stat()
            for copy in (old, new):
                with suppress(OSError, AttributeError):  # Only some users, and systems, may.
                    os.chown(copy, status.st_uid, status.st_gid)
            shutil.copystat(root / path, old)
            shutil.copymode(root / path, new)
        files.append({"path": path, "created": edit.before is None, "after": digest(edit.after)})
    journal = json.dumps({"version": _JOURNAL_VERSION, "files": files}, indent=1)
    _write_durably(undo / "journal.new", journal.encode())
    os.replace(undo / "journal.new", undo / "journal.json")


def _write_durably(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def roll_back(root: Path) -> None:
    """Undo a write that did not finish. A file that was edited since then is never replaced."""
    undo = root / UNDO_FOLDER
    if not os.path.lexists(undo):
        return
    by_hand = f"The files as they were are in {undo}, listed in journal.json."
    try:
        if undo.is_symlink():
            raise ValueError("it is a link")
        if was_interrupted(root):
            _restore(root, json.loads((undo / "journal.json").read_bytes()))
            (undo / "journal.json").unlink()
        shutil.rmtree(undo)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise WriteError(
            f"Cannot undo an interrupted conversion: {error}. {by_hand} Restore what you need, "
            "and remove that folder."
        ) from None


def _restore(root: Path, journal: dict[str, object]) -> None:
    files = journal["files"]
    if journal["version"] != _JOURNAL_VERSION or not isinstance(files, list):
        raise ValueError("its journal is from another version of tf2migrate")
    for index, file in enumerate(files):
        if real_path_within(root, file["path"]) != file["path"]:
            raise ValueError(f"{file['path']} is not a file under {root}")
        target, old = root / file["path"], root / UNDO_FOLDER / f"{index}.old"
        never_swapped = old.with_suffix(".new").exists()
        already_restored = not (target if file["created"] else old).exists()
        if never_swapped or already_restored:
            continue
        if digest(target.read_bytes()) != file["after"]:
            raise ValueError(f"{file['path']} has been edited since")
        if file["created"]:
            target.unlink()
        else:
            os.replace(old, target)
