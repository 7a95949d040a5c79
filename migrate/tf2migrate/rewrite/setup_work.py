"""Finds what per-step code must do only once.

TF1 ran graph code once. A step is traced again for each signature, and later than TF1 built it.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable

from tf2migrate.analysis.graph import Role, ancestors, in_order
from tf2migrate.analysis.heap import Cell, Place, Write
from tf2migrate.analysis.trace import Read, Site
from tf2migrate.analysis.values import (
    Container,
    Function,
    Instance,
    Scope,
    Unknown,
    Value,
    within,
)
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.text import Lines, View, indented
from tf2migrate.rewrite.class_defaults import adds_tensors_to_default
from tf2migrate.rewrite.demands import Demands
from tf2migrate.rewrite.iterators import Iterators
from tf2migrate.rewrite.model import Hoist, between
from tf2migrate.rewrite.remembered import ONCE
from tf2migrate.rewrite.turns import inputs_of_turns
from tf2migrate.rewrite.units import Work, birth

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_OPERATORS |= {ast.FloorDiv: "//", ast.Mod: "%", ast.MatMult: "@"}


class SetupWork(Iterators):
    def __init__(self, demands: Demands) -> None:
        super().__init__(demands)
        self._expanded: dict[ast.AugAssign, Editor] = {}
        # The attributes that a work looked for before they were set.
        self.missed: dict[Work | None, set[Cell]] = defaultdict(set)
        self._stepping = self._find_stepping()
        for site in self._setup_sites():
            self._remember(site)
        for site in self.model.trace.facts.loops_over_outside_objects:
            self._keep_outside_items(site)
        self._keep_state_of_callbacks()
        size = None
        while size != (size := len(self._once) + len(self._guarded)):
            for work in self.division.works:
                for write in work.writes:
                    self._guard(work, write)
                    self._keep_owner(work, write)
        for work in self.division.works:
            self._check_setup_keeps_its_values(work)
            self._check_setup_sees_all_items(work)
            for read in self._outside_reads(work):
                self._freeze(work, read)
            for read in work.reads:
                self._freeze_edited_content(work, read)
                self._keep_items(work, read)
                self._check_is_not_used_up(work, read)
        self._note_sharers()
        self._check_callbacks_see_changes()
        self._check_missing_attributes()
        for read in self.model.trace.reads:
            self._build_at_once(read)
        for action in self.model.trace.facts.augmented_variables:
            assert isinstance(action.statement, ast.AugAssign)
            if type(action.statement.op) in _OPERATORS:
                self._expanded[action.statement] = self.model.editor(action.frame)

    def _keep_state_of_callbacks(self) -> None:
        """What a `py_func` changes is shared by all steps, so it must be made only once."""
        trace = self.model.trace
        for start, end in trace.facts.called_back:
            for write in between(trace.writes, lambda write: write.time, start, end):
                if write.target:
                    self._make_once(write)

    def _check_callbacks_see_changes(self) -> None:
        """A step keeps the value that a name had while building, and a `py_func` must not."""
        trace = self.model.trace
        for start, end in trace.facts.called_back:
            for read in between(trace.reads, lambda read: read.site.time, start, end):
                if any(self._has_own_copy(work, read) for work in self.division.works):
                    raise read.site.refuse(
                        f"This function reads `{read.write.cell.name}` each time that it is "
                        "called, and the code around it gives that name another value. Give the "
                        "two values names of their own."
                    )

    def _has_own_copy(self, work: Work, read: Read) -> bool:
        cell = read.write.cell
        is_local = cell in self.wiring.flows[work].results
        is_local |= cell.name in self.snapshots.get(work.unit, ())
        return (
            is_local
            and cell.owner is work.frame.scope
            and self.model.is_inside(read.site.node, work.unit.statement)
            and read.write is not cell.at(work.action.end)
        )

    def _note_sharers(self) -> None:
        """Code that is remembered for one caller's sake is remembered for all of them."""
        inside = {part for node in self._once for part in ast.walk(node)}
        for work in self.division.works if inside or self._guarded else ():
            is_guarded = any(write.action.statement in self._guarded for write in work.writes)
            if is_guarded or any(read.site.node in inside for read in work.reads):
                self.remembering.add(work.unit)

    def _check_missing_attributes(self) -> None:
        for site, owner, name in self.model.trace.facts.missing_attributes:
            work = self.division.work_of(site.action)
            own = [w for w in work.writes if w.cell is owner.cells.get(name)] if work else []
            if any(self.model.carried(write.value) for write in own):
                raise site.refuse(
                    f"`{name}` is built when this fails, so a later run would find the tensor of "
                    "an earlier one. Test it with `hasattr`."
                )

    def _in_work(self, site: Site) -> list[Site]:
        """The site and its callers, as far as they lie in one work."""
        work = self.division.work_of(site.action)
        return [s for s in site.callers() if work and self.division.work_of(s.action) is work]

    def _find_stepping(self) -> set[ast.AST]:
        """The expressions that make, return or store per-step tensors."""
        model, trace = self.model, self.model.trace
        sites = [node.site for node in trace.nodes if node in model.per_step]

        def is_per_step(value: Value | None, time: int) -> bool:
            return bool(value and self.division.holds_tensors(value, time)) or bool(
                model.inputs_in(value, time)
            )

        sites += [f.caller for f in trace.frames if f.caller and is_per_step(f.result, f.end)]
        for work in self.division.works:
            for write in work.writes:
                caller = write.action.frame.caller
                stored = not isinstance(write.cell.owner, Scope) and write.target
                if caller and stored and is_per_step(write.value, write.time):
                    sites.append(caller)
        found: set[ast.AST] = set()
        for site in (outer for inner in sites for outer in self._in_work(inner)):
            for node in model.ancestry(site.node):
                if isinstance(node, ast.stmt) or node in found:
                    break
                found.add(node)
        return found

    def _setup_sites(self) -> Iterable[Site]:
        trace = self.model.trace
        yield from trace.side_effects
        yield from trace.facts.using_up
        yield from (site for site, of in trace.looks if trace.last_touched.get(of, 0) > site.time)
        yield from (call.site for call in trace.calls if call.does_setup)
        yield from (node.site for node in in_order(inputs_of_turns(self.division)))
        self.remembering.update(
            work.unit
            for work in self.division.works
            if any(map(self.model.is_on_demand, work.nodes))
        )
        for raising, block in trace.facts.caught_errors:
            work = self.division.work_of(raising)
            if work and block in list(self.model.ancestry(work.unit.statement))[1:]:
                self.remembering.add(work.unit)  # Setup's handler must get its chance.
        starts = ancestors(start for node in trace.nodes for start in node.initial)
        yield from (node.site for node in in_order(starts) if node.role is not Role.VARIABLE)
        for site, owner, name in trace.facts.absent_attributes:
            if name in owner.cells and self._would_find_attribute(site, owner.cells[name]):
                self.missed[self.division.work_of(site.action)].add(owner.cells[name])
                yield site
        for call in trace.calls:
            work = self.division.work_of(call.site.action)
            if work and call.keeps_state and not self._is_gone(call.site):
                self.remembering.add(work.unit)

    def _would_find_attribute(self, site: Site, cell: Cell) -> bool:
        """Whether a later trace would find in `cell` what `site` first looked for in vain."""
        node, work = site.node, self.division.work_of(site.action)
        if not work or self.model.is_gone(node):
            return True
        is_called = getattr(self.model.parent(node), "func", None) is node
        is_augmented = isinstance(getattr(node, "ctx", None), ast.Store)
        accumulates = adds_tensors_to_default(self.model, site, cell)
        if not self._outlives_trace(cell, work):
            return not (is_called or is_augmented or accumulates)
        if accumulates:
            raise site.refuse(
                f"Tensors are added to the default of `{cell.name}`, so a later run would start "
                "from those of an earlier one. Set it where the graph is built."
            )
        return not is_augmented

    def _remember(self, site: Site) -> None:
        """Wrap the outermost call around `site` that has nothing to do with per-step tensors."""
        chosen = None
        for outer in site.callers() if not self._is_gone(site) else ():
            # The test of a divided `if` is evaluated both in setup and in each trace.
            test = getattr(outer.action.statement, "test", None)
            if test and (work := self.division.header_of(outer.action)):
                if self.model.editor(outer.frame).is_elif(outer.action.statement):
                    self.model.replan(self.model.choices.adopted, work.unit.statement)
                raise Hoist({test: self.model.editor(outer.frame)})
        for outer in self._in_work(site) if not self._is_gone(site) else ():
            is_manager = isinstance(self.model.parent(outer.node), ast.withitem)
            if outer.node in self._stepping or (is_manager and outer is not site):
                break
            if isinstance(outer.node, ast.expr) and _fits_in_lambda(outer.node):
                chosen = outer
        if chosen is site and _opens_file(site.node, self.model.parent(site.node)):
            self.model.replan(self.model.choices.hosts, site.frame.node)
            raise site.refuse(
                "This file stays open while tensors are built, which TF2 may do again in a later "
                "run. Read the file in a function of its own."
            )
        if chosen:
            self._wrap(chosen, ONCE)

    def _guard(self, work: Work, write: Write) -> None:
        """Keep a change to lasting Python state from being made again."""
        cell, frame, target = write.cell, write.action.frame, write.target
        if target is None or isinstance(target, ast.arg) or not self._outlives_trace(cell, work):
            return
        if self._is_remembered(target, frame) or self.model.is_gone(target):
            return
        if cell.history[0][1] is write and isinstance(cell.owner, Container):
            return
        editor, statement = self.model.editor(frame), write.action.statement
        if cell.place is Place.CONTENT and self._stores_input(write):
            self.division.split_users(write)
            raise write.action.refuse(
                "This puts a placeholder in a list or dict that is made only once, so a later "
                "run would find what an earlier one was fed. Pass it as an argument."
            )
        if cell.place is Place.CONTENT and self._takes_input(write):
            born = birth(cell)
            if born and not self.division.work_of(born):
                self.model.replan(self.model.choices.adopted, born.statement)
            raise write.action.refuse(
                "This takes a placeholder out of a list or dict that is made only once, so a "
                "later run would find what an earlier one was fed. Loop over the list or dict "
                "instead."
            )
        if self.division.holds_tensors(write.value, write.time):
            if cell.place is Place.CONTENT and cell not in self.model.lasting_dicts:
                raise write.action.refuse(
                    "This adds tensors to a list or dict that is made only once, so a later run "
                    "would find those of an earlier one. Make it where it is filled."
                )
            self._check_changes_are_not_lost(work, write)
        elif isinstance(target, ast.AugAssign) and isinstance(target.target, ast.Name):
            self._change_in_place(work, write, target)
        elif cell.place is not Place.CONTENT and self._is_idempotent(write):
            for change in self._later_changes(write):
                is_own = self.division.work_of(change.action) is work
                if not is_own and not self._is_for_tensors(change.cell):
                    self._make_once(change)
        elif cell in self.model.lasting_dicts and frame.caller:
            self._remember(frame.caller)  # A later trace would find the item, and go another way.
        elif self.division.ever_holds_tensors(cell):
            return  # It resets what tensors are added to.
        elif isinstance(target, ast.Call):
            if target in self._stepping:
                raise Hoist({part: editor for part in target.args if part in self._stepping})
            self._wrap(Site(target, frame, write.action, write.time), ONCE)
        elif isinstance(statement, ast.Assign | ast.AugAssign | ast.Delete):
            value = getattr(statement, "value", None)
            if value and any(isinstance(node, ast.Call) for node in ast.walk(value)):
                raise Hoist({value: editor})
            others = (other for other in work.writes if other.action is write.action)
            if any(self.division.ever_holds_tensors(other.cell) for other in others):
                self.division.split_users(write)
                raise write.action.refuse(
                    "This sets both a tensor, which TF2 computes again for each run, and a value "
                    "that must be set only once. Split it into two statements."
                )
            self._guarded[statement] = editor
            self.remembering.add(work.unit)

    def _change_in_place(self, work: Work, write: Write, statement: ast.AugAssign) -> None:
        """`a += b` can become `a = a + b`, unless something else would miss the change."""
        changed, editor = write.cell.owner, self.model.editor(write.action.frame)
        trace = self.model.trace
        is_mutable = isinstance(changed, Container) or getattr(changed, "array", False)
        reads = trace.reads if is_mutable else []
        later = between(reads, lambda read: read.site.time, write.time, trace.clock + 1)
        own = write.action.frame.scope.cells.get(ast.unparse(statement.target))
        shared = next((r for r in later if r.value is changed and r.write.cell is not own), None)
        if shared and isinstance(changed, Container):
            self._guarded[statement] = editor
            self.remembering.add(work.unit)
        elif shared:
            raise write.action.refuse(
                f"This changes an array in place that line {shared.site.span.line} reads too, and "
                "TF2 may repeat it in a later run. Change the array before the graph is built."
            )
        elif type(statement.op) in _OPERATORS:
            self._expanded[statement] = editor

    def _stores_input(self, write: Write) -> bool:
        before = write.cell.at(write.time - 1)
        stored = set(self.model.inputs_in(write.value, write.time))
        stored -= set(self.model.inputs_in(before.value if before else None, write.time))
        is_refilled = write.cell in self.model.lasting_dicts or self.model.carried(write.value)
        return not is_refilled and any(not self.division.work_of(n.site.action) for n in stored)

    def _takes_input(self, write: Write) -> bool:
        before = write.cell.at(write.time - 1)
        is_taken = getattr(getattr(write.target, "func", None), "attr", "").startswith("pop")
        return is_taken and bool(before and self.model.inputs_in(before.value, before.time))

    def _keep_owner(self, work: Work, write: Write) -> None:
        """What is changed or stored only in the first trace must also be made only then."""
        cell, owner, target = write.cell, write.cell.owner, write.target
        if write.action.statement in self._guarded:
            for change in self._later_changes(write):
                self._make_once(change)
        if target is None or isinstance(owner, Scope) or self.model.is_gone(target):
            return
        if not self._is_remembered(target, write.action.frame) or self._outlives_trace(cell, work):
            return
        self._make_once(write)

    def _make_once(self, write: Write) -> None:
        cell, owner, born = write.cell, write.cell.owner, birth(write.cell)
        made_by = owner.made_by if isinstance(owner, Instance) else cell.history[0][1].target
        if isinstance(owner, Unknown):
            if id(owner) not in self._first_holders:
                return
            born = self._first_holders[id(owner)].action
            made_by = born.statement.value if isinstance(born.statement, ast.Assign) else None
        if not born or not self.division.work_of(born):
            return
        if not isinstance(made_by, ast.expr) or made_by in self._stepping or type(owner) is Scope:
            raise write.action.refuse(
                "This must happen only once, but it changes an object that is made together with "
                "tensors, which TF2 makes again for each run. Make the object and its variables "
                "first, and build its tensors in a method that is called once, before any run."
            )
        self._wrap(Site(made_by, born.frame, born, born.start), ONCE)

    def _later_changes(self, write: Write) -> Iterable[Write]:
        """What happens afterwards to the data that `write` stores, at any depth."""
        seen: set[Cell] = set()
        waiting = [write.value]
        while waiting:
            for cell in (c for c in _cells_of(waiting.pop()) if c not in seen):
                seen.add(cell)
                waiting += (held.value for _, held in cell.history)
                later = cell.writes_between(write.time, self.model.trace.clock)
                yield from {w.action.statement: w for w in later if w.target}.values()

    def _is_for_tensors(self, cell: Cell) -> bool:
        owner, end = cell.owner, self.model.trace.clock
        is_in_object = isinstance(owner, Instance) and self.division.holds_tensors(owner, end)
        return is_in_object or self.division.ever_holds_tensors(cell)

    def _check_changes_are_not_lost(self, work: Work, write: Write) -> None:
        """An object with tensors is made anew by each trace, without what setup has put in it."""
        model, work_of = self.model, self.division.work_of
        for change in (w for w in self._later_changes(write) if not work_of(w.action)):
            owner, last = change.cell.owner, self._horizon.get(work, 0)
            if isinstance(owner, Instance) and work_of(owner.born) and change.time < last:
                reads = (r for r in model.readers[change] if not model.is_gone(r.site.node))
                fetched_anew = {read.site.action for read in model.readers[write]}
                if any(r.site.action in fetched_anew and not work_of(r.site.action) for r in reads):
                    self.division.split_users(change.cell.history[0][1])
                    raise change.action.refuse(
                        f"This changes `{write.cell.name}` in an object that also holds tensors, "
                        "which TF2 makes again for each run. Keep the value in an object that "
                        "has no tensors."
                    )

    def _is_idempotent(self, write: Write) -> bool:
        """Whether assigning the same value again later would go unnoticed."""
        others = [w for _, w in write.cell.history if w is not write and not w.joined]
        return not any(
            other.time > write.time
            or any(self.division.work_of(r.site.action) for r in self.model.readers[other])
            for other in others
        )

    def apply(self) -> None:
        for node, editor in self._listed.items():
            editor.wrap(node, "list({})")
        for node, (editor, template) in self._once.items():
            outer = list(self.model.ancestry(node))[1:]
            if not any(other in self._once or other in self._guarded for other in outer):
                editor.wrap(node, editor.code(template))
        for statement, editor in self._expanded.items():
            if statement not in self._guarded:
                editor.rewrite(statement, lambda view, s=statement, e=editor: _expand(s, e, view))  # type: ignore[misc]
        for guarded, editor in self._guarded.items():
            editor.rewrite(guarded, lambda view, s=guarded, e=editor: _first_call(s, e, view))  # type: ignore[misc]


