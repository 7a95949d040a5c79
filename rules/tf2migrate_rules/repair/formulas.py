"""Turns a name or an attribute that holds a computed tensor into a function that computes it."""

import ast

from tf2migrate.rule import (
    GAP,
    EagerProgram,
    Editor,
    Frame,
    Instance,
    Write,
    conflict,
    indented,
    is_path,
)
from tf2migrate_rules.repair import places

_COPYING = ("deepcopy", "pickle.dump")  # Neither gives a copy closures of its own.


def is_formula(program: EagerProgram, write: Write) -> bool:
    """Whether the statement would compute the same function of the variables at any later time."""
    action = write.action
    cells = {
        read.write.cell
        for read in program.trace.reads
        if places.during(action, read.site) and read.write.time < action.start
    }
    later = (w for cell in cells for w in cell.writes_between(action.start, places.FOREVER))
    changes = [w for w in program.trace.writes if w.cell.owner is write.value]
    return (
        places.is_repeatable(program, action)
        and all(conflict(other.action.guards, action.guards) for other in later)
        and all(change.time < action.end for change in changes)
    )


def mentions(scope: ast.AST, target: ast.AST) -> list[ast.Name | ast.Attribute]:
    """The names in `scope` like `target`, or the attributes like it of any object."""
    key = "id" if isinstance(target, ast.Name) else "attr"
    named = (node for node in ast.walk(scope) if isinstance(node, ast.Name | ast.Attribute))
    return [node for node in named if getattr(node, key, None) == getattr(target, key)]


def stores(scope: ast.AST, target: ast.AST) -> list[ast.Name | ast.Attribute]:
    return [node for node in mentions(scope, target) if not isinstance(node.ctx, ast.Load)]


def _definitions(program: EagerProgram, write: Write, scope: ast.AST) -> list[ast.Assign] | None:
    """The statements in `scope` that set what `write` sets, if all of them are formulas."""
    assert write.target
    editor, found = program.editor(write.action.frame), []
    for target in stores(scope, write.target):
        statement = editor.parents[target]
        if not isinstance(statement, ast.Assign) or statement.targets != [target]:
            return None
        if any(isinstance(outer, ast.For | ast.While) for outer in editor.ancestry(statement)):
            return None
        executed = [other for other in program.trace.writes if other.target is target]
        if not all(is_formula(program, other) for other in executed):
            return None
        if not executed and not _looks_like_formula(editor, statement):
            return None
        found.append(statement)
    return found


def _looks_like_formula(editor: Editor, statement: ast.Assign) -> bool:
    """For a branch that this program never takes, but another caller may."""
    nodes = list(ast.walk(statement.value))
    called = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    root = editor.aliases.get("tensorflow", "tf") + "."
    return not mentions(statement.value, statement.targets[0]) and all(
        name.startswith(root) and name.islower() and "random" not in name for name in called
    )


def _keeps_closures(program: EagerProgram) -> bool:
    return not any(w in source.text for source in program.trace.sources.values() for w in _COPYING)


def make_property(program: EagerProgram, write: Write) -> bool:
    frame, target = write.action.frame, write.target
    editor, method = program.editor(frame), frame.node
    cls = editor.parents.get(method)
    if not isinstance(target, ast.Attribute) or not isinstance(write.cell.owner, Instance):
        return False
    if not isinstance(cls, ast.ClassDef) or not isinstance(method, ast.FunctionDef):
        return False
    statements = _definitions(program, write, cls)
    trees = [source.tree for source in program.trace.sources.values()]
    if not statements or sum(len(stores(tree, target)) for tree in trees) != len(statements):
        return False
    if any(ast.unparse(s.targets[0]) != f"self.{target.attr}" for s in statements):
        return False
    if any(target.attr in _members(member) for member in cls.body):
        return False
    first = statements[0]
    names = {node.id for node in ast.walk(first) if isinstance(node, ast.Name)}
    if (
        statements == [first]
        and first in method.body
        and names & places.local_names(frame) == {"self"}
    ):
        value = places.text_of(editor, first.value) + editor.tail(first)
        body = editor.to_lines(f"return {value}", first)
        editor.remove(first)
    elif _keeps_closures(program):
        # Which formula holds, and with which of the method's locals, is settled where it stands.
        hidden = f"_compute_{target.attr.lstrip('_')}"
        for statement in statements:
            editor.replace(statement.targets[0], f"self.{hidden}")
            editor.wrap(statement.value, "lambda: {}")
        body = [f"return self.{hidden}()"]
    else:
        return False
    lines = [GAP, "@property", f"def {target.attr}(self):", *indented(body, editor.indent), GAP]
    editor.insert(method, lambda: lines)
    return True


