"""`verify` and `migrate`. Both run the user's code."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tf2migrate import verification
from tf2migrate.api.converting import convert_into
from tf2migrate.api.job import Job, PathLike, is_repair
from tf2migrate.api.stand_ins import runnable
from tf2migrate.findings import Conversion, Finding
from tf2migrate.source.configuration import load_configuration
from tf2migrate.source.errors import SourceError, UsageError, WriteError
from tf2migrate.source.out_folder import OutFolder
from tf2migrate.verification import Verdict, Verification
from tf2migrate.verification.verifier import DEFAULT_TIMEOUT, check_numbers

_REPORT_NAME = "tf2migrate-report.html"


@dataclass(frozen=True)
class Migration:
    """A conversion, a verification of each converted program, and the HTML report on both."""

    conversion: Conversion
    verifications: tuple[Verification, ...]
    report: Path

    @property
    def succeeded(self) -> bool:
        is_done = not any(program.needs_person for program in self.conversion.programs)
        return is_done and all(v.verdict is Verdict.EQUIVALENT for v in self.verifications)


def verify(
    original: PathLike,
    converted: PathLike,
    entry: str,
    *,
    args: Sequence[str] | None = None,
    cwd: str | None = None,
    steps: int = 10,
    tf1_python: PathLike | None = None,
    python: PathLike | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    rtol: float | None = None,
    atol: float | None = None,
    repaired: bool = False,
    report: PathLike | None = None,
    emit_tests: PathLike | None = None,
    progress: Callable[[str], None] | None = None,
) -> Verification:
    """Run `entry` in both trees for `steps` training steps, and compare gradients and variables.

    `args` and `cwd` default to the original's configuration. With `repaired`, only the converted
    program runs, and its gradients are checked against finite differences; so they are if the
    original fails and has a fault that `convert` repairs. `report` is an HTML file to write, and
    `emit_tests` a folder for pytest files.
    """
    root = Path(os.path.abspath(original))
    configuration = load_configuration(root.parent if root.is_file() else root)
    configured = configuration.entry(Path(entry).as_posix())
    if report is not None and os.path.isdir(report):
        raise UsageError(f"The report {os.fspath(report)} is a folder. Name a file.")
    if emit_tests is not None and entry.endswith(".ipynb"):
        raise UsageError("Tests can be written for a script, not for a notebook.")
    with runnable(original, entry, port=True) as before, runnable(converted, entry) as after:
        result = verification.verify(
            before.path,
            after.path,
            f"{entry}.py" if entry.endswith(".ipynb") else entry,
            args=configured.args if args is None else args,
            cwd=configured.cwd if cwd is None else cwd,
            steps=steps,
            tf1_python=_interpreter(tf1_python),
            python=_interpreter(python),
            timeout=timeout,
            rtol=rtol,
            atol=atol,
            repaired=repaired,
            repaired_fault=lambda: _repaired_fault(original, converted, entry),
            keep_recording=emit_tests is not None,
            progress=progress,
        )
    if after.path != Path(converted):
        result = replace(result, entry=entry, converted=Path(converted).absolute())
    warnings = dict.fromkeys((*result.warnings, *before.warnings, *after.warnings))
    result = replace(result, warnings=tuple(warnings))
    try:
        if report is not None:
            Path(report).parent.mkdir(parents=True, exist_ok=True)
            Path(report).write_bytes(_html([result], None))
        if emit_tests is not None and can_emit_tests(result):
            from tf2migrate.report import emitted_tests  # Slow to import, for jinja2.

            emitted_tests.emit_tests(result, Path(emit_tests))
    except OSError as error:
        raise WriteError(
            f"The verdict is {result.verdict}, but {error.filename} cannot be written: "
            f"{error.strerror}."
        ) from None
    return result


def _repaired_fault(original: PathLike, converted: PathLike, entry: str) -> str | None:
    """Says where the original has a fault that `convert` repairs, if the port has none left."""
    faults = _repairable(original, entry)
    if not faults or _repairable(converted, entry):
        return None
    span, rule = faults[0].span, faults[0].rule
    return f"The original has a fault that the port has not: {rule}, at {span.path}:{span.line}."


def _repairable(path: PathLike, entry: str) -> list[Finding]:
    try:
        job = Job.open(path, [Path(path).name if os.path.isfile(path) else entry])
        programs = job.convert(edits=False).programs
    except (UsageError, SourceError):
        return []
    return [finding for program in programs for finding in program.findings if is_repair(finding)]


def can_emit_tests(result: Verification) -> bool:
    """False when a comparison ended before the original was recorded."""
    return result.recording is not None or result.method != "comparison"


def _interpreter(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)


def _html(verifications: Sequence[Verification], conversion: Conversion | None) -> bytes:
    from tf2migrate.report.html import render_html  # Slow to import, for jinja2.

    return render_html(verifications, conversion).encode(errors="backslashreplace")


def migrate(
    path: PathLike,
    out: PathLike,
    *,
    entries: Sequence[str] = (),
    fast: bool = False,
    args: Sequence[str] | None = None,
    cwd: str | None = None,
    steps: int = 10,
    tf1_python: PathLike | None = None,
    python: PathLike | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Callable[[str], None] | None = None,
) -> Migration:
    """Convert `path` into `out`, verify each converted program, and write a report into `out`."""
    check_numbers(steps, timeout, None, None)
    job, folder = Job.open(path, entries), OutFolder(Path(out))
    if progress:
        progress("Converting")
    conversion = convert_into(job, folder, fast=fast)
    verifications = tuple(
        verify(
            job.project.root / program.entry if job.is_single_file else path,
            folder.path,
            program.entry,
            args=args,
            cwd=cwd,
            steps=steps,
            tf1_python=tf1_python,
            python=python,
            timeout=timeout,
            repaired=any(map(is_repair, program.findings)),
            progress=progress,
        )
        for program in conversion.programs
        if program.status.is_rewritten
    )
    report = folder.add(_REPORT_NAME, _html(verifications, conversion))
    return Migration(conversion, verifications, report)
