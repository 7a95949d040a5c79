"""Tells from a program's text whether `tf` means TensorFlow 1, and whether it builds a graph."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from tf2migrate.engine.catalog import Catalog
from tf2migrate.source import SourceFile

_GRAPH_NAMES = frozenset(
    {
        "Session",
        "InteractiveSession",
        "placeholder",
        "sparse_placeholder",
        "placeholder_with_default",
        "MonitoredTrainingSession",
        "Supervisor",
        "global_variables_initializer",
        "get_variable",
        "get_default_session",
    }
)
_EAGER_NAMES = frozenset({"GradientTape", "function", "enable_eager_execution", "Module"})


@dataclass(frozen=True)
class Dialect:
    bare_is_tf1: bool
    builds_graph: bool


def _tensorflow_names(tree: ast.Module, roots: dict[str, str]) -> Iterable[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute):
            parts, owner = [node.attr], node.value
            while isinstance(owner, ast.Attribute):
                parts.append(owner.attr)
                owner = owner.value
            if isinstance(owner, ast.Name) and owner.id in roots:
                yield ".".join([roots[owner.id], *reversed(parts)])


def _roots(tree: ast.Module) -> dict[str, str]:
    roots = {}
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            module = getattr(node, "module", None)
            dotted = f"{module}.{alias.name}" if module else alias.name
            if dotted.startswith("tensorflow"):
                plain = not module and not alias.asname
                roots[alias.asname or alias.name.partition(".")[0]] = (
                    "tensorflow" if plain else dotted
                )
    return roots


def detect(sources: list[SourceFile], catalog: Catalog) -> Dialect:
    shared = {name: dotted for source in sources for name, dotted in _roots(source.tree).items()}
    names = {
        name.replace("tensorflow", "tf", 1)
        for source in sources
        for name in _tensorflow_names(source.tree, shared | _roots(source.tree))
        if name.startswith("tensorflow.")
    }
    lasts = {name.rpartition(".")[2] for name in names if ".keras." not in name}
    bare = {name for name in names if not name.startswith("tf.compat.")}
    gone = {n for n in bare if catalog.table.get(n, {}).get("gone") or n.startswith("tf.contrib")}
    eager = bool(lasts & _EAGER_NAMES)
    builds_graph = bool(lasts & _GRAPH_NAMES) and not (
        eager and not lasts & {"Session", "placeholder"}
    )
    graph_is_bare = any(name.rpartition(".")[2] in _GRAPH_NAMES for name in gone)
    return Dialect(graph_is_bare or (bool(gone) and not eager and not builds_graph), builds_graph)
