"""Arrays as numpy made them in TF1's days."""

from typing import Any

import numpy as np


def array_of_rows(rows: Any, dtype: Any = None) -> Any:
    """`np.array(rows)`, holding objects if the rows or their items differ in shape."""
    try:
        return np.array(rows, dtype)
    except ValueError:
        sizes = {len(row) if hasattr(row, "__len__") else -1 for row in rows}
        is_table = len(sizes) == 1
        table = np.empty((len(rows), *sizes)[: 1 + is_table], dtype=object)
        for index in np.ndindex(table.shape):
            table[index] = rows[index[0]][index[1]] if is_table else rows[index[0]]
        if dtype is not None:  # An array of one element counted as a number.
            return np.vectorize(lambda item: np.asarray(item).item(), [dtype])(table)
        return table


def set_item(array: Any, *given: Any) -> None:
    """`array.itemset`: the value comes last, and a single index counts through all items."""
    *place, value = given
    index = place[0] if len(place) == 1 else tuple(place) or 0
    (array if isinstance(index, tuple) else array.flat)[index] = value


def with_byte_order(given: Any, new_order: Any = "S") -> Any:
    """`given.newbyteorder`, which only dtypes still have."""
    if isinstance(given, np.dtype):
        return given.newbyteorder(new_order)
    return given.view(given.dtype.newbyteorder(new_order))


def solve_each(a: Any, b: Any) -> Any:
    """`np.linalg.solve`, which took a `b` with one axis less than `a` for a stack of vectors."""
    if np.ndim(b) == np.ndim(a) - 1 > 1:
        return np.linalg.solve(a, np.expand_dims(b, -1))[..., 0]
    return np.linalg.solve(a, b)


def stored_value(holder: Any) -> Any:
    """`holder.value`, which h5py's datasets have lost."""
    return holder[()] if type(holder).__module__.startswith("h5py") else holder.value


def widened(value: Any) -> Any:
    """An integer scalar as int64, which it became beside a Python integer."""
    return np.int64(value) if isinstance(value, np.integer) and value.itemsize < 8 else value


def as_rows(rows: Any) -> Any:
    """A list or tuple as an array, which holds objects if the items differ in shape."""
    return array_of_rows(rows) if isinstance(rows, list | tuple) else rows


def wide_enough(array: Any, number: int) -> Any:
    """An array of small integers in a type that also holds `number`, as it became beside it."""
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "iu":
        return widened(array)
    least = np.min_scalar_type(-abs(number) if array.dtype.kind == "i" else number)
    return array.astype(np.promote_types(array.dtype, least), copy=False)
