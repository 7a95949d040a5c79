"""Follows models, layers, optimizers and symbolic tensors through a program, without its order.

A variable may hold whatever is assigned to it anywhere. Attributes are told apart by name alone,
and a container counts as what it contains.
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from tf2migrate.rule import Editor
from tf2migrate_rules.convert.keras import table
from tf2migrate_rules.convert.keras.scopes import Cell, Definition, Scopes, bound_name
from tf2migrate_rules.convert.keras.things import (
    KERAS_MEMBERS,
    METHOD_RESULTS,
    Thing,
    is_op,
    made_by,
)


@dataclass(frozen=True)
class Instance:
    """Stands beside the `Thing`, once for each of the program's classes that the object is of."""

    definition: ast.ClassDef


# A string is an imported dotted name. A node is a definition, or one of the program's modules.
Value = Thing | Instance | str | ast.AST
Values = frozenset[Value]

_NOTHING: Values = frozenset()
_OTHER: Values = frozenset({Thing.OTHER})
_LONGEST_NAME = 9
_RETURNED = "<returned>"
_PASSING = "list tuple dict zip enumerate reversed sorted sum next iter abs".split()


class Flow(Scopes):
    def __init__(self, editors: Mapping[str, Editor]) -> None:
        self.modules = {editor.source.tree: path for path, editor in editors.items()}
        super().__init__(self.modules)
        self.cells: dict[Cell, set[Value]] = defaultdict(set)
        self.imports: dict[Cell, list[ast.alias]] = defaultdict(list)
        self.stars: dict[ast.AST, list[tuple[Value, ast.alias]]] = defaultdict(list)
        self.parents = {n: p for editor in editors.values() for n, p in editor.parents.items()}
        self.model_readers: set[Definition] = set()  # Losses that use the model's other tensors.
        self._known: dict[ast.AST, Values] = {}
        for node in self.scopes:
            self._start(node)
        self._settle()
        for node in self.scopes:  # What a library's functions are given shows only in the names.
            if isinstance(node, ast.arg) and node.arg.lower().endswith("model"):
                cell = self.cells[self.scopes[node], node.arg]
                cell.update(() if cell else (Thing.MODEL, Thing.OTHER))
        self._settle()

    # Imports.

    def _module(self, dotted: str) -> list[Value]:
        """The program's modules of this name, or else the library's."""
        tail = "/" + dotted.replace(".", "/")
        stems = {
            tree: f"/{path}".rpartition(".")[0].removesuffix("/__init__")
            for tree, path in self.modules.items()
        }
        is_ours = not dotted.startswith("tensorflow") and not table.split(dotted)
        return [tree for tree, stem in stems.items() if is_ours and stem.endswith(tail)] or [dotted]

    def _start(self, node: ast.AST) -> None:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            self.cells[self.cell_of(node, node.name)].add(node)
        if isinstance(node, ast.alias):
            statement = self.parents[node]
            if node.name == "*":
                homes = self._module(getattr(statement, "module", None) or "")
                self.stars[[*self.enclosing(node)][-1]] += [(home, node) for home in homes]
            else:
                self.imports[self.cell_of(node, bound_name(node))].append(node)

    def through_star(
        self, tree: ast.AST, name: str, depth: int = 4
    ) -> tuple[Values, ast.alias | None]:
        """What a name that the module does not bind is, and the import that brings it."""
        for home, alias in reversed(self.stars[tree] if depth else []):
            if isinstance(home, ast.AST):
                is_own = name in self.bound[home]
                found = (
                    self.cells[home, name]
                    if is_own
                    else self.through_star(home, name, depth - 1)[0]
                )
                if found or is_own:
                    return frozenset(found), alias
            elif isinstance(home, str) and (parts := table.split(home)):
                member = f"{parts[1]}.{name}".lstrip(".")
                is_there = table.symbol_of(member) or table.exists_today(parts[0], member)
                if is_there and not hasattr(builtins, name):
                    return frozenset({f"{home}.{name}"}), alias
        return _NOTHING, None

    # Assignments.

    def _settle(self) -> None:
        kinds = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.NamedExpr, ast.For, ast.withitem)
        others = (ast.comprehension, ast.Return, ast.Call, ast.alias, ast.Lambda, ast.FunctionDef)
        nodes = [node for node in self.scopes if isinstance(node, (*kinds, *others))]
        size = -1
        while size < (size := sum(map(len, self.cells.values()))):
            self._known.clear()
            for node in nodes:
                self._step(node)

    def _step(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets, value):
                for target in targets:
                    self._assign(target, value)
            case (
                ast.AugAssign(target=target, value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.NamedExpr(target, value)
                | ast.For(target, value)
                | ast.comprehension(target, value)
                | ast.withitem(value, ast.expr() as target)
            ):
                self._assign(target, value)
            case ast.Return(ast.expr() as value):
                self._return(self.scopes[node], value)
            case ast.Lambda(body=value):
                self._return(node, value)
            case ast.FunctionDef():
                self._define(node)
            case ast.alias(name) if name != "*":
                self.cells[self.cell_of(node, bound_name(node))] |= self._imported(node)
            case ast.Call():
                self._pass_arguments(node)

    def _imported(self, alias: ast.alias) -> Values:
        statement = self.parents[alias]
        if not isinstance(statement, ast.ImportFrom):
            return frozenset(self._module(alias.name if alias.asname else bound_name(alias)))
        if not statement.module:
            return frozenset(self._module(alias.name))
        return self._members(self._module(statement.module), alias.name)

    def _define(self, function: ast.FunctionDef) -> None:
        owner, arguments = self.scopes[function], function.args
        if isinstance(owner, ast.ClassDef) and arguments.args and not _is_static(function):
            self.cells[function, arguments.args[0].arg] |= self.instance_of(owner)
        for name, default in zip(
            reversed(arguments.args), reversed(arguments.defaults), strict=False
        ):
            if not isinstance(default, ast.Constant):
                self.cells[function, name.arg] |= self.of(default)

    def _return(self, function: ast.AST, value: ast.expr) -> None:
        self.cells[function, _RETURNED] |= self.of(value)
        parts = enumerate(value.elts) if isinstance(value, ast.Tuple) else [("any", value)]
        for place, part in parts:
            self.cells[function, f"{_RETURNED}{place}"] |= self.of(part)

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        if not isinstance(target, ast.Tuple | ast.List):
            self._store(target, self.of(value))
            return
        called = self.of(value.func) if isinstance(value, ast.Call) else _NOTHING
        is_plain = not any(isinstance(part, ast.Starred) for part in target.elts)
        for place, part in enumerate(target.elts):
            if is_plain and isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts):
                self._assign(part, value.elts[place])
            elif is_plain and called and all(isinstance(each, Definition) for each in called):
                keys = (f"{_RETURNED}{place}", f"{_RETURNED}any")
                cells = [
                    (each, key) for each in called if isinstance(each, ast.AST) for key in keys
                ]
                self._store(part, _union(self.cells[cell] for cell in cells))
            else:
                self._store(part, self.of(value))

    def _store(self, target: ast.expr, values: Values) -> None:
        match target:
            case ast.Name(name):
                self.cells[self.cell_of(target, name)] |= values
            case ast.Attribute(attr=name):
                self.cells[None, name] |= values
            case ast.Subscript(inner) | ast.Starred(inner):
                self._store(inner, values)
            case ast.Tuple(parts) | ast.List(parts):
                for part in parts:
                    self._store(part, values)

    def _pass_arguments(self, call: ast.Call) -> None:
        callee, given = call.func, call.args
        if is_partial(call):
            callee, *given = given
        if isinstance(callee, ast.Attribute) and callee.attr in ("append", "extend") and given:
            self._store(callee.value, self.of(given[0]))
        if isinstance(callee, ast.Attribute) and callee.attr == "compile":
            self._find_model_readers(call)
        for function in self._definitions(self.of(callee)):
            names = [argument.arg for argument in function.args.args]
            is_method = isinstance(self.scopes[function], ast.ClassDef) and not _is_static(function)
            is_unbound = isinstance(callee, ast.Attribute) and any(
                isinstance(owner, ast.ClassDef) for owner in self.of(callee.value)
            )
            named = [(keyword.arg, keyword.value) for keyword in call.keywords]
            for name, value in (*zip(names[is_method > is_unbound :], given, strict=False), *named):
                if name in self.bound[function]:
                    self.cells[function, name or ""] |= self.of(value)

    def _definitions(self, values: Iterable[Value]) -> Iterator[Definition]:
        for value in values:
            if isinstance(value, ast.ClassDef):
                yield from self._definitions(methods_of(value, "__init__"))
            elif isinstance(value, Definition):
                yield value

    def _find_model_readers(self, call: ast.Call) -> None:
        given = _union(map(self.of, (*call.args, *(keyword.value for keyword in call.keywords))))
        for function in (each for each in given if isinstance(each, Definition)):
            cells = [self.cells[function, each.arg] for each in function.args.args]
            if self.captured_tensors(function) or any(Thing.TENSOR in cell for cell in cells):
                self.model_readers.add(function)
                for cell in cells[isinstance(self.scopes[function], ast.ClassDef) :]:
                    cell.add(Thing.TENSOR)

    def captured_tensors(self, function: Definition) -> list[ast.expr]:
        """Where a function reads a symbolic tensor from outside, for more than its shape."""
        found: list[ast.expr] = []
        for node in ast.walk(function):
            if isinstance(node, ast.Name | ast.Attribute) and Thing.TENSOR in self.of(node):
                scope = self.cell_of(node, node.id)[0] if isinstance(node, ast.Name) else None
                is_own = scope is function or scope and function in self.enclosing(scope)
                if not is_own and Thing.TENSOR in self.of(self.parents[node]) | self._bare(node):
                    found.append(node)
        return found

    def _bare(self, node: ast.AST) -> Values:
        return _NOTHING if isinstance(self.parents[node], ast.expr) else self.of(node)

    # Values.

    def of(self, node: ast.AST) -> Values:
        if node not in self._known:
            self._known[node] = self._evaluate(node)
        return self._known[node]

    def may_be(self, node: ast.AST, *things: Thing) -> bool:
        return not self.of(node).isdisjoint(things)

    def is_only(self, node: ast.AST, *things: Thing) -> bool:
        return all(each in things or isinstance(each, Instance) for each in self.of(node))

    def _evaluate(self, node: ast.AST) -> Values:
        match node:
            case ast.Name(name):
                scope, _ = cell = self.cell_of(node, name)
                if scope is None or name in self.bound[scope]:
                    return frozenset(self.cells[cell])
                is_builtin = hasattr(builtins, name)
                return self.through_star(scope, name)[0] or (_OTHER if is_builtin else _NOTHING)
            case ast.Attribute(owner, name):
                return self._members(self.of(owner), name)
            case ast.Call():
                return self._result(node)
            case ast.Lambda():
                return frozenset({node})
            case ast.Constant(value):
                return _NOTHING if value is None else _OTHER
            case ast.BinOp() | ast.UnaryOp() | ast.Compare():
                parts = _union(map(self.of, _operands(node)))
                is_test = isinstance(node, ast.Compare) and not isinstance(
                    node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE
                )
                if Thing.TENSOR in parts and not is_test:
                    return frozenset({Thing.TENSOR})
                return _OTHER if is_test else parts - {Thing.VARIABLE}
            case ast.Subscript(inner) | ast.Starred(inner) | ast.NamedExpr(value=inner):
                return self.of(inner)
            case ast.ListComp(inner) | ast.GeneratorExp(inner) | ast.DictComp(value=inner):
                return self.of(inner)
            case ast.keyword(value=inner):
                return self.of(self.parents[node]) & self.of(inner)
            case (
                ast.Tuple(parts)
                | ast.List(parts)
                | ast.Dict(values=parts)
                | ast.BoolOp(values=parts)
            ):
                return _union(map(self.of, parts))
            case ast.IfExp(_, first, second):
                return self.of(first) | self.of(second)
        return _OTHER

    def _members(self, owners: Iterable[Value], name: str) -> Values:
        found: set[Value] = set()
        for owner in owners:
            if isinstance(owner, str):
                is_long = owner.count(".") > _LONGEST_NAME
                is_ours = not owner.startswith(("tensorflow", "keras", "numpy"))
                members = self._module(f"{owner}.{name}") if is_ours else [f"{owner}.{name}"]
                found.update(_OTHER if is_long else members)
            elif isinstance(owner, ast.Module):
                inner = f"{PurePosixPath(self.modules[owner]).parent.name}.{name}"
                found |= self.cells[owner, name] | self.through_star(owner, name)[0]
                found.update(each for each in self._module(inner) if not isinstance(each, str))
            elif isinstance(owner, Instance):
                continue
            elif (own := KERAS_MEMBERS.get((owner, name))) is not None:
                found |= {own} | self.cells[None, name] if owner is Thing.CALLBACK else {own}
            elif owner in (Thing.TENSOR, Thing.VARIABLE):
                found.add(Thing.OTHER)
            else:
                found |= self.cells[None, name] | (_OTHER if owner is Thing.OTHER else _NOTHING)
        return frozenset(found)

    def instance_of(self, definition: ast.ClassDef, depth: int = 8) -> Values:
        found: set[Value] = set()
        for base in _union(map(self.of, definition.bases)) if depth else ():
            if isinstance(base, ast.ClassDef):
                found |= self.instance_of(base, depth - 1)
            elif isinstance(base, str):
                found.add(made_by(base) or Thing.OBJECT)
        return frozenset({Instance(definition), *(found if definition.bases else [Thing.OBJECT])})

    def has_tensor_argument(self, call: ast.Call) -> bool:
        given = (*call.args, *(keyword.value for keyword in call.keywords))
        return any(Thing.TENSOR in self.of(argument) for argument in given)

    def _result(self, call: ast.Call) -> Values:
        if is_partial(call):
            return self.of(call.args[0])
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
        found: set[Value] = set()
        if isinstance(call.func, ast.Name) and name in _PASSING and self.of(call.func) == _OTHER:
            return _union(map(self.of, (*call.args, *(keyword.value for keyword in call.keywords))))
        if isinstance(call.func, ast.Attribute):
            receiver = self.of(call.func.value)
            if name in ("items", "values", "get", "pop", "as_default", "copy"):
                found |= {each for each in receiver if not isinstance(each, str)}
            elif not receiver.isdisjoint((Thing.MODEL, Thing.LAYER)):
                found.add(METHOD_RESULTS.get(name or "", Thing.OTHER))
                if any(isinstance(each, Definition) for each in self.of(call.func)):
                    found.discard(Thing.OTHER)
        applied = Thing.TENSOR if self.has_tensor_argument(call) else None
        for callee in self.of(call.func):
            if isinstance(callee, ast.ClassDef):
                found |= self.instance_of(callee)
            elif isinstance(callee, Definition):
                found |= self.cells[callee, _RETURNED]
            elif isinstance(callee, str) and (made := made_by(callee)):
                found.add(made)
            elif callee in (Thing.MODEL, Thing.LAYER) or is_op(callee):
                found.update([applied] if applied else ())
            elif callee is Thing.OBJECT:  # Such as a block of layers with a `__call__`.
                found.add(applied or Thing.OTHER)
            elif not isinstance(callee, Instance):
                found.add(Thing.OTHER)
        return frozenset(found)


def is_partial(call: ast.Call) -> bool:
    name = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
    return name == "partial" and bool(call.args)


def methods_of(definition: ast.ClassDef, *names: str) -> list[ast.FunctionDef]:
    return [n for n in definition.body if isinstance(n, ast.FunctionDef) and n.name in names]


def _is_static(function: Definition) -> bool:
    decorators = getattr(function, "decorator_list", [])
    return any(getattr(decorator, "id", "") == "staticmethod" for decorator in decorators)


def _operands(node: ast.AST) -> Iterator[ast.expr]:
    return (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))


def _union(sets: Iterable[Iterable[Value]]) -> Values:
    return frozenset(value for each in sets for value in each)
