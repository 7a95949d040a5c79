"""Files that stand in for what the verifier cannot run as it is: notebooks, and old Python."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tf2migrate.api.job import Job, PathLike
from tf2migrate.source import Project, SourceError
from tf2migrate.source.decoding import as_saved
from tf2migrate.source.errors import UsageError
from tf2migrate.source.neighbours import files_needed

_SUPPORT_FILE = "tf2_support.py"
_NOTEBOOK = "The notebook's cells ran in order as one script, without magics and shell commands."
_PYTHON2 = (
    "The original is Python 2, so a copy ported to Python 3 stood in for it. The verdict does "
    "not cover that port: check any `/` between integers."
)


class StandIns(NamedTuple):
    files: dict[str, bytes]  # By their paths in the program's tree.
    warnings: list[str]


def stand_ins(path: PathLike, entry: str, *, port: bool = False) -> StandIns:
    """NAME.ipynb.py for an entry NAME.ipynb and, with `port`, Python 3 for what is Python 2."""
    path, found = Path(path), StandIns({}, [])
    is_file = os.path.isfile(path)
    project = Project(Path(os.path.abspath(path.parent if is_file else path)), ())
    main = path.name if is_file else Path(entry).as_posix()
    if main.endswith(".ipynb"):
        found.files[f"{main}.py"] = as_saved(project.load(main).text)
        found.warnings.append(_NOTEBOOK)
    if port and (ports := dict(_ports(project, files_needed(project, [main])))):
        found.files.update({name: text for name, text in ports.items() if name.endswith(".py")})
        found.warnings.append(_PYTHON2)
    return found


def mended(path: PathLike, entry: str) -> dict[str, bytes]:
    """The files with the bridge's rewrites for other libraries, and their own imports of TF."""
    from tf2migrate.bridge import imports  # Slow to import, and seldom needed.

    try:
        job = Job.of_program(path, entry)
        conversion = job.convert(bridge="all")
    except (UsageError, SourceError):
        return {}
    edits = [edit for change in conversion.changes for edit in change.edits]
    bridged = job.project.with_files({edit.path: edit.after for edit in edits})
    own = {name for program in conversion.programs for name in program.files}
    files = {}
    for source in (bridged.load(edit.path) for edit in edits if edit.path in own):
        if (text := imports.restored(source)) == job.project.load(source.path).text:
            continue
        if source.path.endswith(".ipynb"):
            files[f"{source.path}.py"] = as_saved(text)
        else:
            files[source.path] = source.encode(text)
    support = {edit.path: edit.after for edit in edits if edit.path.endswith(_SUPPORT_FILE)}
    return files and files | support


def _ports(project: Project, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        with suppress(SourceError):
            if path.endswith((".py", ".ipynb")) and (source := project.load(path)).was_python2:
                yield path, source.encode(source.text)
