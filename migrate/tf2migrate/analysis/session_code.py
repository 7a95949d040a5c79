"""Tells by its text alone whether code feeds, trains or runs a graph."""

import ast
from collections.abc import Callable
from functools import lru_cache

from tf2migrate.analysis.syntax import is_main_guard, own_nodes

# Where a test has one of these, its other branch could not run on the values at hand.
_ABOUT_VALUES = ("None", "isinstance(", "hasattr(", "len(", "version", "PY2", "PY3")


def is_graph_method(node: ast.AST) -> bool:
    """Whether an attribute looks like a use of a session, where no values are known."""
    if not isinstance(node, ast.Attribute):
        return False
    if node.attr.strip("_") in ("sess", "session"):
        return isinstance(node.ctx, ast.Load) and ast.unparse(node.value) == "self"
    owner = ast.unparse(node.value).lower() if node.attr in _METHODS else ""
    return bool(owner) and _METHODS[node.attr](owner)


_WITH_OTHER_EVAL = ("ast", "pd", "pandas", "args", "flags", "config", "opt", "opts")
_METHODS: dict[str, Callable[[str], bool]] = {
    "run": lambda owner: any(word in owner for word in ("sess", "init", "_op", "step")),
    "eval": lambda owner: owner.rpartition(".")[2] not in _WITH_OTHER_EVAL,
    "minimize": lambda owner: "scipy" not in owner and owner not in ("optimize", "sco", "spo"),
    "compute_gradients": lambda owner: True,
    "restore": lambda owner: "saver" in owner,
    "save": lambda owner: "saver" in owner,
}


def makes_input(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and "placeholder" in node.attr.split("_")


@lru_cache(maxsize=4096)
def is_choice_of_author(statement: ast.If) -> bool:
    """Whether another argument or constant may well turn its test the other way."""
    if is_main_guard(statement) or isinstance(statement.test, ast.Constant):
        return False
    looks_up = isinstance(statement.test, ast.Compare) and isinstance(
        statement.test.ops[0], ast.In | ast.NotIn
    )
    if looks_up and not isinstance(statement.test.comparators[0], ast.List | ast.Tuple | ast.Set):  # type: ignore[attr-defined]
        return False
    text = ast.unparse(statement.test)
    return not any(word in text for word in _ABOUT_VALUES)


def uses_session(body: list[ast.stmt], module: ast.Module) -> bool:
    """Also through a function of the same file."""
    functions = _with_sessions(module)
    callees = (getattr(node, "func", None) for node in own_nodes(body))
    names = (getattr(callee, "attr", None) or getattr(callee, "id", "") for callee in callees)
    return _is_direct(body) or not functions.isdisjoint(names)


@lru_cache(maxsize=4096)
def is_setup_code(scope: ast.AST) -> bool:
    """Whether it is a module, or a function that uses a session or sets attributes."""
    if not isinstance(scope, ast.FunctionDef):
        return isinstance(scope, ast.Module)
    targets = (node.ctx for node in own_nodes(scope.body) if isinstance(node, ast.Attribute))
    return _is_direct(scope.body) or any(isinstance(ctx, ast.Store) for ctx in targets)


def _is_direct(body: list[ast.stmt]) -> bool:
    return any(is_graph_method(n) or makes_input(n) or _opens_session(n) for n in own_nodes(body))


def _opens_session(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr in ("Session", "InteractiveSession")


@lru_cache(maxsize=64)
def _with_sessions(module: ast.Module) -> frozenset[str]:
    functions = (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef))
    return frozenset(f.name for f in functions if not f.name.endswith("__") and _is_direct(f.body))
