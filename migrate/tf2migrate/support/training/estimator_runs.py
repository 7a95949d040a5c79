"""Trains an Estimator, and evaluates its checkpoints as they are written."""

from time import time as _now
from typing import Any, NamedTuple

from tf2migrate.support.training.estimator import Estimator


class TrainSpec(NamedTuple):
    """The arguments of `Estimator.train`."""

    input_fn: Any
    max_steps: int | None = None
    hooks: Any = None


class EvalSpec:
    """The arguments of `Estimator.evaluate`, and the least time between two evaluations."""

    def __init__(
        self,
        input_fn: Any,
        steps: int | None = 100,
        name: str | None = None,
        *,
        start_delay_secs: float = 120,  # Only an evaluator in a cluster waited.
        throttle_secs: float = 600,
    ) -> None:
        self.input_fn, self.steps, self.name, self.pause = input_fn, steps, name, throttle_secs


def train_and_evaluate(estimator: Estimator, train_spec: TrainSpec, eval_spec: EvalSpec) -> Any:
    """The last scores, and an empty list. Both are None if there was nothing left to train."""
    scores: dict[str, Any] = {}
    times: list[float] = []

    def evaluate(step: int, is_last: bool) -> None:
        is_due = is_last or not times or _now() >= times[-1] + eval_spec.pause
        if is_due and step != scores.get("global_step"):
            times.append(_now())
            scores.update(
                estimator.evaluate(eval_spec.input_fn, eval_spec.steps, name=eval_spec.name)
            )

    input_fn, max_steps, hooks = train_spec
    estimator.train(input_fn, hooks, max_steps=max_steps, after_saving=evaluate)
    return (scores, []) if scores else (None, None)
