"""Finding the scripts and notebooks in a folder."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

SUFFIXES = (".py", ".ipynb")
_TOOL_FOLDERS = frozenset(
    [
        ".git",
        ".hg",
        ".svn",
        ".tox",
        ".nox",
        ".eggs",
        ".ipynb_checkpoints",
        ".mypy_cache",
        ".pytest_cache",
        ".ruff_cache",
        "__pycache__",
        "node_modules",
        "site-packages",
    ]
)

# Patterns, each with the folder prefix that they are relative to.
_Ignores = tuple[tuple[str, GitIgnoreSpec], ...]


def is_tool_folder(folder: Path) -> bool:
    """Version control, caches and virtual environments: never the user's own code."""
    return folder.name in _TOOL_FOLDERS or any(
        os.path.lexists(folder / sign) for sign in ("pyvenv.cfg", "conda-meta")
    )


def project_files(root: Path, exclude: Sequence[str] = ()) -> Iterator[str]:
    """Every file that is not ignored, relative to `root`. Links to folders are not followed."""
    excluded = _patterns(exclude)
    waiting: list[tuple[str, _Ignores]] = [("", ())]
    while waiting:
        prefix, ignores = waiting.pop()
        try:
            entries = list(os.scandir(root / prefix))
        except OSError:
            yield f"{prefix}__init__.py"  # Reading this reports the folder's error.
            continue
        if any(entry.name == ".gitignore" for entry in entries):
            ignores = (*ignores, (prefix, _read_gitignore(root / prefix / ".gitignore")))
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            path = prefix + entry.name + ("/" if is_folder else "")
            if excluded.match_file(path) or _is_ignored(path, ignores):
                continue
            if not is_folder:
                yield path
            elif not is_tool_folder(Path(entry.path)):
                waiting.append((path, ignores))


def _is_ignored(path: str, ignores: _Ignores) -> bool:
    for prefix, spec in reversed(ignores):
        if (verdict := spec.check_file(path.removeprefix(prefix)).include) is not None:
            return verdict
    return False


def _read_gitignore(path: Path) -> GitIgnoreSpec:
    try:
        text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        text = ""
    return _patterns(text.splitlines())


def _patterns(lines: Sequence[str]) -> GitIgnoreSpec:
    """As git does, skip a line that is not a pattern."""

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except Exception:  # pathspec raises its own errors and those of `re`.
            return False
        return True

    return GitIgnoreSpec.from_lines(filter(is_valid, lines))
