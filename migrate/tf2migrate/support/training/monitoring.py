"""Runs hooks around training steps, and keeps a folder of checkpoints."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable
from time import time as _now
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf2migrate.support.training.summaries import FileWriter
from tf2migrate.support.variables.saver import Saver
from tf2migrate.support.variables.store import store


class StepValues(NamedTuple):
    """What a hook asked for in `before_run`."""

    results: Any


class TrainingHook:
    """Is told about each step. `before_run` may return the name of a value that it wants."""

    def begin(self) -> None:
        """Called before checkpoints are restored."""

    def after_create_session(self, session: None, coord: Any) -> None:
        """Called when the variables are ready."""

    def before_run(self, run_context: Any) -> str | None:
        """Called before each step."""

    def after_run(self, run_context: Any, run_values: StepValues) -> None:
        """Called after each step. `run_context.request_stop()` ends the training."""

    def end(self, session: None) -> None:
        """Called when training ends without an error."""


def _step_count() -> int:
    if (step := store.get_global_step()) is None:
        raise RuntimeError("This hook needs a global step")
    return int(step)


class _Timer:
    """Is due at first, and then every so many seconds or steps."""

    def __init__(self, seconds: float | None, steps: int | None) -> None:
        self.seconds, self.steps = seconds, steps
        self.last_step: int | None = None
        self.last_time = 0.0

    def is_due(self, step: int) -> bool:
        """Whether to act at this step. Saying so starts the next period."""
        due = self.last_step is None or (
            step != self.last_step
            and (
                (self.steps is not None and step >= self.last_step + self.steps)
                or (self.seconds is not None and _now() >= self.last_time + self.seconds)
            )
        )
        if due:
            self.last_step, self.last_time = step, _now()
        return due


class StopAtStepHook(TrainingHook):
    """Stops after `num_steps` more steps, or once the global step is `last_step`."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("Give either num_steps or last_step")
        self.num_steps, self.last_step = num_steps or 0, last_step

    def after_create_session(self, session: None, coord: Any) -> None:
        if self.last_step is None:
            self.last_step = _step_count() + self.num_steps

    def after_run(self, run_context: Any, run_values: StepValues) -> None:
        if _step_count() >= (self.last_step or 0):
            run_context.request_stop()


class NanLossDuringTrainingError(RuntimeError):
    """The loss became NaN."""


class NanTensorHook(TrainingHook):
    """Fails, or only stops, when the value called `loss_tensor` is NaN."""

    def __init__(self, loss_tensor: str, fail_on_nan_loss: bool = True) -> None:
        self.wanted, self.fails = loss_tensor, fail_on_nan_loss

    def before_run(self, run_context: Any) -> str:
        return self.wanted

    def after_run(self, run_context: Any, run_values: StepValues) -> None:
        if np.isnan(run_values.results):
            if self.fails:
                raise NanLossDuringTrainingError("The loss is NaN")
            run_context.request_stop()


class LoggingTensorHook(TrainingHook):
    """Logs the dict of values called `tensors` from time to time."""

    def __init__(
        self,
        tensors: str,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        *,
        formatter: Callable[[Any], str] | None = None,
    ) -> None:
        self.wanted, self.formatter = tensors, formatter
        self.timer, self.runs = _Timer(every_n_secs, every_n_iter), 0

    def before_run(self, run_context: Any) -> str | None:
        self.runs += 1
        return self.wanted if self.timer.is_due(self.runs) else None

    def after_run(self, run_context: Any, run_values: StepValues) -> None:
        if (values := run_values.results) is not None:
            plain = ", ".join(f"{tag} = {value!s}" for tag, value in sorted(values.items()))
            tf.get_logger().info(self.formatter(values) if self.formatter else plain)


class NamedTensorLogger(LoggingTensorHook):
    """Logs the tensors of an Estimator's training step that have these names."""

    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        *,
        formatter: Callable[[Any], str] | None = None,
    ) -> None:
        super().__init__(f"logged {id(self)}", every_n_iter, every_n_secs, formatter=formatter)
        pairs = tensors.items() if isinstance(tensors, dict) else zip(tensors, tensors, strict=True)
        self.tensor_names = {tag: name.removesuffix(":0") + ":0" for tag, name in pairs}

    def begin(self) -> None:
        self.timer.last_step, self.runs = None, 0


class CheckpointSaverHook(TrainingHook):
    """Saves at the start, from time to time, and at the end."""

    def __init__(
        self,
        checkpoint_dir: str,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Saver | None = None,
        checkpoint_basename: str = "model.ckpt",
    ) -> None:
        self.folder, self.path = checkpoint_dir, os.path.join(checkpoint_dir, checkpoint_basename)
        self.timer, self.saver = _Timer(save_secs, save_steps), saver

    def _save(self) -> None:
        tf.io.gfile.makedirs(self.folder)
        self.saver = self.saver or Saver()
        self.saver.save(self.path, _step_count())

    def after_create_session(self, session: None, coord: Any) -> None:
        self.timer.is_due(_step_count())
        self._save()

    def after_run(self, run_context: Any, run_values: StepValues) -> None:
        if self.timer.is_due(_step_count()):
            self._save()

    def end(self, session: None) -> None:
        if _step_count() != self.timer.last_step:
            self._save()


class _SummaryHook(TrainingHook):
    def __init__(self, folder: str, seconds: float | None, steps: int | None) -> None:
        self.writer, self.timer = FileWriter(folder), _Timer(seconds, steps)

    def before_run(self, run_context: Any) -> str:
        self.step = _step_count()
        return "summaries"

    def after_run(self, run_context: Any, run_values: StepValues) -> None:
        if run_values.results is not None and self.timer.is_due(self.step + 1):
            self.writer.add_summary(run_values.results, self.step + 1)

    def end(self, session: None) -> None:
        self.writer.close()


