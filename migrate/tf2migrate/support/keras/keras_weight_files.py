"""Saves and loads weights in Keras 2's formats, under any file name."""

import json
import os
from typing import Any

import h5py
import keras
import numpy as np
import tensorflow as tf

from tf2migrate.support.keras.keras_old_layers import (
    _inner_layers,
)


def _file_order(layer: Any) -> list[Any]:
    """Keras 2 listed the trainable weights of a layer or an inner model first."""
    return [*layer.trainable_weights, *layer.non_trainable_weights]


def _listed(group: Any, attribute: str) -> list[str]:
    """A list of names, which Keras split into numbered parts when it was long."""
    parts = [attribute, *(f"{attribute}{number}" for number in range(len(group.attrs)))]
    names = (name for part in parts for name in group.attrs.get(part, ()))
    return [name.decode() if isinstance(name, bytes) else str(name) for name in names]


def _write_arrays(group: Any, variables: list[Any]) -> None:
    names = [f"{variable.name}_{number}" for number, variable in enumerate(variables)]
    group.attrs["weight_names"] = np.array(names, dtype="S")
    for name, variable in zip(names, variables, strict=True):
        group[name] = variable.numpy()


def _read_arrays(group: Any) -> list[Any]:
    return [np.asarray(group[name]) for name in _listed(group, "weight_names")]


def _as_checkpoint(layer: Any) -> Any:
    """The layer's variables under the keys that `tf.keras` gave them."""
    if hasattr(layer, "outputs"):
        weighted = (inner for inner in layer.layers if inner.weights)
        parts = {f"layer_with_weights-{number}": inner for number, inner in enumerate(weighted)}
    else:
        own = set(map(id, [*layer.weights, *_inner_layers(layer)]))
        parts = {name.lstrip("_"): part for name, part in vars(layer).items() if id(part) in own}
    found = {
        name: part.value if isinstance(part, keras.Variable) else _as_checkpoint(part)
        for name, part in parts.items()
    }
    return tf.train.Checkpoint(**found)


def save_weights(
    model: Any, filepath: Any, overwrite: bool = True, save_format: str | None = "h5"
) -> None:
    """Writes HDF5, or a checkpoint. With no format the name decides, as in `tf.keras`."""
    path = os.fspath(filepath)
    if not overwrite and os.path.exists(path):
        raise FileExistsError(path)
    if save_format == "tf" or not (save_format or path.endswith((".h5", ".hdf5", ".keras"))):
        _as_checkpoint(model).write(path)
        with open(os.path.join(os.path.dirname(path), "checkpoint"), "w") as state:
            state.write(f"model_checkpoint_path: {json.dumps(os.path.basename(path))}\n")
        return
    with h5py.File(path, "w") as file:
        file.attrs.update(backend="tensorflow", keras_version=keras.__version__)
        file.attrs["layer_names"] = np.array([layer.name for layer in model.layers], dtype="S")
        for layer in model.layers:
            _write_arrays(file.create_group(layer.name), _file_order(layer))


def _load_at_first_call(model: Any, path: str) -> None:
    """`tf.keras` restored a model's weights as they were made."""
    compute = model.call

    def call(*args: Any, **options: Any) -> Any:
        if not tf.executing_eagerly():
            raise ValueError(f"Call the model on some data once, and then load {path}.")
        model.call = compute
        compute(*args, **options)
        _as_checkpoint(model).read(path).expect_partial().assert_existing_objects_matched()
        return compute(*args, **options)

    model.call = call


def load_weights(
    model: Any, filepath: Any, by_name: bool = False, skip_mismatch: bool = False
) -> None:
    """Reads an HDF5 file of weights or of a whole model, or a `tf.keras` checkpoint."""
    path = os.fspath(filepath)
    if os.path.exists(f"{path}.index") and not model.built:
        _load_at_first_call(model, path)
        return
    if os.path.exists(f"{path}.index"):
        _as_checkpoint(model).read(path).expect_partial().assert_existing_objects_matched()
        return
    with h5py.File(path, "r") as file:
        root = file.get("model_weights", file)
        if not _listed(root, "layer_names"):  # Keras 3 wrote it.
            model.load_weights(path, skip_mismatch=skip_mismatch)
            return
        saved = {name: _read_arrays(root[name]) for name in _listed(root, "layer_names")}
    saved = {name: arrays for name, arrays in saved.items() if arrays}
    layers = [layer for layer in model.layers if layer.weights]
    if not by_name and len(saved) != len(layers):
        raise ValueError(f"{path} has {len(saved)} layers with weights, not {len(layers)}.")
    for layer, name in zip(
        layers, [each.name for each in layers] if by_name else saved, strict=True
    ):
        shapes = [array.shape for array in saved.get(name, ())]
        # Before Keras 2.3, an inner model's weights could also be in the order of its layers.
        orders = (_file_order(layer), layer.weights)
        fitting = [order for order in orders if [tuple(w.shape) for w in order] == shapes]
        if fitting:
            for weight, array in zip(fitting[0], saved[name], strict=True):
                weight.assign(array)
        elif shapes and not skip_mismatch:
            raise ValueError(f"The weights of {name} in {path} do not fit the layer {layer.name}.")
