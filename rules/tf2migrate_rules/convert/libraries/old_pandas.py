"""What pandas has removed, and the writes that its copy-on-write now loses or forbids."""

import ast
import re
from collections.abc import Iterator

from tf2migrate.rule import Example, Program, Rule
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses, called_name, files_of
from tf2migrate_rules.convert.libraries.tables import (
    is_column,
    is_grouped,
    is_table,
    owner_of,
    ranks_of,
)

rule = Rule(
    "old-pandas",
    "pandas has removed or changed this. The rewrite gives the old result.",
    """
    `append`, `ix`, `as_matrix` and an axis given by position are gone. `table[column][row] = x` and
    `table[column].fillna(x, inplace=True)` no longer change the table, and `values` is read-only.
    Groups have other keys and columns, and an integer is no longer a position among labels.
    A series took `[:, None]` and `ravel`, statistics took a `level`, and `value_counts` gave other
    names. The support file's helpers leave objects that are not pandas' as they are.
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
            from tf2_support import append_rows, column_of, keep_text_as_objects

            keep_text_as_objects()

            table = pd.DataFrame({"a": [1.0, None], "b": [3.0, 4.0]})
            column_of(table, "a").fillna(2, inplace=True)
            table = append_rows(table, {"a": 5, "b": 6}, ignore_index=True)
            print(tf.reduce_sum(table.drop("b", axis=1).values).numpy())
            """,
        )
    ],
)

_IN_PLACE = "fillna replace clip interpolate where mask ffill bfill".split()
_SUMMARIES = ("mean", "median", "std", "var")
_BY_COLUMN = ("mean", "prod", "std", "var")
_UNITS = {"H": "h", "T": "min", "S": "s", "L": "ms", "M": "ME", "Q": "QE", "A": "YE", "Y": "YE"}
_INDEXERS = ("loc", "iloc", "at", "iat")
_BY_LEVEL = (*_SUMMARIES, "all", "any", "count", "max", "min", "prod", "sem", "skew", "sum")
# What sees neither the names of counts nor the order of equal ones.
_BLIND = (*_SUMMARIES, "count", "get", "max", "min", "shape", "size", "sum", "tolist", "values")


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
            use.replace("support.counts_of(import:pandas:Series({0}))")
    for use in uses.members("week", "weekofyear"):
        if getattr(use.receiver, "attr", "") == "dt":
            use.replace("{self}.isocalendar().week.astype(int)")
    for use in uses.methods("fillna"):
        method = {"ffill": "ffill", "pad": "ffill", "bfill": "bfill", "backfill": "bfill"}
        if new := method.get(str(use.constant("method"))):
            use.rename(new)
            use.change_keywords([], ["method"])
    for use in (*uses.methods("drop"), *uses.functions("pandas", "concat")):
        match use.args:
            case [_, ast.Constant(0 | 1 | "columns" | "index") as axis]:
                use.wrap(axis, "axis={}")


def _statistics(uses: Uses) -> None:
    for use in uses.methods("mad"):
        use.replace("support.mean_deviation({self}, {arguments})")
    for use in uses.methods(*_BY_LEVEL):
        if "level" in use.keywords:
            use.replace(f'support.by_level({{self}}, "{use.name}", {{arguments}})')
    for use in uses.methods("value_counts"):
        user = use.editor.parents[use.parent]
        is_one = isinstance(getattr(user, "slice", None), ast.Constant)
        if not is_one and getattr(user, "attr", "") not in _BLIND and called_name(user) != "len":
            use.replace("support.counts_of({self}, {arguments})")


def _adds_axis(index: ast.expr) -> bool:
    parts = index.elts if isinstance(index, ast.Tuple) else []
    return any(ast.unparse(part).endswith(("None", "newaxis")) for part in parts)


def _series_as_arrays(uses: Uses) -> None:
    found = [(use, use.receiver) for use in uses.methods("ravel")]
    for frame, editor in files_of(uses.program):
        items = (item for item in editor.source.nodes(ast.Subscript) if _adds_axis(item.slice))
        found += [(Use(uses, frame, item), item.value) for item in items]
    for use, series in found:
        if 1 in ranks_of(use, series):
            use.wrap(series, "support.without_labels({})")


