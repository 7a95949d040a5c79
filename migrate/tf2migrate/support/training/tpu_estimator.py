"""The Estimator of programs that could also run on a TPU."""

import copy
from collections.abc import Callable
from typing import Any

from tf2migrate.support.training.estimator import Estimator, EstimatorSpec, ModeKeys, RunConfig


def tpu_estimator_spec(
    mode: str,
    predictions: Any = None,
    loss: Any = None,
    train_op: Any = None,
    eval_metrics: Any = None,
    export_outputs: Any = None,
    scaffold_fn: Callable[[], Any] | None = None,
) -> EstimatorSpec:
    """An EstimatorSpec. `eval_metrics` is a function, and a list or a dict of its arguments."""
    metrics = None
    if eval_metrics:
        function, tensors = eval_metrics
        metrics = function(**tensors) if isinstance(tensors, dict) else function(*tensors)
    if scaffold_fn:
        scaffold_fn()
    return EstimatorSpec(mode, predictions, loss, train_op, metrics, export_outputs)


class TPUEstimator(Estimator):
    """Runs on CPUs and GPUs. Its functions find the mode's batch size in `params`."""

    def __init__(
        self,
        model_fn: Callable[..., EstimatorSpec],
        model_dir: Any = None,
        config: RunConfig | None = None,
        params: Any = None,
        use_tpu: bool = False,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
    ) -> None:
        if use_tpu:
            raise ValueError("This Estimator cannot use a TPU; see tf.distribute.TPUStrategy")
        super().__init__(model_fn, model_dir, config, params)
        self.batch_sizes = {
            ModeKeys.TRAIN: train_batch_size,
            ModeKeys.EVAL: eval_batch_size,
            ModeKeys.PREDICT: predict_batch_size,
        }

    def _settings(self, mode: str) -> dict[str, Any]:
        params = copy.deepcopy(self.params)
        for name, value in {"batch_size": self.batch_sizes[mode], "use_tpu": False}.items():
            if value is not None and hasattr(params, "add_hparam"):
                params.add_hparam(name, value)
            elif value is not None:
                params[name] = value
        return super()._settings(mode) | {"params": params}
