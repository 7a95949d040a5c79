"""Puts the installed TensorFlow back to the behaviour of 1.15."""

from typing import Any

import numpy as np

from tf2migrate.bridge.parts.namespaces import once_per_process, private, v1, wrap
from tf2migrate.support.libraries.arrays import evened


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
        plain = np.array(self.item(), None if type(other) in (int, float) else self.dtype)[()]
        return as_old_array(getattr(plain, method)(other))

    return compute


def _old_scalar(kind: Any) -> Any:
    """As before numpy 2, it has 64 bits beside a Python number, and prints without its type."""

    class Scalar(kind):
        __module__ = "numpy"

        def __repr__(self) -> str:
            return str(self)

        def __neg__(self) -> Any:
            return Scalar(-self.item())

        def __abs__(self) -> Any:
            return Scalar(abs(self.item()))

        def __reduce_ex__(self, protocol: Any) -> Any:
            return kind(self.item()).__reduce_ex__(protocol)

    arithmetic = "add sub mul truediv floordiv mod pow".split()
    for name in (*arithmetic, *(f"r{name}" for name in arithmetic), *"lt le eq ne ge gt".split()):
        setattr(Scalar, f"__{name}__", _promoting(f"__{name}__"))
    return Scalar


_SCALARS = {kind: _old_scalar(kind) for kind in (np.float32, np.int32)}


def as_old_array(value: Any) -> Any:
    if type(value) in _SCALARS:
        return _SCALARS[type(value)](value)
    return value.view(_Column) if type(value) is np.ndarray and value.shape[-1:] == (1,) else value


@once_per_process
def _behave_as_tf1() -> None:
    private("util.deprecation")._PRINT_DEPRECATION_WARNINGS = False  # They are about all of TF1.
    v1.disable_v2_behavior()

    @wrap(private("client.session")._ElementFetchMapper, "build_results")
    def fetched(original: Any, self: Any, values: Any) -> Any:
        return as_old_array(original(self, values))

    @wrap(private("client.session").BaseSession, "_run")
    def fed(original: Any, self: Any, handle: Any, fetches: Any, feed: Any, *others: Any) -> Any:
        try:
            return original(self, handle, fetches, feed, *others)
        except ValueError as error:  # It comes before anything has run.
            if "with a sequence" not in str(error):
                raise
        dense = {key: evened(feed[key]) for key in feed if isinstance(key, v1.Tensor | str)}
        return original(self, handle, fetches, {**feed, **dense}, *others)


_behave_as_tf1()
_autograph = private("autograph.core.config")
_autograph.CONVERSION_RULES += (_autograph.DoNotConvert(__name__),)
