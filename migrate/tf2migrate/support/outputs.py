"""Runs a step that is told at run time which of its results are wanted."""

import functools
import operator
from typing import Any

import tensorflow as tf

from tf2migrate.support.inputs import Input, step_function
from tf2migrate.support.steps import to_numpy


class Output:
    """Names, in setup, something that a step computes. It holds no value."""

    def __init__(self, whole: "Output | None" = None, key: Any = None) -> None:
        self.whole, self.key = whole, key

    def __getitem__(self, key: Any) -> "Output":
        return Output(self, key)

    __iter__ = None  # How many items it has is only known in the step.


def gives(step: step_function, **results: Any) -> None:
    """Note on each of `results`, an Output or what `build` returned, that `step` computes it."""

    def mark(item: Any, keys: tuple[Any, ...]) -> None:
        if isinstance(item, dict | list | tuple):
            for key, inner in item.items() if isinstance(item, dict) else enumerate(item):
                mark(inner, (*keys, key))
        elif isinstance(item, Output | Input) or tf.is_tensor(item):
            if len(keys) == 1 or not isinstance(item, tf.Variable):
                item.given_by = (step, keys)

    # Where two names hold one tensor, the earlier needs less of the step.
    for name, result in reversed(results.items()):
        mark(result, (name,))


def _origin(item: Any) -> tuple[step_function, tuple[Any, ...]] | None:
    """The step that gives `item`, and the way to it in that step's results."""
    if isinstance(item, Output) and item.whole and (origin := _origin(item.whole)):
        return origin[0], (*origin[1], item.key)
    return getattr(item, "given_by", None)


def run_chosen(outputs: Any, feed: Any = None) -> Any:
    """Run the step that gives `outputs`, and return their values in the same structure."""

    def is_fed(item: Any) -> bool:
        return isinstance(item, Input) and item in (feed or {})

    origins = [o for item in tf.nest.flatten(outputs) if not is_fed(item) and (o := _origin(item))]
    wanted = frozenset(keys[0] for _, keys in origins)
    results = origins[0][0](feed, wanted) if origins else {}

    def value(item: Any) -> Any:
        if is_fed(item):
            return to_numpy(item.cast(feed[item]))
        if origin := _origin(item):
            name, *keys = origin[1]
            return functools.reduce(operator.getitem, keys, results.get(name))
        if isinstance(item, Input):
            return tf.convert_to_tensor(item if item.default is None else item.default).numpy()
        return to_numpy(item)

    return tf.nest.map_structure(value, outputs)
