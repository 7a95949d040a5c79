"""Tells the expressions that surely hold floats, and those that surely hold no NaN."""

import ast
import re

from tf2migrate.rule import Node
from tf2migrate_rules.convert.libraries.library_uses import Use, called_name
from tf2migrate_rules.convert.libraries.provenance import Origin
from tf2migrate_rules.convert.python2.evidence import rounds_quotients

_FLOATS = re.compile(
    r"float\w*|double|sqrt|exp|log\d*|sin|cos|tanh?|mean|std|norm|linspace|time|rand|randn|random"
    r"|uniform|normal|floor|ceil|rint|sigmoid|softmax"
)
_WITHOUT_NAN = re.compile(
    r"u?int\d*|str|bool|len|a?range|arg(max|min|sort|where)|(flat)?nonzero|randint|permutation"
    r"|digitize|searchsorted|bincount|dropna|nan_to_num|split|listdir"
)
_KEEPING = re.compile(
    r"array|asarray|list|copy|flatten|ravel|reshape|squeeze|concatenate|[hv]stack"
)
_DEEPEST = 5


def _type_given(call: ast.Call) -> str:
    """The last word of the type that a call asks for."""
    given = [keyword.value for keyword in call.keywords if keyword.arg == "dtype"]
    given += call.args[:1] if called_name(call) == "astype" else []
    return ast.unparse(given[0]).strip("'").rpartition(".")[2] if given else ""


def _parts(use: Use, source: Origin) -> list[ast.expr]:
    """What has the same kind of items, if the source only picks or arranges them."""
    match source:
        case ast.List(items) | ast.Tuple(items):
            return items
        case ast.ListComp(item) | ast.Subscript(item):
            return [item]
        case ast.Call(callee, given) if _KEEPING.fullmatch(called_name(source)):
            is_method = isinstance(callee, ast.Attribute) and not use.uses.dotted(use.frame, callee)
            return [getattr(callee, "value", callee)] if is_method else given[:1]
    return []


def _surely(use: Use, node: ast.expr, floats: bool, depth: int) -> bool:
    def holds(part: ast.expr) -> bool:
        return _surely(use, part, floats, depth - 1)

    def gives(source: Origin) -> bool:
        names = _FLOATS if floats else _WITHOUT_NAN
        match source:
            case ast.Constant(value):
                return isinstance(value, float) or not floats
            case ast.BinOp(left, op, right) | ast.AugAssign(left, op, right):
                if not floats:
                    return not isinstance(op, ast.Div) and holds(left) and holds(right)
                is_true = type(op) is ast.Div and not rounds_quotients(use.uses.program, use.frame)
                return is_true or holds(right) or holds(left)
            case ast.Compare():
                return not floats
            case Node():
                return bool(names.fullmatch(source.symbol.rpartition(".")[2]))
            case ast.Call() if names.fullmatch(_type_given(source) or called_name(source)):
                return True
            case ast.Call() if _type_given(source):
                return False
        return bool(parts := _parts(use, source)) and all(map(holds, parts))

    sources = use.uses.index.provenance.sources(node) if depth else ()
    return bool(sources) and all(gives(source) for source, _ in sources)


def is_float(use: Use, node: ast.expr) -> bool:
    return _surely(use, node, True, _DEEPEST)


def lacks_nan(use: Use, node: ast.expr) -> bool:
    return _surely(use, node, False, _DEEPEST)
