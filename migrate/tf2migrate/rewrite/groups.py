"""Gathers the units that the same steps need into groups. Each group becomes one function."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import IntEnum

from tf2migrate.analysis.graph import Trait, ancestors
from tf2migrate.analysis.heap import Cell, Place
from tf2migrate.analysis.trace import Frame
from tf2migrate.analysis.values import Instance, content_cells
from tf2migrate.rewrite.demands import Demands
from tf2migrate.rewrite.model import between
from tf2migrate.rewrite.setup_work import SetupWork
from tf2migrate.rewrite.sources import Demand, Result, leaves
from tf2migrate.rewrite.tapes import Tapes
from tf2migrate.rewrite.units import Unit, Work
from tf2migrate.rewrite.wiring import Intake


class Phase(IntEnum):
    """The order within a step."""

    TAPE = 0
    FORWARD = 1
    UPDATE = 2  # Gradients, effects, and what depends on them.


@dataclass(eq=False)
class Group:
    units: list[Unit]
    place: ast.stmt  # Its definition goes after this statement.
    is_method: bool = False
    name: str = ""
    built: bool = False  # Called once in setup, where TF1 built it.
    inlined: bool = False
    called: bool = False
    used_results: set[str] = field(default_factory=set)

    @property
    def host(self) -> ast.AST:
        return self.units[0].host

    @property
    def works(self) -> list[Work]:
        return [work for unit in self.units for work in unit.works]


class Groups:
    def __init__(self, demands: Demands, setup_work: SetupWork, tapes: Tapes) -> None:
        self.demands, self.setup_work, self.tapes = demands, setup_work, tapes
        self.wiring, self.division, self.model = demands.wiring, demands.division, demands.model
        trace = self.model.trace
        self._ordered_events = sorted(
            [site.time for site in trace.side_effects]
            + [call.site.time for call in trace.calls if call.does_setup or call.keeps_state]
            + [site.time for site, _ in trace.facts.entered]
        )
        self.phases = {demand: self._phases(demand) for demand in demands.all}
        self._users: dict[Unit, set[tuple[int, Frame, Phase]]] = defaultdict(set)
        self._demands_of: dict[Work, list[Demand]] = defaultdict(list)
        for number, demand in enumerate(demands.all):
            for work, phase in self.phases[demand].items():
                self._users[work.unit].add((number, work.frame, phase))
                self._demands_of[work].append(demand)
        self._takers = self._find_takers()
        self.all: list[Group] = []
        self.of: dict[Unit, Group] = {}
        units = [unit for unit in self.division.units.values() if unit.works]
        for unit in sorted(units, key=lambda unit: unit.works[0].time):
            self._place(unit)
        for group in self.all:
            self._lift(group)
            group.is_method = self.has_methods(group.host)

    def is_dead(self, group: Group) -> bool:
        return not self._users[group.units[0]]

    def prerequisites(self, demand: Demand, work: Work) -> set[Work]:
        """The works of a step that must run before `work`."""
        flow, model = self.wiring.flows[work], self.model
        found = flow.needs | flow.follows
        for key, source in demand.sources.items():
            if key in flow.intakes or (isinstance(key, tuple) and key[0] is work):
                found |= {leaf.work for leaf in leaves(source) if isinstance(leaf, Result)}
        needs = [need for node in work.nodes for need in (*node.inputs, *node.control)]
        for node in ancestors(needs, stop=lambda node: not node.has(Trait.GROUPING)):
            if model.computes(node) and (maker := self.division.work_of(node.site.action)):
                found.add(maker)
        return (found & set(demand.works)) - {work}

    def _phases(self, demand: Demand) -> dict[Work, Phase]:
        before = {work: self.prerequisites(demand, work) for work in demand.works}
        gradients = self.tapes.by_step & {n for work in demand.works for n in work.nodes}
        targets = [target for node in gradients for target in node.info["targets"]]
        taped = {
            self.division.work_of(node.site.action)
            for node in ancestors(targets)
            if self.model.computes(node)
        }
        for work in reversed(demand.works):
            if work in taped:
                taped |= before[work]
        phases: dict[Work, Phase] = {}
        for work in demand.works:
            acts = any(
                (node.has(Trait.EFFECT) and node in demand.nodes) or node in gradients
                for node in work.nodes
            )
            if work in taped and not gradients.isdisjoint(work.nodes):
                raise work.action.refuse(
                    "This statement takes gradients, and also computes something that a loss "
                    "needs. Split it into two statements.",
                    "gradients",
                )
            late = acts or any(phases.get(other) is Phase.UPDATE for other in before[work])
            phases[work] = Phase.TAPE if work in taped else Phase.UPDATE if late else Phase.FORWARD
        # An empty list goes with the code that fills it.
        for work in reversed(demand.works):
            users = {phases[other] for other in demand.works if work in before[other]}
            if users == {Phase.UPDATE} and not work.nodes and not before[work]:
                phases[work] = Phase.UPDATE
        return phases

    def _place(self, unit: Unit) -> None:
        zone = self._zone(unit.statement)
        similar = (
            group
            for group in reversed(self.all)
            if self._users[group.units[0]] == self._users[unit] and self._zone(group.place) is zone
        )
        group = next(similar, None)
        if group and self._can_join(group, unit):
            group.units.append(unit)
            group.place = unit.statement
        else:
            group = Group([unit], unit.statement)
            self.all.append(group)
        self.of[unit] = group

    def _zone(self, statement: ast.stmt) -> list[ast.stmt]:
        """The block that a statement is in, seen through `with`s."""
        while isinstance(parent := self.model.parent(statement), ast.With):
            statement = parent
        editor = next(e for e in self.model.editors.values() if statement in e.parents)
        return editor.siblings(statement)

    def _can_join(self, group: Group, unit: Unit) -> bool:
        last = group.units[-1]
        if [w.frame for w in last.works] != [w.frame for w in unit.works]:
            return False
        members = set(group.works)
        remembers = not self.setup_work.remembering.isdisjoint(group.units)
        if remembers and self.model.parent(last.statement) is not self.model.parent(unit.statement):
            if any(map(self._is_scoped, (last.statement, unit.statement))):
                return False
        for earlier, work in zip(last.works, unit.works, strict=True):
            if not self._can_wait(group, earlier.action.end, work.time):
                return False
            if remembers and self.division.variables_left_in(work, members):
                return False
            if self._hides_result(work, members):
                return False
            for intake in self.wiring.flows[work].intakes:
                if not self._stays_direct(work, intake, members):
                    return False
        return True

    def _find_takers(self) -> dict[Cell, set[tuple[Work, Work | None]]]:
        """For each name, the works that give it a value and that take it. None is a run."""
        takers: dict[Cell, set[tuple[Work, Work | None]]] = defaultdict(set)
        owners = {i: work for work, flow in self.wiring.flows.items() for i in flow.intakes}
        for demand in self.demands.all:
            uses = [
                (k[0] if isinstance(k, tuple) else owners[k], s) for k, s in demand.sources.items()
            ]
            for taker, source in [*uses, (None, demand.result)]:
                for leaf in leaves(source):
                    if isinstance(leaf, Result):
                        takers[leaf.cell].add((leaf.work, taker))
        return takers

    def _hides_result(self, work: Work, members: set[Work]) -> bool:
        """A function returns only a name's last value, so an earlier one must not be wanted."""
        return any(
            giver in members and taker is not work and taker not in members
            for cell, _ in self.wiring.outputs(work)
            for giver, taker in self._takers.get(cell, ())
        )

    def _is_scoped(self, statement: ast.stmt) -> bool:
        return any(
            isinstance(outer, ast.With)
            and not all(self.model.is_gone(item.context_expr) for item in outer.items)
            for outer in list(self.model.ancestry(statement))[1:]
        )

    def _stays_direct(self, work: Work, intake: Intake, members: set[Work]) -> bool:
        """Within a function, a value can only be handed on under its own name."""
        if intake.producer in members:
            sources = (demand.sources[intake] for demand in self._demands_of[work])
            return all(isinstance(source, Result) for source in sources)
        writers = self.division.writers(intake.write) if intake.write else []
        made = (
            self.division.work_of(n.site.action)
            for n in self.model.carried(intake.value, work.time)
        )
        return intake.producer is not None or members.isdisjoint([*made, *writers])

    def _can_wait(self, group: Group, start: int, end: int) -> bool:
        """Whether nothing between two times would notice that the group runs only at the second."""
        trace, members = self.model.trace, set(group.works)
        for read in between(trace.reads, lambda read: read.site.time, start, end):
            if not self.model.is_gone(read.site.node):
                if not members.isdisjoint(self.division.writers(read.write)):
                    return False
        touched = {w.cell for work in members for w in work.writes}
        touched |= {r.write.cell for work in members for r in work.reads}
        touched.update(c for work in members for r in work.reads for c in content_cells(r.value))
        touched.update(cell for work in members for cell in self.setup_work.missed[work])
        for write in between(trace.writes, lambda write: write.time, start, end):
            if write.cell in touched:
                return False
        for work in between(self.division.works, lambda work: work.time, start, end):
            for demand in self._demands_of[work]:
                if not members.isdisjoint(self.prerequisites(demand, work)):
                    return False
        if self.setup_work.remembering.isdisjoint(group.units):
            return True
        return not between(self._ordered_events, int, start, end)

    def _lift(self, group: Group) -> None:
        """Define a function after the `with` blocks that it was in, where nothing objects."""
        while isinstance(outer := self.model.parent(group.place), ast.With):
            remembers = not self.setup_work.remembering.isdisjoint(group.units)
            if outer in self.division.anchored or (remembers and self._is_scoped(group.place)):
                return
            for work in group.units[-1].works:
                block = next(a for a in work.action.chain() if a.statement is outer)
                if not self._can_wait(group, work.action.end, block.end):
                    return
            group.place = outer

    def has_methods(self, host: ast.AST) -> bool:
        """Whether what is cut from `host` can be methods beside it, rather than closures in it."""
        frames = self.model.frames_of[host]
        if not isinstance(self.model.parent(host), ast.ClassDef):
            return False
        receivers = Counter(frame.receiver for frame in frames)
        if not all(isinstance(r, Instance) and count == 1 for r, count in receivers.items()):
            return False
        works = [work for work in self.division.works if work.unit.host is host]
        if len({(work.unit, work.frame) for work in works}) < len(works):
            return False
        if any(
            cell.place is Place.NAME and cell.owner is work.frame.scope
            for work in works
            for cell in self.wiring.flows[work].ambient
        ):
            return False
        runs = [(work, d.run.site.time) for work in works for d in self._demands_of[work]]
        return not runs or any(time > work.frame.end for work, time in runs)
