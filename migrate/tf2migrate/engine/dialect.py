"""Tells from a program's text whether `tf` means TensorFlow 1, and whether it builds a graph."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from tf2migrate.engine.catalog import Catalog
from tf2migrate.engine.mixed_versions import Use, may_reach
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
_TF2_SWITCHES = frozenset({"disable_eager_execution", "disable_v2_behavior", "set_seed"})


@dataclass(frozen=True)
class Dialect:
    bare_is_tf1: bool
    builds_graph: bool
    is_eager: bool = False
    deciding: tuple[Use, ...] = ()  # With signs of both versions, whether these run decides.

    def goes_with(self, whole: Dialect) -> bool:
        """Whether a program means the same when it is read as part of a larger one."""
        if self.builds_graph == whole.builds_graph:
            return self.bare_is_tf1 == whole.bare_is_tf1
        return self.bare_is_tf1 and not self.is_eager


def _tensorflow_names(source: SourceFile, roots: dict[str, str]) -> Iterable[tuple[str, ast.AST]]:
    parents = source.parents
    for alias in source.nodes(ast.alias):
        parent = parents[alias]
        is_member = isinstance(parent, ast.ImportFrom)
        yield (f"{getattr(parent, 'module', '')}.{alias.name}" if is_member else alias.name), alias
    for name in [name for name in source.nodes(ast.Name) if name.id in roots]:
        dotted, parent = roots[name.id], parents[name]
        while isinstance(parent, ast.Attribute):
            yield (dotted := f"{dotted}.{parent.attr}"), parent
            parent = parents[parent]


def _roots(source: SourceFile) -> dict[str, str]:
    roots = {}
    for alias in source.nodes(ast.alias):
        module = getattr(source.parents[alias], "module", None)
        dotted = f"{module}.{alias.name}" if module else alias.name
        if dotted.startswith("tensorflow"):
            plain = not module and not alias.asname
            roots[alias.asname or alias.name.partition(".")[0]] = "tensorflow" if plain else dotted
    for statement in source.tree.body if roots else ():
        match statement:
            case ast.Assign([ast.Name(name)], ast.Attribute() as value):
                root, _, rest = ast.unparse(value).partition(".")
                if root in roots and f"{roots[root]}.{rest}".endswith(("compat.v1", "compat.v2")):
                    roots[name] = f"{roots[root]}.{rest}"
    return roots


def _has_old_keyword(source: SourceFile, roots: dict[str, str], catalog: Catalog) -> bool:
    """Whether plain `tf` is called with an argument that only TF1 has, like `keep_dims`."""
    for node in source.nodes(ast.keyword):
        if type(call := source.parents[node]) is ast.Call:
            root, _, rest = ast.unparse(call.func).partition(".")
            entry = catalog.table.get(f"tf.{rest}", {}) if roots.get(root) == "tensorflow" else {}
            if node.arg in entry.get("rename", ()) or (entry and node.arg == "keep_prob"):
                return True
    return False


def _switches_eager_on(source: SourceFile) -> bool:
    """Whether the module does so without a test, under a name that only TF1 has."""
    calls = (s.value for s in source.tree.body if isinstance(s, ast.Expr))
    callees = (ast.unparse(call.func).split(".") for call in calls if isinstance(call, ast.Call))
    return any(
        parts[1:] == ["enable_eager_execution"]
        and _roots(source).get(parts[0]) in ("tensorflow", "tensorflow.contrib.eager")
        for parts in callees
    )


def detect(sources: list[SourceFile], catalog: Catalog) -> Dialect:
    roots = [_roots(source) for source in sources]
    shared = {name: dotted for own in roots for name, dotted in own.items()}
    written = [
        (name.replace("tensorflow", "tf", 1), source, node)
        for source, own in zip(sources, roots, strict=True)
        for name, node in _tensorflow_names(source, shared | own)
        if name.startswith("tensorflow.")
    ]
    names = {name for name, _, _ in written}
    lasts = {name.rpartition(".")[2] for name in names if ".keras." not in name}
    bare = {name for name in names if not name.startswith("tf.compat.")}
    gone = {n for n in bare if catalog.table.get(n, {}).get("gone") or n.startswith("tf.contrib")}
    is_tf1_eager = "tf.contrib.eager" in names or any(map(_switches_eager_on, sources))
    eager = is_tf1_eager or bool(lasts & _EAGER_NAMES)
    builds_graph = bool(lasts & _GRAPH_NAMES) and not (
        eager and not lasts & {"Session", "placeholder"}
    )
    graph_is_bare = any(name.rpartition(".")[2] in _GRAPH_NAMES for name in gone)
    is_old = bool(gone)
    if builds_graph and not graph_is_bare:
        # It builds through `compat.v1`, as code does for TF2 and did for the last TF1 releases.
        # `tf_upgrade_v2` leaves `tf.contrib` in either, so that tells nothing.
        keywords = (_has_old_keyword(source, shared, catalog) for source in sources)
        is_old = any(not name.startswith("tf.contrib") for name in gone) or any(keywords)
        # `tf_upgrade_v2` renames this too, and TF2 has no placeholders outside a `Graph`.
        is_old |= "tf.where" in bare and "placeholder" in lasts and "Graph" not in lasts
        is_old = is_old and not lasts & _TF2_SWITCHES
    is_tf1 = graph_is_bare or is_tf1_eager or (is_old and not eager)
    if is_tf1 or not builds_graph:
        return Dialect(is_tf1, builds_graph, eager)
    uses = (Use(s, node) for name, s, node in written if name in gone and "contrib" not in name)
    deciding = tuple(use for use in uses if not use.is_under_version_test())
    return Dialect(bool(deciding) and may_reach(sources, deciding), True, eager, deciding)
