"""Shrinks large arrays to signed sums, so that a recording stays small and misses no element.

Element i goes into sum i % width, with a sign that depends on i // width. The map is linear:
the digest of a difference is the difference of the digests.
"""

from __future__ import annotations

import functools
import zlib
from typing import Any

import numpy as np

EXACT_UP_TO = 65536
WIDTH = 16381  # Prime, so that no layer's rows line up with it.
BRIEF_WIDTH = 251
_CHUNK = 1 << 20


def digest(value: Any, brief: bool = False) -> Any:
    """A flat copy of `value`, or its sums if it is large."""
    flat = _numbers(np.asarray(value)).reshape(-1)
    if flat.size <= (4 * BRIEF_WIDTH if brief else EXACT_UP_TO):
        return flat.copy()
    width = BRIEF_WIDTH if brief else WIDTH
    rows = flat.size // width
    signs, sums = _signs(rows + 1), np.zeros(width)
    table, stride = flat[: rows * width].reshape(rows, width), _CHUNK // width
    for start in range(0, rows, stride):
        block = table[start : start + stride].astype(np.float64)
        sums += np.dot(signs[start : start + len(block)], block)
    sums[: flat.size - rows * width] += signs[rows] * flat[rows * width :]
    return sums


def digest_rows(values: Any, indices: Any, shape: list[int]) -> Any:
    """The digest of the array whose rows `indices` are the sums of `values`, without making it."""
    size = int(np.prod(shape))
    row_size = size // max(shape[0], 1)
    places = (
        np.reshape(indices, (-1, 1)).astype(np.int64) * row_size + np.arange(row_size)
    ).ravel()
    weights = np.asarray(values, np.float64).ravel()
    if size <= EXACT_UP_TO:
        return np.bincount(places, weights, size)
    return np.bincount(places % WIDTH, weights * _signs(size // WIDTH + 1)[places // WIDTH], WIDTH)


def expand(weights: Any, size: int) -> Any:
    """The flat array d for which dot(d, x) equals dot(weights, digest(x))."""
    if size <= EXACT_UP_TO:
        return weights
    return np.outer(_signs(size // WIDTH + 1), weights).ravel()[:size]


def _numbers(array: Any) -> Any:
    if array.dtype.kind in "OSU":
        return np.array([zlib.crc32(repr(item).encode()) for item in array.ravel().tolist()])
    if array.dtype.kind == "c":
        return np.stack([array.real, array.imag], -1)
    return array if array.dtype.kind in "biuf" else array.astype(np.float32)


@functools.lru_cache(None)
def _signs(count: int) -> Any:
    return np.where(np.random.RandomState(0).random_sample(count) < 0.5, -1.0, 1.0)
