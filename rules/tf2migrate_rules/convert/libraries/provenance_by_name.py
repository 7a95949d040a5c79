"""Where the numbers in an expression may come from, in a program that was not analysed.

Every binding of a name counts, wherever it stands in its scope. Attributes and functions are
matched by their names alone.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tf2migrate.rule import Program, Value
from tf2migrate_rules.convert.libraries.provenance import DEEPEST, Indices, Provenance, Step

_SCOPES = (ast.FunctionDef, ast.Lambda, ast.Module)
_RUNS = {"run", "eval", "predict", "predict_on_batch"}


@dataclass(frozen=True)
class Fetched(Value):
    """An array that a session or a model gave."""


class ProvenanceByName(Provenance):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.parents: dict[ast.AST, ast.AST] = {}
        self._bindings: dict[str, list[ast.AST]] = defaultdict(list)  # Attributes start with ".".
        self._functions: dict[str, list[ast.FunctionDef]] = defaultdict(list)
        self._calls: dict[str, list[ast.Call]] = defaultdict(list)
        self._results: dict[ast.AST, list[ast.expr]] = defaultdict(list)
        self._items: dict[str, list[ast.expr]] = defaultdict(list)
        self._scopes: dict[ast.AST, ast.AST] = {}
        for editor in program.editors.values():
            self.parents |= editor.parents
        for node, parent in self.parents.items():
            if type(node) is ast.Name or type(node) is ast.Attribute:
                if type(node.ctx) is ast.Store:
                    self._bindings[_key(node)].append(node)
                elif type(parent) is ast.Call and parent.func is node:
                    self._calls[_key(node).lstrip(".")].append(parent)
            elif type(node) is ast.Constant and type(node.value) is str:
                self._items[node.value] += self._kept_under(node, parent)
            elif type(node) is ast.arg:
                self._bindings[node.arg].append(node)
            elif type(node) is ast.FunctionDef:
                self._functions[self._called_as(node)].append(node)
            elif type(node) is ast.Return and node.value:
                self._results[self._scope(node)].append(node.value)

    def _kept_under(self, key: ast.Constant, parent: ast.AST) -> list[ast.expr]:
        if isinstance(parent, ast.Dict) and key in parent.keys:
            return [parent.values[parent.keys.index(key)]]
        user = self.parents.get(parent)
        return [user.value] if isinstance(user, ast.Assign) and parent in user.targets else []

    def _called_as(self, function: ast.FunctionDef) -> str:
        is_constructor = function.name == "__init__"
        return getattr(self.parents[function], "name", "") if is_constructor else function.name

    def _scope(self, node: ast.AST) -> ast.AST:
        if node not in self._scopes:
            parent = self.parents[node]
            self._scopes[node] = parent if isinstance(parent, _SCOPES) else self._scope(parent)
        return self._scopes[node]

    def bindings(self, node: ast.Name | ast.Attribute) -> list[ast.AST]:
        """Those of the nearest scope that has any; else those of any module."""
        every = self._bindings.get(_key(node), [])
        scope: ast.AST = node
        if isinstance(node, ast.Attribute):
            return every
        while not isinstance(scope, ast.Module):
            scope = self._scope(scope)
            if own := [binding for binding in every if self._scope(binding) is scope]:
                return own
        return [binding for binding in every if isinstance(self._scope(binding), ast.Module)]

    def added_to(self, made: ast.List) -> Iterator[ast.expr]:
        """What is appended to a list, under the name that it is assigned to."""
        names = {_key(target) for target in self._targets(made)}
        for call in self._calls["append"] if names else ():
            owner = getattr(call.func, "value", None)
            if isinstance(owner, ast.Name | ast.Attribute) and _key(owner) in names and call.args:
                if not {*self.bindings(owner)}.isdisjoint(self._targets(made)):
                    yield call.args[0]

    def _targets(self, value: ast.expr) -> list[ast.expr]:
        parent = self.parents[value]
        if isinstance(parent, ast.Tuple):
            rows = [getattr(target, "elts", []) for target in self._targets(parent)]
            return [row[parent.elts.index(value)] for row in rows if len(row) == len(parent.elts)]
        return parent.targets if isinstance(parent, ast.Assign) else []

    def _earlier(self, node: ast.AST, indices: Indices) -> Iterator[Step]:
        match node:
            case ast.Name() | ast.Attribute():
                for binding in self.bindings(node):
                    yield from self._bound_to(binding, indices)
            case ast.Call(ast.Attribute(owner, name)) if name in _RUNS and (
                name not in self._functions or "sess" in _key(owner).lower()
            ):
                yield Fetched(), ()
            case ast.Call(ast.Name() | ast.Attribute() as callee):
                functions = self._functions.get(_key(callee).lstrip("."), ())
                yield from ((value, indices) for f in functions for value in self._results[f])
                yield from () if functions else self._within(node, indices)
            case _:
                yield from self._within(node, indices)

    def _stored_as(self, item: ast.Subscript) -> Iterator[ast.expr]:
        """What a dict of the same name, or else any, gets under the same word."""
        word = getattr(item.slice, "value", None)
        stored, text = self._items.get(word, []) if isinstance(word, str) else [], ast.unparse(item)
        own = [value for value in stored if text in map(ast.unparse, self._targets(value))]
        return iter(own or stored)

    def _bound_to(self, binding: ast.AST, indices: Indices) -> Iterator[Step]:
        parent = self.parents[binding]
        if isinstance(binding, ast.arg):
            given: list[ast.AST] = [*self._arguments(binding)]
            yield from ((value, indices) for value in given or [binding])
        elif isinstance(parent, ast.Assign | ast.AugAssign):
            yield parent.value if isinstance(parent, ast.Assign) else parent, indices
        elif isinstance(parent, ast.Tuple | ast.List) and len(indices) < DEEPEST:
            yield from self._bound_to(parent, (parent.elts.index(binding), *indices))  # type: ignore[arg-type]
        else:
            yield parent, ()

    def _arguments(self, parameter: ast.arg) -> Iterator[ast.expr]:
        function = self._scope(parameter)
        if not isinstance(function, ast.FunctionDef):
            return
        positional = function.args.args[isinstance(self.parents[function], ast.ClassDef) :]
        for call in self._calls.get(self._called_as(function), ()):
            given = {name.arg: value for name, value in zip(positional, call.args, strict=False)}
            given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
            if parameter.arg in given:
                yield given[parameter.arg]


def _key(node: ast.AST) -> str:
    return f".{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "")
