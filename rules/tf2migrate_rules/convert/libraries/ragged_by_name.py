"""Where no analysis shows the shapes, wraps the lists that numpy may reject as ragged.

The wrapper looks at run time. A later conversion takes it out, and makes its own rewrites.
"""

import ast
import re

from tf2migrate.rule import Program
from tf2migrate_rules.convert.libraries import ragged_arrays
from tf2migrate_rules.convert.libraries.library_uses import Uses
from tf2migrate_rules.convert.libraries.provenance import Origin
from tf2migrate_rules.convert.libraries.provenance_by_name import Fetched, ProvenanceByName

_GIVES_ARRAY = re.compile(
    r"^(np|numpy|Image|cv2|pd)\."
    r"|(range|todense|toarray|astype|imread|dense_array|_by_columns|\bfind)$"
)
_FIRST_TAKES_ROWS = "array asarray shape permutation choice unique transpose array_split delete"


def _has_fixed_shape(origin: Origin) -> bool:
    if not isinstance(origin, ast.Call):
        return isinstance(origin, ast.Constant | Fetched)
    name = ast.unparse(origin.func).rpartition(")")[2]
    is_sized = any("len(" in ast.unparse(given) for given in origin.args)
    return bool(ragged_arrays.EVEN.search(name)) and not is_sized


class _Rows:
    def __init__(self, provenance: ProvenanceByName) -> None:
        self.provenance = provenance

    def may_differ(self, rows: ast.expr) -> bool:
        """Whether this may be a list whose items have different shapes."""
        return any(map(self._may_differ, self.provenance.of(rows)))

    def mixes_results(self, rows: ast.expr) -> bool:
        """Whether this may be a list of results, and of numbers that were not fetched."""
        for made in (origin for origin in self.provenance.of(rows) if type(origin) is ast.List):
            items = (*made.elts, *self.provenance.added_to(made))
            origins = set[Origin]().union(*map(self.provenance.of, items))
            if Fetched() in origins and len(origins) > 1:
                return True
        return False

    def _may_differ(self, origin: Origin) -> bool:
        match origin:
            case Fetched() | ast.Constant() | ast.Compare() | ast.Attribute(attr="A"):
                return False
            case ast.List(items) | ast.Tuple(items):
                added = self.provenance.added_to(origin) if isinstance(origin, ast.List) else ()
                items = [*items, *added]
                lengths = {len(i.elts) for i in items if isinstance(i, ast.List | ast.Tuple)}
                return not items or len(lengths) > 1 or not all(map(self._is_even, items))
            case ast.ListComp(item):
                return not self._is_even(item)
            case ast.Call(callee):
                name = ast.unparse(callee)
                return not _GIVES_ARRAY.search(name) and not ragged_arrays.EVEN.search(name)
        return True

    def _is_even(self, item: ast.expr) -> bool:
        """Whether an item is a number, or has a shape that the program chose."""
        if isinstance(item, ast.List | ast.Tuple):
            return bool(item.elts) and all(map(self._is_literal, item.elts))
        return all(map(_has_fixed_shape, self.provenance.of(item)))

    def _is_literal(self, item: ast.expr) -> bool:
        return not any(isinstance(node, ast.Name) for node in ast.walk(item))


@ragged_arrays.rule.check
def rows(program: Program) -> None:
    uses = Uses(program)
    if program.trace.actions or not isinstance(names := uses.index.provenance, ProvenanceByName):
        return
    judge, found = _Rows(names), {}
    takers = [(use, 0) for use in uses.functions("numpy", *_FIRST_TAKES_ROWS.split())]
    for use, place in (*takers, *((use, 1) for use in uses.functions("numpy", "save"))):
        has_type = "dtype" in use.keywords or (use.name.endswith("array") and len(use.args) > 1)
        for given in use.args[place : place + 1] if not has_type else ():
            if not isinstance(given, ast.Starred | ast.GeneratorExp) and judge.may_differ(given):
                found[given] = use
    for use in uses.functions("numpy", "array", "asarray", *ragged_arrays.ARRANGING):
        found |= {given: use for given in use.args[:1] if judge.mixes_results(given)}
    for given, use in found.items():
        use.wrap(given, "support.as_rows({})")
