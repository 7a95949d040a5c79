"""`check`, `convert` and `convert_source`. None of them runs the user's code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tf2migrate.api.job import Job, PathLike, under_folder
from tf2migrate.findings import BridgeChoice, Conversion, Finding, Status
from tf2migrate.progress import Listener
from tf2migrate.source import Project
from tf2migrate.source.configuration import Configuration
from tf2migrate.source.decoding import decode
from tf2migrate.source.errors import UsageError
from tf2migrate.source.in_place import write_in_place
from tf2migrate.source.out_folder import OutFolder

_SOURCE_NAME = "main.py"
_SUPPORT_NAME = "tf2_support.py"


@dataclass(frozen=True)
class ConvertedSource:
    """`text` is the input if that was not converted. `support` is the tf2_support.py it needs."""

    status: Status
    text: str
    support: str | None
    findings: tuple[Finding, ...]


def check(
    *paths: PathLike,
    entries: Sequence[str] = (),
    changes: bool = False,
    progress: Listener | None = None,
) -> Conversion:
    """Find TF1 idioms and faults, and tell which programs would convert. Nothing is written.

    Paths in the result are relative to the working folder if inside it, and else absolute.
    The edits are only worked out with `changes`, which takes longer.
    """
    if not paths:
        raise UsageError("Name at least one file or folder to check.")
    jobs = [Job.open(path, entries, progress=progress) for path in paths]
    parts = [under_folder(job.assess(edits=changes), _as_shown(job.project.root)) for job in jobs]
    programs = {program.entry: program for part in parts for program in part.programs}
    return Conversion(
        tuple(programs.values()),
        tuple(dict.fromkeys(change for part in parts for change in part.changes if changes)),
        tuple(sorted({finding for part in parts for finding in part.findings})),
    )


def _as_shown(folder: Path) -> str:
    here = Path.cwd()
    return (folder.relative_to(here) if folder.is_relative_to(here) else folder).as_posix()


def convert(
    path: PathLike,
    *,
    out: PathLike | None = None,
    in_place: bool = False,
    entries: Sequence[str] = (),
    fast: bool = False,
    bridge: BridgeChoice = "none",
    progress: Listener | None = None,
) -> Conversion:
    """Convert a file or folder into `out`, or `in_place`. With neither, nothing is written.

    `bridge` says which programs keep their graph instead: "none", those "refused", or "all".
    Paths in the result are relative to `path`, or to its folder if it is a file.
    """
    if out is not None and in_place:
        raise UsageError("Convert into a folder or in place, not both.")
    job = Job.open(path, entries, recover=in_place, progress=progress)
    if out is not None:
        folder = OutFolder(Path(out))
        folder.check_apart_from(job.project.root)
        return job.write_copy(folder, job.adding_to(folder).convert(fast=fast, bridge=bridge))
    conversion = job.convert(fast=fast, bridge=bridge)
    if in_place:
        return replace(conversion, originals=write_in_place(job.project.root, conversion.changes))
    return conversion


def convert_source(
    text: str, *, fast: bool = False, plugins: Sequence[str] = ()
) -> ConvertedSource:
    """Convert one script, given as text. Findings name it main.py."""
    project = Project.from_texts({_SOURCE_NAME: text})
    conversion = Job(project, Configuration(project.root, plugins=tuple(plugins))).convert(
        fast=fast
    )
    files = {edit.path: edit.after for change in conversion.changes for edit in change.edits}
    if _SOURCE_NAME in files:
        text = files[_SOURCE_NAME].decode(decode(_SOURCE_NAME, files[_SOURCE_NAME]).encoding)
    return ConvertedSource(
        next((program.status for program in conversion.programs), Status.UNCHANGED),
        text,
        files[_SUPPORT_NAME].decode() if _SUPPORT_NAME in files else None,
        conversion.findings,
    )
