"""Layers, activations and initializers that Keras 3 computes in another way than Keras 2."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf


@keras.saving.register_keras_serializable("tf2_support")
def keras2_hard_sigmoid(x: Any) -> Any:
    """The hard sigmoid with a slope of 1/5. Keras 3's has 1/6."""
    return keras.ops.clip(0.2 * x + 0.5, 0.0, 1.0)


def _due_layer_name(kind: str) -> str:
    """Takes the automatic name that is due for a class of this name."""
    return str(type(kind, (keras.layers.Layer,), {})().name)


def number_layers_from_one(*kinds: str) -> None:
    """Standalone Keras called its first `Dense` dense_1, where Keras 3 calls it dense."""
    for kind in kinds:
        if not keras.backend.get_uid(f"numbered {kind}") - 1:
            _due_layer_name(kind)


@keras.saving.register_keras_serializable("tf2_support")
class Keras2BatchNormalization(keras.layers.BatchNormalization):
    """Keeps its averages as the named release did: "2.2", "2.3", "tf1" or "tf2".

    Before TF 2, a frozen layer still used the batch's statistics in training.
    """

    def __init__(self, *args: Any, release: str = "2.2", name: Any = None, **options: Any) -> None:
        super().__init__(*args, name=name or _due_layer_name("BatchNormalization"), **options)
        self.release = release

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        if self.release == "2.2":  # Its averages start from zero, and are then corrected for that.
            with tf.init_scope():
                zeros = tf.zeros([2, input_shape[self.axis]], self.dtype)
                self._biased = tf.Variable(zeros, trainable=False)
                self._steps = tf.Variable(0, trainable=False, dtype=self.dtype)

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        if not training or (self.release == "tf2" and not self.trainable):
            return super().call(inputs, training=False)
        rank = len(inputs.shape)
        axes = [axis for axis in range(rank) if axis != self.axis % rank]
        mean, variance = tf.nn.moments(inputs, axes)
        if self.trainable:
            count = tf.cast(tf.size(inputs) // tf.size(mean), mean.dtype)
            correction = 1.0
            if rank == 4 and self.axis % rank in (1, 3):  # That of the fused kernel.
                correction *= count / tf.maximum(count - 1, 1)
            if not self.release.startswith("tf"):
                correction *= count / (count - 1 - self.epsilon)
            self._average(mean, variance * correction)
        return keras.ops.batch_normalization(
            inputs, mean, variance, self.axis, self.beta, self.gamma, self.epsilon
        )

    def _average(self, mean: Any, variance: Any) -> None:
        batch, keep = tf.stack([mean, variance]), self.momentum
        if self.release == "2.2":
            biased = self._biased.assign(keep * self._biased + (1 - keep) * batch)
            averages = biased / (1 - keep ** self._steps.assign_add(1))
        else:
            averages = (
                keep * tf.stack([self.moving_mean.value, self.moving_variance.value])
                + (1 - keep) * batch
            )
        self.moving_mean.assign(averages[0])
        self.moving_variance.assign(averages[1])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "release": self.release}


@keras.saving.register_keras_serializable("tf2_support")
class Redrawn(keras.initializers.Initializer):
    """Draws anew for each weight. One Keras 3 initializer gives the same values every time."""

    def __init__(self, initializer: Any) -> None:
        self.initializer = keras.initializers.get(initializer)

    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        return self.initializer.from_config(self.initializer.get_config())(shape, dtype)

    def get_config(self) -> dict[str, Any]:
        return {"initializer": keras.initializers.serialize(self.initializer)}


@keras.saving.register_keras_serializable("tf2_support")
class _SummedOverBatch(keras.regularizers.Regularizer):
    """Undoes Keras 3's division of an activity penalty by the size of the batch."""

    def __init__(self, regularizer: Any) -> None:
        self.regularizer = keras.regularizers.get(regularizer)

    def __call__(self, x: Any) -> Any:
        return self.regularizer(x) * tf.cast(tf.shape(x)[0], x.dtype)

    def get_config(self) -> dict[str, Any]:
        return {"regularizer": keras.regularizers.serialize(self.regularizer)}


def _inner_layers(layer: Any) -> list[Any]:
    return list(layer._flatten_layers(include_self=False, recursive=False))


def _trainable_flags(layer: Any, inherited: bool | None = None) -> list[tuple[Any, bool]]:
    """Each layer's flag, outer ones first. With `inherited`, a frozen model freezes its layers."""
    flag = layer.trainable and inherited is not False
    passed = None if inherited is None else flag
    return [(layer, flag), *(p for i in _inner_layers(layer) for p in _trainable_flags(i, passed))]


def _set_trainable_flags(flags: list[tuple[Any, bool]]) -> None:
    for layer, flag in flags:
        layer.trainable = flag


def set_own_trainable(layer: Any, trainable: bool) -> None:
    """In Keras 2.2, a model's flag left the flags of its layers as they were."""
    inner = _trainable_flags(layer)[1:] if isinstance(layer, keras.Model) else []
    _set_trainable_flags([(layer, trainable), *inner])


def reset_states(layer: Any) -> None:
    """Zeroes the states of the stateful layers in a model."""
    for each, _ in _trainable_flags(layer):
        if getattr(each, "stateful", False) and not isinstance(each, keras.Model):
            each.reset_states()


def in_train_phase(x: Any, alt: Any, training: Any) -> Any:
    """`x` in training and `alt` otherwise. Either may be a function that gives the value."""
    chosen = x if training else alt
    return chosen() if callable(chosen) else chosen


def in_test_phase(x: Any, alt: Any, training: Any) -> Any:
    """`alt` in training and `x` otherwise."""
    return in_train_phase(alt, x, training)


def only_tensor(tensors: Any) -> Any:
    """A model's `input` or `output`, which a Keras 3 `Sequential` lacks until it is called."""
    return tensors[0] if len(tensors) == 1 else list(tensors)


def output_shape_of(layer: Any, side: str = "output") -> Any:
    """A layer's `output_shape` or `input_shape`."""
    tensors = only_tensor(
        getattr(layer, f"{side}s", None) or keras.tree.flatten(getattr(layer, side))
    )
    return [tensor.shape for tensor in tensors] if isinstance(tensors, list) else tensors.shape


def predicted_classes(scores: Any) -> Any:
    """The likeliest class, or 0 and 1 for a single score."""
    return np.argmax(scores, axis=-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")
