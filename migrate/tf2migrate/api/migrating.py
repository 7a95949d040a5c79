"""`migrate`: convert, verify, and bridge what turns out to differ. It runs the user's code."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tf2migrate.api.job import Job, PathLike, is_repair
from tf2migrate.api.lanes import verify_all
from tf2migrate.api.verifying import html_report, interpreters_at, verify_on
from tf2migrate.findings import (
    CONVERSION_DEFECT,
    BridgeChoice,
    Conversion,
    Finding,
    Kind,
    Program,
    Span,
    losses,
)
from tf2migrate.progress import Listener
from tf2migrate.source.out_folder import OutFolder
from tf2migrate.verification import Verdict, Verification
from tf2migrate.verification.interpreters import Interpreters
from tf2migrate.verification.verifier import DEFAULT_TIMEOUT, check_numbers

_REPORT_NAME = "tf2migrate-report.html"


@dataclass(frozen=True)
class Migration:
    """A conversion, a verification of each rewritten program, and the HTML report on both."""

    conversion: Conversion
    verifications: tuple[Verification, ...]
    report: Path

    @property
    def succeeded(self) -> bool:
        is_done = not any(program.needs_person for program in self.conversion.programs)
        return is_done and all(v.verdict is Verdict.EQUIVALENT for v in self.verifications)


def migrate(
    path: PathLike,
    out: PathLike,
    *,
    entries: Sequence[str] = (),
    fast: bool = False,
    bridge: BridgeChoice = "refused",
    args: Sequence[str] | None = None,
    cwd: str | None = None,
    steps: int = 10,
    tf1_python: PathLike | None = None,
    python: PathLike | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Listener | None = None,
) -> Migration:
    """Convert `path` into `out`, verify each rewritten program, and write a report into `out`.

    Unless `bridge` is "none", a program whose conversion differs is bridged, and verified again.
    """
    check_numbers(steps, timeout, None, None)
    job, folder = Job.open(path, entries, progress=progress), OutFolder(Path(out))
    folder.check_apart_from(job.project.root)
    known: dict[object, Verification] = {}
    refusals: dict[str, Finding] = {}

    def verify(interpreters: Interpreters, entry: str, say: Listener) -> Verification:
        original = job.project.root / entry if job.is_single_file else path
        options = {"steps": steps, "timeout": timeout, "repaired": _is_repaired(new[entry])}
        return verify_on(
            interpreters, original, folder.path, entry, args, cwd, progress=say, **options
        )

    with interpreters_at(python, tf1_python) as interpreters:
        while True:
            conversion = job.adding_to(folder).convert(fast=fast, bridge=bridge, refusals=refusals)
            rewritten = [program for program in conversion.programs if program.status.is_rewritten]
            if rewritten:  # They import TensorFlow while the data is copied.
                interpreters.for_port()
                if not all(map(_is_repaired, rewritten)):
                    interpreters.for_original(as_tf1=True)
            conversion = job.write_copy(folder, conversion)
            forms = {program: _form_of(program, conversion) for program in rewritten}
            new = {program.entry: program for program in rewritten if forms[program] not in known}
            verdicts = verify_all(list(new), verify, interpreters, progress)
            known |= zip(map(forms.get, new.values()), verdicts, strict=True)
            results = {program: known[form] for program, form in forms.items()}
            differing = {
                program.entry: _reason_to_bridge(program, result)
                for program, result in results.items()
                if result.verdict is Verdict.DIFFERENT
                if program.status.is_native and not _is_repaired(program)
            }
            if bridge == "none" or not differing:
                break
            refusals |= differing
    verifications = tuple(results.values())
    report = folder.add(_REPORT_NAME, html_report(verifications, conversion))
    return Migration(conversion, verifications, report)


def _is_repaired(program: Program) -> bool:
    return program.status.is_native and any(map(is_repair, program.findings))


def _form_of(program: Program, conversion: Conversion) -> object:
    """What a verdict depends on. A module that moves to a twin changes its importers too."""
    edits = (edit for change in conversion.changes for edit in change.edits)
    return program.entry, frozenset(edit for edit in edits if edit.path in program.files)


def _reason_to_bridge(program: Program, result: Verification) -> Finding:
    if known := losses(program.findings):
        return known[0]
    sites = (site for difference in result.differences for site in difference.sites)
    site = next((s for s in sites if s.side == "original" and s.path in program.files), None)
    path, line = (site.path, site.line) if site else (program.entry, 1)
    message = (
        f"The conversion of this program was not kept, as it differs: {result.summary} That is a "
        "defect of tf2migrate; please report it. `--bridge none` keeps the conversion."
    )
    return Finding(Span(path, line, 1, line, 1), CONVERSION_DEFECT, Kind.MANUAL, message)
