"""Which requirements serve which programs, and the edits and findings that follow."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from tf2migrate.findings import Change, Conversion, FileEdit, Finding, Kind, Program, Span, Status
from tf2migrate.source import pins
from tf2migrate.source.discovery import looks_like_tensorflow1
from tf2migrate.source.errors import SourceError
from tf2migrate.source.pins import Need
from tf2migrate.source.project import Project
from tf2migrate.source.requirements.additions import packages_newly_needed
from tf2migrate.source.requirements.document import Document, manual
from tf2migrate.source.requirements.environments import Environment, read_environments
from tf2migrate.source.requirements.names import MESSAGE, RULE
from tf2migrate.source.requirements.old_pins import LAST_TENSORFLOW1, old_name, old_pins
from tf2migrate.source.requirements.repinning import Repinning

_LOCKS = {
    "Pipfile.lock": "pipenv lock",
    "conda-lock.yml": "conda-lock",
    "pdm.lock": "pdm lock",
    "poetry.lock": "poetry lock",
    "uv.lock": "uv lock",
}
_HEADER = "# What the bridged programs need of TensorFlow. Add the other packages they import.\n"


def mend(
    project: Project, paths: Iterable[str], conversion: Conversion
) -> tuple[Change, list[Finding]]:
    """The change to the files at `paths`, and what is left for a person."""
    mending = _Mending(project, conversion)
    environments = read_environments(project, paths)
    programs = (*conversion.programs, *_passed_over(project, conversion))
    unserved = [program for program in programs if program.status.is_rewritten]
    # Files that leave TensorFlow out only get it for programs in their own folders, that no other
    # file serves.
    for environment in sorted(environments, key=_precedence):
        served = environment.served(programs)
        if environment.tensorflow or environment.unread:
            is_needed = any(program.status.is_rewritten for program in served)
        else:
            is_needed = any(map(environment.holds, unserved))
        if is_needed and mending.update(environment, served):
            unserved = [program for program in unserved if program not in served]
    if bridged := [program for program in unserved if program.status is Status.BRIDGED]:
        mending.create(bridged[0], programs)
    return Change(tuple(mending.edits), tuple(mending.findings)), mending.unmended


def _passed_over(project: Project, conversion: Conversion) -> Iterator[Program]:
    """TF1 code outside the chosen entries needs the old pins as a refused program does."""
    known = {path for program in conversion.programs for path in program.files}
    known |= {edit.path for change in conversion.changes for edit in change.edits}
    for path in (path for path in project.paths if path not in known):
        with suppress(SourceError):
            if looks_like_tensorflow1(project.read_bytes(path)):
                yield Program(path, (path,), Status.REFUSED, ())


def _precedence(environment: Environment) -> tuple[bool, int]:
    return not environment.tensorflow, -min(map(len, environment.folders))


class _Mending:
    def __init__(self, project: Project, conversion: Conversion) -> None:
        self._project = project
        code = [edit for change in conversion.changes for edit in change.edits]
        self._rewritten = {edit.path for edit in code}
        self._additions = packages_newly_needed(code)
        self.edits: list[FileEdit] = []
        self.findings: list[Finding] = []
        self.unmended: list[Finding] = []

    def _wanted(self, programs: Sequence[Program]) -> list[Need]:
        is_bridged = any(program.status is Status.BRIDGED for program in programs)
        return [pins.TENSORFLOW, pins.NUMPY, *self._additions, *pins.FOR_THE_BRIDGE * is_bridged]

    def update(self, environment: Environment, served: Sequence[Program]) -> bool:
        """False if it has no list to which packages could be added."""
        repinning = Repinning(environment, self._wanted(served))
        self.unmended += [*environment.unread, *repinning.unmended]
        edits = list(self._edits(repinning.edited))
        if not edits:
            return repinning.has_place
        message = MESSAGE
        if left := [program.entry for program in served if program.status is Status.REFUSED]:
            if kept := old_pins(environment.documents, {edit.path for edit in edits}):
                edits += [FileEdit(p, None, kept[p]) for p in kept if not self._project.exists(p)]
                message += f" Until it is ported, {left[0]} may need the old pins, which stay in "
                message += f"{min(kept, key=len)}."
        self.edits += edits
        self.findings += [
            Finding(item.span, RULE, Kind.REWRITE, message)
            for path, item in repinning.first_change.items()
            if path not in self._rewritten
        ]
        self.unmended += self._stale_locks(environment)
        return repinning.has_place

    def _edits(self, documents: Sequence[Document]) -> Iterator[FileEdit]:
        for document in documents:
            after = document.encode(document.edited_text())
            if after != document.raw and document.path in self._rewritten:
                message = "This file's code was rewritten. Convert again to update its pins too."
                self.unmended.append(manual(document.items[0].span, message))
            elif after != document.raw:
                yield FileEdit(document.path, document.raw, after)

    def _stale_locks(self, environment: Environment) -> Iterator[Finding]:
        for folder in sorted(environment.folders):
            for name, command in _LOCKS.items():
                with suppress(SourceError):
                    path = posixpath.normpath(f"{folder}/{name}")
                    lock = Document(path, self._project.read_bytes(path))
                    found = re.search(r"\btensorflow(-\wpu)?(?![\w-])", lock.text)
                    span = lock.span(*found.span()) if found else lock.span(0, 0)
                    yield manual(span, f"This still locks the old versions. Run `{command}`.")

    def create(self, bridged: Program, programs: Sequence[Program]) -> None:
        """A file of that name that is already there was not ours to read, or lists nothing."""
        path = "requirements.txt"
        if self._project.exists(path):
            path = "requirements-bridge.txt"
        files = {path: _HEADER + "".join(f"{need}\n" for need in self._wanted(programs))}
        if path == "requirements.txt" and any(p.status is Status.REFUSED for p in programs):
            files[old_name(path)] = LAST_TENSORFLOW1
        taken = {edit.path for edit in self.edits}
        new = [name for name in files if not (self._project.exists(name) or name in taken)]
        self.edits += [FileEdit(name, None, files[name].encode()) for name in new]
        if path in new:
            message = f"A bridged program needs tf-keras and tf-slim. They are listed in {path}."
            self.findings.append(
                Finding(Span(bridged.entry, 1, 1, 1, 1), RULE, Kind.REWRITE, message)
            )
