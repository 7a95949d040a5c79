"""A block stands where its last statement stood. Earlier ones sink to it, where they may."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from tf2migrate.analysis.heap import Place, Write
from tf2migrate.analysis.syntax import bound_names, own_nodes
from tf2migrate.analysis.trace import Read
from tf2migrate.analysis.values import Container, Scope
from tf2migrate.plan.lower.affinity import Affinity
from tf2migrate.plan.lower.builders import Builders, leaves_early
from tf2migrate.plan.lower.footprints import Footprint
from tf2migrate.plan.plan import Block

Scopes = tuple[ast.With, ...]


@dataclass(eq=False)
class OpenBlock:
    """A block that earlier statements may still join."""

    block: Block
    affinity: Affinity
    scopes: Scopes
    builders: Builders
    inner: Footprint = field(default_factory=Footprint)
    passed: Footprint = field(default_factory=Footprint)  # What stays between them and it.
    has_passed_state: bool = False
    _helpers_reads: list[Read] = field(default_factory=list)  # Of names and attributes.

    def take(self, statement: ast.stmt, footprint: Footprint) -> None:
        self.block.statements.insert(0, statement)
        self.inner.reads += footprint.reads
        self._helpers_reads += (
            read
            for read in footprint.reads
            if read.site.frame.node is not self.block.builder
            and read.write.cell.place is not Place.CONTENT
        )
        self.inner.uses |= footprint.uses
        self.inner.sets |= footprint.sets

    def go_past(self, footprint: Footprint, is_in_order: bool) -> None:
        self.passed.uses |= footprint.uses
        self.passed.sets |= footprint.sets
        self.has_passed_state |= is_in_order

    def uses(self, footprint: Footprint) -> bool:
        return not footprint.sets.isdisjoint(self.inner.uses)

    def is_in_reach(self, statement: ast.stmt, own: Footprint, scopes: Scopes) -> bool:
        passed, kinds = self.passed, self.builders.kinds
        if own.remembers and (self.has_passed_state or scopes != self.scopes):
            return False
        if own.sets & passed.uses or own.sets & passed.sets or own.uses & passed.sets:
            return False
        if any(node in kinds.fed and node in self.inner.uses for node in own.nodes):
            return False
        # What a helper reads must be set by then.
        stored = {w.cell for w in own.writes if kinds.computed(w.value, w.time)}
        stored |= {write.cell for write in own.writes if write.cell.place is Place.NAME}
        readers = [read.site.node for read in self._helpers_reads if read.write.cell in stored]
        members = {statement, *self.block.statements} if readers else set()
        return not any(members.isdisjoint(kinds.index.ancestry(node)) for node in readers)

    def adopts(self, statement: ast.stmt, own: Footprint, scopes: Scopes) -> bool:
        """Whether plain Python, such as an empty list or a loop's body, belongs with the block."""
        builders, kinds, index = self.builders, self.builders.kinds, self.builders.index
        if self.block.gradient or not self.uses(own) or not self._is_plain(statement, own):
            return False
        if not self.is_in_reach(statement, own, scopes):
            return False
        named = [write for write in own.writes if write.cell.place is not Place.CONTENT]
        if any(map(self._is_filled, named)):
            return True
        inner = {*self.inner.reads, *own.reads}
        readers = (read for write in named for read in index.readers[write])
        is_private = all(read in inner or index.is_gone(read.site.node) for read in readers)
        if not is_private or not all(isinstance(write.cell.owner, Scope) for write in named):
            return False
        if isinstance(statement, ast.FunctionDef):
            is_helper = statement not in builders.functions and not statement.decorator_list
            return is_helper and self._closes_over_names(statement)
        is_rebound = any(write.cell in self.inner.sets for write in named)
        return is_rebound or any(kinds.named(read.value, read.site.time) for read in own.reads)

    def _is_plain(self, statement: ast.stmt, own: Footprint) -> bool:
        builders = self.builders
        return (
            isinstance(statement, ast.Assign | ast.FunctionDef | ast.For | ast.If)
            and statement not in builders.opened
            and statement not in builders.stepping
            and not own.remembers
            and builders.kinds.picks.issuperset(own.nodes)
            and not leaves_early(statement)
            and builders.in_setup.isdisjoint(own_nodes([statement]))
        )

    def _is_filled(self, write: Write) -> bool:
        value = write.value
        if not isinstance(value, Container) or value.born is not write.action:
            return False
        return value.cell in self.inner.sets and bool(self.builders.kinds.computed(value))

    def _closes_over_names(self, function: ast.FunctionDef) -> bool:
        index, kinds = self.builders.index, self.builders.kinds
        spans = index.trace.facts.called_back
        if any(start < f.end < end for f in index.frames_of[function] for start, end in spans):
            return False
        bound = bound_names(self.block.statements)
        return any(
            isinstance(owner := read.write.cell.owner, Scope)
            and owner.frame.node is self.block.builder
            and (kinds.named(read.value, read.site.time) or read.write.cell.name in bound)
            and index.is_inside(read.site.node, function)
            for read in self.inner.reads
        )
