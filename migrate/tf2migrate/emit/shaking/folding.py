"""Puts constants in the place of a function's options, and removes what they make needless."""

import ast
import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tf2migrate.emit.shaking.snippet import Edit, Snippet, blocks_in, bracketed, dedented

_FOLDABLE = (ast.IfExp, ast.UnaryOp, ast.Compare, ast.Call, ast.BoolOp)
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ClassDef)


def is_option_value(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, bool | None)


def reads_well_in_place(default: ast.expr, name: str, function: ast.AST) -> bool:
    """Whether it is a word or a named constant that the function only hands on or compares."""
    is_word = isinstance(default, ast.Constant) and isinstance(default.value, str)
    if not (is_word or isinstance(default, ast.Attribute | ast.Name)):
        return False
    plain: set[ast.AST] = set()
    quoted: set[ast.AST] = set()
    for node in ast.walk(function):
        match node:
            case ast.Call(_, arguments, keywords):
                plain.update(arguments, (keyword.value for keyword in keywords))
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [ast.Constant()]) if is_word:
                plain.add(left)
            case ast.JoinedStr():
                quoted.update(ast.walk(node))
    return set(_reads(name, *getattr(function, "body", ()))) <= plain - quoted


def function_in(tree: ast.Module) -> ast.FunctionDef | None:
    """The function or method that a snippet defines."""
    body = tree.body[0].body if isinstance(tree.body[0], ast.ClassDef) else tree.body
    return body[0] if isinstance(body[0], ast.FunctionDef) else None


def body_in(tree: ast.Module) -> list[ast.stmt]:
    function = function_in(tree)
    return function.body if function else []


def folded(text: str, constants: Mapping[str, str]) -> tuple[str, set[str]]:
    """The text with `constants` for parameters and for `self.name`, and the parameters it needs."""
    original = code = Snippet(text)
    while True:
        body = body_in(code.tree)
        # One kind of edit a round, since each relies on what the others would change.
        for edits in (
            _attributes(code, constants),
            (code.replace(n, constants[n.id]) for c in constants for n in _first_reads(c, body)),
            _expressions(code),
            _statements(code),
            _locals(code, body),
            _returned_at_once(code, body),
        ):
            if (text := code.edited(edits)) != code.text:
                code = Snippet(text)
                break
        else:
            needed = {name for name in constants if _is_needed(name, body)}
            if any(map(is_option_value, _operands(code.nodes))):
                needed |= constants.keys() & set(map(ast.unparse, _operands(original.nodes)))
            return text, needed


def _operands(nodes: list[ast.AST]) -> Iterator[ast.expr]:
    """Where True, False or None would read badly, as in `[0] * True`."""
    for node in nodes:
        match node:
            case ast.BinOp(left, op, right) if not isinstance(op, ast.BitOr):
                yield from (left, right)
            case ast.Attribute(one) | ast.Subscript(one) | ast.Call(one) | ast.Starred(one):
                yield one
            case ast.Slice(ast.expr() as one) | ast.UnaryOp(_, one) | ast.FormattedValue(one):
                yield one


def _attributes(code: Snippet, constants: Mapping[str, str]) -> Iterator[Edit]:
    if not any(name.startswith("self.") and name in code.text for name in constants):
        return
    for node in code.nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            if value := constants.get(code.source(node)):
                yield code.replace(node, value)
    for block in blocks_in(code.tree):
        for statement in block:
            pairs = assigned_pairs(statement)
            kept = [p for p in pairs if constants.get(code.source(p[0])) != code.source(p[1])]
            kept += [p for p in pairs if p not in kept and isinstance(p[0], ast.Name)]
            if len(kept) < len(pairs):
                yield _with_pairs(code, statement, block, kept)


def assigned_pairs(statement: ast.stmt) -> list[tuple[ast.expr, ast.expr]]:
    """Each target of a plain or a parallel assignment, with its value."""
    match statement:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            if not any(isinstance(part, ast.Starred) for part in (*targets, *values)):
                return list(zip(targets, values, strict=True))
        case ast.Assign([target], value):
            return [(target, value)]
    return []


