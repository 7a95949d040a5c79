"""Tells the code that a framework or another setting would run from code that nothing runs."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile

from tf2migrate.analysis.syntax import blocks, is_main_guard
from tf2migrate.analysis.trace import Trace
from tf2migrate.analysis.values import Const, Entries
from tf2migrate.plan.index import Index
from tf2migrate.plan.tree import last_name
from tf2migrate.source.parsing import children

_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_ABOUT_LIBRARIES = ("version", "PY2", "PY3")
_ANY_NAME = "*"


def switched_off(index: Index) -> set[ast.stmt]:
    """The statements that never ran, but that a skipped branch or a table of choices leads to."""
    trees = [source.tree for source in index.trace.sources.values()]
    unpicked = [getattr(function.node, "name", "") for function in index.trace.facts.unpicked]
    return _reached(index, [statement for tree in trees for statement in tree.body], unpicked)


def left_to_frameworks(index: Index) -> set[ast.stmt]:
    """Those that tests lead to, or the functions of an entry that by itself runs nothing."""
    idle = {frame.source.path for frame in index.trace.idle_entries()}
    roots: list[ast.stmt] = []
    for path, source in index.trace.sources.items():
        has_tests = "TestCase" in source.text or "pytest" in source.text
        for function in source.nodes(ast.FunctionDef) if has_tests or path in idle else ():
            if path in idle or function.name.startswith(("test", "setUp", "tearDown")):
                roots += function.body
    return _reached(index, roots, ())


def _reached(index: Index, waiting: list[ast.stmt], called: Iterable[str]) -> set[ast.stmt]:
    """Calls are matched by name, so this errs toward too many."""
    uncalled: dict[str, list[ast.stmt]] = defaultdict(list)
    for source in index.trace.sources.values():
        for node in source.nodes(ast.FunctionDef):
            parent = source.parents[node]
            # One in an uncalled function stands or falls with that.
            if not index.frames_of.get(node) and not _is_in_uncalled(node, index):
                is_implicit = isinstance(parent, ast.ClassDef) and node.name.endswith("__")
                uncalled[getattr(parent, "name", "") if is_implicit else node.name] += node.body
    found: set[ast.stmt] = set()
    for name in called:
        waiting += uncalled.pop(name, ())
    while waiting:
        statement = waiting.pop()
        if not (has_run := index.has_run(statement)):
            found.add(statement)
        is_entered = index.frames_of.get(statement) or _is_in_uncalled(statement, index)
        if not isinstance(statement, ast.FunctionDef) or is_entered:
            for block in _open_blocks(statement, index):
                waiting += takewhile(lambda s: s not in index.trace.facts.name_errors, block)
        for name in _leads(statement, has_run):
            for each in list(uncalled) if name == _ANY_NAME else [name]:
                waiting += uncalled.pop(each, ())
    return found


def _is_in_uncalled(statement: ast.stmt, index: Index) -> bool:
    parent = index.parent(statement)
    return isinstance(parent, ast.FunctionDef) and not index.frames_of.get(parent)


def _open_blocks(statement: ast.stmt, index: Index) -> Iterable[list[ast.stmt]]:
    """Without the branches that no setting opens."""
    if isinstance(statement, ast.If) and index.has_run(statement) and _is_fixed(statement, index):
        return (block for block in blocks(statement) if index.has_run(block[0]))
    return blocks(statement)


def _is_fixed(branch: ast.If, index: Index) -> bool:
    if is_main_guard(branch) or any(word in ast.unparse(branch.test) for word in _ABOUT_LIBRARIES):
        return True
    match branch.test:
        # Like `if bias is not None:`, where the calls themselves spell out what is passed.
        case ast.Compare(ast.Name() as name, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
            reads, kept = index.trace.reads_at([name]), index.trace.cached(_kept_nones)
            return all(type(r.write.target) is ast.arg and id(r.value) not in kept for r in reads)
    return isinstance(branch.test, ast.Constant)


def _kept_nones(trace: Trace) -> set[int]:
    """Those that are written anywhere but in a call or a signature, as a setting is."""
    values = [write.value for write in trace.writes if not isinstance(write.target, ast.arg)]
    values += [entry.value for table in values if type(table) is Entries for entry in table.known]
    return {id(value) for value in values if type(value) is Const and value.value is None}


def _leads(statement: ast.stmt, has_run: bool) -> Iterator[str]:
    """The names of what a statement may call, beyond the calls that it was seen to make."""
    if isinstance(statement, _DEFINITIONS):
        return
    waiting: list[tuple[ast.AST, bool]] = [(statement, not has_run)]
    while waiting:
        node, is_unseen = waiting.pop()
        is_unseen |= isinstance(node, ast.IfExp | ast.BoolOp | ast.Lambda)
        if _looks_up_by_name(callee := getattr(node, "func", None)):
            yield _ANY_NAME
        for child in children(node):
            if isinstance(child, ast.stmt):
                continue
            waiting.append((child, is_unseen))
            is_handed_on = child is not callee and not isinstance(node, ast.Attribute)
            if isinstance(child, ast.Name | ast.Attribute) and isinstance(child.ctx, ast.Load):
                if is_unseen or is_handed_on:
                    yield last_name(child)


def _looks_up_by_name(callee: ast.expr | None) -> bool:
    match callee:
        case ast.Call(ast.Name("getattr"), [_, name, *_]):
            return not isinstance(name, ast.Constant)
        case ast.Subscript(ast.Call(ast.Name("globals" | "locals" | "vars"))):
            return True
    return False
