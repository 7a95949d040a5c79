"""Where no analysis shows the shapes, wraps what numpy 2 may reject. The wrappers look at run time.

A later conversion takes them out again, and makes its own rewrites.
"""

import ast
import re

from tf2migrate.rule import Program
from tf2migrate_rules.convert.libraries import one_element_arrays, ragged_arrays
from tf2migrate_rules.convert.libraries.library_uses import Uses, files_of
from tf2migrate_rules.convert.libraries.provenance import Origin
from tf2migrate_rules.convert.libraries.provenance_by_name import Fetched, ProvenanceByName

_NUMERIC_ARRAY = re.compile(r"(np|numpy)\.(zeros|ones|empty|full|ndarray)(_like)?")
_TO_SCALAR = re.compile(r".*\.(reduce_\w+|l2_loss|losses\.\w+|\w*global_step|global_norm)")
_GIVES_ARRAY = re.compile(
    r"^(np|numpy|Image|cv2|pd)\.|(range|todense|toarray|astype|imread|dense_array|_by_columns)$"
)
_FIRST_TAKES_ROWS = "array asarray shape permutation choice unique transpose array_split delete"


def _is_scalar(origin: Origin) -> bool:
    if not isinstance(origin, ast.Call):
        return isinstance(origin, ast.Constant)
    given = {keyword.arg or "" for keyword in origin.keywords}
    name = ast.unparse(origin.func)
    if name.endswith(".Variable"):
        return bool(origin.args) and isinstance(origin.args[0], ast.Constant)
    has_axis = "reduce_" in name and len(origin.args) > 1
    return bool(_TO_SCALAR.fullmatch(name)) and not has_axis and given <= {"name", "input_tensor"}


def _may_have_axis(node: ast.expr, provenance: ProvenanceByName) -> bool:
    return any(
        origin.is_part or not all(map(_is_scalar, provenance.of(origin.expression)))
        for origin in provenance.of(node)
        if isinstance(origin, Fetched)
    )


def _is_numeric_array(origin: Origin) -> bool:
    if not isinstance(origin, ast.Call) or "object" in ast.unparse(origin):
        return False
    return bool(_NUMERIC_ARRAY.fullmatch(ast.unparse(origin.func)))


@one_element_arrays.rule.check
def fetched_numbers(program: Program) -> None:
    uses = Uses(program)
    if program.trace.actions or not isinstance(found := uses.index.provenance, ProvenanceByName):
        return
    numbers = [
        (frame, number)
        for frame, editor in files_of(program)
        for node in editor.parents
        if type(node) is ast.Call or type(node) is ast.BinOp
        for number in one_element_arrays.used_as_numbers(node)
    ]
    for use in uses.item_writes():
        statement = use.editor.parents[use.parent]
        if isinstance(statement, ast.Assign | ast.AugAssign) and ":" not in ast.unparse(use.parent):
            if all(map(_is_numeric_array, found.of(use.node))):
                numbers.append((use.frame, statement.value))
    for frame, number in numbers:
        if _may_have_axis(number, found):
            editor = program.editor(frame)
            editor.wrap(number, editor.code("support.as_number({})"))
            program.report(frame, number, program.rule.message)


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

    def _may_differ(self, origin: Origin) -> bool:
        match origin:
            case Fetched() | ast.Constant() | ast.Compare():
                return False
            case ast.List(items) | ast.Tuple(items):
                added = self.provenance.added_to(origin) if isinstance(origin, ast.List) else ()
                items = [*items, *added]
                return not items or not all(map(self._is_even, items))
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
    if program.trace.actions or not isinstance(found := uses.index.provenance, ProvenanceByName):
        return
    judge = _Rows(found)
    takers = [(use, 0) for use in uses.functions("numpy", *_FIRST_TAKES_ROWS.split())]
    for use, place in (*takers, *((use, 1) for use in uses.functions("numpy", "save"))):
        has_type = "dtype" in use.keywords or (use.name.endswith("array") and len(use.args) > 1)
        for given in use.args[place : place + 1] if not has_type else ():
            if not isinstance(given, ast.Starred | ast.GeneratorExp) and judge.may_differ(given):
                use.wrap(given, "support.as_rows({})")
