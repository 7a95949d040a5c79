"""Tells the expressions that may give an array where their author sees a number."""

import ast
import re
from collections.abc import Iterator

from tf2migrate.rule import (
    Node,
    is_path,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.libraries.library_uses import Uses
from tf2migrate_rules.convert.libraries.provenance import Origin
from tf2migrate_rules.convert.libraries.scalars import is_scalar

_NUMPY = re.compile(r"(np|numpy)\.(random\.(?P<draw>\w+)|argmax|argmin|max|min|sum|mean)")


PLACE_OF_SIZE = {
    **dict.fromkeys(("rand", "randn", "random", "random_sample", "standard_normal"), 0),
    **dict.fromkeys(("choice", "poisson", "exponential"), 1),
    **dict.fromkeys(("randint", "uniform", "normal", "binomial", "beta", "gamma"), 2),
}


_KEEPING = re.compile(
    r"(np|numpy)\.(around|ceil|clip|cos|floor|maximum|minimum|power|round|searchsorted|sin|tanh)"
)


_SHAPING = re.compile(r"(np|numpy)\.(zeros|ones|empty|full|random\.\w+)|.*\.reshape", re.S)


_SHAPES = ("shape", "size", "newshape")


def keeps_axis(node: Origin) -> bool:
    """Whether numpy makes an array here that may well have one element."""
    if not isinstance(node, ast.Call) or not (name := _NUMPY.fullmatch(ast.unparse(node.func))):
        return False
    given = {keyword.arg: ast.unparse(keyword.value) for keyword in node.keywords}
    if not name["draw"]:
        return len(node.args) > 1 or "axis" in given
    place = PLACE_OF_SIZE.get(name["draw"], len(node.args))
    size = given.get("size", "".join(map(ast.unparse, node.args[place : place + 1])))
    return size in ("1", "[1]", "(1,)")


def _sizes(origin: Origin) -> list[ast.expr]:
    """The shape that a call of numpy gives its result, where that is written out."""
    if not isinstance(origin, ast.Call) or not _SHAPING.fullmatch(
        callee := ast.unparse(origin.func)
    ):
        return []
    named = [keyword.value for keyword in origin.keywords if keyword.arg in _SHAPES]
    listed = [a for a in (*named, *origin.args[:3]) if isinstance(a, ast.Tuple | ast.List)]
    is_spread = callee.endswith(("rand", "randn", "reshape")) and not callee.startswith("np.re")
    return listed[0].elts if listed else origin.args * is_spread


def indexed(item: ast.expr) -> tuple[ast.expr, list[ast.expr]]:
    """The array in `a[i][j, k]`, and the three indices."""
    indices: list[ast.expr] = []
    while isinstance(item, ast.Subscript):
        indices[:0] = getattr(item.slice, "elts", [item.slice])
        item = item.value
    return item, indices


def _is_row(uses: Uses, number: ast.expr) -> bool:
    """Whether it may come from an array that was given fewer indices than it has axes."""
    for item in uses.index.provenance.items_in(number):
        array, indices = indexed(item)
        if any(isinstance(index, ast.Slice) for index in indices):
            continue
        for origin in uses.origins(array):
            rest = _sizes(origin)[len(indices) :]
            if rest and all(getattr(size, "value", 1) == 1 or is_path(size) for size in rest):
                return True
    return False


def may_be_array(uses: Uses, number: ast.expr, depth: int = 3) -> bool:
    origins = uses.origins(number)
    calls = (origin for origin in origins if depth and isinstance(origin, ast.Call))
    operands = (a for c in calls if _KEEPING.fullmatch(ast.unparse(c.func)) for a in c.args)
    return (
        any(map(keeps_axis, origins))
        or any(may_be_array(uses, operand, depth - 1) for operand in operands)
        or _is_row(uses, number)
        or not all(map(is_scalar, fetches_behind(uses, number)))
    )


def fetches_behind(uses: Uses, number: ast.expr) -> Iterator[Node]:
    if isinstance(number, ast.BinOp | ast.UnaryOp | ast.IfExp | ast.BoolOp):
        for part in ast.iter_child_nodes(number):
            if isinstance(part, ast.expr) and part is not getattr(number, "test", None):
                yield from fetches_behind(uses, part)
        return
    fetches = set(uses.program.trace.facts.fetched_at.get(number, ()))
    for read in uses.index.provenance.reads[number] if is_path(number) else ():
        fetches.update(*(getattr(option, "fetched", ()) for option in options(read.value)))
    yield from (node for fetch in fetches for node in nodes_in(fetch))
