"""Runs of initializers. The first needs no code; a later one must give variables fresh values."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from itertools import combinations

from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, in_order, nodes_in
from tf2migrate.analysis.heap import Place
from tf2migrate.analysis.trace import Run, Site, Trace, conflict
from tf2migrate.analysis.values import Handle, objects_within

FEED_INITIAL_VALUES = "support.feed_initial_values"


def _precedes(first: Site, second: Site) -> bool:
    return first.time < second.time and not conflict(first.action.guards, second.action.guards)


def _is_state(node: Node) -> bool:
    return node.role is Role.VARIABLE or node.has(Trait.VARYING)


def _stands_for_all(node: Node) -> bool:
    call = node.call
    return bool(call and call.name.endswith("_variables") and not call.arguments)


class Resets:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._needs: dict[tuple[Node, ...], set[Node]] = {}
        self._shares_variables = any(
            call.name.endswith("reuse_variables") or call["reuse"] for call in trace.calls
        )

    def needs(self, run: Run) -> set[Node]:
        # Where a flag picks a model, its session never meets the tensors of the others.
        opened = run.session.born.guards if isinstance(run.session, Handle) else ()
        given = nodes_in(run.fetches, run.site.time)
        fetched = tuple(node for node in given if not conflict(node.guards, opened))
        if fetched not in self._needs:
            self._needs[fetched] = ancestors(fetched)
        return self._needs[fetched]

    def initializers(self, run: Run) -> list[Node]:
        return in_order(node for node in self.needs(run) if node.has(Trait.INITIALIZER))

    def only_initializes(self, run: Run) -> bool:
        needs = self.needs(run)
        return bool(needs) and all(node.has(Trait.INITIALIZER | Trait.GROUPING) for node in needs)

    def _state(self, runs: list[Run], graph: object) -> set[Node]:
        nodes = set[Node]().union(*map(self.needs, runs))
        return {node for node in nodes if _is_state(node) and node.graph is graph}

    def starts_again(self, run: Run, initializer: Node) -> bool:
        """Whether the variables may have been used before this run resets them."""
        covers, graph = initializer.covers, initializer.graph
        earlier = [other for other in self.trace.runs if _precedes(other.site, run.site)]
        used = self._state(earlier, graph)
        restores = self.trace.facts.restores
        restored = any(_precedes(site, run.site) for site, of in restores if of is graph)
        if covers == "local":
            return any(node.is_local_state for node in used)
        if isinstance(covers, list):
            vague = bool(used) and any(node.has(Trait.VARYING) for node in (*covers, *used))
            return bool(covers) and (restored or vague or not used.isdisjoint(covers))
        if covers != "global" or not (restored or used):
            return False
        return self._affects_this_session(run, earlier, graph) or (restored and not used)

    def _affects_this_session(self, run: Run, earlier: list[Run], graph: object) -> bool:
        """Each session had its own copy of the variables, and now there is one for all."""
        users = {other.session for other in earlier if self._state([other], graph)}
        if run.session in users or None in (run.session, *users):
            return True
        later = [other for other in self.trace.runs if _precedes(run.site, other.site)]
        ours = self._state([other for other in later if other.session is run.session], graph)
        overlaps = self._shares_variables or not ours.isdisjoint(self._state(earlier, graph))
        still_open = [o for o in later if o.session in users and self._state([o], graph)]
        still_open = [other for other in still_open if not self._is_replaced(other, run)]
        overlaps |= not still_open and any(map(_stands_for_all, ours))
        if overlaps and still_open and not self._set_apart(run.session):
            raise run.site.refuse(
                f"This session and the one that runs on line {still_open[0].site.span.line} each "
                "have their own values for the same variables. Build the model once for each.",
                "sessions",
            )
        return overlaps

    def _is_replaced(self, later: Run, start: Run) -> bool:
        """Whether a run is on the old session only where a branch has not put a new one there."""
        is_in_branch = not set(later.site.action.guards).issuperset(start.site.action.guards)
        place = later.site.action, later.site.node
        others = (run for run in self.trace.runs if (run.site.action, run.site.node) == place)
        return is_in_branch and any(run.session is start.session for run in others)

    def _set_apart(self, session: object) -> bool:
        """Have a `with` session put the variables back afterwards, if no other runs in it."""
        call = session.call if isinstance(session, Handle) else None
        block = call.site.action if call and call.written and not call["graph"] else None
        if not call or not block or not isinstance(block.statement, ast.With):
            return False
        inside = [run for run in self.trace.runs if block.start < run.site.time < block.end]
        if inside != [run for run in self.trace.runs if run.session is session]:
            return False
        for other in self.trace.calls:
            if other.site.node is call.site.node:
                other.replace("support.store.values_put_back()")
        self.trace.facts.uses_store = True
        self.trace.facts.lists_optimizer_state = True
        return True

    def check_sessions_apart(self) -> None:
        """Refuse sessions that are open at once on the same variables."""
        self._check_sessions_in_containers()
        by_session: dict[object, list[Run]] = defaultdict(list)
        sessions_at: dict[object, set[object]] = defaultdict(set)
        for run in self.trace.runs:
            sessions_at[run.site.action, run.site.node].add(run.session)
        for run in self.trace.runs:
            if run.session and len(sessions_at[run.site.action, run.site.node]) == 1:
                by_session[run.session].append(run)
        for older, newer in combinations(by_session.values(), 2):
            late = [run for run in older if _precedes(newer[0].site, run.site)]
            if not late or not any(_precedes(older[0].site, run.site) for run in newer):
                continue
            ours = {node for run in newer for node in self.needs(run) if _is_state(node)}
            for run in late:
                shared = any(node.role is Role.VARIABLE for node in self.needs(run) & ours)
                if shared and not self._set_apart(newer[0].session):
                    raise run.site.refuse(
                        f"This session and the one that runs on line {newer[-1].site.span.line} "
                        "each have their own values for the same variables. Build the model once "
                        "for each.",
                        "sessions",
                    )

    def _check_sessions_in_containers(self) -> None:
        """Sessions that are kept together must not all use a variable that is older than they."""
        if len({run.session for run in self.trace.runs}) < 2:
            return
        for write in self.trace.writes:
            held = objects_within(write.value) if write.cell.place is Place.CONTENT else []
            kept = [part for part in held if isinstance(part, Handle) and part.kind == "Session"]
            if len(kept) < 2:
                continue
            first = min(kept, key=lambda session: session.born.start)
            users: Counter[Node] = Counter()
            for session in kept:
                needs = (self.needs(run) for run in self.trace.runs if run.session is session)
                users.update(set().union(*needs))
            older = (n for n in users if n.role is Role.VARIABLE and n.site.time < first.born.start)
            if any(users[variable] > 1 for variable in older):
                raise first.born.refuse(
                    "The sessions that this makes each have their own values for the same "
                    "variables. Build the model once for each.",
                    "sessions",
                )

    def of_site(self, runs: list[Run]) -> list[str] | None:
        """What replaces a run site, if it does nothing but initialize."""
        starts_from_feed = any(node.starts_from_feed for node in self.trace.nodes)
        if all(map(self.only_initializes, runs)):
            is_fed = bool(runs[0].feed_node and starts_from_feed)
            return self.calls_for(runs) + [FEED_INITIAL_VALUES] * is_fed
        for run in runs:
            for node in self.initializers(run):
                if self.starts_again(run, node) or (starts_from_feed and run.feeds):
                    raise run.site.refuse(
                        "This initializes variables again and runs other ops with them. Use two "
                        "runs.",
                        "sessions",
                    )
        return None

    def calls_for(self, runs: list[Run]) -> list[str]:
        """What replaces a run site that only initializes. `{}` stands for its own fetch."""
        texts: dict[str, None] = {}
        for run in runs:
            for node in self.initializers(run):
                if self.starts_again(run, node):
                    self._check(run, node)
                    self.trace.facts.reinitializes = True
                    self.trace.facts.uses_store = True
                    texts[self._call_for(run, node)] = None
        return list(texts)

    def _call_for(self, run: Run, initializer: Node) -> str:
        covers = initializer.covers
        if not isinstance(covers, list):
            return f"support.store.initialize{'_local' * (covers == 'local')}()"
        is_at_run = initializer.expression is run.fetch_node
        callee = "support.store.initialize"
        start = f"{callee}(" if is_at_run else f"import:functools:partial({callee}, "
        for call in self.trace.calls:
            if call.site.node is initializer.expression:
                call.replace(f"{start}{initializer.listed})")
        return "{}" if is_at_run else "{}()"

    def _check(self, run: Run, initializer: Node) -> None:
        covers, graph = initializer.covers, initializer.graph
        misses_newer = covers == "global" and any(
            _is_state(node) and node.graph is graph and node.call and node.call.keeps_state
            for node in self.trace.nodes
            if initializer.site.time < node.site.time < run.site.time
            and not node.has(Trait.STEP_COLLECTION)
            and not (node.role is Role.VARIABLE and node.call and node.call.result is not node)
        )
        is_alone = run.fetches is initializer and run.fetch_node
        if misses_newer or (isinstance(covers, list) and not is_alone):
            raise run.site.refuse(
                "This resets some of the variables, by an op made earlier. Call "
                "`tf.variables_initializer` with the variables right here.",
                "sessions",
            )
        if run.call.default_graph is not graph:
            raise run.site.refuse(
                "This initializes a graph again that is not the default one. Do it inside "
                "`with graph.as_default()`.",
                "sessions",
            )
