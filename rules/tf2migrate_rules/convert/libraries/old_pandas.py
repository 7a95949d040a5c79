"""What pandas has removed, and the writes that its copy-on-write now loses or forbids."""

import ast
import re
from collections.abc import Iterator

from tf2migrate.rule import Example, Program, Rule
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses

rule = Rule(
    "old-pandas",
    "pandas has removed or changed this. The rewrite gives the old result.",
    """
    `append`, `ix`, `as_matrix` and an axis given by position are gone. `table[column][row] = x` and
    `table[column].fillna(x, inplace=True)` no longer change the table, and `values` is read-only.
    Groups have other keys and columns, and an integer is no longer a position among labels.
    The support file's helpers leave objects that are not pandas' as they are.
    """,
    examples=[
        Example(
            """
            import pandas as pd
            import tensorflow as tf

            table = pd.DataFrame({"a": [1.0, None], "b": [3.0, 4.0]})
            table["a"].fillna(2, inplace=True)
            table = table.append({"a": 5, "b": 6}, ignore_index=True)
            print(tf.Session().run(tf.reduce_sum(table.drop("b", 1).values)))
            """,
            """
            import pandas as pd
            import tensorflow as tf
            from tf2_support import append_rows, column_of

            table = pd.DataFrame({"a": [1.0, None], "b": [3.0, 4.0]})
            column_of(table, "a").fillna(2, inplace=True)
            table = append_rows(table, {"a": 5, "b": 6}, ignore_index=True)
            print(tf.reduce_sum(table.drop("b", axis=1).values).numpy())
            """,
        )
    ],
)

_IN_PLACE = "fillna replace clip interpolate where mask ffill bfill".split()
_GIVING_TABLES = "copy drop dropna drop_duplicates fillna merge reset_index sort_values".split()
_SUMMARIES = ("mean", "median", "std", "var")
_BY_COLUMN = ("mean", "prod", "std", "var")
_UNITS = {"H": "h", "T": "min", "S": "s", "L": "ms", "M": "ME", "Q": "QE", "A": "YE", "Y": "YE"}
_INDEXERS = ("loc", "iloc", "at", "iat")


def _removed(uses: Uses) -> None:
    for use in uses.methods("as_matrix", "get_values"):
        # SciPy's rotations have an `as_matrix` too.
        if not use.args and not use.keywords and "Rotation" not in use.frame.source.text:
            use.rename("to_numpy")
    for use in uses.named("append") if uses.is_tf1 else ():
        # A list's `append` gives nothing, so its result is not kept.
        is_kept = isinstance(
            use.editor.parents[use.parent], ast.Assign | ast.Attribute | ast.Return
        )
        is_method = isinstance(use.node, ast.Attribute) and not uses.dotted(use.frame, use.node)
        if use.call and is_kept and is_method:
            use.replace("support.append_rows({self}, {arguments})")
    for use in uses.members("ix"):
        if isinstance(use.parent, ast.Subscript):
            use.replace("support.by_label_or_position({self})")
    for use in uses.methods("set_value", "get_value"):
        if len(use.args) == 2 + (use.name == "set_value") and not uses.imports("theano"):
            use.replace(f"support.{use.name}_at({{self}}, {{arguments}})")
    for use in uses.functions("pandas", "value_counts"):
        if len(use.args) == 1 and not use.keywords:
            use.replace("import:pandas:Series({0}).value_counts()")
    for use in uses.methods("fillna"):
        method = {"ffill": "ffill", "pad": "ffill", "bfill": "bfill", "backfill": "bfill"}
        if new := method.get(str(use.constant("method"))):
            use.rename(new)
            use.change_keywords([], ["method"])
    for use in (*uses.methods("drop"), *uses.functions("pandas", "concat")):
        match use.args:
            case [_, ast.Constant(0 | 1 | "columns" | "index") as axis]:
                use.wrap(axis, "axis={}")


def _rows_by_position(uses: Uses) -> None:
    """`row[0]` used to be the first cell where no column is called 0."""
    for use in uses.methods("iterrows"):
        loop = use.editor.parents[use.parent]
        match getattr(loop, "target", None):
            case ast.Tuple([_, ast.Name(row)]):
                scope = loop if isinstance(loop, ast.For) else use.editor.parents[loop]
                for node in ast.walk(scope):
                    match node:
                        case ast.Subscript(ast.Name(name), ast.Constant(int())) if name == row:
                            use.wrap(node.value, "support.by_label_or_position({})")


def _is_integer(node: ast.expr) -> bool:
    node = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(node, ast.Constant) and type(node.value) is int


def _cells_by_position(uses: Uses) -> None:
    """So were `table.iloc[row][0]` and `table.mean()[0]`."""
    rows = [(use, use.parent) for use in uses.members("iloc", "loc")]
    summaries = uses.methods(*_SUMMARIES, "min", "max", "value_counts")
    rows += [(use, use.parent) for use in summaries if _is_table(use, _owner(use.receiver))]
    for use, row in rows:
        match use.editor.parents[row]:
            case ast.Subscript(value, index, ast.Load()) if value is row and _is_integer(index):
                use.wrap(row, "support.cells_of({})")