def _resume(saver: Saver, folder: str) -> bool:
    """Restore the newest checkpoint, and go on deleting the oldest. False if there is none."""
    if state := tf.train.get_checkpoint_state(folder):
        saver.restore(state.model_checkpoint_path)
        saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
    return bool(state)


class TrainingMonitor:
    """Restores the newest checkpoint, and calls hooks around each step.

    As a context manager, it takes the end of the input for the end of the training.
    """

    def __init__(
        self,
        checkpoint_dir: str | None = None,
        hooks: Iterable[TrainingHook] | None = None,
        save_checkpoint_secs: float | None = 600,
        save_checkpoint_steps: int | None = None,
        save_summaries_steps: int | None = 100,
        save_summaries_secs: float | None = None,
    ) -> None:
        self.hooks = list(hooks or ())
        if checkpoint_dir and (save_summaries_steps or save_summaries_secs):
            steps = None if save_summaries_secs else save_summaries_steps
            self.hooks.insert(0, _SummaryHook(checkpoint_dir, save_summaries_secs, steps))
        if checkpoint_dir and (save_checkpoint_steps or save_checkpoint_secs):
            seconds = None if save_checkpoint_steps else save_checkpoint_secs
            self.hooks.insert(
                0, CheckpointSaverHook(checkpoint_dir, seconds, save_checkpoint_steps)
            )
        self.stop_requested = False
        for hook in self.hooks:
            hook.begin()
        saver = Saver(allow_empty=True) if checkpoint_dir else None
        if saver and checkpoint_dir:
            _resume(saver, checkpoint_dir)
        for hook in self.hooks:
            if isinstance(hook, CheckpointSaverHook):
                hook.saver = hook.saver or saver
            hook.after_create_session(None, tf.train.Coordinator())

    def request_stop(self) -> None:
        """Make `should_stop` true."""
        self.stop_requested = True

    def should_stop(self) -> bool:
        """Whether a hook has ended the training."""
        return self.stop_requested

    def step(self, compute: Callable[[], Any]) -> Any:
        """Return the result that `compute` gives together with a dict of values for the hooks."""
        wanted = [hook.before_run(self) for hook in self.hooks]
        result, values = compute()
        for hook, name in zip(self.hooks, wanted, strict=True):
            hook.after_run(self, StepValues(values.get(name)))
        return result

    def close(self) -> None:
        """End the training."""
        self.request_stop()
        for hook in self.hooks:
            hook.end(None)

    def __enter__(self) -> "TrainingMonitor":
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        ended = error is None or isinstance(error, tf.errors.OutOfRangeError | StopIteration)
        if ended:
            self.close()
        return ended


class Supervisor:
    """Restores the newest checkpoint in `logdir`, and saves there on a timer.

    `graph` is the store that holds the variables, if it is not the present one.
    """

    def __init__(
        self,
        graph: Any = None,
        *,
        logdir: str | None = None,
        saver: Any = 0,
        global_step: Any = 0,
        save_model_secs: float = 600,
        checkpoint_basename: str = "model.ckpt",
        summary_writer: Any = 0,
        init_fn: Any = None,
    ) -> None:
        self._init_fn = init_fn
        self.store = graph or store.current()
        with self.store.as_default():
            self.saver = Saver(allow_empty=True) if isinstance(saver, int) else saver
            is_given = not isinstance(global_step, int)
            self.global_step = global_step if is_given else store.get_global_step()
        self._entered = contextlib.ExitStack()
        self.logdir, self.period = logdir, save_model_secs
        self.save_path = os.path.join(logdir, checkpoint_basename) if logdir else None
        if isinstance(summary_writer, int):
            summary_writer = FileWriter(logdir) if logdir else None
        self.summary_writer = summary_writer
        self.coord = tf.train.Coordinator()
        self._saving: threading.Thread | None = None

    def start(self) -> "Supervisor":
        """Restore, and start saving. As a context manager, it stops at the end of the input."""
        self.coord.clear_stop()
        has_resumed = self.logdir and self.saver and _resume(self.saver, self.logdir)
        if self._init_fn and not has_resumed:
            self._init_fn(None)  # It took the session.
        if self.logdir and self.saver and self.period:
            self.saver.save(self.save_path, self.global_step)
            self._saving = threading.Thread(target=self._keep_saving, daemon=True)
            self._saving.start()
        return self

    def _keep_saving(self) -> None:
        while not self.coord.wait_for_stop(self.period):
            self.saver.save(self.save_path, self.global_step)

    def should_stop(self) -> bool:
        """Whether a stop was requested."""
        return bool(self.coord.should_stop())

    def request_stop(self, ex: Any = None) -> None:
        """Make `should_stop` true. `stop` raises `ex`, if it is given."""
        self.coord.request_stop(ex)

    def summary_computed(self, summary: Any, global_step: int | None = None) -> None:
        """Write a summary, by default at the present step."""
        if not self.summary_writer:
            raise RuntimeError("Writing a summary needs a logdir")
        step = self.global_step if global_step is None else global_step
        self.summary_writer.add_summary(summary, None if step is None else int(step))

    def stop(self) -> None:
        """Stop saving."""
        self.coord.request_stop()
        self.coord.join([self._saving] if self._saving else [])
        if self.summary_writer:
            self.summary_writer.flush()

    def __enter__(self) -> None:
        self._entered.enter_context(self.store.as_default())

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        self._entered.close()
        self.stop()
        return isinstance(error, tf.errors.OutOfRangeError)
