"""Keeping files that are about to be replaced, where nothing else could give them back."""

import hashlib
import itertools
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tf2migrate.source.discovery import ORIGINALS_FOLDER
from tf2migrate.source.errors import WriteError


def not_committed(root: Path, contents: Mapping[str, bytes]) -> list[str]:
    """The paths whose exact bytes are not those of git's last commit; all, if git cannot say.

    `git status` would not do: it overlooks what filters strip, such as a notebook's outputs.
    """
    try:
        command = ["git", "ls-tree", "-r", "-z", "HEAD"]
        listing = subprocess.run(command, cwd=root, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return list(contents)
    rows = (os.fsdecode(row).split("\t", 1) for row in listing.split(b"\0") if row)
    blobs = {path: details.split()[2] for details, path in rows}
    return [path for path, content in contents.items() if blobs.get(path) not in _ids(content)]


def _ids(content: bytes) -> list[str]:
    blob = b"blob %d\0" % len(content) + content
    return [hashlib.new(n, blob, usedforsecurity=False).hexdigest() for n in ("sha1", "sha256")]


def keep(root: Path, gathered: Path) -> Path:
    """Move a folder of originals to a number that no earlier run has used, and return that."""
    home = root / ORIGINALS_FOLDER
    if home.is_symlink():
        raise WriteError(f"{home} is a link. Make it a folder. No file was changed.")
    if not home.exists():
        home.mkdir()
        (home / ".gitignore").write_text("*\n")  # Some were ignored, and must not be committed.
    numbered = (home / str(number) for number in itertools.count(1))
    return gathered.rename(next(path for path in numbered if not os.path.lexists(path)))
