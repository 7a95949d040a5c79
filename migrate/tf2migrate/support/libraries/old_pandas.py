"""What pandas had, and has dropped. Anything that is not a table is treated as it asks."""

import warnings
from typing import Any

import numpy as np

from tf2migrate.support.libraries.arrays import with_old_ties


def _is_pandas(value: Any, *kinds: str) -> bool:
    import pandas as pd

    return isinstance(value, tuple(getattr(pd, kind) for kind in kinds))


def keep_text_as_objects() -> None:
    """Have pandas hold text in arrays of objects, or warn if it no longer can."""
    import pandas as pd

    try:
        with warnings.catch_warnings(action="ignore"):  # That the option will go.
            pd.set_option("future.infer_string", False)
    except KeyError:
        message = "Columns of text are now `str`, not `object`. Check dtype tests, or use pandas<4."
        warnings.warn(message, stacklevel=2)


def append_rows(table: Any, *args: Any, **options: Any) -> Any:
    """`table.append(rows)`: a new table. A dict or a series is one row."""
    import pandas as pd

    if not _is_pandas(table, "DataFrame", "Series"):
        return table.append(*args, **options)
    rows = args[0] if args else options.pop("other")
    options |= zip(("ignore_index", "verify_integrity", "sort"), args[1:], strict=False)
    if isinstance(table, pd.Series):
        parts = list(rows) if isinstance(rows, list | tuple) else [rows]
    elif isinstance(rows, dict | pd.Series):
        parts = [pd.Series(rows).to_frame().T.infer_objects().rename_axis(table.index.name)]
    elif isinstance(rows, list) and rows and not isinstance(rows[0], pd.DataFrame):
        parts = [pd.DataFrame(rows)]
    else:
        parts = rows if isinstance(rows, list) else [rows]
    joined = pd.concat([table, *parts], **options)
    return joined if len(table) else joined.infer_objects()


