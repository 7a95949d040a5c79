"""Runs a step that is told at run time which of its results are wanted."""

import contextvars
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import tensorflow as tf

from tf2migrate.support.runtime.inputs import Input, is_in_step, step_function
from tf2migrate.support.runtime.memory import keeps_state, once
from tf2migrate.support.runtime.steps import to_numpy

_demanded: contextvars.ContextVar[Any] = contextvars.ContextVar("demanded", default=())


class _Slice(NamedTuple):
    """Unlike a slice, it can be hashed."""

    start: Any
    stop: Any
    step: Any


class Output:
    """Names, in setup, something that a step computes. It holds no value."""

    def __init__(self, whole: "Output | None" = None, key: Any = None) -> None:
        self.whole, self.key = whole, key

    def __getitem__(self, key: Any) -> "Output":
        is_slice = isinstance(key, slice)
        return Output(self, _Slice(key.start, key.stop, key.step) if is_slice else key)

    __iter__ = None  # How many items it has is only known in the step.


def gives(step: step_function, **results: Any) -> None:
    """Note on each of `results`, an Output or what `build` returned, that `step` computes it."""

    def mark(item: Any, keys: tuple[Any, ...]) -> None:
        if isinstance(item, dict | list | tuple):
            for key, inner in item.items() if isinstance(item, dict) else enumerate(item):
                mark(inner, (*keys, key))
        elif isinstance(item, Output) and any(item is named for named in results.values()):
            if len(keys) == 1:  # The step may leave out the code that puts it into a container.
                item.given_by = (step, keys)  # type: ignore[attr-defined]
        elif isinstance(item, Output | Input) or tf.is_tensor(item):
            # The result of an assign is a variable too, but it has an op.
            if len(keys) == 1 or not isinstance(item, tf.Variable) or hasattr(item, "op"):
                item.given_by = (step, keys)

    # Where two names hold one tensor, the earlier needs less of the step.
    for name, result in reversed(results.items()):
        mark(result, (name,))


def _origin(item: Any) -> tuple[step_function, tuple[Any, ...]] | None:
    """The step that gives `item`, and the way to it in that step's results."""
    if isinstance(item, Output) and item.whole and (origin := _origin(item.whole)):
        return origin[0], (*origin[1], item.key)
    return getattr(item, "given_by", None)


def on_demand(effect: Callable[[], Any]) -> Any:
    """An update that steps make only if it is fetched. In setup, this gives the Output to fetch."""
    output, run = once(lambda: (Output(), keeps_state(lambda function: function())))
    if not is_in_step():
        run(effect)
        return output
    return run(effect) if output in _demanded.get() else None


class _Request(NamedTuple):
    """What one run wants of a step, which is traced once for each."""

    paths: tuple[tuple[Any, ...], ...]
    outputs: frozenset[Output]

    def serve(self, body: Callable[[frozenset[str]], dict[str, Any]]) -> list[Any]:
        token = _demanded.set(self.outputs)
        try:
            results = body(frozenset(path[0] for path in self.paths))
        finally:
            _demanded.reset(token)
        return [_pick(results.get(name), keys) for name, *keys in self.paths]


def _pick(value: Any, keys: Iterable[Any]) -> Any:
    for key in keys:
        value = value[slice(*key) if isinstance(key, _Slice) else key]
    return value


def run_chosen(outputs: Any, feed: Any = None) -> Any:
    """Run the step that gives `outputs`, and return their values in the same structure."""

    def is_fed(item: Any) -> bool:
        return isinstance(item, Input) and item in (feed or {})

    chosen = [item for item in tf.nest.flatten(outputs) if not is_fed(item) and _origin(item)]
    steps = {path: step for step, path in filter(None, map(_origin, chosen))}
    named = frozenset(item for item in chosen if isinstance(item, Output) and not item.whole)
    values = next(iter(steps.values()))(feed, _Request(tuple(steps), named)) if steps else ()
    results = dict(zip(steps, values, strict=True))

    def value(item: Any) -> Any:
        if is_fed(item):
            return to_numpy(item.cast(feed[item]))
        if origin := _origin(item):
            return results[origin[1]]
        if isinstance(item, Output):
            raise ValueError("No step gives this Output. Name it in a call of `gives`.")
        if isinstance(item, Input):
            return tf.convert_to_tensor(item if item.default is None else item.default).numpy()
        return to_numpy(item)

    return tf.nest.map_structure(value, outputs)
