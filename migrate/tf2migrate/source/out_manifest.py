"""An output folder's record of what was written there, from where, and for which programs."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from tf2migrate.source.discovery import OUTPUT_MANIFEST, SUFFIXES
from tf2migrate.source.errors import WriteError
from tf2migrate.source.out_items import mark_of

_VERSION = 2


@dataclass
class WrittenFile:
    marks: list[str]  # Two while it is being replaced, so that a killed run can be repeated.
    sources: list[str]  # Input folders, relative to the output. Version 1 did not name them.
    made_from: str | None = None  # The mark of the input's file, unless this is a plain copy.

    def is_intact(self, path: Path) -> bool:
        return mark_of(path) in self.marks or (
            not self.sources and mark_of(path, hashed=True) in self.marks
        )


@dataclass
class WrittenProgram:
    source: str
    entry: str
    files: list[str]


@dataclass
class Manifest:
    files: dict[str, WrittenFile] = field(default_factory=dict)
    programs: list[WrittenProgram] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / OUTPUT_MANIFEST
        if not os.path.lexists(path):
            return cls()
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            stored = json.loads(path.read_bytes())
            rows = stored["files"].items()
            if stored["version"] == 1:
                return cls({name: _from_version_1(name, digests) for name, digests in rows})
            if stored["version"] == _VERSION:
                programs = [WrittenProgram(**row) for row in stored["programs"]]
                return cls({name: WrittenFile(**row) for name, row in rows}, programs)
        raise WriteError(f"{path} is damaged, or from a newer tf2migrate. Name another folder.")

    def write(self, folder: Path, scratch: Path) -> None:
        stored = {"version": _VERSION, **vars(self)}
        partial = scratch / OUTPUT_MANIFEST
        partial.write_text(json.dumps(stored, default=vars, indent=1, sort_keys=True))
        os.replace(partial, folder / OUTPUT_MANIFEST)


def _from_version_1(name: str, digests: list[str]) -> WrittenFile:
    """Any of its code may have been converted."""
    return WrittenFile(list(digests), [], "unknown" if name.endswith(SUFFIXES) else None)
