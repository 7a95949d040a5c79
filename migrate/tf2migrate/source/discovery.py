"""Finding the scripts and notebooks in a folder."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SUFFIXES = (".py", ".PY", ".ipynb")
OUTPUT_MANIFEST = ".tf2migrate-out.json"
UNDO_FOLDER = ".tf2migrate-undo"
ORIGINALS_FOLDER = ".tf2migrate-originals"
STAGING_FOLDER = ".tf2migrate-staging"

_VERSION_CONTROL = (".git", ".hg", ".svn")
_CACHES = ("__pycache__", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache")
_INSTALLED = (".tox", ".nox", ".eggs", "node_modules", "site-packages")
_OURS = (UNDO_FOLDER, ORIGINALS_FOLDER, STAGING_FOLDER)


class _Patterns(NamedTuple):
    base: str  # The absolute folder that they are relative to, with its final slash.
    spec: "GitIgnoreSpec"

    def verdict(self, path: str) -> bool | None:
        return self.spec.check_file(path.removeprefix(self.base)).include


def is_tool_folder(folder: Path) -> bool:
    """Version control, caches, virtual environments and earlier output: not the user's code."""
    return folder.name in (*_VERSION_CONTROL, *_CACHES, *_INSTALLED, *_OURS) or any(
        os.path.lexists(folder / sign) for sign in ("pyvenv.cfg", "conda-meta", OUTPUT_MANIFEST)
    )


def looks_like_tensorflow1(code: bytes) -> bool:
    """A guess, for code that is not analysed."""
    return bool(
        re.search(rb"\btf\.(\w*Session|placeholder|contrib|get_variable|layers)\b|compat\.v1", code)
    )


def folders_up_to_repository(folder: Path) -> list[Path]:
    """`folder` and those above it up to the top of its git repository, if it is in one."""
    chain = [folder, *folder.parents]
    top = next((i for i, parent in enumerate(chain) if os.path.lexists(parent / ".git")), 0)
    return chain[: top + 1]


def project_files(root: Path, exclude: Sequence[str], exclude_base: Path) -> Iterator[str]:
    """Every file that is not ignored, relative to `root`. Links to folders are not followed."""
    # A folder that was asked for by name is searched, even if it is itself ignored.
    above = [_read_gitignore(folder) for folder in reversed(folders_up_to_repository(root)[1:])]
    inherited = [patterns for patterns in above if not patterns.verdict(_with_slash(root))]
    excluded = _compile(exclude_base, exclude)
    overrides = [] if excluded.verdict(_with_slash(root)) else [excluded]
    waiting = [(root, inherited)]
    while waiting:
        folder, ignores = waiting.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            # Reading this reports the folder's error.
            yield (folder / "__init__.py").relative_to(root).as_posix()
            continue
        if any(entry.name == ".gitignore" for entry in entries):
            ignores = [*ignores, _read_gitignore(folder)]
        for entry in entries:
            path, is_folder = folder / entry.name, entry.is_dir(follow_symlinks=False)
            # Projects that ignore their data as `*.txt` still track this.
            patterns = overrides if entry.name == "requirements.txt" else ignores + overrides
            if _is_ignored(_with_slash(path) if is_folder else path.as_posix(), patterns):
                continue
            if not is_folder:
                yield path.relative_to(root).as_posix()
            elif not is_tool_folder(path):
                waiting.append((path, ignores))


def _with_slash(folder: Path) -> str:
    return folder.as_posix().removesuffix("/") + "/"


def _is_ignored(path: str, ignores: list[_Patterns]) -> bool:
    verdicts = (patterns.verdict(path) for patterns in reversed(ignores))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _read_gitignore(folder: Path) -> _Patterns:
    path = folder / ".gitignore"
    try:
        text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        text = ""
    return _compile(folder, text.splitlines())


def _compile(base: Path, lines: Sequence[str]) -> _Patterns:
    """As git does, skip a line that is not a pattern."""
    from pathspec import GitIgnoreSpec  # Slow to import, and a single file does without.

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except Exception:  # pathspec raises its own errors and those of `re`.
            return False
        return True

    return _Patterns(_with_slash(base), GitIgnoreSpec.from_lines(filter(is_valid, lines)))
