"""Turns tf-keras into Keras 2.2.4, when a program first uses that one's layers or models."""

import functools
import types
from typing import Any

import numpy as np
import tensorflow as tf

from tf2migrate.bridge.parts.keras_backend import binary_crossentropy
from tf2migrate.bridge.parts.keras_initializers import KERAS_INITIALIZERS
from tf2migrate.bridge.parts.keras_layer_rules import (
    restore_freezing,
    restore_layer_results,
    restore_layer_shapes,
    restore_layer_weights,
)
from tf2migrate.bridge.parts.keras_one import accept_keras_one
from tf2migrate.bridge.parts.libraries import keras_api, keras_source
from tf2migrate.bridge.parts.namespaces import once_per_process, wrap


def _restore_optimizers() -> dict[str, Any]:
    old = keras_source("optimizers.optimizer_v1")
    names = ["Adadelta", "Adagrad", "Adam", "Adamax", "Nadam", "RMSprop", "SGD"]

    @wrap(old.Optimizer, "get_gradients")
    def clip_together(original: Any, self: Any, loss: Any, params: Any) -> Any:
        gradients = tf.gradients(loss, params)
        if any(gradient is None for gradient in gradients):
            return original(self, loss, params)  # It has the error for this.
        if getattr(self, "clipnorm", 0) > 0:
            gradients, _ = tf.clip_by_global_norm(gradients, self.clipnorm)
        if getattr(self, "clipvalue", 0) > 0:
            gradients = [tf.clip_by_value(g, -self.clipvalue, self.clipvalue) for g in gradients]
        return gradients

    def get_updates(original: Any, self: Any, *args: Any, **options: Any) -> Any:
        if args and isinstance(args[0], list | tuple):  # Keras 1: params, constraints, loss.
            options["params"], args = args[0], args[2:]
        options.pop("constraints", None)
        return original(self, *args, **options)

    def construct(original: Any, *args: Any, **options: Any) -> None:
        """Keras 2.3, which also ran on TF 1.15, has a longer name for `lr`."""
        original(*args, **{key.replace("learning_rate", "lr"): options[key] for key in options})

    for name in names:
        wrap(getattr(old, name), "__init__")(construct)
        wrap(getattr(old, name), "get_updates")(get_updates)
    return {name.lower(): getattr(old, name) for name in names}


def _deserialize_with(module: str, known: dict[str, Any]) -> None:
    @wrap(keras_source(module), "deserialize")
    def deserialize(original: Any, config: Any, *args: Any, **options: Any) -> Any:
        make = known.get(config["class_name"].lower().replace("_", ""))
        if make is None or "learning_rate" in config["config"]:  # Saved by a later Keras.
            return original(config, *args, **options)
        return make(**{key: value for key, value in config["config"].items() if key != "dtype"})


def _restore_losses() -> None:
    backend = keras_source("backend")
    backend.binary_crossentropy = binary_crossentropy
    # Probabilities are clipped, and not traced back to their logits.
    backend._get_logits = lambda output, from_logits, *_: (output, from_logits)

    @wrap(keras_source("utils.losses_utils"), "apply_valid_mask")
    def mean_of_counted(original: Any, losses: Any, weights: Any, mask: Any, reduction: Any) -> Any:
        if weights is not None and weights is not mask:
            weights /= tf.reduce_mean(tf.cast(tf.not_equal(weights, 0), weights.dtype))
        weights = original(losses, weights, mask, reduction)
        return weights if mask is None else weights / tf.reduce_mean(tf.cast(mask, weights.dtype))

    @wrap(keras_source("engine.training_utils_v1"), "get_metric_function")
    def weigh_by_batch_size(original: Any, *args: Any, **options: Any) -> Any:
        metric = original(*args, **options)

        @functools.wraps(metric)
        def for_each_example(y_true: Any, y_pred: Any) -> Any:
            value = tf.convert_to_tensor(metric(y_true, y_pred))
            return tf.fill(tf.shape(y_pred)[:1], value) if value.shape.rank == 0 else value

        return metric if isinstance(metric, keras_api.metrics.Metric) else for_each_example


def _restore_generator_means() -> None:
    """A generator's batches count by their size in the mean loss."""
    sizes: list[int] = []

    @wrap(keras_source("engine.training_generator_v1"), "_get_next_batch")
    def note_size(original: Any, generator: Any) -> Any:
        batch = original(generator)
        sizes[:] = [] if batch is None else np.shape(tf.nest.flatten(batch)[0])[:1]
        return batch

    means = keras_source("engine.training_utils_v1").MetricsAggregator

    @wrap(means, "create")
    def start(original: Any, self: Any, batch_outs: Any) -> None:
        original(self, batch_outs)
        self.num_samples = None if self.use_steps else self.num_samples

    @wrap(means, "aggregate")
    def add(original: Any, self: Any, batch_outs: Any, *args: Any) -> None:
        if self.use_steps and sizes:
            self.num_samples = (self.num_samples or 0) + sizes[0]
            batch_outs = [batch_outs[0] * sizes.pop(), *batch_outs[1:]]
        original(self, batch_outs, *args)


def _restore_models() -> None:
    model = keras_source("engine.training_v1").Model
    keras_api.Sequential.model = property(lambda self: self)
    model.uses_learning_phase = True  # Feeding it does no harm.
    order: list[Any] = []

    def shuffle_further(indices: Any) -> None:
        """Each epoch shuffles the order of the one before."""
        indices[:] = order.pop() if order else indices
        np.random.shuffle(indices)
        order.append(indices)

    @wrap(model, "fit")
    def fit(original: Any, *args: Any, **options: Any) -> Any:
        order.clear()
        try:
            return original(*args, **options)
        finally:
            order.clear()

    random = types.SimpleNamespace(shuffle=shuffle_further)
    loops = keras_source("engine.training_arrays_v1")
    loops.np = types.SimpleNamespace(**{**vars(np), "random": random})
    for name in ("save", "save_weights"):

        @wrap(keras_source("engine.training").Model, name)
        def as_hdf5(original: Any, *args: Any, **options: Any) -> Any:
            return original(*args, **{**options, "save_format": "h5"})


@once_per_process
def _become_standalone_keras() -> None:
    restore_layer_weights()
    restore_layer_shapes()
    restore_layer_results()
    restore_freezing()
    _restore_losses()
    _restore_generator_means()
    _restore_models()
    _deserialize_with("initializers", KERAS_INITIALIZERS)
    _deserialize_with("optimizers", _restore_optimizers())
    accept_keras_one()


def standalone(module: Any) -> Any:
    """A function that loads this module of tf-keras as part of Keras 2.2.4."""

    def load() -> Any:
        _become_standalone_keras()
        return module

    return load
