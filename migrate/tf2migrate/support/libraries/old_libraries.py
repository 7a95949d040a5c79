"""What Python 2, SciPy and other libraries had, and have dropped."""

import bz2
import contextlib
import gzip
import inspect
import os
import pickle
from typing import Any, NamedTuple

import numpy as np
import scipy.integrate
import scipy.optimize
import scipy.sparse
import tensorflow as tf


def _is_integer(value: Any) -> bool:
    dtype = getattr(value, "dtype", None)
    if isinstance(dtype, tf.DType):
        return bool(dtype.is_integer)
    if dtype is None and isinstance(value, int | list | tuple):
        dtype = np.dtype(int) if isinstance(value, int) else np.asarray(value).dtype
    return getattr(dtype, "kind", "") in ("i", "u", "b")


def classic_divide(a: Any, b: Any, in_place: bool = False) -> Any:
    """Python 2's `/`, or `/=`: two integers round down."""
    rounds = _is_integer(a) and _is_integer(b)
    if not in_place:
        return a // b if rounds else a / b
    if rounds:
        a //= b
    else:
        a /= b
    return a


def bivariate_normal(
    X: Any,
    Y: Any,
    sigmax: float = 1.0,
    sigmay: float = 1.0,
    mux: float = 0.0,
    muy: float = 0.0,
    sigmaxy: float = 0.0,
) -> Any:
    """The density of two normal variables whose covariance is `sigmaxy`."""
    u, v, rho = (X - mux) / sigmax, (Y - muy) / sigmay, sigmaxy / (sigmax * sigmay)
    exponent = (u * u - 2 * rho * u * v + v * v) / (2 * (rho * rho - 1))
    return np.exp(exponent) / (2 * np.pi * sigmax * sigmay * np.sqrt(1 - rho * rho))


def simps(y: Any, x: Any = None, dx: float = 1, axis: int = -1) -> Any:
    """Simpson's rule. An odd interval is a trapezoid, averaged over standing first and last."""
    y = np.moveaxis(np.asarray(y), axis, -1)
    if x is None:
        x = np.arange(y.shape[-1]) * dx
    x = np.broadcast_to(x if np.ndim(x) == 1 else np.moveaxis(x, axis, -1), y.shape)

    def area(rule: Any, part: slice) -> Any:
        return rule(y[..., part], x=x[..., part])

    simpson, trapezoid = scipy.integrate.simpson, scipy.integrate.trapezoid
    if y.shape[-1] % 2:
        return area(simpson, slice(None))
    first = area(trapezoid, slice(2)) + area(simpson, slice(1, None))
    return (first + area(simpson, slice(-1)) + area(trapezoid, slice(-2, None))) / 2


