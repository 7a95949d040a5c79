"""Gives old programs back names that numpy, SciPy and Python have since removed."""

from __future__ import annotations

import collections
import collections.abc
import importlib
import sys
import time
from typing import Any

import numpy as np

_MOVED_MODULES = {
    "scipy.sparse.linalg.eigen": "scipy.sparse.linalg",
    "scipy.sparse.linalg.eigen.arpack": "scipy.sparse.linalg",
    "scipy.sparse.linalg.eigen.lobpcg": "scipy.sparse.linalg",
    "scipy.ndimage.filters": "scipy.ndimage",
    "scipy.ndimage.interpolation": "scipy.ndimage",
    "sklearn.externals.joblib": "joblib",
}
_NUMPY_TYPES = {"bool": bool, "complex": complex, "float": float, "int": int, "long": int}
_NUMPY_TYPES.update(object=object, str=str, unicode=str)
_NUMPY_ALIASES = {
    "Inf": "inf",
    "Infinity": "inf",
    "NAN": "nan",
    "NaN": "nan",
    "PINF": "inf",
    "alltrue": "all",
    "bool8": "bool_",
    "complex_": "complex128",
    "cumproduct": "cumprod",
    "float_": "float64",
    "in1d": "isin",
    "infty": "inf",
    "mat": "asmatrix",
    "product": "prod",
    "round_": "round",
    "row_stack": "vstack",
    "sometrue": "any",
    "string_": "bytes_",
    "trapz": "trapezoid",
    "unicode_": "str_",
}


def restore(name: str) -> None:
    """Called before the program imports the module `name`."""
    top = name.partition(".")[0]
    if top == "numpy":
        aliases = {old: vars(np)[new] for old, new in _NUMPY_ALIASES.items() if new in vars(np)}
        _add(np, **_NUMPY_TYPES, **aliases, NINF=-np.inf, math=importlib.import_module("math"))
        _add(np, asscalar=lambda a: a.item(), asfarray=lambda a, dtype=float: np.asarray(a, dtype))
    elif top == "collections":
        _add(collections, **{n: getattr(collections.abc, n) for n in collections.abc.__all__})
    elif top == "time":
        _add(time, clock=time.process_time)
    for old, new in _MOVED_MODULES.items():
        if (name + ".").startswith(old + ".") and old not in sys.modules:
            sys.modules[old] = importlib.import_module(new)


def _add(module: Any, **members: Any) -> None:
    for name, member in members.items():
        vars(module).setdefault(name, member)
