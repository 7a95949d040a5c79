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


def promoted(value: Any) -> Any:
    """A numpy scalar with the 64 bits that it got beside a Python number."""
    return np.float64(value) if isinstance(value, np.floating) else widened(value)


def as_floats(values: Any) -> Any:
    """Integers as floats, which `floor`, `ceil` and `trunc` made of them."""
    return np.rint(values) if np.asarray(values).dtype.kind in "biu" else values


def number_if_single(values: Any) -> Any:
    """The element of an array that has only one, as `np.float64` took it."""
    return np.asarray(values).item() if getattr(values, "size", 0) == 1 else values


def with_old_ties(values: Any) -> Any:
    """Numbers in a type that numpy still sorts the old way, so that equal ones keep their order."""
    values = values if hasattr(values, "argsort") else np.asarray(values)
    dtype = getattr(values, "dtype", None)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "fiu" or hasattr(values, "nlevels"):
        return values  # pandas' indexes, which have levels, cannot hold that type.
    is_exact = dtype.kind == "f" or np.finfo(np.longdouble).nmant >= 63
    return values.astype(np.longdouble if is_exact else object)


def old_partition(a: Any, *args: Any, **options: Any) -> Any:
    """`np.partition`, with each side in the order that it had."""
    return np.partition(with_old_ties(a), *args, **options).astype(np.asarray(a).dtype)


def evened(rows: Any) -> Any:
    """A list as an array, in which an array of one element counts as a number beside numbers."""
    if isinstance(rows, np.ndarray) and rows.dtype == object:
        rows = rows.tolist()
    try:
        return np.asarray(rows) if isinstance(rows, list | tuple) else rows
    except ValueError:
        items = [np.asarray(evened(row)) for row in rows]
        shape = min(items, key=np.ndim).shape
        return np.array([item.reshape(shape) for item in items])
