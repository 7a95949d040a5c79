"""The trace of a program, indexed by the questions that planning asks of it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Sequence

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.trace import Action, Frame, Read, Site, Trace, between
from tf2migrate.analysis.values import Scope, Unknown, sharers
from tf2migrate.plan.tree import Tree
from tf2migrate.source.parsing import children


def cells_behind(read: Read) -> list[Cell]:
    """A name that `import *` has brought shares its write, but is rebound in its own module."""
    cell, node, module = read.write.cell, read.site.node, read.site.frame.scope.module()
    if isinstance(cell.owner, Unknown) and cell.owner.pool:  # Later changes only went to its pools.
        pools = (one for one in sharers(cell.owner) if isinstance(one, Unknown) and one.pool)
        return [cell, *filter(None, ((one.cells or {}).get(cell.name) for one in pools))]
    is_global = isinstance(cell.owner, Scope) and not cell.owner.parent
    own = module.cells.get(node.id) if is_global and isinstance(node, ast.Name) else None
    return [cell, own] if own and own is not cell else [cell]


def site_of(write: Write) -> Site:
    action = write.action
    return Site(write.target or action.statement, action.frame, action, write.time)


class Index(Tree):
    def __init__(self, trace: Trace) -> None:
        super().__init__({})
        for source in trace.sources.values():
            self.parents |= source.parents
        self.trace = trace
        self.gone: set[ast.AST] = set()  # What the output will not contain.
        self.spelt_out: set[ast.AST] = set()  # Reads of local names for modules that are gone.
        self._around: dict[tuple[ast.AST, ast.AST], list[ast.AST]] = {}
        self.actions_of: dict[ast.stmt, list[Action]] = defaultdict(list)
        for action in trace.actions:
            self.actions_of[action.statement].append(action)
        self.frames_of: dict[ast.AST, list[Frame]] = defaultdict(list)
        for frame in trace.frames:
            self.frames_of[frame.node].append(frame)
        self.side_effects = set(trace.side_effects)
        self._callers = {frame.caller.node for frame in trace.frames if frame.caller}
        self.calls_at: dict[ast.AST, list[Call]] = defaultdict(list)
        for call in trace.calls:
            self.calls_at[call.site.node].append(call)
        self.readers: dict[Write, list[Read]] = defaultdict(list)
        for read in trace.reads:
            for origin in read.write.origins() if read.write.joined else (read.write,):
                self.readers[origin].append(read)

    def within_function(self, site: Site) -> list[ast.AST]:
        """A site's node and those around it, as far as they belong to its own function."""
        key = site.node, site.frame.node
        if key not in self._around:
            self._around[key] = list(self.ancestry(*key))
        return self._around[key]

    def discard(self, node: ast.AST | None) -> None:
        waiting = [node] if node and node not in self.gone else []
        for gone in waiting:
            waiting += children(gone)
        self.gone.update(waiting)

    def is_gone(self, node: ast.AST) -> bool:
        return node in self.gone

    def is_dropped(self, site: Site) -> bool:
        """Whether it is gone, or a call that led to it is."""
        return any(outer.node in self.gone for outer in site.callers())

    def has_run(self, statement: ast.stmt) -> bool:
        return bool(self.actions_of.get(statement))

    def has_call(self, node: ast.AST) -> bool:
        """Also that of a property."""
        return any(isinstance(part, ast.Call) or part in self._callers for part in ast.walk(node))

    def is_called_back(self, frame: Frame) -> bool:
        """Whether a library calls this function, rather than the program's own code."""
        if not frame.caller:
            return False
        if between(self.trace.runs, lambda run: run.site.time, frame.caller.time, frame.end):
            return False  # Like the `main` of `app.run`, it is the program's own setup.
        calls = self.calls_at.get(frame.caller.node, ())
        return any(c.site.action is frame.caller.action and c.site.time < frame.end for c in calls)

    def reads(self, start: int, end: int) -> Sequence[Read]:
        return between(self.trace.reads, lambda read: read.site.time, start, end)

    def writes(self, start: int, end: int) -> Sequence[Write]:
        return between(self.trace.writes, lambda write: write.time, start, end)
