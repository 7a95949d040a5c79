"""Loads tf-keras, tf-slim and tensorflow-estimator, and mends what they expect of TensorFlow."""

import importlib
import sys
import types
import warnings
from typing import Any

import tensorflow as tf

from tf2migrate.bridge.parts.graph_mode import as_old_array
from tf2migrate.bridge.parts.namespaces import once_per_process, private, v1, wrap
from tf2migrate.support.keras.keras_affine import keras2_affine_transform


def _restore_tf_keras(source: Any) -> None:
    """Give back what tf.keras had, or did otherwise, in TensorFlow 1.15."""

    def predict_classes(self: Any, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
        chances = self.predict(x, batch_size=batch_size, verbose=verbose)
        return chances.argmax(-1) if chances.shape[-1] > 1 else (chances > 0.5).astype("int32")

    def predict_proba(self: Any, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
        return self.predict(x, batch_size=batch_size, verbose=verbose)

    sequential = source.engine.sequential.Sequential
    sequential.predict_classes, sequential.predict_proba = predict_classes, predict_proba
    layer = importlib.import_module(f"{source.__name__}.engine.base_layer_v1").Layer
    layer.apply = lambda self, *args, **kwargs: self(*args, **kwargs)

    def with_old_arrays(original: Any, *args: Any, **kwargs: Any) -> Any:
        return tf.nest.map_structure(as_old_array, original(*args, **kwargs))

    model = importlib.import_module(f"{source.__name__}.engine.training_v1").Model
    wrap(model, "predict")(with_old_arrays)
    wrap(source.backend.GraphExecutionFunction, "__call__")(with_old_arrays)

    @wrap(source.layers.normalization.batch_normalization.BatchNormalizationBase, "_moments")
    def unmasked(original: Any, self: Any, *args: Any, mask: Any = None, **kwargs: Any) -> Any:
        return original(self, *args, **kwargs)

    @wrap(source.utils.losses_utils, "apply_valid_mask")
    def count_masked_steps(_: Any, losses: Any, weights: Any, mask: Any, reduction: Any) -> Any:
        return source.utils.losses_utils.apply_mask(losses, weights, mask)

    images: Any = importlib.import_module(f"{source.__name__}.preprocessing.image")
    images.apply_affine_transform = keras2_affine_transform

    @wrap(images, "apply_brightness_shift")
    def stretched(original: Any, x: Any, brightness: float, scale: bool = True) -> Any:
        return original(x, brightness, True)

    for api in (v1.keras, tf.keras):  # They took the two functions when they were imported.
        for name in ("apply_affine_transform", "apply_brightness_shift"):
            setattr(api.preprocessing.image, name, getattr(images, name))


@once_per_process
def _load_tf_keras() -> Any:
    """TF_USE_LEGACY_KERAS would do some of this, but child processes would inherit it."""
    api = importlib.import_module("tf_keras.api._v1.keras")
    legacy = importlib.import_module(f"{api.__name__}.__internal__.legacy")
    v1.keras, v1.layers, v1.nn.rnn_cell = api, legacy.layers, legacy.rnn_cell
    tf.keras = tf.compat.v2.keras = importlib.import_module("tf_keras.api._v2.keras")
    # Its newer optimizers ignore `lr`, and do not work in graph mode.
    optimizers = tf.keras.optimizers
    vars(optimizers).update({n: c for n, c in vars(optimizers.legacy).items() if n[0].isupper()})
    for name in ("", ".base", ".convolutional", ".core", ".normalization", ".pooling"):
        module = importlib.import_module(f"tf_keras.src.legacy_tf_layers{name}")
        sys.modules[f"tf_keras.legacy_tf_layers{name}"] = module
    _restore_tf_keras(sys.modules["tf_keras.src"])
    warnings.filterwarnings(
        "ignore", r"(The )?`[\w.]+` (argument )?is deprecated|.* as an HDF5 file"
    )
    return api


keras_api = _load_tf_keras()


def current_keras_api() -> Any:
    """tf-keras with the defaults of TensorFlow 2."""
    return importlib.import_module(keras_api.__name__.replace("._v1.", "._v2."))


def keras_source(name: str) -> Any:
    """A private module of tf-keras."""
    return importlib.import_module(f"{keras_api.__name__.partition('.')[0]}.src.{name}".strip("."))


@once_per_process
def _load_slim() -> Any:
    keras_source("legacy_tf_layers")  # Batch normalization comes from there.
    return importlib.import_module("tf_slim")


def slim_module(name: str = "") -> Any:
    """tf-slim, or a module of it."""
    return importlib.import_module(f"{_load_slim().__name__}.{name}".strip("."))


class _Removed(types.ModuleType):
    """A module for TPUs or distribution strategies that the Estimator imports, and that is gone."""

    def __getattr__(self, name: str) -> Any:
        def fail(*args: Any, **kwargs: Any) -> None:
            raise NotImplementedError(f"Today's TensorFlow has no {self.__name__}.{name}")

        if name.startswith("__"):
            raise AttributeError(name)
        return type(name, (), {"__init__": fail})


@once_per_process
def _load_estimator() -> Any:
    gone = "distribute.estimator_training tpu.session_support tpu.tpu_embedding"
    for name in [*gone.split(), "tpu.tpu_embedding_gradient"]:
        try:
            private(name)
        except ImportError:
            path = f"tensorflow.python.{name}"
            sys.modules[path] = _Removed(path)
            setattr(private(name.partition(".")[0]), name.partition(".")[2], sys.modules[path])
    coordinator = vars(private("distribute.estimator_training"))
    coordinator.setdefault("should_run_distribute_coordinator", lambda config: False)
    vars(private("util.tf_export")).setdefault("ESTIMATOR_API_NAME", "tensorflow")
    keras_source("feature_column")  # The ready-made estimators are built of its layers.
    from tensorflow_estimator.python.estimator.estimator_export import estimator_export

    del estimator_export.__call__  # It would have every use log a deprecation.
    return importlib.import_module("tensorflow_estimator.python.estimator.api._v1.estimator")


def estimator_api() -> Any:
    """tf.estimator."""
    return _load_estimator()


def estimator_source(name: str = "") -> Any:
    """A private module of tensorflow-estimator."""
    package = estimator_api().__name__.partition(".")[0]
    return importlib.import_module(f"{package}.python.estimator.{name}".strip("."))
