"""Evaluation of expressions."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tf2migrate.analysis.access import Access, callables_in
from tf2migrate.analysis.graph import Role, nodes_in
from tf2migrate.analysis.heap import Write
from tf2migrate.analysis.operators import Operators
from tf2migrate.analysis.settings import Domain, Setting, condition
from tf2migrate.analysis.syntax import FunctionNode, bound_names
from tf2migrate.analysis.trace import Refusal
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Choice,
    Const,
    Container,
    Entry,
    External,
    Function,
    Items,
    Scope,
    Unknown,
    Value,
    either,
    options,
)

_LONGEST_LITERAL = 64
_LONGEST_UNROLLED = 32
_EVALUATORS = {kind: f"_evaluate_{kind.__name__}" for kind in ast.expr.__subclasses__()}


def written_name(node: ast.expr) -> ast.expr | None:
    """The `name` of `globals()[name]` or `eval(name)`."""
    call = node.value if isinstance(node, ast.Subscript) else node
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        return None
    if isinstance(node, ast.Subscript):
        return node.slice if call.func.id == "globals" else None
    if call.func.id != "eval" or len(call.args) != 1:
        return None
    texts = (str(part.value) for part in ast.walk(call) if isinstance(part, ast.Constant))
    return None if any(mark in text for text in texts for mark in ".([") else call.args[0]


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


class Expressions(Operators, Access):
    def evaluate(self, node: ast.expr) -> Value:
        self.spend()
        outer, self.node = self.node, node
        try:
            method = getattr(self, _EVALUATORS[type(node)], None)
            value: Value = method(node) if method else Unknown()
            return value
        except Refusal as refusal:
            return self.go_past(refusal)
        finally:
            self.node = outer

    def _evaluate_Constant(self, node: ast.Constant) -> Value:
        return Const(node.value)

    def _evaluate_Name(self, node: ast.Name) -> Value:
        scope: Scope | None = self.scope
        if node.id in self.scope.global_names:
            scope = self.scope.module()
        while scope:
            cell = scope.cells.get(node.id)
            if cell and cell.current:
                return self.read(cell)
            if scope.local_names and node.id in scope.local_names:
                scope.missed.add(node.id)
                return Unknown(f"`{node.id}`, which has no value here")
            scope = scope.parent
        scope = self.scope.module()
        scope.missed.add(node.id)
        for module in reversed(scope.star_imports):
            if self.library.exports(module, node.id):
                return self.external(f"{module}.{node.id}")
        if hasattr(builtins, node.id) or node.id == "xrange":
            self.trace.builtins_used[node] = self.frame
            return External(f"builtins.{node.id}")
        return Unknown(f"`{node.id}`, whose definition was not found")

    def _evaluate_Attribute(self, node: ast.Attribute) -> Value:
        return self.get_attribute(self.evaluate(node.value), node.attr)

    def _evaluate_Subscript(self, node: ast.Subscript) -> Value:
        return self.get_item(self.evaluate(node.value), self.evaluate(node.slice))

    def _evaluate_Slice(self, node: ast.Slice) -> Value:
        bounds = [self.evaluate(n) if n else NONE for n in (node.lower, node.upper, node.step)]
        known = [bound.value for bound in bounds if isinstance(bound, Const)]
        return Const(slice(*known)) if len(known) == 3 else self.sequence("slice", bounds)

    def _evaluate_List(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        kind = type(node).__name__.lower()
        if len(node.elts) > _LONGEST_LITERAL and all(
            isinstance(element, ast.Constant) for element in node.elts
        ):
            return self.sequence(kind, Items((), Unknown("an item of a long literal")))
        items = Items()
        for element in node.elts:
            if isinstance(element, ast.Starred):
                items = self.concatenate(items, self.iterate(self.evaluate(element.value)))
            else:
                items = self.concatenate(items, Items((self.evaluate(element),)))
        return self.sequence(kind, items)

    _evaluate_Tuple = _evaluate_Set = _evaluate_List

    def _evaluate_Dict(self, node: ast.Dict) -> Value:
        entries: tuple[Entry, ...] = ()
        for key, value in zip(node.keys, node.values, strict=True):
            added = (
                [Entry(self.feasible(self.evaluate(key)), self.evaluate(value), spelt=(key,))]
                if key
                else self.entries(self.evaluate(value))
            )
            for entry in added:
                entries = self.with_entry(entries, entry)
        return self.table(entries)

    def _evaluate_BinOp(self, node: ast.BinOp) -> Value:
        return self.binary(node.op, self.evaluate(node.left), self.evaluate(node.right))

    def _evaluate_UnaryOp(self, node: ast.UnaryOp) -> Value:
        evaluate = self.tested if isinstance(node.op, ast.Not) else self.evaluate
        return self.unary(node.op, evaluate(node.operand))

    def tested(self, node: ast.expr) -> Value:
        """Evaluate an expression of which Python takes the truth."""
        value = self.evaluate(node)
        if any(getattr(option, "role", None) is Role.VARIABLE for option in options(value)):
            if isinstance(node, ast.BoolOp):
                node = node.values[-1]
            self.trace.facts.tested_variables.append(replace(self.site(), node=node))
        return value

    def _evaluate_Compare(self, node: ast.Compare) -> Value:
        match node:
            case ast.Compare(name, [ast.In()], [ast.Call(ast.Name("dir"), [owner])]):
                given = [Argument(self.evaluate(owner)), Argument(self.evaluate(name))]
                return self.call_library("builtins.hasattr", given)
        values = [self.evaluate(part) for part in (node.left, *node.comparators)]
        results = [self.compare(op, *values[i : i + 2]) for i, op in enumerate(node.ops)]
        if len(results) == 1:
            return results[0]
        truths = {self.truth(result) for result in results}
        return Unknown() if None in truths else Const(False not in truths)

    def _evaluate_BoolOp(self, node: ast.BoolOp, index: int = 0) -> Value:
        if index + 1 == len(node.values):
            return self.evaluate(node.values[index])
        value = self.tested(node.values[index])
        stops_on, truth = isinstance(node.op, ast.Or), self.truth(value)
        if truth is not None:
            return value if truth is stops_on else self._evaluate_BoolOp(node, index + 1)
        kept = either(o for o in options(value) if self.truth(o) in (None, stops_on))
        return self.fork([lambda: kept, lambda: self._evaluate_BoolOp(node, index + 1)])

    def _evaluate_IfExp(self, node: ast.IfExp) -> Value:
        return self.branch(
            node.test, lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse)
        )

    def branch(
        self, test: ast.expr, then: Callable[[], Value | None], other: Callable[[], Value | None]
    ) -> Value:
        first_read = len(self.trace.reads)
        truth = self.truth(self.tested(test))
        setting, passing = self._setting_in(test, first_read)
        if (
            truth is not None
            and test not in self.explored_tests
            and not (setting and setting.forks)
        ):
            return (then() if truth else other()) or NONE
        branches = [self._knowing(test, True, then), self._knowing(test, False, other)]
        if not setting:
            return self.fork(branches)
        sides = [setting.possible() & side for side in (passing, ~passing)]
        if not all(sides):
            return branches[0 if sides[0] else 1]() or NONE

        def taken(side: Domain, branch: Callable[[], Value | None]) -> Value | None:
            fork, number = self.guards[-1]
            leading = setting.leading_to(~passing if number else passing)
            self.trace.implied_by[fork, number] = leading
            known = Write(setting.known, side, self.action, self.tick())
            self.journal.put(setting.known, known, known.time)
            self.guards = tuple(dict.fromkeys((*self.guards, *setting.implied(side))))
            setting.forks.setdefault(passing, {})[fork] = None
            return branch()

        both = [partial(taken, *pair) for pair in zip(sides, branches, strict=True)]
        return self.fork(both, on_flag=True)

    def _setting_in(self, test: ast.expr, first_read: int) -> tuple[Setting | None, Domain]:
        """The flag or constant that a test has just looked at, and the values that pass it."""
        values = {read.site.node: read.value for read in reversed(self.trace.reads[first_read:])}
        subject, by_truth, passing = condition(test, values) or (test, False, Domain())
        value = values.get(subject) if passing.values else None
        is_constant = isinstance(value, Const) and value.value is not None
        if isinstance(value, Choice):
            is_constant = all(isinstance(option, Const) for option in value.options)
        if value is None or not (is_constant or (isinstance(value, Unknown) and value.is_flag)):
            return None, passing
        return self.settings.setdefault((id(value), by_truth), Setting(value)), passing

    def _knowing(
        self, test: ast.expr, outcome: bool, branch: Callable[[], Value | None]
    ) -> Callable[[], Value | None]:
        """`branch`, with a name narrowed to the options for which `test` has that outcome."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return self._knowing(test.operand, not outcome, branch)
        subject = getattr(test, "left", None)
        if (
            isinstance(test, ast.Call)
            and getattr(test.func, "id", "") == "isinstance"
            and test.args
        ):
            subject = test.args[0]
        elif not isinstance(test, ast.Compare) or not _is_none(test.comparators[0]):
            return branch
        cell = self.scope.cells.get(subject.id) if isinstance(subject, ast.Name) else None
        if not cell or not (write := cell.current) or not isinstance(write.value, Choice):
            return branch

        def narrow(value: Value) -> None:
            narrowed = Write(cell, value, self.action, self.tick(), None, (write,))
            self.journal.put(cell, narrowed, narrowed.time)

        def narrowed_branch() -> Value | None:
            kept = []
            for option in options(write.value):
                narrow(option)
                if self.truth(self.evaluate(test)) in (outcome, None):
                    kept.append(option)
            narrow(either(kept))
            return branch()

        return narrowed_branch

    def _evaluate_NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.evaluate(node.value)
        self.assign(node.target, value)
        return value

    def _evaluate_JoinedStr(self, node: ast.JoinedStr) -> Value:
        texts: list[str | None] = []
        for part in node.values:
            value = self.evaluate(part.value if isinstance(part, ast.FormattedValue) else part)
            self.show(value, part.value if isinstance(part, ast.FormattedValue) else None)
            plain = not isinstance(part, ast.FormattedValue) or (
                part.conversion == -1 and not part.format_spec
            )
            texts.append(str(value.value) if plain and isinstance(value, Const) else None)
        return Unknown() if None in texts else Const("".join(map(str, texts)))

    def _evaluate_Lambda(self, node: FunctionNode) -> Function:
        given = node.args
        names = [parameter.arg for parameter in (*given.posonlyargs, *given.args)]
        pairs = [
            *zip(names[len(names) - len(given.defaults) :], given.defaults, strict=True),
            *zip((p.arg for p in given.kwonlyargs), given.kw_defaults, strict=True),
        ]
        closure = self.scope.parent if self.scope.is_class and self.scope.parent else self.scope
        defaults = {name: self.evaluate(default) for name, default in pairs if default}
        return Function(node, self.frame.source, closure, defaults)

    def _evaluate_Yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        value = self.evaluate(node.value) if node.value else NONE
        if self.control:
            raise self.refuse(
                "This yields inside `tf.control_dependencies`, which then stays open in the "
                "caller. Open that block where the ops are made."
            )
        if self.scope.at_yield:
            self.scope.at_yield(value)
            return NONE
        produced = self.scope.cell("<yielded>").current
        if produced and isinstance(produced.value, Container):
            more = self.iterate(value) if isinstance(node, ast.YieldFrom) else Items((value,))
            self.extend(produced.value, more)
        return Unknown()

    _evaluate_YieldFrom = _evaluate_Yield

    def _evaluate_Call(self, node: ast.Call) -> Value:
        self.callees.add(node.func)
        callee = self.global_by_name(node.func) or self.evaluate(node.func)
        arguments: list[Argument] = []
        for given in node.args:
            if isinstance(given, ast.Starred):
                items = self.iterate(self.evaluate(given.value))
                arguments += map(Argument, items.known)
                arguments += [Argument(items.rest, "*")] if items.rest else []
            else:
                arguments.append(Argument(self.evaluate(given), None, given))
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                arguments.append(Argument(value, keyword.arg, keyword.value))
                continue
            for entry in self.entries(value):
                named = isinstance(entry.key, Const) and entry.certain
                name = entry.key.value if named and isinstance(entry.key, Const) else "**"
                arguments.append(Argument(entry.value, name))
        self.calling = arguments
        return self.call(callee, arguments)

    def global_by_name(self, node: ast.expr) -> Value | None:
        """What `globals()[name]` or `eval(name)` may give, where that is then called."""
        if (written := written_name(node)) is None:
            return None
        scope, found = self.scope.module(), list[Value]()
        for name in options(self.evaluate(written)):
            cell = scope.cells.get(name.value) if isinstance(name, Const) else None
            if isinstance(name, Const) and not (cell and cell.current):
                return None
            found += [self.read(cell)] if cell else callables_in(scope)
        return either(found) if found else None

    def _evaluate_ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> Value:
        kinds = {ast.ListComp: "list", ast.SetComp: "set", ast.GeneratorExp: "iterator"}
        result = self.sequence(kinds[type(node)], ()) if type(node) in kinds else self.table()

        def collect(index: int) -> None:
            if index < len(node.generators):
                self._generate(node.generators[index], lambda: collect(index + 1))
            elif isinstance(node, ast.DictComp):
                key = self.evaluate(node.key)
                self.set_item(result, key, self.evaluate(node.value), node.key)
            else:
                self.extend(result, Items((self.evaluate(node.elt),)))

        names = frozenset(bound_names(generator.target for generator in node.generators))
        first = self.loop_over(node.generators[0].iter, self.evaluate(node.generators[0].iter))
        outer, self.scope = self.scope, Scope(self.frame, self.scope, names)
        try:
            with self.deferred(isinstance(node, ast.GeneratorExp)):
                self._generate(node.generators[0], lambda: collect(1), first)
        finally:
            self.scope = outer
        return result

    _evaluate_SetComp = _evaluate_GeneratorExp = _evaluate_DictComp = _evaluate_ListComp

    def _generate(
        self, generator: ast.comprehension, body: Callable[[], None], items: Items | None = None
    ) -> None:
        def turn(item: Value) -> None:
            def passing(index: int) -> None:
                if index < len(generator.ifs):
                    self.branch(generator.ifs[index], lambda: passing(index + 1), lambda: None)
                    return
                if len(self.guards) > depth:
                    self.may_leave_out(item)
                body()

            depth = len(self.guards)
            self.assign(generator.target, item)
            passing(0)

        items = items or self.loop_over(generator.iter, self.evaluate(generator.iter))
        known, rest = items.known, items.every()[len(items.known) :]
        if len(known) > _LONGEST_UNROLLED and not any(map(nodes_in, known)):
            known, rest = (), items.every()
        for item in known:
            turn(item)
        if rest:
            self.repeat(lambda: turn(either(rest, widen=True)))
