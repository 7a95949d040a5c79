"""What is left in setup where graph code was: nothing, None, a function, or a first trace.

A setup statement that only passed tensors along goes too, unless something still reads it.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

from tf2migrate.analysis.graph import Node, Role, nodes_in
from tf2migrate.analysis.heap import Cell, Place, Write
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Action, Inspection, Read, Site
from tf2migrate.analysis.values import (
    NONE,
    Choice,
    Container,
    Items,
    Value,
    either,
    options,
    within,
)
from tf2migrate.rewrite.droppable import droppable_statements
from tf2migrate.rewrite.functions import GroupFunction
from tf2migrate.rewrite.groups import Group, Groups
from tf2migrate.rewrite.hoisting import display_items
from tf2migrate.rewrite.model import Hoist
from tf2migrate.rewrite.sources import extra_inputs, is_any_turn, same
from tf2migrate.rewrite.turns import inputs_of_turns
from tf2migrate.rewrite.units import Work

Slot = tuple[Group, str]  # A group's result, by its local name.


class Named(Protocol):
    name: str


@dataclass
class Anchor:
    """A function that takes a tensor's place in setup, and so travels wherever the tensor did.

    Without `function`, the place holds an `Output` or a first trace's tensor. Either way, further
    functions can be attached to it as attributes.
    """

    function: Named | None
    prefix: str
    place: Action
    attached: dict[Named, tuple[str, Action]] = field(default_factory=dict)

    def copy(self) -> Anchor:
        return replace(self, attached=dict(self.attached))

    @property
    def is_method(self) -> bool:
        return bool(self.prefix)


class StandIns:
    def __init__(self, groups: Groups, functions: dict[Group, GroupFunction]) -> None:
        self.groups, self.functions = groups, functions
        self.model, self.division, self.wiring = groups.model, groups.division, groups.wiring
        self.kept: set[Write] = set()  # Read by new setup code.
        self.anchors: dict[Slot, Anchor] = {}
        self.wanted: set[Slot] = set()
        self.dropped: set[ast.stmt] = set()
        self.real: set[Node] = set()  # Must be tensors in setup too.
        self.real_uses: dict[Value, set[Action]] = defaultdict(set)
        self.traced: set[Slot] = set()
        self.chosen: dict[Node, Site] = {}  # What may be fetched at run time, and by which run.
        self.pinned: dict[Group, set[str]] = defaultdict(set)  # Attributes that hold candidates.
        self._tested: set[Node] = set()  # Setup code looks at them, so None will not do.
        self.given: set[object] = set()  # The candidates, and the containers within them.
        self._holders: dict[Value, list[tuple[Work, Cell, Value]]] = defaultdict(list)
        for work in self.division.works:
            for cell, write in self.wiring.flows[work].results.items():
                for option in self.wiring.sure_options(write):
                    self._holders[option].append((work, cell, write.value))
                is_key = self.model.choices.through_input and write.value in self.model.fed
                if is_key or (work.unit.statement, cell.name) in self.model.choices.holding_objects:
                    self.hold_object(self.slot(work, cell))

    def hold_object(self, slot: Slot) -> None:
        last = slot[0].units[-1].works[0].action
        place = next(action for action in last.chain() if action.statement is slot[0].place)
        self.anchors.setdefault(slot, Anchor(None, "", place))

    def holds_object(self, slot: Slot) -> bool:
        return slot in self.anchors and self.anchors[slot].function is None

    def slot_of(self, node: Value) -> tuple[Work, Cell] | None:
        """The result that holds exactly this tensor or op."""
        first = next((option for option in options(node) if option != NONE), NONE)
        holders = self.holders(first)
        exact = [holder for holder in holders if holder[2] is node and isinstance(node, Choice)]
        for work, cell, held in exact or holders:
            if node in options(held) or same(node, held):
                return work, cell
        return None

    def holders(self, node: Value) -> list[tuple[Work, Cell, Value]]:
        return self._holders.get(node, [])

    def has_aliases(self, node: Node) -> bool:
        """Whether results of several names are this tensor, each with a stand-in of its own."""
        return len({cell for _, cell, held in self._holders[node] if held is node}) > 1

    def slot(self, work: Work, cell: Cell) -> Slot:
        group = self.groups.of[work.unit]
        return group, self.functions[group].local(cell)

    def anchor(self, slot: Slot, function: Named, prefix: str, place: Action, attach: bool) -> None:
        if attach:
            self.hold_object(slot)
            self.anchors[slot].attached[function] = (prefix, place)
        else:
            self.anchors.setdefault(slot, Anchor(function, prefix, place))

    def settle(self) -> None:
        self._droppable = droppable_statements(self.division)
        self.dropped = set(self._droppable)
        for group, function in self.functions.items():
            group.built |= function.remembers
        state = None
        while state != (state := self._state()):
            self._revive()
            self._find_real()
            for write in self._writes_read_in_setup():
                self._stand_in_for(write)
            for group in self.groups.all:
                if group.built:
                    self._prepare_build(group)
        for slot in list(self.anchors):
            if slot in self.traced and not self.holds_object(slot):
                self._anchor_later(slot)

    def _anchor_later(self, slot: Slot) -> None:
        """A name can hold a tensor for the first traces in its function, and then a function."""
        group, anchor = slot[0], self.anchors[slot]
        frame = anchor.place.frame
        results = [
            (work, write)
            for work in group.works
            for cell, write in self.wiring.flows[work].results.items()
            if work.frame is frame and self.slot(work, cell) == slot
        ]
        nodes = {node for _, write in results for node in options(write.value)}
        uses = {action for node in nodes for action in self.real_uses[node]}
        last = max([anchor.place, *uses], key=lambda action: (action.end, -action.start))
        around = [a for a in last.chain() if a.frame is frame and a not in anchor.place.chain()]
        last = next((a for a in reversed(around) if not isinstance(a.statement, ast.With)), last)
        passed_on = {
            read.site.action
            for work, final in results
            for write in work.writes
            if write.cell is final.cell
            for read in self.model.readers[write]
            if self.is_live(read) and read.site.time < last.end
        }
        is_local = all(action.frame is frame for action in uses) and passed_on <= uses
        if not results or not is_local or self._is_stored_by_first_trace(*results[-1]):
            for work, write in results[-1:]:
                held = (work.unit.statement, write.cell.name)
                self.model.replan(self.model.choices.holding_objects, held)
            raise group.works[0].action.refuse(
                f"The shape of `{slot[1]}` is read here, and the tensor is run in a function that "
                "cannot reach the code that builds it. Build and run it in one function or class.",
                "sessions",
            )
        anchor.place = last

    def _is_stored_by_first_trace(self, maker: Work, result: Write) -> bool:
        """Whether setup also gets the tensor from where later graph code has put it."""
        return any(
            read.value is result.value and self.is_live(read)
            for write in self._writes_read_in_setup()
            if write.time > maker.action.end and write.cell is not result.cell
            for read in self.model.readers[write]
        )

    def _state(self) -> tuple[int, ...]:
        built = sum(group.built for group in self.groups.all)
        sizes = len(self.dropped), len(self.real), len(self.kept), len(self.wanted)
        return (*sizes, len(self.traced), built)

    def is_live(self, read: Read) -> bool:
        """Whether the output still reads this in setup, or reads it in place in a step."""
        if any(self.model.is_gone(site.node) for site in read.site.callers()):
            return False
        if any(action.statement in self.dropped for action in read.site.action.chain()):
            return False
        work = self.division.work_of(read.site.action)
        return work is None or read in self.wiring.flows[work].captures

    def is_read(self, write: Write) -> bool:
        return write in self.kept or any(map(self.is_live, self.model.readers[write]))

    def _revive(self) -> None:
        for statement in sorted(
            self.dropped, key=lambda s: -self._droppable[s][0].time if self._droppable[s] else 0
        ):
            if any(map(self.is_read, self._droppable[statement])):
                self.dropped.discard(statement)

    def _find_real(self) -> None:
        for inspection in self.model.trace.inspections:
            site = inspection.site
            self._check_train_op_test(inspection)
            if self.division.work_of(site.action) or self.model.is_gone(site.node):
                continue
            if not any(action.statement in self.dropped for action in site.action.chain()):
                nodes = self.model.carried(inspection.value, site.time)
                is_sure = all(isinstance(option, Node) for option in options(inspection.value))
                any_stand_in_will_do = inspection.how == "truth" and is_sure
                looked_at = [n for n in nodes if not any_stand_in_will_do or self._is_bare(n)]
                self.need_real(looked_at, site.action)
                self._tested.update(looked_at)
        if self.model.choices.through_input:
            self.real.update(self.model.fed & self.model.per_step)

    def _check_train_op_test(self, inspection: Inspection) -> None:
        """`apply_gradients` returns no op, so only a stand-in in setup can be tested like one."""
        site = inspection.site
        for node in options(inspection.value) if inspection.how == "truth" else ():
            if not isinstance(node, Node) or not node.info.get("trains"):
                continue
            is_lost = self.division.work_of(site.action) or not self.slot_of(node)
            if is_lost and not self.model.is_on_demand(node) and not self.model.is_gone(site.node):
                raise site.refuse(
                    f"This tests the train op from line {node.site.span.line}, which is no object "
                    "in TF2. Give the op a name of its own, and test that beside the run."
                )

    def need_real(self, nodes: list[Node], user: Action) -> None:
        self.real.update(nodes)
        for node in nodes:
            self.real_uses[node].add(user)

    def _is_bare(self, node: Node) -> bool:
        found = self.slot_of(node)
        return found is None or self.slot(*found) not in self.anchors

    def _writes_read_in_setup(self) -> Iterable[Write]:
        for work in self.division.works:
            for write in work.writes:
                in_setup = (
                    self.is_live(read) and not self.division.work_of(read.site.action)
                    for read in self.model.readers[write]
                )
                if write in self.kept or any(in_setup):
                    yield write

    def _stand_in_for(self, write: Write) -> None:
        work = self.division.work_of(write.action)
        assert work
        group, flow = self.groups.of[work.unit], self.wiring.flows[work]
        if self.model.choices.through_input and self._gives_feed_key(write):
            if items := display_items(self.division, write.action.statement):
                raise Hoist(dict.fromkeys(items, self.model.editor(write.action.frame)))
            self.model.replan(self.model.choices.hosts, write.action.frame.node)
            raise write.action.refuse(
                "A placeholder that is fed through this name is mixed with computed tensors here. "
                "Keep the placeholders in a name or a list of their own.",
                "placeholders",
            )
        self._check_read_afterwards(work, write)
        if self.model.choices.through_input and isinstance(write.cell.owner, Container):
            self._check_adds_no_feed_key(work, write, write.cell.owner)
        if write.cell in flow.ambient:
            self._check_setup_adds_nothing(write)
        if write.cell not in flow.results:
            if self.model.choices.through_input and write.value in self.model.fed:
                if write.value in self.model.per_step and write.action.frame is not work.frame:
                    # Only a host's result can become an `Input` in setup.
                    self.model.replan(self.model.choices.hosts, write.action.frame.node)
                elif write.value in self.model.per_step and write.cell in flow.ambient:
                    self.division.split_users(write)
                    raise write.action.refuse(
                        "This tensor is fed, but the code that uses it reads it from an "
                        "attribute or a global. Pass it to that code as an argument.",
                        "placeholders",
                    )
            holder = self.slot_of(write.cell.owner) if isinstance(write.cell.owner, Value) else None
            if not holder or not self.holds_object(self.slot(*holder)) or self._is_traced(holder):
                group.built = True
                self._keep_chosen(work, write)
            return
        if not self.holds_object(self.slot(work, write.cell)) or self._is_traced(
            (work, write.cell)
        ):
            self._keep_chosen(work, write)
        slot = self.slot(work, write.cell)
        self.wanted.add(slot)
        values = options(flow.results[write.cell].value)
        nodes = [value for value in values if isinstance(value, Node)]
        is_plain = all(n in self.model.per_step and n not in self.real for n in nodes)
        is_op = bool(nodes) and all(node.role is Role.OP for node in nodes)
        if self._is_asked_whether_built(write, flow.results[write.cell], is_op):
            if isinstance(work.unit.statement, ast.If | ast.With):
                self.model.replan(self.model.choices.opened, work.unit.statement)
            raise write.action.refuse(
                f"Other code tests whether this has set `{write.cell.name}`, which TF2 only does "
                "during a run. Test the condition itself."
            )
        uses = (self.real_uses[value] for value in (flow.results[write.cell].value, *values))
        is_chosen = not nodes and slot in self.anchors and not any(uses)
        is_chosen = is_chosen and not self._is_taken_apart(values)
        if is_op and not self._tested.isdisjoint(nodes):
            self.hold_object(slot)
        names_updates = any(map(self.model.is_on_demand, nodes_in(flow.results[write.cell].value)))
        if names_updates or not (is_op or (nodes and is_plain) or is_chosen):
            group.built = True
            self.traced.add(slot)

    def _check_adds_no_feed_key(self, work: Work, write: Write, container: Container) -> None:
        """Only a function's results become `Input`s, and not what it adds to an earlier one's."""
        maker = self.division.work_of(container.born)
        if not maker or self.groups.of[maker.unit] is self.groups.of[work.unit]:
            return
        made = self.groups.of[maker.unit].works[-1].action.end
        added = set(self.model.carried(write.value)) - set(self.model.carried(container, made))
        keys = {key for run in self.model.trace.runs for e in run.feeds for key in e.spelt}
        for read in self.model.readers[write]:
            if read.site.node in keys and not added.isdisjoint(nodes_in(read.value)):
                self.division.stuck = write.cell
                raise read.site.refuse(
                    "This tensor is fed, but it is added to a list or dict of computed tensors. "
                    "Keep it in a name of its own.",
                    "placeholders",
                )

    def _check_setup_adds_nothing(self, write: Write) -> None:
        """Each trace puts a new list or dict here, without what setup has added to the first."""
        for made in (o for o in options(write.value) if isinstance(o, Container)):
            if self.groups.setup_work.is_made_once(made):
                continue
            for added in made.cell.writes_between(write.time, self.model.trace.clock):
                if self.division.work_of(made.born) and not self.division.work_of(added.action):
                    if any(map(self.is_live, self.model.readers[added])):
                        self.division.stuck = made.cell
                        raise added.action.refuse(
                            f"This adds to `{write.cell.name}`, which TF2 fills again for each "
                            "run. Keep what is added in a name of its own."
                        )

    def _check_read_afterwards(self, work: Work, write: Write) -> None:
        """The stand-ins for a divided `if` follow it, too late for the setup inside it."""
        for read in self.model.readers[write]:
            action = read.site.action
            if read.site.time > work.action.end or self.division.work_of(action):
                continue
            if self.is_live(read) and not self.division.header_of(action):
                leaf = next(
                    outer.statement for outer in action.chain() if outer.frame is work.frame
                )
                if leaf not in self.division.anchored:
                    self.model.replan(self.model.choices.adopted, leaf)
                raise read.site.refuse(
                    "This may happen only once, but it uses a tensor that is built in the same "
                    "branch. Move it behind the `if`."
                )

    def _is_asked_whether_built(self, write: Write, final: Write, is_op: bool) -> bool:
        """A stand-in exists whichever branch ran. Only a first trace's tensor can be None."""
        if is_op and any(not isinstance(option, Node) for option in options(final.value)):
            return not self._tested.isdisjoint(nodes_in(final.value))
        return not final.on_every_path and any(
            isinstance(read.site.node, ast.Call) and self.is_live(read)
            for read in self.model.readers[write]
        )

    def _is_traced(self, result: tuple[Work, Cell]) -> bool:
        return self.slot(*result) in self.traced

    def _keep_chosen(self, work: Work, write: Write) -> None:
        """Setup gets a candidate from step code, so every name for it must hold the same tensor."""
        held = [node for node in nodes_in(write.value) if node in self.chosen]
        if self.chosen and write.cell in self.wiring.flows[work].ambient:
            parts = self.division.parts_of(write.value, self.model.trace.clock)
            held += [part for part, _ in parts if isinstance(part, Node) and part in self.chosen]
        is_ambient = bool(held) and write.cell in self.wiring.flows[work].ambient
        if is_ambient and write.cell.owner is work.frame.receiver:
            self.pinned[self.groups.of[work.unit]].add(write.cell.name)
        elif is_ambient:
            self.division.split_users(write)
            raise self.chosen[held[0]].refuse(
                "What this runs is only chosen when the program runs, from the tensors in "
                f"`{write.cell.name}`. Use a separate run for each alternative.",
                "sessions",
            )
        whole = write.cell.owner if write.cell.place is Place.CONTENT else write.value
        is_apart = isinstance(whole, Container) or write.cell.place is Place.ATTRIBUTE
        if is_any_turn(either(held)) and is_apart and whole not in self.given:
            raise self.chosen[held[0]].refuse(
                "What this runs is picked from what a loop built, in a way that cannot be "
                "followed. Keep the tensors of all turns in a list or a dict.",
                "sessions",
            )
        self.real.update(held)

    def _is_taken_apart(self, values: Iterable[Value]) -> bool:
        """Whether setup needs more of a list or dict of results than to index it."""
        clock = self.model.trace.clock
        held = [p for value in values for p in within(value, clock) if isinstance(p, Container)]
        fetches = {r.fetch_node for r in self.model.trace.runs if _only_lists(r.fetch_node)}
        return any(
            self.is_live(read)
            and not self.division.work_of(read.site.action)
            and not (isinstance(read.site.node, ast.Subscript) and self._is_only_named(read))
            and read.site.node not in fetches
            for container in held
            for _, write in container.cell.history
            for read in self.model.readers[write]
        )

    def _is_only_named(self, read: Read) -> bool:
        """Whether an item is nothing but tensors that setup passes on to runs."""
        parts = (p for p in within(read.value, read.site.time) if not isinstance(p, Choice | Items))
        return all(
            isinstance(part, Container) or (part in self.chosen and not self.real_uses[part])
            for part in parts
        )

    def _gives_feed_key(self, write: Write) -> bool:
        """Whether setup gets an `Input` from this write, where step code has left its value."""
        if inputs_of_turns(self.division).issuperset(self.model.inputs_in(write.value, write.time)):
            return False
        keys = {key for run in self.model.trace.runs for e in run.feeds for key in e.spelt}
        reads, until = list(self.model.readers[write]), self.model.trace.clock
        if write.cell.place is Place.CONTENT:  # What is put in later leaves this item there.
            later = write.cell.writes_between(write.time, float("inf"))
            inputs = set(self.model.inputs_in(write.value, write.time))
            reads += [r for w in later for r in self.model.readers[w] if r.value in inputs]
        return any(
            self.is_live(read)
            and not self.division.work_of(read.site.action)
            and (
                not keys.isdisjoint(self.model.ancestry(read.site.node))
                or (not self.model.carried(write.value, until) and not self._is_only_fetched(read))
            )
            for read in reads
        )

    def _is_only_fetched(self, read: Read) -> bool:
        """Whether an item may be a computed tensor, which no run feeds."""
        carried = self.model.carried(read.value, read.site.time)
        return bool(carried) and self.model.fed.isdisjoint(carried)

    def _prepare_build(self, group: Group) -> None:
        """A first trace needs real arguments, and so first traces of what gives them."""
        members = set(group.works)
        for work in members:
            flow = self.wiring.flows[work]
            for need in flow.needs:
                self.groups.of[need.unit].built = True
            for value in extra_inputs(work).values():
                self.real.update(nodes_in(value))
            for intake in flow.intakes:
                if intake.producer in members:
                    continue
                last = next(w for w in group.units[-1].works if w.frame is work.frame)
                place = next(a for a in last.action.chain() if a.statement is group.place)
                self.need_real(self.model.carried(intake.value, work.time), place)
                self.real_uses[intake.value].add(place)
                inside = set(ast.walk(intake.node))
                writes = [
                    r.write
                    for r in work.reads
                    if r.site.node in inside and r.write.time < work.time
                ]
                for write in (*writes, *([intake.write] if intake.write else [])):
                    self.kept.update(write.origins())

    def note_used_results(self) -> None:
        for group, name in self.traced:
            group.used_results.add(name)


def _only_lists(fetches: ast.expr | None) -> bool:
    """Whether an expression names or lists things, without unpacking or joining any."""
    if isinstance(fetches, ast.Dict):
        return None not in fetches.keys
    if isinstance(fetches, ast.List | ast.Tuple):
        return not any(isinstance(item, ast.Starred) for item in fetches.elts)
    return fetches is not None and is_path(fetches)
