"""A dataset iterator that can be restarted after the steps that read it have been traced."""

from typing import Any

import tensorflow as tf


def _spec_from(types: Any, shapes: Any) -> Any:
    """An element spec from TF1's parallel structures of dtypes and shapes."""
    if isinstance(types, dict):
        return {key: _spec_from(types[key], shapes and shapes[key]) for key in types}
    if not tf.nest.is_nested(types):
        return tf.TensorSpec(shapes, types)
    parts = [_spec_from(part, shapes and shapes[index]) for index, part in enumerate(types)]
    return type(types)(*parts) if hasattr(types, "_fields") else tuple(parts)


class DatasetIterator:
    """Reads `dataset`, or whichever dataset `initialize` was last given."""

    def __init__(self, dataset: Any = None, *, element_spec: Any = None) -> None:
        self.element_spec = element_spec
        self._handle: Any = None
        if dataset is not None:
            self.initialize(dataset)

    @classmethod
    def from_structure(cls, output_types: Any, output_shapes: Any = None) -> "DatasetIterator":
        """An iterator for any dataset whose elements have these dtypes and shapes."""
        return cls(element_spec=_spec_from(output_types, output_shapes))

    @property
    def output_types(self) -> Any:
        """The dtypes of an element."""
        return tf.nest.map_structure(lambda spec: spec.dtype, self.element_spec)

    @property
    def output_shapes(self) -> Any:
        """The shapes of an element."""
        return tf.nest.map_structure(lambda spec: spec.shape, self.element_spec)

    def _resource(self) -> dict[str, Any]:
        """The arguments of TensorFlow's iterator ops. The iterator is created at first use."""
        if self.element_spec is None:
            raise ValueError("This iterator needs a dataset or an element_spec before it is read")
        specs = tf.nest.flatten(self.element_spec, expand_composites=True)
        layout = {
            "output_types": [spec.dtype for spec in specs],
            "output_shapes": [spec.shape for spec in specs],
        }
        if self._handle is None:
            with tf.init_scope():
                self._handle = tf.raw_ops.AnonymousIteratorV3(**layout)
        return {"iterator": self._handle, **layout}

    def initialize(self, dataset: Any) -> None:
        """Start reading a dataset from its beginning. This also works inside a tf.function."""
        if self.element_spec is None:
            self.element_spec = dataset.element_spec
        if not all(isinstance(s, tf.TensorSpec) for s in tf.nest.flatten(dataset.element_spec)):
            # The ops pass only dense tensors, so sparse and ragged ones go in parts.
            dataset = dataset.map(lambda *x: tuple(tf.nest.flatten(x, expand_composites=True)))
        variant = tf.data.experimental.to_variant(dataset)
        tf.raw_ops.MakeIterator(dataset=variant, iterator=self._resource()["iterator"])

    def get_next(self, name: str | None = None) -> Any:
        """The next element; tf.errors.OutOfRangeError after the last."""
        parts = tf.raw_ops.IteratorGetNext(**self._resource(), name=name)
        return tf.nest.pack_sequence_as(self.element_spec, parts, expand_composites=True)
