"""Decides where each step is defined, and how it names the functions and values that it needs."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NoReturn

from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, in_order, nodes_in
from tf2migrate.analysis.heap import Cell, Place, Write
from tf2migrate.analysis.syntax import blocks
from tf2migrate.analysis.trace import Action, Frame, conflict
from tf2migrate.analysis.values import Const, Entries, Instance, Module, Scope, Value, options
from tf2migrate.emit.editor import as_identifier, unused
from tf2migrate.rewrite.feeds import Feed, Feeds
from tf2migrate.rewrite.groups import Group
from tf2migrate.rewrite.reach import Path, Standpoint, exists, find_paths, value_at
from tf2migrate.rewrite.sources import (
    Demand,
    Fed,
    FromSetup,
    Result,
    guards_of,
    is_ambiguous,
    leaves,
    same,
)
from tf2migrate.rewrite.standins import StandIns
from tf2migrate.rewrite.steps import Invocation, Reference, Step
from tf2migrate.rewrite.units import Work, receiver_name


class _Unreachable(Exception):
    pass


class Placer:
    def __init__(self, standins: StandIns, feeds: Feeds) -> None:
        self.standins, self.feeds, self.functions = standins, feeds, standins.functions
        self.groups, self.division, self.model = standins.groups, standins.division, standins.model
        self._kept: list[Write] = []
        self._real: list[Node] = []
        self._inputs: list[str] = []

    def place(self, demands: list[Demand], is_chosen: bool) -> Step:
        invocations = self._invocations(demands)
        feeds = self.feeds.of[demands[0]]
        homes = [
            (home, goes_before, self._suits_method(home, demands))
            for home, goes_before in self._homes(demands, invocations, feeds)
            if not (is_chosen and home.statement in self.model.choices.no_homes)
        ]
        # Unlike a method, a closure sees the locals of its host.
        closures = [(home, before, False) for home, before, is_method in homes if is_method]
        for home, goes_before, is_method in (*homes, *closures):
            step = Step(demands, feeds, invocations, home, goes_before, is_method, is_chosen)
            self._kept, self._real, self._inputs = [], [], []
            anchors = {slot: a.copy() for slot, a in self.standins.anchors.items()}
            try:
                self._resolve(step)
            except _Unreachable:
                self.standins.anchors = anchors
                continue
            self._check_inputs_exist(step)
            self.standins.kept.update(o for write in self._kept for o in write.origins())
            self.standins.need_real(self._real, step.home)
            return step
        self.model.need_input()
        raise demands[0].run.site.refuse(
            "This run needs tensors from objects that cannot all be named in any one function. "
            "Keep the objects that build them in attributes.",
            "sessions",
        )

    def _suits_method(self, home: Action, demands: list[Demand]) -> bool:
        return self.groups.has_methods(home.frame.node) and any(
            demand.run.site.time > home.frame.end for demand in demands
        )

    def _check_inputs_exist(self, step: Step) -> None:
        """A step must not name a placeholder that only another branch would have made."""
        model, guards = self.model, set(step.home.guards)
        if model.choices.through_input:
            return
        is_unsure = any(
            not any(guards.issuperset(origin.action.guards) for origin in write.origins())
            for write in self._kept
            if not write.on_every_path and model.inputs_in(write.value, write.time)
        ) or any(
            not entry.certain and not guards.issuperset(guards_of(node))
            for write in self._kept
            for entry in (write.value.known if isinstance(write.value, Entries) else ())
            for node in model.inputs_in(entry.value, write.time)
        )
        units = (unit for call in step.invocations for unit in call.group.units)
        for unit in units if is_unsure and not model.choices.keep_whole else ():
            if isinstance(unit.statement, ast.If):
                model.choices.has_split = True
                model.replan(model.choices.opened, unit.statement)
        others = (home for home in model.actions_of[step.home.statement] if home is not step.home)
        if is_unsure or not all(
            exists(self.division, step.demands[0], step.beside(home), path)
            for home in others
            for path in self._inputs
        ):
            model.need_input()

    def _invocations(self, demands: list[Demand]) -> list[Invocation]:
        found: dict[tuple[Group, Frame], Invocation] = {}
        for demand in demands:
            for work, phase in self.groups.phases[demand].items():
                group = self.groups.of[work.unit]
                call = found.setdefault((group, work.frame), Invocation(group, [], phase, []))
                call.phase = min(call.phase, phase)
                call.works += [work] if work not in call.works else []
                call.demands += [demand] if demand not in call.demands else []
                self._check_current(demand, work)
        for call in found.values():
            function = self.functions[call.group]
            for parameter in function.parameters:
                key = function.argument_key(parameter, call.works)
                source = call.demands[0].sources.get(key) if key else None
                sources = [d.sources[key] for d in call.demands if key and key in d.sources]
                fed = [[leaf for leaf in leaves(s) if isinstance(leaf, Fed)] for s in sources]
                if len({(type(s), len(f)) for s, f in zip(sources, fed, strict=True)}) > 1:
                    for node in (
                        n for row in fed for f in row for n in self.model.carried(f.value)
                    ):
                        self.model.replan(self.model.choices.perhaps_fed, node.expression)
                    raise call.demands[-1].run.site.refuse(
                        f"`{parameter.name}` is fed in one run and computed in another, and both "
                        "choose their fetches at run time. Spell out the fetches of one of them.",
                        "sessions",
                    )
                call.arguments.append(source or FromSetup(Const(None)))
        return sorted(found.values(), key=lambda call: (call.phase, call.works[-1].time))

    @staticmethod
    def _check_current(demand: Demand, work: Work) -> None:
        """A function defined in a loop only stands for the latest turn."""
        for other in work.unit.works:
            if other.frame is work.frame and work.time < other.time < demand.run.site.time:
                raise work.action.refuse(
                    f"The run on line {demand.run.site.span.line} needs what several turns of "
                    "this loop built, and the loop also makes placeholders or optimizers. Make "
                    "those in a loop of their own.",
                    "sessions",
                )

    @staticmethod
    def place_of(group: Group, work: Work) -> Action:
        return next(action for action in work.action.chain() if action.statement is group.place)

    def _homes(
        self, demands: list[Demand], invocations: list[Invocation], feeds: list[Feed]
    ) -> Iterator[tuple[Action, bool]]:
        moments = [self.place_of(call.group, call.works[-1]) for call in invocations]
        built = list(moments)
        outside = [feed.key for feed in feeds]
        for demand in demands:
            sources = (*demand.sources.values(), demand.result)
            values = [
                leaf.value
                for s in sources
                for leaf in leaves(s)
                if isinstance(leaf, Fed | FromSetup)
            ]
            outside += [node for value in values for node in nodes_in(value)]
        moments += [node.site.action for node in outside if not _is_looked_up(node, demands)]
        first_run = min((demand.run.site for demand in demands), key=lambda site: site.time)
        last = max(moments, key=lambda action: action.start, default=first_run.action)
        inner = [frame for frame in last.frame.stack() if frame.node in self.division.hosts]
        shared = [f for f in inner if all(f in action.frame.stack() for action in built)]
        receivers = {action.frame.receiver for action in built}
        own = [f for f in inner[:1] if f.receiver and receivers == {f.receiver}]
        for frame in dict.fromkeys([*own, *shared, *inner]):
            within = [action for action in last.chain() if action.frame is frame]
            running = [action for action in first_run.action.chain() if action.frame is frame]
            if not within:
                continue  # A lambda has no statements.
            home = next((a for a in reversed(within) if not self._is_open(a.statement)), within[0])
            while (
                isinstance(self.model.parent(home.statement), ast.With)
                and home.parent not in running
            ):
                assert home.parent
                home = home.parent
            if home.end < first_run.time:
                if not isinstance(home.statement, ast.Return):
                    yield home, False
                if running:
                    apart = [a for a in running if a.start > home.end]
                    yield from ((action, True) for action in apart[-1:])
                elif (final := self._last_statement(frame)) and final.start > home.end:
                    yield final, isinstance(final.statement, ast.Return)

    def _is_open(self, statement: ast.stmt) -> bool:
        return self.division.is_transparent(statement)

    def _last_statement(self, frame: Frame) -> Action | None:
        body = getattr(frame.node, "body", [])
        return next((a for a in self.model.actions_of[body[-1]] if a.frame is frame), None)

    def _resolve(self, step: Step) -> None:
        until = max(demand.run.latest(step.time) for demand in step.demands)
        inside = Standpoint(step.frame, step.time, until, step.is_method)
        beside = step.beside(step.home)
        demand = step.demands[0]
        for call in step.invocations:
            place = self.place_of(call.group, call.works[-1])
            found = self.references(demand, inside, call.group, place, call.group.is_method)
            call.reference = next(found, None) or _fail()
            self._kept += call.reference.writes
            self._anchor(call.reference, call.group, place, call.group.is_method)
        sources = [source for call in step.invocations for source in call.arguments]
        fed = {feed.key: feed.name for feed in step.feeds}
        for leaf in (
            leaf for s in (*sources, *(d.result for d in step.demands)) for leaf in leaves(s)
        ):
            if isinstance(leaf, Fed):
                step.texts[leaf] = fed.get(leaf.value) or self._unfed(demand, inside, leaf.value)  # type: ignore[call-overload]
            elif isinstance(leaf, FromSetup):
                step.texts[leaf] = self._path(demand, inside, leaf.value)
            elif (
                isinstance(leaf, Result)
                and leaf.cell not in self.standins.wiring.flows[leaf.work].results
            ):
                step.texts[leaf] = self._in_place(step, inside, leaf)
        for feed in step.feeds:
            kept = len(self._kept)
            path = self._path(demand, beside, feed.key)
            if not self._are_set_by(self._kept[kept:], step):
                _fail()
            self._real.append(feed.key)
            self._inputs.append(path)
            is_spec = feed.key.role is Role.PLACEHOLDER
            code = self.model.editor(step.frame).code
            step.specs.append(path if is_spec else code("tf.TensorSpec.from_tensor(") + path + ")")
        step.watched = list(self._watched(step, inside))
        if step.is_chosen:
            self._name_outputs(step)

    def _name_outputs(self, step: Step) -> None:
        named: dict[str, tuple[str, object]] = {}
        for demand in sorted(step.demands, key=lambda d: d.works[-1].time if d.works else 0):
            found = self.standins.slot_of(demand.fetches)
            slot = self.standins.slot(*found) if found else None
            path = next(self._output_paths(step, demand, found), None) or _fail()
            self._kept += path.writes
            plain = re.sub(r"^getattr\(|, None\)$", "", path.text)
            label = as_identifier(found[1].name if found else plain).strip("_")
            meant = slot or (set(options(demand.fetches)) if path.in_rivals else demand.fetches)
            name, first = named.setdefault(path.text, (unused(label, {*step.given, "step"}), meant))
            if first != meant:
                _fail()
            step.outputs[demand], step.given[name] = name, path.text

    def _output_paths(
        self, step: Step, demand: Demand, found: tuple[Work, Cell] | None
    ) -> Iterator[Path]:
        """The paths to a result that can be followed whenever the step's definition runs."""
        start, wanted = step.beside(step.home), demand.fetches
        others = [a for a in self.model.actions_of[step.home.statement] if a is not step.home]
        for path in find_paths(
            self.division, demand, start, lambda v: same(v, wanted), into_rivals=not others
        ):
            elsewhere = (value_at(self.division, demand, step.beside(h), path.text) for h in others)
            is_own = (
                found
                and path.writes[-1].cell is found[1]
                and self._always_precedes(found[0], step.home)
            )
            if is_own or path.in_rivals or (path.is_sure and all(elsewhere)):
                yield from [path] if self._are_set_by(path.writes, step) else []

    def _are_set_by(self, writes: Iterable[Write], step: Step) -> bool:
        """A result gets its stand-in behind its whole group, which may be after a step's home."""
        works = (work for write in writes for work in self.division.writers(write))
        lasts = (self.groups.of[w.unit].units[-1].works for w in works if w.frame is step.frame)
        return all(any(w.frame is step.frame and w.time < step.time for w in ws) for ws in lasts)

    def _always_precedes(self, work: Work, place: Action) -> bool:
        """Whether no branch leads to `place` around the stand-ins for a work's results."""
        own = self.groups.of[work.unit].place
        around = set(self.model.ancestry(place.statement))
        for inner, outer in pairwise(self.model.ancestry(own)):
            if isinstance(outer, ast.If | ast.Try) and work.frame is place.frame:
                block = next((block for block in blocks(outer) if inner in block), [])
                return not around.isdisjoint(block) or place.end < work.time
        return work.frame is place.frame

    def _path(self, demand: Demand, start: Standpoint, value: Value) -> str:
        if isinstance(value, Const):
            return repr(value.value)
        if isinstance(value, Node) and _is_looked_up(value, [demand]):
            return self.model.editor(start.frame).code(value.info["found anywhere by"])
        wanted = demand.project(value)
        paths = find_paths(self.division, demand, start, lambda v: v is value or same(v, wanted))
        path = next(paths, None) or _fail()
        self._kept += path.writes
        plain = '"' not in path.text and "\\" not in path.text
        return path.text.replace("'", start.frame.source.quote) if plain else path.text

    def _unfed(self, demand: Demand, start: Standpoint, value: Value) -> str:
        code = self.model.editor(start.frame).code
        if self.model.choices.through_input:
            return code("support.fed(") + self._path(demand, start, value) + ")"
        default = value.info.get("default") if isinstance(value, Node) else None
        if isinstance(default, Const):
            return code("tf.constant(") + f"{default.value!r})"
        return self._path(demand, start, value)

    def _in_place(self, step: Step, start: Standpoint, result: Result) -> str:
        """A result that its work left in an attribute or a global."""
        cell, owner = result.cell, result.cell.owner
        for call in step.invocations:
            for work in call.works:
                if (
                    work.time > result.work.time
                    and cell in self.standins.wiring.flows[work].ambient
                ):
                    raise work.action.refuse(
                        f"This overwrites `{cell.name}`, whose earlier value a run still needs. "
                        "Give the two values different names."
                    )
        if isinstance(owner, Scope):
            return cell.name + result.suffix if owner in start.scopes() else _fail()
        assert isinstance(owner, Value)
        if isinstance(owner, Instance) and self.division.work_of(owner.born):
            raise result.work.action.refuse(
                f"This sets `{cell.name}` on an object that is made together with other tensors, "
                "which TF2 makes again for each run. Keep this tensor in a name of its own."
            )
        return f"{self._path(step.demands[0], start, owner)}.{cell.name}{result.suffix}"

    def _watched(self, step: Step, start: Standpoint) -> Iterator[str]:
        """A tape only watches trainable variables by itself."""
        nodes = {node for call in step.invocations for work in call.works for node in work.nodes}
        gradients = in_order(nodes & self.groups.tapes.by_step)
        for source in dict.fromkeys(s for node in gradients for s in node.info["sources"]):
            if source.has(Trait.UNTRAINABLE) and source.has(Trait.VARYING):
                code = self.model.editor(step.frame).code
                yield code("[v for v in support.store.global_variables() if v.dtype.is_floating]")
            elif source.has(Trait.UNTRAINABLE):
                if any(source in ancestors(node.info["targets"]) for node in gradients):
                    yield self._path(step.demands[0], start, source)

    def references(
        self, demand: Demand, start: Standpoint, function: object, place: Action, is_method: bool
    ) -> Iterator[Reference]:
        """The ways to name, from `start`, a function that is defined after `place`."""
        frame = place.frame

        def paths(accept: Callable[[Value], bool]) -> Iterator[Path]:
            return find_paths(self.division, demand, start, accept)

        if is_method:
            yield from (
                Reference(f"{p.text}.", p.writes) for p in paths(lambda v: v is frame.receiver)
            )
        elif frame.scope in start.scopes():
            yield Reference("")
        elif not frame.function:
            modules = paths(lambda v: isinstance(v, Module) and v.scope is frame.scope)
            yield from (Reference(f"{path.text}.", path.writes) for path in modules)
        ranked: list[tuple[int, Reference]] = []
        fetched = nodes_in(demand.fetches, demand.run.site.time)
        for path in paths(lambda v: self.model.per_step.issuperset(options(v))):
            nodes = nodes_in(path.value)  # Several, where branches assign one name.
            found = self.standins.slot_of(nodes[0])
            if any(self.standins.slot_of(other) != found for other in nodes):
                continue
            if is_ambiguous(path.value):
                found = self.standins.slot_of(path.value)
            if not found or found[0].frame is not frame:
                continue
            if not self._always_precedes(found[0], place):
                continue  # The name may hold another branch's tensor there.
            if any(self._is_traced_copy(write, found[1]) for write in path.writes):
                continue
            if path.writes[-1].cell is not found[1] and nodes[0] in self._stored:
                continue  # Setup may have taken it from there.
            slot = self.standins.slot(*found)
            holder = self.standins.anchors.get(slot)
            rebound = found[1].writes_between(found[0].action.end, place.end)
            if any(write.target for write in rebound) or self.standins.has_aliases(nodes[0]):
                continue
            if self._is_passed_through(*found, nodes[0]):
                continue
            if not (holder and holder.function is None):
                if not self.model.fed.isdisjoint(nodes) or not self.is_read_after(found, place):
                    continue  # A fed tensor's name must stay a feed key.
            # A function only takes the place of its own result, and a step best that of an op.
            suits = nodes[0] in fetched if isinstance(function, Step) else slot[0] is function
            if holder.function is function if holder else suits:
                rank = 0 if holder else 1 + (nodes[0].role is not Role.OP)
                ranked.append((rank, Reference(path.text, path.writes, slot, by_name=False)))
            elif not (holder and holder.is_method):
                rank = (
                    0
                    if holder and function in holder.attached
                    else 3
                    if suits
                    else 5 - bool(holder)
                )
                ranked.append((rank, Reference(f"{path.text}.", path.writes, slot)))
        yield from (reference for _, reference in sorted(ranked, key=lambda pair: pair[0]))
        if isinstance(function, Group) and self._runs_once(frame):
            hosts = paths(lambda v: v is frame.function)
            yield from (Reference(f"{path.text}.", path.writes, is_on_host=True) for path in hosts)

    def _runs_once(self, frame: Frame) -> bool:
        """Whether a plain function is called only this once, so that it can keep what it made."""
        host, call = frame.node, frame.caller.action if frame.caller else None
        if not isinstance(host, ast.FunctionDef) or host.decorator_list or not call:
            return False
        others = (f.caller for f in self.model.frames_of[host] if f is not frame and f.caller)
        return (
            isinstance(self.model.parent(host), ast.Module)
            and host.name not in frame.scope.cells
            and not call.repeated
            and all(conflict(other.action.guards, call.guards) for other in others)
        )

    @cached_property
    def _stored(self) -> set[Node]:
        """The tensors that step code leaves in lists and dicts which setup looks into."""
        found: set[Node] = set()
        for write in (write for work in self.division.works for write in work.writes):
            sites = (read.site for read in self.model.readers[write])
            if write.cell.place is Place.CONTENT and any(
                not self.division.work_of(site.action) and not self.model.is_gone(site.node)
                for site in sites
            ):
                found.update(nodes_in(write.value, write.time))
        return found

    def _is_passed_through(self, work: Work, cell: Cell, node: Node) -> bool:
        """As by `h = unchanged(h)` in another function, whose stand-in then takes the name."""
        later = cell.writes_between(work.action.end, self.model.trace.clock)
        others = (self.division.work_of(write.action) for write in later if write.value is node)
        own = self.groups.of[work.unit]
        return any(other and self.groups.of[other.unit] is not own for other in others)

    def _is_traced_copy(self, write: Write, original: Cell) -> bool:
        """What step code stored keeps the first trace's tensor, whatever takes its name later."""
        return any(
            origin.cell is not original and self.division.work_of(origin.action)
            for origin in write.origins()
        )

    def is_read_after(self, found: tuple[Work, object], place: Action) -> bool:
        work, cell = found
        return all(
            read.site.time > place.end
            or self.division.work_of(read.site.action)
            or self.model.is_gone(read.site.node)
            for write in work.writes
            if write.cell is cell
            for read in self.model.readers[write]
        )

    def commit(
        self, reference: Reference, function: Group | Step, place: Action, is_method: bool
    ) -> None:
        self.standins.kept.update(o for write in reference.writes for o in write.origins())
        self._anchor(reference, function, place, is_method)

    def _anchor(
        self, reference: Reference, function: Group | Step, place: Action, is_method: bool
    ) -> None:
        if reference.anchor:
            prefix = f"{receiver_name(place.frame)}." if is_method else ""
            self.standins.anchor(
                reference.anchor, function, prefix, place, attach=reference.by_name
            )


def _is_looked_up(node: Node, demands: list[Demand]) -> bool:
    """Whether the run itself asks the store for this variable, as its step can."""
    at_run = any(node.site.action is demand.run.site.action for demand in demands)
    return at_run and "found anywhere by" in node.info


def _fail() -> NoReturn:
    raise _Unreachable
