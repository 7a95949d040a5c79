"""Finds a project's entries, and the files that each may import, without running the analysis."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from tf2migrate.analysis.finder import ModuleFinder, is_import_call, is_support_module
from tf2migrate.source import Project, SourceError

_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+([.\w]+)[ \t]+)?import[ \t]+(\([^)]*\)|(?:\\\n|[^\n#;])+)", re.M
)
_TENSORFLOW = re.compile(
    r"(?:^|[;:])[ \t]*(?:import[^\n#]*|from[ \t]+)\b(tensorflow|keras)\b", re.M
)
_MAIN_GUARD = re.compile(r"^if\b.*__name__.*__main__|^if\b.*__main__.*__name__", re.M)
_PART_OF_MODEL = re.compile(r"placeholder\(|sess(ion)?\.run\(|\.minimize\(|gradients\(")
_LARGEST_GROUP = 16  # The plan for more entries is usually refused for one of them.


class Import(NamedTuple):
    dotted: str
    level: int  # The number of leading dots.
    binds_packages: bool  # `import a.b` gives access to all of `a`; `from a.b import c` does not.


@dataclass(frozen=True)
class Outline:
    """What a file's text says about its place in a program."""

    imports: tuple[Import, ...]
    uses_tensorflow: bool
    has_main_guard: bool
    edits_path: bool
    computes_imports: bool
    loads_graph: bool
    has_model: bool


def _outline(text: str) -> Outline:
    imports = []
    for module, listed in _IMPORT.findall(text):
        parts = map(str.split, re.sub(r"#.*|[()\\]", " ", listed).split(","))
        level = len(module) - len(module.lstrip("."))
        prefix = f"{module[level:]}." if module[level:] else ""
        for name, *alias in filter(None, parts):
            imports.append(
                Import((prefix + name).removesuffix(".*"), level, not module and not alias)
            )
    return Outline(
        tuple(imports),
        bool(_TENSORFLOW.search(text)),
        bool(_MAIN_GUARD.search(text)),
        "sys.path" in text,
        "__import__" in text or "import_module" in text,
        "import_meta_graph" in text,
        bool(_PART_OF_MODEL.search(text)),
    )


class Programs:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._outlines: dict[str, Outline] = {}
        self._files: dict[str, tuple[str, ...]] = {}
        self._imported: dict[object, list[str]] = {}
        self._finder = ModuleFinder(project)
        self.unreadable: dict[str, SourceError] = {}

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            try:
                text = self.project.text_of(path)
            except SourceError as error:
                self.unreadable[path], text = error, ""
            self._outlines[path] = _outline(text)
        return self._outlines[path]

    def finder(self, entry: str) -> ModuleFinder:
        return self._finder.for_entry(entry)

    def files(self, entry: str) -> tuple[str, ...]:
        """The entry, and the project files that it may import on any path."""
        if entry not in self._files:
            self._files[entry] = tuple(self._reached(entry, in_passing=True))
        return self._files[entry]

    def _reached(self, entry: str, in_passing: bool) -> Iterator[str]:
        finder, found, anywhere = self.finder(entry), {entry}, False
        waiting = [entry]
        yield entry
        while waiting:
            anywhere |= self.outline(importer := waiting.pop()).edits_path
            for path in self.files_imported_by(importer, finder, anywhere, in_passing):
                if path not in found:
                    found.add(path)
                    waiting.append(path)
                    yield path

    def files_imported_by(
        self, importer: str, finder: ModuleFinder, anywhere: bool = True, in_passing: bool = True
    ) -> list[str]:
        """`in_passing` includes the packages that only run on the way to what is imported."""
        key = (importer, *finder.roots, anywhere, in_passing)
        if key not in self._imported:
            files = []
            for each in (*self.outline(importer).imports, *self._computed(importer, finder)):
                along = list(finder.files_along(each.dotted, each.level, importer, anywhere))
                files += along if in_passing or each.binds_packages else along[-1:]
            self._imported[key] = files
        return self._imported[key]

    def _computed(self, path: str, finder: ModuleFinder) -> list[Import]:
        if not self.outline(path).computes_imports:
            return []
        try:
            tree = self.project.load(path).tree
        except SourceError:
            return []  # Reported when the program is analysed.
        calls = [n for n in ast.walk(tree) if isinstance(n, ast.Call) and is_import_call(n)]
        return [Import(name, 0, True) for call in calls for name in finder.candidates(call, tree)]

    def uses_tensorflow(self, entry: str) -> bool:
        reached = self._reached(entry, in_passing=False)
        return any(self.outline(path).uses_tensorflow for path in reached)

    def imports_script(self, entries: list[str]) -> bool:
        """Whether they import another file that is a program too."""
        others = {path for entry in entries for path in self.files(entry)} - {*entries}
        return any(self.outline(p).has_main_guard and self.uses_tensorflow(p) for p in others)

    def on_one_model(self, entries: list[str]) -> list[list[str]]:
        """The small groups that share a model's module, whose form depends on all of them."""
        paths = {path for entry in entries for path in self.files(entry)[1:]}
        groups = self.clusters(entries, {p for p in paths if self.outline(p).uses_tensorflow})
        return [g for g in groups if len(g) <= _LARGEST_GROUP and self.share_model(g)]

    def share_model(self, entries: list[str]) -> bool:
        users = Counter(path for entry in entries for path in self.files(entry))
        return any(count > 1 and self.outline(path).has_model for path, count in users.items())

    @cached_property
    def entries(self) -> list[str]:
        """The files that use TensorFlow and that nothing imports, or that can run as scripts."""
        paths = [p for p in self.project.paths if not is_support_module(PurePosixPath(p).stem)]
        imported = {file for path in paths for file in self.files(path)[1:]}
        paths = [p for p in paths if self.uses_tensorflow(p) or p in self.unreadable]
        found = [p for p in paths if p not in imported or self.outline(p).has_main_guard]
        covered = {file for path in found for file in self.files(path)}
        for path in paths:  # Modules that only import one another, or are only imported in passing.
            if path not in covered:
                found.append(path)
                covered.update(self.files(path))
        return sorted(found)

    def clusters(self, entries: list[str], among: Container[str] | None = None) -> list[list[str]]:
        """The entries, grouped by the modules that they share, or by those `among` some."""
        leader = {entry: entry for entry in entries}

        def find(entry: str) -> str:
            while leader[entry] != entry:
                leader[entry] = leader[leader[entry]]
                entry = leader[entry]
            return entry

        first_user: dict[str, str] = {}
        for entry in entries:
            for path in self.files(entry):
                if among is None or path in among:
                    leader[find(entry)] = find(first_user.setdefault(path, entry))
        clusters: dict[str, list[str]] = {}
        for entry in entries:
            clusters.setdefault(find(entry), []).append(entry)
        return list(clusters.values())
