"""Gives subexpressions statements of their own, so that each statement is setup or step code."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise, takewhile

from tf2migrate.analysis.graph import Role, Trait
from tf2migrate.analysis.syntax import COMPREHENSIONS, blocks
from tf2migrate.analysis.trace import Refusal, Site
from tf2migrate.emit.editor import Editor, as_identifier
from tf2migrate.emit.text import Lines, View, indented
from tf2migrate.rewrite.acting_parts import dropped_but_acting
from tf2migrate.rewrite.model import Hoist, Model, Reword
from tf2migrate.rewrite.overtaking import acts, with_overtaken
from tf2migrate.rewrite.units import Division, Work

_DISPLAYS = (ast.List, ast.Tuple, ast.Dict)
_OPAQUE = (*COMPREHENSIONS, ast.Lambda, ast.IfExp, ast.BoolOp)


def separate_mixed_statements(division: Division) -> None:
    """Raise `Hoist` if a host's statement mixes setup with graph code."""
    model, trace = division.model, division.trace
    graph = _HostExpressions(division, (n.site for n in trace.nodes if model.computes(n)))
    fixed = [run.site for run in trace.runs]
    fixed += [
        f.caller for f in trace.frames if f.function and f.caller and f.node in division.hosts
    ]
    fixed += [node.site for node in model.inputs]
    movable = [call.site for call in trace.calls if call.belongs_to_setup]
    anchors, setup = _HostExpressions(division, fixed), _HostExpressions(division, fixed + movable)
    grouping = {node.expression for node in trace.nodes if node.has(Trait.GROUPING)}
    outer_setup = set(anchors.roots) | {site.node for site in movable} | grouping
    wanted: dict[ast.expr, Editor] = {}
    for statement, editor in graph.statements.items():
        if model.is_gone(statement) or _in_replayed_loop(division, statement):
            continue
        header = [c for c in _header(statement) if c in graph.containing]
        stays = isinstance(statement, ast.Return) or division.is_transparent(statement)
        stays |= any(node in outer_setup for node in header)
        stays |= statement in anchors.statements and not any(n in graph.roots for n in header)
        for expression in header:
            found = _split(expression, graph, setup, stays, outer_setup)
            found = (_around_bound_names(node, model, anchors) for node in found)
            wanted.update(dict.fromkeys(found, editor))
    for call in trace.calls:
        node = call.site.node
        parent = model.parent(node)
        whole = isinstance(parent, ast.Assign | ast.Expr)
        if call.needs_own_statement and not whole and isinstance(node, ast.expr):
            if not any(model.is_inside(node, outer) for outer in wanted):
                wanted[node] = model.editor(call.site.frame)
        for argument in filter(None, map(call.source_of, call.whole_arguments)):
            if argument in graph.containing and call.site.frame.node in division.hosts:
                inside = takewhile(lambda n: not isinstance(n, ast.stmt), model.ancestry(argument))
                if not call.needs_own_statement and _is_conditional(argument, list(inside)[1:]):
                    continue
                if not any(model.is_inside(argument, outer) for outer in wanted):
                    wanted[argument] = model.editor(call.site.frame)
        if call.lifts_arguments and isinstance(node, ast.Call) and not model.is_gone(node):
            made = {
                s.node
                for n in trace.nodes
                if n.site.time < call.site.time
                for s in n.site.callers()
            }
            items = [
                item for given in _children(node)[1:] for item in getattr(given, "elts", [given])
            ]
            for item in items:
                if not made.isdisjoint(ast.walk(item)):
                    wanted = {n: e for n, e in wanted.items() if not model.is_inside(n, item)}
                    wanted[item] = model.editor(call.site.frame)
    wanted.update(dropped_but_acting(model))
    if wanted:
        raise Hoist(wanted)


def _around_bound_names(node: ast.expr, model: Model, anchors: _HostExpressions) -> ast.expr:
    """What needs a comprehension's names can only move with it, and with the setup inside it."""
    around = list(takewhile(lambda outer: isinstance(outer, ast.expr), model.ancestry(node)))
    for outer in reversed(around[1:]):
        if isinstance(outer, COMPREHENSIONS) and outer not in anchors.containing:
            if _is_conditional(node, [outer]):
                return outer
    return node


