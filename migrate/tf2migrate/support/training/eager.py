"""What contrib.eager added to TensorFlow's eager mode."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf


def implicit_value_and_gradients(f: Callable[..., Any]) -> Callable[..., Any]:
    """A function that gives `f`'s result, and a (gradient, variable) for each variable it used."""

    def value_and_pairs(*args: Any, **kwargs: Any) -> Any:
        with tf.GradientTape() as tape:
            value = f(*args, **kwargs)
        if not (variables := tape.watched_variables()):
            raise ValueError("No trainable variables were accessed while the function was computed")
        return value, list(zip(tape.gradient(value, variables), variables, strict=True))

    return value_and_pairs


def implicit_gradients(f: Callable[..., Any]) -> Callable[..., Any]:
    """A function that gives a (gradient, variable) for each variable that `f` used."""
    return lambda *args, **kwargs: implicit_value_and_gradients(f)(*args, **kwargs)[1]


def value_and_gradients_function(f: Callable[..., Any], params: Any = None) -> Callable[..., Any]:
    """A function that gives `f`'s result, and its gradients for the arguments in `params`."""

    def value_and_gradients(*args: Any, dy: Any = None) -> Any:
        names = inspect.getfullargspec(f).args if params is not None else []
        asked = range(len(args)) if params is None else params
        places = [names.index(key) if isinstance(key, str) else key for key in asked]
        # Copies, so that one tensor in two places gets two gradients.
        given = [tf.identity(x) if place in places else x for place, x in enumerate(args)]
        sources = [given[place] for place in sorted(places)]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(sources)
            value = f(*given)
        weights = None if dy is None else tf.nest.map_structure(tf.convert_to_tensor, dy)
        return value, tape.gradient(value, sources, weights)

    return value_and_gradients


def gradients_function(f: Callable[..., Any], params: Any = None) -> Callable[..., Any]:
    """A function that gives the list of `f`'s gradients for the arguments in `params`."""
    return lambda *args, dy=None: value_and_gradients_function(f, params)(*args, dy=dy)[1]


def with_minimize(optimizer: Any) -> Any:
    """The optimizer, with a `minimize` and a `compute_gradients` for a loss that is a function."""

    def compute_gradients(loss: Any, var_list: Any = None, *, grad_loss: Any = None) -> Any:
        with tf.GradientTape() as tape:
            tape.watch([] if var_list is None else var_list)
            value = loss()
        variables = tape.watched_variables() if var_list is None else var_list
        return list(zip(tape.gradient(value, variables, grad_loss), variables, strict=True))

    def minimize(
        loss: Any, global_step: Any = None, var_list: Any = None, *, name: Any = None, **more: Any
    ) -> None:
        optimizer.apply_gradients(compute_gradients(loss, var_list, **more), global_step)

    optimizer.compute_gradients, optimizer.minimize = compute_gradients, minimize
    return optimizer


def as_function(schedule: Callable[..., Any]) -> Callable[..., Any]:
    """A schedule that gives a function for the present rate, as TF1's did in eager mode."""
    return functools.partial(functools.partial, schedule)


class EagerIterator:
    """Goes through a dataset once, also by `next` and `get_next`."""

    def __init__(self, dataset: Any) -> None:
        self._elements = iter(dataset)
        self.get_next = self._elements.get_next

    def __iter__(self) -> "EagerIterator":
        return self

    def __next__(self) -> Any:
        return next(self._elements)

    next = __next__


class EagerMean:
    """The weighted mean, in float64, of all values that it was called with."""

    def __init__(self, name: str | None = None, dtype: Any = tf.float64) -> None:
        self.name, self.dtype = name, dtype
        self.numer, self.denom = (tf.Variable(0, trainable=False, dtype=dtype) for _ in range(2))

    def __call__(self, values: Any, weights: Any = None) -> Any:
        numbers = tf.cast(values, self.dtype)
        shares = tf.ones_like(numbers) if weights is None else tf.cast(weights, self.dtype)
        self.numer.assign_add(tf.reduce_sum(numbers * shares))
        self.denom.assign_add(tf.reduce_sum(shares))
        return values if weights is None else (values, weights)

    def result(self) -> Any:
        """The mean so far."""
        return self.numer / self.denom

    def init_variables(self) -> None:
        """Start again."""
        self.numer.assign(0)
        self.denom.assign(0)


class EagerAccuracy(EagerMean):
    """How often the predictions equalled the labels."""

    def __call__(self, labels: Any, predictions: Any, weights: Any = None) -> Any:  # type: ignore[override]
        super().__call__(tf.equal(labels, predictions), weights)
        return (labels, predictions) if weights is None else (labels, predictions, weights)
