"""The parameters of the support file's functions, for binding the arguments of calls to them."""

import ast
from functools import cache

from tf2migrate.emit.support_parts import bound_names, decorators, definition_of, lineage


@cache
def support_parameters(name: str) -> list[str] | None:
    """The parameters of a function, class or dotted method; None if it is not one of those."""
    first, *attributes = name.split(".")
    node, is_instance = definition_of(first)
    for attribute in attributes:
        node, is_instance = _member(node, attribute), False
    if isinstance(node, ast.FunctionDef):
        takes_self = bool(attributes) and "staticmethod" not in decorators(node)
        return None if "property" in decorators(node) else _names(node.args)[takes_self:]
    if not isinstance(node, ast.ClassDef) or is_instance:
        return None
    method = _member(node, "__init__") or _member(node, "__new__")
    return _names(method.args)[1:] if isinstance(method, ast.FunctionDef) else _fields(node)


def _member(node: ast.stmt | None, name: str) -> ast.stmt | None:
    members = (statement for owner in lineage(node) for statement in owner.body)
    return next((statement for statement in members if name in bound_names(statement)), None)


def _names(given: ast.arguments) -> list[str]:
    names = [each.arg for each in (*given.posonlyargs, *given.args)]
    names += [f"*{given.vararg.arg}"] if given.vararg else ["*"] * bool(given.kwonlyargs)
    names += (each.arg for each in given.kwonlyargs)
    return [*names, f"**{given.kwarg.arg}"] if given.kwarg else names


def _fields(node: ast.ClassDef) -> list[str] | None:
    """The parameters of a class that has no constructor in the support package."""
    classes = lineage(node)
    outside = {ast.unparse(b) for c in classes for b in c.bases} - {c.name for c in classes}
    if "dataclass" not in decorators(node) and not any("NamedTuple" in b for b in outside):
        return None if outside else []
    members = (statement for owner in reversed(classes) for statement in owner.body)
    return [ast.unparse(each.target) for each in members if isinstance(each, ast.AnnAssign)]
