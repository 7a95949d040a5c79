"""The MNIST reader of the TF1 tutorials: the same files, batches and numpy draws."""

import gzip
import os
import urllib.request
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf


class MnistSplit:
    """Images and labels, handed out in batches that are reshuffled at each epoch."""

    def __init__(self, images: Any, labels: Any, one_hot: bool, num_examples: int) -> None:
        self.images, self.labels = images, labels
        self.one_hot = one_hot
        self.num_examples = num_examples
        self.epochs_completed = 0
        self._index_in_epoch = 0

    def _shuffle(self) -> None:
        order = np.arange(self.num_examples)
        np.random.shuffle(order)
        self.images, self.labels = self.images[order], self.labels[order]

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> Any:
        """The next images and labels. A batch that ends an epoch is filled from the next one."""
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        start, end = self._index_in_epoch, self._index_in_epoch + batch_size
        if shuffle and start == self.epochs_completed == 0:
            self._shuffle()
        images, labels = self.images[start:end], self.labels[start:end]
        if end > self.num_examples:
            self.epochs_completed += 1
            if shuffle:
                self._shuffle()
            end -= self.num_examples
            images = np.concatenate([images, self.images[:end]])
            labels = np.concatenate([labels, self.labels[:end]])
        self._index_in_epoch = end
        return images, labels


class Mnist(NamedTuple):
    """The three parts of the data set."""

    train: MnistSplit
    validation: MnistSplit
    test: MnistSplit


def _read_idx(folder: Any, name: str, rank: int, source_url: str) -> Any:
    """The array in one of the four files, which is downloaded if it is missing."""
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        os.makedirs(folder or ".", exist_ok=True)
        try:
            urllib.request.urlretrieve(source_url + name, path + ".part")
        except OSError as error:
            raise OSError(f"{path} is missing, and {source_url}{name} gave: {error}") from error
        os.replace(path + ".part", path)
    with gzip.open(path) as file:
        data = file.read()
    if data[:4] != bytes([0, 0, 8, rank]):
        raise ValueError(f"{path} is not an MNIST file")
    shape = np.frombuffer(data, ">u4", rank, offset=4)
    return np.frombuffer(data, np.uint8, int(shape.prod()), offset=4 + 4 * rank).reshape(shape)


def read_data_sets(
    train_dir: Any,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = tf.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Mnist:
    """Load MNIST. Batches are shuffled by numpy, so `seed` or numpy's seed fixes the order."""
    if tf.as_dtype(dtype) not in (tf.uint8, tf.float32):
        raise TypeError(f"Invalid image dtype {dtype!r}, expected uint8 or float32")
    if seed is not None:
        np.random.seed(seed % (2**31 - 1))
    if fake_data:
        return Mnist(*(MnistSplit([], [], one_hot, 10000) for _ in range(3)))
    url = source_url or "https://storage.googleapis.com/cvdf-datasets/mnist/"

    def load(part: str) -> tuple[Any, Any]:
        images = _read_idx(train_dir, f"{part}-images-idx3-ubyte.gz", 3, url)
        labels = _read_idx(train_dir, f"{part}-labels-idx1-ubyte.gz", 1, url)
        images = images.reshape(len(images), -1) if reshape else images[..., None]
        if tf.as_dtype(dtype) == tf.float32:
            images = images.astype(np.float32) * np.float32(1 / 255)
        return images, np.eye(10)[labels] if one_hot else labels

    (images, labels), test = load("train"), load("t10k")
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"validation_size must be from 0 to {len(images)}, not {validation_size}")
    train = images[validation_size:], labels[validation_size:]
    validation = images[:validation_size], labels[:validation_size]
    return Mnist(*(MnistSplit(x, y, one_hot, len(x)) for x, y in (train, validation, test)))
