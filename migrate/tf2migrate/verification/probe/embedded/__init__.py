"""The embedded default: shows the program a TF 1.15 made from the installed TensorFlow.

Only imports in the program's own files are redirected; libraries see the real TensorFlow.
"""

from __future__ import annotations

import builtins
import functools
import importlib
import sys
from typing import Any

import tensorflow as tf

from ..internals import internal
from ..sites import Sources
from . import contrib, mnist, removed_names
from .namespace import Namespace

_UNCHANGED = ("python", "core", "compat", "tools")
_MOVED = {
    "framework.ops": ("IndexedSlices", "Tensor", "convert_to_tensor_or_indexed_slices"),
    "ops.array_ops": ("stack", "unstack"),
    "ops.control_flow_ops": ("Assert", "case", "cond", "switch_case", "while_loop"),
}


def prepare() -> None:
    tf.compat.v1.disable_v2_behavior()
    # TensorFlow and tf-slim look for these where they used to be.
    legacy = importlib.import_module("tf_keras.src.legacy_tf_layers")
    sys.modules["tf_keras.legacy_tf_layers"] = legacy
    for name in ("base", "convolutional", "core", "normalization", "pooling"):
        module = importlib.import_module(f"{legacy.__name__}.{name}")
        sys.modules["tf_keras.legacy_tf_layers." + name] = module
    for home, names in _MOVED.items():
        for name in names:
            vars(internal(home)).setdefault(name, getattr(tf.compat.v1, name))


def install(sources: Sources) -> None:
    v1 = tf.compat.v1
    tutorials = Namespace("tutorials", mnist=Namespace("mnist", input_data=mnist))
    facade = Namespace(
        "tensorflow",
        lambda: v1,
        __version__="1.15.5",
        VERSION="1.15.5",
        contrib=contrib.build(),
        examples=Namespace("tensorflow.examples", tutorials=tutorials),
        **{name: sys.modules.get("tensorflow." + name) for name in _UNCHANGED},
    )
    plain_import = builtins.__import__

    def redirect(name: str, globals: Any = None, locals: Any = None, *args: Any, **kw: Any) -> Any:
        fromlist = args[0] if args else kw.get("fromlist")
        level = args[1] if len(args) > 1 else kw.get("level", 0)
        if level or not globals or not sources.owns(globals.get("__file__")):
            return plain_import(name, globals, locals, *args, **kw)
        top, *rest = name.split(".")
        if top == "keras":  # The Keras of those days is closest to TF1's own.
            module = _walk(v1.keras, name, rest)
            return module if fromlist else v1.keras
        if top != "tensorflow":
            removed_names.restore(name)
            return plain_import(name, globals, locals, *args, **kw)
        if rest and rest[0] in _UNCHANGED:
            module = plain_import(name, globals, locals, *args, **kw)
        else:
            module = _walk(facade, name, rest)
        return module if fromlist else facade

    builtins.__import__ = redirect


def _walk(top: Any, name: str, parts: list[str]) -> Any:
    try:
        return functools.reduce(getattr, parts, top)
    except AttributeError:
        if parts[0] == "contrib":
            raise ModuleNotFoundError(f"No module named {name!r}", name=name) from None
        return importlib.import_module(name)
