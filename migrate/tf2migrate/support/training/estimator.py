"""Trains, evaluates and predicts with a `model_fn`, which is the body of each step."""

import collections
import contextlib
import contextvars
import inspect
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf2migrate.support.data.iterators import DatasetIterator
from tf2migrate.support.data.readers import input_dataset
from tf2migrate.support.libraries.messages import Summary
from tf2migrate.support.runtime.steps import to_numpy
from tf2migrate.support.training.monitoring import (
    CheckpointSaverHook,
    NanTensorHook,
    StopAtStepHook,
    TrainingMonitor,
)
from tf2migrate.support.training.slots import track_optimizer
from tf2migrate.support.training.summaries import FileWriter, merge_all_summaries, scalar_summary
from tf2migrate.support.variables.saver import Saver
from tf2migrate.support.variables.store import VariableStore, store

_training_tape: contextvars.ContextVar[Any] = contextvars.ContextVar("tape", default=None)
_evaluating = contextvars.ContextVar("evaluating", default=False)


class ModeKeys:
    """The values of a `model_fn`'s `mode`."""

    TRAIN, EVAL, PREDICT = "train", "eval", "infer"


class EstimatorSpec(NamedTuple):
    """What a `model_fn` returns. Training has happened by then, so `train_op` is not used."""

    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metric_ops: Any = None
    export_outputs: Any = None


class RunConfig(NamedTuple):
    """Where and how often an Estimator saves."""

    model_dir: str | None = None
    tf_random_seed: int | None = None
    save_summary_steps: int | None = 100
    save_checkpoints_steps: int | None = None
    save_checkpoints_secs: float | None = 600
    keep_checkpoint_max: int | None = 5
    keep_checkpoint_every_n_hours: float = 10000

    def replace(self, **changes: Any) -> "RunConfig":
        """A copy with other values. Saving by the clock ends saving by steps."""
        if changes.get("save_checkpoints_secs") is not None:
            changes["save_checkpoints_steps"] = None
        return self._replace(**changes)


def gradients_in_training(loss: Any, var_list: Any = None) -> list[tuple[Any, Any]]:
    """Pairs of gradient and variable, from the tape of the Estimator's training step."""
    variables = store.trainable_variables() if var_list is None else tf.nest.flatten(var_list)
    if (tape := _training_tape.get()) is None:
        return [(tf.zeros_like(variable), variable) for variable in variables]
    with tape.stop_recording():
        return list(zip(tape.gradient(loss, variables), variables, strict=True))


def apply_in_training(optimizer: Any, grads_and_vars: Any, global_step: Any = None) -> None:
    """Update the variables, unless the Estimator is evaluating or predicting."""
    if (tape := _training_tape.get()) is not None:
        pairs = [pair for pair in grads_and_vars if pair[0] is not None]
        with tape.stop_recording():
            track_optimizer(optimizer, [variable for _, variable in pairs])
            optimizer.apply_gradients(pairs, global_step)


def minimize_in_training(
    optimizer: Any, loss: Any, global_step: Any = None, var_list: Any = None
) -> None:
    """Take one step down `loss`, unless the Estimator is evaluating or predicting."""
    apply_in_training(optimizer, gradients_in_training(loss, var_list), global_step)


def steps_in_training(steps: Any) -> Any:
    """What to add to the global step: nothing, if the Estimator is evaluating or predicting."""
    return 0 if _training_tape.get() is None else steps


def in_evaluation(update: Callable[[], Any]) -> Any:
    """Update a metric, unless the Estimator is training or predicting."""
    return update() if _evaluating.get() else None


def numpy_input_fn(
    x: Any, y: Any = None, batch_size: int = 128, num_epochs: int | None = 1, *, shuffle: bool
) -> Callable[[], Any]:
    """An `input_fn` over arrays. Batches run on from one epoch into the next."""
    return lambda: input_dataset(x if y is None else (x, y), num_epochs, shuffle).batch(batch_size)