def _named_rows(uses: Uses) -> Iterator[tuple[Use, str, ast.AST]]:
    """The names that may hold a row, each with the code in which it does."""
    for use in uses.methods("iterrows"):
        loop = use.editor.parents[use.parent]
        match getattr(loop, "target", None):
            case ast.Tuple([_, ast.Name(row)]):
                yield use, row, loop if isinstance(loop, ast.For) else use.editor.parents[loop]
    for use in uses.methods("apply"):
        match use.args:
            case [ast.Lambda(ast.arguments(args=[first])) as function] if use.constant("axis") == 1:
                yield use, first.arg, function
    for use in uses.members("iloc", "loc"):
        match statement := use.editor.parents[use.parent]:
            case ast.Assign([ast.Name(row)], ast.Subscript(_, index)):
                if not isinstance(getattr(index, "elts", [index])[0], ast.Slice):
                    yield use, row, use.editor.parents[statement]


def _rows_by_position(uses: Uses) -> None:
    """`row[0]` used to be the first cell where no column is called 0."""
    rows = {
        node.value: use
        for use, row, scope in _named_rows(uses)
        for node in ast.walk(scope)
        if isinstance(node, ast.Subscript) and _is_integer(node.slice)
        if isinstance(node.value, ast.Name) and node.value.id == row
    }
    for name, use in rows.items():
        use.wrap(name, "support.cells_of({})")


def _is_integer(node: ast.expr) -> bool:
    node = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(node, ast.Constant) and type(node.value) is int


def _cells_by_position(uses: Uses) -> None:
    """So were `table.iloc[row][0]` and `table.mean()[0]`."""
    rows = [(use, use.parent) for use in uses.members("iloc", "loc")]
    summaries = uses.methods(*_SUMMARIES, "min", "max", "value_counts")
    rows += [(use, use.parent) for use in summaries if is_table(use, owner_of(use.receiver))]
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
        values = use.args[0]
        has_columns = isinstance(getattr(values, "slice", None), ast.List)
        if is_indexed or is_table(use, owner_of(values) if has_columns else values):
            member = f".{use.name}" * isinstance(use.node, ast.Attribute)
            call = f"support.by_column({{self}}{member}, {{0}})"
            is_place = isinstance(user, ast.Subscript) and is_indexed and _is_integer(user.slice)
            use.replace(f"support.cells_of({call})" if is_place else call)


def _splits(uses: Uses) -> None:
    for use in uses.functions("numpy", "split", "array_split"):
        if len(use.args) == 2 and not use.keywords:
            callee = getattr(use.args[0], "func", None)
            table = callee.value if isinstance(callee, ast.Attribute) else use.args[0]
            if is_table(use, table):
                member = f".{use.name}" * isinstance(use.node, ast.Attribute)
                use.replace(f"support.split_rows({{self}}{member}, {{arguments}})")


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
        if is_grouped(use) and not use.keywords.get("include_groups"):
            use.replace("support.apply_to_groups({self}, {arguments})")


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


def _write_through(use: Use, column: ast.expr, helper: str = "column_of") -> None:
    editor = use.editor
    start = editor.code(f"support.{helper}(")
    if isinstance(column, ast.Attribute):
        table, name = column.value, editor.string(column.attr)
        editor.replace(column, lambda view: f"{start}{editor.render(table, view)}, {name})")
    elif isinstance(column, ast.Subscript):
        parts = column.value, column.slice
        editor.replace(
            column, lambda view: start + ", ".join(editor.render(p, view) for p in parts) + ")"
        )
    use.report(column)


def _lost_writes(uses: Uses) -> None:
    for use in uses.methods(*_IN_PLACE):
        column = use.receiver
        is_named = isinstance(column, ast.Attribute) and is_table(use, column.value)
        if use.constant("inplace") is True and (is_named or is_column(column)):
            _write_through(use, column)
    for use in uses.item_writes():
        column = use.node
        if isinstance(column, ast.Attribute) and column.attr in _INDEXERS:
            column = column.value
        if is_column(column) and is_table(use, owner_of(column)):
            _write_through(use, column)
        elif isinstance(column, ast.Attribute) and column.attr not in ("ix", "values"):
            if is_table(use, column.value):
                _write_through(use, column, "column_or_attribute")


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
            _statistics(uses)
            _series_as_arrays(uses)
            _rows_by_position(uses)
            _groups(uses)
            _cells_by_position(uses)
            _numpy_by_column(uses)
            _splits(uses)
            _frequencies(uses)
            _lost_writes(uses)
            _read_only_values(uses)
