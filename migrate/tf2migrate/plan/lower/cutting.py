"""Cuts the builders' statements into blocks, going through each suite from its end."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.syntax import COMPREHENSIONS, blocks, own_nodes
from tf2migrate.analysis.trace import Frame, Read
from tf2migrate.plan.lower.affinity import Affinities, Affinity
from tf2migrate.plan.lower.builders import Builders, is_trivial, leaves_early, operands
from tf2migrate.plan.lower.footprints import Footprints
from tf2migrate.plan.lower.needs import Needs
from tf2migrate.plan.lower.sinking import OpenBlock, Scopes
from tf2migrate.plan.plan import Block

_NAMING = ("name_scope", "variable_scope", "variable_op_scope")
_LAZY = (ast.IfExp, ast.BoolOp, ast.Lambda, *COMPREHENSIONS)
_SIMPLE = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr


class Cutting:
    def __init__(
        self, builders: Builders, footprints: Footprints, taped: dict[ast.AST, Call]
    ) -> None:
        self.builders, self.index = builders, builders.index
        self.footprints, self.taped = footprints, taped
        self.narrowed: Counter[ast.stmt] = Counter()  # How often its block has been too wide.
        self._runs = {run.call for run in self.index.trace.runs}
        self._blocks: list[Block] = []
        self._affinities: Affinities
        self._builder: Frame

    def cut(self, needs: Needs) -> list[Block]:
        self._blocks, self._affinities = [], Affinities(needs, self.footprints, self.narrowed)
        modules = {frame.node: frame for frame in self.index.trace.modules}
        for function in self.builders.functions:
            self._builder = modules.get(function) or self.index.frames_of[function][0]
            if isinstance(function, ast.Lambda):
                self._expression(function.body)
            else:
                self._suite(getattr(function, "body", []))
        self._release_aliases()
        stepping = (b for b in self._blocks if not self.builders.stepping.isdisjoint(b.parts))
        return sorted(stepping, key=lambda block: (block.source.path, block.line))

    def _release_aliases(self) -> None:
        """One that has not ended up with its tensor, or with a user, stays in setup."""
        aliases, footprint = self._affinities.aliases, self.footprints.of
        last = {s: block.statements[-1] for block in self._blocks for s in block.statements}
        for block in self._blocks:
            for alias in [statement for statement in block.statements[:-1] if statement in aliases]:
                uses = (footprint(other).uses for other in block.statements if other is not alias)
                is_set = all(last[maker].lineno < alias.lineno for maker in aliases[alias])
                if is_set and all(map(footprint(alias).sets.isdisjoint, uses)):
                    block.statements.remove(alias)

    def _add(self, expression: ast.expr | None = None) -> Block:
        self._blocks.append(Block(self._builder.source, self._builder.node, [], expression))
        return self._blocks[-1]

    # Expressions.

    def _is_step(self, node: ast.AST) -> bool:
        """Whether it has an op in it that is not inside a part which setup evaluates."""
        builders = self.builders
        if node not in builders.stepping or node in builders.in_setup:
            return False
        return node in builders.ops or any(map(self._is_step, ast.iter_child_nodes(node)))

    def _expression(self, node: ast.expr) -> None:
        if node not in self.builders.stepping:
            return
        is_open = node in self.builders.opened or leaves_early(node)
        is_whole = isinstance(node, ast.ListComp) and self._is_step(node) and not is_open
        parts = list(operands(node))
        if is_whole or node in self.builders.ops:
            parts = self._worked_out(parts) if is_open else self._lifted(node)
            block = self._add(node)
            block.lifted, block.gradient = parts, self._gradient(node, parts)
        for part in parts:
            self._expression(part)

    def _worked_out(self, parts: list[ast.expr]) -> list[ast.expr]:
        found = list(filter(self._is_worked_out, parts))
        early = self._changed_by(found)
        return [p for p in parts if p in found or not early.isdisjoint(ast.walk(p))]

    def _is_worked_out(self, part: ast.expr) -> bool:
        return not isinstance(part, ast.Lambda) and (
            not is_trivial(part) or self.index.has_call(part)
        )

    def _gradient(self, node: ast.AST, lifted: list[ast.expr]) -> Call | None:
        return next(filter(None, map(self.taped.get, _evaluated(node, lifted))), None)

    def _lifted(self, node: ast.AST) -> list[ast.expr]:
        """The parts that setup must evaluate, and in training code, those that it had better."""
        calls_at, builders = self.index.calls_at, self.builders
        calls = (call for part in _evaluated(node) for call in calls_at.get(part, ()))
        is_training = any(call.needs_own_statement or call.whole_arguments for call in calls)

        def inside(outer: ast.AST, early: Collection[ast.AST] = ()) -> Iterator[ast.expr]:
            for part in operands(outer) if not isinstance(outer, _LAZY) else ():
                is_setup = any(c.belongs_to_setup and c.written for c in calls_at.get(part, ()))
                is_better = is_training and is_setup and part not in builders.ops
                if not self.index.is_gone(part):
                    is_lifted = part in builders.in_setup or is_better or part in early
                    yield from [part] if is_lifted else inside(part, early)

        lifted = list(inside(node))
        early = self._changed_by(lifted)
        return list(inside(node, early)) if early else lifted

    def _overtaken(self, lifted: list[ast.expr]) -> Iterator[Read]:
        """What their statement reads, and the functions that they call change."""
        inner = {node for part in lifted for node in ast.walk(part)}
        for frame in (frame for node in inner for frame in self.builders.called.get(node, ())):
            assert frame.caller
            start, action = frame.caller.time, frame.caller.action
            writes = (write for write in self.index.writes(start, frame.end) if write.target)
            cells = {write.cell for write in writes if write.cell.history[0][0] < start}
            for read in self.footprints.reads(action.frame, action.start, action.end):
                if read.site.action is action and read.write.cell in cells:
                    yield from [read] * (read.site.node not in inner)

    def _changed_by(self, lifted: list[ast.expr]) -> set[ast.AST]:
        """The parts that setup must evaluate as well, to keep them in their order."""
        nodes = (read.site.node for read in self._overtaken(lifted))
        found = {node for node in nodes if type(getattr(node, "ctx", None)) is not ast.Store}
        around = {outer for part in lifted for outer in self.index.ancestry(part)}
        return found - around - self.builders.stepping

    def _is_replaced(self, target: ast.expr, lifted: list[ast.expr]) -> bool:
        return any(read.site.node is target for read in self._overtaken(lifted))

    # Statements.

    def _is_whole(self, statement: ast.stmt) -> bool:
        is_op = isinstance(statement, ast.AugAssign) and statement in self.builders.ops
        if statement in self.builders.opened and not is_op:
            return False
        if not self._is_step(statement) or leaves_early(statement) or self.index.is_elif(statement):
            return False
        if isinstance(statement, ast.With):
            return not self._is_better_opened(statement)
        return bool(blocks(statement)) or isinstance(statement, _SIMPLE)

    def _is_better_opened(self, scope: ast.With) -> bool:
        """A scope's variables can stay in setup, if the ops beside them need no scope."""
        if any(node in self.taped for node in own_nodes(scope.body)):
            return True
        inner = (self.footprints.of(s) for s, _ in self._flattened(scope.body, (), fully=True))
        per_step = self.builders.kinds.per_step
        are_setup = [per_step.isdisjoint(own.nodes) for own in inner if own.remembers]
        return _only_names(scope) and bool(are_setup) and all(are_setup)

    def _flattened(
        self, body: Sequence[ast.stmt], scopes: Scopes, fully: bool = False
    ) -> Iterator[tuple[ast.stmt, Scopes]]:
        """The statements that ran, with those of opened `with` blocks in their place."""
        for statement in body:
            if not self.index.has_run(statement) or self.index.is_gone(statement):
                continue
            is_open = statement in self.builders.stepping and (
                fully or not self._is_whole(statement)
            )
            if isinstance(statement, ast.With) and is_open:
                for part in () if fully else operands(statement):
                    self._expression(part)
                yield from self._flattened(statement.body, (*scopes, statement), fully)
            else:
                yield statement, scopes

    def _suite(self, body: Sequence[ast.stmt]) -> None:
        rows = list(self._flattened(body, ()))
        free = [s for s, _ in rows if s not in self.builders.opened or self._is_whole(s)]
        affinities = self._affinities.of(free, self._is_whole)
        waiting: list[OpenBlock] = []
        later: Scopes = ()
        for statement, scopes in reversed(rows):
            if not all(map(_only_names, set(scopes) ^ set(later))):
                waiting = []
            later = scopes
            if statement in affinities:
                waiting = self._place(statement, scopes, affinities[statement], waiting)
            else:
                waiting = self._leave(statement, scopes, waiting)

    def _leave(
        self, statement: ast.stmt, scopes: Scopes, waiting: list[OpenBlock]
    ) -> list[OpenBlock]:
        """A statement that stays in setup, unless a block adopts it."""
        if statement in self.builders.stepping:
            for part in operands(statement):
                self._expression(part)
            for inner in blocks(statement) if not isinstance(statement, ast.FunctionDef) else ():
                self._suite(inner)
        if not waiting or leaves_early(statement) or isinstance(statement, ast.Raise):
            return []
        own = self.footprints.of(statement)
        homes = (home for home in waiting if home.adopts(statement, own, scopes))
        return self._settle(
            statement, None if self.narrowed[statement] else next(homes, None), waiting
        )

    def _place(
        self, statement: ast.stmt, scopes: Scopes, affinity: Affinity, waiting: list[OpenBlock]
    ) -> list[OpenBlock]:
        own, builders = self.footprints.of(statement), self.builders
        lifted = [] if blocks(statement) else self._lifted(statement)
        if isinstance(statement, ast.AugAssign) and statement in builders.opened:
            lifted = [statement.value]
        if isinstance(statement, ast.AugAssign) and self._is_replaced(statement.target, lifted):
            raise self.index.actions_of[statement][0].refuse(
                "This goes on from a value that its right side may replace. Give the old value a "
                "name first, and add to that."
            )
        gradient = self._gradient(statement, lifted)
        home = next((o for o in waiting if self._suits(o, statement, affinity, gradient)), None)
        if not home or not home.is_in_reach(statement, own, scopes):
            waiting = [other for other in waiting if other is not home]
            waiting.insert(0, home := OpenBlock(self._add(), affinity, scopes, builders))
        home.block.lifted[:0], home.block.gradient = lifted, gradient
        waiting = self._settle(statement, home, waiting)
        for part in lifted:
            self._expression(part)
        if any(part in builders.stepping or builders.called.get(part) for part in lifted):
            return []  # Setup evaluates that part here, and may need all that was built before.
        early = (r for r in own.reads for part in lifted if self.index.is_inside(r.site.node, part))
        home.passed.uses.update(read.write.cell for read in early)
        return waiting

    def _suits(
        self, home: OpenBlock, statement: ast.stmt, own: Affinity, gradient: Call | None
    ) -> bool:
        """Gradients go with their update, unless a second tape must come between them."""
        if home.block.gradient:
            return False
        is_used = home.uses(self.footprints.of(statement))
        if own == home.affinity or (is_used and own.is_covered_by(home.affinity)):
            return True
        others = (
            call.site.action.statement for call in self.taped.values() if call is not gradient
        )
        rivals = [other for other in others if self._affinities.users_of(other) & own.users]
        return own.shares_gradient_with(home.affinity) and len(rivals) <= (gradient is None)

    def _settle(
        self, statement: ast.stmt, home: OpenBlock | None, waiting: list[OpenBlock]
    ) -> list[OpenBlock]:
        own = self.footprints.of(statement)
        if home:
            home.take(statement, own)
        for other in waiting[waiting.index(home) + 1 if home else 0 :]:
            other.go_past(own, bool(self.footprints.in_order(own.setup_work, own.calls)))
        return waiting if self._runs.isdisjoint(own.calls) else []


def _evaluated(node: ast.AST, without: Sequence[ast.expr] = ()) -> Iterator[ast.AST]:
    """A simple statement's or an expression's parts that are evaluated exactly once."""
    yield node
    for part in operands(node) if not isinstance(node, _LAZY) and not blocks(node) else ():
        if part not in without:
            yield from _evaluated(part, without)


def _only_names(scope: ast.With) -> bool:
    def is_harmless(item: ast.expr) -> bool:
        text = ast.unparse(item)
        callee = text.partition("(")[0]
        return callee.endswith(_NAMING) or (callee.endswith("device") and "cpu" in text.lower())

    return all(is_harmless(item.context_expr) for item in scope.items)
