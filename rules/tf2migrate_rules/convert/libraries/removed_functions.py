"""Functions and arguments of numpy, SciPy and others that are gone without a namesake."""

import ast

from tf2migrate.rule import Call, Example, Program, Rule, Value, is_path
from tf2migrate_rules.convert.libraries.library_uses import Uses, files_of

rule = Rule(
    "removed-library-function",
    "Its library has removed this function or argument. The rewrite gives the same result.",
    """
    The image functions of `scipy.misc` come from the support file, on Pillow. As they did in SciPy,
    they stretch an array that is not `uint8` to the range 0 to 255.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf
            from scipy.integrate import simps

            squares = np.reshape(np.arange(4.0) ** 2, newshape=(1, 4))
            print(np.asscalar(simps(squares)), np.in1d(squares, [4]).sum())
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import simps as tf2_simps

            squares = np.reshape(np.arange(4.0) ** 2, shape=(1, 4))
            print(tf2_simps(squares).item(), np.isin(squares, [4]).ravel().sum())
            """,
        )
    ],
)

_EXPRESSIONS = {
    "numpy.asscalar": ("a", "{a}.item()"),
    "numpy.asfarray": ("a", "np.asarray({a}, dtype=float)"),
    "numpy.msort": ("a", "np.sort({a}, axis=0)"),
    "networkx.info": ("G", "str({G})"),
    "scipy.stats.itemfreq": ("a", "np.transpose(np.unique({a}, return_counts=True))"),
}


def expression(call: Call) -> Value:
    call.replace(_EXPRESSIONS[call.name][1])
    return call.opaque(array=not call.name.endswith(("asscalar", "info")))


for _name, (_parameters, _) in _EXPRESSIONS.items():
    rule.call(_name, parameters=_parameters)(expression)


_OF_GRAPHS = {
    "to_numpy_matrix": ("to_numpy_array", "np.asmatrix({})"),
    "to_scipy_sparse_matrix": ("to_scipy_sparse_array", "support.sparse_matrix({})"),
    "adj_matrix": ("adjacency_matrix", "import:scipy.sparse:csr_matrix({})"),
}


@rule.call(*(f"networkx.{name}" for name in _OF_GRAPHS), parameters="*args, **kwargs")
def matrix_of_graph(call: Call) -> Value:
    successor, wrapper = _OF_GRAPHS[call.name.rpartition(".")[2]]
    call.rename(f"import:networkx:{successor}")
    call.wrap(wrapper)
    return call.opaque(array=True)


@rule.call("networkx.connected_component_subgraphs", parameters="G")
def components(call: Call) -> Value:
    if not (graph := call.source_of("G")) or not is_path(graph):
        raise call.refuse("networkx has removed this. Give the graph a name first.")
    parts = "import:networkx:connected_components({G})"
    call.replace(f"({{G}}.subgraph({{part}}).copy() for {{part}} in {parts})")
    return call.opaque()


@rule.support({"sklearn.utils.linear_assignment_.linear_assignment": "linear_assignment"})
def assignment(call: Call) -> Value:
    return call.opaque(array=True)


@rule.call("numpy.in1d", reference="np.isin", parameters="ar1, ar2, assume_unique, invert")
def in1d(call: Call) -> Value:
    for old, new in (("ar1", "element"), ("ar2", "test_elements")):
        if old in call.bound and call.bound[old].keyword:
            call.change(old, keyword=new)
    call.wrap("{}.ravel()")
    return call.opaque(array=True)


@rule.support(
    {
        **{f"scipy.misc.{name}": name for name in ("imread", "imsave", "imresize", "imrotate")},
        "scipy.ndimage.imread": "imread",
    }
)
def image_function(call: Call) -> Value:
    if call.name.endswith(("imread", "imsave")):
        call.acts()
    return call.opaque(array=True)


@rule.call(
    "scipy.misc.toimage",
    reference="support.toimage",
    parameters="arr, *, high, low, cmin, cmax, mode, channel_axis",
)
def to_image(call: Call) -> Value:
    if (call.constant("low", 0), call.constant("high", 255)) != (0, 255):
        raise call.refuse("Scale the array to `low` and `high` yourself, and make it uint8.")
    call.drop("high", "low")
    return image_function(call)


@rule.support({"inspect.getargspec": "getargspec"})
def argument_names(call: Call) -> Value:
    return call.opaque()


@rule.support(
    {"scipy.integrate.simps": "simps", "matplotlib.mlab.bivariate_normal": "bivariate_normal"}
)
def of_arrays(call: Call) -> Value:
    return call.opaque(array=True)


@rule.support({f"networkx.{name}": name for name in ("read_gpickle", "write_gpickle")})
def pickled_graph(call: Call) -> Value:
    call.acts()
    return call.opaque()


rule.manual(
    ["sklearn.datasets.load_boston", "sklearn.datasets.fetch_mldata"],
    "scikit-learn no longer has this data. Load it from a file, or with `fetch_openml`.",
)
rule.manual(
    [
        f"sklearn.{name}"
        for name in "cross_validation grid_search learning_curve externals.joblib lda qda "
        "datasets.samples_generator utils.linear_assignment_ preprocessing.Imputer "
        "metrics.jaccard_similarity_score".split()
    ],
    "scikit-learn has removed this. Its release notes name the successor.",
)
rule.manual(
    [f"scipy.misc.{name}" for name in "imshow imfilter bytescale fromimage".split()],
    "SciPy has removed its image functions. Use Pillow.",
)
rule.manual(
    [f"sklearn.cross_validation.{name}" for name in ("KFold", "StratifiedKFold", "ShuffleSplit")],
    "Its namesake in `sklearn.model_selection` takes the data in `split`, not in its constructor.",
)

_PREAMBLES = ("pgf.preamble", "text.latex.preamble")


@rule.check
def arguments(program: Program) -> None:
    uses = Uses(program)
    for use in uses.functions("yaml", "load"):
        if len(use.args) == 1 and not use.keywords and isinstance(use.node, ast.Attribute):
            use.rename("full_load")
    for frame, editor in files_of(program):
        for node in editor.parents if ".preamble" in editor.source.text else ():
            for lines in _preambles(node):
                editor.wrap(lines, f"{editor.source.quote}\\n{editor.source.quote}.join({{}})")
                program.report(frame, lines, rule.message)


def _preambles(node: ast.AST) -> list[ast.expr]:
    """LaTeX preambles given as lists of lines, which matplotlib now wants as one string."""
    pairs: list[tuple[ast.expr | None, ast.expr]] = []
    if isinstance(node, ast.Dict):
        pairs = list(zip(node.keys, node.values, strict=True))
    elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
        pairs = [(node.targets[0].slice, node.value)]
    return [
        value
        for key, value in pairs
        if isinstance(key, ast.Constant) and key.value in _PREAMBLES and isinstance(value, ast.List)
    ]
