"""Writes the stand-ins: what follows a group's definition in setup."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tf2migrate.analysis.heap import Place
from tf2migrate.analysis.trace import Action, Read
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.text import Lines, View
from tf2migrate.rewrite.functions import GroupFunction
from tf2migrate.rewrite.groups import Group
from tf2migrate.rewrite.names import Names
from tf2migrate.rewrite.standins import StandIns


class SetupLines:
    def __init__(self, standins: StandIns) -> None:
        self.standins, self.functions = standins, standins.functions
        self.model, self.wiring = standins.model, standins.wiring
        self._saved_at_once: set[tuple[GroupFunction, str]] = set()

    def save_at_once(self, names: Names) -> None:
        """Write `self.table = ...` for `table = ...`, where only the steps use the local."""
        for (function, name), attribute in names.to_save.items():
            writes = {read.write for read in function.captures[name]}
            targets = {write.target for write in writes}
            target = targets.pop()
            statement = self.model.parent(target) if target else None
            reads = [read for write in writes for read in self.model.readers[write]]
            in_steps = all(
                self._is_saved_read(read) or not self.standins.is_live(read) for read in reads
            )
            host = ast.walk(function.group.host)
            mentions = {n for n in host if isinstance(n, ast.Name) and n.id == name} - {target}
            in_steps = in_steps and mentions <= {read.site.node for read in reads}
            if target and isinstance(statement, ast.Assign) and in_steps and not targets:
                if self.standins.kept.isdisjoint(writes) and len(statement.targets) == 1:
                    function.editor.replace(target, f"{function.receiver}.{attribute}")
                    self._saved_at_once.add((function, name))

    def is_saved(self, function: GroupFunction, name: str) -> bool:
        return (function, name) in self._saved_at_once

    def _is_saved_read(self, read: Read) -> bool:
        work = self.standins.division.work_of(read.site.action)
        function = self.functions[self.standins.groups.of[work.unit]] if work else None
        own = function.captures.get(read.write.cell.name, []) if function else []
        return read in own and not read.write.joined

    def target(self, function: GroupFunction, name: str) -> str:
        cell = function.results[name]
        return cell.name if cell.place is Place.NAME else f"{function.receiver}.{cell.name}"

    def lines(self, group: Group) -> Lines:
        """The setup code that follows a group's definition."""
        function = self.functions[group]
        editor, lines = function.editor, []
        for (owner, name), attribute in function.names.to_save.items():
            if owner is function and (owner, name) not in self._saved_at_once:
                lines.append(f"{function.receiver}.{attribute} = {name}")
        shared = self._unbound(function)
        if group.built:
            lines += self._build(function)
        elif shared:
            lines.append(" = ".join([*shared, "None"]))
        blank = [
            self.target(function, name)
            for name in function.results
            if (group, name)
            in self.standins.wanted - self.standins.traced - self.standins.anchors.keys()
        ]
        for name in function.results:
            if (
                self.standins.holds_object((group, name))
                and (group, name) not in self.standins.traced
            ):
                lines.append(f"{self.target(function, name)} = " + editor.code("support.Output()"))
        if pinned := sorted(self.standins.pinned[group]):
            arguments = [function.receiver, *map(editor.string, pinned)]
            lines += editor.bracketed(editor.code("support.pin("), arguments)
        if shared and group.built:
            lines.insert(0, " = ".join([*shared, "None"]))
        if blank:
            lines.append(" = ".join([*blank, "None"]) + editor.code("  # Computed in the steps."))
        return lines

    def _unbound(self, function: GroupFunction) -> list[str]:
        """The names that `nonlocal` needs in the host, and that no earlier group has set."""
        first, division = function.group.works[0], self.standins.division
        names = function.shared_names() if first.frame.function else []
        earlier = {name: first.frame.scope.cell(name).at(first.time) for name in names}
        return [
            name
            for name, write in earlier.items()
            if not (write and write.on_every_path and division.writers(write))
        ]

    def _build(self, function: GroupFunction) -> Lines:
        group, editor = function.group, function.editor
        arguments = [f"{function.receiver}.{group.name}" if group.is_method else group.name]
        arguments += [editor.code("support.BuildTape()")] if function.uses_tape else []
        for parameter in function.parameters:
            setup = View(is_setup=True)
            arguments.append(editor.render(parameter.nodes[0], setup) if parameter.nodes else "0.0")
        names, blank = function.returned(), editor.throwaway
        targets = [
            self.target(function, n) if (group, n) in self.standins.traced else blank for n in names
        ]
        left = f"{', '.join(targets)} = " if set(targets) - {blank} else ""
        lines = editor.bracketed(left + editor.code("support.build("), arguments)
        for name, target in zip(names, targets, strict=True):
            if target != blank and self._is_fed_key(group, function, name):
                lines.append(f"{target} = " + editor.code("support.inputs_like(") + f"{target})")
        return lines

    def _is_fed_key(self, group: Group, function: GroupFunction, name: str) -> bool:
        return self.model.choices.through_input and any(
            not self.model.fed.isdisjoint(self.model.carried(write.value))
            for work in group.works
            for cell, write in self.wiring.flows[work].results.items()
            if function.local(cell) == name and write.action.frame is work.frame
        )

    def anchor_lines(self) -> Iterable[tuple[Action, str]]:
        """The assignments that put functions in tensors' places, and what each must follow."""
        for (group, name), anchor in self.standins.anchors.items():
            function, editor = self.functions[group], self.functions[group].editor
            own = (a for w in group.units[-1].works for a in w.action.chain())
            made = next(
                a for a in own if a.statement is group.place and a.frame is anchor.place.frame
            )
            target = self.target(function, name)
            text = anchor.prefix + anchor.function.name if anchor.function else target
            places = [made, anchor.place]

            def position(action: Action, editor: Editor = editor) -> tuple[int, int]:
                start, end = editor.extent(action.statement)
                return end, -start

            if target != text:
                yield max(places, key=position), f"{target} = {text}"
            for other, (prefix, place) in anchor.attached.items():
                last = max(*places, place, key=position)
                yield last, f"{target}.{other.name} = {prefix}{other.name}"
