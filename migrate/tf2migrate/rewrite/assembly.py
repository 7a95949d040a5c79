"""Puts the functions, the steps and their calls into the program."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable
from itertools import permutations

from tf2migrate.analysis.graph import Node, Role, Trait, in_order, nodes_in
from tf2migrate.analysis.trace import Action, Frame, conflict
from tf2migrate.emit.text import Lines, View
from tf2migrate.rewrite.feeds import Feeds, is_literal
from tf2migrate.rewrite.functions import GroupFunction, label
from tf2migrate.rewrite.groups import Group, Groups, Phase
from tf2migrate.rewrite.names import Names
from tf2migrate.rewrite.outputs import connect_outputs, prepare_outputs
from tf2migrate.rewrite.placing import Placer
from tf2migrate.rewrite.reach import Standpoint
from tf2migrate.rewrite.runs import RunSite
from tf2migrate.rewrite.setup_lines import SetupLines
from tf2migrate.rewrite.sources import Result, leaves
from tf2migrate.rewrite.standins import StandIns
from tf2migrate.rewrite.step_text import CannotInline, StepText
from tf2migrate.rewrite.steps import Reference, Step, static_key


class Assembly:
    def __init__(self, groups: Groups, feeds: Feeds, sites: list[RunSite]) -> None:
        self.groups, self.feeds, self.sites = groups, feeds, sites
        self.model, self.division = groups.model, groups.division
        self.names = Names(self.division)
        self.functions = {group: GroupFunction(group, groups, self.names) for group in groups.all}
        self.standins = StandIns(groups, self.functions)
        self.setup_lines = SetupLines(self.standins)
        self.placer = Placer(self.standins, feeds)
        self.steps: dict[object, Step] = {}  # One of each that comes out as the same code.
        self.calls: dict[ast.AST, tuple[Reference, list[Step]]] = {}
        for site in sites:
            site.demands = [d for d in groups.demands.all if d.run.site.node is site.node]
        chosen = self.model.choices.chosen_at_run_time
        candidates = [d for site in sites if site.node in chosen for d in site.demands]
        prepare_outputs(self.standins, candidates)
        for site in sites:
            if site.demands and site.node not in chosen and site.initializes is None:
                site.choose_form()
                self._connect(site)
        connect_outputs(self.placer, candidates, self._shared)
        self._note_used_results()
        self.standins.settle()
        self.standins.note_used_results()

    def _shared(self, step: Step) -> Step:
        shared = self.steps.setdefault(static_key(step), step)
        shared.needs_cast |= any(feed.needs_cast for feed in step.feeds)
        return shared

    def _connect(self, site: RunSite) -> None:
        """Find one way for a run site to name its step, whichever instance of it runs."""
        placed = [self.placer.place([demand], is_chosen=False) for demand in site.demands]
        steps = [self._shared(step) for step in placed]
        ways: list[dict[Reference, Reference]] = []
        for demand, own, step in zip(site.demands, placed, steps, strict=True):
            time = demand.run.site.time
            start = Standpoint(demand.run.site.frame, time, time)
            found = self.placer.references(demand, start, step, own.home, own.is_method)
            ways.append({reference: reference for reference in reversed(list(found))})
        alike = len(set(steps)) == 1 or self._are_alternatives(placed, steps)
        signatures = {tuple(feed.name for feed in step.feeds) for step in steps}
        if len({frozenset(names) for names in signatures}) > 1 and is_literal(site.first.feed_node):
            self.model.need_input()
        for reference in reversed(ways[0]):
            if not all(reference in way for way in ways) or (reference.by_name and not alike):
                continue
            claims = {(way[reference].anchor, step) for way, step in zip(ways, steps, strict=True)}
            if reference.anchor and len({slot for slot, _ in claims}) < len(claims):
                continue
            if reference.anchor and not reference.by_name and self._overwrite(placed, steps):
                continue
            for way, own, step in zip(ways, placed, steps, strict=True):
                self.placer.commit(way[reference], step, own.home, own.is_method)
            self.calls[site.node] = (reference, steps)
            return
        self.model.replan(self.model.choices.chosen_at_run_time, site.node)

    def _overwrite(self, placed: list[Step], steps: list[Step]) -> bool:
        """Whether one step would take a name outside its own branch, where another is meant."""
        firsts = {(step, own.home): own for own, step in zip(placed, steps, strict=True)}
        for ((step, home), own), ((rival, _), other) in permutations(firsts.items(), 2):
            witness = own.demands[0].witness
            if step is rival:
                continue
            if own.frame is other.frame:
                if witness and not set(witness.site.action.guards) <= set(home.guards):
                    return True
            elif any(
                again.frame is other.frame
                and again.start >= other.home.start
                and not conflict(again.guards, other.home.guards)
                for again in self.model.actions_of[home.statement]
            ):
                return True
        return False

    def _are_alternatives(self, placed: list[Step], steps: list[Step]) -> bool:
        """Whether different steps can share a name, because no object or run sees two of them."""
        distinct = list(dict(zip(steps, placed, strict=True)).values())
        if all(step.is_method for step in distinct):
            classes = {self.model.parent(step.frame.node) for step in distinct}
            return len(classes) == len(distinct) == len({step.frame.receiver for step in distinct})
        return not any(step.is_method for step in distinct) and all(
            conflict(home.guards, second.home.guards)
            for first, second in permutations(distinct, 2)
            for home in self.model.actions_of[first.home.statement]
        )

    def _note_used_results(self) -> None:
        for step in self.steps.values():
            sources = [source for call in step.invocations for source in call.arguments]
            for leaf in (
                x for s in (*sources, *(d.result for d in step.demands)) for x in leaves(s)
            ):
                if isinstance(leaf, Result) and leaf not in step.texts:
                    group, name = self.standins.slot(leaf.work, leaf.cell)
                    group.used_results.add(name)
        for group in filter(self.groups.is_dead, self.groups.all):
            function = self.functions[group]
            unread = [
                function.local(write.cell)
                for work in group.works
                for write in work.writes
                if write.cell in self.groups.wiring.flows[work].results
                and not any(
                    self.division.work_of(r.site.action) in group.works
                    for r in self.model.readers[write]
                )
            ]
            group.used_results.update(name for name in unread if not function.holds_op(name))

    def _choose_inlining(self) -> None:
        users: dict[Group, list[Step]] = defaultdict(list)
        for step in self.steps.values():
            for call in step.invocations:
                users[call.group].append(step)
                call.group.called |= not self._is_at_home(
                    step, call.group, call.works[0].frame, call.reference
                )
        for group, steps in users.items():
            function = self.functions[group]
            is_update = len(group.units) == 1 and any(
                call.phase is Phase.UPDATE for call in steps[0].invocations if call.group is group
            )
            small = is_update and not isinstance(
                group.units[0].statement, ast.If | ast.For | ast.With
            )
            needs_function = group.called or group.built or function.remembers or function.snapshots
            declares = any(
                line.startswith(("global ", "nonlocal ")) for line in function.body()[:1]
            )
            group.inlined = not needs_function and not declares and (len(steps) == 1 or small)

    def _is_at_home(self, step: Step, group: Group, frame: Frame, reference: Reference) -> bool:
        """Whether a group's statements would mean the same inside `step`."""
        function = self.functions[group]
        if reference.anchor or step.is_method != group.is_method:
            return False
        if frame is step.frame:
            rebound = (
                read.write.cell.writes_between(read.site.time, step.time)
                for reads in function.captures.values()
                for read in reads
            )
            return group.is_method or not any(rebound)
        same_class = self.model.parent(frame.node) is self.model.parent(step.frame.node)
        return group.is_method and same_class and reference.prefix == f"{function.receiver}."

    def _name_steps(self) -> None:
        trainers = {
            work.unit
            for step in self.steps.values()
            for call in step.invocations
            for work in call.works
            if any(node.info.get("trains") for node in work.nodes)
        }
        for site in self.sites:
            reference, steps = self.calls.get(site.node, (None, []))
            named = next((step.name for step in steps if step.name), "")
            for step in steps:
                if not step.name and not (named and reference and reference.by_name):
                    wanted = self._step_names(step, site, len(trainers))
                    named = self.names.function(*wanted, is_method=step.is_method)
                if step.name and reference and reference.by_name and step.name != named:
                    self.model.replan(self.model.choices.chosen_at_run_time, site.node)
                step.name = step.name or named
        for step in self.steps.values():
            step.name = step.name or self.names.function("run_step", is_method=step.is_method)

    def _step_names(self, step: Step, site: RunSite, trainers: int) -> list[str]:
        demand = step.demands[0]
        fetched = nodes_in(demand.project(demand.fetches), demand.run.site.time)
        labels = {}
        for node in fetched:
            found = self.standins.slot_of(node)
            labels[node] = found[1].name.strip("_") if found else ""
        written = getattr(site.first.fetch_node, "elts", [site.first.fetch_node])
        ops = [labels[node] for node in fetched if node.role is Role.OP and labels[node]]
        values = [labels[node] for node in fetched if node.role is not Role.OP and labels[node]]
        values = list(dict.fromkeys(values)) or [label(written[-1]) if written else "run"]
        words = ops[:1] or values[: 2 if len("".join(values[:2])) < 22 else 1]
        base = "_".join(words).removesuffix("_result").removesuffix("_op")
        base = "update" if base in ("step", "op") else base
        wanted = [base if base.endswith("step") else f"{base}_step"]
        if trainers == 1 and any(node.info.get("trains") for node in in_order(demand.nodes)):
            wanted = ["train_step", *wanted]
        function = site.first.site.frame.node
        alone = sum(other.first.site.frame.node is function for other in self.sites) == 1
        if alone and isinstance(function, ast.FunctionDef) and len(values) > 1 and not ops:
            wanted.insert(0, f"{function.name.strip('_').removesuffix('_step')}_step")
        stem = wanted[-1].removesuffix("_step")
        details = [*(values if ops else []), *(f"from_{feed.name}" for feed in step.feeds[-1:])]
        return [*wanted, *(f"{stem}_{detail}_step" for detail in details), f"run_{wanted[-1]}"]

    def _write_steps(self) -> dict[Step, tuple[Lines, Lines]]:
        drawing = [
            step
            for step in self.steps.values()
            if any(n.has(Trait.RANDOM) for c in step.invocations for w in c.works for n in w.nodes)
        ]
        drawn: set[Node] = set()
        for step in drawing:
            own = {n for d in step.demands for n in d.nodes if n.call and n.call["seed"]}
            step.repeats_seeded_op = any(node.has(Trait.RANDOM) for node in own & drawn)
            drawn |= own
        through_input = self.model.choices.through_input
        apart = self.model.trace.facts.sets_seed and len(drawing) + through_input > 1
        while True:
            for group, function in self.functions.items():
                if not group.inlined and not group.name:
                    group.name = self.names.function(
                        function.suggest_name(), is_method=group.is_method
                    )
            try:
                return {
                    step: StepText(step, self.groups, self.functions, apart).definition()
                    for step in self.steps.values()
                }
            except CannotInline as failure:
                failure.group.inlined = False

    def apply(self) -> View:
        """Register the edits, and return the view in which setup lacks what moved."""
        self._choose_inlining()
        self._name_steps()
        written = self._write_steps()
        definitions = {g: f.definition() for g, f in self.functions.items() if not g.inlined}
        self.setup_lines.save_at_once(self.names)
        for group in self.functions:
            place = Placer.place_of(group, group.units[-1].works[0])
            if group in definitions:
                self._predefine(group)
                self._define(place, definitions[group], group.is_method)
            self._insert(place, lambda group=group: self.setup_lines.lines(group))  # type: ignore[misc]
        invocations = (call for step in self.steps.values() for call in step.invocations)
        for group in {call.group: None for call in invocations if call.reference.is_on_host}:
            line = f"{getattr(group.host, 'name', '')}.{group.name} = {group.name}"
            place = Placer.place_of(group, group.units[-1].works[0])
            self._insert(place, lambda line=line: [line])  # type: ignore[misc]
        for step, (definition, setup) in written.items():
            self._define(step.home, definition, step.is_method, step.goes_before)
            self._insert(step.home, lambda setup=setup: setup, step.goes_before)  # type: ignore[misc]
        for place, line in self.setup_lines.anchor_lines():
            ahead = {step.home.statement for step in written if step.goes_before}
            before = isinstance(place.statement, ast.Return) or place.statement in ahead
            self._insert(place, lambda line=line: [line], before)  # type: ignore[misc]
        self._write_sites()
        return self._setup_view()

    def _predefine(self, group: Group) -> None:
        """A name that a function keeps from its host must exist, whichever branch ran."""
        function = self.functions[group]
        saved = [name for owner, name in self.names.to_save if owner is function]
        for name in saved if group.is_method else function.snapshots:
            read = function.captures[name][0]
            owner = read.write.cell.owner  # The read itself may stand in a lambda.
            work = next(w for w in group.units[-1].works if w.frame.scope is owner)
            write = read.write.cell.at(Placer.place_of(group, work).end)
            if write and not write.on_every_path and not self.setup_lines.is_saved(function, name):
                first = read.write.cell.history[0][1].action
                outer = [action for action in first.chain() if action.frame is first.frame][-1]
                self._insert(outer, lambda name=name: [f"{name} = None"], before=True)  # type: ignore[misc]

    def _define(self, place: Action, lines: Lines, is_method: bool, before: bool = False) -> None:
        host = place.frame.node
        if is_method and isinstance(host, ast.FunctionDef):
            self.model.editor(place.frame).insert(host, lambda: lines)
        else:
            self._insert(place, lambda: lines, before)

    def _insert(self, place: Action, lines: Callable[[], Lines], before: bool = False) -> None:
        self.model.editor(place.frame).insert(place.statement, lines, before)

    def _write_sites(self) -> None:
        for site in self.sites:
            if site.node in self.calls:
                reference, steps = self.calls[site.node]
                feeds = self.feeds.of[site.demands[0]]
                orders = {tuple(feed.name for feed in step.feeds) for step in steps}
                order = list(orders.pop()) if len(orders) == 1 else []
                site.write_call(reference.text(steps[0].name), feeds, order)
            elif site.node in self.model.choices.chosen_at_run_time:
                site.write_call(site.editor.code("support.run_chosen"), [], [])
            else:
                site.write_in_place()
        for key, name in self.feeds.key_names.items():
            editor = next(e for e in self.model.editors.values() if key in e.parents)
            editor.replace(key, editor.string(name))

    def _setup_view(self) -> View:
        moved = {s for unit in self.division.units.values() for s in (*unit.leaves, *unit.borrowed)}
        impure = {site.action.statement for site in self.model.trace.side_effects}
        for editor in self.model.editors.values():
            editor.acting_headers = impure
            for statement in moved & editor.parents.keys():
                editor.touch(statement)
            for statement in self.standins.dropped & editor.parents.keys():
                editor.remove(statement)
        return View(hidden=moved.__contains__, is_setup=True)
