"""Files that stand in for what the verifier cannot run as it is: notebooks and Python 2."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tf2migrate.api.job import PathLike
from tf2migrate.source import Project, SourceError
from tf2migrate.source.decoding import as_saved
from tf2migrate.source.neighbours import files_needed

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


def _ports(project: Project, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        with suppress(SourceError):
            if path.endswith((".py", ".ipynb")) and (source := project.load(path)).was_python2:
                yield path, source.encode(source.text)