def _members(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef):
        return [statement.name]
    return [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]


def make_function(program: EagerProgram, write: Write) -> bool:
    """`size = f(raw)` becomes `def compute_size()`, and each use of `size` a call."""
    frame, target = write.action.frame, write.target
    editor = program.editor(frame)
    if not isinstance(target, ast.Name) or not _is_private(program, frame, target):
        return False
    statements = _definitions(program, write, frame.node)
    if not statements or (frame.function and not _keeps_closures(program)):
        return False
    name = places.unused_name(editor, frame, f"compute_{target.id}")
    for node in mentions(frame.node, target):
        if isinstance(node.ctx, ast.Load):
            editor.replace(node, f"{name}()")
    for statement in statements:
        value = places.text_of(editor, statement.value) + editor.tail(statement)
        body = indented(editor.to_lines(f"return {value}", statement), editor.indent)
        editor.rewrite(statement, lambda _, body=body: [GAP, f"def {name}():", *body, GAP])  # type: ignore[misc]
    return True


def _is_private(program: EagerProgram, frame: Frame, target: ast.Name) -> bool:
    """Whether every use of the name is a plain one in its own scope, and all of them mean it."""
    parents = program.editor(frame).parents
    for node in stores(frame.node, target):
        scopes = ast.FunctionDef | ast.ClassDef | ast.Module
        while not isinstance(node := parents[node], scopes):  # type: ignore[assignment]
            pass
        if node is not frame.node:
            return False
    others = [] if frame.function else [source.tree for source in program.trace.sources.values()]
    return not any(
        target.id in (getattr(node, "arg", ""), getattr(node, "name", ""))
        and not isinstance(node, ast.keyword)
        or isinstance(node, ast.Global | ast.Nonlocal)
        and target.id in node.names
        for node in ast.walk(frame.node)
    ) and not any(
        getattr(node, "attr", None) == target.id
        or isinstance(node, ast.alias)
        and node.name in (target.id, "*")
        for tree in others
        if tree is not frame.node
        for node in ast.walk(tree)
    )


def name_earlier_value(program: EagerProgram, write: Write) -> bool:
    """In `k = f(w)` and then `k = g(k)`, give the first a name of its own, to make two formulas."""
    frame, statement, target = write.action.frame, write.action.statement, write.target
    editor, earlier = program.editor(frame), write.cell.at(write.action.start)
    siblings = editor.siblings(statement)
    if not earlier or not earlier.target or not isinstance(target, ast.expr) or not is_path(target):
        return False
    first = earlier.action.statement
    if first not in siblings or getattr(first, "targets", None) != [earlier.target]:
        return False
    between = siblings[siblings.index(first) + 1 : siblings.index(statement) + 1]
    uses = {node for part in between for node in mentions(part, target)}
    reads = {read.site.node for read in program.trace.reads if earlier in read.write.origins()}
    if not reads or not reads <= uses or uses - reads - {target}:
        return False
    name = places.unused_name(editor, frame, f"first_{write.cell.name.lstrip('_')}")
    for node in (earlier.target, *(uses - {target})):
        editor.replace(node, name)
    if isinstance(statement, ast.AugAssign):
        value = ast.parse(places.text_of(editor, statement.value), mode="eval").body
        whole = ast.BinOp(ast.Name(name), statement.op, value)
        line = f"{ast.unparse(target)} = {ast.unparse(whole)}{editor.tail(statement)}"
        editor.rewrite(statement, lambda _: [line])
    return True
