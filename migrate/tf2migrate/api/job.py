"""One path with its configuration, and the engine's conclusions about it as users see them."""

import os
import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path
from typing import Self, get_args

from tf2migrate.api.explaining import all_explanations
from tf2migrate.findings import (
    BridgeChoice,
    Change,
    Conversion,
    Finding,
    Kind,
    Program,
    Status,
    losses,
)
from tf2migrate.progress import Listener, tell
from tf2migrate.source import Project, SourceError, SourceFile, requirements
from tf2migrate.source.configuration import Configuration, load_configuration
from tf2migrate.source.discovery import SUFFIXES
from tf2migrate.source.errors import UsageError
from tf2migrate.source.in_place import roll_back, was_interrupted
from tf2migrate.source.neighbours import files_needed
from tf2migrate.source.out_folder import OutFolder
from tf2migrate.source.silencing import silenced_rules
from tf2migrate.source.written_modules import with_written_modules

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Job:
    project: Project
    configuration: Configuration
    entries: tuple[str, ...] = ()
    is_single_file: bool = False
    progress: Listener | None = None

    @classmethod
    def open(
        cls,
        path: PathLike,
        entries: Sequence[str] = (),
        *,
        recover: bool = False,
        progress: Listener | None = None,
    ) -> Self:
        """With `recover`, an in-place conversion that was interrupted is undone first."""
        path = Path(os.path.abspath(path))
        is_file = os.path.isfile(path)
        root = path.parent if is_file else path
        if is_file and not path.name.endswith(SUFFIXES) and not _is_python_script(path):
            raise UsageError(f"{path} is neither a Python file nor a notebook.")
        if recover:
            roll_back(root)
        elif was_interrupted(root):
            raise UsageError(
                f"An in-place conversion of {root} was interrupted. Run it again: it starts by "
                "restoring the old files."
            )
        tell(progress, f"Listing the files in {root}")
        configuration = load_configuration(root)
        project = Project.open(path, configuration.exclude, configuration.folder)
        configured = [] if is_file else [entry.path for entry in configuration.entries]
        chosen = [_entry_path(root, entry) for entry in entries] or configured
        return cls(project, configuration, tuple(dict.fromkeys(chosen)), is_file, progress)

    @classmethod
    def of_program(cls, path: PathLike, entry: str) -> Self:
        """As `verify` takes it: a single file is its own entry, whatever that is called."""
        return cls.open(path, [Path(path).name if os.path.isfile(path) else entry])

    def convert(
        self,
        *,
        fast: bool = False,
        edits: bool = True,
        bridge: BridgeChoice = "none",
        refusals: Mapping[str, Finding] | None = None,
        touching: Set[str] | None = None,
    ) -> Conversion:
        from tf2migrate.engine import convert_project  # Slow to import; `verify` does without.

        if bridge not in get_args(BridgeChoice):
            raise UsageError(f"The bridge is for none, refused or all, not for {bridge!r}.")
        disabled = self._rules(self.configuration.disable)

        def run(project: Project, entries: Sequence[str]) -> Conversion:
            written = {*project.paths} - {*self.project.paths}  # By the cells of notebooks.
            conversion = convert_project(
                project,
                entries,
                fast=fast,
                plugins=self.configuration.plugins,
                disabled=disabled,
                edits=edits,
                bridge=bridge,
                refusals=refusals,
                touching=None if touching is None else touching | written,
                progress=self.progress,
            )
            return replace(self, project=project)._as_reported(conversion, disabled)

        conversion = with_written_modules(self.project, self.entries, run)
        if requirements.RULE in disabled:
            return conversion
        return requirements.with_requirements(self.project, conversion)

    def assess(self, *, edits: bool, touching: Set[str] | None = None) -> Conversion:
        """The conversion, with only the findings that the configuration selects."""
        conversion = self.convert(edits=edits, touching=touching)
        if selected := self._rules(self.configuration.select):
            findings = tuple(f for f in conversion.findings if f.rule in selected)
            return replace(conversion, findings=findings)
        return conversion

    @property
    def _asked_for(self) -> tuple[str, ...]:
        return self.entries or (self.project.paths if self.is_single_file else ())

    def adding_to(self, out: OutFolder) -> Self:
        """The same job, which extends the support files of other programs in `out`."""
        shared = out.shared_files(self.project.root, self._asked_for)
        return replace(self, project=self.project.with_files(shared))

    def write_copy(self, out: OutFolder, conversion: Conversion) -> Conversion:
        tell(self.progress, f"Writing {out.path}")
        only = None
        if self.is_single_file:
            modules = {file for program in conversion.programs for file in program.files}
            only = files_needed(self.project, modules.union(self.project.paths))
        root, programs = self.project.root, conversion.programs
        kept = out.write(root, conversion.changes, only, programs, self._asked_for)
        return replace(conversion, originals=kept)

    def _rules(self, patterns: Sequence[str]) -> set[str]:
        known = all_explanations(self.configuration.plugins) if patterns else {}
        matches = {p: [rule for rule in known if fnmatchcase(rule, p)] for p in patterns}
        for pattern, rules in matches.items():
            if not rules:
                raise UsageError(
                    f"{self.configuration.folder / 'pyproject.toml'} names the rule {pattern!r}, "
                    "which does not exist. `tf2migrate explain` lists the rules."
                )
        return {rule for rules in matches.values() for rule in rules}

    def _as_reported(self, conversion: Conversion, disabled: set[str]) -> Conversion:
        """Point findings into the files as saved, and drop those that are silenced."""
        located, hidden = {}, set()
        for path, group in groupby(sorted(_all_findings(conversion)), lambda f: f.span.path):
            try:
                source = self.project.load(path)
            except SourceError:
                continue  # Then the finding is that error, and is already in place.
            silenced = silenced_rules(source.text)
            for finding in group:
                located[finding] = _in_saved_file(finding, source)
                if finding.rule in disabled or finding.rule in silenced.get(finding.span.line, ()):
                    hidden.add(located[finding])
        conversion = _with_findings(conversion, lambda finding: located.get(finding, finding))
        programs = tuple(_without(hidden, program) for program in conversion.programs)
        findings = tuple(sorted(set(conversion.findings) - hidden))
        return Conversion(programs, conversion.changes, findings)


