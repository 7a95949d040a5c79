"""numpy functions and indexing that kept their names, but take or give other shapes."""

import ast

from tf2migrate.rule import Example, Program, Rule
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses, called_name, files_of
from tf2migrate_rules.convert.libraries.provenance import Origin

rule = Rule(
    "changed-array-shape",
    "numpy 2 takes or gives another shape here. The rewrite keeps the old one.",
    """
    The inverse of `unique` was flat, `solve` took a stack of vectors, `meshgrid` and
    `broadcast_arrays` gave lists, and a list of slices indexed as a tuple does.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            table = np.array([[5, 3], [3, 9]])
            ranks = np.unique(table, return_inverse=True)[1]
            first_column = table[[slice(None), 0]]
            print(tf.Session().run(tf.constant(ranks)), first_column)
            """,
            """
            import numpy as np
            import tensorflow as tf

            table = np.array([[5, 3], [3, 9]])
            ranks = np.unique(np.ravel(table), return_inverse=True)[1]
            first_column = table[tuple([slice(None), 0])]
            print(tf.constant(ranks).numpy(), first_column)
            """,
        )
    ],
)


def _gives_inverse(use: Use) -> bool:
    is_asked = len(use.args) > 2 or "return_inverse" in use.keywords
    return is_asked and 0 < len(use.args) < 5 and {None, "axis"}.isdisjoint(use.keywords)


def _is_kept_as_list(use: Use) -> bool:
    match use.editor.parents[use.parent]:
        case ast.Assign([ast.Tuple() | ast.List()]):
            return False
        case user:
            return isinstance(user, ast.Assign | ast.AugAssign | ast.BinOp | ast.Return)


def _lists_slices(origin: Origin) -> bool:
    items = [origin.elt] if isinstance(origin, ast.ListComp) else getattr(origin, "elts", [])
    is_list = isinstance(origin, ast.List | ast.ListComp)
    return is_list and any(called_name(node) == "slice" for i in items for node in ast.walk(i))


def _indices(uses: Uses) -> None:
    for frame, editor in files_of(uses.program):
        for index in (node.slice for node in editor.source.nodes(ast.Subscript)):
            if isinstance(index, ast.Name | ast.Attribute | ast.List | ast.BinOp | ast.ListComp):
                if any(map(_lists_slices, uses.origins(index))):
                    Use(uses, frame, index).wrap(index, "tuple({})")


@rule.check
def keep_shapes(program: Program) -> None:
    uses = Uses(program)
    if not uses.is_tf1:
        return
    for use in filter(_gives_inverse, uses.functions("numpy", "unique")):
        if called_name(use.args[0]) != "ravel" and not isinstance(use.args[0], ast.Starred):
            use.wrap(use.args[0], "np.ravel({})")
    for use in uses.functions("numpy.linalg", "solve"):
        use.replace("support.solve_each({arguments})")
    for use in filter(_is_kept_as_list, uses.functions("numpy", "meshgrid", "broadcast_arrays")):
        use.wrap(use.parent, "list({})")
    if any(uses.named("slice")):
        _indices(uses)
