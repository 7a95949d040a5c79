"""Loads tf-keras and tf-slim, and mends what they expect of older TensorFlows."""

import importlib
import sys
import warnings
from typing import Any

from tf2migrate.bridge.parts.namespaces import once_per_process, private, v1


@once_per_process
def _load_tf_keras() -> Any:
    """TF_USE_LEGACY_KERAS would do some of this, but child processes would inherit it."""
    api = importlib.import_module("tf_keras.api._v1.keras")
    legacy = importlib.import_module(f"{api.__name__}.__internal__.legacy")
    v1.keras, v1.layers, v1.nn.rnn_cell = api, legacy.layers, legacy.rnn_cell
    for name in ("", ".base", ".convolutional", ".core", ".normalization", ".pooling"):
        module = importlib.import_module(f"tf_keras.src.legacy_tf_layers{name}")
        sys.modules[f"tf_keras.legacy_tf_layers{name}"] = module
    warnings.filterwarnings("ignore", r"`(tf\.layers|tf\.nn\.rnn_cell|layer)\..* is deprecated")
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
    moved = {
        "framework.ops": "IndexedSlices Tensor convert_to_tensor_or_indexed_slices",
        "ops.array_ops": "stack unstack",
        "ops.control_flow_ops": "Assert case cond switch_case while_loop",
    }
    for home, names in moved.items():
        for name in names.split():
            vars(private(home)).setdefault(name, getattr(v1, name))
    keras_source("legacy_tf_layers")  # Batch normalization comes from there.
    return importlib.import_module("tf_slim")


def slim_module(name: str = "") -> Any:
    """tf-slim, or a module of it."""
    return importlib.import_module(f"{_load_slim().__name__}.{name}".strip("."))
