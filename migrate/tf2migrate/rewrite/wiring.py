"""How values flow between units: as parameters and results where possible, else left in place."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from tf2migrate.analysis.graph import Node, Trait, nodes_in
from tf2migrate.analysis.heap import Cell, Place, Write
from tf2migrate.analysis.syntax import is_path, own_nodes
from tf2migrate.analysis.trace import Read, Site
from tf2migrate.analysis.values import Container, Instance, Scope, Value, options
from tf2migrate.rewrite.units import Division, Unit, Work

Key = tuple[ast.AST | None, str]  # A host's variable, or without a host an attribute of `self`.


@dataclass(eq=False)
class Intake:
    """A value that a unit gets from outside itself, where `node` stands."""

    node: ast.expr
    value: Value
    time: int
    write: Write | None
    producer: Work | None = None  # The work whose result it is, if that is plain from the names.


@dataclass(eq=False)
class Flow:
    """What one work exchanges with the rest of the program."""

    intakes: list[Intake] = field(default_factory=list)
    results: dict[Cell, Write] = field(default_factory=dict)  # Names and attributes it assigns.
    ambient: dict[Cell, Write] = field(default_factory=dict)  # What it leaves in place for others.
    captures: list[Read] = field(default_factory=list)  # What it reads from setup.
    needs: set[Work] = field(default_factory=set)
    follows: set[Work] = field(default_factory=set)  # Must run first, if they run at all.


def star_imported(read: Read) -> Cell | None:
    """The reader's own name for what `import *` brought, which shares the exporter's write."""
    node, owner = read.site.node, read.write.cell.owner
    if not isinstance(node, ast.Name) or not isinstance(owner, Scope) or owner.parent:
        return None
    module = read.site.frame.scope.module()
    return module.cells.get(node.id) if owner is not module else None


def key_of(cell: Cell) -> Key:
    return (cell.owner.frame.node if isinstance(cell.owner, Scope) else None, cell.name)


class Wiring:
    def __init__(self, division: Division) -> None:
        self.division, self.model = division, division.model
        self.flows = {work: Flow() for work in division.works}
        self.ambient_keys: set[Key] = {(None, name) for name in self.model.choices.left_in_place}
        for work in division.works:
            self._read_in_untaken_branches(work)
        self._find_ambient()
        for work in division.works:
            self._find_results(work)
        for work in division.works:
            self._find_intakes(work)
        for unit in division.units.values():
            self._align_intakes(unit)
        self._order_ambient_uses()
        self._ambiguous = self._find_ambiguous()

    def _find_ambiguous(self) -> set[tuple[Write, Value]]:
        """The results that hold one of the items that a node stands for, and maybe another one."""
        held: dict[tuple[Write, Value], Work] = {
            (write, option): work
            for work in self.division.works
            for _, write in self.outputs(work)
            for option in options(write.value)
            if isinstance(option, Node) and option.has(Trait.ANY_ITEM)
        }
        used = [pair for pair, work in held.items() if self._is_used_outside(pair[0], work)]
        picks = Counter[Value](node for _, node in used)
        for read in self.model.trace.reads if used else ():
            rest = getattr(read.write.value, "rest", None)
            if rest and not self.division.work_of(read.site.action):
                picks.update(nodes_in(rest, read.site.time))
        return held.keys() - {pair for pair in used if picks[pair[1]] == 1}

    def _is_used_outside(self, write: Write, work: Work) -> bool:
        reads = (read for origin in write.origins() for read in self.model.readers[origin])
        return any(self.division.work_of(read.site.action) is not work for read in reads)

    def sure_options(self, result: Write) -> list[Value]:
        """The values that a result can be recognised by."""
        return [o for o in options(result.value) if (result, o) not in self._ambiguous]

    def _read_in_untaken_branches(self, work: Work) -> None:
        """Code that this execution skipped moves too, and needs its host's names all the same."""
        seen = {read.site.node for read in work.reads}
        around = (outer for leaf in work.unit.leaves for outer in self.model.ancestry(leaf))
        tests = [
            outer.test
            for outer in dict.fromkeys(around)
            if isinstance(outer, ast.If) and self.model.is_inside(outer, work.unit.statement)
        ]
        for node in own_nodes([*work.unit.leaves, *tests]):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node not in seen:
                cell = work.frame.scope.cells.get(node.id)
                write = cell.at(work.time) if cell else None
                assigned = any(own.cell is cell for own in work.writes)
                if write and not assigned and not self.division.writers(write):
                    if not self.model.carried(write.value, work.time):
                        read = Read(
                            Site(node, work.frame, work.action, work.time), write, write.value
                        )
                        work.reads.append(read)
                        for origin in write.origins():
                            self.model.readers[origin].append(read)

    def _is_own_target(self, write: Write, work: Work) -> bool:
        """Whether the unit itself assigns a variable of its host or an attribute of its `self`."""
        if write.target is None or not self.model.is_inside(write.target, work.unit.statement):
            return False
        if write.cell.owner is work.frame.scope:
            return True
        return (
            write.cell.place is Place.ATTRIBUTE
            and write.cell.owner is work.frame.receiver
            and isinstance(write.target, ast.Attribute)
            and isinstance(write.target.value, ast.Name)
        )

    def _find_ambient(self) -> None:
        """Results must stay in place if helpers use them, or if they start from a setup value."""
        division = self.division
        for site, lacking, name in self.model.trace.facts.absent_attributes:
            work, cell = division.work_of(site.action), lacking.cells.get(name)
            if work and cell and any(write.cell is cell for write in work.writes):
                if self.model.is_inside(site.node, work.unit.statement):
                    self.ambient_keys.add(key_of(cell))  # As in `self.loss = self.loss()`.
        for work in division.works:
            for write in work.writes:
                if write.cell.place is Place.CONTENT:
                    continue
                if not self._is_own_target(write, work):
                    born_here = isinstance(write.cell.owner, Scope) and (
                        write.cell.owner.frame.node not in division.hosts
                        or write.cell.owner.local_names is not None
                        and write.cell.owner is not write.cell.owner.frame.scope
                    )
                    owner = write.cell.owner
                    if not born_here and not (
                        isinstance(owner, Instance) and division.work_of(owner.born)
                    ):
                        self.ambient_keys.add(key_of(write.cell))
                    continue
                for read in self.model.readers[write]:
                    reader = division.work_of(read.site.action)
                    if reader and not (
                        division.is_direct(read.site, reader) and self._is_plain(read, reader)
                    ):
                        self.ambient_keys.add(key_of(write.cell))

    def _is_plain(self, read: Read, reader: Work) -> bool:
        node = read.site.node
        return (
            is_path(node)
            if read.write.cell.place is Place.ATTRIBUTE
            else isinstance(node, ast.Name | ast.Attribute)
        )

    def _find_results(self, work: Work) -> None:
        flow = self.flows[work]
        for write in work.writes:
            cell = write.cell
            final = cell.at(max(work.action.end, write.time)) or write
            if self._is_own_target(write, work) and key_of(cell) not in self.ambient_keys:
                flow.results[cell] = final
            elif cell.place is not Place.CONTENT and key_of(cell) in self.ambient_keys:
                # An object that the work makes is new in each trace, and so part of its result.
                owner = cell.owner
                if not (isinstance(owner, Instance) and self.division.work_of(owner.born) is work):
                    flow.ambient[cell] = final

    def _find_intakes(self, work: Work) -> None:
        flow, model = self.flows[work], self.model
        outer: dict[ast.AST, list[Read]] = defaultdict(list)
        inner: set[ast.AST] = set()
        for read in work.reads:
            if model.is_gone(read.site.node):
                continue
            origins = [self.division.work_of(origin.action) for origin in read.write.origins()]
            if all(origin is work for origin in origins):
                inner.add(read.site.node)
            elif self.division.is_direct(read.site, work):
                outer[read.site.node].append(read)
            else:
                self._take_in_place(work, read)
        taken: set[ast.AST] = set()
        for node in outer:
            if isinstance(node, ast.Name):
                taken.update(self._thread(work, node, outer, inner))
        for node, reads in outer.items():
            for read in reads:
                if node not in taken:
                    self._take_in_place(work, read)
                elif read.write.cell.place is Place.CONTENT:
                    flow.needs.update(self.division.writers(read.write))
        for cell, final in flow.results.items():
            self._take_earlier_value(work, cell, final)
        flow.needs.discard(work)

    def _take_in_place(self, work: Work, read: Read) -> None:
        flow = self.flows[work]
        if read.write.cell.owner in self.model.inputs:
            raise read.site.refuse(
                "This reads an attribute that was set on a placeholder, and TF2 has only the fed "
                "value in its place. Pass it beside the placeholder.",
                "placeholders",
            )
        writers = self.division.writers(read.write)
        if writers and not self._is_lasting_data(read.write.cell):
            flow.needs.update(writers)
            cell = read.write.cell
            if star_imported(read) and self.model.carried(read.value, read.site.time):
                self.division.split_users(read.write)
                raise read.site.refuse(
                    f"`import *` copies the tensor `{cell.name}`, which TF2 only computes during "
                    "a run. Pass it as an argument."
                )
            if cell.place is Place.ATTRIBUTE and self.model.carried(read.value, read.site.time):
                if any(
                    other is not work and cell in self.flows[other].results for other in writers
                ):
                    self.model.replan(self.model.choices.left_in_place, cell.name)
        if any(not self.division.work_of(origin.action) for origin in read.write.origins()):
            covered = read.write.cell.place is Place.CONTENT and any(
                self.model.inputs_in(intake.value, intake.time)
                for other in (work, *flow.needs)
                for intake in self.flows[other].intakes
            )
            if self.model.inputs_in(read.value, read.site.time) and not covered:
                if not self._is_only_measured(read):
                    self.model.need_input()
            flow.captures.append(read)

    def _is_lasting_data(self, cell: Cell) -> bool:
        """Like a dict of counters. Only first traces change it, so no step need repeat that."""
        owner, division = cell.owner, self.division
        if not isinstance(owner, Container) or division.work_of(owner.born):
            return False
        return not division.ever_holds_tensors(cell)

    def _is_only_measured(self, read: Read) -> bool:
        parent = self.model.parent(read.site.node)
        return isinstance(parent, ast.Attribute) and parent.attr in ("shape", "get_shape", "dtype")

    def _thread(
        self, work: Work, root: ast.Name, outer: dict[ast.AST, list[Read]], inner: set[ast.AST]
    ) -> list[ast.expr]:
        """Make a parameter of the right part of the path that starts at `root`, if any part is."""
        path: list[ast.expr] = [root]
        while (
            isinstance(longer := self.model.parent(path[-1]), ast.Attribute | ast.Subscript)
            and longer.value is path[-1]
            and longer in outer
            and is_path(longer)
            and not self._is_open_list(outer[path[-1]][0])
            and self._is_one_value(work, outer[longer], inner)
        ):
            path.append(longer)
        for index, node in enumerate(path):
            read = outer[node][0]
            write = self._from_outside(read.write, work)
            writers = self.division.writers(write)
            if writers and write.cell.place is not Place.CONTENT:
                if key_of(write.cell) in self.ambient_keys or not any(
                    write.cell in self.flows[writer].results for writer in writers
                ):
                    return self._take_holder(work, path[:index], outer)
                producer = writers[-1] if self._is_result_of(write, writers[-1]) else None
                self._add_intake(work, Intake(node, write.value, work.time, write, producer))
                return path[: index + 1]
            if index and not writers and self.division.is_made_in_steps(write.value, work.time):
                self._add_intake(work, Intake(node, write.value, work.time, write))
                return path[: index + 1]
        read = outer[path[-1]][0]
        write = self._from_outside(read.write, work)
        value = read.value if write.cell.place is Place.CONTENT else write.value
        is_rebound = len(path) > 1 and write.cell in self.flows[work].results
        if not (is_rebound or self._travels(value, work.time)):
            return []
        if self.model.is_in_lasting_dict(read):
            return []
        self._add_intake(work, Intake(path[-1], value, work.time, write))
        return path

    def _is_one_value(self, work: Work, reads: list[Read], inner: set[ast.AST]) -> bool:
        """Whether a path gives the work one value from outside, however a loop then rebinds it."""
        if reads[0].write.cell in self.flows[work].results:
            return True
        is_own = any(part in inner for part in ast.walk(reads[0].site.node))
        return not is_own and len({id(read.value) for read in reads}) == 1

    def _take_holder(
        self, work: Work, path: list[ast.expr], outer: dict[ast.AST, list[Read]]
    ) -> list[ast.expr]:
        """A tensor stays in its object. If steps make that anew, the object is the parameter."""
        for root in path[:1]:
            write = self._from_outside(outer[root][0].write, work)
            is_own = write.value is work.frame.receiver
            if not is_own and self.division.is_made_in_steps(write.value, work.time):
                self._add_intake(work, Intake(root, write.value, work.time, write))
                return [root]
        return []

    def _is_open_list(self, read: Read) -> bool:
        """A step's list of unknown length travels whole, since no index is known for an item."""
        value = read.value
        if not isinstance(value, Container) or not self.division.work_of(value.born):
            return False
        return bool(getattr(value.content(read.site.time), "rest", None))

    def _travels(self, value: Value, time: int) -> bool:
        if self.model.carried(value, time):
            return True
        if any(isinstance(o, Instance) and self.division.work_of(o.born) for o in options(value)):
            return True
        return not self.model.choices.through_input and bool(self.model.inputs_in(value, time))

    def _from_outside(self, write: Write, work: Work) -> Write:
        """The write that a cell held as the work began, where a loop has since joined others in."""
        while write.joined and write.time > work.time:
            write = min(write.joined, key=lambda joined: min(o.time for o in joined.origins()))
        return write

    def _is_result_of(self, write: Write, producer: Work) -> bool:
        if self.flows[producer].results.get(write.cell) is write:
            return True
        real = [o for o in write.origins() if self.model.carried(o.value, o.time)]
        return bool(real) and all(self.division.work_of(o.action) is producer for o in real)

    def _add_intake(self, work: Work, intake: Intake) -> None:
        flow = self.flows[work]
        flow.intakes.append(intake)
        if isinstance(intake.value, Container) and (content := intake.value.cell.at(work.time)):
            flow.needs.update(self.division.writers(content))
            self._check_branch_adds_nothing(work, content.cell)

    def _check_branch_adds_nothing(self, work: Work, content: Cell) -> None:
        """A step passes the list or dict as it was before a divided `if` and the setup in it."""
        for write in content.writes_between(work.time, work.action.end):
            readers = (self.division.work_of(r.site.action) for r in self.model.readers[write])
            if not self.division.work_of(write.action) and work in readers:
                self.model.replan(self.model.choices.opened, work.unit.statement)

    def _take_earlier_value(self, work: Work, cell: Cell, final: Write) -> None:
        """A unit that may leave a name as it was needs what it was."""
        earlier = self._from_outside(final, work)
        readers = (read for origin in earlier.origins() for read in self.model.readers[origin])
        if earlier.time > work.time or not any(r.site.time > work.action.end for r in readers):
            return
        target = next(w.target for w in work.writes if w.cell is cell)
        assert isinstance(target, ast.expr)
        writers = self.division.writers(earlier)
        if writers or self._travels(earlier.value, work.time) or cell.place is Place.ATTRIBUTE:
            producer = writers[-1] if writers and self._is_result_of(earlier, writers[-1]) else None
            self._add_intake(work, Intake(target, earlier.value, work.time, earlier, producer))
        else:
            site = Site(target, work.frame, work.action, work.time)
            self.flows[work].captures.append(read := Read(site, earlier, earlier.value))
            for origin in earlier.origins():
                self.model.readers[origin].append(read)

    def _align_intakes(self, unit: Unit) -> None:
        """What is a parameter for one execution of a unit is one for all."""
        nodes = {i.node: None for work in unit.works for i in self.flows[work].intakes}
        for work in unit.works:
            flow = self.flows[work]
            own = {intake.node for intake in flow.intakes}
            for node in (node for node in nodes if node not in own):
                read = next((r for r in flow.captures if r.site.node is node), None)
                if read:
                    flow.intakes.append(Intake(node, read.value, work.time, read.write))
            flow.captures = [
                read
                for read in flow.captures
                if not any(outer in nodes for outer in self.model.ancestry(read.site.node))
            ]

    def _order_ambient_uses(self) -> None:
        """What changes shared state in place must stay behind what used that state before."""
        users: dict[Cell, list[Work]] = defaultdict(list)
        for work in self.division.works:
            changed = {write.cell for write in work.writes if self._is_shared(write.cell)}
            for cell in changed:
                self.flows[work].follows.update(users[cell])
            for cell in changed | {
                r.write.cell for r in work.reads if self._is_shared(r.write.cell)
            }:
                users[cell].append(work)

    def _is_shared(self, cell: Cell) -> bool:
        return cell.place is Place.CONTENT or key_of(cell) in self.ambient_keys

    def outputs(self, work: Work) -> Iterable[tuple[Cell, Write]]:
        flow = self.flows[work]
        yield from flow.results.items()
        yield from flow.ambient.items()
