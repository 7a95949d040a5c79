"""Arrays of one element, used as numbers."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from tf2migrate.rule import (
    Editor,
    Example,
    Frame,
    Lines,
    Node,
    Program,
    Rule,
    View,
    is_path,
)
from tf2migrate_rules.convert.libraries.library_uses import (
    Use,
    Uses,
    called_name,
    files_of,
)
from tf2migrate_rules.convert.libraries.possible_arrays import (
    PLACE_OF_SIZE,
    indexed,
    keeps_axis,
    may_be_array,
)
from tf2migrate_rules.convert.libraries.provenance import Origin
from tf2migrate_rules.convert.libraries.tables import ranks_of

rule = Rule(
    "one-element-array",
    "numpy no longer takes an array of one element for a number. `.item()` gives the number.",
    """
    `float(w)`, `int(w)` and `"%f" % w` now fail for an array of shape `[1]`. The rewrite is made
    for whatever comes from a run, unless it is surely a scalar; and where numpy reduced along an
    axis, drew one number, or made a column of which this is a row. These are followed through
    arithmetic, arguments, returns and containers. What may also be a Python number or a string goes
    through `np.squeeze`. On a scalar neither changes anything. Where such a value is stored in one
    cell of an array, `a[i]` becomes `a[i, ...]`. A pandas series of one element counts as such an
    array. In a list that is fed, these may stand beside numbers; `evened` makes them numbers too.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(tf.ones([1]))
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print("w = %.2f" % sess.run(w))
            """,
            """
            import tensorflow as tf

            w = tf.Variable(tf.ones([1]))
            print("w = %.2f" % w.numpy().item())
            """,
        )
    ],
)

_FORMAT = re.compile(r"%[-+ #0]*\d*(?:\.\d+)?([a-zA-Z%])")
_NUMERIC = set("dieEfFgG")
_TAKING_NUMBERS = re.compile(r"(numpy\.)?(float|int)|math\.(?!fsum|prod)\w+")
_LOGGING = ("debug", "info", "warn", "warning", "error", "critical")
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_EACH = "map(np.squeeze, {})"
_MAKING = re.compile(r"(np|numpy)\.((zeros|ones|empty|full)(_like)?|random\.(rand|randn|normal))")


def _used_as_numbers(uses: Uses, frame: Frame, node: ast.AST) -> Iterator[tuple[ast.expr, str]]:
    """Each with the form that it needs, if it is many numbers."""
    match node:
        case ast.Call(ast.Name("map"), [ast.Name("float" | "int"), values]):
            yield values, _EACH
        case ast.Call(ast.Attribute(_, name), [text, *values]) if name in _LOGGING:
            yield from _formatted(uses, text, values)
        case ast.Call(callee, values):
            if _TAKING_NUMBERS.fullmatch(uses.dotted(frame, callee) or getattr(callee, "id", "")):
                yield from ((one, "") for one in values if not isinstance(one, ast.Starred))
        case ast.BinOp(text, ast.Mod(), ast.Call(ast.Name("tuple"), [values])):
            kinds = _kinds(uses, text)
            yield from [(values, _EACH)] * (bool(kinds) and set(kinds) <= _NUMERIC)
        case ast.BinOp(text, ast.Mod(), right):
            yield from _formatted(uses, text, right.elts if type(right) is ast.Tuple else [right])


def _formatted(
    uses: Uses, text: ast.expr, values: list[ast.expr]
) -> Iterator[tuple[ast.expr, str]]:
    if values and len(kinds := _kinds(uses, text)) == len(values):
        for value, kind in zip(values, kinds, strict=True):
            if kind in _NUMERIC and not isinstance(value, ast.Starred):
                yield value, ""


def _kinds(uses: Uses, text: Origin) -> list[str]:
    """The letters of a format's fields."""
    match text:
        case ast.Constant(str(written)):
            return [kind for kind in _FORMAT.findall(written) if kind != "%"]
        case ast.BinOp(left, ast.Add(), right):
            return _kinds(uses, left) + _kinds(uses, right)
        case ast.Name() | ast.Attribute():
            first, *others = uses.origins(text) or [text]
            return [] if others or type(first) is not ast.Constant else _kinds(uses, first)
    return []


def is_only_shown(uses: Uses, editor: Editor, number: ast.expr) -> bool:
    """Whether it goes straight into a text, and is not cut off to an integer for that."""
    user = editor.parents[number]
    fields, holder = (user.elts, user) if isinstance(user, ast.Tuple) else ([number], number)
    match editor.parents[holder]:
        case ast.BinOp(text, ast.Mod(), right) if right is holder:
            return {"d", "i"}.isdisjoint(_kinds(uses, text)[fields.index(number) :][:1])
    is_written = called_name(user) in ("print", "str", "format", *_LOGGING)
    return is_written or isinstance(user, ast.FormattedValue)


