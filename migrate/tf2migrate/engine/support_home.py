"""Chooses where the support file goes, so that it can be imported however a program is started."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from tf2migrate.engine.programs import Programs
from tf2migrate.source import SourceError

_PACKAGING = ("setup.py", "setup.cfg", "pyproject.toml")


@dataclass(frozen=True)
class _Package:
    folder: str
    is_named: bool = False  # The entry imports it by this name, so it is on the path.


@dataclass(frozen=True)
class SupportHome:
    folders: frozenset[str]
    package: _Package | None = None

    def prefix(self, importer: str) -> str:
        """What stands before the support module's name in a file's import."""
        if self.package is None:
            return ""
        if self.package.is_named:
            return f"{posixpath.basename(self.package.folder)}."
        return "." * (posixpath.relpath(importer, self.package.folder or ".").count("/") + 1)


def beside_scripts(entries: Sequence[str]) -> SupportHome:
    return SupportHome(frozenset(map(posixpath.dirname, entries)))


def support_home(
    programs: Programs, entries: Sequence[str], importers: Collection[str]
) -> SupportHome:
    """Inside the package that all entries belong to or that ships, or else on the path of each."""
    packages = {entry: _package_of(programs, entry) for entry in entries}
    found = sorted(filter(None, packages.values()), key=lambda p: (not p.is_named, p.folder))
    if len(found) == len(entries):
        package = found[0]
        inside = entries if package.is_named else [*entries, *importers]
        if all(path.startswith(posixpath.join(package.folder, "")) for path in inside):
            return SupportHome(frozenset([package.folder]), package)
    if shipped := _shipped_package(programs, entries, importers):
        return SupportHome(frozenset([shipped.folder]), shipped)
    return beside_scripts([p.folder if p and not p.is_named else e for e, p in packages.items()])


def is_library(programs: Programs, entries: Sequence[str], home: SupportHome) -> bool:
    """Whether these only define things, for callers that are not in the project."""
    return not any(
        _acts(programs, path) for path in (entries if home.package else programs.entries)
    )


def _shipped_package(
    programs: Programs, entries: Sequence[str], importers: Collection[str]
) -> _Package | None:
    """The one that needs the file and gets installed, if the scripts can import it from there."""
    exists = programs.finder(entries[0]).exists
    folders = {_outermost(posixpath.dirname(path), exists) for path in importers}
    shipped = [
        folder
        for folder in folders
        if folder and exists(f"{folder}/__init__.py")
        if any(
            exists(posixpath.join(above, name)) for above in _above(folder) for name in _PACKAGING
        )
    ]
    if len(shipped) != 1:
        return None
    folder = shipped[0]
    name, first = posixpath.basename(folder), f"{folder}/__init__.py"
    for entry in entries:
        if programs.finder(entry).top_level(name, entry, anywhere=True) != first:
            return None
        if entry.startswith(f"{folder}/") and not _package_of(programs, entry):
            return None  # A script that only lies there.
        is_moved = any(programs.outline(path).edits_path for path in programs.files(entry))
        outside = {entry, *(importers if is_moved else ())}
        outside = {path for path in outside if not path.startswith(f"{folder}/")}
        if not all(_imports_early(programs.project.load(path).tree, name) for path in outside):
            return None
    return _Package(folder, is_named=True)


def _outermost(folder: str, exists: Callable[[str], bool]) -> str:
    while folder and exists(posixpath.join(posixpath.dirname(folder), "__init__.py")):
        folder = posixpath.dirname(folder)
    return folder


def _above(folder: str) -> list[str]:
    parent = posixpath.dirname(folder)
    return [parent, posixpath.dirname(parent)]


def _imports_early(tree: ast.Module, package: str) -> bool:
    """Whether no other code runs between the first imports, or TensorFlow's, and the package's."""
    groups = groupby(tree.body, lambda s: isinstance(s, ast.Import | ast.ImportFrom))
    runs = [{root for s in run for root in _roots(s)} for is_import, run in groups if is_import]
    last = next((number for number, run in enumerate(runs) if "tensorflow" in run), 0)
    return any(package in run for run in runs[: last + 1])


def _roots(statement: ast.stmt) -> list[str]:
    """The top-level modules that a statement imports."""
    match statement:
        case ast.ImportFrom(str(module), _, 0):
            return [module.partition(".")[0]]
        case ast.Import(names):
            return [alias.name.partition(".")[0] for alias in names]
    return []


def _package_of(programs: Programs, entry: str) -> _Package | None:
    """The package of an entry that is imported, or that may be started with `python -m`."""
    tree, finder = programs.project.load(entry).tree, programs.finder(entry)
    froms = [s for s in tree.body if isinstance(s, ast.ImportFrom)]
    levels = max((s.level for s in froms), default=0)
    top = posixpath.dirname(entry)
    for _ in range(levels - 1):
        top = posixpath.dirname(top)
    top = _outermost(top, finder.exists)
    if levels or posixpath.basename(entry) == "__init__.py":
        return _Package(top)
    if any(programs.outline(path).edits_path for path in programs.files(entry)):
        return None
    imported = [s.module or "" for s in froms]
    imported += [alias.name for s in tree.body if isinstance(s, ast.Import) for alias in s.names]
    for dotted in imported:
        first = finder.top_level(dotted, entry, anywhere=False) or ""
        if entry.startswith(f"{(folder := first.removesuffix('/__init__.py'))}/"):
            return _Package(folder, is_named=True)
    return _Package(top) if _is_module_of_package(programs, entry) else None


def _is_module_of_package(programs: Programs, entry: str) -> bool:
    """A file of definitions alone, beside an `__init__.py` and no script."""
    folder = posixpath.dirname(entry)
    if len(programs.files(entry)) > 1:
        return False  # It finds the project's modules by their bare names, as a script does.
    if not programs.project.exists(posixpath.join(folder, "__init__.py")):
        return False
    beside = {entry, *(e for e in programs.entries if posixpath.dirname(e) == folder)}
    return not any(_acts(programs, path) for path in beside)


def _acts(programs: Programs, path: str) -> bool:
    """Whether loading a file calls anything but a library's functions."""
    if programs.outline(path).has_main_guard or not path.endswith(".py"):
        return True
    try:
        body = programs.project.load(path).tree.body
    except SourceError:
        return True
    nodes = [
        n for s in body if not isinstance(s, ast.FunctionDef | ast.ClassDef) for n in ast.walk(s)
    ]
    imported = {(n.asname or n.name).split(".")[0] for n in nodes if isinstance(n, ast.alias)}
    callees = [ast.unparse(n.func).split(".") for n in nodes if isinstance(n, ast.Call)]
    return any(names[0] not in imported or names[-1] in ("run", "eval") for names in callees)