def _with_pairs(
    code: Snippet, old: ast.stmt, block: list[ast.stmt], pairs: list[tuple[ast.expr, ast.expr]]
) -> Edit:
    if not pairs:
        return code.remove(old, block)
    targets, values = (", ".join(map(code.source, side)) for side in zip(*pairs, strict=True))
    return code.replace(old, f"{targets} = {bracketed(values)}")


class _Names(NamedTuple):
    reads: list[ast.Name]
    bound: set[object]
    read_later: set[str]  # By a function inside, whenever that is called.


@functools.lru_cache(maxsize=256)
def _names(root: ast.AST) -> _Names:
    found = _Names([], set(), set())
    for node in ast.walk(root):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            found.reads.append(node)
        elif isinstance(node, ast.Name | ast.arg):
            found.bound.add(node.id if isinstance(node, ast.Name) else node.arg)
        elif not isinstance(node, ast.expr):
            found.bound.update((getattr(node, "name", None), *getattr(node, "names", ())))
        if isinstance(node, _SCOPES):
            found.read_later.update(n.id for n in ast.walk(node) if isinstance(n, ast.Name))
    return found


def _reads(name: str, *roots: ast.AST) -> list[ast.Name]:
    return [read for root in roots for read in _names(root).reads if read.id == name]


def _until_bound(name: str, block: list[ast.stmt]) -> tuple[list[ast.AST], ast.stmt | None]:
    """What runs before `name` may get another value, and the statement that may give it one."""
    for index, statement in enumerate(block):
        if name in _names(statement).bound:
            first = statement.value if isinstance(statement, ast.Assign) else None
            first = statement.test if isinstance(statement, ast.If) else first
            before: list[ast.AST] = [*block[:index]]
            if first and name not in _names(first).bound:
                before.append(first)
            return [] if any(name in _names(n).read_later for n in before) else before, statement
    return [*block], None


def _first_reads(name: str, block: list[ast.stmt]) -> list[ast.Name]:
    return _reads(name, *_until_bound(name, block)[0])


def _is_needed(name: str, block: list[ast.stmt]) -> bool:
    """Whether the value that `name` has before this block may be read in it."""
    _, binding = _until_bound(name, block)
    if binding is None:
        return bool(_reads(name, *block))
    is_replaced = any(name in _names(target).bound for target, _ in assigned_pairs(binding))
    return not is_replaced or bool(_reads(name, *block[: block.index(binding) + 1]))


def _locals(code: Snippet, body: list[ast.stmt]) -> Iterator[Edit]:
    """Constants that a function gives names to, and the names that it no longer reads."""
    for index, statement in enumerate(body):
        if isinstance(statement, ast.FunctionDef) and not statement.decorator_list:
            if not _reads(statement.name, *body):
                yield code.remove(statement, body)
                return
        for item in statement.items if isinstance(statement, ast.With) else ():
            if isinstance(bound := item.optional_vars, ast.Name) and not _reads(bound.id, *body):
                yield Edit(code.end(item.context_expr), code.end(bound), "")
                return
        for pair in (pairs := assigned_pairs(statement)):
            target, value = pair
            if not isinstance(target, ast.Name) or _reads(target.id, *body[: index + 1]):
                continue
            name, after = target.id, body[index + 1 :]
            is_idle = not _reads(name, *after) and "(" not in code.source(value)
            if not (is_idle or is_option_value(value)):
                continue
            if not _is_needed(name, after):
                yield _with_pairs(code, statement, body, [p for p in pairs if p is not pair])
                return
            yield from (code.replace(n, code.source(value)) for n in _first_reads(name, after))


def _returned_at_once(code: Snippet, whole: list[ast.stmt]) -> Iterator[Edit]:
    """`x = f()` and `return x`, between which nothing is left."""
    body = whole
    while body and isinstance(body[-1], ast.With):
        body = body[-1].body
    match body:
        case [*_, ast.Assign([ast.Name(name)], value) as given, ast.Return(ast.Name(same))]:
            if name == same and not any(name in _names(s).read_later for s in whole):
                yield code.replace(given, f"return {bracketed(code.source(value))}")


def _truth(node: ast.expr) -> bool | None:
    if isinstance(node, ast.Constant):
        return bool(node.value)
    is_empty = isinstance(node, ast.Tuple | ast.List) and not node.elts
    return False if is_empty else None


