"""Tables between words and their positions in a vocabulary."""

from typing import Any

import tensorflow as tf


def _with_buckets(initializer: Any, num_oov_buckets: int, default_value: int) -> Any:
    if num_oov_buckets:
        return tf.lookup.StaticVocabularyTable(initializer, num_oov_buckets)
    return tf.lookup.StaticHashTable(initializer, default_value)


def index_table_from_tensor(
    mapping: Any, num_oov_buckets: int = 0, default_value: int = -1, *, name: str | None = None
) -> Any:
    """Maps each word to its position. Others get a hash bucket, or else `default_value`."""
    positions = tf.range(tf.size(mapping, tf.int64))
    initializer = tf.lookup.KeyValueTensorInitializer(mapping, positions, name=name)
    return _with_buckets(initializer, num_oov_buckets, default_value)


def index_table_from_file(
    vocabulary_file: Any,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    *,
    name: str | None = None,
) -> Any:
    """Maps each line of a file to its number."""
    line, number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
    initializer = tf.lookup.TextFileInitializer(
        vocabulary_file, tf.string, line, tf.int64, number, vocab_size, name=name
    )
    return _with_buckets(initializer, num_oov_buckets, default_value)


def index_to_string_table_from_tensor(
    mapping: Any, default_value: str = "UNK", name: str | None = None
) -> Any:
    """Maps each position to its word."""
    positions = tf.range(tf.size(mapping, tf.int64))
    initializer = tf.lookup.KeyValueTensorInitializer(positions, mapping, name=name)
    return tf.lookup.StaticHashTable(initializer, default_value)


def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: str = "UNK",
    name: str | None = None,
) -> Any:
    """Maps each line number of a file to that line."""
    line, number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
    initializer = tf.lookup.TextFileInitializer(
        vocabulary_file, tf.int64, number, tf.string, line, vocab_size, name=name
    )
    return tf.lookup.StaticHashTable(initializer, default_value)
