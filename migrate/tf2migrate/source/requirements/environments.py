"""Reading the files, and grouping those that are installed together."""

import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tf2migrate.findings import Finding, Program
from tf2migrate.source.errors import SourceError
from tf2migrate.source.project import Project
from tf2migrate.source.requirements.document import Declared, Document, manual
from tf2migrate.source.requirements.names import holds_old_pins, may_be_data
from tf2migrate.source.requirements.pip_files import PipFile, SetupCfg
from tf2migrate.source.requirements.setup_script import SetupScript


@dataclass(eq=False)
class Environment:
    """The files of one folder, with those that they include or that include them."""

    folders: set[str]
    documents: list[Document] = field(default_factory=list)
    unread: list[Finding] = field(default_factory=list)

    @property
    def tensorflow(self) -> list[Declared]:
        items = (item for document in self.documents for item in document.items)
        return [item for item in items if item.need.is_tensorflow]

    def holds(self, program: Program) -> bool:
        return any(_is_under(folder, program) for folder in self.folders)

    def served(self, programs: Sequence[Program]) -> list[Program]:
        """The programs with code under its folders, or under the nearest above that has any."""
        found: dict[Program, None] = {}
        for own in sorted(self.folders):
            for folder in map(str, (PurePosixPath(own), *PurePosixPath(own).parents)):
                if under := [program for program in programs if _is_under(folder, program)]:
                    found |= dict.fromkeys(under)
                    break
        return list(found)


def _is_under(folder: str, program: Program) -> bool:
    return folder == "." or any(path.startswith(f"{folder}/") for path in program.files)


def read_environments(project: Project, paths: Iterable[str]) -> list[Environment]:
    by_folder: dict[str, Environment] = {}
    waiting, seen = sorted(p for p in paths if not _is_data(project, p)), set()
    while waiting:
        path = waiting.pop(0)
        if (real := (project.root / path).resolve()) in seen:
            continue
        seen.add(real)
        environment = by_folder.setdefault(_folder(path), Environment({_folder(path)}))
        raw = b""
        try:
            raw = project.read_bytes(path)
            document = _read(path, raw)
        except (SourceError, UnicodeError) as error:
            if b"tensorflow" in raw.lower().replace(b"\0", b""):
                cause = (
                    error if isinstance(error, SourceError) else SourceError.at(path, f"{error}.")
                )
                environment.unread.append(manual(cause.span, f"Not updated. {cause.message}"))
            continue
        environment.documents.append(document)
        for included in (include.path for include in document.includes):
            if project.exists(included) and not holds_old_pins(included):
                waiting.append(included)
                other = by_folder.get(_folder(included), Environment({_folder(included)}))
                if other is not environment:
                    environment.folders |= other.folders
                    environment.documents += other.documents
                    environment.unread += other.unread
                    by_folder |= dict.fromkeys(other.folders, environment)
    return list(dict.fromkeys(by_folder.values()))


def _is_data(project: Project, path: str) -> bool:
    with suppress(SourceError, UnicodeError):
        if may_be_data(path) and b"tensorflow" in (raw := project.read_bytes(path)).lower():
            return not all(item.need.is_valid for item in PipFile(path, raw).items)
    return may_be_data(path)


def _folder(path: str) -> str:
    folder = posixpath.dirname(path)
    is_for_parent = posixpath.basename(folder) == "requirements"
    return (posixpath.dirname(folder) if is_for_parent else folder) or "."


def _read(path: str, raw: bytes) -> Document:
    name = posixpath.basename(path)
    if name.endswith(".toml") or name.lower() == "pipfile":
        from tf2migrate.source.requirements.toml_files import TomlFile  # Slow to import.

        return TomlFile(path, raw)
    if name.endswith((".yml", ".yaml")):
        from tf2migrate.source.requirements.conda_files import CondaFile  # Slow to import.

        return CondaFile(path, raw)
    return {"setup.py": SetupScript, "setup.cfg": SetupCfg}.get(name, PipFile)(path, raw)
