"""What tf2migrate has to say about code, as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal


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
    PARTIAL = "partial"  # Native, but it has lost something that the original did.
    BRIDGED = "bridged"  # It keeps its graph, and runs on today's libraries.
    UNCHANGED = "unchanged"  # Already native TF2.
    REFUSED = "refused"

    @property
    def is_native(self) -> bool:
        """Whether the program was rewritten as native TF2."""
        return self in (Status.CONVERTED, Status.PARTIAL)

    @property
    def is_rewritten(self) -> bool:
        return self.is_native or self is Status.BRIDGED


BridgeChoice = Literal["none", "refused", "all"]

UNREACHED_CODE = "unreached-code"
BRIDGE_GAP = "bridge-gap"
CONVERSION_DEFECT = "conversion-defect"


def losses(findings: Iterable[Finding]) -> list[Finding]:
    """Those that keep a rewritten program from counting as converted."""
    return [f for f in findings if f.kind is Kind.MANUAL and f.rule != UNREACHED_CODE]


@dataclass(frozen=True)
class Program:
    """An entry, the project files that it reaches, and what became of them."""

    entry: str
    files: tuple[str, ...]
    status: Status
    findings: tuple[Finding, ...]
    uses_input: bool = False
    plan: str = ""  # Its blocks and steps, for reading. The form may change.

    @property
    def needs_person(self) -> bool:
        """Whether it was refused, bridged or not, or is only partly converted."""
        is_blocked = self.status is Status.BRIDGED and bool(losses(self.findings))
        return is_blocked or self.status in (Status.REFUSED, Status.PARTIAL)


@dataclass(frozen=True)
class Conversion:
    """Everything that the engine concluded about a project. No two changes touch one file."""

    programs: tuple[Program, ...]
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...]
    originals: Path | None = None  # Where the files that were replaced are kept.
