"""Arrays of one element, used as numbers."""

import ast
import re
from collections.abc import Iterator

from tf2migrate.rule import (
    Editor,
    Example,
    Node,
    Program,
    Role,
    Rule,
    Unknown,
    View,
    is_path,
    options,
)
from tf2migrate_rules.convert.libraries.library_uses import Uses, files_of
from tf2migrate_rules.convert.libraries.provenance import Origin

rule = Rule(
    "one-element-array",
    "numpy no longer takes an array of one element for a number. `.item()` gives the number.",
    """
    `float(w)`, `int(w)` and `"%f" % w` now fail for an array of shape `[1]`. The rewrite is made
    where the value was fetched from a variable or a constant made with such a shape, or from an op
    that keeps an axis, such as `argmax(x, 1)` or `matmul`; and where numpy reduced along an axis or
    drew one number; and for a row of a column. These are followed through arithmetic, arguments,
    returns and containers. What may also be a Python number goes through `np.squeeze`. On a scalar
    neither changes anything. Where such a value is stored in one cell of an array, `a[i]` becomes
    `a[i, ...]`.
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
_OF_SEQUENCES = ("fsum", "prod")
_EMPTY = re.compile(r"(np|numpy)\.(zeros|ones|empty|full)")
_SHAPING = re.compile(r"(np|numpy)\.(zeros|ones|empty|full|random\.\w+)|.*\.reshape", re.S)
_SHAPES = ("shape", "size", "newshape")
_SETTING_WIDTH = ("matmul", "dense", "fully_connected", "reshape")
_ENDS_IN_ONE = re.compile(r"[ =]1[\]),]")
_ACTIVATIONS = (".sigmoid", ".tanh", ".relu", ".softplus", ".identity", ".bias_add")
_FILLED = (".constant", ".zeros", ".ones")
_ELEMENT_WISE = (".add", ".subtract", ".multiply", ".divide", ".square", ".sqrt", ".abs", ".exp")
_REDUCTIONS = ("reduce_", "argmax", "argmin")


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


def _keeps_axis(node: ast.AST) -> bool:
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


def _has_axis(node: Origin, depth: int = 6) -> bool:
    if not isinstance(node, Node) or not depth:
        return isinstance(node, ast.AST) and _keeps_axis(node)
    call = node.call
    if call and (node.role is Role.VARIABLE or node.symbol.endswith(_FILLED)):
        return bool(re.search(r"[\[(][^\[\](),]*\d\.?(, 1)*[\],]", _brackets(node)))
    if not call or node.symbol.endswith(_ELEMENT_WISE):
        return node.symbol != "piece" and any(_has_axis(part, depth - 1) for part in node.inputs)
    if any(word in node.symbol for word in _REDUCTIONS):
        return bool(call["axis"] or call["reduction_indices"])
    return node.symbol.endswith(("matmul", "dense", "fully_connected"))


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
            if isinstance(origin, Node) and len(indices) == 1 and _is_column(origin):
                return True
    return False


def _is_column(node: Node, depth: int = 6) -> bool:
    """Whether a tensor may well have the shape `[n, 1]`."""
    if node.call and (node.role is Role.PLACEHOLDER or node.symbol.endswith(_SETTING_WIDTH)):
        return node.symbol.endswith("matmul") or bool(
            _ENDS_IN_ONE.search(ast.unparse(node.expression))
        )
    keeps_shape = not node.call or node.symbol.endswith((*_ELEMENT_WISE, *_ACTIVATIONS))
    is_open = bool(depth) and keeps_shape and node.symbol != "piece"
    return is_open and any(_is_column(part, depth - 1) for part in node.inputs)


def _may_be_fetched(uses: Uses, number: ast.expr, origins: set[Origin]) -> bool:
    """Where the source does not show what a container gives, the analysis may know."""
    if all(isinstance(origin, Node | ast.Constant) for origin in origins):
        return False
    if isinstance(number, ast.BinOp):
        return any(_may_be_fetched(uses, n, uses.origins(n)) for n in (number.left, number.right))
    held = [o for read in uses.index.provenance.reads[number] for o in options(read.value)]
    held += (item for node, item in uses.program.trace.facts.fetched_items if node is number)
    fetched = (fetch for value in held if isinstance(value, Unknown) for fetch in value.fetched)
    return any(_has_axis(option) for fetch in fetched for option in options(fetch))


def _brackets(node: Node) -> str:
    """The source that may show a node's shape: of a constant, only its lists."""
    if node.role is Role.VARIABLE:
        return ast.unparse(node.expression)
    return "".join(ast.unparse(n) for n in ast.walk(node.expression) if isinstance(n, ast.List))


def _take_items(editor: Editor, parent: ast.AST, forms: dict[ast.AST, str]) -> None:
    """Edit the parent, since a run among its operands is yet to be rewritten."""

    def text(view: View) -> str:
        parts = [part for part in ast.iter_child_nodes(parent) if isinstance(part, ast.expr)]
        texts = [editor.code(forms.get(p, "{}")).format(editor.render(p, view)) for p in parts]
        if isinstance(parent, ast.Tuple):
            return f"({', '.join(texts)}{',' * (len(texts) == 1)})"
        form = "{}({})" if isinstance(parent, ast.Call) else "{} % {}"
        return form.format(editor.standalone(parts[0], texts[0]), texts[1])

    editor.replace(parent, text)


def _has_rank(origin: Origin, rank: int, is_counted: bool) -> bool:
    """Whether this makes an array of numbers of that rank. A named shape could have any."""
    if not isinstance(origin, ast.Call) or not _EMPTY.fullmatch(ast.unparse(origin.func)):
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
        if any(map(_has_axis, uses.origins(statement.value))) or _is_row(uses, statement.value):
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
            is_array = any(map(_has_axis, origins)) or _is_row(uses, number)
            if not is_array and not _may_be_fetched(uses, number, origins):
                continue
            is_numpy = all(isinstance(origin, Node) or _has_axis(origin) for origin in origins)
            is_atom = is_path(number) or isinstance(number, ast.Call | ast.Subscript)
            parent = editor.parents[number]
            form = "{}.item()" if is_numpy and is_atom else "np.squeeze({})"
            forms.setdefault(parent, {})[number] = form
            _take_items(editor, parent, forms[parent])
            program.report(frame, number, rule.message)
