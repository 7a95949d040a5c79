"""What a verification found, as plain data."""

import math
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from tf2migrate.findings import Tf2MigrateError

JSON_VERSION = 1


class VerificationError(Tf2MigrateError):
    """The request itself is wrong: a missing file, a bad option, an unusable interpreter."""


class Verdict(StrEnum):
    EQUIVALENT = "equivalent"
    DIFFERENT = "different"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Site:
    """A source line. `side` is "original" or "converted"; `path` is relative to that tree."""

    side: str
    path: str
    line: int
    code: str = ""

    @property
    def label(self) -> str:
        return f"{'original' if self.side == 'original' else 'port'} {self.path}:{self.line}"


@dataclass(frozen=True)
class Difference:
    """One disagreement. Step 0 is the state before training; `error` is the largest absolute."""

    kind: str
    step: int
    message: str
    variable: str | None = None
    error: float | None = None
    allowed: float | None = None
    sites: tuple[Site, ...] = ()


@dataclass(frozen=True)
class StepError:
    """The largest error at a step over the size of what was expected there."""

    step: int
    relative: float
    within_tolerance: bool


@dataclass(frozen=True)
class VariableMatch:
    """A variable of the original and its counterpart. Either name may be absent."""

    original: str | None
    converted: str | None
    shape: tuple[int, ...]
    sites: tuple[Site, ...] = ()
    gradient_errors: tuple[StepError, ...] = ()
    value_errors: tuple[StepError, ...] = ()


@dataclass(frozen=True)
class Unexercised:
    """A run site, branch, step function or variable about which the run says nothing."""

    kind: str
    message: str
    site: Site | None = None


@dataclass(frozen=True)
class SourcePair:
    """A file that ran, on both sides. The text is empty on a side that lacks it."""

    path: str
    original: str
    converted: str


@dataclass(frozen=True)
class Verification:
    """The verdict on one entry, and the evidence. `differences` starts with the earliest."""

    verdict: Verdict
    entry: str
    summary: str
    method: str = "comparison"  # Or "finite-differences", for a repaired program.
    steps: int = 0
    original_environment: str = ""
    converted_environment: str = ""
    differences: tuple[Difference, ...] = ()
    variables: tuple[VariableMatch, ...] = ()
    original_losses: tuple[float, ...] = ()
    converted_losses: tuple[float, ...] = ()
    warnings: tuple[str, ...] = ()
    unexercised: tuple[Unexercised, ...] = ()
    converted: Path = Path()
    args: tuple[str, ...] = ()
    cwd: str | None = None
    rtol: float | None = None
    atol: float | None = None
    sources: tuple[SourcePair, ...] = field(default=(), repr=False)
    recording: bytes | None = field(default=None, repr=False)
    reached_end: bool = False  # Both programs ran to their last line.
    limits: tuple[str, ...] = ()  # What the verdict does not cover, in sentences.

    def to_json(self) -> dict[str, Any]:
        """Everything but the sources and the recording. Numbers that are not finite are null."""
        fields = asdict(replace(self, sources=(), recording=None))
        del fields["sources"], fields["recording"]
        return {"version": JSON_VERSION, **_plain(fields)}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path | StrEnum) else value
