"""Trains variables with scipy.optimize.minimize, as tf.contrib.opt did."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import scipy.optimize
import tensorflow as tf


def _dense_array(value: Any, shape: Any) -> Any:
    if value is not None and not hasattr(value, "indices"):
        return np.asarray(value)
    array = np.zeros(shape)
    if value is not None:
        np.add.at(array, np.asarray(value.indices), np.asarray(value.values))
    return array


class _OneValue(np.ndarray[Any, Any]):
    """An array of one element that "%f" and `float` accept, as they did before NumPy 2."""

    def __float__(self) -> float:
        return float(self.item())


def _for_callback(value: Any) -> Any:
    array = np.array(value)
    return array.view(_OneValue) if array.ndim and array.size == 1 else array[()]


class ScipyOptimizerInterface:
    """`optimizer_kwargs` go to scipy.optimize.minimize; the default method is L-BFGS-B."""

    def __init__(self, var_list: Iterable[Any], **optimizer_kwargs: Any) -> None:
        self.var_list = list(var_list)
        self.optimizer_kwargs = {"method": "L-BFGS-B"} | optimizer_kwargs

    def _pack(self, values: Iterable[Any]) -> Any:
        """One float64 vector, with zeros for None."""
        pairs = zip(values, self.var_list, strict=True)
        arrays = [_dense_array(value, variable.shape) for value, variable in pairs]
        return np.concatenate([np.ravel(array) for array in arrays], dtype=np.float64)

    def _assign(self, vector: Any) -> None:
        ends = np.cumsum([variable.shape.num_elements() for variable in self.var_list])
        for variable, part in zip(self.var_list, np.split(vector, ends[:-1]), strict=True):
            variable.assign(part.reshape(variable.shape).astype(variable.dtype.as_numpy_dtype))

    def minimize(
        self,
        loss_and_gradients: Callable[[], Sequence[Any]],
        step_callback: Callable[[Any], Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
    ) -> None:
        """Minimize, and leave the result in the variables.

        `loss_and_gradients()` returns the loss, the gradients of `var_list`, and then any values
        for `loss_callback`, which is called at each evaluation.
        """

        def evaluate(vector: Any) -> tuple[float, Any]:
            self._assign(vector)
            loss, gradients, *fetches = loss_and_gradients()
            if loss_callback:
                loss_callback(*tf.nest.map_structure(_for_callback, fetches))
            return np.asarray(loss).item(), self._pack(gradients)

        start = self._pack(self.var_list)
        result = scipy.optimize.minimize(
            evaluate, start, jac=True, callback=step_callback, **self.optimizer_kwargs
        )
        self._assign(result.x)
