"""Files of `tf.train.Example` records, and how their features become named items."""

import types
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tf2migrate.support.data.readers import input_dataset


class TensorItem(NamedTuple):
    """One feature as a dense tensor, in `shape` or in the shape that other features hold."""

    tensor_key: str
    shape_keys: Any = None
    shape: Any = None
    default_value: Any = 0

    def read(self, features: dict[str, Any]) -> Any:
        """The item of one parsed record."""
        value, shape = features[self.tensor_key], self.shape
        if self.shape_keys:
            sizes = [features[key] for key in tf.nest.flatten(self.shape_keys)]
            dense = [tf.sparse.to_dense(s) if isinstance(s, tf.SparseTensor) else s for s in sizes]
            shape = tf.reshape(dense, [-1])
        if not isinstance(value, tf.SparseTensor):
            return value if shape is None else tf.reshape(value, shape)
        value = value if shape is None else tf.sparse.reshape(value, shape)
        return tf.sparse.to_dense(value, self.default_value or None)


class BoxItem(NamedTuple):
    """Four features as the columns of a matrix with a row for each box."""

    keys: Sequence[str] | None = None
    prefix: str = ""

    def read(self, features: dict[str, Any]) -> Any:
        """The item of one parsed record."""
        sides = [features[self.prefix + k] for k in self.keys or ("ymin", "xmin", "ymax", "xmax")]
        return tf.transpose([s.values if isinstance(s, tf.SparseTensor) else s for s in sides])


class ImageItem(NamedTuple):
    """An encoded image, or plain bytes where the format is "raw"."""

    image_key: str | None = None
    format_key: str | None = None
    shape: Any = None
    channels: int = 3
    dtype: Any = tf.uint8
    repeated: bool = False
    dct_method: str = ""

    def read(self, features: dict[str, Any]) -> Any:
        """The item of one parsed record."""
        is_raw = tf.strings.regex_full_match(features[self.format_key or "image/format"], "raw|RAW")

        def decode(data: Any) -> Any:
            def decompress() -> Any:
                pixels = tf.cond(
                    tf.io.is_jpeg(data),
                    lambda: tf.io.decode_jpeg(data, self.channels, dct_method=self.dct_method),
                    lambda: tf.io.decode_image(data, self.channels),
                )
                return tf.cast(pixels, self.dtype)

            image = tf.cond(is_raw, lambda: tf.io.decode_raw(data, self.dtype), decompress)
            if self.shape is not None:
                return tf.reshape(image, self.shape)
            image.set_shape([None, None, self.channels])
            return image

        data = features[self.image_key or "image/encoded"]
        return (
            tf.map_fn(decode, data, fn_output_signature=self.dtype)
            if self.repeated
            else decode(data)
        )


class ExampleDecoder(NamedTuple):
    """Parses a record's features, and reads items from them."""

    keys_to_features: dict[str, Any]
    items_to_handlers: dict[str, Any]

    def list_items(self) -> list[str]:
        """The items' names."""
        return list(self.items_to_handlers)

    def decode(self, serialized_example: Any, items: Sequence[str] | None = None) -> list[Any]:
        """These items of one record, by default all."""
        features = tf.io.parse_single_example(serialized_example, self.keys_to_features)
        return [self.items_to_handlers[name].read(features) for name in items or self.list_items()]


def record_set(
    data_sources: Any,
    reader: Any,
    decoder: Any,
    num_samples: int | None,
    items_to_descriptions: Any,
    **more: Any,
) -> Any:
    """Says which files hold a data set and how to read them. Every argument is an attribute."""
    described = {"num_samples": num_samples, "items_to_descriptions": items_to_descriptions, **more}
    return types.SimpleNamespace(
        data_sources=data_sources, reader=reader, decoder=decoder, **described
    )


class RecordProvider(NamedTuple):
    """Reads a `record_set`. With one reader and no shuffling, the order is that of the files."""

    dataset: Any
    num_readers: int = 1
    shuffle: bool = True
    num_epochs: int | None = None
    common_queue_capacity: int = 256
    record_key: str = "record_key"
    seed: int | None = None

    def num_samples(self) -> Any:
        """The number of records that the data set declares."""
        return self.dataset.num_samples

    def list_items(self) -> list[str]:
        """The names that `examples` takes."""
        return [*self.dataset.decoder.list_items(), self.record_key]

    def examples(self, items: Sequence[str]) -> Any:
        """A dataset with a tuple of these items for each record."""
        files: list[str] = []
        for source in tf.nest.flatten(self.dataset.data_sources):
            files += tf.io.gfile.glob(source) if {*source} & {*"*?["} else [source]
        reader, decoder = self.dataset.reader(), self.dataset.decoder
        records = input_dataset(files, self.num_epochs, self.shuffle, self.seed).interleave(
            lambda file: reader.records(tf.data.Dataset.from_tensors(file)), self.num_readers
        )
        if self.shuffle:
            records = records.shuffle(self.common_queue_capacity, self.seed)

        def decode(key: Any, record: Any) -> tuple[Any, ...]:
            names = [name for name in items if name != self.record_key]
            found = dict(zip(names, decoder.decode(record, names), strict=False))
            return tuple(found.get(name, key) for name in items)

        return records.map(decode)