def _call_with(function: Callable[..., Any], **offered: Any) -> Any:
    wanted = inspect.signature(function).parameters.keys() - getattr(function, "keywords", ())
    return function(**{name: value for name, value in offered.items() if name in wanted})


def _making_variables() -> Any:
    """Create the global step, and return a context for the one trace of a `model_fn`."""
    variable_class = type(store.get_or_create_global_step())

    def create(_: Any, **options: Any) -> Any:
        # A tf.function that sees variables being made would call `model_fn` a second time.
        with tf.init_scope():
            return variable_class(**options)

    return tf.variable_creator_scope(create)


class Estimator:
    """Each method builds the model anew, and takes its weights from `model_dir`."""

    def __init__(
        self,
        model_fn: Callable[..., EstimatorSpec],
        model_dir: Any = None,
        config: RunConfig | None = None,
        params: Any = None,
    ) -> None:
        self.model_fn, self.params, self.config = model_fn, params or {}, config or RunConfig()
        self.model_dir = os.fspath(model_dir or self.config.model_dir or tempfile.mkdtemp())

    def latest_checkpoint(self) -> Any:
        """The path of the newest checkpoint, or None."""
        return tf.train.latest_checkpoint(self.model_dir)

    def get_variable_value(self, name: str) -> Any:
        """A variable's value in the newest checkpoint."""
        return tf.train.load_variable(self.model_dir, name)

    def get_variable_names(self) -> list[str]:
        """The names in the newest checkpoint."""
        return [name for name, _ in tf.train.list_variables(self.model_dir)]

    def _settings(self, mode: str) -> dict[str, Any]:
        """What the `input_fn` and the `model_fn` may ask for."""
        return {"mode": mode, "params": self.params, "config": self.config}

    def _input(self, input_fn: Any, settings: dict[str, Any]) -> Callable[[], Any]:
        """A function that gives a step its batch."""
        return DatasetIterator(_call_with(input_fn, **settings)).get_next

    def _model(self, features: Any, labels: Any, settings: dict[str, Any]) -> Any:
        labels = None if settings["mode"] == ModeKeys.PREDICT else labels
        return _call_with(self.model_fn, features=features, labels=labels, **settings)

    def _summaries(self, spec: EstimatorSpec) -> Any:
        scalar_summary("loss", tf.reshape(spec.loss, []))
        return merge_all_summaries()

    def _step(self, mode: str, input_fn: Any, results: Callable[[EstimatorSpec], Any]) -> Any:
        """A traced step on the next batch. Tracing creates the variables, in the open store."""
        if self.config.tf_random_seed is not None:
            tf.random.set_seed(self.config.tf_random_seed)
        making_variables, settings = _making_variables(), self._settings(mode)
        next_batch = self._input(input_fn, settings)

        def step() -> Any:
            batch = next_batch()
            features, labels = batch if isinstance(batch, tuple) else (batch, None)
            tape = tf.GradientTape(persistent=True) if mode == ModeKeys.TRAIN else None
            tokens = _training_tape.set(tape), _evaluating.set(mode == ModeKeys.EVAL)
            try:
                with making_variables, tape or contextlib.nullcontext():
                    spec = self._model(features, labels, settings)
            finally:
                _training_tape.reset(tokens[0])
                _evaluating.reset(tokens[1])
            return results(spec)

        traced = tf.function(step, autograph=False).get_concrete_function()
        return lambda: to_numpy(traced())

    def _outputs(self, step: Any, checkpoint_path: str | None) -> Iterator[Any]:
        """Restore now, and then give the step's results until the input ends."""
        if path := checkpoint_path or self.latest_checkpoint():
            Saver().restore(path)

        def outputs() -> Iterator[Any]:
            with contextlib.suppress(tf.errors.OutOfRangeError):
                while True:
                    yield step()

        return outputs()

    def train(
        self,
        input_fn: Any,
        hooks: Any = None,
        steps: int | None = None,
        max_steps: int | None = None,
        *,
        after_saving: Callable[[int, bool], Any] | None = None,
    ) -> "Estimator":
        """Train for `steps` more steps, up to step `max_steps`, or until the input ends.

        `after_saving` gets the step of each checkpoint but the first, and whether it is the last.
        """
        done = self.get_variable_value("global_step") if self.latest_checkpoint() else 0
        if max_steps is not None and done >= max_steps:
            return self

        def results(spec: EstimatorSpec) -> Any:
            values = {"loss": spec.loss, "summaries": self._summaries(spec)}
            for hook in hooks or ():
                if names := getattr(hook, "tensor_names", None):
                    find = spec.loss.graph.get_tensor_by_name
                    values[hook.wanted] = {tag: find(name) for tag, name in names.items()}
            return (), values

        config = self.config
        with VariableStore().as_default():
            step = self._step(ModeKeys.TRAIN, input_fn, results)
            saver = Saver(
                max_to_keep=config.keep_checkpoint_max,
                keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
            )
            if state := tf.train.get_checkpoint_state(self.model_dir):
                saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
            every = config.save_checkpoints_steps
            seconds = None if every else config.save_checkpoints_secs
            saving = CheckpointSaverHook(self.model_dir, seconds, every, saver)
            used = [*(hooks or ()), NanTensorHook("loss"), saving]
            used += [StopAtStepHook(steps, max_steps)] if steps or max_steps else []
            with TrainingMonitor(
                self.model_dir, used, None, None, config.save_summary_steps
            ) as run:
                while not run.should_stop():
                    saved = saving.timer.last_step
                    run.step(step)
                    if after_saving and saving.timer.last_step != saved:
                        after_saving(int(store.get_global_step()), False)
            if after_saving:
                after_saving(int(store.get_global_step()), True)
        return self

    def evaluate(
        self,
        input_fn: Any,
        steps: int | None = None,
        *,
        checkpoint_path: str | None = None,
        name: str | None = None,
    ) -> dict[str, Any]:
        """The metrics, the mean of the batches' losses, and the global step."""
        scores, count = self._scores(input_fn, steps, checkpoint_path, name)
        return dict(sorted(scores.items())) | {"global_step": count}

    def _scores(
        self, input_fn: Any, steps: int | None, checkpoint_path: str | None, name: str | None
    ) -> tuple[dict[str, Any], Any]:
        values: dict[str, Any] = {}

        def results(spec: EstimatorSpec) -> Any:
            metrics = spec.eval_metric_ops or {}
            values.update((key, pair[0]) for key, pair in metrics.items())
            return spec.loss, collections.OrderedDict((k, pair[1]) for k, pair in metrics.items())

        with VariableStore().as_default():
            step = self._step(ModeKeys.EVAL, input_fn, results)
            outputs = self._outputs(step, checkpoint_path)
            count = store.get_global_step().numpy()
            losses, scores = [], {}
            for loss, so_far in itertools.islice(outputs, steps):
                losses.append(loss)
                scores = dict(so_far)
            for key, value in values.items():
                if hasattr(value, "read_again"):  # What an update gives need not be the value.
                    scores[key] = value.read_again().numpy()
            scores.setdefault("loss", np.float32(np.mean(losses) if losses else 0))
        scalars = [Summary.Value(tag=k, simple_value=v) for k, v in scores.items() if not v.ndim]
        with FileWriter(os.path.join(self.model_dir, f"eval_{name}" if name else "eval")) as writer:
            writer.add_summary(Summary(value=scalars), count)
        return scores, count

    def predict(
        self,
        input_fn: Any,
        predict_keys: Any = None,
        *,
        checkpoint_path: str | None = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:
        """The predictions, one example at a time."""
        with VariableStore().as_default():
            step = self._step(ModeKeys.PREDICT, input_fn, lambda spec: spec.predictions)
            outputs = self._outputs(step, checkpoint_path)
        for batch in outputs:
            if predict_keys:
                batch = {key: value for key, value in batch.items() if key in predict_keys}
            if not yield_single_examples:
                yield batch
            elif isinstance(batch, dict):
                rows = zip(*batch.values(), strict=True)
                yield from (dict(zip(batch, row, strict=True)) for row in rows)
            else:
                yield from batch
