"""Remembers the values that TF1 read while building, and that change before a step is traced."""

from __future__ import annotations

import ast
from dataclasses import replace

from tf2migrate.analysis.graph import Node
from tf2migrate.analysis.heap import Cell, Place, Write
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Read
from tf2migrate.analysis.values import (
    CHANGED_INSIDE,
    Choice,
    Const,
    Container,
    Entries,
    Items,
    Value,
    content_cells,
    is_data,
    options,
    within,
)
from tf2migrate.plan.index import cells_behind
from tf2migrate.plan.lower.flow import Reads, gives_what_it_reads
from tf2migrate.plan.lower.obstacles import Obstacle
from tf2migrate.plan.lower.repeatable import ONCE, Repeatable, keep
from tf2migrate.plan.plan import Execution
from tf2migrate.plan.tree import is_target, last_name

_READERS = "all any astype copy count dot get index items keys max mean min sum tolist values"


class Captures:
    def __init__(self, study: Repeatable, run: Execution, horizon: int) -> None:
        """No step is traced after `horizon`."""
        self.study, self.run, self.horizon = study, run, horizon
        self.flow, self.kinds, self.index = study.flow, study.kinds, study.index

    def add(self) -> None:
        study, run = self.study, self.run
        for read in filter(_takes_all_attributes, run.reads):
            is_changed = self._later(read.write.cell, read) and study.lasts(read.write.cell, run)
            if is_changed and not study.is_remembered(read.site, run):
                study.once[read.site.node] = f"copy.copy({ONCE.format('copy.copy({})')})"
        outer = self._lasting_reads()
        for node in outer:
            self._capture(node, outer)
        results = {slot.key for slot in study.block.results}
        for slot, read in run.given.items():
            slot.changes |= bool(self._rebinding(read))
            is_start = slot.holds_names or slot.key in results
            is_plain = not self.kinds.named(read.value, read.site.time)
            if is_start and is_plain and self._changed_content(read):
                message = "starts from an array or a list that is changed later"
                study.obstacles.append(Obstacle(study.block, message, is_in_operand=True))
            holders = any(isinstance(option, Container) for option in options(read.value))
            if holders and (not is_plain or self.kinds.named(read.value)):
                is_sure = self._is_surely_named(read.value, read.site.time)
                slot.is_copied |= not is_sure and bool(self._changed_content(read))

    def _is_surely_named(self, value: Value, time: int, depth: int = 3) -> bool:
        """On every path. Only then does `build` copy it by itself."""
        if isinstance(value, Choice):
            return all(self._is_surely_named(option, time, depth) for option in value.options)
        if not isinstance(value, Container):
            return isinstance(value, Node) and bool(self.kinds.named(value))
        content = value.content(time)
        entries = content.known if isinstance(content, Entries) else ()
        sure = content.known if isinstance(content, Items) else ()
        items = (*sure, *(entry.value for entry in entries if entry.certain))
        return any(self._is_surely_named(item, time, depth - 1) for item in items if depth)

    def _later(self, cell: Cell, read: Read) -> list[Write]:
        if not cell.history or cell.history[-1][0] <= read.site.time:
            return []
        return [w for w in cell.writes_between(read.site.time, self.horizon) if w.target]

    def _rebinding(self, read: Read) -> list[Write]:
        return [write for cell in cells_behind(read) for write in self._later(cell, read)]

    def _changed_content(self, read: Read) -> list[Write]:
        held = within(read.value, read.site.time)
        cells = {cell: None for part in held for cell in content_cells(part)}
        return [write for cell in cells for write in self._later(cell, read)]

    def _lasting_reads(self) -> Reads:
        """Those of state from outside, and of the objects that only the first trace makes."""
        study, run = self.study, self.run
        found = {node: [*reads] for node, reads in self.flow.outer[run].items()}
        for read in filter(gives_what_it_reads, run.reads if study.once or study.guarded else ()):
            cell = read.write.cell
            cells = content_cells(read.value) if cell.place is Place.NAME else [cell]
            births = filter(None, (self.flow.births.of(own, run) for own in cells))
            if any(study.is_made_once(b, run) for b in births) and not self.kinds.named(read.value):
                found.setdefault(read.site.node, []).append(read)
        return found

    def _capture(self, node: ast.AST, outer: Reads) -> None:
        study, reads, parent = self.study, outer[node], self.index.parent(node)
        site = reads[0].site
        is_kept = study.once.get(node) == ONCE and is_path(node)  # Which object, not its content.
        around = replace(site, node=parent) if is_kept and parent else site
        if study.is_remembered(around, self.run) or is_target(node):
            return
        if any(
            r.write in self.run.writes and self.flow.has_tensors(r.value, None, self.run)
            for r in reads
        ):
            return  # Each trace sets it anew.
        is_whole = not self._goes_on(node, outer) and not (
            _is_item(parent, node) and is_target(parent)
        )
        changed = [write for read in reads if is_whole for write in self._changed_content(read)]
        if any(write in self.run.writes for write in changed) and not self._only_looks(parent):
            study.obstruct("hands on a list or array that it changes", site)
        elif changed:
            self._copy(node, reads[0], changed)
        elif not any(node in slot.places for slot in self.run.given):
            if any(
                not _keeps_item(read, write) for read in reads for write in self._rebinding(read)
            ):
                while node not in self.flow.looked_up and (longer := self._goes_on(node, outer)):
                    node = longer
                study.once.setdefault(node, ONCE)

    def _copy(self, node: ast.AST, read: Read, changed: list[Write]) -> None:
        own = options(read.value)
        is_nested = any(w.cell.owner not in own or w.value is CHANGED_INSIDE for w in changed)
        is_nested &= not all(getattr(option, "array", False) for option in own)
        copy = "deepcopy" if is_nested and is_data(read.value) else "copy"
        parent = self.index.parent(node)
        is_item = parent and _is_item(parent, node) and parent not in self.study.stepping
        kept = parent if parent and is_item else node
        keep(self.study.once, kept, ONCE.format(f"copy.{copy}({{}})"))

    def _goes_on(self, node: ast.AST, outer: Reads) -> ast.AST | None:
        """The longer path that `node` is the start of."""
        parent = self.index.parent(node)
        return parent if parent in outer and getattr(parent, "value", None) is node else None

    def _only_looks(self, user: ast.AST | None) -> bool:
        """Whether an expression uses its operand's content without keeping or changing it."""
        user = self.index.parent(user) if isinstance(user, ast.keyword) else user
        if isinstance(user, ast.Attribute):
            return user.attr in _READERS.split()
        if isinstance(user, ast.Call):
            return not any(frame.caller and frame.caller.node is user for frame in self.run.frames)
        return not isinstance(user, ast.Assign | ast.Return | ast.Tuple | ast.List | ast.Dict)


def _is_item(parent: ast.AST | None, node: ast.AST) -> bool:
    return isinstance(parent, ast.Subscript) and parent.value is node


def _takes_all_attributes(read: Read) -> bool:
    """Whether an attribute is read as part of its object's copy or dict."""
    node = read.site.node
    if read.write.cell.place is not Place.ATTRIBUTE:
        return False
    name = last_name(getattr(node, "func", node))
    return name != read.write.cell.name and name in ("__dict__", "copy", "deepcopy", "vars")


def _keeps_item(read: Read, later: Write) -> bool:
    """Whether a change to a dict leaves the item that was looked up by a constant as it was."""
    key = read.site.node.slice if isinstance(read.site.node, ast.Subscript) else None
    if not isinstance(key, ast.Constant) or not isinstance(later.value, Entries):
        return False
    entries = later.value.known
    return all(isinstance(entry.key, Const) and entry.certain for entry in entries) and any(
        entry.key == Const(key.value) and entry.value is read.value for entry in entries
    )
