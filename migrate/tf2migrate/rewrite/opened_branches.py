"""A step runs what it takes from a branch that stays in setup, whichever way setup went."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf2migrate.analysis.graph import Trait, in_order
from tf2migrate.analysis.heap import Write
from tf2migrate.analysis.trace import Action
from tf2migrate.analysis.values import Container, objects_within
from tf2migrate.rewrite.sources import Demand
from tf2migrate.rewrite.units import Division, Work


def check_no_branch_is_optional(division: Division, demand: Demand) -> None:
    """Refuse where the step needs a value as it was, if a branch that changes it is not taken."""
    for maker in (*_optional_writers(division, demand), *_optional_collectors(division, demand)):
        apart = set(maker.action.chain()) - {maker.action, *demand.run.site.action.chain()}
        forks = [action for action in apart if isinstance(action.statement, ast.If | ast.Try)]
        raise max(forks, key=lambda action: action.start, default=maker.action).refuse(
            f"This branch builds what the run on line {demand.run.site.span.line} needs, and also "
            "makes a model's variables or optimizer, runs the graph or returns. Let the branch "
            "choose only settings or tensors, and do the rest before or after it.",
            "sessions",
        )


def _optional_writers(division: Division, demand: Demand) -> Iterator[Work]:
    members = set(demand.works)
    for joined, user in _joined_values(division, demand):
        sure = {*user.guards, *demand.guards}
        for join in _joins_in_setup(division, joined):
            latest = [max(origin.time for origin in arm.origins()) for arm in join.joined]
            for maker in division.writers(join):
                own = set(maker.action.guards) - set(join.action.guards)
                if maker in members and min(latest) < maker.time and not (own and own <= sure):
                    yield maker


def _joined_values(division: Division, demand: Demand) -> Iterator[tuple[Write, Action]]:
    for work in demand.works:
        for write in dict.fromkeys(read.write for read in work.reads if read.write.joined):
            yield write, work.action
    site = demand.run.site
    for part in objects_within(demand.run.fetches, site.time):
        if isinstance(part, Container) and division.work_of(part.born):
            if (content := part.cell.at(site.time)) and content.joined:
                yield content, site.action


def _joins_in_setup(division: Division, write: Write) -> Iterator[Write]:
    found = {write: None} if division.writers(write) else {}
    waiting = list(found)
    for join in waiting:
        if not division.work_of(join.action) and not division.header_of(join.action):
            yield join
        waiting += (arms := [arm for arm in join.joined if arm.joined and arm not in found])
        found.update(dict.fromkeys(arms))


def _optional_collectors(division: Division, demand: Demand) -> Iterator[Work]:
    for read in in_order(node for node in demand.nodes if node.has(Trait.STEP_COLLECTION)):
        sure = {*read.site.action.guards, *demand.guards}
        makers = (division.work_of(member.site.action) for member in read.inputs)
        yield from (m for m in makers if m and m in demand.works and _is_in_branch(m, sure))


def _is_in_branch(maker: Work, sure: set[tuple[int, int]]) -> bool:
    return any(
        isinstance(inner.parent.statement, ast.If)
        and not sure.issuperset(inner.guards[len(inner.parent.guards) :])
        for inner in maker.action.chain()
        if inner.parent
    )
