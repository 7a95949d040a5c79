"""What numpy took in TF1's days and now rejects, made acceptable. All else passes unchanged."""

from typing import Any

import numpy as np

from tf2migrate.support.arrays import array_of_rows


def as_number(value: Any) -> Any:
    """The only element of an array that has just one."""
    is_single = isinstance(value, np.ndarray) and value.size == 1
    return value.flat[0] if is_single else value


def as_rows(rows: Any) -> Any:
    """A list or tuple as an array, which holds objects if the items differ in shape."""
    return array_of_rows(rows) if isinstance(rows, list | tuple) else rows
