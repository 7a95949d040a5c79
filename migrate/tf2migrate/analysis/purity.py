"""The outside calls that are known to act on nothing, and to give the same result every time.

Any other call is taken to act or to vary, so code that a step runs again makes it only once.
"""

import builtins
import math
from functools import cache


def words(text: str, prefix: str = "") -> frozenset[str]:
    return frozenset(prefix + word for word in text.split())


# A further positional argument of a ufunc is its `out`.
UNARY_UFUNCS = words("""
    abs absolute arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil conj conjugate cos cosh
    deg2rad degrees exp exp2 expm1 fabs floor invert isfinite isinf isnan log log10 log1p log2
    logical_not negative rad2deg radians reciprocal rint sign sin sinh sqrt square tan tanh trunc
""")
BINARY_UFUNCS = words("""
    add arctan2 bitwise_and bitwise_or bitwise_xor divide dot equal floor_divide fmax fmin fmod
    greater greater_equal hypot less less_equal logaddexp logical_and logical_or logical_xor matmul
    maximum minimum mod multiply not_equal power remainder subtract true_divide
""")
_NUMPY = words("""
    all allclose alltrue amax amin angle any append arange argmax argmin
    argpartition argsort argwhere around array array_equal array_split asanyarray asarray
    ascontiguousarray asmatrix atleast_1d atleast_2d atleast_3d average bincount block bool bool_
    broadcast_arrays broadcast_to clip column_stack complex complex128 complex64 concatenate
    convolve copy corrcoef count_nonzero cov cross cumprod cumsum delete diag diag_indices diagflat
    diagonal diff digitize double dstack dtype einsum empty empty_like expand_dims eye finfo
    flatnonzero flip fliplr flipud float float16 float32 float64 float_ full full_like geomspace
    gradient hamming hanning histogram hsplit hstack identity iinfo imag indices inner insert int
    int16 int32 int64 int8 int_ interp intersect1d isclose isin isscalar issubdtype ix_ kron
    linspace logspace mat matrix max mean median meshgrid min moveaxis nan_to_num nanmax nanmean
    nanmin nanstd nansum ndarray ndim nonzero ones ones_like outer pad percentile polyfit polyval
    prod product ptp quantile ravel ravel_multi_index real repeat reshape resize roll rollaxis rot90
    round searchsorted setdiff1d shape size sort split squeeze stack std sum swapaxes take
    take_along_axis tensordot tile trace transpose tri tril tril_indices triu triu_indices uint16
    uint32 uint64 uint8 union1d unique unravel_index vander var vsplit vstack where zeros zeros_like
""")
_BY_MODULE = {
    "builtins": words("""
        abs all any ascii bin bool bytearray bytes callable chr complex dir divmod float format
        frozenset hash hex int issubclass max min object oct ord pow repr round slice str sum type
        vars
    """)
    | {name for name in dir(builtins) if name.endswith(("Error", "Exception", "Warning"))},
    "copy": words("copy deepcopy"),
    "itertools": words("""
        accumulate combinations combinations_with_replacement count cycle groupby islice
        permutations product repeat zip_longest
    """),
    "math": frozenset(dir(math)),
    "numpy": _NUMPY | UNARY_UFUNCS | BINARY_UFUNCS,
    "numpy.fft": words("fft fft2 fftfreq fftshift ifft ifft2 ifftshift irfft rfft"),
    "numpy.linalg": words("cholesky det eig eigh eigvals inv norm pinv qr slogdet solve svd"),
    "numpy.math": frozenset(dir(math)),
    "operator": words("add attrgetter eq floordiv itemgetter mod mul ne neg pow sub truediv"),
    "os.path": words("basename dirname join split splitext"),
    "re": words("compile escape findall fullmatch match search split sub"),
    "scipy.linalg": words("block_diag cholesky det expm inv norm pinv qr solve sqrtm svd toeplitz"),
    "scipy.sparse": words("""
        coo_matrix csc_matrix csr_matrix diags eye hstack identity issparse isspmatrix_coo
        lil_matrix vstack
    """),
    "scipy.special": words("binom comb erf expit factorial gamma gammaln logit logsumexp softmax"),
    "six": words("b ensure_binary ensure_str ensure_text iterkeys itervalues text_type u"),
}
# Of strings, arrays and dicts. On another library's object, `get` or `split` may do anything.
METHODS_OF_DATA = words("""
    all any argmax argmin argsort astype capitalize clip copy count cumsum decode dot encode
    endswith find flatten format get index item items join keys lower lstrip max mean min
    nonzero partition prod ravel replace reshape rfind round rsplit rstrip split squeeze
    startswith std strip sum title toarray todense tolist transpose upper values var zfill
""")
# They change no argument, whatever else they do.
SHOWING = words("print pprint format str repr info debug warning error warn write type id dir")
# Nor do these, which write their arguments out.
WRITING_OUT = words("dump imsave imshow imwrite save savemat")
DRAWING = ("matplotlib.", "pylab.", "seaborn.")
# Libraries whose attributes change only where the program assigns to them.
WITH_FIXED_CONSTANTS = words("builtins keras math numpy scipy six string tf tf2")


@cache
def is_pure_function(name: str) -> bool:
    module, _, last = name.rpartition(".")
    return last in _BY_MODULE.get(module, ())
