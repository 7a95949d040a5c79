"""Static facts about syntax trees."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tf2migrate.source.parsing import children

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = FunctionNode | ast.ClassDef
_BINDING = _SCOPES | ast.Name | ast.alias | ast.ExceptHandler | ast.MatchAs | ast.MatchStar
_DECLARING = ast.Global | ast.Nonlocal | ast.Yield | ast.YieldFrom


@dataclass(frozen=True)
class Bindings:
    local_names: frozenset[str]
    global_names: frozenset[str]
    is_generator: bool


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes under `roots`, without the insides of nested functions and classes."""
    waiting = list(roots)
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, ast.comprehension):
            waiting += [node.iter, *node.ifs]
        elif not isinstance(node, _SCOPES):
            waiting += children(node)


def bound_names(roots: Iterable[ast.AST]) -> set[str]:
    return bound_by(own_nodes(roots))


def bound_by(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        if not isinstance(node, _BINDING):
            continue
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and node.name:
            names.add(node.name)
    return names


def parameters(function: FunctionNode) -> list[str]:
    given = function.args
    listed = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [parameter.arg for parameter in listed if parameter]


def bindings(function: FunctionNode) -> Bindings:
    body: list[ast.AST] = (
        [function.body] if isinstance(function, ast.Lambda) else list(function.body)
    )
    nodes = list(own_nodes(body))
    rare = [node for node in nodes if isinstance(node, _DECLARING)]
    declared = {name for n in rare if isinstance(n, ast.Global) for name in n.names}
    outer = {name for n in rare if isinstance(n, ast.Nonlocal) for name in n.names}
    return Bindings(
        frozenset((bound_by(nodes) | set(parameters(function))) - declared - outer),
        frozenset(declared),
        any(isinstance(node, ast.Yield | ast.YieldFrom) for node in rare),
    )


def blocks(statement: ast.AST) -> list[list[ast.stmt]]:
    """The statement lists directly inside `statement`, in source order."""
    found = [getattr(statement, "body", [])]
    found += [part.body for name in ("handlers", "cases") for part in getattr(statement, name, [])]
    found += [getattr(statement, "orelse", []), getattr(statement, "finalbody", [])]
    return [block for block in found if block and isinstance(block, list)]


def is_path(node: ast.AST) -> bool:
    """Whether `node` only looks something up, like `self.layers[0].weights`."""
    if isinstance(node, ast.Subscript):
        index = node.slice.operand if isinstance(node.slice, ast.UnaryOp) else node.slice
        return (isinstance(index, ast.Constant) or is_path(index)) and is_path(node.value)
    return is_path(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name)


def is_main_guard(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.If)
        and isinstance(node.test, ast.Compare)
        and isinstance(node.test.ops[0], ast.Eq)
        and {ast.unparse(node.test.left), ast.unparse(node.test.comparators[0])}
        == {"__name__", "'__main__'"}
    )


def tries_keywords(statement: ast.Try) -> bool:
    """Whether a handler only repeats a TensorFlow call, with an older version's keywords."""
    bodies = [statement.body, *(handler.body for handler in statement.handlers)]
    calls = [getattr(body[0], "value", None) for body in bodies if len(body) == 1]
    if len(calls) != 2 or len(bodies) != 2:
        return False
    first, second = calls
    if not isinstance(first, ast.Call) or not isinstance(second, ast.Call):
        return False
    callee = ast.unparse(first.func)
    ours, theirs = ({keyword.arg for keyword in call.keywords} for call in (first, second))
    is_op = callee.startswith("tf.") and "variable" not in callee.lower()
    return is_op and callee == ast.unparse(second.func) and bool(ours - theirs and theirs - ours)
