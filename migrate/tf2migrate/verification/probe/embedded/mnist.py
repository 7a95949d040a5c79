"""Reads MNIST files from disk and deals out the batches that TF1's tutorial reader did."""

from __future__ import annotations

import gzip
import os
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf


class Datasets(NamedTuple):
    train: Any
    validation: Any
    test: Any


class DataSet:
    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = tf.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        if reshape:
            images = images.reshape(len(images), int(np.prod(images.shape[1:])))
        if tf.as_dtype(dtype) == tf.float32:
            images = images.astype(np.float32) * np.float32(1 / 255)
        self._images, self._labels = images, labels
        self._num_examples = len(images)
        self._epochs_completed = self._index_in_epoch = 0

    # Programs reach for both spellings.
    images = property(lambda self: self._images)
    labels = property(lambda self: self._labels)
    num_examples = property(lambda self: self._num_examples)
    epochs_completed = property(lambda self: self._epochs_completed)

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> Any:
        if shuffle and not self._epochs_completed and not self._index_in_epoch:
            self._shuffle()
        first = self._take(batch_size)
        missing = batch_size - len(first[0])
        if not missing:
            return first
        self._epochs_completed += 1
        self._index_in_epoch = 0
        if shuffle:
            self._shuffle()
        return tuple(np.concatenate(parts) for parts in zip(first, self._take(missing)))

    def _take(self, count: int) -> tuple[Any, Any]:
        rows = slice(self._index_in_epoch, self._index_in_epoch + count)
        self._index_in_epoch += count
        return self._images[rows], self._labels[rows]

    def _shuffle(self) -> None:
        order = np.random.permutation(self._num_examples)
        self._images, self._labels = self._images[order], self._labels[order]


def read_data_sets(
    train_dir: str,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = tf.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Datasets:
    def read(name: str, header: int) -> Any:
        with gzip.open(os.path.join(train_dir, name + "-ubyte.gz")) as file:
            data = file.read()
        shape = np.frombuffer(data[4:header], ">u4")
        return np.frombuffer(data, np.uint8, offset=header).reshape(shape)

    def part(prefix: str, rows: slice) -> DataSet:
        labels = read(prefix + "-labels-idx1", 8)[rows]
        images = read(prefix + "-images-idx3", 16)[rows, :, :, None]
        return DataSet(
            images, np.eye(10)[labels] if one_hot else labels, False, False, dtype, reshape
        )

    train = part("train", slice(validation_size, None))
    return Datasets(train, part("train", slice(validation_size)), part("t10k", slice(None)))