def toimage(
    arr: Any,
    *,
    cmin: Any = None,
    cmax: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Any:
    """A Pillow image. Unless the array is uint8, `cmin` to `cmax` (its range) becomes 0 to 255."""
    from PIL import Image

    data = np.asarray(arr)
    if mode == "F":
        return Image.fromarray(data.astype(np.float32))
    if data.dtype != np.uint8:
        low, high = data.min() if cmin is None else cmin, data.max() if cmax is None else cmax
        scaled = (data - low) * (255.0 / (high - low or 1))
        data = (scaled.clip(0, 255) + 0.5).astype(np.uint8)
    if data.ndim == 3:
        found = data.shape.index(3 if 3 in data.shape else 4)
        data = np.moveaxis(data, found if channel_axis is None else channel_axis, -1)
    image = Image.fromarray(data)
    return Image.frombytes(mode, image.size, data.tobytes()) if mode else image


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> Any:
    """An image file as an array; `flatten` gives grey levels as floats."""
    from PIL import Image

    with Image.open(name) as file:
        palette = "RGBA" if "transparency" in file.info else "RGB"
        image = file.convert(mode or (palette if file.mode == "P" else file.mode))
    if flatten or image.mode == "1":
        image = image.convert("F" if flatten else "L")
    return np.array(image)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    """Write an array, with any colours last, as an image file."""
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> Any:
    """Resize to (height, width), by a fraction, or by a percentage that is given as an integer."""
    from PIL import Image

    image = toimage(arr, mode=mode)
    if np.ndim(size):
        width, height = size[1], size[0]
    else:
        factor = size / 100 if isinstance(size, int | np.integer) else size
        width, height = (side * factor for side in image.size)
    method = Image.Resampling["BICUBIC" if interp == "cubic" else interp.upper()]
    return np.array(image.resize((int(width), int(height)), method))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> Any:
    """Turn an image anticlockwise by an angle in degrees, within its own frame."""
    from PIL import Image

    method = Image.Resampling["BICUBIC" if interp == "cubic" else interp.upper()]
    return np.array(toimage(arr).rotate(angle, method))


def _opened(path: Any, mode: str) -> Any:
    """A file that is compressed if its name says so, or the open file that was given."""
    if not isinstance(path, str | os.PathLike):
        return contextlib.nullcontext(path)
    openers: dict[str, Any] = {".gz": gzip.open, ".gzip": gzip.open, ".bz2": bz2.open}
    return openers.get(os.path.splitext(path)[1], open)(path, mode)


def read_gpickle(path: Any) -> Any:
    """A pickled graph."""
    with _opened(path, "rb") as file:
        return pickle.load(file)


def write_gpickle(G: Any, path: Any, protocol: int = pickle.HIGHEST_PROTOCOL) -> None:
    """Pickle a graph."""
    with _opened(path, "wb") as file:
        pickle.dump(G, file, protocol)


def dense_array(matrix: Any) -> Any:
    """`matrix.A`, which sparse matrices have lost."""
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix.A


def conjugate_transpose(matrix: Any) -> Any:
    """`matrix.H`, which sparse matrices have lost."""
    return matrix.conj().T if scipy.sparse.issparse(matrix) else matrix.H


def sparse_matrix(array: Any) -> Any:
    """A sparse array as the matrix of the same format, whose `*` multiplies matrices."""
    return getattr(scipy.sparse, f"{array.format}_matrix")(array)


def find_by_columns(matrix: Any) -> Any:
    """The rows, columns and values of the entries that are not zero, column by column."""
    columns, rows, values = scipy.sparse.find(scipy.sparse.coo_matrix(matrix).T)
    return rows, columns, values


def dok_by_columns(matrix: Any) -> Any:
    """`matrix.todok()`, with the keys column by column. What is not sparse stays as it is."""
    if not scipy.sparse.issparse(matrix) or matrix.format == "dok":
        return matrix
    return matrix.T.tocsr().todok().T


def axes_of(figure: Any, projection: str, **options: Any) -> Any:
    """A figure's present axes if they have this projection, or else new ones."""
    if figure.axes and figure.gca().name == projection:
        return figure.gca()
    return figure.add_subplot(projection=projection, **options)


def remove_drawn(artists: Any, artist: Any) -> None:
    """`axes.lines.remove(artist)`, and the like."""
    if type(artists).__name__ == "ArtistList":
        artist.remove()
    else:
        artists.remove(artist)


def linear_assignment(costs: Any) -> Any:
    """The (row, column) pairs of the cheapest matching."""
    return np.transpose(scipy.optimize.linear_sum_assignment(np.atleast_2d(costs)))


def update_entries(matrix: Any, entries: Any) -> None:
    """`dict.update`, which no longer reaches the entries of a `dok_matrix`."""
    if hasattr(matrix, "todok"):
        for place, value in dict(entries).items():
            matrix[place] = value
    else:
        dict.update(matrix, entries)


class ArgSpec(NamedTuple):
    """A function's parameters."""

    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: Any


def getargspec(func: Any) -> ArgSpec:
    """What `inspect.getargspec` gave."""
    return ArgSpec(*inspect.getfullargspec(func)[:4])


def fit_tsne(fit: Any, X: Any, y: Any = None) -> Any:
    """Call a `TSNE`'s `fit` or `fit_transform`, which took fewer samples than its perplexity."""
    tsne = fit.__self__
    asked = getattr(tsne, "perplexity", 0)
    if asked < np.shape(X)[0]:
        return fit(X, y)
    tsne.perplexity = np.shape(X)[0] - 1  # All that it could reach.
    try:
        return fit(X, y)
    finally:
        tsne.perplexity = asked
