"""`verify`, which runs the user's code."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tf2migrate import verification
from tf2migrate.api.job import Job, PathLike, is_repair
from tf2migrate.api.stand_ins import mended, stand_ins
from tf2migrate.findings import Conversion, Finding
from tf2migrate.progress import Listener
from tf2migrate.source.configuration import load_configuration
from tf2migrate.source.errors import SourceError, UsageError, WriteError
from tf2migrate.verification import Verification
from tf2migrate.verification.interpreters import Interpreters
from tf2migrate.verification.verifier import DEFAULT_TIMEOUT

_converting = threading.Lock()  # Programs are verified side by side, and the engine has caches.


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
    progress: Listener | None = None,
) -> Verification:
    """Run `entry` in both trees, and compare gradients, variables, results, prints and files.

    A long training loop is shortened after `steps` steps.

    `args` and `cwd` default to the original's configuration. With `repaired`, only the converted
    program runs, and its gradients are checked against finite differences; so they are if the
    original fails and has a fault that `convert` repairs. `report` is an HTML file to write, and
    `emit_tests` a folder for pytest files.
    """
    if report is not None and os.path.isdir(report):
        raise UsageError(f"The report {os.fspath(report)} is a folder. Name a file.")
    if emit_tests is not None and entry.endswith(".ipynb"):
        raise UsageError("Tests can be written for a script, not for a notebook.")
    with interpreters_at(python, tf1_python) as interpreters:
        result = verify_on(
            interpreters,
            original,
            converted,
            entry,
            args,
            cwd,
            steps=steps,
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
            Path(report).write_bytes(html_report([result], None))
        if emit_tests is not None and can_emit_tests(result):
            from tf2migrate.report import emitted_tests  # Slow to import, for jinja2.

            emitted_tests.emit_tests(result, Path(emit_tests))
    except OSError as error:
        raise WriteError(
            f"The verdict is {result.verdict}, but {error.filename} cannot be written: "
            f"{error.strerror}."
        ) from None
    return result


def interpreters_at(python: PathLike | None, tf1_python: PathLike | None) -> Interpreters:
    return Interpreters(
        *(None if path is None else os.fspath(path) for path in (python, tf1_python))
    )


def verify_on(
    interpreters: Interpreters,
    original: PathLike,
    converted: PathLike,
    entry: str,
    args: Sequence[str] | None,
    cwd: str | None,
    **options: Any,
) -> Verification:
    """Verify with what the configuration says, and with stand-ins for what cannot run as it is."""
    root = Path(os.path.abspath(original))
    configuration = load_configuration(root.parent if root.is_file() else root)
    configured = configuration.entry(Path(entry).as_posix())
    before, after = stand_ins(original, entry, port=True), stand_ins(converted, entry)
    result = verification.verify(
        Path(original),
        Path(converted),
        f"{entry}.py" if entry.endswith(".ipynb") else entry,
        interpreters,
        args=configured.args if args is None else args,
        cwd=configured.cwd if cwd is None else cwd,
        repaired_fault=lambda: _alone(_repaired_fault, original, converted, entry),
        stand_ins=(before.files, after.files),
        mend=lambda: _alone(mended, original, entry),
        **options,
    )
    if after.files:
        result = replace(result, entry=entry, converted=Path(converted).absolute())
    warnings = dict.fromkeys((*result.warnings, *before.warnings, *after.warnings))
    return replace(result, warnings=tuple(warnings))


def _alone(function: Callable[..., Any], *arguments: object) -> Any:
    with _converting:
        return function(*arguments)


def _repaired_fault(original: PathLike, converted: PathLike, entry: str) -> str | None:
    """Says where the original has a fault that `convert` repairs, if the port has none left."""
    faults = _repairable(original, entry)
    if not faults or _repairable(converted, entry):
        return None
    span, rule = faults[0].span, faults[0].rule
    return f"The original has a fault that the port has not: {rule}, at {span.path}:{span.line}."


def _repairable(path: PathLike, entry: str) -> list[Finding]:
    try:
        programs = Job.of_program(path, entry).convert(edits=False).programs
    except (UsageError, SourceError):
        return []
    return [finding for program in programs for finding in program.findings if is_repair(finding)]


def can_emit_tests(result: Verification) -> bool:
    """False when a comparison ended before the original was recorded."""
    return result.recording is not None or result.method != "comparison"


def html_report(verifications: Sequence[Verification], conversion: Conversion | None) -> bytes:
    from tf2migrate.report.html import render_html  # Slow to import, for jinja2.

    return render_html(verifications, conversion).encode(errors="backslashreplace")
