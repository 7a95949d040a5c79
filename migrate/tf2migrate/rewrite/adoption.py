"""Moves plain Python into the steps where graph code needs it, such as the list that it fills."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise

from tf2migrate.analysis.graph import Role
from tf2migrate.analysis.heap import Place, Write
from tf2migrate.analysis.trace import Action, Read, conflict
from tf2migrate.analysis.values import (
    Container,
    Function,
    Handle,
    Instance,
    Scope,
    Unknown,
    options,
)
from tf2migrate.rewrite.hoisting import display_items
from tf2migrate.rewrite.model import Hoist, between
from tf2migrate.rewrite.units import Division, Unit, Work, birth, may_make_variables, receiver_name


class Adoption:
    def __init__(self, division: Division) -> None:
        self.division, self.model, self.trace = division, division.model, division.trace
        self._reset_statements: list[ast.stmt] = []
        self._split_objects = {
            frame.receiver for frame in self.trace.frames if frame.node in self.division.hosts
        } - {None}

    def settle(self) -> None:
        while self._adopt():
            self.division.index()
        for unit in self.division.units.values():
            if isinstance(unit.statement, ast.If) and _builds_on_first_use(unit):
                self.model.replan(self.model.choices.opened, unit.statement)
        for work in self.division.works:
            self._keep_order_in_branch(work)
        self._check_containers()
        self._check_objects()
        self._check_removals()
        for receiver in {work.frame.receiver: None for work in self.division.works}:
            if isinstance(receiver, Instance):
                self._split_constructor(receiver)
        for unit in [self.division.units[statement] for statement in self._reset_statements]:
            if borrower := self._borrower(unit):
                borrower.borrowed.append(self.division.units.pop(unit.statement).statement)
                self.division.index()

    def _split_constructor(self, made: Instance) -> None:
        """Start again with an object in setup, if step code makes it and there is a way."""
        maker = self.division.work_of(made.born)
        own = (write for write in (maker.writes if maker else ()) if write.cell.owner is made)
        if first := next(own, None):
            self.division.split_users(first)

    def _keep_order_in_branch(self, work: Work) -> None:
        """The setup of a divided `if` runs before its graph code, which variables would notice."""
        if work.unit.leaves == [work.unit.statement]:
            return
        calls = between(self.trace.calls, lambda call: call.site.time, work.time, work.action.end)
        switches = [call.site for call in calls if call.changes_scope]
        moved = [node.site for node in work.nodes if may_make_variables(node)]
        moved += [site for site in switches if self.division.work_of(site.action)]
        left = [site for site in switches if site not in moved]
        variables = self.division.variables_left_in(work, [work])
        for site in (*left, *(node.site for node in variables)):
            others = (o for o in moved if not conflict(o.action.guards, site.action.guards))
            if any(other.time < site.time or site in left for other in others):
                inside = (a.statement for a in site.action.chain() if a.start > work.time)
                leaf = [s for s in inside if not isinstance(s, ast.If | ast.With)][-1]
                self.model.replan(self.model.choices.adopted, leaf)

    def _check_containers(self) -> None:
        """What setup puts in a container is missing from the one that a step makes anew."""
        for write in self.trace.writes:
            owner = write.cell.owner
            if isinstance(owner, Container) and self.division.work_of(owner.born):
                readers = (self.division.work_of(r.site.action) for r in self.model.readers[write])
                if not self.division.work_of(write.action) and any(readers):
                    self._cannot_reset(write.cell.history[0][1])

    def _check_objects(self) -> None:
        """So is what setup sets on an object, unless its constructor can be split."""
        division = self.division
        for write in self.trace.writes:
            owner = write.cell.owner
            if not isinstance(owner, Instance) or not division.work_of(owner.born):
                continue
            if division.work_of(write.action) or not write.target:
                continue
            reads = (r for r in self.model.readers[write] if not self.model.is_gone(r.site.node))
            if any(division.work_of(read.site.action) for read in reads):
                self._split_constructor(owner)
                raise write.action.refuse(
                    f"This sets `{write.cell.name}` on an object that is made together with "
                    "tensors, which TF2 makes again for each run. Set it in the constructor."
                )

    def _check_removals(self) -> None:
        """A step makes its lists anew, so what setup takes out of one would be back."""
        model, division = self.model, self.division
        for listed, site in self.trace.facts.removals:
            maker, remover = division.work_of(listed.born), division.work_of(site.action)
            held = model.carried(listed, site.time)
            if not maker or not held or remover is maker or model.is_gone(site.node):
                continue
            if remover and (remover.nodes or not any(node.is_op for node in held)):
                continue
            model.replan(model.choices.hosts, listed.born.frame.node)
            if items := display_items(division, listed.born.statement):
                raise Hoist(dict.fromkeys(items, model.editor(listed.born.frame)))
            raise site.refuse(
                "This takes items out of a list of tensors, which TF2 fills again for each run. "
                "Index the list instead."
            )

    def _adopt(self) -> bool:
        """Move plain Python into the steps where they need it there. True if anything moved."""
        writes: dict[ast.stmt, list[Write]] = defaultdict(list)
        reads: dict[ast.stmt, list[Read]] = defaultdict(list)
        waiting = {statement for statement, _ in self.division.candidates}
        owner: dict[Action, ast.stmt | None] = {}

        def statement_for(action: Action) -> ast.stmt | None:
            if action not in owner:
                outer = (
                    action.parent
                    if action.frame.node not in self.division.hosts
                    or (action.parent and action.parent.frame is action.frame)
                    else None
                )
                own = action.statement if action.statement in waiting else None
                owner[action] = own or (statement_for(outer) if outer else None)
            return owner[action]

        for write in self.trace.writes:
            if statement := statement_for(write.action):
                writes[statement].append(write)
        for read in self.trace.reads:
            if statement := statement_for(read.site.action):
                reads[statement].append(read)
        resets = set()
        for write in self._resets():
            resets.add(statement := statement_for(write.action))
            frame = write.action.frame
            is_own = frame.node in self.division.hosts or frame.result is write.cell.owner
            if statement is None or statement in self.division.impure or not is_own:
                self._cannot_reset(write)
            if isinstance(statement, ast.Return) and statement.value:
                raise Hoist({statement.value: self.model.editor(frame)})

        moved = [
            (statement, host)
            for statement, host in self.division.candidates
            if statement in resets
            or (
                statement not in self.division.impure
                and self._serves_steps(statement, reads, writes, statement_for)
            )
        ]
        for statement, host in moved:
            self.division.candidates.remove((statement, host))
            self.division.units[statement] = Unit(statement, host, [statement])
            self._reset_statements += [statement] if statement in resets else []
        return bool(moved)

    def _cannot_reset(self, write: Write) -> None:
        frame = write.action.frame
        if frame.node not in self.division.hosts:
            self.model.replan(self.model.choices.hosts, frame.node)
        enclosing = [a.statement for a in write.action.chain() if a.frame is frame][1:]
        if any(isinstance(outer, ast.If) and outer in self.division.units for outer in enclosing):
            self.model.replan(self.model.choices.adopted, write.action.statement)
        start = getattr(write.action.statement, "value", None)
        made_by = write.value.info.get("call") if isinstance(write.value, Handle) else write.value
        if start and getattr(getattr(made_by, "site", None), "node", None) is start:
            if isinstance(start, ast.Call) and not hasattr(write.action.statement, "hoisted"):
                raise Hoist({start: self.model.editor(frame)})  # A variable or an optimizer.
        self.division.split_users(write)
        self.division.stuck = write.cell
        raise write.action.refuse(
            "Tensors are later added to what this statement makes, so TF2 must repeat it for "
            "each run, but it also does something that may happen only once. Make the list, dict "
            "or object in a statement of its own."
        )

    def _resets(self) -> Iterable[Write]:
        """Setup writes that per-step code builds on, such as the empty list that it appends to."""
        for work in self.division.works:
            for write in work.writes:
                cell = write.cell
                born = birth(cell)
                if (born and self.division.work_of(born)) or cell in self.model.lasting_dicts:
                    continue
                if isinstance(cell.owner, Unknown | Function) or not self.division.holds_tensors(
                    write.value, write.time
                ):
                    continue
                for _, earlier in cell.history:
                    if (
                        earlier.time >= write.time
                        or earlier.joined
                        or self.division.work_of(earlier.action)
                    ):
                        continue
                    if cell.place is Place.CONTENT or self._is_accumulator(earlier, work):
                        yield earlier
            yield from self._set_in_other_branches(work)
            yield from self._stale_objects(work)
            for read in work.reads:
                if read.write.cell.owner in self.model.per_step:  # An attribute of a tensor.
                    yield from (o for o in read.write.origins() if not self.division.writers(o))
                if not self._may_be_from_setup(read) or self.model.is_in_lasting_dict(read):
                    continue
                if self.model.carried(read.value, read.site.time) and not self.division.is_direct(
                    read.site, work
                ):
                    yield from (
                        origin
                        for origin in read.write.origins()
                        if not self.division.work_of(origin.action)
                        and not self._is_hosts_parameter(origin)
                        and self.model.carried(origin.value, origin.time)
                    )

    def _may_be_from_setup(self, read: Read) -> bool:
        return bool(read.write.joined) or not self.division.work_of(read.write.action)

    def _is_hosts_parameter(self, write: Write) -> bool:
        owner = write.cell.owner
        is_hosts = isinstance(owner, Scope) and owner.frame.node in self.division.hosts
        return isinstance(write.target, ast.arg) and is_hosts

    def _stale_objects(self, work: Work) -> Iterable[Write]:
        """Setup attributes through which a helper reads an object that each step makes anew."""
        division = self.division
        for read in work.reads:
            if read.write.cell.place is Place.ATTRIBUTE and not division.writers(read.write):
                if division.is_made_in_steps(read.value, read.site.time):
                    if not division.is_direct(read.site, work):
                        yield from read.write.origins()

    def _set_in_other_branches(self, work: Work) -> Iterable[Write]:
        """Where a divided `if` computes a name in one branch, steps must set it in all."""
        model, work_of = self.model, self.division.work_of
        named = {write.cell: None for write in work.writes if write.cell.place is not Place.CONTENT}
        others = (w for cell in named for w in cell.writes_between(work.time, work.action.end))
        for other in (write for write in others if not work_of(write.action)):
            for read in model.readers[other]:
                reader, is_later = work_of(read.site.action), read.site.time > work.action.end
                if reader is work or (is_later and (reader or model.carried(read.value))):
                    yield other
                    break

    def _is_accumulator(self, earlier: Write, work: Work) -> bool:
        read_by_steps = [
            r for r in self.model.readers[earlier] if self.division.work_of(r.site.action)
        ]
        if earlier.cell.owner is work.frame.scope:
            return bool(read_by_steps) and self._is_movable(earlier)
        return bool(read_by_steps) and not self._is_remembered_instead(earlier, read_by_steps)

    def _is_remembered_instead(self, earlier: Write, reads: list[Read]) -> bool:
        """Like `self.w` in `self.w = mask(self.w)`, where a branch has made the variable."""
        own = (a.statement for a in earlier.action.chain() if a.frame is earlier.action.frame)
        in_branch = any(
            isinstance(outer, ast.If) and outer in self.division.impure for outer in own
        )
        return in_branch and all(
            isinstance(getattr(read.site.node, "ctx", None), ast.Load)
            and all(getattr(o, "role", None) is Role.VARIABLE for o in options(read.value))
            for read in self.trace.reads_at({read.site.node for read in reads})
        )

    def _is_movable(self, write: Write) -> bool:
        statement = write.action.statement
        readers = [r for r in self.model.readers[write] if not self.model.is_gone(r.site.node)]
        return (
            not isinstance(write.target, ast.arg)
            and statement not in self.division.impure
            and any(statement is candidate for candidate, _ in self.division.candidates)
            and all(self.division.work_of(read.site.action) for read in readers)
        )

    def _serves_steps(
        self,
        statement: ast.stmt,
        reads: dict[ast.stmt, list[Read]],
        writes: dict[ast.stmt, list[Write]],
        statement_for: Callable[[Action], ast.stmt | None],
    ) -> bool:
        if isinstance(statement, ast.Return | ast.Assert | ast.Delete):
            return False
        if self.model.choices.kept_in_setup & {statement, getattr(statement, "value", None)}:
            return False
        made = self.model.actions_of[statement]
        if any(w.cell.owner in self._split_objects and birth(w.cell) in made
               for w in writes[statement]):  # fmt: skip
            return False
        if not any(self.division.writers(read.write) for read in reads[statement]):
            return False
        readers = [
            self.division.work_of(read.site.action)
            for write in writes[statement]
            for read in self.model.readers[write]
            if statement_for(read.site.action) is not statement
            and not self.model.is_gone(read.site.node)
        ]
        carried = [n for w in writes[statement] for n in self.model.carried(w.value, w.time)]
        makers = {self.division.work_of(node.site.action) for node in carried}
        gathers = len({work.unit for work in makers if work}) > 1 and isinstance(
            getattr(statement, "value", None), ast.Dict | ast.List | ast.Tuple
        )
        only_ops = bool(carried) and all(node.role is Role.OP for node in carried)
        return any(readers) and not gathers and not only_ops and (bool(carried) or all(readers))

    def _borrower(self, unit: Unit) -> Unit | None:
        """The unit that can take over `self.total = 0` from another method of its object."""
        actions = [work.action for work in unit.works]
        reads = [read for work in unit.works for read in work.reads]
        writes = [write for work in unit.works for write in work.writes]
        receivers = [action.frame.receiver for action in actions]
        if None in receivers or any(r.value not in receivers for r in reads):
            return None
        users = {self.division.work_of(r.site.action) for w in writes for r in self.model.readers[w]
                 if not self.model.is_gone(r.site.node)} - set(unit.works)  # fmt: skip
        users.discard(None)
        firsts = [
            min((w for w in users if w and w.frame.receiver is action.frame.receiver),
                key=lambda work: work.time, default=None)
            for action in actions
        ]  # fmt: skip
        units = {work.unit if work else None for work in firsts}
        if len(units) > 1 or not (first := firsts[0]) or first.frame is actions[0].frame:
            return None
        names = {receiver_name(first.frame), receiver_name(actions[0].frame)}
        fits = len(names) == 1 and first.frame.source is actions[0].frame.source
        fits = fits and not unit.borrowed
        return first.unit if fits and len(first.unit.works) == len(actions) else None


def _builds_on_first_use(unit: Unit) -> bool:
    """Whether a later call skips the branch, and relies on what an earlier one stored."""
    return any(
        write.cell.owner in (later.frame.receiver, later.frame.scope.module())
        for earlier, later in pairwise(unit.works)
        if earlier.nodes and not later.nodes and earlier.frame is not later.frame
        for write in earlier.writes
    )