def _in_replayed_loop(division: Division, statement: ast.stmt) -> bool:
    for node in division.model.ancestry(statement):
        if isinstance(node, ast.FunctionDef):
            break
        if isinstance(node, ast.For | ast.While) and not division.is_transparent(node):
            return True
    return False


class _HostExpressions:
    """For some sites, the expressions in hosts through which they were reached."""

    def __init__(self, division: Division, sites: Iterable[Site]) -> None:
        model = division.model
        self.roots: set[ast.AST] = set()
        self.containing: set[ast.AST] = set()
        self.statements: dict[ast.stmt, Editor] = {}
        for site in sites:
            outer = next(s for s in site.callers() if s.frame.node in division.hosts)
            if outer.node in self.roots or model.is_gone(outer.action.statement):
                continue
            self.roots.add(outer.node)
            for node in model.ancestry(outer.node):
                self.containing.add(node)
                if isinstance(node, ast.stmt):
                    self.statements[node] = model.editor(outer.frame)
                    break


def _header(statement: ast.stmt) -> list[ast.expr]:
    if isinstance(statement, ast.With):
        return [item.context_expr for item in statement.items]
    return [child for child in ast.iter_child_nodes(statement) if isinstance(child, ast.expr)]


def _children(node: ast.AST) -> list[ast.expr]:
    found = [c.value if isinstance(c, ast.keyword) else c for c in ast.iter_child_nodes(node)]
    return [child for child in found if isinstance(child, ast.expr)]


def _split(
    node: ast.expr,
    graph: _HostExpressions,
    setup: _HostExpressions,
    in_setup: bool,
    stays: set[ast.AST],
) -> Iterable[ast.expr]:
    """The largest parts of `node` that belong on the other side from what surrounds them."""
    if not in_setup:
        if node in setup.roots and node not in graph.roots:
            yield node
        elif node in setup.containing and not isinstance(node, _OPAQUE):
            for child in _children(node):
                yield from _split(child, graph, setup, False, stays)
        elif node in setup.containing and node not in graph.containing:
            yield node
    elif node in graph.containing:
        is_setup = node in stays or (node in setup.containing and node not in graph.roots)
        if node in graph.roots and node not in stays or isinstance(node, _OPAQUE) and not is_setup:
            yield node
        else:
            for child in _children(node):
                yield from _split(child, graph, setup, True, stays)


def display_items(division: Division, statement: ast.stmt) -> list[ast.expr]:
    """The computing items of `name = [...]`, which could each be a statement."""
    value = getattr(statement, "value", None)
    if not isinstance(value, _DISPLAYS):
        return []
    nodes = (node.site for node in division.trace.nodes if division.model.computes(node))
    graph = _HostExpressions(division, nodes)
    return [child for child in _children(value) if child in graph.containing]


def keep_in_setup(division: Division, work: Work, node: ast.expr) -> None:
    """Start again with the plain Python around `node` in setup: it only picks variables out."""
    model, statement = division.model, work.unit.statement
    sites = (made.site for made in work.nodes if model.computes(made))
    graph = _HostExpressions(division, sites)
    around = takewhile(lambda outer: outer is not statement, model.ancestry(node))
    plain = [o for o in around if isinstance(o, ast.expr) and o not in graph.containing]
    if len(plain) < 2 or not isinstance(statement, ast.Assign | ast.Expr):
        return
    if plain[-1] is not statement.value and plain[-1] not in model.choices.kept_in_setup:
        model.choices.kept_in_setup.add(plain[-1])
        raise Hoist({plain[-1]: model.editor(work.frame)})
    model.replan(model.choices.kept_in_setup, plain[-1])


def apply_hoists(hoist: Hoist, division: Division) -> None:
    """Change the trees. The text stays, and the new nodes point into it."""

    def when_evaluated(item: tuple[ast.expr, Editor]) -> tuple[int, int]:
        start, end = item[1].extent(item[0])
        return end, -start

    expressions = with_overtaken(division.model, _out_of_conditions(division.model, hoist))
    for node, editor in sorted(expressions.items(), key=when_evaluated):
        statement, parent = editor.statement_of(node), editor.parents[node]
        enclosing = list(editor.ancestry(parent))
        enclosing = enclosing[: enclosing.index(statement)]
        repeated = isinstance(statement, ast.While) or editor.is_elif(statement)
        if repeated or isinstance(node, ast.Starred) or _is_conditional(node, enclosing):
            raise Refusal(
                editor.source.span(node),
                "This builds part of the graph in the middle of an expression that is not always "
                "evaluated. Give it a statement of its own.",
            )
        name = editor.fresh(_name_for(node, parent, statement, division))
        reference, target = ast.Name(name, ast.Load()), ast.Name(name, ast.Store())
        assignment = ast.Assign([target], node)
        for new in (reference, target, assignment):
            ast.copy_location(new, node)
            new.hoisted = True  # type: ignore[union-attr]
        for field, old in ast.iter_fields(parent):
            if old is node:
                setattr(parent, field, reference)
            elif isinstance(old, list) and node in old:
                old[old.index(node)] = reference
        body = next(b for b in blocks(editor.parents[statement]) if statement in b)
        body.insert(body.index(statement), assignment)
        editor.source.tree_changed()


