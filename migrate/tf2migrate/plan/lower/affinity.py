"""Which of a suite's statements are alike enough to share a block."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tf2migrate.analysis.graph import Node, Trait
from tf2migrate.analysis.syntax import is_path
from tf2migrate.plan.lower.footprints import Footprints
from tf2migrate.plan.lower.needs import Needs

# The more often a statement's block has been too wide, the more its fellows must share with it:
# what its runs offer, then what it needs. At last it stands alone.
_BY_OFFER, _BY_NEED, ALONE = 1, 2, 3


class Affinity(NamedTuple):
    users: int  # The run sites that may need it.
    needed: int  # Inputs and effects, once a block of it has been too wide.
    follows_update: bool
    follows_gradient: bool
    loner: ast.stmt | None

    def is_covered_by(self, other: Affinity) -> bool:
        """Whether each run that needs this one needs the other too."""
        return self[1:] == other[1:] and not self.users & ~other.users

    def shares_gradient_with(self, other: Affinity) -> bool:
        is_alike = self[:2] == other[:2] and self.loner is other.loner is None
        return is_alike and self.follows_gradient and other.follows_gradient


class Affinities:
    """A summary or an alias goes with its tensor."""

    def __init__(
        self, needs: Needs, footprints: Footprints, narrowed: Mapping[ast.stmt, int]
    ) -> None:
        self.needs, self.kinds, self.footprints = needs, needs.kinds, footprints
        self.narrowed = narrowed
        self.aliases: dict[ast.stmt, list[ast.stmt]] = {}  # Each with the makers of what it names.

    def of(
        self, statements: list[ast.stmt], is_whole: Callable[[ast.stmt], bool]
    ) -> dict[ast.stmt, Affinity]:
        found: dict[ast.stmt, Affinity] = {}
        made_by: dict[Node, ast.stmt] = {}
        for statement in statements:
            is_alias = not is_whole(statement)
            if is_alias and not (made_by and self._only_names(statement)):
                continue
            footprint = self.footprints.of(statement)
            nodes = [node for node in footprint.nodes if node in self.kinds.per_step]
            is_light = not self.narrowed[statement] and (is_alias or _only_notes(nodes))
            reads = footprint.reads if is_light else ()
            used = [node for read in reads for node in self.kinds.computed(read.value)]
            if makers := [made_by[node] for node in used if node in made_by]:
                found[statement] = found[makers[-1]]
                self.aliases |= {statement: makers} if is_alias else {}
            elif is_light and found and not used and not is_alias:
                found[statement] = next(reversed(found.values()))
            elif not is_alias:
                found[statement] = self._own(statement, nodes)
            made_by |= dict.fromkeys(nodes if statement in found else (), statement)
        return found

    def users_of(self, statement: ast.stmt) -> int:
        found = 0
        for node in self.footprints.of(statement).nodes:
            found |= self.needs.users.get(node, 0)
        return found

    def _own(self, statement: ast.stmt, nodes: list[Node]) -> Affinity:
        needs, users, needed, narrowed = self.needs, 0, 0, self.narrowed[statement]
        for node in nodes:
            users |= needs.users.get(node, 0)
            if narrowed == _BY_OFFER:
                needed |= ~needs.offered.get(node, -1)
            elif narrowed >= _BY_NEED:
                needed |= needs.surely[node]
        phase = max((needs.phases[node] for node in nodes), default=(False, False))
        return Affinity(users, needed, *phase, statement if narrowed >= ALONE else None)

    def _only_names(self, statement: ast.stmt) -> bool:
        """Like `self.state = states[-1]`."""
        if not isinstance(statement, ast.Assign) or self.kinds.index.has_call(statement.value):
            return False
        targets = [part for t in statement.targets for part in getattr(t, "elts", [t])]
        roots = (
            target.value if isinstance(target, ast.Attribute) else target for target in targets
        )
        values = getattr(statement.value, "elts", [statement.value])
        if not all(isinstance(root, ast.Name) for root in roots) or not all(map(is_path, values)):
            return False
        footprint = self.footprints.of(statement)
        named = (node for write in footprint.writes for node in self.kinds.named(write.value))
        return not footprint.remembers and self.kinds.inputs.isdisjoint(named)


def _only_notes(nodes: list[Node]) -> bool:
    """Whether the last op only puts a tensor into a collection, or sets its shape."""
    if not nodes or any(node.has(Trait.EFFECT | Trait.GRADIENT) for node in nodes):
        return False
    return nodes[-1].is_collected or nodes[-1].symbol.endswith("set_shape")
