"""Steps whose fetches are chosen at run time, and the objects that name their results in setup."""

from __future__ import annotations

from collections.abc import Callable

from tf2migrate.analysis.graph import Role, nodes_in
from tf2migrate.analysis.trace import conflict
from tf2migrate.analysis.values import options, within
from tf2migrate.rewrite.placing import Placer
from tf2migrate.rewrite.reach import value_at
from tf2migrate.rewrite.sources import Demand
from tf2migrate.rewrite.standins import StandIns
from tf2migrate.rewrite.steps import Step


def prepare_outputs(standins: StandIns, demands: list[Demand]) -> None:
    """Give each candidate an object in setup, which the step can recognise."""
    for demand in demands:
        site, carried = demand.run.site, standins.model.carried(demand.fetches)
        standins.chosen.update(dict.fromkeys(carried, site))
        standins.given.update(within(demand.fetches, site.time))
        if found := standins.slot_of(demand.fetches):
            standins.hold_object(standins.slot(*found))
        elif any(
            node.role is Role.OP and not standins.model.is_on_demand(node) for node in carried
        ):
            raise site.refuse(
                f"This may run the op from line {carried[0].site.span.line}, which has no name of "
                "its own. Give it one, or use a separate run for each alternative.",
                "sessions",
            )
        else:
            standins.real.update(carried)


def connect_outputs(placer: Placer, demands: list[Demand], shared: Callable[[Step], Step]) -> None:
    clusters = [members for world in _worlds(demands) for members in _clusters(world)]
    distinct = dict.fromkeys(map(tuple, clusters))
    placed = [placer.place(list(members), is_chosen=True) for members in distinct]
    steps = [shared(step) for step in placed]
    for own, step in zip(placed, steps, strict=True):
        for other in steps:
            takes_over = set(own.demands) < set(other.demands) and other.time > own.time
            if other is not step and not takes_over and _claims(placer, other, own):
                placer.model.replan(placer.model.choices.no_homes, other.home.statement)
    for own in placed:
        _check_aliases_are_given(placer.standins, own)


def _check_aliases_are_given(standins: StandIns, step: Step) -> None:
    """A name that is an `Output` for another object's sake names nothing if it is only an alias."""
    given = {path.rpartition(".")[2] for path in step.given.values()}
    for demand in step.demands:
        for work, cell, _ in standins.holders(demand.fetches)[1:]:
            write = standins.wiring.flows[work].results[cell]
            if cell.name not in given and standins.holds_object(standins.slot(work, cell)):
                if len(work.unit.works) > 1 and any(map(standins.is_read, write.origins())):
                    raise work.action.refuse(
                        f"`{cell.name}` is a new tensor in one call and an earlier one in another, "
                        "and a run picks it at run time. Wrap the earlier one in `tf.identity`.",
                        "sessions",
                    )


def _worlds(demands: list[Demand]) -> list[list[Demand]]:
    """The largest sets of candidates that can exist together. The more particular come first."""
    worlds: list[list[Demand]] = []
    ordered = sorted(demands, key=lambda demand: -len(demand.guards))
    for first in ordered:
        if not any(first in world for world in worlds):
            worlds.append([first])
            for demand in ordered:
                if demand is not first and not any(_exclusive(demand, d) for d in worlds[-1]):
                    worlds[-1].append(demand)
    # These also need a step where none of the branches is taken.
    common = [demand for demand in demands if not demand.witness]
    return [common, *worlds] if len(common) < len(demands) else [demands]


def _exclusive(first: Demand, second: Demand) -> bool:
    witnesses = [demand.witness.site.action.guards for demand in (first, second) if demand.witness]
    return len(witnesses) == 2 and conflict(*witnesses)


def _clusters(demands: list[Demand]) -> list[list[Demand]]:
    """Demands share a step if they share a run, or a frame that builds for them."""
    clusters: list[tuple[set[object], list[Demand]]] = []
    for demand in demands:
        marks: set[object] = {demand.run, *(work.frame for work in demand.works)}
        joined = [cluster for cluster in clusters if cluster[0] & marks]
        clusters = [cluster for cluster in clusters if cluster not in joined]
        members = sorted([*(d for c in joined for d in c[1]), demand], key=demands.index)
        clusters.append((marks.union(*(cluster[0] for cluster in joined)), members))
    return [members for _, members in clusters]


def _claims(placer: Placer, other: Step, step: Step) -> bool:
    """Whether the code that defines `other` also runs for the results of `step`, and no earlier."""
    own = {node for demand in step.demands for node in nodes_in(demand.fetches)}
    for home in placer.model.actions_of[other.home.statement]:
        if conflict(home.guards, step.home.guards):
            continue
        start = other.beside(home)
        for path in other.given.values() if start.time >= step.time else ():
            value = value_at(placer.division, step.demands[0], start, path)
            if value and any(not own.isdisjoint(nodes_in(option)) for option in options(value)):
                return True
    return False