def _out_of_conditions(model: Model, hoist: Hoist) -> dict[ast.expr, Editor]:
    """What acts must stay in its branch, so `a if b else c` first becomes an `if` statement."""
    choices = {}
    for node, editor in hoist.expressions.items():
        inside = takewhile(lambda outer: isinstance(outer, ast.expr), editor.ancestry(node))
        around = [
            outer
            for inner, outer in pairwise(inside)
            if isinstance(outer, ast.IfExp) and inner is not outer.test
        ]
        if around and acts(model, node, editor):
            choices[around[-1]] = editor
    whole = {
        choice: statement
        for choice, editor in choices.items()
        if isinstance(statement := editor.parents[choice], ast.Assign | ast.Expr | ast.Return)
    }
    if not whole:
        return dict(choices.items()) or hoist.expressions
    editors = {path: Editor(source) for path, source in model.trace.sources.items()}
    for choice, statement in whole.items():
        _spell_out(editors[choices[choice].source.path], statement, choice)
    raise Reword(editors)


def _spell_out(editor: Editor, statement: ast.stmt, choice: ast.IfExp) -> None:
    def lines(view: View) -> Lines:
        def branch(value: ast.expr) -> Lines:
            taken = replace(view, overlay={choice: editor.value(value, view)})
            return indented(editor.unchanged(statement, taken), editor.indent)

        test = editor.to_lines(f"if {editor.value(choice.test, view)}:", statement)
        return [*test, *branch(choice.body), "else:", *branch(choice.orelse)]

    editor.touch(choice)
    editor.rewrite(statement, lines)


def _is_conditional(node: ast.expr, enclosing: list[ast.AST]) -> bool:
    """Whether `node` uses a comprehension's or a lambda's names, or may be skipped and acts."""
    used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    for outer in enclosing:
        if isinstance(outer, ast.Lambda):
            return True
        generators = getattr(outer, "generators", [])
        bound = {n.id for g in generators for n in ast.walk(g.target) if isinstance(n, ast.Name)}
        if used & bound or isinstance(outer, ast.BoolOp):
            return True
    return False


def _name_for(node: ast.expr, parent: ast.AST, statement: ast.stmt, division: Division) -> str:
    model = division.model
    if isinstance(parent, ast.Dict) and node in parent.values:
        key = parent.keys[parent.values.index(node)]
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            return as_identifier(key.value)
    target = parent.targets[0] if isinstance(parent, ast.Assign) else None
    if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Constant):
        return as_identifier(str(target.slice.value), "item")
    calls = model.calls_at.get(node, [])
    if calls and calls[0].suggested_name:
        taken = calls[0].suggested_name in model.editor(calls[0].site.frame).variables
        is_class = calls[0].name.rpartition(".")[2][:1].isupper() and calls[0].name != "tf.Variable"
        if not (taken and is_class):
            return calls[0].suggested_name
    if isinstance(parent, ast.keyword) and parent.arg:
        return parent.arg
    made = [n for n in division.trace.nodes if n.expression is node]
    if made and made[0].role is Role.VARIABLE:
        return "variable"
    function = model.parent(statement)
    if isinstance(parent, ast.Return) and isinstance(function, ast.FunctionDef):
        return as_identifier(f"{function.name.strip('_')}_result")
    if isinstance(node, ast.Call):
        called = ast.unparse(node.func).rpartition(".")[2].removeprefix("reduce_")
        words = "".join(f"_{c.lower()}" if c.isupper() else c for c in called).strip("_")
        return as_identifier(f"{words}_result" if words == called else words)
    return "result"
