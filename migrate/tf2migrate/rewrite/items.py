"""Keeps a dict or list in setup, where graph code would otherwise fill it in each step.

`net["h"] = f(x)` becomes `h = f(x)`, which moves into the steps, and `net["h"] = h`, which stays.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tf2migrate.analysis.heap import Cell, Place
from tf2migrate.analysis.syntax import is_path, own_nodes
from tf2migrate.analysis.values import Const, Container, Entries, Value
from tf2migrate.emit.editor import Editor, as_identifier
from tf2migrate.emit.text import Lines, View
from tf2migrate.rewrite.model import Hoist, Replan, Reword
from tf2migrate.rewrite.units import Division, Work


def keep_container_in_setup(division: Division, first: Cell | None) -> None:
    """Start again with `first`, or else some dict, in setup. Returns if none can be."""
    filled: dict[Cell, dict[Work, None]] = {}
    for work in division.works:
        for write in work.writes:
            owner = write.cell.owner
            if isinstance(owner, Container) and division.work_of(owner.born) is not work:
                if write.cell is first or owner.kind == "dict":
                    filled.setdefault(write.cell, {})[work] = None
    for cell in division.model.lasting_dicts:
        filled.pop(cell, None)
    for cell in sorted(filled, key=lambda cell: cell is not first):
        _keep(division, cell, list(filled[cell]))


def _keep(division: Division, cell: Cell, works: list[Work]) -> None:
    model = division.model
    simple = {work: _stored(work.unit.statement) for work in works}
    others = {work.unit.statement: work for work in works if not simple[work]}
    items = {work: _items_in(division, cell, work) for work in others.values()}
    items = {work: nodes for work, nodes in items.items() if nodes}
    if others and not items:
        for statement in others:
            if isinstance(statement, ast.If):  # What it sets is missing on the other path.
                model.replan(model.choices.opened, statement)
        return
    if items:
        editors = {path: Editor(source) for path, source in model.trace.sources.items()}
        for work, nodes in items.items():
            _localize(editors[work.frame.source.path], cell, work, nodes)
        raise Reword(editors)
    statements = {work.unit.statement for work in works}
    if statements <= model.choices.kept_in_setup:
        return
    model.choices.kept_in_setup |= statements
    model.choices.adopted -= statements
    computing = {site.node for work in works for node in work.nodes for site in node.site.callers()}
    wanted = {
        value: model.editor(work.frame)
        for work, value in simple.items()
        if value and not computing.isdisjoint(ast.walk(value))
    }
    raise Hoist(wanted) if wanted else Replan


def _stored(statement: ast.stmt) -> ast.expr | None:
    """The value of `path[key] = value` or `path.append(value)`."""
    if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
        target = statement.targets[0]
        return statement.value if isinstance(target, ast.Subscript) and is_path(target) else None
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and is_path(call.func):
        return call.args[0] if call.func.attr == "append" and len(call.args) == 1 else None
    return None


def _items_in(division: Division, cell: Cell, work: Work) -> list[ast.Subscript]:
    """The uses of a dict in a statement, if all of them name an item by a constant."""
    statement = work.unit.statement
    found = [
        node
        for node in own_nodes([statement])
        if isinstance(node, ast.Subscript) and is_path(node) and _key(node) is not None
    ]
    reads = [read for read in work.reads if read.value is cell.owner]
    own = [node for node in found if any(read.site.node is node.value for read in reads)]
    if len({ast.unparse(node.value) for node in own}) != 1 or cell.place is not Place.CONTENT:
        return []
    # A branch that this execution skipped uses the same dict.
    own = [node for node in found if ast.unparse(node.value) == ast.unparse(own[0].value)]
    holders = {node.value for node in own}
    if any(read.site.node not in holders for read in reads):
        return []
    written = {_key(node) for node in own if isinstance(node.ctx, ast.Store)}
    if any(_is_late(node) for node in ast.walk(statement)):
        return []
    sure = {key for key in written if _is_alike(cell, work, {key})}
    return [node for node in own if _key(node) in sure]


def _is_alike(cell: Cell, work: Work, keys: set[str | None]) -> bool:
    """Whether every execution of a statement leaves these items, and finds the same of them."""
    made_by = cell.history[0][1].target
    for other in work.unit.works:
        cells = {w.cell for w in (*other.writes, *(r.write for r in other.reads))}
        own = [c for c in cells if c.place is Place.CONTENT and c.history[0][1].target is made_by]
        if len(own) != 1 or not keys <= _keys(own[0], other.action.end):
            return False
        if keys & _keys(own[0], other.time) != keys & _keys(cell, work.time):
            return False
    return True


def _is_late(node: ast.AST) -> bool:
    """Whether a statement with this in it may end early, or leave code that runs later."""
    return isinstance(node, ast.Return | ast.Delete | ast.FunctionDef | ast.Try)


def _key(node: ast.Subscript) -> str | None:
    key = node.slice.value if isinstance(node.slice, ast.Constant) else None
    return key if isinstance(key, str) else None


def _keys(cell: Cell, time: int) -> set[object]:
    write = cell.at(time)
    content: Value | None = write.value if write else None
    entries = content.known if isinstance(content, Entries) else ()
    return {e.key.value for e in entries if e.certain and isinstance(e.key, Const)}


def _localize(editor: Editor, cell: Cell, work: Work, nodes: Iterable[ast.Subscript]) -> None:
    """Give items names of their own for the length of a statement."""
    statement, existing = work.unit.statement, _keys(cell, work.time)
    named: dict[str | None, tuple[str, str]] = {}
    for node in nodes:
        key = _key(node)
        if key not in named:
            named[key] = editor.fresh(as_identifier(key or "")), editor.render(node, View())
        editor.replace(node, named[key][0])

    def lines(view: View) -> Lines:
        before = [f"{name} = {item}" for key, (name, item) in named.items() if key in existing]
        after = [f"{item} = {name}" for name, item in named.values()]
        return [*before, *editor.unchanged(statement, view), *after]

    editor.rewrite(statement, lines)
