"""The types that pandas gave to columns of text, of mixed values and of dates."""

import ast
import re

from tf2migrate.rule import Editor, Example, Program, Rule
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses, files_of
from tf2migrate_rules.convert.libraries.tables import is_column, is_grouped, is_table, owner_of

rule = Rule(
    "old-pandas-types",
    "pandas now gives or demands another type here. The rewrite gives the old result.",
    """
    Text was kept in arrays of objects. pandas 3 has an option for that; without it the program
    warns and goes on. A column changed its type to hold what was stored in it or `replace` left.
    Statistics passed over columns of text, `str.replace` took a regular expression, and dates
    counted nanoseconds. `stack` dropped missing values, and `pct_change` filled them.
    """,
    examples=[
        Example(
            """
            import pandas as pd
            import tensorflow as tf

            table = pd.DataFrame({"count": [1, 2], "word": ["a", "b"]})
            table.loc[0, "count"] = 0.5
            print(tf.Session().run(tf.constant(table.mean().values)), sum(table.dtypes == object))
            """,
            """
            import pandas as pd
            import tensorflow as tf
            from tf2_support import keep_text_as_objects, widening, without_text

            keep_text_as_objects()

            table = pd.DataFrame({"count": [1, 2], "word": ["a", "b"]})
            widening(table.loc)[0, "count"] = 0.5
            print(tf.constant(without_text(table).mean().values).numpy(), sum(table.dtypes == object))
            """,  # noqa: E501
        )
    ],
)

_SETTING = re.compile(r"future\.infer_string|keep_text_as_objects")
# What shows that text is no longer held as objects, or stores something else among it.
_SEEING_TEXT = "dtype dtypes select_dtypes astype unique values loc iloc ix at iat replace fillna"
_OF_GROUPS = ("mean", "median", "std", "var")
_STATISTICS = (*_OF_GROUPS, "corr", "cov", "quantile", "skew", "kurt")
_INTEGER = re.compile(r"(\w+\.)?(int(64)?|long)|'(int(64)?|i8)'")
_SPECIAL = re.compile(r"[][\\.^$*+?{}|()]")


def _text_as_objects(uses: Uses) -> None:
    if not any(uses.named(*_SEEING_TEXT.split())):
        return
    for frame, editor in files_of(uses.program):
        if "pandas" not in editor.source.text or _SETTING.search(editor.source.text):
            continue
        imports = {
            editor.statement_of(alias): None
            for alias in editor.source.nodes(ast.alias)
            if (getattr(editor.parents[alias], "module", None) or alias.name) == "pandas"
        }
        for statement in imports:
            line = f"{editor.code('support.keep_text_as_objects')}()"
            editor.insert(_last_import(editor, statement), ["", line].copy)
            uses.program.report(frame, statement, rule.message)
            if editor.parents[statement] is editor.source.tree:
                break


def _last_import(editor: Editor, statement: ast.stmt) -> ast.stmt:
    """The last before the first use of what `statement` imports."""
    names = {alias.asname or alias.name for alias in getattr(statement, "names", ())}
    block = editor.siblings(statement)
    for following in block[block.index(statement) + 1 :]:
        if isinstance(following, ast.Import | ast.ImportFrom):
            statement = following
        elif "*" in names or any(getattr(n, "id", "") in names for n in ast.walk(following)):
            editor.touch(following)  # So the support file is imported before it.
            break
    return statement


def _stores(uses: Uses) -> None:
    for use in uses.item_writes():
        if use.name in ("loc", "iloc") and isinstance(use.node, ast.Attribute):
            # What is stored through a column is widened by `column_of`.
            is_due = not (is_column(use.receiver) and is_table(use, owner_of(use.receiver)))
            is_due &= "column_of(" not in ast.unparse(use.receiver)
        else:
            is_masked = isinstance(getattr(use.parent, "slice", None), ast.Compare)
            is_due = is_masked and isinstance(use.node, ast.Name) and is_table(use, use.node)
        if is_due:
            use.wrap(use.node, "support.widening({})")


def _replaces_cells(use: Use) -> bool:
    """Whether the arguments are such as a string's `replace` does not take."""
    match use.args:
        case [ast.Dict() | ast.List() | ast.DictComp(), *_] | [_]:
            return True
        case [_, ast.Constant(int() | float()) | ast.UnaryOp() | ast.Attribute(attr="nan" | "NaN")]:
            return True
    return not {"to_replace", "value"}.isdisjoint(use.keywords)


def _replacements(uses: Uses) -> None:
    for use in uses.methods("replace"):
        if getattr(use.receiver, "attr", "") != "str":
            is_put_back = "inplace" in use.keywords and not isinstance(use.receiver, ast.Name)
            if _replaces_cells(use) and not is_put_back:
                use.replace("support.replace_cells({self}, {arguments})")
        elif {None, "regex"}.isdisjoint(use.keywords) and len(use.args) < 6:
            match use.args:
                case [ast.Constant(str(old)), ast.Constant(str(new)), *_]:
                    if len(old) > 1 and (_SPECIAL.search(old) or "\\" in new):
                        use.change_keywords(["regex=True"], [])
                case _:
                    use.replace("support.replace_text({self}, {arguments})")


def _statistics(uses: Uses) -> None:
    for use in uses.methods(*_STATISTICS, "sum"):
        is_plain = not use.args and not use.keywords
        if is_grouped(use):
            if is_plain and use.name == "sum":
                use.replace("support.sum_of_groups({self})")
            elif is_plain and use.name in _OF_GROUPS:
                use.change_keywords(["numeric_only=True"], [])
        elif use.name != "sum" and isinstance(use.receiver, ast.Name | ast.Attribute):
            if "numeric_only" not in use.keywords and is_table(use, use.receiver):
                use.wrap(use.receiver, "support.without_text({})")


def _gaps(uses: Uses) -> None:
    """`stack` left missing values out, and `pct_change` filled them first."""
    for use in uses.methods("stack", "pct_change"):
        table = getattr(use.receiver, "value", use.receiver)
        if not (is_table(use, use.receiver) or is_table(use, table)):
            continue
        if use.name == "pct_change" and "fill_method" not in use.keywords and len(use.args) < 2:
            if getattr(getattr(use.receiver, "func", None), "attr", "") != "ffill":
                use.rename("ffill().pct_change")
        elif use.name == "stack" and "dropna" not in use.keywords:
            if getattr(use.editor.parents[use.parent], "attr", "") != "dropna":
                use.wrap(use.parent, '{}.dropna(how="all")')


def _dates(uses: Uses) -> None:
    """Their unit shows only once they are taken for integers."""
    casts = (given for use in uses.named("astype", "view") for given in use.args[:1])
    if any(uses.named("asi8", "to_numeric")) or any(
        map(_INTEGER.fullmatch, map(ast.unparse, casts))
    ):
        makers = [*uses.functions("pandas", "to_datetime", "date_range", "DatetimeIndex")]
        readers = uses.functions("pandas", "read_csv", "read_table")
        for use in (*makers, *(use for use in readers if "parse_dates" in use.keywords)):
            if "in_nanoseconds(" not in ast.unparse(use.editor.statement_of(use.node)):
                use.wrap(use.parent, "support.in_nanoseconds({})")


@rule.check
def keep_column_types(program: Program) -> None:
    uses = Uses(program)
    if uses.imports("pandas") and uses.is_tf1:
        _text_as_objects(uses)
        _stores(uses)
        _replacements(uses)
        _statistics(uses)
        _gaps(uses)
        _dates(uses)
