"""What reports need from the files that findings point at."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from tf2migrate.findings import Finding
from tf2migrate.source import Project, SourceError
from tf2migrate.source.decoding import decode


class SavedFiles:
    """Paths are absolute, or relative to `base`."""

    def __init__(self, base: Path) -> None:
        self._project = Project(base, ())
        self._lines = lru_cache(maxsize=8)(self._read)

    def _read(self, path: str) -> list[str]:
        try:
            return decode(path, self._project.read_bytes(path)).text.split("\n")
        except SourceError:
            return []

    def line(self, path: str, number: int) -> str:
        """The text of a line, or nothing if the file cannot be read."""
        return "".join(self._lines(path)[number - 1 : number])

    def byte_column(self, path: str, line: int, column: int) -> int:
        return len(self.line(path, line)[: column - 1].encode()) + 1

    def fingerprints(self, findings: Iterable[Finding]) -> dict[Finding, str]:
        """A name for each finding that stays the same when lines are added or re-indented."""
        seen: Counter[str] = Counter()
        prints = {}
        for finding in sorted(set(findings)):
            code = " ".join(self.line(finding.span.path, finding.span.line).split())
            identity = "\0".join((finding.rule, finding.span.path, code))
            seen[identity] += 1
            prints[finding] = short_digest(f"{identity}\0{seen[identity]}")
        return prints


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]
