"""The MNIST reader of the TF1 tutorials: the same files, batches and numpy draws."""

import gzip
import os
import urllib.request
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf


# kept-whole: it is plain data, which a program may hand to any library.
class DataSet:
    """Images and labels, handed out in batches that are reshuffled at each epoch."""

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
        if tf.as_dtype(dtype) not in (tf.uint8, tf.float32):
            raise TypeError(f"Invalid image dtype {dtype!r}, expected uint8 or float32")
        if seed is not None:
            np.random.seed(seed % (2**31 - 1))
        if reshape and not fake_data:
            images = images.reshape(len(images), images.shape[1] * images.shape[2])
        if tf.as_dtype(dtype) == tf.float32 and not fake_data:
            images = images.astype(np.float32) * np.float32(1 / 255)
        # Programs read and set these private names too.
        self._images, self._labels, self.one_hot = images, labels, one_hot
        self._num_examples = 10000 if fake_data else len(images)
        self._epochs_completed = self._index_in_epoch = 0

    images = property(lambda self: self._images)
    labels = property(lambda self: self._labels)
    num_examples = property(lambda self: self._num_examples)
    epochs_completed = property(lambda self: self._epochs_completed)

    def _shuffle(self) -> None:
        order = np.arange(self.num_examples)
        np.random.shuffle(order)
        self._images, self._labels = self.images[order], self.labels[order]

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> Any:
        """The next images and labels. A batch that ends an epoch is filled from the next one."""
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        start, end = self._index_in_epoch, self._index_in_epoch + batch_size
        if shuffle and start == self.epochs_completed == 0:
            self._shuffle()
        images, labels = self.images[start:end], self.labels[start:end]
        if end > self.num_examples:
            self._epochs_completed += 1
            if shuffle:
                self._shuffle()
            end -= self.num_examples
            images = np.concatenate([images, self.images[:end]])
            labels = np.concatenate([labels, self.labels[:end]])
        self._index_in_epoch = end
        return images, labels


class Mnist(NamedTuple):
    """The three parts of the data set."""

    train: DataSet
    validation: DataSet
    test: DataSet


def maybe_download(filename: str, work_directory: Any, source_url: str) -> str:
    """The path of a file in a folder, after fetching it from `source_url` if it is missing."""
    path: str = os.path.join(work_directory, filename)
    if not os.path.exists(path):
        os.makedirs(work_directory or ".", exist_ok=True)
        try:
            urllib.request.urlretrieve(source_url, path + ".part")
        except OSError as error:
            raise OSError(f"{path} is missing, and {source_url} gave: {error}") from error
        os.replace(path + ".part", path)
    return path


def _read_idx(file: Any, rank: int) -> Any:
    data = gzip.decompress(file.read())
    if data[:4] != bytes([0, 0, 8, rank]):
        raise ValueError(f"{file.name} is not an MNIST file")
    shape = np.frombuffer(data, ">u4", rank, offset=4)
    return np.frombuffer(data, np.uint8, int(shape.prod()), offset=4 + 4 * rank).reshape(shape)


def dense_to_one_hot(labels_dense: Any, num_classes: int) -> Any:
    """One row for each label."""
    return np.eye(num_classes)[labels_dense.ravel()]


def extract_images(f: Any) -> Any:
    """The images in an open MNIST file, as [image, row, column, 1]."""
    return _read_idx(f, 3)[..., None]


def extract_labels(f: Any, one_hot: bool = False, num_classes: int = 10) -> Any:
    """The labels in an open MNIST file."""
    labels = _read_idx(f, 1)
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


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
    if fake_data:
        return Mnist(*(DataSet([], [], True, one_hot, dtype, seed=seed) for _ in range(3)))
    url = source_url or "https://storage.googleapis.com/cvdf-datasets/mnist/"

    def opened(name: str) -> Any:
        return open(maybe_download(name, train_dir, url + name), "rb")

    def load(part: str) -> tuple[Any, Any]:
        with opened(f"{part}-images-idx3-ubyte.gz") as file:
            images = extract_images(file)
        with opened(f"{part}-labels-idx1-ubyte.gz") as file:
            return images, extract_labels(file, one_hot)

    (images, labels), test = load("train"), load("t10k")
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"validation_size must be from 0 to {len(images)}, not {validation_size}")
    train = images[validation_size:], labels[validation_size:]
    validation = images[:validation_size], labels[:validation_size]
    parts = train, validation, test
    return Mnist(*(DataSet(*part, False, one_hot, dtype, reshape, seed) for part in parts))
