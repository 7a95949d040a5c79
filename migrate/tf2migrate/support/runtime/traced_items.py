"""For a dict that setup makes, and that step code adds tensors to each time it is traced."""

from typing import Any

import tensorflow as tf

_tables: dict[int, dict[Any, Any]] = {}


def until_next_trace(table: dict[Any, Any]) -> dict[Any, Any]:
    """`table`, noted so that `forget_traced_items` takes the traced tensors out of it."""
    return _tables.setdefault(id(table), table)


def forget_traced_items() -> None:
    """A trace cannot use the tensors of an earlier one, and must not find their keys."""
    for table in _tables.values():
        for key, item in list(table.items()):
            if any(map(tf.is_symbolic_tensor, tf.nest.flatten(item, expand_composites=True))):
                del table[key]
