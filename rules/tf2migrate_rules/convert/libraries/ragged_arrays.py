"""Arrays of rows that differ in shape, which numpy now rejects."""

import ast
import re

from tf2migrate.rule import (
    Container,
    Example,
    Frame,
    Items,
    Program,
    Rule,
    Unknown,
    Value,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.libraries.library_uses import Uses
from tf2migrate_rules.convert.libraries.scalars import is_scalar

rule = Rule(
    "ragged-array",
    "numpy rejects rows whose items differ in shape, where it once made an array of objects.",
    """
    `np.array(list(zip(inputs, labels)))` gets there, as do a list of sentences or of graphs that
    the data fills, and `np.unique` of tuples of any length. The support file's `array_of_rows`
    gives the same array as before, whether or not they differ. So it does for a list that has
    both numbers and fetched arrays of one element. Lists of numbers, of fetched results and of
    arrays that were given a shape stay as they are.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            pairs = np.array(list(zip(np.ones((4, 3)), np.zeros((4, 2)))))
            x = tf.placeholder(tf.float32, [3])
            print(tf.Session().run(tf.reduce_sum(x), {x: pairs[1][0]}))
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import array_of_rows

            pairs = array_of_rows(list(zip(np.ones((4, 3)), np.zeros((4, 2)))))
            x = tf.TensorSpec([3], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def reduce_sum_step(x):
                return tf.reduce_sum(x)


            print(reduce_sum_step(pairs[1][0]).numpy())
            """,
        )
    ],
)


# What gives a number, a text, a fetched result, or an array of a shape that the program chose.
EVEN = re.compile(
    r"loop counter|\b(int|float|len|str|round|abs|bool|ord|index|strip|format|run|eval|zeros|ones"
    r"|eye|full|reshape|resize|imresize|pad|mean|std|sum|max|min|argmax|argmin|norm|randint|uniform"
    r"|random|normal|rand|randn|time|math\.\w+|\w+_score)\b"
)
_TAKING_ROWS = ("array", "asarray", "save")
_REDUCTIONS = ("argmax", "argmin", "average", "max", "mean", "median", "min", "std", "sum")
ARRANGING = ("expand_dims", "ravel", "reshape", "resize", "squeeze", "transpose")


def _is_zip(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) == "zip" and len(node.args) > 1


def _may_differ(item: Value) -> bool:
    """Whether the items of a list, which `item` stands for, may have different shapes."""
    if isinstance(item, Unknown):
        return not item.scalar and not item.dimension and not EVEN.search(item.reason)
    content = item.content() if isinstance(item, Container) else None
    if not isinstance(item, Container) or not isinstance(content, Items):
        return False
    match item.cell.history[0][1].target:
        case ast.ListComp(_, [ast.comprehension(_, ast.Call(ast.Name("range"), [size]), [])]):
            if isinstance(size, ast.Constant | ast.Name | ast.Attribute):
                return any(_may_differ(part) for part in _options(content) if _is_array(part))
        case ast.List([_, *_]) | ast.Tuple() if not content.rest:
            return any(map(_is_array, _options(content)))
    return True


def _options(content: Items) -> list[Value]:
    return [option for item in content.every() for option in options(item)]


def _is_array(item: Value) -> bool:
    return isinstance(item, Container) or (isinstance(item, Unknown) and item.array)


def _is_uneven(rows: object) -> bool:
    content = rows.content() if isinstance(rows, Container) else None
    if not isinstance(content, Items):
        return False
    is_zipped = any(_is_zip(row.cell.history[0][1].target) for row in _rows(rows))
    if is_zipped or content.rest:
        return is_zipped or any(map(_may_differ, _options(content)))
    rows_known = [row.content() for row in _rows(rows)]
    sizes = [None if row.rest else len(row.known) for row in rows_known if isinstance(row, Items)]
    return len(set(sizes)) > 1 or sizes.count(None) > 1


def _results_among_numbers(rows: object) -> set[Value]:
    """What was fetched for a list like `[0.0, value]`, where the value may have the shape `[1]`."""
    content = rows.content() if isinstance(rows, Container) else None
    items = _options(content) if isinstance(content, Items) else []
    fetches = (fetch for item in items if isinstance(item, Unknown) for fetch in item.fetched)
    if all(map(_is_array, items)):
        return set()
    return {fetch for fetch in fetches if not all(map(is_scalar, nodes_in(fetch)))}


def _lists_given_to_numpy(program: Program) -> list[tuple[ast.Call, str, Frame, object]]:
    """Each call with the function's name, and what it read."""
    found = []
    for read in program.trace.reads:
        match read.site.node:
            case ast.Call(ast.Attribute(ast.Name("np" | "numpy"), function), given) as call:
                if len(given) == 1 + (function == "save") or (given and function in ARRANGING):
                    found.append((call, function, read.site.frame, read.write.cell.owner))
    return found


def results_held_as_objects(program: Program) -> set[Value]:
    """What was fetched for the lists of which numpy made arrays of objects."""
    calls = program.cached(_lists_given_to_numpy)
    lists = {rows for _, function, _, rows in calls if function in (*_TAKING_ROWS, *ARRANGING)}
    return set[Value]().union(*map(_results_among_numbers, lists))


def _rows(value: object) -> list[Container]:
    content = value.content() if isinstance(value, Container) else None
    items = content.every() if isinstance(content, Items) else ()
    return [row for item in items for row in options(item) if isinstance(row, Container)]


def _lists_weights(call: ast.Call, place: int) -> bool:
    match call.args[place:]:
        case [ast.Call(ast.Attribute(attr="get_weights"))]:
            return True
    return False


@rule.check
def uneven_rows(program: Program) -> None:
    if not Uses(program).is_tf1 or not program.trace.actions:
        return
    found = {}
    for node, function, frame, owner in program.cached(_lists_given_to_numpy):
        if node in found:
            continue
        if function in _TAKING_ROWS and all(given.arg == "dtype" for given in node.keywords):
            if _results_among_numbers(owner) or (not node.keywords and _is_uneven(owner)):
                found[node] = (function, frame)
        elif function in (*_REDUCTIONS, *ARRANGING) and _results_among_numbers(owner):
            found[node] = (function, frame)
        elif function == "unique":
            if any(getattr(row.content(), "rest", None) for row in _rows(owner)):
                found[node] = (function, frame)
    for use in Uses(program).functions("numpy", *_TAKING_ROWS):
        if use.call and not use.keywords and _lists_weights(use.call, use.name == "save"):
            found[use.call] = (use.name, use.frame)
    for node, (function, frame) in found.items():
        editor = program.editor(frame)
        if function not in ("array", "asarray"):
            editor.wrap(node.args[function == "save"], editor.code("support.array_of_rows({})"))
        else:
            editor.replace(node.func, editor.code("support.array_of_rows"))
        program.report(frame, node, rule.message)
