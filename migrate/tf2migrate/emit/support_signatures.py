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
        return None if "property" in decorators(node) else _signature(node)[takes_self:]
    if not isinstance(node, ast.ClassDef):
        return None
    for special in ("__call__",) if is_instance else ("__init__", "__new__"):
        if isinstance(method := _member(node, special), ast.FunctionDef):
            return _signature(method)[1:]
    return None if is_instance else _fields(node)


def _member(node: ast.stmt | None, name: str) -> ast.stmt | None:
    for owner in lineage(node):
        for statement in owner.body:
            if name in bound_names(statement):
                match statement:
                    case ast.Assign(value=ast.Name(id=other)) if other != name:
                        return _member(owner, other) or definition_of(other)[0]
                return statement
    return None


def _parameter(name: str, default: ast.expr | None) -> str:
    return f"{name}={ast.unparse(default)}" if default else name


def _signature(node: ast.FunctionDef) -> list[str]:
    args = node.args
    positional = [*args.posonlyargs, *args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + [*args.defaults]
    texts = [_parameter(a.arg, d) for a, d in zip(positional, defaults, strict=True)]
    if args.vararg or args.kwonlyargs:
        texts.append("*" + (args.vararg.arg if args.vararg else ""))
    texts += [_parameter(a.arg, d) for a, d in zip(args.kwonlyargs, args.kw_defaults, strict=True)]
    return [*texts, "**" + args.kwarg.arg] if args.kwarg else texts


def _fields(node: ast.ClassDef) -> list[str] | None:
    """The parameters of a class that has no constructor in the support package."""
    classes = lineage(node)
    outside = {ast.unparse(b) for c in classes for b in c.bases} - {c.name for c in classes}
    if "dataclass" not in decorators(node) and not any("NamedTuple" in b for b in outside):
        return None if outside else []
    return [
        _parameter(ast.unparse(statement.target), statement.value)
        for owner in reversed(classes)
        for statement in owner.body
        if isinstance(statement, ast.AnnAssign)
    ]
