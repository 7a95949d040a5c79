"""Arrays of one element, used as numbers."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from tf2migrate.rule import (
    Editor,
    Example,
    Node,
    Program,
    Rule,
    View,
    is_path,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.libraries.library_uses import Uses, files_of
from tf2migrate_rules.convert.libraries.provenance import Origin
from tf2migrate_rules.convert.libraries.scalars import is_scalar

rule = Rule(
    "one-element-array",
    "numpy no longer takes an array of one element for a number. `.item()` gives the number.",
    """
    `float(w)`, `int(w)` and `"%f" % w` now fail for an array of shape `[1]`. The rewrite is made
    for whatever comes from a run, unless it is surely a scalar; and where numpy reduced along an
    axis, drew one number, or made a column of which this is a row. These are followed through
    arithmetic, arguments, returns and containers. What may also be a Python number or a string goes
    through `np.squeeze`. On a scalar neither changes anything. Where such a value is stored in one
    cell of an array, `a[i]` becomes `a[i, ...]`.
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
_NUMPY = re.compile(r"(np|numpy)\.(random\.(?P<draw>\w+)|argmax|argmin|max|min|sum|mean)")
_PLACE_OF_SIZE = {
    **dict.fromkeys(("rand", "randn", "random", "random_sample", "standard_normal"), 0),
    **dict.fromkeys(("choice", "poisson", "exponential"), 1),
    **dict.fromkeys(("randint", "uniform", "normal", "binomial", "beta", "gamma"), 2),
}
_KEEPING = re.compile(
    r"(np|numpy)\.(around|ceil|clip|cos|floor|maximum|minimum|power|round|searchsorted|sin|tanh)"
)
_OF_SEQUENCES = ("fsum", "prod")
_EMPTY = re.compile(r"(np|numpy)\.(zeros|ones|empty|full)")
_SHAPING = re.compile(r"(np|numpy)\.(zeros|ones|empty|full|random\.\w+)|.*\.reshape", re.S)
_SHAPES = ("shape", "size", "newshape")


def _used_as_numbers(node: ast.AST) -> Iterator[ast.expr]:
    match node:
        case ast.Call(ast.Name("float" | "int"), [value], []):
            yield value
        case ast.Call(ast.Attribute(ast.Name("math"), name), [value], []):
            yield from [value] * (name not in _OF_SEQUENCES)
        case ast.BinOp(ast.Constant(str(text)), ast.Mod(), right):
            kinds = [kind for kind in _FORMAT.findall(text) if kind != "%"]
            values = right.elts if isinstance(right, ast.Tuple) else [right]
            if len(kinds) == len(values):
                yield from (v for v, kind in zip(values, kinds, strict=True) if kind in "dieEfFgG")


def _keeps_axis(node: Origin) -> bool:
    """Whether numpy makes an array here that may well have one element."""
    if not isinstance(node, ast.Call) or not (name := _NUMPY.fullmatch(ast.unparse(node.func))):
        return False
    given = {keyword.arg: ast.unparse(keyword.value) for keyword in node.keywords}
    if not name["draw"]:
        return len(node.args) > 1 or "axis" in given
    place = _PLACE_OF_SIZE.get(name["draw"], len(node.args))
    size = given.get("size", "".join(map(ast.unparse, node.args[place : place + 1])))
    return size in ("1", "[1]", "(1,)")


def _is_drawn(origin: Origin) -> bool:
    return isinstance(origin, ast.Call) and ".random." in ast.unparse(origin.func)


def _sizes(origin: Origin) -> list[ast.expr]:
    """The shape that a call of numpy gives its result, where that is written out."""
    if not isinstance(origin, ast.Call) or not _SHAPING.fullmatch(
        callee := ast.unparse(origin.func)
    ):
        return []
    named = [keyword.value for keyword in origin.keywords if keyword.arg in _SHAPES]
    listed = [a for a in (*named, *origin.args[:3]) if isinstance(a, ast.Tuple | ast.List)]
    is_spread = callee.endswith(("rand", "randn", "reshape")) and not callee.startswith("np.re")
    return listed[0].elts if listed else origin.args * is_spread


def _is_row(uses: Uses, number: ast.expr) -> bool:
    """Whether it may come from an array that was given fewer indices than it has axes."""
    for item in uses.index.provenance.items_in(number):
        indices, array = list[ast.expr](), item
        while isinstance(array, ast.Subscript):
            indices += getattr(array.slice, "elts", [array.slice])
            array = array.value  # type: ignore[assignment]
        if any(isinstance(index, ast.Slice) for index in indices):
            continue
        for origin in uses.origins(array):
            rest = _sizes(origin)[len(indices) :]
            if rest and all(getattr(size, "value", 1) == 1 or is_path(size) for size in rest):
                return True
    return False