def _is_drawn(origin: Origin) -> bool:
    return isinstance(origin, ast.Call) and ".random." in ast.unparse(origin.func)


def _is_series(uses: Uses, frame: Frame, number: ast.expr) -> bool:
    return any(ranks_of(Use(uses, frame, number), number, with_values=True))


def _may_have_rank(uses: Uses, origin: Origin, rank: int, depth: int = 3) -> bool:
    """Whether this surely makes an array of numbers, and perhaps one of that rank."""
    if not isinstance(origin, ast.Call) or not depth or "object" in ast.unparse(origin):
        return isinstance(origin, Node)
    shapes = [*origin.args, *(given.value for given in origin.keywords if given.arg == "shape")]
    match origin:
        case ast.Call(ast.Attribute(ast.Name("np" | "numpy"), "array"), [ast.List(items), *_]):
            return bool(items) and all(isinstance(item, ast.Constant) for item in items)
        case ast.Call(ast.Attribute(ast.Name("np" | "numpy"), "copy" | "array"), [source, *_]):
            pass
        case ast.Call(ast.Attribute(source, "copy" | "astype")):
            pass
        case _:
            callee = ast.unparse(origin.func)
            sizes = getattr(shapes[0], "elts", None) if shapes and "_like" not in callee else None
            return bool(_MAKING.fullmatch(callee)) and (sizes is None or len(sizes) == rank)
    return all(_may_have_rank(uses, one, rank, depth - 1) for one in uses.origins(source))


def _fill_cells(uses: Uses) -> None:
    """`a[i, ...] = x` is `a[i] = x`, and still takes an array of one element."""
    for use in uses.item_writes():
        target, editor = use.parent, use.editor
        assert isinstance(target, ast.Subscript)
        statement, own = editor.statement_of(target), getattr(target.slice, "elts", [target.slice])
        if not isinstance(statement, ast.Assign | ast.AugAssign):
            continue
        is_cell = _is_cell(uses, target.value, own) or _is_cell(uses, *indexed(target))
        if is_cell and may_be_array(uses, statement.value):
            if isinstance(statement, ast.Assign):
                use.wrap(own[-1], "{}, ...")
            elif type(statement.op) in _OPERATORS and is_path(target):
                editor.rewrite(statement, partial(_updated_cell, editor, statement))
                use.report(target)


def _is_cell(uses: Uses, array: ast.expr, indices: list[ast.expr]) -> bool:
    made = set() if any(map(_is_many, indices)) or not indices else uses.origins(array)
    return bool(made) and all(_may_have_rank(uses, origin, len(indices)) for origin in made)


def _is_many(index: ast.expr) -> bool:
    is_number = not isinstance(index, ast.Constant) or isinstance(index.value, int)
    return not is_number or isinstance(index, ast.Slice | ast.List)


def _updated_cell(editor: Editor, statement: ast.AugAssign, view: View) -> Lines:
    """In place, a cell would have to grow to the shape of what is added."""
    cell, value = editor.render(statement.target, view), editor.value(statement.value, view)
    is_atom = is_path(statement.value) or isinstance(statement.value, ast.Call | ast.Subscript)
    term = f"{_OPERATORS[type(statement.op)]} {value if is_atom else f'({value})'}"
    text = f"{cell[:-1].rstrip(', ')}, ...] = {cell} {term}{editor.tail(statement)}"
    return editor.to_lines(text, statement)


def _form_for(uses: Uses, number: ast.expr, user: ast.AST) -> str:
    takes_text = isinstance(user, ast.Call) and ast.unparse(user.func).endswith(("float", "int"))
    is_numpy = all(
        keeps_axis(origin) or (isinstance(origin, Node) and not takes_text)
        for origin in uses.origins(number)
    )
    is_atom = is_path(number) or isinstance(number, ast.Call | ast.Subscript)
    return "{}.item()" if is_numpy and is_atom else "np.squeeze({})"


@rule.check
def take_items(program: Program) -> None:
    uses = Uses(program)
    if program.has_old_libraries:
        _fill_cells(uses)
    elif not any(uses.functions("numpy.random", *PLACE_OF_SIZE)):
        return
    for frame, editor in files_of(program):
        for user in (*editor.source.nodes(ast.Call), *editor.source.nodes(ast.BinOp)):
            for number, form in _used_as_numbers(uses, frame, user):
                # In newer code, only what is sure to fail.
                is_due = program.has_old_libraries or all(map(_is_drawn, uses.origins(number)))
                if is_due and (may_be_array(uses, number) or _is_series(uses, frame, number)):
                    editor.wrap(number, editor.code(form or _form_for(uses, number, user)))
                    program.report(frame, number, rule.message)
