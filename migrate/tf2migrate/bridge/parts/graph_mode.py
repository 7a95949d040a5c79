"""Puts the installed TensorFlow back to the behaviour of 1.15."""

from typing import Any

import numpy as np

from tf2migrate.bridge.parts.namespaces import once_per_process, private, v1, wrap


class _Column(np.ndarray[Any, Any]):
    """An array whose last axis has length 1. As before numpy 2.4, one element is a number."""

    __module__ = "numpy"  # Keras and others know numpy's values by this.

    def __float__(self) -> float:
        return float(self.item() if self.size == 1 else np.asarray(self))

    def __int__(self) -> int:
        return int(self.item() if self.size == 1 else np.asarray(self))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return as_old_array(np.asarray(array)[()])

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


def _promoting(method: str) -> Any:
    def compute(self: Any, other: Any) -> Any:
        kind = np.float64 if type(other) in (int, float) else np.float32
        return as_old_array(getattr(kind(float(self)), method)(other))

    return compute


class _Float32(np.float32):
    """As before numpy 2, it gives float64 with a Python number, so running totals stay exact."""

    __module__ = "numpy"

    __add__, __radd__ = _promoting("__add__"), _promoting("__radd__")
    __sub__, __rsub__ = _promoting("__sub__"), _promoting("__rsub__")
    __mul__, __rmul__ = _promoting("__mul__"), _promoting("__rmul__")
    __truediv__, __rtruediv__ = _promoting("__truediv__"), _promoting("__rtruediv__")

    def __repr__(self) -> str:
        return str(self)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.float32(float(self)).__reduce_ex__(protocol)


def _widening(method: str) -> Any:
    def compute(self: Any, other: Any) -> Any:
        kind = np.int64 if type(other) is int else np.int32
        return getattr(kind(int(self)), method)(other)

    return compute


class _Int32(np.int32):
    """As before numpy 2, it gives int64 with a Python integer, so step counts do not overflow."""

    __module__ = "numpy"

    __add__, __radd__ = _widening("__add__"), _widening("__radd__")
    __sub__, __rsub__ = _widening("__sub__"), _widening("__rsub__")
    __mul__, __rmul__ = _widening("__mul__"), _widening("__rmul__")
    __pow__, __rpow__ = _widening("__pow__"), _widening("__rpow__")

    def __repr__(self) -> str:
        return str(self)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.int32(int(self)).__reduce_ex__(protocol)


def as_old_array(value: Any) -> Any:
    if type(value) is np.float32:
        return _Float32(value)
    if type(value) is np.int32:
        return _Int32(value)
    return value.view(_Column) if type(value) is np.ndarray and value.shape[-1:] == (1,) else value


@once_per_process
def _behave_as_tf1() -> None:
    private("util.deprecation")._PRINT_DEPRECATION_WARNINGS = False  # They are about all of TF1.
    v1.disable_v2_behavior()

    @wrap(private("client.session")._ElementFetchMapper, "build_results")
    def fetched(original: Any, self: Any, values: Any) -> Any:
        return as_old_array(original(self, values))


_behave_as_tf1()
_autograph = private("autograph.core.config")
_autograph.CONVERSION_RULES += (_autograph.DoNotConvert(__name__),)