class _Widening:
    """Stores in a table, or through its `loc` or `iloc`, and changes a column's type to fit."""

    def __init__(self, table: Any, indexer: str | None) -> None:
        self.table, self.indexer = table, indexer

    def _cells(self, table: Any) -> Any:
        return getattr(table, self.indexer) if self.indexer else table

    def _is_whole_column(self, key: Any) -> bool:
        """Among columns of several types, it was replaced rather than filled."""
        is_pair = self.indexer and self.table.ndim == 2 and isinstance(key, tuple)
        is_whole = is_pair and isinstance(key[0], slice) and key[0] == slice(None)
        return bool(is_whole and np.isscalar(key[1]) and self.table.dtypes.nunique() > 1)

    def __getitem__(self, key: Any) -> Any:
        return self._cells(self.table)[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        table = self.table
        if not self._is_whole_column(key):
            try:
                self._cells(table)[key] = value
            except TypeError:
                self._widen(key, value)
        elif self.indexer == "iloc":
            table.isetitem(key[1], value.array if _is_pandas(value, "Series") else value)
        else:
            table[key[1]] = value

    def _widen(self, key: Any, value: Any) -> None:
        table, before = self.table, self.table.astype(object)
        after = before.copy()
        self._cells(after)[key] = value
        if table.ndim == 1:
            table._update_inplace(after.infer_objects())
            return
        for place in range(table.shape[1]):
            if not after.iloc[:, place].equals(before.iloc[:, place]):
                table.isetitem(place, after.iloc[:, place].infer_objects())


def widening(cells: Any) -> Any:
    """A table, or its `loc` or `iloc`, whose columns take values of any type."""
    if _is_pandas(cells, "DataFrame", "Series"):
        return _Widening(cells, None)
    is_indexer = type(cells).__module__ == "pandas.core.indexing"
    return _Widening(cells.obj, cells.name) if is_indexer else cells


class by_label_or_position:
    """`table.ix`: integers are positions along an axis whose labels are not numbers."""

    def __init__(self, table: Any) -> None:
        self.table = table

    def _labels(self, keys: Any) -> Any:
        def along(axis: Any, key: Any) -> Any:
            if isinstance(key, slice):
                by_position = any(
                    isinstance(end, int | np.integer) for end in (key.start, key.stop)
                )
            else:
                by_position = np.asarray(key).dtype.kind in "iu"
            return axis[key] if by_position and axis.dtype.kind not in "iuf" else key

        if not isinstance(keys, tuple):
            return along(self.table.index, keys)
        return tuple(map(along, self.table.axes, keys))

    def __getitem__(self, keys: Any) -> Any:
        return self.table.loc[self._labels(keys)]

    def __setitem__(self, keys: Any, value: Any) -> None:
        widening(self.table.loc)[self._labels(keys)] = value


def get_value_at(table: Any, row: Any, column: Any) -> Any:
    """`table.get_value(row, column)`."""
    return table.at[row, column] if _is_pandas(table, "DataFrame") else table.get_value(row, column)


def set_value_at(table: Any, row: Any, column: Any, value: Any) -> Any:
    """`table.set_value(row, column, value)`, which gives the table."""
    if not _is_pandas(table, "DataFrame"):
        return table.set_value(row, column, value)
    table.at[row, column] = value
    return table


class _Column:
    """Changes a copy of a table's column, or of an indexer such as its `loc`, and puts it back."""

    def __init__(self, table: Any, name: Any, indexer: str | None = None) -> None:
        self._table, self._name, self._indexer = table, name, indexer

    def _cells(self, column: Any, key: Any) -> Any:
        if self._indexer:
            return getattr(column, self._indexer)
        return by_label_or_position(column) if isinstance(key, int | np.integer) else column

    def __getitem__(self, key: Any) -> Any:
        return self._cells(self._table[self._name], key)[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        column = self._table[self._name].copy()
        widening(self._cells(column, key))[key] = value
        self._table[self._name] = column

    def __getattr__(self, name: str) -> Any:
        if name in ("loc", "iloc", "at", "iat"):
            return _Column(self._table, self._name, name)

        def change(*args: Any, inplace: bool, **options: Any) -> None:
            changed = getattr(self._table[self._name], name)(*args, **options)
            self._table[self._name] = changed.infer_objects()

        return change


def column_of(table: Any, name: Any) -> Any:
    """`table[name]`, such that changing it changes the table."""
    is_column = _is_pandas(table, "DataFrame") and np.isscalar(name)
    return _Column(table, name) if is_column else table[name]


def column_or_attribute(table: Any, name: str) -> Any:
    """`table.name`, such that changing a column changes the table."""
    is_column = _is_pandas(table, "DataFrame") and name in table and not hasattr(type(table), name)
    return _Column(table, name) if is_column else getattr(table, name)


def writable(values: Any) -> Any:
    """A table's `values`, which pandas now hands out read-only."""
    if isinstance(values, np.ndarray):
        values.flags.writeable = True
    return values


def cells_of(row: Any) -> Any:
    """A series in which an integer is a position, unless its labels are numbers."""
    return by_label_or_position(row) if _is_pandas(row, "Series") else row


def by_column(reduce: Any, values: Any) -> Any:
    """`np.max(values)` and the like, which gave a value for each column of a table."""
    return reduce(values, axis=0) if _is_pandas(values, "DataFrame") else reduce(values)


def apply_to_groups(groups: Any, *args: Any, **options: Any) -> Any:
    """`groups.apply`, whose function also sees the columns that were grouped by."""
    if type(groups).__name__ == "DataFrameGroupBy" and groups._selection is None:
        groups = groups[list(groups.obj.columns)]
    return groups.apply(*args, **options)


def split_rows(split: Any, values: Any, parts: Any) -> Any:
    """`np.split` or `np.array_split`, which gave tables for a table."""
    if not _is_pandas(values, "DataFrame", "Series"):
        return split(values, parts)
    return [values.iloc[rows] for rows in split(np.arange(len(values)), parts)]


def without_text(table: Any) -> Any:
    """The columns of numbers, to which a table's statistics kept."""
    if not _is_pandas(table, "DataFrame"):
        return table
    return table.infer_objects().select_dtypes(["number", "bool"])


def sum_of_groups(groups: Any) -> Any:
    """`groups.sum()`, which joined texts or lists only if there were no numbers to add."""
    if type(groups).__name__ != "DataFrameGroupBy":
        return groups.sum()
    numbers = groups._obj_with_exclusions.select_dtypes(["number", "bool"])
    return groups.sum(numeric_only=numbers.shape[1] > 0)


def replace_cells(table: Any, *args: Any, **options: Any) -> Any:
    """`table.replace`, after which a column that holds only numbers has their type."""
    result = table.replace(*args, **options)
    if not _is_pandas(table, "DataFrame", "Series"):
        return result
    if options.get("inplace"):
        return table._update_inplace(table.infer_objects())
    return result.infer_objects()


def replace_text(texts: Any, pat: Any, *args: Any, **options: Any) -> Any:
    """`column.str.replace`, for which all but a single character was a regular expression."""
    if type(texts).__name__ == "StringMethods":
        options["regex"] = not isinstance(pat, str) or len(pat) > 1 or any(map(callable, args))
    return texts.replace(pat, *args, **options)


def in_nanoseconds(times: Any) -> Any:
    """Dates, or a table's columns and index of them, in the only unit that pandas had."""
    if _is_pandas(times, "DatetimeIndex"):
        return times.as_unit("ns")
    if _is_pandas(times, "DataFrame"):
        for name in times.select_dtypes(["datetime", "datetimetz"]):
            times[name] = times[name].dt.as_unit("ns")
    if _is_pandas(times, "DataFrame", "Series"):
        times.index = in_nanoseconds(times.index)
    is_column = _is_pandas(times, "Series") and times.dtype.kind == "M"
    return times.dt.as_unit("ns") if is_column else times


def without_labels(values: Any) -> Any:
    """The array of a series or an index, which gave it for `[:, None]` and `ravel`."""
    return writable(values.to_numpy()) if _is_pandas(values, "Series", "Index") else values


def counts_of(values: Any, *args: Any, **options: Any) -> Any:
    """`values.value_counts()`, with the names and the order of ties that it had."""
    if not _is_pandas(values, "Series", "Index"):
        counts, column = values.value_counts(*args, **options), getattr(values, "obj", None)
        name = column.name if column is not None and column.ndim == 1 else None
        return counts.rename(name) if _is_pandas(counts, "Series") else counts
    options |= zip(("normalize", "sort", "ascending", "bins", "dropna"), args, strict=False)
    counts = values.value_counts(**options | {"sort": False})
    if options.get("sort", True):
        counts = counts.sort_values(ascending=options.get("ascending", False), key=with_old_ties)
    return counts.rename(values.name).rename_axis(None)


def by_level(table: Any, statistic: str, axis: Any = 0, *, level: Any, **options: Any) -> Any:
    """`table.sum(level=level)` and the like: one row for each label of that level."""
    if not _is_pandas(table, "DataFrame", "Series"):
        return getattr(table, statistic)(*[axis] * bool(axis), level=level, **options)
    if level is None:
        return getattr(table, statistic)(**options | ({"axis": axis} if axis else {}))
    if axis in (1, "columns"):
        return by_level(table.T, statistic, level=level, **options).T
    table = table if statistic in ("count", "min", "max") else without_text(table)
    return getattr(table.groupby(level=level, sort=statistic == "count"), statistic)(**options)


def mean_deviation(table: Any, axis: Any = 0, skipna: bool = True, level: Any = None) -> Any:
    """`table.mad()`: the mean distance from the mean."""
    if level is not None:
        table = table.groupby(level=level, sort=False)
    if type(table).__name__.endswith("GroupBy"):
        return table.apply(mean_deviation, 0, skipna)
    if not _is_pandas(table, "DataFrame", "Series"):
        return table.mad()
    numbers = without_text(table).T if axis in (1, "columns") else without_text(table)
    return (numbers - numbers.mean()).abs().mean(skipna=skipna)
