"""How the layers of Keras 2.2.4 differ from those of tf-keras."""

import contextlib
import functools
from typing import Any

import tensorflow as tf

from tf2migrate.bridge.parts.keras_backend import int_shape, moving_average_update
from tf2migrate.bridge.parts.keras_initializers import numpy_seed
from tf2migrate.bridge.parts.libraries import keras_api, keras_source
from tf2migrate.bridge.parts.namespaces import v1, wrap

_KerasLayer = keras_source("engine.base_layer_v1").Layer


def _wrap_keras_layers(owner: Any, name: str) -> Any:
    """Like `wrap`, but tf.layers and the cells of tf.nn, which inherit the method, go past."""
    tf_layer = keras_source("legacy_tf_layers.base").Layer

    def install(replacement: Any) -> None:
        @wrap(owner, name)
        def choose(original: Any, self: Any, *args: Any, **options: Any) -> Any:
            if isinstance(self, tf_layer):
                return original(self, *args, **options)
            return replacement(original, self, *args, **options)

    return install


def _is_users(definition: Any) -> bool:
    return not definition.__module__.startswith("tf_keras")


def _declared_shapes(inputs: Any) -> Any:
    return [int_shape(x) for x in inputs] if isinstance(inputs, list | tuple) else int_shape(inputs)


def restore_layer_weights() -> None:
    """A layer has the weights that it lists, and no others."""

    @_wrap_keras_layers(_KerasLayer, "add_weight")
    def add_weight(original: Any, self: Any, *args: Any, **options: Any) -> Any:
        if args and isinstance(args[0], tuple | list):  # Keras 1 had the shape first.
            options["shape"], args = args[0], args[1:]
        options.update(zip(["name", "shape", "dtype", "initializer"], args, strict=False))
        dtype = options["dtype"] = options.get("dtype") or keras_api.backend.floatx()
        if make := keras_api.initializers.get(options.get("initializer")):
            start = make(tuple(tf.TensorShape(options["shape"]).as_list()))
            options["initializer"] = lambda *_, **__: tf.cast(start, dtype)
        return original(self, **options)

    @_wrap_keras_layers(_KerasLayer, "__setattr__")
    def set_attribute(original: Any, self: Any, name: str, value: Any) -> None:
        bases = type(self).__mro__
        is_plain = all(map(_is_users, bases[: bases.index(_KerasLayer)]))
        (object.__setattr__ if is_plain else original)(self, name, value)

    def settable(name: str) -> None:
        def assign(self: Any, value: Any) -> None:
            vars(self)[f"_{name}"] = value

        setattr(_KerasLayer, name, getattr(_KerasLayer, name).setter(assign))

    for name in ("name", "trainable_weights", "non_trainable_weights"):
        settable(name)

    # Programs append to this list.
    listed = _KerasLayer.trainable_weights

    def own_list(self: Any) -> Any:
        is_whole = self.trainable and not getattr(self, "_self_tracked_trackables", None)
        return self._trainable_weights if is_whole else listed.fget(self)

    _KerasLayer.trainable_weights = listed.getter(own_list)


def restore_freezing() -> None:
    """Freezing a model stops its layers' updates, and leaves their own flags as they are."""

    def updates(self: Any) -> Any:
        if not self.trainable and not self.stateful:
            return []
        stopped = {id(update) for layer in self.layers for update in regardless(layer)}
        stopped -= {id(update) for layer in self.layers for update in layer.updates}
        return [update for update in regardless(self) if id(update) not in stopped]

    regardless = _KerasLayer.updates.fget
    model = keras_source("engine.training_v1").Model
    model.trainable = _KerasLayer.trainable.setter(lambda self, on: setattr(self, "_trainable", on))
    model.updates = property(updates)
    # What counts is `trainable` at the first step, not when the model was compiled.
    model._set_trainable_state = lambda self, state: None


