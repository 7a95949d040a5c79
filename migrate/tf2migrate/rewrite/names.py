"""Names for new functions and attributes that collide with nothing in the program."""

from __future__ import annotations

import ast
import builtins
from typing import TYPE_CHECKING

from tf2migrate.analysis.graph import Node, Role
from tf2migrate.analysis.trace import Read
from tf2migrate.analysis.values import Instance
from tf2migrate.emit.editor import as_identifier, identifiers, unused
from tf2migrate.rewrite.units import Division

if TYPE_CHECKING:
    from tf2migrate.rewrite.functions import GroupFunction


class Names:
    def __init__(self, division: Division) -> None:
        self.model = model = division.model
        vanishing = {
            write.target
            for work in division.works
            for write in work.writes
            if isinstance(write.value, Node)
            and write.value.role is Role.OP
            and all(model.is_gone(read.site.node) for read in model.readers[write])
        }
        self.variables: set[str] = set(dir(builtins))
        self.attributes: set[str] = set()
        for editor in model.editors.values():
            for name, node in identifiers(editor.parents):
                if node in vanishing or model.is_gone(node):
                    continue
                (self.attributes if editor.is_member(node) else self.variables).add(name)
        self._taken: dict[ast.AST, set[str]] = {}
        self._locals: dict[tuple[ast.AST, str], str] = {}
        self._saved: dict[tuple[ast.AST, str, frozenset[ast.AST | None]], str] = {}
        self.to_save: dict[tuple[GroupFunction, str], str] = {}

    def function(self, *wanted: str, is_method: bool = False) -> str:
        """The first of `wanted` that is free, or else a numbered form."""
        taken = self.attributes if is_method else self.variables
        name = next((name for name in wanted if name not in taken), unused(wanted[0], taken))
        taken.add(name)
        for editor in () if is_method else self.model.editors.values():
            editor.variables.add(name)
        return name

    def attribute_local(self, host: ast.AST, attribute: str) -> str:
        """The local that stands for `self.attribute` in the functions cut from `host`."""
        if (host, attribute) not in self._locals:
            if host not in self._taken:
                named = (n for n in ast.walk(host) if isinstance(n, ast.Name | ast.arg))
                self._taken[host] = {n.id if isinstance(n, ast.Name) else n.arg for n in named}
            editor = self.model.editor(self.model.frames_of[host][0])
            taken = self._taken[host]
            taken.update(editor.support.values())
            name = as_identifier(attribute.lstrip("_") or "value")
            self._locals[host, attribute] = unused(f"own_{name}" if name in taken else name, taken)
            taken.add(self._locals[host, attribute])
            editor.attribute_locals.add(self._locals[host, attribute])
        return self._locals[host, attribute]

    def saved(self, function: GroupFunction, name: str) -> str:
        """The attribute through which a method gets a local of the method that it was cut from."""
        reads = function.captures[name]
        key = (function.group.host, name, frozenset(read.write.target for read in reads))
        if key not in self._saved:
            kept = [self._kept_as(read.site.frame.receiver, read) for read in reads]
            if common := [attribute for attribute in kept[0] if all(attribute in k for k in kept)]:
                self._saved[key] = name if name in common else common[0]
            else:
                self._saved[key] = self.function(name, f"_{name}", is_method=True)
                self.to_save[function, name] = self._saved[key]
        elif function.group.built and self._is_saved_later(function, self._saved[key]):
            self.to_save[function, name] = self._saved[key]
        return self._saved[key]

    def _is_saved_later(self, function: GroupFunction, attribute: str) -> bool:
        """Whether a function's first trace would come before the attribute is set."""
        savers = [saver for (saver, _), saved in self.to_save.items() if saved == attribute]
        time = function.group.works[0].time
        return bool(savers) and all(saver.group.works[0].time > time for saver in savers)

    @staticmethod
    def _kept_as(receiver: object, read: Read) -> list[str]:
        """The attributes that already hold what was read, and always will."""
        cells = receiver.cells.items() if isinstance(receiver, Instance) else ()
        return [
            name
            for name, cell in cells
            if (write := cell.at(read.site.time))
            and write.value is read.value
            and write.action.frame is read.site.frame
            and not cell.writes_between(read.site.time, float("inf"))
        ]
