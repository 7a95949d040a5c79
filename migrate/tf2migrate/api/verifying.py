"""`verify` and `migrate`. Both run the user's code."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tf2migrate import verification
from tf2migrate.api.converting import convert_into
from tf2migrate.api.job import Job, PathLike, is_repair
from tf2migrate.findings import Change, Conversion, FileEdit, Program, Status
from tf2migrate.source.configuration import load_configuration
from tf2migrate.source.errors import UsageError, WriteError
from tf2migrate.source.out_folder import OutFolder
from tf2migrate.verification import Verdict, Verification
from tf2migrate.verification.verifier import DEFAULT_TIMEOUT, check_numbers

_REPORT_NAME = "tf2migrate-report.html"
_PORTED_WARNING = (
    "The original is Python 2, so a copy with its syntax ported to Python 3 stood in for it. "
    "The verdict does not cover that port: check any `/` between integers."
)


@dataclass(frozen=True)
class Migration:
    """A conversion, a verification of each converted program, and the HTML report on both."""

    conversion: Conversion
    verifications: tuple[Verification, ...]
    report: Path

    @property
    def succeeded(self) -> bool:
        none_refused = all(p.status is not Status.REFUSED for p in self.conversion.programs)
        return none_refused and all(v.verdict is Verdict.EQUIVALENT for v in self.verifications)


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
    program runs, and its gradients are checked against finite differences. `report` is an HTML
    file to write, and `emit_tests` a folder for pytest files.
    """
    root = Path(os.path.abspath(original))
    configuration = load_configuration(root.parent if root.is_file() else root)
    configured = configuration.entry(Path(entry).as_posix())
    if report is not None and os.path.isdir(report):
        raise UsageError(f"The report {os.fspath(report)} is a folder. Name a file.")
    result = verification.verify(
        Path(original),
        Path(converted),
        entry,
        args=configured.args if args is None else args,
        cwd=configured.cwd if cwd is None else cwd,
        steps=steps,
        tf1_python=_interpreter(tf1_python),
        python=_interpreter(python),
        timeout=timeout,
        rtol=rtol,
        atol=atol,
        repaired=repaired,
        keep_recording=emit_tests is not None,
        progress=progress,
    )
    try:
        if report is not None:
            Path(report).parent.mkdir(parents=True, exist_ok=True)
            Path(report).write_bytes(_html([result], None))
        if emit_tests is not None and result.recording is not None:
            from tf2migrate.report import emitted_tests  # Slow to import, for jinja2.

            emitted_tests.emit_tests(result, Path(emit_tests))
    except OSError as error:
        raise WriteError(
            f"The verdict is {result.verdict}, but {error.filename} cannot be written: "
            f"{error.strerror}."
        ) from None
    return result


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
    verifications = []
    for program in conversion.programs:
        if program.status is not Status.CONVERTED:
            continue
        configured = job.configuration.entry(program.entry)
        with _runnable_original(job, program) as (original, warnings):
            result = verify(
                original,
                folder.path,
                program.entry,
                args=configured.args if args is None else args,
                cwd=configured.cwd if cwd is None else cwd,
                steps=steps,
                tf1_python=tf1_python,
                python=python,
                timeout=timeout,
                repaired=any(map(is_repair, program.findings)),
                progress=progress,
            )
        verifications.append(replace(result, warnings=result.warnings + warnings))
    report = folder.add(_REPORT_NAME, _html(verifications, conversion))
    return Migration(conversion, tuple(verifications), report)


@contextmanager
def _runnable_original(job: Job, program: Program) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Where the original is, and warnings. No TensorFlow that we can run has Python 2."""
    sources = (job.project.load(path) for path in program.files if job.project.exists(path))
    ports = tuple(FileEdit(s.path, s.raw, s.encode(s.text)) for s in sources if s.was_python2)
    if not ports:
        root = job.project.root
        yield root / program.entry if job.is_single_file else root, ()
        return
    with tempfile.TemporaryDirectory(prefix="tf2migrate-") as scratch:
        copy = OutFolder(Path(scratch, "original"))
        job.write_copy(copy, Conversion((program,), (Change(ports, ()),), ()))
        yield copy.path, (_PORTED_WARNING,)
