"""Execution of statements."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from tf2migrate.analysis.expressions import Expressions, written_name
from tf2migrate.analysis.graph import Node, Role, Trait, nodes_in
from tf2migrate.analysis.machine import Junction, PathEnd
from tf2migrate.analysis.passes import Loop
from tf2migrate.analysis.syntax import blocks
from tf2migrate.analysis.trace import Action, Refusal
from tf2migrate.analysis.values import (
    NONE,
    PLAIN,
    Argument,
    Choice,
    Class,
    Const,
    Container,
    External,
    Function,
    Handle,
    Instance,
    Items,
    Member,
    Scope,
    Unknown,
    Value,
    either,
    is_data,
    options,
)

_SHORT_LOOP = 4
_MOST_SWEEPS_OVER_WORDS = 4
_LONGEST_PLAIN_LOOP = 20_000  # In ticks of the trace's clock.
_AGAIN = 4  # How much more its earlier executions count.
_EXECUTORS = {kind: f"_execute_{kind.__name__}" for kind in ast.stmt.__subclasses__()}
_IADD = "__iadd__"
_LIST_EDITS = ("append", "extend", "insert", "pop", "reverse")


class Returned(Exception):
    """A return on the only path, which needs no join."""

    def __init__(self, value: Value) -> None:
        self.value = value


def _is_choice(node: ast.expr) -> bool:
    """Whether it gives a truth value or a word from outside, which later tests will agree on."""
    if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
        return "sys.argv" in ast.unparse(node.value)
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).endswith(("environ.get", "getenv", "getboolean", "exists"))
    return isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), ast.Not)


def _has_words(items: Items) -> bool:
    return not all(type(getattr(item, "value", None)) in (int, float) for item in items.known)


def _is_inner_sweep(loop: Loop, items: Items) -> bool:
    """Whether an earlier execution of a loop over data has shown that it is not worth unrolling."""
    if not (loop.runs or loop.is_long) or len(items.every()) < 2 or not items.known:
        return False
    if not is_data(items):
        return False
    if loop.is_long:
        return True
    # Words may pick what is built or fetched, so they are told apart for longer.
    return not _has_words(items) or (loop.builds and loop.executions > _MOST_SWEEPS_OVER_WORDS)


class Statements(Expressions):
    returns: Junction
    loop: tuple[Junction, Junction] | None = None  # Where `continue` and `break` go.

    def execute(self, body: Sequence[ast.stmt]) -> None:
        outer, node = getattr(self, "action", None), getattr(self, "node", None)
        for statement in body:
            parent = outer if outer and not outer.end else None
            self.action = Action(
                statement, self.frame, parent, self.tick(), self.guards, self.repeating > 0
            )
            action, self.node = self.action, statement
            self.spend()
            self.trace.actions.append(action)
            try:
                if method := getattr(self, _EXECUTORS[type(statement)], None):
                    method(statement)
            except Refusal as refusal:
                self.go_past(refusal)
            finally:
                action.end = self.tick()
                self.action, self.node = outer or action, node or statement

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.bind_name(target.id, value, target)
        elif isinstance(target, ast.Attribute):
            self.set_attribute(self.evaluate(target.value), target.attr, value, target)
        elif isinstance(target, ast.Subscript):
            owner = self.evaluate(target.value)
            self.set_item(owner, self.evaluate(target.slice), value, target.slice)
        elif isinstance(target, ast.Tuple | ast.List):
            if any(isinstance(element, ast.Starred) for element in target.elts):
                values = self._unpack_with_star(target.elts, self.iterate(value))
            else:
                values = self.unpack(value, len(target.elts))
            for element, item in zip(target.elts, values, strict=True):
                self.assign(element, item)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, value)

    def _unpack_with_star(self, targets: list[ast.expr], items: Items) -> list[Value]:
        star = next(i for i, target in enumerate(targets) if isinstance(target, ast.Starred))
        after, known = len(targets) - star - 1, items.known
        if len(known) >= star + after and not (items.rest and after):
            end = len(known) - after
            middle = self.sequence("list", Items(known[star:end], items.rest))
            return [*known[:star], middle, *known[end:]]
        self.may_leave_out(items)
        item = either(items.every(), widen=True)
        named = [self.single(item) for _ in range(star + after)]
        return [*named[:star], self.sequence("list", Items((), item)), *named[star:]]

    def bind_name(self, name: str, value: Value, target: ast.AST) -> None:
        scope = self.scope.module() if name in self.scope.global_names else self.scope
        while scope.parent and scope.local_names is not None and name not in scope.local_names:
            scope = scope.parent
        self.write(scope.cell(name), value, target)

    def _execute_Expr(self, statement: ast.Expr) -> None:
        self.evaluate(statement.value)

    def _execute_Assign(self, statement: ast.Assign) -> None:
        value = self._callee_by_name(statement) or self.evaluate(statement.value)
        is_literal = isinstance(statement.value, ast.Constant) and self.scope.parent is None
        if is_literal and isinstance(value, Const) and isinstance(value.value, str | bool):
            value = Const(value.value, setting=True)
        if isinstance(value, Unknown) and not self.repeating and _is_choice(statement.value):
            value = replace(value, is_flag=not value.array)
        if isinstance(value, Node) and self._is_edited_as_list(value, statement.targets[0]):
            value = self.sequence("list", self.iterate(value))
        for target in statement.targets:
            self.assign(target, value)

    def _is_edited_as_list(self, tensors: Node, target: ast.expr) -> bool:
        """Like the result of `tf.unstack`, where the code goes on to insert or replace items."""
        if not tensors.has(Trait.STRUCTURED) or not isinstance(target, ast.Name):
            return False
        return any(
            getattr(node.value, "id", None) == target.id
            and (getattr(node, "attr", "") in _LIST_EDITS or not isinstance(node.ctx, ast.Load))
            for node in ast.walk(self.frame.node)
            if isinstance(node, ast.Attribute | ast.Subscript)
        )

    def _callee_by_name(self, statement: ast.Assign) -> Value | None:
        """The value of `make = globals()[name]`, where `make` is only ever called."""
        name = getattr(statement.targets[0], "id", None)
        if not name or written_name(statement.value) is None:
            return None
        nodes = list(ast.walk(self.frame.node))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        uses = {n for n in nodes if isinstance(n, ast.Name) and n.id == name} - {*statement.targets}
        block = next(b for node in nodes for b in blocks(node) if statement in b)
        for later in block[block.index(statement) + 1 :][:1]:  # `make = make(...)`
            if isinstance(later, ast.Assign) and later.targets[0] in uses:
                uses &= set(ast.walk(later.value))
        return self.global_by_name(statement.value) if uses <= called else None

    def _execute_AnnAssign(self, statement: ast.AnnAssign) -> None:
        if statement.value:
            self.assign(statement.target, self.evaluate(statement.value))

    def _execute_AugAssign(self, statement: ast.AugAssign) -> None:
        old, change = self.evaluate(statement.target), self.evaluate(statement.value)
        is_addition = isinstance(statement.op, ast.Add)
        are_lists = all(getattr(option, "kind", "") == "list" for option in options(old))
        # Following every list that a training loop may have filled with data would take too long.
        is_followed = isinstance(old, Container) or not self.repeating or nodes_in(change)
        if is_addition and are_lists and is_followed:
            self.each(old, lambda one: self.extend(cast(Container, one), self.iterate(change)))
            return
        if isinstance(statement.op, ast.Mult) and are_lists and isinstance(old, Choice):
            self.scramble(old)
            return
        if is_addition and isinstance(old, Instance) and self.defines(old, _IADD):
            new = self.call(self.get_attribute(old, _IADD), [Argument(change)])
        else:
            new = self.binary(statement.op, old, change)
        if isinstance(old, Container) and isinstance(new, Container):
            if old.kind == new.kind != "tuple":
                self.write(old.cell, new.content(), self.node)
                return
        elif isinstance(old, Container) and isinstance(statement.op, ast.BitOr):
            self.container_method(old, "update", [Argument(change)])
            return
        if any(isinstance(o, Node) and o.role is Role.VARIABLE for o in options(old)):
            self.trace.facts.augmented_variables.append(self.action)
        if isinstance(old, Unknown) and not old.scalar and not isinstance(new, Node):
            # An array changes in place.
            self.write(self.cell_of(old), new, statement)
        self.assign(statement.target, new)

    def _execute_Delete(self, statement: ast.Delete) -> None:
        for target in statement.targets:
            if isinstance(target, ast.Subscript):
                self.delete_item(self.evaluate(target.value), self.evaluate(target.slice))
            else:
                self.evaluate(target)
                self.assign(target, Unknown("deleted"))

    def _execute_Assert(self, statement: ast.Assert) -> None:
        self.truth(self.tested(statement.test))

    def _execute_Return(self, statement: ast.Return) -> None:
        self.leave_function(self.evaluate(statement.value) if statement.value else NONE)

    def leave_function(self, value: Value) -> None:
        if self.returns.depth == len(self.guards) and not self.returns.outcomes:
            raise Returned(value)
        self.arrive(self.returns, value)
        raise PathEnd

    def _execute_Break(self, statement: ast.Break | ast.Continue) -> None:
        self.leave_turn(is_last=isinstance(statement, ast.Break))

    _execute_Continue = _execute_Break

    def leave_turn(self, is_last: bool) -> None:
        if self.loop:
            self.arrive(self.loop[is_last])
        raise PathEnd

    def _execute_If(self, statement: ast.If) -> None:
        self.branch(
            statement.test,
            lambda: self.execute(statement.body),
            lambda: self.execute(statement.orelse),
        )

    def _execute_Match(self, statement: ast.Match) -> None:
        self.forbid_graph_values(self.evaluate(statement.subject), "a match statement")
        self.fork([*(partial(self.execute, case.body) for case in statement.cases), lambda: None])

    def _execute_For(self, statement: ast.For) -> None:
        iterable = self.evaluate(statement.iter)
        items = self.loop_over(statement.iter, iterable)
        if statement.iter in self.explored_tests and not items.every():
            items = Items((), Unknown("an item that other settings would give"))

        loop, bind = self.loop_here(), partial(self.assign, statement.target)

        def turns(turn: Callable[[Callable[[], object]], None]) -> None:
            loop.executions += 1
            if _is_inner_sweep(loop, items):
                any_item = partial(either, items.every(), widen=not _has_words(items))
                self.repeat(lambda: turn(partial(bind, any_item())), loop, is_sure=True)
                return
            done, spent = 0, self.unrolled.get(statement, 0) if self.repeating else 0
            for item in items.known:
                runs, reads, met = len(self.trace.runs), len(self.trace.reads), self.meetings
                nodes = len(self.trace.nodes)
                turn(partial(bind, item))
                done += 1
                if len(self.trace.runs) > runs:
                    loop.note(self.trace.nodes[nodes:], self.trace.runs[runs:])
                builds = self.must_follow_tensors and self.meetings > met
                is_long = _AGAIN * spent + self.trace.clock - start > _LONGEST_PLAIN_LOOP
                if is_long and not builds and is_data(items):
                    loop.is_long = True
                    break
                if not self._worth_unrolling(items, runs, reads):
                    break
            if done > _SHORT_LOOP:  # Each pass of the loops around it would unroll it again.
                self.unrolled[statement] = spent + self.trace.clock - start
            if rest := items.every()[done:]:
                item = either(rest, widen=True)
                if isinstance(iterable, Const):
                    item = Unknown("a loop counter")
                self.repeat(lambda: turn(partial(bind, item)), loop)

        start = self.trace.clock
        self._run_loop(statement, turns)
        self._check_generator_was_not_early(iterable, start)

    def _check_generator_was_not_early(self, iterable: Value, start: int) -> None:
        """A generator is followed to its end at once, but really takes turns with its loop."""
        for made, reads in self.trace.facts.building_generators:
            for read in reads if made is iterable else ():
                if read.write.cell.writes_between(start, self.trace.clock):
                    raise read.site.refuse(
                        "This generator builds tensors from a value that the loop over it "
                        "changes between its items. Build them in the loop itself."
                    )

    def _worth_unrolling(self, items: Items, runs: int, reads: int) -> bool:
        """Turns that handle the graph are followed one by one; training and data loops are not."""
        if not all(isinstance(item, Const) and isinstance(item.value, int) for item in items.known):
            return len(items.known) <= _SHORT_LOOP**2 or any(map(nodes_in, items.known))
        if len(self.trace.runs) > runs or items.rest:
            return False
        return len(items.known) <= _SHORT_LOOP or any(
            isinstance(option, Node | Handle | Instance)
            for read in self.trace.reads[reads:]
            for option in options(read.value)
        )

    def _execute_While(self, statement: ast.While) -> None:
        def enter() -> None:
            if self.truth(self.evaluate(statement.test)) is False:
                raise PathEnd

        self._run_loop(statement, lambda turn: self.repeat(lambda: turn(enter)))

    def _run_loop(
        self,
        statement: ast.For | ast.While,
        turns: Callable[[Callable[[Callable[[], object]], None]], None],
    ) -> None:
        after, outer = self.junction(), self.loop

        def turn(begin: Callable[[], object]) -> None:
            begin()
            self.loop = (self.junction(), after)
            next_turn = self.loop[0]
            try:
                self.execute(statement.body)
                if not next_turn.outcomes:
                    return
                self.arrive(next_turn)
            except PathEnd:
                pass
            finally:
                self.loop = outer
            self.close(next_turn)

        try:
            turns(turn)
            self.execute(statement.orelse)
            if not after.outcomes:
                return
            self.arrive(after)
        except PathEnd:
            pass
        self.close(after, widen=True, skips_code=True)

    def _execute_FunctionDef(self, statement: ast.FunctionDef) -> None:
        value = self._decorated(statement, self._evaluate_Lambda(statement))
        self.bind_name(statement.name, value, statement)

    _execute_AsyncFunctionDef = _execute_FunctionDef

    def _decorated(self, statement: ast.FunctionDef | ast.ClassDef, value: Value) -> Value:
        for node in reversed(statement.decorator_list):
            if isinstance(node, ast.Attribute) and node.attr in ("setter", "deleter"):
                getter = self.evaluate(node.value)
                if isinstance(getter, Function) and node.attr == "setter":
                    return replace(getter, setter=value)
                return getter
            decorator = self.evaluate(node)
            self.node = node
            # An outside decorator is taken to keep the function's meaning.
            self.state["decorating"] = True
            try:
                result = self.call(decorator, [Argument(value)])
            finally:
                self.state["decorating"] = False
            value = value if isinstance(result, Unknown) else result
        return value

    def _execute_ClassDef(self, statement: ast.ClassDef) -> None:
        bases = [self.evaluate(base) for base in statement.bases]
        outer = self.scope
        cls = Class(statement, Scope(self.frame, outer, is_class=True))
        lineage = [
            b for base in bases for b in (base.ancestry if isinstance(base, Class) else [base])
        ]
        # Keeping each class at its last place gives Python's order for ordinary hierarchies.
        cls.ancestry = [cls, *reversed(dict.fromkeys(reversed(lineage)))]
        metas = [self.evaluate(k.value) for k in statement.keywords if k.arg == "metaclass"]
        metas += [base.meta for base in bases if isinstance(base, Class) and base.meta]
        cls.meta = next((meta for meta in metas if isinstance(meta, Class)), None)
        self.scope = cls.scope
        try:
            self.execute(statement.body)
        finally:
            self.scope = outer
        if {External("enum.Enum")} == set(bases):
            self._make_members(cls)
        for frame_function in self._functions_defined_in(cls):
            frame_function.owner = frame_function.owner or cls
        self.trace.facts.classes.append(cls)
        self.bind_name(statement.name, self._decorated(statement, cls), statement)

    def _make_members(self, enumeration: Class) -> None:
        members: dict[Value, Value] = {}  # Names with one value are one member.
        for name, cell in enumeration.scope.cells.items():
            write = cell.current
            if write and isinstance(write.target, ast.Name) and not name.startswith("_"):
                if isinstance(write.value, PLAIN):
                    member = Const(Member(enumeration.node.name, name, write.value))
                    self.write(cell, members.setdefault(write.value, member), write.target)

    @staticmethod
    def _functions_defined_in(cls: Class) -> list[Function]:
        values = [write.value for cell in cls.scope.cells.values() for _, write in cell.history]
        return [value for value in values if isinstance(value, Function)]
