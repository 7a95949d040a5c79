"""Temporary copies for what the verifier cannot run as it is: notebooks and Python 2."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tf2migrate.api.job import PathLike
from tf2migrate.findings import Change, FileEdit
from tf2migrate.source import Project, SourceError
from tf2migrate.source.decoding import as_saved
from tf2migrate.source.neighbours import files_needed
from tf2migrate.source.out_folder import OutFolder

_NOTEBOOK = "The notebook's cells ran in order as one script, without magics and shell commands."
_PYTHON2 = (
    "The original is Python 2, so a copy ported to Python 3 stood in for it. The verdict does "
    "not cover that port: check any `/` between integers."
)


class Runnable(NamedTuple):
    path: Path
    warnings: tuple[str, ...] = ()


@contextmanager
def runnable(path: PathLike, entry: str, *, port: bool = False) -> Iterator[Runnable]:
    """`path`, or a copy in which NAME.ipynb is NAME.ipynb.py and, with `port`, all is Python 3."""
    path, edits, warnings = Path(path), [], []
    is_file = os.path.isfile(path)
    project = Project(Path(os.path.abspath(path.parent if is_file else path)), ())
    script = main = path.name if is_file else Path(entry).as_posix()
    if main.endswith(".ipynb"):
        script = f"{main}.py"
        edits.append(FileEdit(script, None, as_saved(project.load(main).text)))
        warnings.append(_NOTEBOOK)
    needed = files_needed(project, [main]) if port or edits else []
    if port and (ports := list(_ports(project, needed))):
        edits += [edit for edit in ports if edit.path.endswith(".py")]
        warnings.append(_PYTHON2)
    if not edits:
        yield Runnable(path)
        return
    with tempfile.TemporaryDirectory(prefix="tf2migrate-") as scratch:
        copy = OutFolder(Path(scratch, "parent", project.root.name))
        copy.write(project.root, [Change(tuple(edits), ())], needed if is_file else None)
        if not is_file:
            _link_siblings(project.root, copy.path)
        yield Runnable(copy.path / script if is_file else copy.path, tuple(warnings))


def _ports(project: Project, paths: list[str]) -> Iterator[FileEdit]:
    for path in paths:
        with suppress(SourceError):
            if path.endswith((".py", ".ipynb")) and (source := project.load(path)).was_python2:
                yield FileEdit(path, source.raw, source.encode(source.text))


def _link_siblings(root: Path, copy: Path) -> None:
    """So that a program still finds `../data`."""
    with suppress(OSError):
        for sibling in root.parent.iterdir():
            if sibling != root:
                (copy.parent / sibling.name).symlink_to(sibling)
