"""What flows into a block and out of it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from tf2migrate.analysis.graph import Role, nodes_in
from tf2migrate.analysis.heap import Cell, Place, Write
from tf2migrate.analysis.syntax import COMPREHENSIONS, bound_names, is_path, parameters
from tf2migrate.analysis.trace import Read, Site
from tf2migrate.analysis.values import (
    Container,
    Function,
    Instance,
    Method,
    Scope,
    Value,
    objects_within,
)
from tf2migrate.plan.index import site_of
from tf2migrate.plan.kinds import Kinds, is_bare_op
from tf2migrate.plan.lower.births import Births
from tf2migrate.plan.lower.executions import own_code, value_at
from tf2migrate.plan.lower.obstacles import Obstacle
from tf2migrate.plan.plan import Block, Execution, Slot

_BRANCHING = ast.If | ast.IfExp | ast.BoolOp | ast.Try
Reads = dict[ast.AST, list[Read]]


class Flow:
    def __init__(self, block: Block, kinds: Kinds, births: Births) -> None:
        self.block, self.kinds, self.index, self.births = block, kinds, kinds.index, births
        self.code = own_code(block)
        self.obstacles: list[Obstacle] = []
        self.looked_up: dict[ast.AST, None] = {}  # Where the block's code asks for a value.
        self.outer: dict[Execution, dict[ast.AST, list[Read]]] = {}  # Other reads of lasting state.
        self._parameters: dict[str, Slot] = {}
        self._results: dict[str, Slot] = {}
        self._passed: set[str] = set()  # Names, and what the block goes on from.
        self._bound = bound_names(block.parts) | {
            name
            for node in self.code
            if isinstance(node, (ast.FunctionDef, ast.Lambda, *COMPREHENSIONS))
            for name in _inner_names(node)
        }
        self._optional = bound_names(block.parts) - _surely_bound(block.statements)
        for run in block.executions:
            self._find_results(run)
        outer = {run: self._outer_reads(run) for run in block.executions}
        for run, reads in outer.items():
            self._find_names(run, reads)
        for run, reads in outer.items():
            self._find_other_reads(run, reads)
            self._check_results(run)
        for slot in (s for s in self._parameters.values() if isinstance(s.written, ast.Subscript)):
            if any(slot not in run.given for run in block.executions):
                self._obstruct("reads an item that may not exist", at=slot.written)
        if any(self._results[key].may_be_unset for key in self._results.keys() & self._parameters):
            self._obstruct("goes on from a name that may not be set")
        self._check_callbacks()
        self._add_unseen_parameters()
        self._find_places()
        self._add_lifted()
        block.parameters, block.results = [*self._parameters.values()], [*self._results.values()]

    def _obstruct(self, message: str, site: Site | None = None, at: ast.AST | None = None) -> None:
        self.obstacles.append(Obstacle(self.block, message, site, at))

    # Out.

    def _slot_target(self, write: Write, run: Execution) -> ast.expr | None:
        """The name or attribute, if the block's own code sets it for setup to keep."""
        target, statement, owner = write.target, write.action.statement, write.cell.owner
        if write.action.frame is not run.frame or target not in self.code:
            return None
        if write.cell.place is Place.NAME and isinstance(owner, Scope):
            is_inner = owner is not owner.frame.scope or owner.frame in run.frames
            if is_inner and not owner.is_class:
                return None
            if isinstance(target, ast.Name | ast.FunctionDef | ast.ClassDef | ast.alias):
                return ast.Name(write.cell.name, ast.Load())
        holds = any(self.has_tensors(w.value, None, run) for _, w in write.cell.history)
        if isinstance(statement, ast.AugAssign) and self.block.statements == [statement]:
            if isinstance(statement.target, ast.Subscript) and write.cell.place is Place.CONTENT:
                return statement.target if is_path(statement.target) and holds else None
        if isinstance(target, ast.Attribute) and holds and self._is_invariant(target.value):
            return target
        return None

    def _find_results(self, run: Execution) -> None:
        for write in run.changes:
            if written := self._slot_target(write, run):
                slot = self._results.setdefault(ast.unparse(written), Slot(written))
                run.left[slot] = run.after(write) or write
            elif write.target and not self.births.of(write.cell, run):
                holds = any(self._holds_graph(write.value, t, run) for t in (write.time, run.end))
                if holds and not self._is_private(write, run):
                    self._obstruct("stores a tensor for other code", site_of(write))

    def _is_private(self, write: Write, run: Execution) -> bool:
        """Where setup cannot take over, as in a cell, a store may stay if each trace renews it."""
        frames = write.action.frame.stack()
        if write.cell.place is Place.CONTENT or not any(map(self.index.is_called_back, frames)):
            return False
        later = (read for read in self.index.readers[write] if read.site.time > run.end)
        return all(self.index.is_gone(read.site.node) for read in later)

    def _holds_graph(self, value: Value, time: int, run: Execution) -> bool:
        return self.has_tensors(value, time, run) or self._hides_graph(value, time, run)

    def has_tensors(self, value: Value, time: int | None, run: Execution) -> bool:
        """A constant that a block makes belongs to one trace too."""
        return any(
            node in self.kinds.per_step or (node.role is Role.TENSOR and node in run.nodes)
            for node in nodes_in(value, time)
        )

    def _hides_graph(self, value: Value, time: int, run: Execution, depth: int = 3) -> bool:
        """Whether it holds something of one trace in a place that names do not reach."""
        for part in objects_within(value, time) if depth else ():
            part = part.receiver if isinstance(part, Method) else part
            cells: list[Cell] = []
            if isinstance(part, Instance):
                cells = [cell for cell in part.cells.values() if cell.history]
                cells = [cell for cell in cells if cell.history[0][1] in run.writes]
            elif isinstance(part, Function) and part.node in self.code:
                return True
            elif isinstance(part, Function) and part.closure.frame in run.frames:
                cells = list(part.closure.cells.values())
            elif isinstance(part, Container) and part.kind in ("iterator", "deque"):
                if part.cell.history[0][1] in run.writes and self.kinds.computed(part, time):
                    return True
            for held in (write.value for cell in cells for _, write in cell.history):
                if self.kinds.named(held) or self._hides_graph(held, time, run, depth - 1):
                    return True
        return False

    def _check_results(self, run: Execution) -> None:
        inner, readers = run.reads, self.index.readers
        for slot in self._results.values():
            if (slot not in run.left or slot.key in self._optional) and self._is_kept(slot):
                self._pass_through(slot, run)
        for slot, last in run.left.items():
            own = [write for write in last.origins() if write in run.writes]
            outside = [r for write in own for r in readers[write] if r not in inner]
            slot.is_read |= bool(outside)
            slot.holds_names |= bool(self.kinds.named(last.value, run.end))
            slot.is_op |= is_bare_op(last.value)
            target = own[-1].target if own else None
            if outside:
                self._check_result(last.value, run, target)
            is_kept = outside or not isinstance(slot.written, ast.Name)
            passed = next((write for write in last.origins() if write not in run.writes), None)
            if is_kept and passed:
                earlier = run.before(last.cell) or passed
                site = Site(slot.written, run.frame, run.actions[0], run.start)
                self._parameter(slot.written, Read(site, earlier, earlier.value), run)
            if is_kept and not last.on_every_path:
                slot.may_be_unset = True
                if passed or not isinstance(slot.written, ast.Name):
                    self._obstruct("sets a name on only some paths", at=target)
        stored = {w.cell: slot for slot, w in run.left.items() if w.cell.place is not Place.CONTENT}
        for read in (read for read in run.reads if read.write.cell in stored):
            node = read.site.node
            if node not in self.code or ast.unparse(node) != stored[read.write.cell].key:
                if any(origin in run.writes for origin in read.write.origins()):
                    self._obstruct("sets a name that other code in it reads")
        self._check_other_writes(run, stored)
        if run.value:
            self._check_result(run.value, run)

    def _check_other_writes(self, run: Execution, stored: dict[Cell, Slot]) -> None:
        """A result becomes a local of the block, which a helper's writes would pass by."""
        writes = (write for write in run.changes if write.cell in stored and write.target)
        spelt = {write: self._slot_target(write, run) for write in writes}
        others = {w for w, to in spelt.items() if not to or ast.unparse(to) != stored[w.cell].key}
        if others:
            seen = [read.write for read in run.reads] + [cell.at(run.end) for cell in stored]
            if any(write and not others.isdisjoint(write.origins()) for write in seen):
                self._obstruct("sets a name that other code in it sets too")

    def _is_kept(self, slot: Slot) -> bool:
        runs = (run for run in self.block.executions if slot in run.left)
        return not isinstance(slot.written, ast.Name) or any(
            read not in run.reads
            for run in runs
            for write in run.left[slot].origins()
            if write in run.writes
            for read in self.index.readers[write]
        )

    def _pass_through(self, slot: Slot, run: Execution) -> None:
        """This execution leaves alone what others set, or would with another argument."""
        cell = run.frame.scope.cells.get(slot.key)
        if earlier := cell and run.before(cell):
            site = Site(slot.written, run.frame, run.actions[0], run.start)
            self._parameter(slot.written, Read(site, earlier, earlier.value), run)
        elif isinstance(slot.written, ast.Name):
            slot.may_be_unset = True
        else:
            self._obstruct("sets an attribute of only some objects")

    def _check_callbacks(self) -> None:
        """A `py_func` reads names when it runs, so the block must not have copies of them."""
        own = self._parameters.keys() | self._results.keys()
        for read in (
            r for span in self.index.trace.facts.called_back for r in self.index.reads(*span)
        ):
            cell = read.write.cell
            for run in self.block.executions if read.site.node in self.code else ():
                if cell.name in own and cell.owner is run.frame.scope:
                    if read.write is not cell.at(run.end):
                        self._obstruct("uses a name that a function inside the graph reads later")

    def _check_result(self, value: Value, run: Execution, at: ast.AST | None = None) -> None:
        if self._hides_graph(value, run.end, run):
            self._obstruct("gives an object or a function that holds tensors", at=at)
        for part in objects_within(value, run.end):
            if (
                isinstance(part, Container)
                and not self.births.of(part.cell, run)
                and self.kinds.named(part, run.end)
            ):
                if part.cell.writes_between(run.end, self.index.trace.clock):
                    self._obstruct("gives another name to a list or dict that is changed later")
        own = (node for node in self.kinds.computed(value, run.end) if node.site.time > run.start)
        if any(map(is_bare_op, own)) and not is_bare_op(value):
            self._obstruct("gives an op among other things", at=at)

    # In.

    def _is_invariant(self, path: ast.AST | None) -> bool:
        """Whether setup can evaluate a path in the block's stead."""
        if not path or not is_path(path):
            return False
        parts = list(ast.walk(path))
        if any(isinstance(part, ast.Name) and part.id in self._bound for part in parts):
            return False
        return not any(ast.unparse(part) in self._results for part in parts if part is not path)

    def _is_outer(self, read: Read, run: Execution) -> bool:
        write = read.write
        if run.inherited(write):
            return True
        function = write.cell.owner.frame.function if isinstance(write.cell.owner, Scope) else None
        if function and isinstance(write.target, ast.arg):
            return (
                function.defaults.get(write.cell.name) is write.value
                and function.node not in self.code
            )
        is_kept = any(write.cell is left.cell for left in run.left.values())
        return not is_kept and not self.births.of(write.cell, run)

    def _outer_reads(self, run: Execution) -> Reads:
        outer: Reads = defaultdict(list)
        for read in run.reads:
            node = read.site.node
            if (
                gives_what_it_reads(read)
                and not self.index.is_gone(node)
                and self._is_outer(read, run)
            ):
                outer[node].append(read)
        return dict(outer)

    def _is_named(self, reads: list[Read]) -> bool:
        return any(self.kinds.named(read.value, read.site.time) for read in reads)

    def _goes_on(self, node: ast.AST, outer: Reads) -> bool:
        parent = self.index.parent(node)
        return parent in outer and getattr(parent, "value", None) is node

    def _find_names(self, run: Execution, outer: Reads) -> None:
        """The block is handed the longest paths to names that setup can evaluate."""
        written = {write.cell for write in run.changes}
        starts = (read.site.node for read in run.reads if read.write.cell in written)
        changing = {
            path for node in starts for path in takewhile(is_path, self.index.ancestry(node))
        }
        for node, reads in outer.items():
            if node not in self.code or not isinstance(node, ast.expr):
                continue
            parent = self.index.parent(node)
            is_fixed = self._is_invariant(node) and node not in changing
            can_pass = is_fixed or self._is_local(reads[0], run)
            is_part = (
                self._goes_on(node, outer) and self._is_invariant(parent) and parent not in changing
            )
            if ast.unparse(node) in self._results or (
                can_pass and not is_part and self._is_named(reads)
            ):
                for read in reads:
                    self._parameter(node, read, run)
                self._check_is_always_read(node, reads, run)
                self._passed.add(ast.unparse(node))

    def _is_passed(self, node: ast.AST | None) -> bool:
        return (
            node is not None
            and node in self.code
            and is_path(node)
            and ast.unparse(node) in self._passed
        )

    def _find_other_reads(self, run: Execution, outer: Reads) -> None:
        self.outer[run] = {}
        for node, reads in outer.items():
            assert isinstance(node, ast.expr)
            around = takewhile(is_path, self.index.ancestry(node))
            if self._is_passed(node):
                self._parameter(node, reads[0], run)
            elif any(map(self._is_passed, around)):
                continue
            elif not self._is_named(reads):
                if node in self.code and self._is_local(reads[0], run):
                    self._parameter(node, reads[0], run)
                self.outer[run][node] = reads
            elif not self._is_in_parameter(node):
                self.outer[run][node] = reads
                if not self._goes_on(node, outer):
                    self.looked_up[node] = None
                    run.looked_up += reads
                    self._prefer_parameter(reads[0], run)
        for call in run.calls:
            for given in call.extra_inputs.values():
                if self.kinds.computed(given) and not call.needs_own_statement:
                    self._obstruct("uses a tensor that another statement was given", call.site)

    def _prefer_parameter(self, read: Read, run: Execution) -> None:
        """A method that goes on from its object's results is better off as a builder."""
        caller = read.site.frame.caller
        if caller and caller.frame is run.frame and self.kinds.computed(read.value, read.site.time):
            self._obstruct("", read.site)

    def _is_in_parameter(self, node: ast.expr) -> bool:
        """Whether it is an item of a list or dict that the block is given whole."""
        while isinstance(node, ast.Subscript):
            if self._is_passed(node := node.value):
                return True
        return False

    def _is_local(self, read: Read, run: Execution) -> bool:
        owner = read.write.cell.owner
        is_name = isinstance(read.site.node, ast.Name)
        return is_name and isinstance(owner, Scope) and owner.frame is run.frame

    def _parameter(self, node: ast.expr, read: Read, run: Execution) -> None:
        slot = self._parameters.setdefault(ast.unparse(node), Slot(node))
        if read.write.joined and any(origin in run.writes for origin in read.write.origins()):
            earlier = run.before(read.write.cell) or read.write
            read = (
                Read(read.site, earlier, earlier.value)
                if read.write.cell.place is not Place.CONTENT
                else read
            )
        slot.holds_names |= bool(self.kinds.named(read.value, read.site.time))
        owner = read.write.cell.owner
        slot.is_inner |= isinstance(owner, Scope) and owner is not owner.frame.scope
        slot.may_be_unset |= not read.write.on_every_path
        if run.given.setdefault(slot, read).value is not read.value and slot.holds_names:
            run.looked_up.append(read)

    def _check_is_always_read(self, node: ast.expr, reads: list[Read], run: Execution) -> None:
        """Setup hands over every parameter, also one that only a branch would have looked at."""
        around = [n for n in self.index.ancestry(node) if n in self.code]
        if not any(isinstance(outer, _BRANCHING) for outer in around):
            return
        is_unsure = any(isinstance(part, ast.Subscript) for part in ast.walk(node)) or not all(
            r.write.on_every_path for r in reads
        )
        is_unsure |= any(
            not set(run.actions[0].guards).issuperset(o.action.guards)
            for o in reads[0].write.origins()
            if not reads[0].write.joined
        )
        if is_unsure and (not isinstance(node, ast.Name) or self._is_named(reads)):
            self._obstruct("reads a tensor that may not exist", at=node)

    def _add_unseen_parameters(self) -> None:
        """A branch that the program's constants switch off must still find its names."""
        seen = self.index.actions_of
        unseen = [node for node in self.code if isinstance(node, ast.stmt) and not seen.get(node)]
        paths = (n for s in unseen for n in ast.walk(s) if isinstance(n, ast.Name | ast.Attribute))
        for node in filter(self._is_invariant, paths):
            for run in self.block.executions:
                write = _held_at(node, run)
                is_named = write and self.kinds.named(write.value, run.start)
                if write and (isinstance(node, ast.Name) or is_named):
                    site = Site(node, run.frame, run.actions[0], run.start)
                    self._parameter(node, Read(site, write, write.value), run)

    def _add_lifted(self) -> None:
        for number, part in enumerate(self.block.lifted):
            slot = self._parameters[str(number)] = Slot(part, [part], is_lifted=True)
            for run in self.block.executions:
                value = value_at(part, run, self.index)
                slot.holds_names |= value is None or bool(self.kinds.named(value))
                if value:
                    write = Write(Cell(Place.NAME, "", None), value, run.actions[0], run.start)
                    site = Site(part, run.frame, run.actions[0], run.end)
                    write.cell.history.append((run.start, write))
                    run.given[slot] = Read(site, write, value)

    def _find_places(self) -> None:
        paths = ast.Name | ast.Attribute | ast.Subscript
        roots = {
            key.partition(".")[0].partition("[")[0] for key in self._parameters | self._results
        }
        mentions = (node for node in self.code if isinstance(node, paths))
        for node in sorted(mentions, key=lambda node: (node.lineno, node.col_offset)):
            if is_path(node) and _root(node) in roots:
                for slots in (self._parameters, self._results):
                    if slot := slots.get(ast.unparse(node)):
                        slot.places.append(node)