def _cells_of(value: Value) -> Iterable[Cell]:
    for part in within(value):
        if isinstance(part, Container):
            yield part.cell
        elif isinstance(part, Instance | Unknown):
            yield from (part.cells or {}).values()
        elif isinstance(part, Function) and part.closure.parent:
            yield from part.closure.cells.values()


def _opens_file(node: ast.AST, user: ast.AST | None) -> bool:
    callee = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
    is_kept = isinstance(user, ast.withitem | ast.Assign | ast.For | ast.comprehension)
    return is_kept and callee.rpartition(".")[2] in ("open", "Open", "GFile", "File")


def _fits_in_lambda(node: ast.expr) -> bool:
    return not any(
        isinstance(part, ast.Yield | ast.YieldFrom | ast.NamedExpr)
        or (isinstance(part, ast.Call) and ast.unparse(part) == "super()")
        for part in ast.walk(node)
    )


def _first_call(statement: ast.stmt, editor: Editor, view: View) -> Lines:
    body = indented(editor.unchanged(statement, view), editor.indent)
    return [editor.code("if support.first_call():"), *body]


def _expand(statement: ast.AugAssign, editor: Editor, view: View) -> Lines:
    """`a += b` without changing an array that the next trace starts from again."""
    name, value = editor.render(statement.target, view), editor.render(statement.value, view)
    simple = isinstance(statement.value, ast.Name | ast.Constant | ast.Call | ast.Attribute)
    text = f"{name} = {name} {_OPERATORS[type(statement.op)]} {value if simple else f'({value})'}"
    return editor.to_lines(text + editor.tail(statement), statement)
