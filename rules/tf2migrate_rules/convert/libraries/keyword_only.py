"""Arguments that could be given by position, and now need their names."""

import ast

from tf2migrate.rule import Example, Program, Rule
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses

rule = Rule(
    "keyword-only-argument",
    "Its library now takes this argument only by name.",
    "scikit-learn and pandas have kept only the first few arguments of a function positional.",
    examples=[
        Example(
            """
            import io
            import pandas as pd
            import tensorflow as tf

            table = pd.read_csv(io.StringIO("1;2"), ";", header=None)
            print(tf.Session().run(tf.reduce_sum(table.values)))
            """,
            """
            import io
            import pandas as pd
            import tensorflow as tf
            from tf2_support import keep_text_as_objects

            keep_text_as_objects()

            table = pd.read_csv(io.StringIO("1;2"), sep=";", header=None)
            print(tf.reduce_sum(table.values).numpy())
            """,
        )
    ],
)

# The old order of the parameters. `_` is one that is still positional.
_PARAMETERS = {
    "sklearn": {
        "confusion_matrix": "_ _ labels sample_weight",
        "classification_report": "_ _ labels target_names sample_weight digits",
        "accuracy_score": "_ _ normalize sample_weight",
        "f1_score precision_score recall_score": "_ _ labels pos_label average sample_weight",
        "precision_recall_fscore_support": "_ _ beta labels pos_label average",
        "roc_auc_score": "_ _ average sample_weight",
        "roc_curve precision_recall_curve": "_ _ pos_label sample_weight",
        "log_loss": "_ _ eps normalize sample_weight labels",
        "normalize": "_ _ axis copy",
        "scale": "_ axis with_mean with_std copy",
        "label_binarize": "_ classes neg_label pos_label",
        "compute_class_weight": "_ classes y",
        "load_iris load_wine load_breast_cancer load_diabetes": "return_X_y",
        "make_moons make_circles": "_ shuffle noise random_state",
        "make_blobs": "_ _ centers cluster_std center_box shuffle random_state",
    },
    "sklearn.model_selection": {"KFold StratifiedKFold": "_ shuffle random_state"},
    "pandas": {"read_csv read_table": "_ sep delimiter header names index_col"},
}


def _name_arguments(use: Use, parameters: str) -> None:
    names = parameters.split()
    if len(use.args) > len(names) or any(isinstance(given, ast.Starred) for given in use.args):
        return
    named = [pair for pair in zip(names, use.args, strict=False) if pair[0] != "_"]
    # A name cannot go inside an argument's own brackets.
    if not any(_is_bracketed(use, given) for _, given in named):
        for name, given in named:
            use.wrap(given, f"{name}={{}}")


def _is_bracketed(use: Use, given: ast.expr) -> bool:
    editor, place = use.editor, use.args.index(given)
    earlier = use.args[place - 1] if place else use.node
    return editor.text[editor.extent(earlier)[1] : editor.extent(given)[0]].count("(") > (not place)


@rule.check
def name_arguments(program: Program) -> None:
    uses = Uses(program)
    for library, table in _PARAMETERS.items():
        for names, parameters in table.items():
            for use in uses.functions(library, *names.split()):
                _name_arguments(use, parameters)
    for use in uses.methods("pivot") if uses.imports("pandas") and uses.is_tf1 else ():
        _name_arguments(use, "index columns values")
