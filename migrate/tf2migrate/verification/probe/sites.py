"""Finds the line of the user's program that is behind a call."""

from __future__ import annotations

import os
import re
import sys
from types import FrameType
from typing import Any, Iterable, Iterator, List, Optional

from .internals import internal

Site = Optional[List[Any]]  # A relative path and a line.


def is_support(path: str) -> bool:
    return os.path.basename(path).startswith("tf2_support")


def frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


class Sources:
    """The files of the program under test."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        homes = (os.path.dirname(path) for path in (os.__file__, __file__))
        self._libraries = tuple(os.path.realpath(home) + os.sep for home in homes)

    def owns(self, path: str | None) -> bool:
        if not path or path.startswith("<") or not path.endswith((".py", ".pyw")):
            return False
        path = os.path.abspath(path)
        if not path.startswith(self.root + os.sep) or path.startswith(self._libraries):
            return False
        return not re.search(r"(site|dist)-packages", path[len(self.root) :])

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def here(self) -> Site:
        places = [(frame.f_code.co_filename, frame.f_lineno) for frame in frames()]
        if any("__autograph_generated_file" in path for path, _ in places):
            mapped = internal("util.tf_stack").extract_stack()
            places = [(frame.filename, frame.lineno) for frame in mapped][::-1]
        return self.best(places)

    def best(self, innermost_first: Iterable[tuple[str, int | None]]) -> Site:
        """The innermost place in the user's own code, or failing that in the support file."""
        found: Site = None
        for path, line in innermost_first:
            if line and self.owns(path):
                if not is_support(path):
                    return [self.relative(path), line]
                found = found or [self.relative(path), line]
        return found
