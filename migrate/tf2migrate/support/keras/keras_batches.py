"""What Keras 2 took as data, in the forms that Keras 3 takes."""

import contextlib
from typing import Any

import keras
import numpy as np
import tensorflow as tf


def _as_numbers(array: Any) -> Any:
    """Keras 2 cast what it was fed, such as the objects of a table with a column of words."""
    values = array.to_numpy() if hasattr(array, "to_numpy") else array
    if isinstance(values, np.ndarray) and values.dtype.kind in "OSU":
        with contextlib.suppress(ValueError):  # Texts, for an input of strings.
            return values.astype(keras.backend.floatx())
    return array


def model_arrays(data: Any, count: int | None = None) -> Any:
    """Arrays for a model's `count` inputs or outputs. For one, a list was itself an array."""
    if isinstance(data, dict):
        return {name: model_arrays(value, 1) for name, value in data.items()}
    if not isinstance(data, list | tuple):
        return _as_numbers(data)
    if not data or data[0] is None:
        return None
    holds_arrays = all(hasattr(part, "shape") and len(part.shape) for part in data)
    if len(data) == 1 and holds_arrays:
        return _as_numbers(data[0])
    if count == 1 or (count is None and not holds_arrays):
        return _as_numbers(np.asarray(data))
    parts = (np.asarray(part) if isinstance(part, list | tuple) else part for part in data)
    return tuple(map(_as_numbers, parts))


def _old_batch(batch: Any, model: Any) -> tuple[Any, ...]:
    """Inputs, targets and weights, as far as they are given."""
    inputs, outputs = (len(getattr(model, side, None) or ()) for side in ("inputs", "outputs"))
    counts = (inputs or None, outputs or None, outputs or None)
    parts = [model_arrays(part, count) for part, count in zip(batch, counts, strict=False)]
    while parts[-1] is None:
        parts.pop()
    return tuple(parts)


class _SequenceBatches(keras.utils.PyDataset):
    """The batches of a `Sequence`, whose own class need not call its base's constructor."""

    def __init__(self, sequence: Any, prepare: Any) -> None:
        super().__init__()
        self.sequence, self.prepare = sequence, prepare

    def __len__(self) -> int:
        return len(self.sequence)

    def __getitem__(self, index: int) -> Any:
        return self.prepare(self.sequence[index])

    def on_epoch_end(self) -> None:
        self.sequence.on_epoch_end()


def _endless(sequence: Any) -> Any:
    """Keras 2 went round a `Sequence` for as many steps as it was asked for."""
    while True:
        yield from (sequence[index] for index in range(len(sequence)))
        sequence.on_epoch_end()


def batches_of(source: Any, model: Any = None, inputs_only: bool = False, steps: Any = None) -> Any:
    """A generator or `Sequence` for Keras 3, which takes no lists and fixes the sizes it sees."""

    def prepare(batch: Any) -> Any:
        is_whole = isinstance(batch, tuple) or (isinstance(batch, list) and not inputs_only)
        parts = _old_batch(batch if is_whole else [batch], model)
        return keras.tree.map_structure(np.asarray, parts[:1] if inputs_only else parts)

    if isinstance(source, keras.utils.PyDataset):
        if steps is None or steps == len(source):
            return _SequenceBatches(source, prepare)
        source = _endless(source)
    if not hasattr(source, "__next__"):
        return source
    waiting = [prepare(next(source))]

    def generate() -> Any:
        while waiting:
            yield waiting.pop()
        yield from map(prepare, source)

    def spec(array: Any, shape: Any = None) -> Any:
        dtype = keras.backend.floatx() if array.dtype.kind in "fO" else array.dtype
        return tf.TensorSpec(
            shape if len(shape or ()) == array.ndim else [None] * array.ndim, dtype
        )

    first, *others = waiting[0]
    arrays, tensors = keras.tree.flatten(first), getattr(model, "inputs", None)
    if tensors and isinstance(first, dict):
        tensors = keras.tree.flatten({tensor.name: tensor for tensor in tensors})
    shapes = [tensor.shape for tensor in tensors] if tensors else [a.shape for a in arrays]
    specs = [spec(a, (None, *shape[1:])) for a, shape in zip(arrays, shapes, strict=True)]
    signature = keras.tree.pack_sequence_as(first, specs), *keras.tree.map_structure(spec, others)
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False  # It would skip batches.
    return tf.data.Dataset.from_generator(generate, output_signature=signature).with_options(
        options
    )
