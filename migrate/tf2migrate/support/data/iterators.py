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


def _waited_for(element: Any) -> Any:
    """Have the rest of the step wait for `element`, which is returned.

    Step counters need no data, and would advance even in the step that finds the input used up.
    """
    if not tf.executing_eagerly():
        tf.control_dependencies(tf.nest.flatten(element)).__enter__()
    return element


def element_types(dataset_or_iterator: Any) -> Any:
    """The dtypes of an element."""
    return tf.nest.map_structure(lambda spec: spec.dtype, dataset_or_iterator.element_spec)


def element_shapes(dataset_or_iterator: Any) -> Any:
    """The shapes of an element."""
    return tf.nest.map_structure(lambda spec: spec.shape, dataset_or_iterator.element_spec)


class DatasetIterator:
    """Reads `dataset`, or whichever dataset `initialize` was last given."""

    def __init__(self, dataset: Any = None, *, element_spec: Any = None) -> None:
        self.element_spec = element_spec
        self._handle: Any = None
        self._dataset = dataset
        if dataset is not None:
            self.initialize()

    @classmethod
    def from_structure(cls, output_types: Any, output_shapes: Any = None) -> "DatasetIterator":
        """An iterator for any dataset whose elements have these dtypes and shapes."""
        return cls(element_spec=_spec_from(output_types, output_shapes))

    @classmethod
    def from_string_handle(
        cls, string_handle: Any, output_types: Any, output_shapes: Any = None
    ) -> "DatasetIterator":
        """The iterator whose `string_handle()` this is, which lets a step's input choose one."""
        iterator = cls.from_structure(output_types, output_shapes)
        iterator._handle = tf.raw_ops.IteratorFromStringHandleV2(string_handle=string_handle)
        return iterator

    def string_handle(self) -> Any:
        """A string that names this iterator."""
        return tf.raw_ops.IteratorToStringHandle(resource_handle=self._resource()["iterator"])

    @property
    def output_types(self) -> Any:
        """The dtypes of an element."""
        return element_types(self)

    @property
    def output_shapes(self) -> Any:
        """The shapes of an element."""
        return element_shapes(self)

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

    def initialize(self, dataset: Any = None) -> None:
        """Start at the beginning of a dataset, by default its own. Works in a tf.function too."""
        dataset = self._dataset if dataset is None else dataset
        if self.element_spec is None:
            self.element_spec = dataset.element_spec
        if not all(isinstance(s, tf.TensorSpec) for s in tf.nest.flatten(dataset.element_spec)):
            # The ops pass only dense tensors, so sparse and ragged ones go in parts.
            dataset = dataset.map(lambda *x: tuple(tf.nest.flatten(x, expand_composites=True)))
        variant = tf.data.experimental.to_variant(dataset)
        tf.raw_ops.MakeIterator(dataset=variant, iterator=self._resource()["iterator"])

    def get_next(self, name: str | None = None) -> Any:
        """The next element; tf.errors.OutOfRangeError after the last."""
        parts = _waited_for(tf.raw_ops.IteratorGetNext(**self._resource(), name=name))
        return tf.nest.pack_sequence_as(self.element_spec, parts, expand_composites=True)
