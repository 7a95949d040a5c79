"""Arrays as numpy made them in TF1's days."""

from typing import Any

import numpy as np


def array_of_rows(rows: Any) -> Any:
    """`np.array(rows)`, holding objects if the rows or their items differ in shape."""
    try:
        return np.array(rows)
    except ValueError:
        is_table = len({len(row) for row in rows}) == 1
        table = np.empty((len(rows), len(rows[0]))[: 1 + is_table], dtype=object)
        for index in np.ndindex(table.shape):
            table[index] = rows[index[0]][index[1]] if is_table else rows[index[0]]
        return table
