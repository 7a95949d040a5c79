"""Picks the definitions of parts/ and support/ that some code needs, and puts them in order."""

import ast
import functools
from collections.abc import Iterable
from pathlib import Path

from tf2migrate.emit.support_parts import SUPPORT, Import, Library, Part, global_names

# The first library that defines a name gives it.
_PARTS = Library("tf2migrate.bridge.parts", Path(__file__).with_name("parts"))
_LIBRARIES = (_PARTS, SUPPORT)
_ALWAYS = [
    f"{_PARTS.package}.{name}" for name in ("namespaces", "graph_mode", "changed_ops", "step_order")
]
_TF = Import("tensorflow", "", "tf")


def _find(name: str) -> Part | None:
    return next(filter(None, (library.find(name) for library in _LIBRARIES)), None)


@functools.cache
def text_of(part: Part) -> str:
    """The part's source. In the bridge `tf` is TF1, so the part's `tf` becomes `_tf`."""
    if _TF not in part.imports:
        return part.text()
    lines = part.text().encode().split(b"\n")
    names = (node for node in ast.walk(ast.parse(part.text())) if isinstance(node, ast.Name))
    starts = {(node.lineno - 1, node.col_offset) for node in names if node.id == "tf"}
    for row, column in sorted(starts, reverse=True):
        lines[row] = lines[row][:column] + b"_" + lines[row][column:]
    return b"\n".join(lines).decode()


def assemble(code: Iterable[str], present: set[str]) -> tuple[list[Part], set[Import]]:
    """The parts and imports that these statements need, less the names that are present."""
    always = [part for module in _ALWAYS for part in _PARTS.parsed(module)[1]]
    waiting = [*always, *(_find(name) for line in code for name in sorted(global_names(line)))]
    needs: dict[Part, list[Part]] = {}
    imports: set[Import] = set()
    while waiting:
        part = waiting.pop()
        if part is None or part in needs or present.issuperset(part.names):
            continue
        names = global_names(text_of(part))
        own = {found for found in part.imports if found.bound in names}
        imports |= own
        others = sorted(names - {found.bound for found in own})
        needs[part] = list(filter(None, map(_find, others)))
        waiting += needs[part]
    modules: dict[str, list[str]] = {}
    for part in sorted(needs, key=lambda part: part.module):
        before = [other.module for other in needs[part] if other.module != part.module]
        modules.setdefault(part.module, []).extend(before)
    order = _in_order(modules, [*_ALWAYS, *modules])
    return sorted(needs, key=lambda part: (order.index(part.module), part.first_line)), imports


def _in_order(needs: dict[str, list[str]], wanted: list[str]) -> list[str]:
    """Each module after those that it needs, and otherwise as early as it is wanted."""
    order: dict[str, None] = {}
    for module in wanted:
        if module not in order:
            order |= dict.fromkeys([*_in_order(needs, sorted({*needs.get(module, ())})), module])
    return list(order)
