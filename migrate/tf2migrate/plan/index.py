"""The trace of a program, indexed by the questions that planning asks of it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.syntax import blocks
from tf2migrate.analysis.trace import Action, Frame, Read, Site, Trace, between
from tf2migrate.analysis.values import Scope
from tf2migrate.source.parsing import children


def cells_behind(read: Read) -> list[Cell]:
    """A name that `import *` has brought shares its write, but is rebound in its own module."""
    cell, node, module = read.write.cell, read.site.node, read.site.frame.scope.module()
    is_global = isinstance(cell.owner, Scope) and not cell.owner.parent
    own = module.cells.get(node.id) if is_global and isinstance(node, ast.Name) else None
    return [cell, own] if own and own is not cell else [cell]


def site_of(write: Write) -> Site:
    action = write.action
    return Site(write.target or action.statement, action.frame, action, write.time)


class Index:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.gone: set[ast.AST] = set()  # What the output will not contain.
        self.spelt_out: set[ast.AST] = set()  # Reads of local names for modules that are gone.
        self._parents: dict[ast.AST, ast.AST] = {}
        self._around: dict[tuple[ast.AST, ast.AST], list[ast.AST]] = {}
        for source in trace.sources.values():
            self._parents |= source.parents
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

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def ancestry(self, node: ast.AST | None) -> Iterator[ast.AST]:
        while node:
            yield node
            node = self._parents.get(node)

    def within_function(self, site: Site) -> list[ast.AST]:
        """A site's node and those around it, as far as they belong to its own function."""
        key = site.node, site.frame.node
        if key not in self._around:
            self._around[key] = [*takewhile(lambda n: n is not key[1], self.ancestry(site.node))]
        return self._around[key]

    def siblings(self, statement: ast.stmt) -> list[ast.stmt]:
        return next(block for block in blocks(self._parents[statement]) if statement in block)

    def is_inside(self, node: ast.AST, outer: ast.AST | None) -> bool:
        return any(found is outer for found in self.ancestry(node))

    def discard(self, node: ast.AST | None) -> None:
        waiting = [node] if node and node not in self.gone else []
        for gone in waiting:
            waiting += children(gone)
        self.gone.update(waiting)

    def is_gone(self, node: ast.AST) -> bool:
        return node in self.gone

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
