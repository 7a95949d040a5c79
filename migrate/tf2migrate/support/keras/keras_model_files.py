"""Saves and loads whole models in Keras 2's format, under any file name."""

import json
import os
import shutil
import sys
import tempfile
import types
from typing import Any

import h5py
import keras
import numpy as np
import tensorflow as tf

from tf2migrate.support.keras.keras_old_layers import (
    Keras2BatchNormalization,
    keras2_hard_sigmoid,
)
from tf2migrate.support.keras.keras_optimizers import (
    Keras2Adadelta,
    Keras2Adagrad,
    Keras2Adam,
    Keras2Adamax,
    Keras2Nadam,
    Keras2RMSprop,
    Keras2SGD,
)
from tf2migrate.support.keras.keras_training import _name_of, compile_model
from tf2migrate.support.keras.keras_weight_files import _read_arrays, _write_arrays


def _optimizer_state(optimizer: Any) -> list[Any]:
    """The slots in Keras 2's order: each kind for all weights, and then the next kind."""
    lists = [value for value in vars(optimizer).values() if isinstance(value, list)]
    whole = (optimizer.variables, getattr(optimizer, "_trainable_variables", None))
    kinds = [kind for kind in lists if kind is not whole[1] and len(kind) < len(whole[0])]
    own = set(map(id, optimizer.variables))
    return [slot for slot in keras.tree.flatten(kinds) if id(slot) in own and slot.ndim]


def save_model(
    model: Any, filepath: Any, overwrite: bool = True, include_optimizer: bool = True
) -> None:
    """Writes the model as HDF5, with what `compile_model` was given and the optimizer's state."""
    if not overwrite and os.path.exists(filepath):
        raise FileExistsError(filepath)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.h5")
        keras.saving.save_model(model, path, include_optimizer=False)
        objective, optimizer = getattr(model, "objective", None), getattr(model, "optimizer", None)
        if include_optimizer and objective and isinstance(optimizer, keras.optimizers.Optimizer):
            names = ("loss", "metrics", "loss_weights", "weighted_metrics")
            training = {name: objective.settings[name] for name in names}
            kind = type(optimizer).__name__
            training["optimizer_config"] = {"class_name": kind, "config": optimizer.get_config()}

            def described(value: Any) -> Any:
                if isinstance(value, keras.Loss | keras.Metric):
                    return {"class_name": type(value).__name__, "config": value.get_config()}
                return value.item() if isinstance(value, np.generic) else _name_of(value)

            with h5py.File(path, "r+") as file:
                file.attrs["training_config"] = json.dumps(training, default=described)
                file.attrs["release"] = objective.release
                state = [optimizer.iterations, *_optimizer_state(optimizer)]
                state += [optimizer.product] if hasattr(optimizer, "product") else []
                _write_arrays(file.create_group("optimizer_weights"), state)
        shutil.move(path, filepath)


def _release_of(version: str) -> str | None:
    if not version.startswith("2."):
        return None
    if version.endswith("-tf"):
        return "tf1" if version < "2.3" else "tf2"
    minor = int(version.split(".")[1])
    return "2.2" if minor < 3 else "2.3" if minor == 3 else "tf2"


def _start_with_input(config: dict[str, Any]) -> None:
    """A `Sequential` was saved with the input's shape on its first layer."""
    if isinstance(config["config"], list):
        config["config"] = {"name": "sequential", "layers": config["config"]}
    layers = config["config"]["layers"]
    first = layers[0]["config"]
    if layers[0]["class_name"] != "InputLayer" and "batch_input_shape" in first:
        options = {name: first[name] for name in ("batch_input_shape", "dtype") if name in first}
        options["name"] = f"{first['name']}_input"
        layers.insert(0, {"class_name": "InputLayer", "config": options})


def _modernize(config: Any, release: str | None) -> None:
    """Edits a saved configuration, so that Keras 3 makes the layers that Keras 2 would."""
    if release and isinstance(config, dict) and config.get("class_name") == "Sequential":
        _start_with_input(config)
    for part in config.values() if isinstance(config, dict) else config:
        if isinstance(part, dict | list):
            _modernize(part, release)
    if not release or not isinstance(config, dict) or "class_name" not in config:
        return
    kind, options = config["class_name"], config.get("config")
    if not isinstance(options, dict):
        return
    for name in (name for name, value in options.items() if value == "hard_sigmoid"):
        options[name] = keras2_hard_sigmoid.__name__
    options.pop("time_major", None)
    if kind != "InputLayer":
        options.pop("batch_input_shape", None)
    if "name" not in options:  # An initializer.
        options.pop("dtype", None)
    if kind in ("GRU", "GRUCell"):
        options.setdefault("reset_after", False)
    if kind == "BatchNormalization":
        config["class_name"], options["release"] = Keras2BatchNormalization.__name__, release
        options["axis"] = np.ravel(options["axis"]).item()
    if kind.startswith(("SeparableConv", "DepthwiseConv")):
        for name in ("kernel_initializer", "kernel_regularizer", "kernel_constraint"):
            options.pop(name, None)
    if kind.startswith(("SeparableConv", "DepthwiseConv")) or kind.endswith("Transpose"):
        options.pop("groups", None)
    if kind.startswith("SpatialDropout"):
        options.pop("noise_shape", None)
    if kind == "Lambda":
        raise ValueError(
            f"The layer {options['name']} is saved as bytecode of an older Python. Build the model "
            "in code, and call `load_weights` with this file."
        )


