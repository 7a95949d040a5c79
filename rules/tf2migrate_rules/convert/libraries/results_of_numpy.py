"""numpy functions that kept their names and shapes, but give other values or types."""

import ast
import re

from tf2migrate.rule import Example, Program, Rule
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses, called_name
from tf2migrate_rules.convert.libraries.number_kinds import is_float, lacks_nan

rule = Rule(
    "changed-numpy-result",
    "numpy now gives another result here. The rewrite gives the old one.",
    """
    `floor`, `ceil`, `trunc` and `fix` made floats of integers, `np.float64` made a number of an
    array with one element, and `unique` kept every NaN. The order in which `argsort`,
    the partitions and pandas' `sort_values` leave equal items now depends on the processor.
    `with_old_ties` brings back the old order, and with it about the old time. A line stays as it
    is where the source shows that it cannot matter, as in `int(np.ceil(n))` or a stable sort.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            scores = tf.Session().run(tf.constant([1.0, 0.0] * 10))
            halves = np.floor(np.arange(3))
            halves += 0.5
            print(np.argsort(scores)[:5], halves, len(np.unique([np.nan, np.nan])))
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import as_floats, with_old_ties

            scores = tf.constant([1.0, 0.0] * 10).numpy()
            halves = np.floor(as_floats(np.arange(3)))
            halves += 0.5
            print(np.argsort(with_old_ties(scores))[:5], halves, len(np.unique([np.nan, np.nan], equal_nan=False)))
            """,  # noqa: E501
        )
    ],
)

_CASTS = re.compile(r"u?int\d*|float\d*")
_DISTINCT = "arange argsort linspace permutation rand randn range unique".split()


def _is_cast(use: Use) -> bool:
    """Whether the result gets another type at once, or is only compared."""
    user = use.editor.parents[use.parent]
    while isinstance(user, ast.BinOp) and isinstance(user.op, ast.Add | ast.Sub | ast.Mult):
        user = use.editor.parents[user]
    is_cast = _CASTS.fullmatch(called_name(user)) or getattr(user, "attr", "") == "astype"
    return bool(is_cast) or isinstance(user, ast.Compare)


def _first(use: Use, *keywords: str) -> list[ast.expr]:
    """The first argument, if it is written out."""
    named = [use.keywords[name].value for name in keywords if name in use.keywords]
    return [given for given in (*use.args, *named)[:1] if not isinstance(given, ast.Starred)]


def _rounding(uses: Uses) -> None:
    for use in uses.functions("numpy", "floor", "ceil", "trunc", "fix"):
        for given in _first(use, "x"):
            if not _is_cast(use) and not is_float(use, given):
                use.wrap(given, "support.as_floats({})")


def _doubles(uses: Uses) -> None:
    written_out = ast.Constant | ast.List | ast.ListComp | ast.Tuple
    for use in uses.functions("numpy", "float64", "double", "float_"):
        for given in _first(use):
            if not all(
                isinstance(origin, written_out) or called_name(origin) in ("len", "int", "float")
                for origin in uses.origins(given)
            ):
                use.wrap(given, "support.number_if_single({})")


def _nans(uses: Uses) -> None:
    for use in uses.functions("numpy", "unique"):
        is_flat = len(use.args) < 5 and {None, "axis", "equal_nan"}.isdisjoint(use.keywords)
        if is_flat and not all(lacks_nan(use, given) for given in _first(use, "ar")):
            use.change_keywords(["equal_nan=False"], [])
    for use in uses.functions("numpy", "union1d", "setdiff1d", "setxor1d"):
        kept = use.args[: 1 if use.name == "setdiff1d" else 2]
        if len(use.args) != 2 or use.keywords or all(lacks_nan(use, given) for given in kept):
            continue
        if use.name == "union1d":
            use.replace("np.unique(np.append({arguments}), equal_nan=False)")
        else:
            use.change_keywords(["assume_unique=True"], [])
            for given in kept:
                use.wrap(given, "np.unique({}, equal_nan=False)")


def _is_quicksort(use: Use, place: int) -> bool:
    """`place` is that of `kind` among the arguments."""
    kinds = [*use.args[place : place + 1], *(k.value for k in [use.keywords.get("kind")] if k)]
    return not any(getattr(kind, "value", "") in ("mergesort", "stable") for kind in kinds)


def _may_tie(uses: Uses, values: ast.expr) -> bool:
    return not all(
        called_name(source) in _DISTINCT for source, _ in uses.index.provenance.sources(values)
    )


def _ties(uses: Uses) -> None:
    for use in uses.functions("numpy", "argsort", "argpartition"):
        for given in _first(use, "a"):
            # A partition leaves even distinct items in another order.
            if use.name == "argpartition" or (_is_quicksort(use, 2) and _may_tie(uses, given)):
                use.wrap(given, "support.with_old_ties({})")
    for use in uses.functions("numpy", "partition"):
        use.redirect("support.old_partition")
    for use in uses.methods("argsort", "argpartition"):
        if use.name == "argpartition" or (_is_quicksort(use, 1) and _may_tie(uses, use.receiver)):
            use.wrap_receiver("with_old_ties")
    for use in uses.methods("sort_values") if uses.imports("pandas") else ():
        # Several keys have always been sorted stably.
        keys = [origin for by in _first(use, "by") for origin in uses.origins(by)]
        is_single = not keys or any(len(getattr(by, "elts", ())) < 2 for by in keys)
        if is_single and _is_quicksort(use, 4) and {None, "key"}.isdisjoint(use.keywords):
            use.change_keywords(["key=support.with_old_ties"], [])


@rule.check
def keep_results(program: Program) -> None:
    uses = Uses(program)
    if uses.is_tf1:
        _rounding(uses)
        _doubles(uses)
        _nans(uses)
        _ties(uses)