def _surely_bound(body: list[ast.stmt]) -> set[str]:
    """The names that are set whichever way each `if` goes."""
    found: set[str] = set()
    for statement in body:
        if isinstance(statement, ast.If):
            sides = (side for side in (statement.body, statement.orelse) if not _raises(side))
            found |= set.intersection(bound_names([statement]), *map(_surely_bound, sides))
        elif isinstance(statement, ast.With):
            found |= bound_names(statement.items) | _surely_bound(statement.body)
        else:
            found |= bound_names([statement])
    return found


def _raises(body: list[ast.stmt]) -> bool:
    return bool(body) and isinstance(body[-1], ast.Raise)


def _held_at(path: ast.expr, run: Execution) -> Write | None:
    """What a local, or an attribute of one, surely holds as a block gets to it."""
    cell = run.frame.scope.cells.get(path.id) if isinstance(path, ast.Name) else None
    if isinstance(path, ast.Attribute) and (owner := _held_at(path.value, run)):
        cell = (getattr(owner.value, "cells", None) or {}).get(path.attr)
    write = run.before(cell) if cell else None
    return write if write and write.on_every_path else None


def _root(path: ast.expr) -> str:
    is_part = isinstance(path, ast.Attribute | ast.Subscript)
    return _root(getattr(path, "value", path)) if is_part else ast.unparse(path)


def _inner_names(scope: ast.AST) -> Iterator[str]:
    if isinstance(scope, ast.FunctionDef | ast.Lambda):
        yield from parameters(scope)
        yield from bound_names(scope.body) if isinstance(scope, ast.FunctionDef) else ()
    else:
        yield from bound_names(generator.target for generator in getattr(scope, "generators", ()))


def gives_what_it_reads(read: Read) -> bool:
    node = read.site.node
    if isinstance(node, ast.Name | ast.Attribute):
        return read.write.cell.place is not Place.CONTENT or isinstance(node, ast.Attribute)
    if isinstance(node, ast.Subscript):
        return not isinstance(node.slice, ast.Slice) and read.value is not read.write.value
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "getattr"