def _lambda_loader(known: dict[str, Any]) -> type:
    """Gives a saved `Lambda`'s functions the names that they used, which Keras 3 does not store."""
    modules = {"K": tf.keras.backend, "np": np, "tf": tf, "keras": keras}
    names = {**modules, **vars(sys.modules["__main__"]), **known}

    def loaded(saved: Any) -> Any:
        if not isinstance(saved, dict) or saved.get("class_name") not in ("function", "__lambda__"):
            return keras.saving.deserialize_keras_object(saved)
        if saved["class_name"] == "function":
            home = sys.modules.get(saved.get("module", ""))
            return getattr(home, saved["config"], None) or names[saved["config"]]
        made = keras.layers.Lambda.from_config({"function": saved}, safe_mode=False).function
        return types.FunctionType(made.__code__, names, None, made.__defaults__, made.__closure__)

    def from_config(config: dict[str, Any]) -> Any:
        parts = {"function", "output_shape", "mask", "arguments"} & config.keys()
        return keras.layers.Lambda(**config | {name: loaded(config[name]) for name in parts})

    return type("Lambda", (), {"from_config": staticmethod(from_config)})


def _known_objects(custom_objects: Any) -> dict[str, Any]:
    own = {each.__name__: each for each in (Keras2BatchNormalization, keras2_hard_sigmoid)}
    known = {**own, **keras.saving.get_custom_objects(), **(custom_objects or {})}
    return {**known, "Lambda": _lambda_loader(known)}


def model_from_json(json_string: Any, custom_objects: Any = None) -> Any:
    """Makes a model from its JSON, whichever Keras wrote that."""
    config, known = json.loads(json_string), _known_objects(custom_objects)
    release = _release_of(config.pop("keras_version", ""))
    _modernize(config, release)
    if release:  # Only the loader of HDF5 files reads the old form, and it is not public.
        from keras.src.legacy.saving import saving_options, saving_utils

        with saving_options.keras_option_scope(use_legacy_config=True):
            return saving_utils.model_from_config(config, known)
    # As in Keras 2, a `Lambda` in the file is code that runs. Load only files that you trust.
    return keras.saving.deserialize_keras_object(config, known, safe_mode=False)


def _saved_optimizer(saved: dict[str, Any], release: str, is_old: bool, known: Any) -> Any:
    kind, options = saved["class_name"], saved["config"]
    if "lr" in options:
        options["learning_rate"] = options.pop("lr")
    if is_old and not release.startswith("tf") and "clipnorm" in options:
        options["global_clipnorm"] = options.pop("clipnorm")
    old = (Keras2SGD, Keras2Adam, Keras2Adamax, Keras2Adadelta)
    classes = {c.__name__: c for c in (*old, Keras2RMSprop, Keras2Adagrad, Keras2Nadam)}
    if is_old and kind == "RMSprop" and not (options.get("momentum") or options.get("centered")):
        options = {k: v for k, v in options.items() if k not in ("momentum", "centered")}
    elif is_old and kind == "RMSprop":
        is_old = False
    found = known.get(kind) or classes.get(f"Keras2{kind}" if is_old else kind)
    options = {k: v for k, v in options.items() if k not in ("jit_compile", "is_legacy_optimizer")}
    return (found or getattr(keras.optimizers, kind))(**options)


def load_model(filepath: Any, custom_objects: Any = None, compile: bool = True) -> Any:
    """Reads an HDF5 model of Keras 2 or of `save_model`, and goes on where its training stopped."""
    if os.path.isdir(filepath) or not h5py.is_hdf5(filepath):
        return keras.saving.load_model(filepath, custom_objects, compile)
    known = _known_objects(custom_objects)
    with tempfile.TemporaryDirectory() as folder:
        with h5py.File(shutil.copyfile(filepath, os.path.join(folder, "model.h5")), "r+") as file:
            facts = {k: v.decode() if isinstance(v, bytes) else v for k, v in file.attrs.items()}
            version = facts.get("keras_version", file["model_weights"].attrs.get("keras_version"))
            release, config = _release_of(str(version)), json.loads(facts["model_config"])
            _modernize(config, release)
            file.attrs["model_config"], path = json.dumps(config), file.filename
            state = _read_arrays(file["optimizer_weights"]) if "optimizer_weights" in file else []
        model = keras.saving.load_model(path, known, compile=False, safe_mode=False)
    if compile and "training_config" in facts:

        def made(saved: Any) -> Any:
            if isinstance(saved, dict) and (kind := saved.get("class_name")):
                found = known.get(kind) or getattr(keras.losses, kind, None)
                return (found or getattr(keras.metrics, kind)).from_config(saved["config"])
            if isinstance(saved, dict):
                return {name: made(part) for name, part in saved.items()}
            return [*map(made, saved)] if isinstance(saved, list) else known.get(saved, saved)

        training, meant = (
            json.loads(facts["training_config"]),
            facts.get("release", release or "tf2"),
        )
        optimizer = _saved_optimizer(training["optimizer_config"], meant, bool(release), known)
        names = ("loss", "metrics", "loss_weights", "weighted_metrics")
        compile_model(model, optimizer, **{n: made(training.get(n)) for n in names}, release=meant)
        _restore_optimizer(optimizer, model.trainable_weights, state)
    return model


def _restore_optimizer(optimizer: Any, weights: list[Any], state: list[Any]) -> None:
    optimizer.build(weights)
    scalars, arrays = ([a for a in state if bool(a.ndim) is kind] for kind in (False, True))
    counters: list[Any] = [optimizer.iterations, getattr(optimizer, "product", None)]
    for variable, value in zip(counters, scalars, strict=False):
        variable.assign(value)
    for slot, array in zip(_optimizer_state(optimizer), arrays, strict=False):
        slot.assign(array)
