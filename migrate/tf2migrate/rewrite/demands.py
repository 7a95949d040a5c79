"""What each run needs: which works, in which order, and where each of their values comes from."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, in_order, nodes_in
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Read, Refusal, Run, Site, conflict
from tf2migrate.analysis.values import (
    NONE,
    Choice,
    Const,
    Container,
    Entries,
    Entry,
    Instance,
    Items,
    Unknown,
    Value,
    either,
    options,
)
from tf2migrate.rewrite.model import Hoist, between
from tf2migrate.rewrite.producers import Producers
from tf2migrate.rewrite.soundness import Soundness, trained_through
from tf2migrate.rewrite.sources import (
    Demand,
    Fed,
    FromSetup,
    Nothing,
    Result,
    Source,
    Structure,
    extra_inputs,
    fed_through,
    guards_of,
    held_by,
    is_any_item,
    is_any_turn,
    leaves,
    made_in,
    perhaps_fed,
    same,
)
from tf2migrate.rewrite.turns import inputs_of_turns, run_on_demand
from tf2migrate.rewrite.units import Work
from tf2migrate.rewrite.wiring import Intake, Wiring


class Demands:
    def __init__(self, wiring: Wiring) -> None:
        self.wiring, self.division, self.model = wiring, wiring.division, wiring.model
        self.soundness = Soundness(wiring)
        if inputs_of_turns(self.division):
            self.model.need_input()
        self.producers = Producers(wiring)
        self._runs_at: dict[ast.AST, list[Run]] = defaultdict(list)
        for run in self.model.trace.runs:
            self._runs_at[run.site.node].append(run)
        self.all: list[Demand] = []
        for run in self._distinct_runs():
            if run.site.node not in self.model.in_place:
                self.all += self._of_run(run)

    def _distinct_runs(self) -> list[Run]:
        """Of the runs that do the same from the same place, the first and the last."""
        alike: dict[object, list[Run]] = {}
        for run in self.model.trace.runs:
            calls = tuple(site.node for site in run.site.callers())
            fetched = tuple(nodes_in(run.fetches, run.site.time))
            fed = tuple((options(entry.key), entry.certain) for entry in run.feeds)
            alike.setdefault((calls, fetched, fed), []).append(run)
        kept = {run for runs in alike.values() for run in (runs[0], runs[-1])}
        return [run for run in self.model.trace.runs if run in kept]

    def is_chosen_at_run_time(self, run: Run) -> bool:
        return run.site.node in self.model.choices.chosen_at_run_time

    def _of_run(self, run: Run) -> list[Demand]:
        time = run.site.time
        if self.is_chosen_at_run_time(run):
            self.model.need_input()
            wanted = dict.fromkeys(self._candidates(run.fetches, time))
            for node in wanted:
                if isinstance(node, Node) and node.has(Trait.GROUPING):
                    self._name_group(node)
            demands = [Demand(run, value, self._in_own_branch(value, run)) for value in wanted]
        else:
            fork = next(self.producers.undecided(run.fetches, time), None)
            if fork and len({self.division.work_of(n.site.action) for n in nodes_in(fork)}) == 1:
                for write in self.model.trace.writes:
                    if write.value is fork and not self.division.work_of(write.action):
                        self._adopt(write.action.statement)
                if self.producers.holder(fork, time):
                    self.model.replan(self.model.choices.chosen_at_run_time, run.site.node)
            witnesses = [next(iter(nodes_in(o, time)), None) for o in options(fork)] if fork else []
            here = run.site.action.guards
            witnesses = [
                w for w in witnesses if w and not conflict(guards_of(w), here)
            ] or witnesses
            demands = [Demand(run, run.fetches, witness) for witness in witnesses if witness]
            for demand in demands:
                demand.root = self._root(demand)
            demands = demands or [Demand(run, run.fetches, None)]
        for demand in demands:
            self._fill(demand)
        return demands

    def _in_own_branch(self, value: Value, run: Run) -> Node | None:
        """A candidate that setup builds in one branch only is the witness of that branch."""
        work = self.division.work_of(value.site.action) if isinstance(value, Node) else None
        is_sure = not work or set(work.action.guards) <= set(run.site.action.guards)
        return value if isinstance(value, Node) and not is_sure else None

    def _root(self, demand: Demand) -> Read | None:
        """Like `agent` in `run(agent.loss, {agent.x: ...})`, where no branch decides what it is."""
        run, model = demand.run, self.model
        forks = self.producers.undecided(run.fetches, run.site.time)
        if not any(map(demand.is_open, forks)):
            return None
        start = run.site.action.start
        reads = between(model.trace.reads, lambda read: read.site.time, start, run.site.time)
        keys = [node for entry in run.feeds for node in entry.spelt if node]
        roots = {}
        for read in reads:
            node = read.site.node
            if demand.is_open(read.value) and any(
                model.is_inside(node, part) for part in (run.fetch_node, *keys)
            ):
                roots[ast.unparse(node)] = read
        if len(roots) != 1 or not isinstance(run.fetch_node, ast.expr):
            model.replan(model.choices.chosen_at_run_time, run.site.node)
        ((text, root),) = roots.items()
        items = getattr(run.fetch_node, "elts", [run.fetch_node])
        from_root = all(ast.unparse(item).startswith(f"{text}.") for item in items)
        if not is_path(root.site.node) or not (from_root or items == [root.site.node]):
            model.replan(model.choices.chosen_at_run_time, run.site.node)
        return root

    def _name_group(self, group: Node) -> None:
        """Start again with a group of ops as a result of the steps, so that it can be chosen."""
        site = group.site
        if site.frame.node in self.division.hosts and isinstance(site.node, ast.expr):
            if not isinstance(self.model.parent(site.node), ast.Assign):
                raise Hoist({site.node: self.model.editor(site.frame)})
            self._adopt(site.action.statement)
        elif not self.division.work_of(site.action):
            self.model.replan(self.model.choices.hosts, site.frame.node)

    def _only_lists(self, group: Node) -> bool:
        """Whether a function groups the ops that it is given, and so can keep them as a list."""
        caller = group.site.frame.caller if group.site.frame.function else None
        is_plain = group.has(Trait.GROUPING) and not group.control and not self.producers.of(group)
        if not caller or not is_plain:
            return False
        is_shared = len(self.model.frames_of[group.site.frame.node]) > 1
        if not is_shared or any(op.site.time > caller.time for op in group.inputs):
            return False
        self.model.replan(self.model.choices.hosts, group.site.frame.node)
        return not self.division.work_of(group.site.action)

    def _candidates(self, value: Value, time: int) -> Iterator[Value]:
        if isinstance(value, Node) and self._only_lists(value):
            for op in value.inputs:
                yield from self._candidates(op, time)
        elif (
            self.producers.of(value)
            or isinstance(value, Node)
            or self.producers.in_chosen_object(value, time)
        ):
            is_empty_group = isinstance(value, Node) and value.is_op and self.producers.of(value)
            if is_empty_group or self.model.carried(value, time):
                yield (
                    value
                    if self.producers.of(value)
                    else self.producers.holder(value, time) or value
                )
        elif isinstance(value, Choice):
            for option in value.options:
                held = self.producers.results_with(option)
                branches = (one for one in held if set(options(one)) <= {*value.options, NONE})
                is_own = self.producers.of(option) or is_any_turn(value)
                whole = option if is_own else next(branches, option)
                yield from self._candidates(whole, time)
        elif isinstance(value, Container):
            for item in held_by(value, time):
                yield from self._candidates(item, time)

    def _fill(self, demand: Demand) -> None:
        run, model = demand.run, self.model
        demand.feeds = [
            Entry(demand.project(e.key), e.value, e.certain, e.spelt)
            for e in run.feeds
            if not conflict(guards_of(e.key), demand.guards)
        ]
        fed = {node for entry in demand.feeds for node in nodes_in(entry.key)}
        entries = (e for other in self._runs_at[run.site.node] for e in other.feeds)
        unsure = {n for e in entries if not e.certain for n in model.carried(e.key)}
        if self.is_chosen_at_run_time(run):
            unsure |= {n for n in model.fed if n.expression in model.choices.perhaps_fed}
        if unsure:
            model.need_input()
        demand.perhaps_fed, fed = unsure, fed | unsure
        try:
            demand.result = self._source(demand, demand.fetches, run.site.time, fetching=True)
        except _Lost as lost:
            makers = {self.division.work_of(n.site.action) for n in model.carried(lost.value)}
            if (
                isinstance(lost.value, Container)
                and len(makers) == 1
                and self.producers.is_fixed(lost.value)
            ):
                self._adopt(lost.value.born.statement)
            if self.is_chosen_at_run_time(run) or self._inside_work(lost.value):
                self._pick_in_step(lost.value)
            if self.is_chosen_at_run_time(run):
                self._fill_in_step(lost.value)
            for node in model.carried(lost.value):
                if node.has(Trait.EFFECT) and self._is_in_loop(node):
                    run_on_demand(model, node)
            if not self.is_chosen_at_run_time(run) and not self._inside_work(lost.value):
                model.replan(model.choices.chosen_at_run_time, run.site.node)
            raise self._explain(lost.value, run.site) from None
        fetched = list(self._fetched_nodes(demand, demand.fetches))
        demand.trained_through = trained_through(fetched, fed) & model.per_step
        cut = fed - demand.trained_through - demand.perhaps_fed
        demand.nodes = ancestors(fetched, stop=cut.__contains__)
        demand.nodes = {n for n in demand.nodes if not conflict(guards_of(n), demand.guards)}
        computed = {node for node in demand.nodes - cut if model.computes(node)}
        wanted = {work: None for node in in_order(computed) if (work := self._maker(node))}
        for result in (leaf for leaf in leaves(demand.result) if isinstance(leaf, Result)):
            fillers = self.producers.fillers(result, run.site.time)
            wanted.update(dict.fromkeys([result.work, *fillers]))
        wanted.update(dict.fromkeys(self.producers.last_fillers(demand)))
        asked_by = self._close(demand, list(wanted))
        self.soundness.check(demand, fed, asked_by)

    def _fetched_nodes(self, demand: Demand, value: Value) -> Iterator[Node]:
        for option in options(value if self.producers.of(value) else demand.project(value)):
            if isinstance(option, Node):
                yield option
            elif isinstance(option, Container):
                for item in held_by(option, demand.run.site.time):
                    yield from self._fetched_nodes(demand, item)

    def _maker(self, node: Node) -> Work | None:
        work = self.division.work_of(node.site.action)
        if work is None and not any(self.model.is_gone(s.node) for s in node.site.callers()):
            raise node.site.refuse(
                "This builds tensors in a default argument, in a class body, or in an expression "
                "that also makes a placeholder. Give it a statement of its own, in the function "
                "that builds the model."
            )
        return work

    def _close(self, demand: Demand, waiting: list[Work]) -> dict[Work, Work]:
        """Add the works that `waiting` read from, and say who asked for each."""
        asked_by: dict[Work, Work] = {}
        found = set(waiting)
        while waiting:
            work = waiting.pop()
            flow = self.wiring.flows[work]
            needs = {need for need in flow.needs if not conflict(need.action.guards, demand.guards)}
            wants: dict[Intake | tuple[Work, str], Value] = {i: i.value for i in flow.intakes}
            for name, value in extra_inputs(work).items():
                wants[work, name] = value
            for key, value in wants.items():
                demand.sources[key] = source = self._intake_source(demand, work, key, value)
                for result in (leaf for leaf in leaves(source) if isinstance(leaf, Result)):
                    needs.update([result.work, *self.producers.fillers(result, work.time)])
            for need in sorted(needs - found, key=lambda other: other.time):
                asked_by[need] = work
                found.add(need)
                waiting.append(need)
        demand.works = sorted(found, key=lambda work: work.time)
        return asked_by

    def _intake_source(
        self, demand: Demand, work: Work, key: Intake | tuple[Work, str], value: Value
    ) -> Source:
        if value in demand.trained_through and (computed := self.producers.of(value, work.time)):
            return fed_through(value, computed)
        if self._is_perhaps_fed(demand, value) and (
            computed := self.producers.computing(value, work.time)
        ):
            return perhaps_fed(value, computed)
        if (
            isinstance(key, Intake)
            and key.producer
            and key.write
            and not self._is_fed(demand, value)
        ):
            return Result(key.producer, key.write.cell)
        try:
            return self._source(demand, value, work.time)
        except _Lost as lost:
            write = key.write if isinstance(key, Intake) else None
            for origin in write.origins() if write else ():
                if self.model.carried(origin.value):
                    self._adopt(origin.action.statement)
            self._pick_in_step(lost.value)
            if isinstance(lost.value, Container) and self.model.carried(lost.value):
                self._adopt(lost.value.born.statement)
            if self.model.inputs_in(lost.value):
                self.model.need_input()
            node = key.node if isinstance(key, Intake) else work.unit.statement
            raise self._explain(lost.value, Site(node, work.frame, work.action, 0)) from None

    def _pick_in_step(self, value: Value) -> None:
        """Start again with the `items[0]` that picks one turn's tensor as part of the steps."""
        reads = self.model.trace.reads if is_any_turn(value) or is_any_item(value) else ()
        for site in (read.site for read in reads if read.value is value):
            if isinstance(site.node, ast.Subscript) and not self.division.work_of(site.action):
                if not isinstance(self.model.parent(site.node), ast.Assign):
                    raise Hoist({site.node: self.model.editor(site.frame)})
                self._adopt(site.action.statement)

    def _fill_in_step(self, value: Value) -> None:
        """Start again with what setup adds to a step's list before any run as part of the steps."""
        if isinstance(value, Container) and self.division.work_of(value.born):
            runs = (r for r in self.model.trace.runs if self.model.carried(r.fetches, r.site.time))
            for write in value.cell.writes_between(0, next((r.site.time for r in runs), 0)):
                self._adopt(write.action.statement)

    def _adopt(self, statement: ast.stmt) -> None:
        """Start again with a statement that only arranges tensors as part of the steps."""
        for candidate, _ in self.division.candidates:
            if self.model.is_inside(statement, candidate) and candidate not in self.division.fixed:
                kept = candidate in self.model.choices.kept_in_setup
                if not kept and not isinstance(candidate, ast.Return):
                    self.model.replan(self.model.choices.adopted, candidate)

    def _is_fed(self, demand: Demand, value: Value) -> bool:
        is_key = any(same(entry.key, value) for entry in demand.feeds)
        return (
            is_key and bool(self.model.carried(value)) and not self._is_perhaps_fed(demand, value)
        )

    def _is_perhaps_fed(self, demand: Demand, value: Value) -> bool:
        nodes = nodes_in(value) if demand.perhaps_fed else []
        return bool(nodes) and demand.perhaps_fed.issuperset(nodes)

    def _source(self, demand: Demand, value: Value, time: int, fetching: bool = False) -> Source:
        model = self.model
        if self._is_fed(demand, value) or (isinstance(value, Node) and value in model.inputs):
            return Fed(value)
        is_output = value is demand.fetches and self.is_chosen_at_run_time(demand.run)
        if self._is_perhaps_fed(demand, value) and not is_output:
            if computed := self.producers.computing(value, time):
                return perhaps_fed(value, computed)
        real = [option for option in options(value) if option != NONE]
        if real and all(isinstance(o, Node) and o.role is Role.OP for o in real):
            if self.producers.of(value) or len(real) == 1 or not fetching:
                return Nothing()
        made_in_step = any((born := made_in(o)) and self.division.work_of(born) for o in real)
        if (model.carried(value, time) or made_in_step) and (
            found := self.producers.of(value, time)
        ):
            if fetching and not self.producers.is_fixed(value):
                raise _Lost(value)
            return found
        if found := self.producers.in_chosen_object(value, time):
            return found
        narrowed = demand.project(either(real)) if real else value
        if len(options(narrowed)) < len(real) or (len(real) == 1 and real[0] is not value):
            return self._source(demand, narrowed, time, fetching)
        if fetching and any(isinstance(o, Unknown | Const | Instance) for o in real or [value]):
            raise self._unfetchable(value, demand.run)
        if not model.carried(value, time) and not made_in_step:
            if not model.inputs_in(value, time):
                if not (
                    fetching and isinstance(value, Container) and self._is_literal(value, demand)
                ):
                    return FromSetup(value)
            elif model.choices.through_input and not fetching:
                return Fed(value)
        if found := self.producers.search(value, time):
            if fetching and not self.producers.is_fixed(value):
                raise _Lost(value)
            return found
        if isinstance(value, Container) and (not value.fields or not fetching):
            content = value.content(time)
            if isinstance(content, Items) and content.rest is None and not value.fields:
                items = tuple(self._source(demand, i, time, fetching) for i in content.known)
                return Structure(value.kind, items)
            if isinstance(content, Entries) and all(
                entry.certain and isinstance(entry.key, Const) for entry in content.known
            ):
                items = tuple(self._source(demand, e.value, time, fetching) for e in content.known)
                keys = tuple(e.key.value for e in content.known if isinstance(e.key, Const))
                return Structure("dict", items, keys)
        raise _Lost(value)

    def _is_literal(self, value: Container, demand: Demand) -> bool:
        content = value.content(demand.run.site.time)
        known = isinstance(content, Entries) or content.rest is None
        return known and value.born is demand.run.site.action and not value.fields

    def _is_in_loop(self, node: Node) -> bool:
        work = self.division.work_of(node.site.action)
        alike = [n for n in work.nodes if n.expression is node.expression] if work else []
        return sum(other.is_op for other in alike) > 1

    def _inside_work(self, value: Value) -> bool:
        """Whether a single tensor is out of reach, rather than a choice among several."""
        return isinstance(value, Node) and not self.producers.holder(value, self.model.trace.clock)

    def _explain(self, value: Value, site: Site) -> Refusal:
        for node in nodes_in(value)[:1] if isinstance(value, Node) else ():
            if work := self.division.work_of(node.site.action):
                self.soundness.split(work, node)
        return site.refuse(
            "This uses a tensor that may come from several statements, and which one is only "
            "known when the program runs. Keep each tensor in a name of its own, and choose "
            "between alternatives where they are built.",
            "sessions",
        )

    def _unfetchable(self, value: Value, run: Run) -> Refusal:
        found = next(o for o in options(value) if isinstance(o, Unknown | Const | Instance))
        reason = found.reason if isinstance(found, Unknown) else "a name or a plain Python value"
        return run.site.refuse(
            f"This fetches something that is {reason}. Keep the tensor in a name, an attribute, a "
            "list or a dict, and fetch it from there.",
            "sessions",
        )


class _Lost(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value
