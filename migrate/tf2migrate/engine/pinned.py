"""The version of a package that a program's requirements ask for."""

from __future__ import annotations

import posixpath
import re

from tf2migrate.source import Project

# From these on, a lower bound alone rules out the old Keras.
_TODAY = {"keras": (3,), "tensorflow": (2, 16)}


def pinned_version(project: Project, entry: str, package: str) -> tuple[int, ...] | None:
    """The newest that the nearest requirements allow. None if old and new ones would both do."""
    if not project.other_paths and "setup.py" not in project.paths:
        return None
    # Slow to import.
    from tf2migrate.source.requirements.environments import read_environments
    from tf2migrate.source.requirements.names import is_requirements_file

    folder = posixpath.dirname(entry)
    paths = filter(is_requirements_file, (*project.paths, *project.other_paths))
    homes = {path: posixpath.dirname(re.sub(r"(^|/)requirements/", r"\1", path)) for path in paths}
    above = [
        path for path, home in homes.items() if not home or f"{folder}/".startswith(f"{home}/")
    ]
    environments = read_environments(project, above)
    for environment in sorted(environments, key=lambda each: -max(map(len, each.folders))):
        for need in (item.need for each in environment.documents for item in each.items):
            if need.key == package or (package == "tensorflow" and need.is_tensorflow):
                bounds = {clause.operator: _numbers(clause.version) for clause in need.versions}
                if version := _newest(bounds, _TODAY[package]):
                    return version
    return None


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def _newest(bounds: dict[str, tuple[int, ...]], today: tuple[int, ...]) -> tuple[int, ...] | None:
    if exact := bounds.get("==") or bounds.get("~=") or bounds.get("<="):
        return exact
    if below := bounds.get("<"):
        return (below[0], below[1] - 1) if any(below[1:]) else (below[0] - 1, 15)
    lowest = bounds.get(">=") or bounds.get(">")
    return lowest if lowest and lowest >= today else None
