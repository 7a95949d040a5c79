"""Names that numpy, SciPy and others have dropped since TF1's days, and that only moved."""

from tf2migrate.rule import Call, Example, Rule, Value
from tf2migrate_rules.convert.libraries.removed_names import MOVED

rule = Rule(
    "moved-library-name",
    "This name was removed from its library, which has the same thing under another.",
    """
    Old programs also break on numpy, SciPy, scikit-learn, networkx, matplotlib and the standard
    library. Only names that fail on current versions are changed.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            values = np.array([1, 2], dtype=np.float)
            print(np.product(values), np.mat(values).shape)
            """,
            """
            import numpy as np
            import tensorflow as tf

            values = np.array([1, 2], dtype=float)
            print(np.prod(values), np.asmatrix(values).shape)
            """,
        )
    ],
)

NUMPY = {
    **{name: name for name in ("float", "int", "complex", "object", "str")},
    **dict.fromkeys(("Inf", "Infinity", "PINF", "infty"), "np.inf"),
    **dict.fromkeys(("NaN", "NAN"), "np.nan"),
    **dict.fromkeys(("complex_", "cfloat"), "np.complex128"),
    "NINF": "(-np.inf)",
    "unicode": "str",
    "float_": "np.float64",
    "longfloat": "np.longdouble",
    "bool8": "np.bool_",
    "int0": "np.intp",
    "string_": "np.bytes_",
    "unicode_": "np.str_",
    "typeDict": "np.sctypeDict",
    "alen": "len",
    "alltrue": "np.all",
    "sometrue": "np.any",
    "product": "np.prod",
    "cumproduct": "np.cumprod",
    "round_": "np.round",
    "mat": "np.asmatrix",
    "trapz": "np.trapezoid",
    **{
        name: f"np.exceptions.{name}"
        for name in ("AxisError", "ComplexWarning", "RankWarning", "VisibleDeprecationWarning")
    },
}
rule.rename({f"numpy.{old}": new for old, new in NUMPY.items()})
rule.rename({f"numpy.lib.{name}": f"np.{name}" for name in ("pad", "tile", "unique")})

# SciPy used to export all of numpy.
_FROM_NUMPY = """
    absolute arange argmax argmin argsort around array asarray ceil concatenate cos cumsum diag
    dot exp eye float32 float64 floor hstack inf interp isnan linspace maximum mean meshgrid minimum
    nan ndarray newaxis ones outer pi random reshape sign sin std sum tanh tile transpose unique
    vstack where zeros all allclose amax amin any append arctan arctan2 average bincount clip conj
    copy corrcoef cosh cov cross cumprod delete diff e empty expand_dims flipud fliplr full
    histogram identity imag inner insert int32 int64 isinf isfinite kron load loadtxt log1p
    logical_and logical_not logical_or logspace matrix median mod multiply nonzero ones_like
    polyfit polyval prod ravel real repeat roll save savetxt shape sinh size sort square squeeze
    stack tan trace uint8 var zeros_like
"""
_COMPLEX_FOR_NEGATIVES = ("arccos", "arcsin", "log", "log2", "log10", "power", "sqrt")
rule.rename({f"scipy.{name}": f"np.{name}" for name in _FROM_NUMPY.split()})
rule.rename({f"scipy.{name}": f"np.emath.{name}" for name in _COMPLEX_FOR_NEGATIVES})
rule.rename({f"scipy.{name}": f"np.random.{name}" for name in ("rand", "randn")})
rule.rename({f"scipy.linalg.{name}": f"np.{name}" for name in ("tril", "triu", "kron")})


@rule.call(
    *(f"scipy.sparse.spmatrix.{name}" for name in ("toarray", "tocoo", "tocsr", "tocsc")),
    parameters="matrix",
)
def method_of_base_class(call: Call) -> Value:
    call.replace(f"{{matrix}}.{call.name.rpartition('.')[2]}()")
    return call.opaque()


def _moved(old_module: str, new_module: str, names: str) -> None:
    """Each of `names` is `name`, or `old>new`."""
    for old, _, new in (name.partition(">") for name in names.split()):
        rule.rename({f"{old_module}.{old}": f"import:{new_module}:{new or old}"})


_SELECTION = "train_test_split cross_val_score cross_val_predict"
_moved("scipy.sparse.linalg.eigen.arpack", "scipy.sparse.linalg", "eigs eigsh ArpackNoConvergence")
_moved("scipy.misc", "scipy.special", "comb factorial factorial2 logsumexp")
_moved("scipy.integrate", "scipy.integrate", "trapz>trapezoid cumtrapz>cumulative_trapezoid")
_moved("scipy.linalg", "scipy.linalg", "pinv2>pinv")
_moved("scipy.signal", "scipy.signal.windows", "blackman boxcar gaussian hamming hann hanning>hann")
_moved("scipy.signal", "scipy.signal.windows", "bartlett blackmanharris cosine kaiser triang tukey")
_moved("sklearn.neighbors", "sklearn.metrics", "DistanceMetric")
_moved("sklearn.cross_validation", "sklearn.model_selection", _SELECTION)
_moved("sklearn.grid_search", "sklearn.model_selection", "GridSearchCV ParameterGrid")
_moved("sklearn.learning_curve", "sklearn.model_selection", "learning_curve validation_curve")
_moved("sklearn.lda", "sklearn.discriminant_analysis", "LDA>LinearDiscriminantAnalysis")
_moved("sklearn.metrics", "sklearn.metrics", "calinski_harabaz_score>calinski_harabasz_score")
_moved("sklearn.externals.joblib", "joblib", "dump load Parallel delayed Memory")
_moved(
    "sklearn.datasets.samples_generator",
    "sklearn.datasets",
    "make_blobs make_circles make_classification make_moons make_regression make_swiss_roll",
)
_moved(
    "networkx",
    "networkx",
    "from_scipy_sparse_matrix>from_scipy_sparse_array from_numpy_matrix>from_numpy_array "
    "pagerank_scipy>pagerank hits_scipy>hits OrderedGraph>Graph OrderedDiGraph>DiGraph",
)
_moved("matplotlib.cm", "matplotlib.pyplot", "get_cmap")
_moved("matplotlib.pyplot.cm", "matplotlib.pyplot", "get_cmap")
rule.rename({"pandas.datetime": "import:datetime:datetime"})
rule.alias({"scipy.misc.pilutil": "scipy.misc", "sklearn.datasets.mldata": "sklearn.datasets"})
rule.rename({"matplotlib.mlab.normpdf": "import:scipy.stats:norm.pdf"})
_moved("time", "time", "clock>process_time")
_moved("numpy.warnings", "warnings", "catch_warnings filterwarnings simplefilter")
_moved("fractions", "math", "gcd")
_moved("base64", "base64", "encodestring>encodebytes decodestring>decodebytes")
_moved(
    "collections",
    "collections.abc",
    "Callable Container Hashable Iterable Iterator Mapping MutableMapping MutableSequence "
    "MutableSet Sequence Set Sized",
)
rule.rename({"PIL.Image.ANTIALIAS": "import:PIL.Image:LANCZOS", "sys.maxint": "import:sys:maxsize"})
for _move in MOVED:
    _moved(*_move)
_moved("numpy.linalg.linalg", "numpy.linalg", "LinAlgError norm")
_moved("numpy.math", "math", "ceil exp factorial floor log pi sqrt")
