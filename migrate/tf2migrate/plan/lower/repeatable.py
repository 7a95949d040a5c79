"""Makes a block's Python repeatable. TF1 ran it once; TF2 traces it again for each step.

Only simple cases are settled here. Any other is an obstacle, which moves that code into setup.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf2migrate.analysis.heap import Cell, Place, Write
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Site
from tf2migrate.analysis.values import (
    Const,
    Container,
    Function,
    Instance,
    Scope,
    Unknown,
    Value,
    content_cells,
    options,
    within,
)
from tf2migrate.plan.index import site_of
from tf2migrate.plan.lower.flow import Flow
from tf2migrate.plan.lower.obstacles import Obstacle
from tf2migrate.plan.plan import Execution
from tf2migrate.plan.tree import is_target

ONCE = "support.once(lambda: {})"


def keep(wrappers: dict[ast.AST, str], node: ast.AST, template: str) -> None:
    """Where executions ask for different wrappers, the longer copies more, and serves both."""
    wrappers[node] = max(wrappers.get(node, ""), template, key=len)


class Repeatable:
    def __init__(self, flow: Flow, stepping: set[ast.AST]) -> None:
        self.flow, self.block, self.kinds, self.index = flow, flow.block, flow.kinds, flow.index
        self.facts = flow.index.trace.facts
        self.once: dict[ast.AST, str] = {}
        self.guarded: set[ast.stmt] = set()
        self._remembered: dict[object, bool] = {}
        self._changing_new_objects: dict[Execution, set[object]] = {}
        self.leaves_state = False  # It sets something that setup reads.
        self.obstacles: list[Obstacle] = []
        self.stepping = stepping | self._handing_on_tensors()
        for run in self.block.executions:
            for site in run.setup_work:
                self._remember(site, run)
        for run in self.block.executions:
            for write in run.changes:
                self._guard(write, run)
        for run in self.block.executions:
            self._check_births(run)
            self._keep_items(run)
            self._keep_attributes(run)
            self._check_kept_tensors(run)

    def obstruct(self, message: str, site: Site | None = None) -> None:
        self.obstacles.append(Obstacle(self.block, message, site))

    def _inside(self, site: Site, run: Execution) -> list[Site]:
        """A site and its callers, out to the block's own code."""
        found = []
        for outer in site.callers():
            found.append(outer)
            if outer.frame is run.frame:
                break
        return found

    def _handing_on_tensors(self) -> set[ast.AST]:
        found: set[ast.AST] = set()
        for run in self.block.executions:
            for frame in run.frames:
                if frame.caller and self.kinds.named(frame.result, frame.end):
                    for site in self._inside(frame.caller, run):
                        found.update(self.index.within_function(site))
        return found

    def is_remembered(self, site: Site, run: Execution) -> bool:
        """Whether only the first trace comes here."""
        if not (size := len(self.once) + len(self.guarded)):
            return False
        key = site.node, site.frame, size
        if key not in self._remembered:
            around = self.index.within_function(site)
            caller = site.frame.caller if site.frame is not run.frame else None
            is_wrapped = not (
                self.once.keys().isdisjoint(around) and self.guarded.isdisjoint(around)
            )
            self._remembered[key] = is_wrapped or bool(caller and self.is_remembered(caller, run))
        return self._remembered[key]

    def _is_gone(self, site: Site, run: Execution) -> bool:
        return any(self.index.is_gone(outer.node) for outer in self._inside(site, run))

    def _remember(self, site: Site, run: Execution) -> None:
        """Wrap the outermost call around `site` that has nothing to do with per-step tensors."""
        if self._is_gone(site, run):
            return
        chosen = None
        for outer in self._inside(site, run):
            user = self.index.parent(outer.node)
            if outer.node in self.stepping or (
                isinstance(user, ast.withitem) and outer is not site
            ):
                break
            if isinstance(outer.node, ast.expr) and _fits_in_lambda(outer.node):
                chosen = outer
        if chosen and isinstance(self.index.parent(chosen.node), ast.withitem | ast.For):
            if _opens_file(chosen.node):
                self.obstruct("keeps a file open while it builds tensors", chosen)
        if chosen:
            self.once[chosen.node] = ONCE
        elif site in self.index.side_effects and site.node not in self.index.calls_at:
            self.obstruct("acts on the world with a tensor that it builds", site)

    def _keep_items(self, run: Execution) -> None:
        """An iterator gives its items only once."""
        for site in self.facts.loops_over_outside_objects:
            if self._is_own(site, run) and not any(
                self.is_remembered(s, run) for s in self._inside(site, run)[1:]
            ):
                self.once[site.node] = "support.items_once(lambda: {})"
        for reads in self.flow.outer[run].values():
            if any(
                getattr(o, "kind", "") == "iterator" for read in reads for o in options(read.value)
            ):
                if not self.is_remembered(reads[0].site, run):
                    self.obstruct("takes items from an iterator", reads[0].site)
        for slot, read in run.given.items():
            if getattr(read.value, "kind", "") == "iterator" and slot.holds_names:
                for site in (site for site in run.setup_work if site in self.facts.using_up):
                    self.obstruct("takes tensors from an iterator", site)

    def _keep_attributes(self, run: Execution) -> None:
        """A later trace must not find the attributes that an object has got since."""
        passed = {place for slot in self.block.parameters for place in slot.places}
        for site, owner, name in (*self.facts.absent_attributes, *self.facts.missing_attributes):
            if self._is_own(site, run) and not is_target(site.node) and site.node not in passed:
                if name in owner.cells and self.lasts(owner.cells[name], run):
                    self._remember(site, run)

    def _is_own(self, site: Site, run: Execution) -> bool:
        return run.start < site.time < run.end and (
            site.node in self.flow.code or site.frame in run.frames
        )

    def lasts(self, cell: Cell, run: Execution) -> bool:
        born = self.flow.births.of(cell, run)
        return not born or self.is_made_once(born, run)

    def _check_births(self, run: Execution) -> None:
        """What only one trace changes or keeps, and what a `py_func` changes, setup must make."""
        changes = [*self.index.trace.remember("changed by callbacks", self._changed_by_callbacks)]
        for write in run.changes if self.once or self.guarded else ():
            if write.target and self.is_remembered(site_of(write), run):
                changes += [write] * (write.cell.place is not Place.NAME)
                changes += (
                    self._later_changes(write) if write.action.statement in self.guarded else ()
                )
        for cell in {write.cell for write in changes}:
            if (born := self.flow.births.of(cell, run)) and not self.is_made_once(born, run):
                self.obstruct("makes an object whose changes must last", born)

    def _changed_by_callbacks(self) -> list[Write]:
        """One write for each cell that is older than the call of the `py_func`'s function."""
        found = {
            write.cell: write
            for start, end in self.facts.called_back
            for write in self.index.writes(start, end)
            if write.target and not _is_made_after(write.cell, start)
        }
        return list(found.values())

    def _check_kept_tensors(self, run: Execution) -> None:
        """What only the first trace stores must not give that trace's tensors to later ones."""
        for read in run.reads if self.once or self.guarded else ():
            cell = read.write.cell
            if cell.owner is read.site.frame.scope or self.is_remembered(read.site, run):
                continue
            for write in read.write.origins():
                if write in run.writes and self.kinds.named(write.value, write.time):
                    born = self.flow.births.of(cell, run) if cell.place is Place.NAME else None
                    if self.is_remembered(born or site_of(write), run):
                        self.obstruct(
                            "keeps a tensor in what it makes once", born or site_of(write)
                        )

    def _guard(self, write: Write, run: Execution) -> None:
        """Keep a change to lasting state from being made again."""
        if not write.target or isinstance(write.target, ast.arg):  # Each call binds its own.
            return
        cell, statement = write.cell, write.action.statement
        if cell in [left.cell for left in run.left.values()]:
            return
        born = self.flow.births.of(cell, run)
        if born and not self.is_made_once(born, run):
            return
        site = site_of(write)
        if self.is_remembered(site, run) or self._is_gone(site, run):
            return
        if born and cell.history[0][1] is write and cell.place is Place.CONTENT:
            return
        if self._is_through_new_object(write, run):
            self.obstruct("changes a value that other code may share", site)
            return
        is_traced = self.kinds.named(write.value, write.time) or self.flow.has_tensors(
            write.value, write.time, run
        )
        if is_traced and cell.place is not Place.CONTENT:
            return  # Where that matters, the flow has already met it.
        holds_names = any(self.kinds.named(w.value, w.time) for _, w in cell.history)
        is_only = cell.place is not Place.CONTENT and all(
            other.target is write.target and other.action is write.action
            for _, other in cell.history
            if not other.joined
        )
        is_shown = any(read not in run.reads for read in self.index.readers[write])
        is_idle = isinstance(write.value, Const) or not is_shown
        if (
            is_only
            and is_idle
            and not born
            and all(w in run.writes for w in self._later_changes(write))
        ):
            self.leaves_state |= is_shown
            return  # Each trace sets it to the same.
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
        binds = any(isinstance(t, ast.Name) and t is not write.target for t in targets)
        is_store = isinstance(statement, ast.Assign | ast.AugAssign | ast.Delete)
        is_store &= not binds and not any(isinstance(target, ast.Tuple) for target in targets)
        is_plain_call = isinstance(write.target, ast.Call) and write.target not in self.stepping
        if holds_names or (statement in self.stepping and not is_plain_call):
            self.obstruct("changes a list, dict or attribute that also holds tensors", site)
        elif is_store and statement not in self.stepping:
            self.guarded.add(statement)
        elif is_plain_call:
            self.once[write.target] = ONCE
        else:
            self.obstruct("changes a value that other code shares", site)

    def _is_through_new_object(self, write: Write, run: Execution) -> bool:
        """Such an object may be a view of a lasting one, or a copy that each trace must change."""
        if run not in self._changing_new_objects:
            self._changing_new_objects[run] = {
                (change.target, change.action)
                for change in run.changes
                if type(change.cell.owner) is Unknown and not self.lasts(change.cell, run)
            }
        is_content = write.cell.place is not Place.NAME
        return is_content and (write.target, write.action) in self._changing_new_objects[run]

    def is_made_once(self, born: Site, run: Execution) -> bool:
        value = getattr(born.action.statement, "value", None)
        made = ast.walk(value) if is_target(born.node) and value else ()
        return self.is_remembered(born, run) or any(node in self.once for node in made)

    def _later_changes(self, write: Write) -> Iterator[Write]:
        """What happens afterwards to the data that `write` stores, at any depth."""
        seen: set[Cell] = set()
        waiting = [write.value]
        while waiting:
            for cell in (cell for cell in _cells_of(waiting.pop()) if cell not in seen):
                seen.add(cell)
                waiting += (held.value for _, held in cell.history)
                later = cell.writes_between(write.time, self.index.trace.clock)
                yield from (change for change in later if change.target)


def _is_made_after(cell: Cell, time: int) -> bool:
    owner = cell.owner
    if isinstance(owner, Scope):
        return bool(owner.frame.caller and owner.frame.caller.time >= time)
    return isinstance(owner, Container) and cell.history[0][0] > time


def _cells_of(value: Value) -> Iterator[Cell]:
    for part in within(value):
        if isinstance(part, Container):
            yield part.cell
        elif isinstance(part, Instance | Unknown):
            yield from (part.cells or {}).values()
            yield from content_cells(part)
        elif isinstance(part, Function) and part.closure.parent:
            yield from part.closure.cells.values()


def _opens_file(node: ast.AST) -> bool:
    callee = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
    return callee.rpartition(".")[2] in ("open", "Open", "GFile", "File")


def _fits_in_lambda(node: ast.expr) -> bool:
    if is_target(node) and is_path(node):
        return False
    return not any(
        isinstance(part, ast.Yield | ast.YieldFrom | ast.NamedExpr)
        or (isinstance(part, ast.Call) and ast.unparse(part) == "super()")
        for part in ast.walk(node)
    )
