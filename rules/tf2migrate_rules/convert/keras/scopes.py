"""Python's scopes: which variable a name stands for, wherever it is written."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Cell = tuple[ast.AST | None, str]  # A scope's variable, or with no scope an attribute.


class Scopes:
    def __init__(self, trees: Iterable[ast.Module]) -> None:
        self.scopes: dict[ast.AST, ast.AST] = {}  # Node: the function, class or module it is in.
        self.bound: dict[ast.AST, set[str]] = defaultdict(set)
        for tree in trees:
            self._index(tree)

    def _index(self, tree: ast.Module) -> None:
        waiting: list[tuple[ast.AST, ast.AST]] = [(node, tree) for node in reversed(tree.body)]
        outer: list[tuple[ast.AST, list[str]]] = []
        while waiting:
            node, scope = waiting.pop()
            if isinstance(node, ast.expr_context | ast.operator):
                continue
            self.scopes[node] = scope
            match node:
                case ast.Name(name, ast.Store()) | ast.arg(name):
                    self.bound[scope].add(name)
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                    self.bound[scope].add(name)
                case ast.alias():
                    self.bound[scope].add(bound_name(node))
                case ast.Global(names) | ast.Nonlocal(names):
                    outer.append((scope, names))
                    self.bound[tree].update(names if isinstance(node, ast.Global) else ())
            inner = node if isinstance(node, Definition | ast.ClassDef) else scope
            waiting += [(child, inner) for child in reversed([*ast.iter_child_nodes(node)])]
        for scope, names in outer:
            self.bound[scope].difference_update(() if scope is tree else names)

    def enclosing(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.scopes:
            yield (node := self.scopes[node])

    def cell_of(self, node: ast.AST, name: str) -> Cell:
        own = scope = self.scopes[node]
        while scope in self.scopes:
            if name in self.bound[scope] and (scope is own or not isinstance(scope, ast.ClassDef)):
                break
            scope = self.scopes[scope]
        return self._attribute_if_of_class(scope, name)

    @staticmethod
    def _attribute_if_of_class(scope: ast.AST, name: str) -> Cell:
        return None if isinstance(scope, ast.ClassDef) else scope, name


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