def _may_be_array(uses: Uses, number: ast.expr, depth: int = 3) -> bool:
    origins = uses.origins(number)
    calls = (origin for origin in origins if depth and isinstance(origin, ast.Call))
    operands = (a for c in calls if _KEEPING.fullmatch(ast.unparse(c.func)) for a in c.args)
    return (
        any(map(_keeps_axis, origins))
        or any(_may_be_array(uses, operand, depth - 1) for operand in operands)
        or _is_row(uses, number)
        or not all(map(is_scalar, _fetches_behind(uses, number)))
    )


def _fetches_behind(uses: Uses, number: ast.expr) -> Iterator[Node]:
    if isinstance(number, ast.BinOp | ast.UnaryOp | ast.IfExp | ast.BoolOp):
        for part in ast.iter_child_nodes(number):
            if isinstance(part, ast.expr) and part is not getattr(number, "test", None):
                yield from _fetches_behind(uses, part)
        return
    fetches = set(uses.program.trace.facts.fetched_at.get(number, ()))
    for read in uses.index.provenance.reads[number] if is_path(number) else ():
        fetches.update(*(getattr(option, "fetched", ()) for option in options(read.value)))
    yield from (node for fetch in fetches for node in nodes_in(fetch))


def _take_items(editor: Editor, parent: ast.AST, forms: dict[ast.AST, str]) -> None:
    """Edit the parent, since a run among its operands is yet to be rewritten."""

    def text(view: View) -> str:
        taken = {n: editor.code(form).format(editor.render(n, view)) for n, form in forms.items()}
        return editor.written(parent, replace(view, overlay=view.overlay | taken))

    editor.replace(parent, text)
    for number in forms:
        editor.touch(number)


def _has_rank(origin: Origin, rank: int, is_counted: bool) -> bool:
    """Whether this may make an array of numbers of that rank. A named shape could have any."""
    callee = ast.unparse(origin.func) if isinstance(origin, ast.Call) else ""
    if isinstance(origin, Node) or callee.endswith("s_like"):
        return True
    if not isinstance(origin, ast.Call) or not _EMPTY.fullmatch(callee):
        return False
    shapes = [
        *origin.args,
        *(keyword.value for keyword in origin.keywords if keyword.arg == "shape"),
    ]
    if not shapes or "object" in ast.unparse(origin):
        return False
    match shapes[0]:
        case ast.Tuple(sizes) | ast.List(sizes):
            return len(sizes) == rank
        case ast.Constant() | ast.Call(ast.Name("len")):
            return rank == 1
    return rank == 1 and is_counted


def _is_counter(origin: Origin) -> bool:
    return isinstance(origin, ast.For) and ast.unparse(origin.iter).startswith(
        ("range(", "xrange(")
    )


def _fill_cells(uses: Uses) -> None:
    """`a[i, ...] = x` is `a[i] = x`, and still takes an array of one element."""
    for use in uses.item_writes():
        target, editor = use.parent, use.editor
        statement = editor.parents[target]
        if not isinstance(statement, ast.Assign | ast.AugAssign):
            continue
        indices = getattr(index := getattr(target, "slice", target), "elts", [index])
        if any(isinstance(i, ast.Slice) or ast.unparse(i) == "..." for i in indices):
            continue
        if isinstance(index, ast.List):
            continue
        is_counted = all(map(_is_counter, uses.origins(indices[0])))
        if not all(_has_rank(made, len(indices), is_counted) for made in uses.origins(use.node)):
            continue
        if _may_be_array(uses, statement.value):
            use.wrap(indices[-1], "{}, ...")


@rule.check
def take_items(program: Program) -> None:
    uses = Uses(program)
    if program.has_old_libraries:
        _fill_cells(uses)
    elif not any(uses.functions("numpy.random", *_PLACE_OF_SIZE)):
        return
    for frame, editor in files_of(program):
        forms: dict[ast.AST, dict[ast.AST, str]] = {}
        users = (*editor.source.nodes(ast.Call), *editor.source.nodes(ast.BinOp))
        for number in (n for user in users for n in _used_as_numbers(user)):
            origins = uses.origins(number)
            if not program.has_old_libraries and not all(map(_is_drawn, origins)):
                continue  # In newer code, only what is sure to fail.
            if not _may_be_array(uses, number):
                continue
            parent = editor.parents[number]
            takes_text = isinstance(getattr(parent, "func", None), ast.Name)  # As `float` does.
            is_numpy = all(
                _keeps_axis(origin) or (isinstance(origin, Node) and not takes_text)
                for origin in origins
            )
            is_atom = is_path(number) or isinstance(number, ast.Call | ast.Subscript)
            form = "{}.item()" if is_numpy and is_atom else "np.squeeze({})"
            forms.setdefault(parent, {})[number] = form
            _take_items(editor, parent, forms[parent])
            program.report(frame, number, rule.message)
