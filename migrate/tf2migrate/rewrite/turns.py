"""What a loop that steps run again makes once for each turn: inputs, and updates that run apart."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from tf2migrate.analysis.graph import Node, Role, nodes_in
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.text import GAP, Lines, View, indented
from tf2migrate.rewrite.model import Hoist, Model, between
from tf2migrate.rewrite.units import Division


def inputs_of_turns(division: Division) -> set[Node]:
    """The placeholders that step code makes. Each is made once, and read where an op uses it."""
    made = (node for node in division.model.inputs if node.role is Role.PLACEHOLDER)
    return {node for node in made if division.work_of(node.site.action)}


def operands_with_inputs(division: Division) -> Iterator[tuple[ast.expr, Node]]:
    """The operands through which ops get such placeholders, each with its op."""
    model, made = division.model, inputs_of_turns(division)
    for node in (node for work in division.works for node in work.nodes) if made else ():
        wanted = made.intersection(node.inputs)
        if not wanted or any(model.is_gone(site.node) for site in node.site.callers()):
            continue
        start, time = node.site.action.start, node.site.time
        reads = between(model.trace.reads, lambda read: read.site.time, start, time)
        given = [(read.site.node, read.value) for read in reads]
        parts = set(ast.iter_child_nodes(node.expression))
        if node.call:
            given += [(a.node, a.value) for a in node.call.arguments if a.node]
            parts = {node.call.source_of("self"), *(a.node for a in node.call.arguments)}  # type: ignore[arg-type]
        for part, value in given:
            found = made.intersection(nodes_in(value, time)) if part in parts else set()
            if found and isinstance(part, ast.expr) and not _is_target(part):
                wanted -= found
                yield part, node
        if wanted:
            raise node.site.refuse(
                "A placeholder that is made in a loop gets here in a way that cannot be rewritten. "
                "Make the placeholders in a loop of their own.",
                "placeholders",
            )


def _is_target(node: ast.expr) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def run_on_demand(model: Model, effect: Node) -> None:
    """Start again with an update that only runs where it is fetched itself, if it can."""
    expression = effect.expression
    alike = {node for node in model.trace.nodes if node.expression is expression and node.is_op}
    if not effect.call or not effect.call.written or not isinstance(expression, ast.expr):
        return
    if any(not alike.isdisjoint((*node.inputs, *node.control)) for node in model.trace.nodes):
        return
    if any(look.how == "shape" and look.value in alike for look in model.trace.inspections):
        return
    if effect.call.needs_own_statement and not _name_of(model.parent(expression)):
        raise Hoist({expression: model.editor(effect.site.frame)})
    if effect.call.needs_own_statement or effect.role is Role.TENSOR:
        model.choices.through_input = True
        model.replan(model.choices.on_demand, expression)


def _name_of(statement: ast.AST | None) -> str | None:
    is_plain = isinstance(statement, ast.Assign) and len(statement.targets) == 1
    return getattr(statement.targets[0], "id", None) if is_plain else None  # type: ignore[union-attr]


def guard_updates(model: Model) -> None:
    guarded = {node.expression: node for node in model.trace.nodes if model.is_on_demand(node)}
    for expression, node in guarded.items():
        editor = model.editor(node.site.frame)
        if node.role is Role.TENSOR:
            editor.wrap(expression, editor.code("support.on_demand(lambda: {})"))
        else:
            _as_function(editor, editor.statement_of(expression))


def _as_function(editor: Editor, statement: ast.stmt) -> None:
    own = editor.statements.get(statement) or (lambda view: editor.unchanged(statement, view))

    def lines(view: View) -> Lines:
        body = own(replace(view, keeps_target=lambda _: False))
        head = [editor.code("@support.on_demand"), f"def {_name_of(statement)}():"]
        return [GAP, *head, *indented(body, editor.indent), GAP]

    editor.rewrite(statement, lines)
