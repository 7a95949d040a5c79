"""Arrays as numpy made them in TF1's days."""

from typing import Any

import numpy as np


def array_of_rows(rows: Any) -> Any:
    """`np.array(rows)`, holding objects if the items of the rows differ in shape."""
    try:
        return np.array(rows)
    except ValueError:
        table = np.empty((len(rows), len(rows[0])), dtype=object)
        for index, row in enumerate(rows):
            for column, item in enumerate(row):
                table[index, column] = item
        return table
