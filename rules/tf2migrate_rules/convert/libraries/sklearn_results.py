"""scikit-learn's functions that kept their names and arguments, but give other results."""

import ast

from tf2migrate.rule import Example, Program, Rule
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses, called_name

rule = Rule(
    "changed-sklearn-result",
    "scikit-learn now gives another result here. The support file gives the old one.",
    """
    `PCA` chose other signs, `log_loss` clipped at 1e-15, `precision_recall_curve` stopped at full
    recall, and the first threshold of `roc_curve` was finite. `roc_auc_score` raised `ValueError`
    for labels of one class, which is kept where the program may catch it. `TSNE` took fewer samples
    than its perplexity.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf
            from sklearn import metrics

            scores = tf.Session().run(tf.constant([0.25, 0.5, 0.75]))
            print(metrics.roc_curve([0, 1, 1], scores)[2])
            """,
            """
            import tensorflow as tf
            from sklearn import metrics
            from tf2_support import finite_roc_curve

            scores = tf.constant([0.25, 0.5, 0.75]).numpy()
            print(finite_roc_curve([0, 1, 1], scores)[2])
            """,
        )
    ],
)

_SUCCESSORS = {
    "PCA": "SignedPCA",
    "log_loss": "clipped_log_loss",
    "precision_recall_curve": "short_precision_recall_curve",
}


def _may_be_caught(use: Use, depth: int = 2) -> bool:
    """Whether a `try` stands around it, or around a call of the function that it is in."""
    for node in use.editor.ancestry(use.node):
        for handler in node.handlers if isinstance(node, ast.Try) else ():
            caught = ast.unparse(handler.type) if handler.type else "Exception"
            if "ValueError" in caught or "Exception" in caught:
                return True
        if isinstance(node, ast.FunctionDef):
            callers = use.uses.named(node.name) if depth else ()
            return any(_may_be_caught(caller, depth - 1) for caller in callers)
    return False


def _drops_thresholds(use: Use) -> bool:
    match use.editor.parents[use.parent]:
        case ast.Assign([ast.Tuple([_, _, ast.Name(name)])]):
            names = use.editor.source.nodes(ast.Name)
            return not any(n.id == name and isinstance(n.ctx, ast.Load) for n in names)
    return False


def _embeddings(uses: Uses) -> None:
    users = [use.editor.parents[use.parent] for use in uses.functions("sklearn", "TSNE")]
    assigned = {ast.unparse(node.targets[0]) for node in users if isinstance(node, ast.Assign)}
    for use in uses.named("fit", "fit_transform"):
        makers = map(called_name, uses.origins(use.receiver))
        # By name too, since plots are often made where no entry leads.
        if use.call and ("TSNE" in makers or ast.unparse(use.receiver) in assigned):
            use.replace(f"support.fit_tsne({{self}}.{use.name}, {{arguments}})")


@rule.check
def keep_results(program: Program) -> None:
    uses = Uses(program)
    if not uses.imports("sklearn") or not uses.is_tf1:
        return
    for use in uses.functions("sklearn", *_SUCCESSORS):
        use.redirect(f"support.{_SUCCESSORS[use.name]}")
    for use in filter(_may_be_caught, uses.functions("sklearn", "roc_auc_score")):
        use.redirect("support.strict_roc_auc_score")
    for use in uses.functions("sklearn", "roc_curve"):
        if not _drops_thresholds(use):
            use.redirect("support.finite_roc_curve")
    if any(uses.functions("sklearn", "TSNE")):
        _embeddings(uses)