def _expressions(code: Snippet) -> Iterator[Edit]:
    tests = {node.test for node in code.nodes if isinstance(node, ast.If | ast.IfExp)}
    for node in code.nodes:
        if isinstance(node, _FOLDABLE) and (text := _simpler(code, node, node in tests)):
            yield code.replace(node, bracketed(text))


def _simpler(code: Snippet, node: ast.expr, is_test: bool) -> str | None:
    match node:
        case ast.IfExp(test, body, other) if (truth := _truth(test)) is not None:
            return code.source(body if truth else other)
        case ast.UnaryOp(ast.Not(), operand) if (truth := _truth(operand)) is not None:
            return str(not truth)
        case ast.Compare(ast.Constant(left), [ast.Is() | ast.IsNot() as op], [ast.Constant(right)]):
            return str((left is right) == isinstance(op, ast.Is))
        case ast.Compare(ast.Constant(left), [ast.Eq() | ast.NotEq() as op], [ast.Constant(right)]):
            return str((left == right) == isinstance(op, ast.Eq))
        case ast.Compare(ast.Constant(left), [ast.In()], [ast.Tuple(items)]):
            values = [item.value for item in items if isinstance(item, ast.Constant)]
            return str(left in values) if len(values) == len(items) else None
        case ast.Call(ast.Name("bool"), [ast.Constant(value)]):
            return str(bool(value))
        case ast.Call(ast.Name("callable"), [ast.Constant()]):
            return "False"
        case ast.Call(ast.Name("isinstance"), [ast.Constant(None), kinds]):
            return None if "None" in code.source(kinds) else "False"
        case ast.Call(ast.Attribute(ast.Name("tf"), "is_tensor"), [ast.Constant()]):
            return "False"
        case ast.BoolOp(op, operands):
            kept = _deciding(operands, isinstance(op, ast.Or), is_test)
            joint = " or " if isinstance(op, ast.Or) else " and "
            return None if kept == operands else joint.join(bracketed(code.source(v)) for v in kept)
    return None


def _deciding(values: list[ast.expr], ends_at: bool, is_test: bool) -> list[ast.expr]:
    """The operands of `or` (which ends at True) or of `and` that can be its result."""
    kept: list[ast.expr] = []
    for value in values:
        if _truth(value) is ends_at:
            is_plain = all(isinstance(earlier, ast.Name) for earlier in kept)
            return [value] if is_test and is_plain else [*kept, value]
        if _truth(value) is None or (value is values[-1] and not (is_test and kept)):
            kept.append(value)
    return kept


def _statements(code: Snippet) -> Iterator[Edit]:
    for block in blocks_in(code.tree):
        for statement in block:
            match statement:
                case ast.If() if (truth := _truth(statement.test)) is not None:
                    edit = _branch_taken(code, statement, block, truth)
                case ast.For(iter=items, orelse=[]) if _truth(items) is False:
                    edit = code.remove(statement, block)
                case ast.Pass() if len(block) > 1:
                    edit = code.remove(statement, block)
                case ast.Return() | ast.Raise() if statement is not block[-1]:
                    rest = range(statement.end_lineno or 0, block[-1].end_lineno or 0)
                    if "yield" in code.rows_text(rest):
                        continue  # It may be what makes this a generator.
                    edit = code.replace_rows(rest)
                case _:
                    continue
            yield edit
            break  # Two removals could leave the block empty.


def _branch_taken(code: Snippet, node: ast.If, block: list[ast.stmt], truth: bool) -> Edit:
    """Replaces an `if` or an `elif` by the branch that it takes."""
    taken, rows = node.body if truth else node.orelse, code.rows([node])
    text, indent = code.rows_text(code.rows(taken)) if taken else "", " " * node.col_offset
    goes_on = bool(taken) and code.source(taken[0]).startswith("elif ")
    if code.source(node).startswith("elif "):
        return code.replace_rows(rows, text if goes_on or not taken else f"{indent}else:\n{text}")
    if not taken:
        return code.remove(node, block)
    if goes_on:
        return code.replace_rows(rows, text.replace(f"{indent}elif ", f"{indent}if ", 1))
    comments = code.rows_text(range(rows.start, node.lineno - 1)) if truth else ""
    return code.replace_rows(rows, comments + dedented(text))
