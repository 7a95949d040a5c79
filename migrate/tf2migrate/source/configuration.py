"""The `[tool.tf2migrate]` table of pyproject.toml."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tf2migrate.source.discovery import folders_up_to_repository
from tf2migrate.source.errors import UsageError

_VERSION = 1
_LISTS = ("exclude", "select", "disable", "plugins")


@dataclass(frozen=True)
class Entry:
    """A program, and how to run it. The paths are relative to the project's root."""

    path: str
    args: tuple[str, ...] = ()
    cwd: str | None = None


@dataclass(frozen=True)
class Configuration:
    folder: Path  # What `exclude` is relative to.
    entries: tuple[Entry, ...] = ()
    exclude: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    disable: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()

    def entry(self, path: str) -> Entry:
        return next((entry for entry in self.entries if entry.path == path), Entry(path))


def load_configuration(root: Path) -> Configuration:
    """The nearest table in `root` or above it, within its git repository."""
    for folder in folders_up_to_repository(root):
        file = folder / "pyproject.toml"
        try:
            content = file.read_bytes() if file.is_file() else b""
            if b"tf2migrate" in content:
                tools = tomllib.loads(content.decode("utf-8-sig")).get("tool")
                if isinstance(tools, dict) and "tf2migrate" in tools:
                    return _from_table(tools["tf2migrate"], folder, root)
        except (OSError, ValueError, RecursionError) as error:
            raise UsageError(f"Cannot use the configuration in {file}: {error}.") from None
    return Configuration(root)


def _from_table(table: Any, folder: Path, root: Path) -> Configuration:
    if isinstance(table, dict) and table.get("version", _VERSION) != _VERSION:
        raise ValueError(f"this release reads version {_VERSION}, not {table['version']!r}")
    _check_keys(table, "tool.tf2migrate", ("version", "entries", *_LISTS))
    if not isinstance(rows := table.get("entries", []), list):
        raise ValueError("`entries` must be a list")
    entries = [_entry(row, folder, root) for row in rows]
    under_root = tuple(entry for entry in entries if not entry.path.startswith("../"))
    return Configuration(folder, under_root, *(_strings(table, key) for key in _LISTS))


def _entry(row: Any, folder: Path, root: Path) -> Entry:
    def from_root(key: str) -> str:
        if not isinstance(row.get(key), str):
            raise ValueError(f"an entry's `{key}` must be a string")
        if not (folder / row[key]).exists():
            raise ValueError(f"an entry's `{key}`, {row[key]}, does not exist")
        return Path(os.path.relpath(folder / row[key], root)).as_posix()

    row = {"path": row} if isinstance(row, str) else row
    _check_keys(row, "entries", ("path", "args", "cwd"))
    return Entry(
        from_root("path"), _strings(row, "args"), from_root("cwd") if "cwd" in row else None
    )


def _check_keys(table: Any, name: str, known: tuple[str, ...]) -> None:
    if not isinstance(table, dict):
        raise ValueError(f"`{name}` must be a table")
    if unknown := sorted(table.keys() - known):
        raise ValueError(f"`{name}` has no key `{unknown[0]}`; it takes {', '.join(known)}")


def _strings(table: dict[str, Any], key: str) -> tuple[str, ...]:
    value = table.get(key, [])
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(f"`{key}` must be a list of strings")
    return tuple(value)
