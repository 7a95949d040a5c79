"""Input pipelines on tf.data, with the arguments of TF1's producers, readers and batchers."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def input_dataset(
    tensors: Any, num_epochs: int | None = None, shuffle: bool = True, seed: int | None = None
) -> Any:
    """The rows of `tensors`, shuffled anew in each epoch. Without `num_epochs` it never ends."""
    rows = tf.data.Dataset.from_tensor_slices(tensors)
    if not len(rows):
        raise ValueError("The input has no rows or files")
    return (rows.shuffle(len(rows), seed) if shuffle else rows).repeat(num_epochs)


def batches(
    examples: Any,
    batch_size: int,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Batches in order. tf.data chooses its own threads."""
    examples = examples.unbatch() if enqueue_many else examples
    if shapes is not None:

        def shaped(*parts: Any) -> Any:
            tensors = map(tf.ensure_shape, tf.nest.flatten(parts), shapes)
            return tf.nest.pack_sequence_as(examples.element_spec, list(tensors))

        examples = examples.map(shaped)
    batch = examples.padded_batch if dynamic_pad else examples.batch
    return batch(batch_size, drop_remainder=not allow_smaller_final_batch).prefetch(1)


def shuffled_batches(
    examples: Any,
    batch_size: int,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Batches drawn at random from a buffer of `capacity` examples."""
    mixed = (examples.unbatch() if enqueue_many else examples).shuffle(capacity, seed)
    return batches(
        mixed, batch_size, shapes=shapes, allow_smaller_final_batch=allow_smaller_final_batch
    )


def _numbered_records(filenames: Any, numbered: Callable[[Any], Any]) -> Any:
    """Pairs of a key "file:number" and a record, file after file."""

    def keyed(file: Any) -> Any:
        return numbered(file).map(lambda n, record: (file + ":" + tf.as_string(n), record))

    return filenames.flat_map(keyed)


class TextLineReader:
    """Reads the lines of files."""

    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        self.options = {"skip_header_lines": skip_header_lines or 0}

    def records(self, queue: Any, name: str | None = None) -> Any:
        """A dataset of (key, line) for a dataset of file names."""
        skip = self.options["skip_header_lines"]
        return _numbered_records(
            queue, lambda file: tf.data.TextLineDataset(file).enumerate(1).skip(skip)
        )


class FixedLengthRecordReader:
    """Reads files in pieces of one size."""

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        *,
        name: str | None = None,
    ) -> None:
        self.options = {
            "record_bytes": record_bytes,
            "header_bytes": header_bytes,
            "footer_bytes": footer_bytes,
        }

    def records(self, queue: Any, name: str | None = None) -> Any:
        """A dataset of (key, record) for a dataset of file names."""
        return _numbered_records(
            queue, lambda file: tf.data.FixedLengthRecordDataset(file, **self.options).enumerate()
        )


class TFRecordReader:
    """Reads uncompressed TFRecord files."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name

    def records(self, queue: Any, name: str | None = None) -> Any:
        """A dataset of (key, record) for a dataset of file names. Keys hold byte offsets."""

        def advance(offset: Any, record: Any) -> Any:
            framing = 16  # A length and two checksums.
            return offset + tf.cast(tf.strings.length(record), tf.int64) + framing, (offset, record)

        start = tf.constant(0, tf.int64)
        return _numbered_records(
            queue, lambda file: tf.data.TFRecordDataset(file).scan(start, advance)
        )


class WholeFileReader:
    """Reads each file as one record."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name

    def records(self, queue: Any, name: str | None = None) -> Any:
        """A dataset of (file name, content) for a dataset of file names."""
        return queue.map(lambda file: (file, tf.io.read_file(file)))
