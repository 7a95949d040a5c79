"""Writes a group as a function: its parameters, its body and its results."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field

from tf2migrate.analysis.graph import Node, Role, nodes_in
from tf2migrate.analysis.heap import Cell, Place
from tf2migrate.analysis.syntax import bound_names, own_nodes
from tf2migrate.analysis.trace import Read
from tf2migrate.analysis.values import Instance, options
from tf2migrate.emit.editor import as_identifier, unused
from tf2migrate.emit.text import GAP, Lines, View, indented, is_blank, is_code
from tf2migrate.rewrite.groups import Group, Groups
from tf2migrate.rewrite.names import Names
from tf2migrate.rewrite.sources import extra_inputs
from tf2migrate.rewrite.units import Unit, Work, receiver_name
from tf2migrate.rewrite.wiring import Intake


def _has_branch_without(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.If):
        branches = (statement.body, statement.orelse)
        return any(all(_has_branch_without(s, name) for s in branch) for branch in branches)
    stored = (n for n in ast.walk(statement) if isinstance(getattr(n, "ctx", None), ast.Store))
    is_set = any(name in (getattr(n, "id", None), getattr(n, "attr", None)) for n in stored)
    return not is_set and not isinstance(statement, ast.Raise)


@dataclass
class Parameter:
    """`nodes` are where it is used. One without any is an input that a rule asked for."""

    name: str
    nodes: list[ast.expr] = field(default_factory=list)


def label(node: ast.AST) -> str:
    """A name for what a path leads to: `inputs["query"]` gives `query`."""
    if isinstance(node, ast.Subscript):
        key = node.slice.value if isinstance(node.slice, ast.Constant) else None
        if isinstance(key, str):
            return as_identifier(key, label(node.value))
        return f"{label(node.value)}_{key if isinstance(key, int) else 'item'}"
    return getattr(node, "id", None) or getattr(node, "attr", "value").lstrip("_")


class GroupFunction:
    def __init__(self, group: Group, groups: Groups, names: Names) -> None:
        self.group, self.groups, self.names = group, groups, names
        self.model, self.wiring = groups.model, groups.wiring
        self.frame = group.works[0].frame
        self.editor = self.model.editor(self.frame)
        self.receiver = (
            receiver_name(self.frame) if isinstance(self.frame.receiver, Instance) else ""
        )
        statements = [s for unit in group.units for s in (unit.statement, *unit.borrowed)]
        self.nodes = [node for statement in statements for node in ast.walk(statement)]
        self.mentioned = {node.id for node in self.nodes if isinstance(node, ast.Name)}
        self.overlay: dict[ast.AST, str] = {}
        self._renamed: dict[ast.AST, str] = {}
        self.results: dict[str, Cell] = {}  # By local name; the cell is the first execution's.
        self.parameters: list[Parameter] = []
        self._name_results()
        self._find_parameters()
        self.uses_tape = any(n in groups.tapes.by_step for w in group.works for n in w.nodes)
        self.remembers = not groups.setup_work.remembering.isdisjoint(group.units)
        self.captures: dict[str, list[Read]] = {}  # The host's own names that it reads from setup.
        for work in group.works:
            for read in self.wiring.flows[work].captures:
                cell, node = read.write.cell, read.site.node
                own = cell.owner is work.frame.scope and isinstance(node, ast.Name)
                # Not so after `as name`. A test that narrows a name has not set it.
                setters = read.write.origins() if read.write.joined else [read.write]
                own = own and any(groups.division.header_of(w.action) is not work for w in setters)
                if (
                    own
                    and cell.name != self.receiver
                    and groups.division.is_direct(read.site, work)
                ):
                    self.captures.setdefault(cell.name, []).append(read)
        rebound = {n for unit in group.units for n in groups.setup_work.snapshots[unit]}
        self.snapshots = [n for n in self.captures if n in rebound or n in self.results]

    def local(self, cell: Cell) -> str:
        """What a result is called inside functions."""
        if cell.place is Place.NAME:
            return cell.name
        return self.names.attribute_local(self.group.host, cell.name)

    def _name_results(self) -> None:
        for work in self.group.works:
            for cell in self.wiring.flows[work].results:
                self.results.setdefault(self.local(cell), cell)
        attributes = {c.name: n for n, c in self.results.items() if c.place is Place.ATTRIBUTE}
        for node in self.nodes:
            if isinstance(node, ast.Attribute) and node.attr in attributes:
                if isinstance(node.value, ast.Name) and node.value.id == self.receiver:
                    self.overlay[node] = attributes[node.attr]

    def _find_parameters(self) -> None:
        members = set(self.group.works)
        by_text: dict[str, Parameter] = {}
        for work in sorted(members, key=lambda work: work.time):
            intakes = self.wiring.flows[work].intakes
            for intake in sorted(intakes, key=lambda i: self.editor.extent(i.node)):
                if intake.producer in members and intake.producer.frame is work.frame:
                    continue
                text = ast.unparse(intake.node)
                if text not in by_text:
                    by_text[text] = Parameter(self._parameter_name(intake, by_text))
                by_text[text].nodes.append(intake.node)
            for name in extra_inputs(work):
                by_text.setdefault(f"<{name}>", Parameter(self.editor.local(name)))
        self.parameters = list(by_text.values())

    def _parameter_name(self, intake: Intake, others: dict[str, Parameter]) -> str:
        if isinstance(intake.node, ast.Name):
            return intake.node.id
        if intake.node in self.overlay:
            return self.overlay[intake.node]
        name, given = label(intake.node), {other.name for other in others.values()}
        reads = [read for work in self.group.works for read in work.reads]
        uses = (
            [r for r in reads if ast.unparse(r.site.node) == ast.unparse(intake.node)]
            if name in self.results
            else []
        )
        rebound = [
            w.time
            for work in self.group.works
            for w in work.writes
            if w.cell is self.results.get(name)
        ]
        first_is_param = not any(
            isinstance(r.site.node, ast.Name)
            and r.site.node.id == name
            and r.site.time < min(rebound, default=0)
            for r in reads
        )
        # `query = project(inputs["query"])` can use one name for both.
        if uses and rebound and first_is_param and len(self.group.units[0].works) == 1:
            if uses[-1].site.time < min(rebound):
                return unused(name, given)
        return unused(name, {*self.mentioned, *self.results, *given})

    def argument_key(
        self, parameter: Parameter, works: list[Work]
    ) -> Intake | tuple[Work, str] | None:
        """Under which key a demand has the source of a parameter."""
        for work in works:
            for intake in self.wiring.flows[work].intakes:
                if intake.node in parameter.nodes:
                    return intake
            for name in extra_inputs(work) if not parameter.nodes else ():
                if self.editor.local(name) == parameter.name:
                    return work, name
        return None

    def inner_names(self) -> set[str]:
        """The names that comprehensions and lambdas in the group bind for themselves."""
        bound = {node.arg for node in self.nodes if isinstance(node, ast.arg)}
        for generator in (node for node in self.nodes if isinstance(node, ast.comprehension)):
            bound |= bound_names([generator.target])
        return bound

    def free_names(self) -> set[str]:
        """The names that the group reads from around it."""
        replaced = {n for p in self.parameters for node in p.nodes for n in ast.walk(node)}
        names = {
            node.id
            for node in self.nodes
            if isinstance(node, ast.Name) and node not in replaced and not self.model.is_gone(node)
        }
        return names - set(self.results) - self.inner_names()

    def returned(self) -> list[str]:
        return [name for name in self.results if name in self.group.used_results]

    def holds_op(self, name: str) -> bool:
        values = [
            option
            for work in self.group.works
            for cell, write in self.wiring.flows[work].results.items()
            if self.local(cell) == name
            for option in options(write.value)
        ]
        ops = [value for value in values if isinstance(value, Node) and value.role is Role.OP]
        return bool(ops) and len(ops) == sum(isinstance(value, Node) for value in values)

    def suggest_name(self) -> str:
        writes = [w for work in self.group.works[-1:] for _, w in self.wiring.outputs(work)]
        holding = [write for write in writes if self.model.carried(write.value)] or writes
        latest = sorted(holding, key=lambda write: write.time)[-1:]
        shown = self.returned() or [write.cell.name for write in latest]
        if not shown:
            calls = [node.call for work in self.group.works for node in work.nodes if node.call]
            return (calls[-1].suggested_action if calls else "") or "extend_graph"
        if all(map(self.holds_op, shown)):
            return "run_" + shown[-1].strip("_")
        chosen = shown if len("".join(shown)) < 24 and len(shown) == 2 else shown[-1:]
        return "compute_" + "_and_".join(name.strip("_") or "last" for name in chosen)

    def body(self, arguments: dict[str, str] | None = None) -> Lines:
        """The group's statements. `arguments` gives other text for parameters, when inlining."""
        overlay = dict(self.overlay)
        for parameter in self.parameters:
            text = (arguments or {}).get(parameter.name, parameter.name)
            overlay.update(dict.fromkeys(parameter.nodes, text))
        for node in self.model.fed_operands.intersection(overlay):  # An overlay hides wrappers.
            overlay[node] = self.editor.code("support.fed(") + f"{overlay[node]})"
        lines = self._declarations()
        for name, reads in self.captures.items() if self.group.is_method else ():
            saved = f"{self.receiver}.{self.names.saved(self, name)}"
            if name in self.results:
                lines.append(f"{name} = {saved}")
            else:
                self._renamed.update({read.site.node: saved for read in reads})
        for node in (*overlay, *self._renamed):
            self.editor.touch(node)
        for unit in self.group.units:
            lines += self._unit_lines(unit, overlay, arguments or {})
        while lines and is_blank(lines[0]):
            del lines[0]
        return lines

    def shared_names(self) -> list[str]:
        """The host's names that the group assigns in place, for other functions to read."""
        shared = {
            cell.name: None
            for work in self.group.works
            for cell in self.wiring.flows[work].ambient
            if cell.owner is work.frame.scope
        }
        return list(shared)

    def _declarations(self) -> Lines:
        host, assigned = self.group.host, bound_names(self.nodes)
        declared: dict[str, list[str]] = {"global": [], "nonlocal": []}
        declared["global" if isinstance(host, ast.Module) else "nonlocal"] = self.shared_names()
        for node in own_nodes(host.body if isinstance(host, ast.FunctionDef) else []):
            if isinstance(node, ast.Global | ast.Nonlocal):
                names = declared["global" if isinstance(node, ast.Global) else "nonlocal"]
                names += [name for name in node.names if name in assigned and name not in names]
        return [f"{word} {', '.join(names)}" for word, names in declared.items() if names]

    def _unit_lines(self, unit: Unit, overlay: dict[ast.AST, str], inputs: dict[str, str]) -> Lines:
        for leaf in unit.leaves:
            self.editor.touch(leaf)  # An untouched `if` would be copied whole, its setup too.
        shown = {outer for leaf in unit.leaves for outer in self.model.ancestry(leaf)}

        def hidden(statement: ast.stmt) -> bool:
            inside = any(outer in unit.leaves for outer in self.model.ancestry(statement))
            return not inside and statement not in shown and statement not in unit.borrowed

        view = View(
            overlay,
            hidden,
            self._keeps_target,
            {p.name: inputs[p.name] for p in self.parameters if not p.nodes and p.name in inputs},
            renamed=self._renamed,
            gives_none=self._is_listed_training,
        )
        lines = [line for s in unit.borrowed for line in self.editor.statement(s, view)]
        if isinstance(unit.statement, ast.If):
            unsure = {
                self.local(cell): None
                for work in unit.works
                for cell, write in self.wiring.flows[work].results.items()
                if not write.on_every_path or self._is_skipped(unit, cell)
                if not self._has_value_before(unit, self.local(cell))
            }
            lines += [f"{name} = None" for name in unsure if name in self.group.used_results]
        moved = self.editor.block([unit.statement], view)
        return lines + moved

    def _is_skipped(self, unit: Unit, cell: Cell) -> bool:
        """Whether a result may stay unassigned, also once the user passes other arguments."""
        is_assigned = all(self._assigns(work, self.local(cell)) for work in unit.works)
        return not is_assigned or _has_branch_without(unit.statement, cell.name)

    def _assigns(self, work: Work, name: str) -> bool:
        return name in map(self.local, self.wiring.flows[work].results)

    def _has_value_before(self, unit: Unit, name: str) -> bool:
        earlier = self.group.units[: self.group.units.index(unit)]
        given = name in self.captures or name in self.signature()
        return given or any(self._assigns(work, name) for other in earlier for work in other.works)

    def _keeps_target(self, statement: ast.Assign) -> bool:
        """The name of an op is dropped, unless per-step code still uses it."""
        writes = [
            w for work in self.group.works for w in work.writes if w.target in statement.targets
        ]
        if not writes or not all(
            isinstance(w.value, Node) and w.value.role is Role.OP for w in writes
        ):
            return True
        if any(self.model.is_on_demand(node) for w in writes for node in nodes_in(w.value)):
            return True  # Setup fetches it by this name.
        ambient = {cell for work in self.group.works for cell in self.wiring.flows[work].ambient}
        return any(
            (self.groups.division.work_of(read.site.action) or write.cell in ambient)
            and not self.model.is_gone(read.site.node)
            for write in writes
            for read in self.model.readers[write]
        )

    def _is_listed_training(self, statement: ast.Assign) -> bool:
        """A fetched op was None, but `apply_gradients` may return a count."""
        works = self.groups.division.works
        ops = {
            node
            for work in self.group.works
            for node in work.nodes
            if node.expression is statement.value and node.info.get("trains")
        }
        return any(
            write.cell.place is Place.CONTENT and not ops.isdisjoint(nodes_in(write.value))
            for work in (works if ops and not any(map(self.model.is_on_demand, ops)) else ())
            for write in work.writes
        )

    def signature(self) -> list[str]:
        tape = [self.editor.local("tape")] if self.uses_tape else []
        return tape + [parameter.name for parameter in self.parameters]

    def definition(self) -> Lines:
        group, editor = self.group, self.editor
        given = [self.receiver] if group.is_method else []
        given += self.signature()
        given += [] if group.is_method else [f"{name}={name}" for name in self.snapshots]
        lines = [editor.code("@support.keeps_state")] if self.remembers else []
        lines += editor.bracketed(f"def {group.name}(", given, "):")
        body = with_return(self.body(), self.returned())
        return [GAP, *lines, *indented(body, editor.indent), GAP]


def with_return(body: Lines, returned: list[str]) -> Lines:
    """`body` and a return of `returned`, merged with the last assignment where that is all."""
    if not returned:
        return body if any(map(is_code, body)) else [*body, "pass"]
    text = ", ".join(returned)
    starts = [i for i, line in enumerate(body) if re.match(r"[^\s#)\]}\ufdd1]", line)]
    if starts and (match := re.match(rf"{re.escape(text)} *= *(?!=)", body[starts[-1]])):
        rest = body[starts[-1]][match.end() :]
        if not re.match(r"[\w.]+ *=(?!=)", rest) and len(returned) == 1:
            return [*body[: starts[-1]], f"return {rest}", *body[starts[-1] + 1 :]]
    return [*body, f"return {text}"]
