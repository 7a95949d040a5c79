"""Arguments that libraries have renamed or dropped, and defaults that they have changed."""

import ast
import re

from tf2migrate.rule import Example, Kind, Program, Rule
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses

rule = Rule(
    "changed-library-argument",
    "Its library has changed this argument or its default. The rewrite gives the old result.",
    """
    Defaults are spelled out only in TF1 programs: `KMeans` tried ten starts, `get_dummies` gave
    integers, `stats.mode` kept its axis, and `np.load(...).item()` could read a pickle.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf
            from scipy import stats

            rows = np.vstack(np.full(2, n) for n in (1, 1, 4))
            usual = stats.mode(rows)[0][0]
            x = tf.constant(np.percentile(rows, 70, interpolation="lower") + usual)
            print(tf.Session().run(x))
            """,
            """
            import numpy as np
            import tensorflow as tf
            from scipy import stats

            rows = np.vstack(list(np.full(2, n) for n in (1, 1, 4)))
            usual = stats.mode(rows, keepdims=True)[0][0]
            x = tf.constant(np.percentile(rows, 70, method="lower") + usual)
            print(x.numpy())
            """,
        )
    ],
)

# By library and function: old keyword > new one, or a keyword that no longer has an effect.
_KEYWORDS = {
    "numpy": {
        "reshape": "newshape>shape",
        "percentile quantile nanpercentile nanquantile": "interpolation>method",
        "histogram histogram2d histogramdd": "normed>density",
        "corrcoef save": "bias ddof fix_imports",
    },
    "scipy": {
        "bicg bicgstab cg cgs gcrotmk gmres lgmres minres qmr": "tol>rtol restrt>restart",
        "eigh eigvalsh": "eigvals>subset_by_index turbo",
        "pinv pinvh": "cond>atol rcond>rtol",
        "solve solve_banded solve_triangular": "debug",
        "kendalltau": "initial_lexsort",
        "remez": "Hz>fs",
        "dual_annealing": "local_search_options>minimizer_kwargs",
    },
    "sklearn": {
        "TSNE": "n_iter>max_iter",
        "KMeans k_means": "n_jobs precompute_distances",
        "OneHotEncoder": "sparse>sparse_output",
        "AgglomerativeClustering": "affinity>metric",
        "AdaBoostClassifier BaggingClassifier": "base_estimator>estimator",
        "GridSearchCV RandomizedSearchCV": "iid",
        "precision_recall_curve": "probas_pred>y_score",
    },
    "pandas": {"read_csv read_table": "warn_bad_lines", "to_datetime": "infer_datetime_format"},
    "networkx": {"node_link_data node_link_graph": "link>edges"},
    "json": {"load loads": "encoding"},
}
_LOST = {
    "SciPy": {"firls firwin firwin2": "nyq", "simpson": "even", "ttest_ind": "permutations"},
    "pandas": {"read_csv read_table": "date_parser"},
    "sklearn": {"LinearRegression Ridge Lasso ElasticNet": "normalize"},
}
# The same for methods, and for the functions of pyplot that stand for them.
_OF_METHODS = {
    "hist": "normed>density",
    "grid": "b>visible",
    "boxplot": "labels>tick_labels",
    "stem": "use_line_collection",
    "savefig": "frameon papertype",
    "to_csv": "line_terminator>lineterminator",
}
# The old default, after the number of positional arguments that do not yet reach it.
_DEFAULTS = {
    "scipy": {"mode": "3 keepdims=True"},
    "sklearn": {"KMeans": "2 n_init=10", "TSNE": '1 init="random" learning_rate=200.0'},
    "pandas": {"get_dummies": "7 dtype=np.uint8"},
    "networkx": {"node_link_data": '1 edges="links"', "node_link_graph": '3 edges="links"'},
}
# A keyword with one value, and what says the same today.
_SPELLINGS: dict[str, dict[str, dict[tuple[str, object], str]]] = {
    "sklearn": {
        "SGDClassifier": {("loss", "log"): 'loss="log_loss"'},
        "LogisticRegression": {
            ("multi_class", "auto"): "",
            ("multi_class", "multinomial"): "",
            ("penalty", "none"): "penalty=None",
        },
        "KMeans": {("algorithm", "auto"): "", ("algorithm", "full"): ""},
    },
    "pandas": dict.fromkeys(
        ("read_csv", "read_table"),
        {
            ("error_bad_lines", False): 'on_bad_lines="skip"',
            ("error_bad_lines", True): "",
            ("squeeze", False): "",
            ("delim_whitespace", True): 'sep=r"\\s+"',
            ("delim_whitespace", False): "",
        },
    ),
    "scipy": {"solve": {("sym_pos", True): 'assume_a="pos"', ("sym_pos", False): ""}},
    "numpy": {"array": {("copy", False): "copy=None"}},
}


class _Changes:
    """What to do to the keywords of each call. A call can be rewritten only once."""

    def __init__(self) -> None:
        self.calls: dict[ast.AST, tuple[Use, list[str], list[str]]] = {}
        self.wrappers: list[tuple[Use, str]] = []  # They go around the rewritten calls.

    def note(self, use: Use, add: str = "", drop: str = "") -> None:
        _, added, dropped = self.calls.setdefault(use.node, (use, [], []))
        added += [add] if add else []
        dropped += [drop] if drop else []

    def move(self, use: Use, moves: str) -> None:
        for old, _, new in (move.partition(">") for move in moves.split()):
            if old in use.keywords and new:
                use.rename_keyword(old, new)
            elif old in use.keywords:
                self.note(use, drop=old)


