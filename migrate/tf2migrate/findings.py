"""What tf2migrate has to say about code, as plain data."""

from dataclasses import dataclass
from enum import StrEnum


class Tf2MigrateError(Exception):
    """The base of every error that tf2migrate raises."""


@dataclass(frozen=True, order=True)
class Span:
    """A stretch of a file. Lines and columns count from 1, in characters; the end is exclusive."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int


class Kind(StrEnum):
    REWRITE = "rewrite"  # An idiom that `convert` handles.
    FAULT = "fault"  # As written, the program loses a gradient or an update, or will fail.
    MANUAL = "manual"  # No sound rewrite.


@dataclass(frozen=True, order=True)
class Finding:
    span: Span
    rule: str
    kind: Kind
    message: str


@dataclass(frozen=True)
class FileEdit:
    """The new bytes of one file. `before` is None for a file that did not exist."""

    path: str
    before: bytes | None
    after: bytes


@dataclass(frozen=True)
class Change:
    """Edits that are only valid together, and the findings that they settle."""

    edits: tuple[FileEdit, ...]
    findings: tuple[Finding, ...]


class Status(StrEnum):
    CONVERTED = "converted"
    UNCHANGED = "unchanged"  # Already native TF2.
    REFUSED = "refused"


@dataclass(frozen=True)
class Program:
    """An entry, the project files that it reaches, and what became of them."""

    entry: str
    files: tuple[str, ...]
    status: Status
    findings: tuple[Finding, ...]
    uses_input: bool = False


@dataclass(frozen=True)
class Conversion:
    """Everything that the engine concluded about a project. No two changes touch one file."""

    programs: tuple[Program, ...]
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...]
