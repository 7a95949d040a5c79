"""Properties that build their part of the graph on first use become plain methods.

`self.loss`, as a statement that only serves to build, becomes `self.loss = self.build_loss()`.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass

from tf2migrate.analysis.graph import nodes_in
from tf2migrate.analysis.heap import Cell
from tf2migrate.analysis.trace import Frame
from tf2migrate.analysis.values import NONE, Const, Instance, Value
from tf2migrate.emit.editor import Editor, identifiers, unused
from tf2migrate.emit.text import Lines, View, indented
from tf2migrate.rewrite.model import Model, Reword, between


@dataclass
class _Lazy:
    """`first` is the first read of a property, and `method` is the user's code behind it."""

    method: Frame
    first: Frame
    cache: Cell
    scope: str | None  # The variable scope that a decorator opens around the method, as code.


def make_lazy_properties_plain(model: Model) -> None:
    reads: dict[tuple[Value | None, str], list[Frame]] = defaultdict(list)
    for frame in model.trace.frames:
        if frame.function and frame.function.flavour == "property" and frame.caller:
            if isinstance(frame.caller.node, ast.Attribute):
                reads[_owner(frame), frame.caller.node.attr].append(frame)
    by_method: dict[ast.AST, list[_Lazy | None]] = defaultdict(list)
    for (_, name), frames in reads.items():
        if nodes_in(frames[0].result) and (method := _method_behind(model, frames[0], name)):
            by_method[method.node].append(_examine(model, method, frames))
    convertible = [list(filter(None, uses)) for uses in by_method.values() if all(uses)]
    if not convertible:
        return
    editors = {path: Editor(source) for path, source in model.trace.sources.items()}
    taken = {name for editor in editors.values() for name, _ in identifiers(editor.parents)}
    for uses in convertible:
        _rewrite(editors, uses, taken)
    raise Reword(editors)


def _owner(getter: Frame) -> Value | None:
    first = next(iter(getter.scope.cells.values()), None)
    return first.history[0][1].value if first and first.history else None


def _method_behind(model: Model, getter: Frame, name: str) -> Frame | None:
    """The call of the function that the class defines under the property's name."""
    called = (f for f in model.trace.frames if f.caller and f.caller.frame is getter)
    for frame in (getter, *called):
        node = frame.node
        if (
            isinstance(node, ast.FunctionDef)
            and node.name == name
            and len(node.decorator_list) == 1
        ):
            return frame if isinstance(model.parent(node), ast.ClassDef) else None
    return None


def _examine(model: Model, method: Frame, reads: list[Frame]) -> _Lazy | None:
    """None unless the first read is a statement of its own, and all later ones find its result."""
    first, trace, owner = reads[0], model.trace, _owner(reads[0])
    assert first.caller and first.function
    statement = first.caller.action.statement
    if not isinstance(statement, ast.Expr) or statement.value is not first.caller.node:
        return None
    if not isinstance(owner, Instance) or first.function.setter:
        return None
    for later in reads[1:]:
        assert later.caller
        built = between(trace.nodes, lambda node: node.site.time, later.caller.time, later.end)
        if later.result is not first.result or built:
            return None
    caches = [
        write.cell
        for write in between(trace.writes, lambda write: write.time, first.caller.time, first.end)
        if write.cell.owner is owner and write.action.frame is first and write.value is first.result
    ]
    if not caches or any(
        read.write.cell is caches[-1] and read.site.frame not in reads for read in trace.reads
    ):
        return None
    if method is first:
        return _Lazy(method, first, caches[-1], None) if _cached_block(method.node) else None
    calls = [call for call in trace.calls if call.site.frame is first]
    acts = any(site.frame is first for site in trace.side_effects)
    if acts or len(calls) > 1 or any(call.name != "tf.variable_scope" for call in calls):
        return None
    given = [argument.value for call in calls for argument in call.arguments]
    if calls and (len(given) != 1 or not isinstance(given[0], Const) or given[0] == NONE):
        return None
    if calls and first.source is not first.caller.frame.source:
        return None
    opener = getattr(calls[0].site.node, "func", None) if calls else None
    scope = opener and f"{ast.unparse(opener)}({getattr(given[0], 'value', '')!r})"
    return _Lazy(method, first, caches[-1], scope)


def _cached_block(function: ast.AST) -> ast.If | None:
    """The `if` of a body that is `if <not yet built>: ...` and `return self._cache`."""
    assert isinstance(function, ast.FunctionDef)
    body = function.body[1:] if ast.get_docstring(function) else function.body
    if len(body) != 2 or not isinstance(body[0], ast.If) or body[0].orelse:
        return None
    returns_cache = isinstance(body[1], ast.Return) and isinstance(body[1].value, ast.Attribute)
    return body[0] if returns_cache else None


def _rewrite(editors: dict[str, Editor], uses: list[_Lazy], taken: set[str]) -> None:
    lazy = uses[0]
    function, editor = lazy.method.node, editors[lazy.method.source.path]
    assert isinstance(function, ast.FunctionDef)
    name = unused(f"build_{function.name.lstrip('_')}", taken)
    block = _cached_block(function) if lazy.method is lazy.first else None
    if block:
        local = unused(function.name, {getattr(n, "id", "") for n in ast.walk(function)})
        for node in ast.walk(function):
            if isinstance(node, ast.Attribute) and node.attr == lazy.cache.name:
                editor.replace(node, local)
        editor.rewrite(block, lambda view: editor.block(block.body, view))
        for _, write in lazy.cache.history:
            statement = write.action.statement
            is_alone = isinstance(statement, ast.Assign) and statement.targets == [write.target]
            if write.value == NONE and is_alone:
                editors[write.action.frame.source.path].remove(statement)

    def definition(view: View) -> Lines:
        lines = editor.unchanged(function, view)
        start = next(i for i, line in enumerate(lines) if line.startswith("def "))
        return [lines[start].replace(f" {function.name}", f" {name}", 1), *lines[start + 1 :]]

    editor.rewrite(function, definition)
    for use in uses:
        _assign(editors, use, name)


def _assign(editors: dict[str, Editor], lazy: _Lazy, method: str) -> None:
    site = lazy.first.caller
    assert site and isinstance(site.node, ast.Attribute)
    editor, statement = editors[site.frame.source.path], site.action.statement
    line = f"{ast.unparse(site.node)} = {ast.unparse(site.node.value)}.{method}()"
    lines = [line + editor.tail(statement)]
    if lazy.scope:
        lines = [f"with {lazy.scope}:", *indented(lines, editor.indent)]
    editor.rewrite(statement, lambda _: lines)