def _keywords(uses: Uses, changes: _Changes) -> None:
    for library, table in _KEYWORDS.items():
        for names, moves in table.items():
            for use in uses.functions(library, *names.split()):
                changes.move(use, moves)
    for library, table in _LOST.items():
        for names, lost in table.items():
            message = f"{library} has removed `{lost}`, so this call fails. Port it by hand."
            for use in uses.functions(library.lower(), *names.split()):
                if lost in use.keywords:
                    uses.program.report(use.frame, use.keywords[lost], message, Kind.MANUAL)
    for name, moves in _OF_METHODS.items():
        for use in uses.named(name) if name not in uses.index.defined else ():
            changes.move(use, moves)


def _one_against_rest(use: Use, changes: _Changes) -> None:
    """The classifier no longer trains one model for each class by itself."""
    is_asked = use.constant("multi_class") == "ovr"
    if not is_asked and (use.constant("solver") != "liblinear" or "multi_class" in use.keywords):
        return
    user = getattr(use.editor.parents[use.parent], "func", None)
    is_wrapped = user is not None and ast.unparse(user).endswith("OneVsRestClassifier")
    needs_itself = re.search(r"coef_|(sample|class)_weight|SearchCV", use.frame.source.text)
    if is_asked and (is_wrapped or not needs_itself):
        changes.note(use, drop="multi_class")
    if not is_wrapped and not needs_itself:
        changes.wrappers.append((use, "import:sklearn.multiclass:OneVsRestClassifier({})"))


def _old_habits(uses: Uses, changes: _Changes) -> None:
    for library, table in _DEFAULTS.items():
        for use in uses.functions(library, *table):
            most, *defaults = table[use.name].split()
            is_plain = {None, "link"}.isdisjoint(use.keywords) and len(use.args) <= int(most)
            if is_plain and ".mstats." not in uses.dotted(use.frame, use.node):
                for default in (d for d in defaults if d.partition("=")[0] not in use.keywords):
                    changes.note(use, default)
    for library, spellings in _SPELLINGS.items():
        for use in uses.functions(library, *spellings):
            for (keyword, value), new in spellings[use.name].items():
                if use.constant(keyword) == value:
                    changes.note(use, new, keyword)
    for use in uses.functions("sklearn", "KFold", "StratifiedKFold"):
        is_ordered = use.constant("shuffle") is False or "shuffle" not in use.keywords
        if is_ordered and len(use.args) < 2 and use.constant("random_state") is not None:
            changes.note(use, drop="random_state")
    for use in uses.functions("sklearn", "mean_squared_error"):
        if use.constant("squared") is False:
            changes.note(use, drop="squared")
            use.redirect("import:sklearn.metrics:root_mean_squared_error")
    for use in uses.functions("sklearn", "LogisticRegression"):
        _one_against_rest(use, changes)
    for use in uses.functions("pandas", "read_csv", "read_table"):
        if use.constant("squeeze") is True:
            changes.note(use, drop="squeeze")
            changes.wrappers.append((use, '{}.squeeze("columns")'))
    for use in uses.functions("numpy", "load"):
        is_object = getattr(use.editor.parents[use.parent], "attr", "") == "item"
        is_plain = len(use.args) == 1 and {None, "allow_pickle"}.isdisjoint(use.keywords)
        if is_plain and (is_object or "encoding" in use.keywords):
            changes.note(use, "allow_pickle=True")


def _is_lazy(node: object) -> bool:
    match node:
        case ast.Call(ast.Name("map" | "zip" | "filter") | ast.Attribute(attr="values")):
            return True
    return isinstance(node, ast.GeneratorExp)


def _sequences(uses: Uses) -> None:
    """numpy stacks only sequences now, and sums no generator."""
    for use in uses.functions(
        "numpy", "stack", "vstack", "hstack", "dstack", "column_stack", "sum"
    ):
        if not use.args or not any(map(_is_lazy, uses.origins(rows := use.args[0]))):
            continue
        is_generator = isinstance(rows, ast.GeneratorExp)
        if use.name == "sum" and is_generator and not use.keywords:
            is_hidden = "sum" in use.editor.variables or "import *" in use.frame.source.text
            use.editor.replace(use.node, use.editor.code("import:builtins:" * is_hidden + "sum"))
            use.report()
        elif use.name != "sum":
            is_alone = is_generator and len(use.args) == 1 and not use.keywords
            shares_brackets = (
                is_alone and use.editor.extent(rows)[1] == use.editor.extent(use.parent)[1]
            )
            use.wrap(rows, "(list{})" if shares_brackets else "list({})")


def _matrices(uses: Uses) -> None:
    """scikit-learn no longer takes an `np.matrix`, which `todense` gives."""
    makers = {use.parent for use in uses.named("todense")}
    makers |= {use.parent for use in uses.functions("numpy", "mat", "matrix", "asmatrix")}
    if not uses.imports("sklearn") or not makers:
        return
    methods = uses.methods("fit", "transform", "fit_transform", "predict", "predict_proba")
    for use in (*methods, *uses.functions("sklearn", "normalize", "scale", "cosine_similarity")):
        for given in use.args[:1]:
            if (origins := uses.origins(given)) and origins <= makers:
                use.wrap(given, "np.asarray({})")


@rule.check
def keep_arguments(program: Program) -> None:
    uses, changes = Uses(program), _Changes()
    _keywords(uses, changes)
    _sequences(uses)
    if uses.is_tf1:
        _old_habits(uses, changes)
        _matrices(uses)
    for use, added, dropped in changes.calls.values():
        use.change_keywords(added, dropped)
    for use, wrapper in changes.wrappers:
        use.wrap(use.parent, wrapper)
