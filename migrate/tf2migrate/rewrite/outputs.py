"""Steps whose fetches are chosen at run time, and the objects that name their results in setup."""

from __future__ import annotations

from collections.abc import Callable

from tf2migrate.analysis.graph import Role, nodes_in
from tf2migrate.analysis.values import options, within
from tf2migrate.rewrite.reach import value_at
from tf2migrate.rewrite.sources import Demand
from tf2migrate.rewrite.standins import StandIns
from tf2migrate.rewrite.steps import Placer, Step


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
    placed = [placer.place(members, is_chosen=True) for members in _clusters(demands)]
    steps = [shared(step) for step in placed]
    for own, step in zip(placed, steps, strict=True):
        for other in steps:
            if other is not step and _claims(placer, other, own):
                placer.model.replan(placer.model.choices.no_homes, other.home.statement)


def _clusters(demands: list[Demand]) -> list[list[Demand]]:
    """Demands share a step if they share a run, or a frame that builds for them."""
    clusters: list[tuple[set[object], list[Demand]]] = []
    for demand in demands:
        marks: set[object] = {demand.run, *(work.frame for work in demand.works)}
        joined = [cluster for cluster in clusters if cluster[0] & marks]
        clusters = [cluster for cluster in clusters if cluster not in joined]
        members = [d for cluster in joined for d in cluster[1]] + [demand]
        clusters.append((marks.union(*(cluster[0] for cluster in joined)), members))
    return [members for _, members in clusters]


def _claims(placer: Placer, other: Step, step: Step) -> bool:
    """Whether the code that defines `other` also runs for the results of `step`, and no earlier."""
    own = {node for demand in step.demands for node in nodes_in(demand.fetches)}
    for home in placer.model.actions_of[other.home.statement]:
        start = other.beside(home)
        for path in other.given.values() if start.time >= step.time else ():
            value = value_at(placer.division, step.demands[0], start, path)
            if value and any(not own.isdisjoint(nodes_in(option)) for option in options(value)):
                return True
    return False
