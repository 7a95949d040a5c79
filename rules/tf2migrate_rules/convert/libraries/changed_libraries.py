"""Library functions that kept their names, but take or give other types."""

import ast
import re

from tf2migrate.rule import Editor, Example, Kind, Program, Rule
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses, files_of

rule = Rule(
    "changed-library-type",
    "This function now takes or gives another type. A conversion keeps the old one.",
    """
    `random.sample` no longer takes a set, which it used to turn into a tuple. networkx gives sparse
    arrays where it gave matrices, so `*` would multiply element by element. `random.seed` no
    longer hashes a date or one of numpy's integers.
    """,
    examples=[
        Example(
            """
            import random
            import tensorflow as tf

            unseen = set(range(4)) - {0, 1}
            x = tf.placeholder(tf.int32, [2])
            print(tf.Session().run(tf.reduce_sum(x), {x: random.sample(unseen, 2)}))
            """,
            """
            import random
            import tensorflow as tf
            from tf2_support import step_taking

            unseen = set(range(4)) - {0, 1}
            x = tf.TensorSpec([2], tf.int32)


            @step_taking(x)
            def reduce_sum_step(x):
                return tf.reduce_sum(x)


            print(reduce_sum_step(random.sample(tuple(unseen), 2)).numpy())
            """,
        )
    ],
)

_SET = re.compile(r"(frozen)?set|.*\.(keys|items|union|intersection|(symmetric_)?difference)")
_MATRICES = ("adjacency_matrix", "laplacian_matrix", "normalized_laplacian_matrix")
# scikit-learn made these modules private. Their packages have the same public names.
_NOW_PRIVATE = re.compile(
    r"sklearn\.(metrics\.(classification|ranking|regression)|preprocessing\.(data|label)"
    r"|cluster\.k_means_|manifold\.t_sne|decomposition\.pca|neighbors\.kde|ensemble\.forest"
    r"|linear_model\.logistic|svm\.classes)"
)


def _is_set(origin: object) -> bool:
    if isinstance(origin, ast.BinOp):
        return _is_set(origin.left) or _is_set(origin.right)
    if isinstance(origin, ast.Call):
        return bool(_SET.fullmatch(ast.unparse(origin.func)))
    return isinstance(origin, ast.Set | ast.SetComp)


def _assigned(name: ast.expr, editor: Editor) -> list[ast.expr]:
    """What a function assigns to one of its names, which shows also where no entry calls it."""
    function = next((n for n in editor.ancestry(name) if isinstance(n, ast.FunctionDef)), name)
    assignments = [node for node in ast.walk(function) if isinstance(node, ast.Assign)]
    return [a.value for a in assignments if ast.unparse(a.targets[0]) == ast.unparse(name)]


def _is_hashed(use: Use, seed: object) -> bool:
    """Whether it is a date or comes from numpy. The hash of a small integer is that integer."""
    made = seed.iter if isinstance(seed, ast.For) else seed
    if not isinstance(made, ast.Call):
        return False
    return use.uses.dotted(use.frame, made.func).startswith(("numpy.", "datetime."))


@rule.check
def keep_types(program: Program) -> None:
    if not program.has_old_libraries:
        return
    uses = Uses(program)
    for use in uses.functions("random", "sample"):
        for given in use.args[:1]:
            if any(map(_is_set, (*uses.origins(given), *_assigned(given, use.editor)))):
                use.wrap(given, "tuple({})")
    for use in uses.functions("random", "seed"):
        for given in use.args[:1]:
            if (seeds := uses.origins(given)) and all(_is_hashed(use, seed) for seed in seeds):
                use.wrap(given, "hash({})")
    for use in uses.functions("networkx", *_MATRICES):
        use.wrap(use.parent, "import:scipy.sparse:csr_matrix({})")


@rule.check
def import_from_packages(program: Program) -> None:
    for frame, editor in files_of(program) if Uses(program).imports("sklearn") else ():
        for node in editor.parents:
            if isinstance(node, ast.ImportFrom) and _NOW_PRIVATE.fullmatch(node.module or ""):
                names = ", ".join(map(ast.unparse, node.names))
                if re.search(r"\b_", names):
                    message = "scikit-learn has made this module private. Copy what you need of it."
                    program.report(frame, node, message, Kind.MANUAL)
                    continue
                line = (
                    f"from {str(node.module).rpartition('.')[0]} import {names}{editor.tail(node)}"
                )
                editor.rewrite(node, lambda _, line=line: [line])  # type: ignore[misc]
                program.report(frame, node, "scikit-learn has made this module private.")
