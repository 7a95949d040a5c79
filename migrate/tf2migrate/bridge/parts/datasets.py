"""contrib.learn.datasets, and what contrib.data and contrib.lookup had under other names."""

import gzip
import os
import urllib.request
from typing import Any

import numpy as np
import tensorflow as tf

from tf2migrate.bridge.parts.namespaces import private, v1
from tf2migrate.support.data.mnist import MnistSplit, read_data_sets


class DataSet(MnistSplit):
    """Images and labels that are already in memory."""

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
        if seed is not None:
            np.random.seed(seed % (2**31 - 1))
        if reshape and not fake_data:
            images = images.reshape(len(images), images.shape[1] * images.shape[2])
        if tf.as_dtype(dtype) == tf.float32 and not fake_data:
            images = images.astype(np.float32) * np.float32(1 / 255)
        super().__init__(images, labels, one_hot, 10000 if fake_data else len(images))

    # Programs read and set these under their private names too.
    def __getattr__(self, name: str) -> Any:
        return object.__getattribute__(self, name.removeprefix("_"))

    def __setattr__(self, name: str, value: Any) -> None:
        is_alias = name in ("_images", "_labels", "_num_examples", "_epochs_completed")
        super().__setattr__(name[is_alias:], value)


def read_mnist(*args: Any, **kwargs: Any) -> Any:
    splits = read_data_sets(*args, **kwargs)
    for split in splits:
        split.__class__ = DataSet
    return splits


def dense_to_one_hot(labels_dense: Any, num_classes: int) -> Any:
    return np.eye(num_classes)[labels_dense.ravel()]


def extract_images(f: Any) -> Any:
    data = gzip.decompress(f.read())
    return np.frombuffer(data, np.uint8, offset=16).reshape(*np.frombuffer(data[4:16], ">u4"), 1)


def extract_labels(f: Any, one_hot: bool = False, num_classes: int = 10) -> Any:
    labels = np.frombuffer(gzip.decompress(f.read()), np.uint8, offset=8)
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


def maybe_download(filename: str, work_directory: str, source_url: str) -> str:
    path = os.path.join(work_directory, filename)
    if not os.path.exists(path):
        os.makedirs(work_directory, exist_ok=True)
        os.replace(urllib.request.urlretrieve(source_url, f"{path}.part")[0], path)
    return path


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
