"""Finds the values that TF1 read while building, and that change before a step is traced."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable

from tf2migrate.analysis.graph import nodes_in
from tf2migrate.analysis.heap import Cell, Place, Write
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Read, Site, conflict
from tf2migrate.analysis.values import (
    CHANGED_INSIDE,
    Choice,
    Const,
    Container,
    Entries,
    Unknown,
    content_cells,
    options,
    within,
)
from tf2migrate.rewrite.demands import Demands
from tf2migrate.rewrite.model import Hoist
from tf2migrate.rewrite.remembered import ONCE, Remembered
from tf2migrate.rewrite.units import Unit, Work
from tf2migrate.rewrite.wiring import key_of, star_imported

_READERS = ("get", "items", "keys", "values", "index", "count")
_READERS_OF_ARRAYS = "all any argmax astype copy dot max mean min prod std sum tolist".split()
_DATA = (Choice, Const, Container, Unknown)


class FrozenValues(Remembered):
    def __init__(self, demands: Demands) -> None:
        super().__init__(demands)
        self.snapshots: dict[Unit, set[str]] = defaultdict(set)  # Host's names, rebound later.
        self._horizon: dict[Work, int] = {}
        self._run_times: dict[Work, list[int]] = defaultdict(list)
        for demand in demands.all:
            for work in demand.works:
                run = demand.run
                last = self.model.trace.clock if run.call.may_be_later else run.latest(work.time)
                self._horizon[work] = max(self._horizon.get(work, 0), last)
                self._run_times[work].append(run.site.time)

    def _outside_reads(self, work: Work) -> Iterable[Read]:
        yield from self.wiring.flows[work].captures
        for read in work.reads:
            if read.write.target in self._once or any(
                origin.action.statement in self._guarded or self._is_set_once(origin, read)
                for origin in read.write.origins()
            ):
                yield read
            elif isinstance(read.value, Unknown) and read.value.cells:  # An array, made once.
                for cell in content_cells(read.value):
                    if self._changes_later(cell, read, work) and self._outlives_trace(cell, work):
                        yield read

    def _is_set_once(self, write: Write, read: Read) -> bool:
        """Whether a call that only the first trace makes has set it, and it is set again later."""
        is_set_again = write.cell.history[-1][0] > read.site.time
        return is_set_again and self._is_remembered(None, write.action.frame)

    def _changes_later(self, cell: Cell, read: Read, work: Work) -> list[Write]:
        later = cell.writes_between(read.site.time, self._horizon.get(work, 0))
        return [write for write in later if write.target is not None]

    def _freeze(self, work: Work, read: Read) -> None:
        """Remember a value that TF1 read while building, if it changes before a step is traced."""
        site, cell = read.site, read.write.cell
        node = site.node
        if self.model.is_gone(node):
            return
        later = [w for w in self._changes_later(cell, read, work) if not _keeps_item(read, w)]
        changed = [w for c in content_cells(read.value) for w in self._changes_later(c, read, work)]
        changed = [w for w in changed if not self.division.holds_tensors(w.value, w.time)]
        nested = self._changes_inside(read, work)
        changed += nested
        is_used = _gives_what_it_reads(node)
        self._check_branch_leaves_alone(work, site, later + changed * is_used)
        if self._is_frozen(site):
            return
        if (own := star_imported(read)) and self._changes_later(own, read, work):
            self._wrap(site, ONCE)
            return
        is_own = cell.owner is work.frame.scope and self.division.is_direct(site, work)
        if is_own and not (key_of(cell) in self.wiring.ambient_keys and is_used):
            if later:
                self.snapshots[work.unit].add(cell.name)
        elif later and _takes_all_attributes(read):
            self._wrap(site, f"copy.copy({ONCE.format('copy.copy({})')})")
        elif later and is_used and not self.division.holds_tensors(read.value, site.time):
            self._wrap(site, ONCE)
        if not is_used or not changed:
            return
        if any(self.division.work_of(write.action) for write in changed):
            return  # Graph code must change the object itself, and not a copy.
        parent = self.model.parent(node)
        if isinstance(parent, ast.Subscript) and parent.value is node:
            is_followed = all(isinstance(option, Container) for option in options(read.value))
            if is_followed or not isinstance(parent.ctx, ast.Load):
                return
            site = Site(parent, site.frame, site.action, site.time)
        if any(not isinstance(w.target, ast.AugAssign) or _is_mutable(read) for w in changed):
            is_deep = bool(nested) or any(write.value is CHANGED_INSIDE for write in changed)
            self._wrap(site, ONCE.format(f"copy.{'deep' * is_deep}copy({{}})"))

    def _is_frozen(self, site: Site) -> bool:
        """Remembering which object a path led to does not keep its content."""
        node = site.node
        is_only_kept = is_path(node) and node in self._once and self._once[node][1] == ONCE
        return self._is_remembered(self.model.parent(node) if is_only_kept else node, site.frame)

    def _changes_inside(self, read: Read, work: Work) -> list[Write]:
        """The later changes to the arrays and lists in a list or dict of plain data."""
        held = list(within(read.value, read.site.time)) if read.value.has_parts else []
        if not all(isinstance(part, _DATA) for part in held):
            return []
        cells = (cell for part in held for cell in content_cells(part))
        own = set(content_cells(read.value))
        return [
            w for cell in cells if cell not in own for w in self._changes_later(cell, read, work)
        ]

    def _check_branch_leaves_alone(self, work: Work, site: Site, later: list[Write]) -> None:
        """The setup of a divided `if` runs before its first trace, which would see the change."""
        own = [w for w in later if w.time < work.action.end and not self.division.work_of(w.action)]
        own = [write for write in own if not conflict(write.action.guards, site.action.guards)]
        if not own:
            return
        test = getattr(site.action.statement, "test", None)
        if test and self.division.header_of(site.action) and not hasattr(test, "hoisted"):
            raise Hoist({test: self.model.editor(site.frame)})
        leaf = [action for action in own[0].action.chain() if action.frame is work.frame][0]
        self.model.replan(self.model.choices.adopted, leaf.statement)

    def _check_setup_keeps_its_values(self, work: Work) -> None:
        """Each trace sets a shared name anew, also after setup has put something else there."""
        model, work_of, last = self.model, self.division.work_of, self._horizon.get(work, 0)
        for cell, own in self.wiring.flows[work].ambient.items():
            if not self.division.holds_tensors(own.value, own.time):
                continue
            for write in cell.writes_between(work.action.end, last):
                if work_of(write.action) or not write.target or nodes_in(write.value, write.time):
                    continue
                later = [time for time in self._run_times[work] if time > write.time]
                reads = (r for r in model.readers[write] if not model.is_gone(r.site.node))
                if any(
                    r.site.time > min(later or [last]) and not work_of(r.site.action) for r in reads
                ):
                    self.division.split_users(own.origins()[0])
                    raise write.action.refuse(
                        f"Code that builds tensors also sets `{cell.name}`, and in TF2 would set "
                        "it again in a later run. Give this value a name of its own."
                    )

    def _check_setup_sees_all_items(self, work: Work) -> None:
        """Each trace refills a shared list, with only the items of the code that its step needs."""
        model, work_of = self.model, self.division.work_of
        for cell, own in self.wiring.flows[work].ambient.items():
            if not isinstance(own.value, Container) or work_of(own.value.born) is not work:
                continue
            fillers = {work_of(write.action) for _, write in own.value.cell.history} - {None}
            traced = min(self._run_times[work], default=model.trace.clock)
            runs = {run.site.action for run in model.trace.runs}
            reads = (r for _, w in own.value.cell.history for r in model.readers[w])
            for site in (read.site for read in reads if len(fillers) > 1):
                is_fetch = site.action in runs and any(
                    model.is_inside(site.node, run.site.node) for run in model.trace.runs
                )
                if site.time > traced and not (work_of(site.action) or is_fetch):
                    if not self._is_gone(site):
                        raise site.refuse(
                            f"TF2 fills `{cell.name}` again for each run, with only what that run "
                            "needs, so it would lack items here. Read it before the first run."
                        )

    def _freeze_edited_content(self, work: Work, read: Read) -> None:
        """Where graph code itself changes a lasting list or array, copy it only where used."""
        site, value = read.site, read.value
        node, parent = site.node, self.model.parent(site.node)
        cell = value.cell if isinstance(value, Container) else None
        cell = (value.cells or {}).get("") if isinstance(value, Unknown) else cell
        if not cell or not is_path(node) or not isinstance(getattr(node, "ctx", None), ast.Load):
            return
        changed = self._changes_later(cell, read, work)
        if not any(self.division.work_of(write.action) for write in changed):
            return
        if self.division.ever_holds_tensors(cell):
            return
        if self._is_frozen(site) or self.model.is_gone(node):
            return
        if not any(self._is_remembered(w.target, w.action.frame) for w in changed):
            return
        if self._only_looks(parent) and self._outlives_trace(cell, work):
            self._wrap(site, ONCE.format("copy.copy({})"))

    def _only_looks(self, user: ast.AST | None) -> bool:
        """Whether an expression uses its operand's content without keeping or changing it."""
        if isinstance(user, ast.keyword):
            user = self.model.parent(user)
        if isinstance(user, ast.Attribute):
            return user.attr in (*_READERS, *_READERS_OF_ARRAYS)
        if isinstance(user, ast.Subscript):
            return isinstance(user.ctx, ast.Load)
        if isinstance(user, ast.Call):
            return not any(f.caller and f.caller.node is user for f in self.model.trace.frames)
        kinds = ast.For | ast.comprehension | ast.Compare | ast.BinOp | ast.If | ast.Starred
        return isinstance(user, kinds | ast.While | ast.IfExp | ast.BoolOp | ast.UnaryOp)


def _gives_what_it_reads(node: ast.AST) -> bool:
    if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        return isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "getattr"


def _takes_all_attributes(read: Read) -> bool:
    """Whether an attribute is read as part of its object's copy or dict."""
    node = read.site.node
    name = ast.unparse(getattr(node, "func", node)).rpartition(".")[2]
    is_whole = name == "__dict__" or name in {"copy", "deepcopy", "vars"} - {read.write.cell.name}
    return is_whole and read.write.cell.place is Place.ATTRIBUTE


def _keeps_item(read: Read, later: Write) -> bool:
    """Whether a change to a dict leaves the item that was looked up by a constant as it was."""
    key = read.site.node.slice if isinstance(read.site.node, ast.Subscript) else None
    if not isinstance(key, ast.Constant) or not isinstance(later.value, Entries):
        return False
    entries = later.value.known
    return all(isinstance(entry.key, Const) and entry.certain for entry in entries) and any(
        entry.key == Const(key.value) and entry.value is read.value for entry in entries
    )


def _is_mutable(read: Read) -> bool:
    values = (read.value, *(write.value for _, write in read.write.cell.history))
    held = (option for value in values for option in options(value))
    return any(type(option) is Container or getattr(option, "array", False) for option in held)
