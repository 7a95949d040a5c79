"""What contrib.data and contrib.lookup had under other names."""

from typing import Any

from tf2migrate.bridge.parts.namespaces import private, v1


def batch_and_drop_remainder(batch_size: Any) -> Any:
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(
    batch_size: Any, padded_shapes: Any, padding_values: Any = None
) -> Any:
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, True)


def sloppy_interleave(map_func: Any, cycle_length: int, block_length: int = 1) -> Any:
    return v1.data.experimental.parallel_interleave(map_func, cycle_length, block_length, True)


def table_from_words(mapping: Any, *args: Any, **kwargs: Any) -> Any:
    return private("ops.lookup_ops").index_table_from_tensor(mapping, *args, **kwargs)


def table_to_words(mapping: Any, default_value: str = "UNK", name: Any = None) -> Any:
    return private("ops.lookup_ops").index_to_string_table_from_tensor(mapping, default_value, name)


def eager_iterator(dataset: Any) -> Any:
    return iter(dataset)
