"""What a single file needs from the folder that it is in, which may hold much else."""

import ast
import itertools
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tf2migrate.source.errors import SourceError
from tf2migrate.source.project import Project


def files_needed(project: Project, modules: Iterable[str]) -> list[str]:
    """The modules, the local ones that they import, and the files that their strings name."""
    waiting, visited, data = list(modules), set(), set[str]()
    while waiting:
        if (module := waiting.pop()) in visited or not project.exists(module):
            continue
        visited.add(module)
        with suppress(SourceError):
            for node in project.load(module).parents:
                if isinstance(node, ast.Import | ast.ImportFrom):
                    waiting += _imported_paths(node, module)
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    data.update(_named_paths(node.value))
    return sorted(visited.union(filter(project.exists, data)))


def _imported_paths(node: ast.Import | ast.ImportFrom, importer: str) -> Iterator[str]:
    level, module = getattr(node, "level", 0), getattr(node, "module", None)
    # An absolute import is looked for at the root, and beside the importer.
    starts = [importer.split("/")[:-level]] if level else [[], importer.split("/")[:-1]]
    for start, alias in itertools.product(starts, node.names):
        parts = start + (module.split(".") if module else []) + alias.name.split(".")
        for length in range(1, len(parts) + 1):
            yield from ("/".join(parts[:length]) + ending for ending in (".py", "/__init__.py"))


def _named_paths(text: str) -> Iterator[str]:
    if len(text) < 256 and text.isprintable():
        # Of "data/%s.csv" or "data/*.png", the folder is what can be known.
        pattern_start = min((text.find(c) for c in "%{*" if c in text), default=None)
        path = text if pattern_start is None else posixpath.dirname(text[:pattern_start])
        if (path := posixpath.normpath(path)) != ".":
            yield path
