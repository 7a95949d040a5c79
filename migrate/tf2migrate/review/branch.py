"""What a git branch changed, as the forges show it."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tf2migrate.source.errors import UsageError

_HUNK_HEADER = re.compile(rb"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
# Every option that a user's git configuration could set differently from a forge.
_DIFF = (
    *("diff", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative"),
    *("--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic"),
)


@dataclass(frozen=True)
class FileDiff:
    """Each hunk maps its lines in the new file to those in the old, or to None if added."""

    old_path: str
    hunks: tuple[dict[int, int | None], ...]

    def first_added(self, first: int, last: int) -> int | None:
        added = (line for hunk in self.hunks for line, old in hunk.items() if old is None)
        return next((line for line in added if first <= line <= last), None)

    def has_in_one_hunk(self, first: int, last: int) -> bool:
        return any(first in hunk and last in hunk for hunk in self.hunks)

    def old_line(self, line: int) -> int | None:
        return next((hunk[line] for hunk in self.hunks if line in hunk), None)


class Branch:
    """The working tree around `folder`, compared with where it forked from `base`."""

    def __init__(self, folder: Path, base: str) -> None:
        self.top = folder
        self.top = Path(self._ask("rev-parse", "--show-toplevel"))
        self.head = self._ask("rev-parse", "--verify", "HEAD")
        try:
            self.base = self._ask("merge-base", "--end-of-options", base, "HEAD")
        except UsageError:
            raise UsageError(
                f"HEAD has no common ancestor with {base!r} here. Check the name; in a shallow "
                "clone, fetch the whole history."
            ) from None
        self._old_paths = self._changed_files()
        self._diffs: dict[str, FileDiff] = {}

    def diff(self, path: str) -> FileDiff:
        if path not in self._diffs:
            old_path, patch = self._old_paths.get(path), b""
            if old_path is not None:
                patch = self._git(*_DIFF, "--unified=3", self.base, "--", old_path, path)
            self._diffs[path] = FileDiff(old_path or path, _hunks(patch))
        return self._diffs[path]

    def changed(self) -> set[str]:
        return set(self._old_paths)

    def uncommitted(self) -> set[str]:
        names = self._git(*_DIFF, "--name-only", "-z", "HEAD", "--")
        return set(os.fsdecode(names).split("\0")[:-1])

    def _changed_files(self) -> dict[str, str]:
        listing = self._git(*_DIFF, "--name-status", "-z", self.base, "--")
        fields, old_paths = iter(os.fsdecode(listing).split("\0")[:-1]), {}
        for status in fields:
            old_path = next(fields)
            old_paths[next(fields) if status[0] in "RC" else old_path] = old_path
        return old_paths

    def _ask(self, *arguments: str) -> str:
        return os.fsdecode(self._git(*arguments)).removesuffix("\n")

    def _git(self, *arguments: str) -> bytes:
        command = ["git", "--literal-pathspecs", "-c", "diff.suppressBlankEmpty=false", *arguments]
        try:
            done = subprocess.run(command, cwd=self.top, capture_output=True, check=False)
        except OSError as error:
            raise UsageError(f"Cannot run git, which `suggest` needs: {error.strerror}.") from None
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip()
            raise UsageError(f"git cannot read a branch in {self.top}: {cause}")
        return done.stdout


def _hunks(patch: bytes) -> tuple[dict[int, int | None], ...]:
    hunks: list[dict[int, int | None]] = []
    old = new = 0
    for line in patch.split(b"\n"):
        if header := _HUNK_HEADER.match(line):
            old, new = int(header[1]), int(header[2])
            hunks.append({})
        elif line.startswith(b"diff "):
            new = 0
        elif new and line[:1] in (b"+", b"-", b" "):
            if line[:1] != b"-":
                hunks[-1][new] = old if line[:1] == b" " else None
                new += 1
            old += line[:1] != b"+"
    return tuple(hunks)