def restore_layer_shapes() -> None:
    """Shapes are tuples, and a layer may declare one that TensorFlow cannot infer."""
    tf.Tensor._keras_shape = functools.cached_property(keras_api.backend.int_shape)
    tf.Tensor._keras_shape.__set_name__(tf.Tensor, "_keras_shape")

    @_wrap_keras_layers(_KerasLayer, "_set_connectivity_metadata")
    def declare(original: Any, self: Any, args: Any, kwargs: Any, outputs: Any) -> Any:
        outputs = original(self, args, kwargs, outputs)
        tensors = tf.nest.flatten(outputs)
        if all(x.shape[1:].is_fully_defined() for x in tensors):
            return outputs
        with contextlib.suppress(NotImplementedError, TypeError, ValueError):
            if _is_users(self.compute_output_shape) or not _is_users(type(self)):
                shapes = self.compute_output_shape(_declared_shapes(args[0]))
                for x, shape in zip(tensors, shapes if tensors[1:] else [shapes], strict=False):
                    x._keras_shape = tuple(x.shape.merge_with(shape).as_list())
        return outputs

    @_wrap_keras_layers(_KerasLayer, "_maybe_build")
    def build(original: Any, self: Any, inputs: Any) -> None:
        if not self.built and not hasattr(self.build, "_is_default"):
            if _is_users(self.build):
                self.build(_declared_shapes(inputs))
                self.built = True
            elif tf.is_tensor(inputs) and (shape := int_shape(inputs)):
                inputs.set_shape([None] * (len(shape) - 1) + [shape[-1]])
        original(self, inputs)


def restore_layer_results() -> None:
    """Names, random draws, penalties and batch normalization."""

    @_wrap_keras_layers(_KerasLayer, "_init_set_name")
    def number_from_one(original: Any, self: Any, name: Any, zero_based: bool = True) -> None:
        kind = keras_source("utils.generic_utils").to_snake_case(type(self).__name__)
        original(self, name or f"{kind}_{keras_api.backend.get_uid(f'keras/{kind}')}")

    @_wrap_keras_layers(keras_source("engine.base_layer").BaseRandomLayer, "__init__")
    def seed_from_numpy(
        original: Any, self: Any, seed: Any = None, *args: Any, **more: Any
    ) -> None:
        original(self, seed, *args, **more)
        self._random_generator.make_legacy_seed = functools.partial(numpy_seed, seed)

    @_wrap_keras_layers(_KerasLayer, "_handle_activity_regularization")
    def sum_over_batch(original: Any, self: Any, inputs: Any, outputs: Any) -> None:
        for output in tf.nest.flatten(outputs) if self._activity_regularizer else ():
            self.add_loss(self._activity_regularizer(output), inputs=inputs)

    @_wrap_keras_layers(keras_api.layers.BatchNormalization, "call")
    def normalize(original: Any, self: Any, inputs: Any, training: Any = None, **_: Any) -> Any:
        backend, (axis,) = keras_api.backend, self.axis
        others = [index for index in range(len(inputs.shape)) if index != axis]
        layout = [-1 if index == axis else 1 for index in range(len(inputs.shape))]

        def from_averages() -> Any:
            parts = self.moving_mean, self.moving_variance, self.beta, self.gamma
            shaped = (None if part is None else tf.reshape(part, layout) for part in parts)
            return tf.nn.batch_normalization(inputs, *shaped, self.epsilon)

        if not tf.is_tensor(training) and training is not None and not training:
            return from_averages()
        outputs, mean, variance = backend.normalize_batch_in_training(
            inputs, self.gamma, self.beta, others, self.epsilon
        )
        count = tf.cast(tf.reduce_prod(tf.gather(tf.shape(inputs), others)), inputs.dtype)
        variance *= count / (count - (1.0 + self.epsilon))
        for average, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            self.add_update(moving_average_update(average, value, self.momentum))
        return backend.in_train_phase(outputs, from_averages, training)

    @wrap(keras_source("backend"), "_get_variables")
    def all_variables(original: Any, graph: Any = None) -> Any:
        """Keras initializes every variable of the graph, not only its own."""
        return list({*original(graph), *graph.get_collection(v1.GraphKeys.GLOBAL_VARIABLES)})