def _numpy_by_column(uses: Uses) -> None:
    """`np.max(table)` gave a value for each column, and now gives one for all."""
    for use in uses.functions("numpy", "amax", "amin", "max", "min", "sum", *_BY_COLUMN):
        if len(use.args) != 1 or use.keywords:
            continue
        user = use.editor.parents[use.parent]
        is_indexed = isinstance(user, ast.Subscript) and user.value is use.parent
        if is_indexed or _is_table(use, use.args[0]):
            member = f".{use.name}" * isinstance(use.node, ast.Attribute)
            call = f"support.by_column({{self}}{member}, {{0}})"
            is_place = isinstance(user, ast.Subscript) and is_indexed and _is_integer(user.slice)
            use.replace(f"support.cells_of({call})" if is_place else call)


def _owner(node: ast.expr) -> ast.expr:
    return node.value if isinstance(node, ast.Subscript) else node


def _groups(uses: Uses) -> None:
    for use in uses.methods("groupby"):
        user = use.editor.parents[use.parent]
        if isinstance(user, ast.Subscript) and isinstance(user.slice, ast.Tuple):
            use.wrap(user.slice, "list(({}))")
        # A list of one column gave plain keys, and now gives tuples.
        match [*use.args[:1], *(k.value for k in [use.keywords.get("by")] if k)]:
            case [ast.List([ast.Constant(str(name))]) as listed]:
                if not isinstance(user, ast.Attribute | ast.Subscript):
                    use.editor.replace(listed, use.editor.string(name))
                    use.report(listed)
    for use in uses.methods("apply"):
        if _is_grouped(use) and not use.keywords.get("include_groups"):
            use.replace("support.apply_to_groups({self}, {arguments})")
    for use in uses.methods(*_SUMMARIES):
        # Columns of text used to be left out.
        if _is_grouped(use) and not use.args and not use.keywords:
            use.change_keywords(["numeric_only=True"], [])


def _is_grouped(use: Use) -> bool:
    callees = [getattr(origin, "func", None) for origin in use.uses.origins(use.receiver)]
    callees.append(getattr(use.receiver, "func", None))
    return any(getattr(callee, "attr", "") == "groupby" for callee in callees)


def _frequencies(uses: Uses) -> None:
    for use in uses.named("delta"):
        if getattr(use.receiver, "attr", "") == "freq" and not use.call:
            use.replace("import:pandas:Timedelta({self})")
    for use in uses.named("date_range", "resample", "Grouper", "asfreq", "floor"):
        keywords = [use.keywords.get(name) for name in ("freq", "rule")]
        for given in (*use.args[:1], *(keyword.value for keyword in keywords if keyword)):
            found = re.fullmatch(r"(\d*)([A-Z])", str(getattr(given, "value", "")))
            if found and (unit := _UNITS.get(found[2])):
                use.editor.replace(given, use.editor.string(found[1] + unit))
                use.report(given)


def _is_table(use: Use, node: ast.expr) -> bool:
    callees = [getattr(origin, "func", origin) for origin in use.uses.origins(node)]
    return any(
        use.uses.dotted(use.frame, callee).startswith("pandas.")
        or getattr(callee, "attr", "") in (*_GIVING_TABLES, "read_csv", "DataFrame")
        for callee in callees
        if isinstance(callee, ast.AST)
    )


def _write_through(use: Use, column: ast.expr) -> None:
    editor = use.editor
    start = editor.code("support.column_of(")
    if isinstance(column, ast.Attribute):
        table, name = column.value, editor.string(column.attr)
        editor.replace(column, lambda view: f"{start}{editor.render(table, view)}, {name})")
    elif isinstance(column, ast.Subscript):
        parts = column.value, column.slice
        editor.replace(
            column, lambda view: start + ", ".join(editor.render(p, view) for p in parts) + ")"
        )
    use.report(column)


def _is_column(node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice | ast.Tuple)


def _lost_writes(uses: Uses) -> None:
    for use in uses.methods(*_IN_PLACE):
        column = use.receiver
        is_named = isinstance(column, ast.Attribute) and _is_table(use, column.value)
        if use.constant("inplace") is True and (is_named or _is_column(column)):
            _write_through(use, column)
    for use in uses.item_writes():
        column = use.node
        if isinstance(column, ast.Attribute) and column.attr in _INDEXERS:
            column = column.value
        if (
            isinstance(column, ast.Subscript)
            and _is_column(column)
            and _is_table(use, column.value)
        ):
            _write_through(use, column)


def _changed_arrays(uses: Uses) -> Iterator[ast.expr]:
    yield from (use.node for use in uses.item_writes())
    yield from (use.node for use in uses.updates())
    yield from (use.args[0] for use in uses.named("shuffle", "fill_diagonal") if use.args)


def _read_only_values(uses: Uses) -> None:
    views: dict[ast.AST, Use] = {use.node: use for use in uses.named("values") if not use.call}
    views |= {use.parent: use for use in uses.methods("to_numpy", "as_matrix")}
    waiting = list(_changed_arrays(uses)) if views else []
    seen: set[object] = set()
    while waiting:
        for origin in uses.origins(waiting.pop()) - seen:
            seen.add(origin)
            if isinstance(origin, ast.Subscript):
                waiting.append(origin.value)
            elif isinstance(origin, ast.AST) and origin in views:
                views[origin].wrap(origin, "support.writable({})")


@rule.check
def keep_pandas(program: Program) -> None:
    uses = Uses(program)
    if uses.imports("pandas"):
        _removed(uses)
        if uses.is_tf1:
            _rows_by_position(uses)
            _groups(uses)
            _cells_by_position(uses)
            _numpy_by_column(uses)
            _frequencies(uses)
            _lost_writes(uses)
            _read_only_values(uses)