def is_repair(finding: Finding) -> bool:
    return finding.rule.startswith("repair-")


def _without(hidden: set[Finding], program: Program) -> Program:
    """A refusal keeps its reason, and a change its cause. To silence a loss is to accept it."""
    is_refused = program.status in (Status.REFUSED, Status.BRIDGED)
    findings = tuple(
        f
        for f in program.findings
        if f not in hidden or is_repair(f) or (is_refused and f.kind is Kind.MANUAL)
    )
    is_accepted = program.status is Status.PARTIAL and not losses(findings)
    status = Status.CONVERTED if is_accepted else program.status
    return replace(program, findings=findings, status=status)


def _is_python_script(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            first_line = file.readline(200)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    return first_line.startswith(b"#!") and b"python" in first_line


def _entry_path(root: Path, entry: str) -> str:
    """An entry is relative to the root; as a shell completes it, to the working folder."""
    for candidate in (root / entry, Path(entry)):
        path = Path(os.path.abspath(candidate))
        if path.is_relative_to(root) and os.path.isfile(path):
            return path.relative_to(root).as_posix()
    raise UsageError(f"The entry {entry} is not a file inside {root}.")


def _in_saved_file(finding: Finding, source: SourceFile) -> Finding:
    message = finding.message
    if cell := source.cell_position(finding.span.line):
        message = f"In cell {cell[0]}, line {cell[1]}: {message}"
    return replace(finding, span=source.span_in_file(finding.span), message=message)


def _all_findings(conversion: Conversion) -> set[Finding]:
    holders: Iterable[Program | Change] = (*conversion.programs, *conversion.changes)
    return set(conversion.findings).union(*(holder.findings for holder in holders))


def _with_findings(conversion: Conversion, alter: Callable[[Finding], Finding]) -> Conversion:
    return Conversion(
        tuple(replace(p, findings=tuple(map(alter, p.findings))) for p in conversion.programs),
        tuple(replace(c, findings=tuple(map(alter, c.findings))) for c in conversion.changes),
        tuple(map(alter, conversion.findings)),
    )


def under_folder(conversion: Conversion, folder: str) -> Conversion:
    """The same conversion, with `folder` before every path."""

    def path(name: str) -> str:
        return posixpath.normpath(posixpath.join(folder, name))

    moved = _with_findings(
        conversion, lambda f: replace(f, span=replace(f.span, path=path(f.span.path)))
    )
    return Conversion(
        tuple(
            replace(p, entry=path(p.entry), files=tuple(map(path, p.files))) for p in moved.programs
        ),
        tuple(
            replace(
                change, edits=tuple(replace(edit, path=path(edit.path)) for edit in change.edits)
            )
            for change in moved.changes
        ),
        moved.findings,
    )
