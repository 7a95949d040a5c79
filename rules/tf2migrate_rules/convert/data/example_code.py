"""Turns the statements between a queue's read and its batching into a function for `map`."""

import ast
from dataclasses import dataclass
from functools import cache

from tf2migrate.rule import (
    GAP,
    Action,
    Container,
    Editor,
    Lines,
    Node,
    Program,
    Site,
    Value,
    View,
    indented,
    nodes_in,
)
from tf2migrate_rules.convert.simplifying import editor_at, surround


@dataclass
class Stage:
    """The part of a pipeline in one function: from a call that gives an example, to `result`."""

    start: Site
    example: Value
    result: ast.expr  # What is batched or returned.
    template: str  # How `result` becomes an element; `{}` is its source.
    uses: list[ast.expr]  # The expressions that the dataset replaces.


class NoFunctionForm(Exception):
    """The code between a read and its batching cannot become a function for `map`."""


def write_stage(program: Program, stage: Stage, per_example: set[Node]) -> None:
    editor, first = editor_at(program, stage.start), stage.start.action.statement
    siblings = editor.siblings(first)
    last = next((s for s in siblings if s in editor.ancestry(stage.result)), None)
    is_whole = isinstance(first, ast.Assign) and first.value is stage.start.node
    if not isinstance(first, ast.Assign) or not is_whole or len(first.targets) > 1 or not last:
        raise NoFunctionForm("the read is not a plain assignment in the same block")
    between = siblings[siblings.index(first) + 1 : siblings.index(last)]
    moved = _example_statements(program, stage, between, per_example)
    _check_names(program, stage, moved, [*between, last])
    target = first.targets[0]
    dataset, function = editor.fresh("examples"), editor.fresh("prepare_example")

    parameters, opening = _parameters(editor, target, stage.example)
    header = f"def {function}({parameters}):"

    def ending(view: View) -> Lines:
        result = stage.template.format(
            editor.standalone(stage.result, editor.written(stage.result, view))
        )
        return editor.to_lines(f"return {as_tuple(result)}", editor.statement_of(stage.result))

    def mapping(view: View) -> Lines:
        body = indented([*opening, *ending(view)], editor.indent)
        definition = [] if moved else [GAP, header, *body, GAP]
        return [*definition, f"{dataset} = {dataset}.map({function})"]

    if moved:
        editor.wrapped.setdefault(moved[0], []).append((moved[-1], header))
        surround(editor, first, after=lambda _: [GAP])
        surround(editor, moved[0], before=lambda _: opening)
        surround(editor, moved[-1], after=lambda view: [*ending(view), GAP])
    editor.replace(target, dataset)
    for use in stage.uses:
        editor.replace(use, dataset)
    surround(editor, last, before=mapping)


def as_tuple(text: str) -> str:
    """A list display as a tuple display, since tf.data would stack a list."""
    tree = ast.parse(f"({text})", mode="eval").body
    if not isinstance(tree, ast.List):
        return text
    return f"({text[1:-1].rstrip().removesuffix(',')}{',' * (len(tree.elts) == 1)})"


def _parameters(editor: Editor, target: ast.expr, example: Value) -> tuple[str, Lines]:
    """The parameters that receive an element as `target` did, and any line needed for that."""
    star = "*" if isinstance(example, Container) and example.kind != "dict" else ""
    names = [getattr(item, "id", None) for item in getattr(target, "elts", [])]
    if isinstance(target, ast.Name):
        return star + target.id, []
    if star and names and None not in names and len(set(names)) == len(names):
        return ", ".join(map(str, names)), []
    name = editor.local("example")
    return star + name, [f"{ast.unparse(target)} = {name}"]


def _inside(site: Site, stage: Stage, nodes: set[ast.AST]) -> bool:
    return any(s.frame is stage.start.frame and s.node in nodes for s in site.callers())


def _parts(statements: list[ast.stmt]) -> set[ast.AST]:
    return {part for statement in statements for part in ast.walk(statement)}


def _example_statements(
    program: Program, stage: Stage, between: list[ast.stmt], per_example: set[Node]
) -> list[ast.stmt]:
    sites = [node.site for node in per_example]
    sites += [
        read.site
        for read in program.trace.reads_during(stage.start.frame)
        if not per_example.isdisjoint(nodes_in(read.value, read.site.time))
    ]
    touched = {s.node for site in sites for s in site.callers() if s.frame is stage.start.frame}
    found = [
        i for i, statement in enumerate(between) if not touched.isdisjoint(ast.walk(statement))
    ]
    return between[found[0] : found[-1] + 1] if found else []


def _check_names(
    program: Program, stage: Stage, moved: list[ast.stmt], region: list[ast.stmt]
) -> None:
    """Names must mean the same once `moved` is a function that is called at the region's end."""
    trace, first = program.trace, stage.start.action
    inside = _parts(moved) | set(ast.walk(stage.result))
    if any(isinstance(part, ast.Return | ast.Yield | ast.Global) for part in inside):
        raise NoFunctionForm("it leaves its function early")

    @cache
    def is_moved(action: Action | None) -> bool:
        if not action or action.start < first.start:
            return False
        is_own = action.frame is first.frame and action.statement in moved
        return action is first or is_own or is_moved(action.parent)

    assigned = {
        w.cell for w in trace.writes if w.action.start >= first.start and is_moved(w.action)
    }
    around = _parts(region) - inside
    unread = around.difference(*map(ast.walk, stage.uses), (r.site.node for r in trace.reads))
    mentioned = {n.id for n in unread if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    if any(cell.owner is first.frame.scope and cell.name in mentioned for cell in assigned):
        raise NoFunctionForm("a branch that was skipped also uses a single example")
    for read in trace.reads:
        cell = read.write.cell
        if read.site.time < first.end or cell.owner not in (
            first.frame.scope,
            first.frame.receiver,
        ):
            continue
        origins = [is_moved(origin.action) for origin in read.write.origins()]
        if not _inside(read.site, stage, inside):
            if any(origins):
                raise NoFunctionForm("other code also uses a single example")
        elif not all(origins) and cell.owner is first.frame.scope:
            later = cell.writes_between(read.site.time, float("inf"))
            if cell in assigned or any(write.target in around for write in later):
                raise NoFunctionForm("a name changes on the way")
