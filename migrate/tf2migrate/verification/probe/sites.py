"""Finds the line of the user's program that is behind a call."""

from __future__ import annotations

import os
import re
import sys
from types import FrameType
from typing import Any, Iterable, Iterator, List, Optional

from .internals import internal

Site = Optional[List[Any]]  # A relative path and a line.
_PROBE = os.path.dirname(__file__) + os.sep


def is_support(path: str) -> bool:
    return os.path.basename(path).startswith(("tf2_support", "tf1_bridge"))


def frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def is_probe(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PROBE)


def caller() -> FrameType:
    """The innermost frame that is not the probe's."""
    return next((frame for frame in frames() if not is_probe(frame)), sys._getframe())


class Sources:
    """The files of the program under test."""

    def __init__(self, root: str, entry: str) -> None:
        self.root = os.path.realpath(root)
        self._entry = os.path.join(self.root, entry)  # It may have any name.
        self.names: dict[str, dict[int, str]] = {}  # By file and line: what is assigned there.
        self._owned: dict[str, bool] = {}
        homes = (os.path.dirname(path) for path in (os.__file__, __file__))
        self._libraries = tuple(os.path.realpath(home) + os.sep for home in homes)

    def owns(self, path: str | None) -> bool:
        if path == self._entry:
            return True
        if not path or path.startswith("<") or not path.endswith((".py", ".pyw")):
            return False
        if path not in self._owned:
            self._owned[path] = self._holds(os.path.abspath(path))
        return self._owned[path]

    def _holds(self, path: str) -> bool:
        if not path.startswith(self.root + os.sep) or path.startswith(self._libraries):
            return False
        return not re.search(r"(site|dist)-packages", path[len(self.root) :])

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def here(self) -> Site:
        return self.best(self._places())

    def assigned_name(self) -> str | None:
        """The target of the innermost assignment that the program is in."""
        found = (self.names.get(path, {}).get(line) for path, line in self._places())
        return next(filter(None, found), None)

    def _places(self) -> list[tuple[str, int]]:
        places = [(frame.f_code.co_filename, frame.f_lineno) for frame in frames()]
        if any("__autograph_generated_file" in path for path, _ in places):
            mapped = internal("util.tf_stack").extract_stack()
            places = [(frame.filename, frame.lineno) for frame in mapped][::-1]
        return places

    def best(self, innermost_first: Iterable[tuple[str, int | None]]) -> Site:
        """The innermost place in the user's own code, or failing that in the support file."""
        found: Site = None
        for path, line in innermost_first:
            if line and self.owns(path):
                if not is_support(path):
                    return [self.relative(path), line]
                found = found or [self.relative(path), line]
        return found
