"""A training loop that resumes, logs, summarizes and saves by itself."""

import contextlib
import os
from collections.abc import Callable
from time import time as _now
from typing import Any

import tensorflow as tf

from tf2migrate.support.training.monitoring import _resume, _Timer
from tf2migrate.support.training.summaries import FileWriter
from tf2migrate.support.variables.saver import Saver


def run_training(
    step: Callable[[], Any],
    logdir: Any,
    global_step: Any,
    *,
    step_with_summary: Callable[[], Any] | None = None,
    number_of_steps: int | None = None,
    log_every_n_steps: int = 1,
    init_fn: Callable[[None], Any] | None = None,
    saver: Any = None,
    save_summaries_secs: float = 600,
    save_interval_secs: float = 600,
) -> Any:
    """Call `step` until the global step is `number_of_steps` or the input ends. Gives its result.

    It starts from the newest checkpoint in `logdir`, or else calls `init_fn`. It takes at least one
    step. When a summary is due, `step_with_summary` stands in for `step`.
    """
    if number_of_steps is not None and number_of_steps <= 0:
        raise ValueError("number_of_steps must be None or positive")
    saver = saver or Saver()
    if logdir and tf.train.get_checkpoint_state(logdir):
        _resume(saver, logdir)
    elif init_fn:
        init_fn(None)  # It took the session.
    saving, summarizing = _Timer(save_interval_secs, None), _Timer(save_summaries_secs, None)
    path, loss = logdir and os.path.join(logdir, "model.ckpt"), None
    with (
        FileWriter(logdir) if logdir else contextlib.nullcontext() as writer,
        contextlib.suppress(tf.errors.OutOfRangeError),
    ):
        while True:
            count = int(global_step)
            if logdir and save_interval_secs and saving.is_due(count):
                saver.save(path, count)
            start = _now()
            if writer and step_with_summary and save_summaries_secs and summarizing.is_due(count):
                loss, summary = step_with_summary()
                writer.add_summary(summary, count)
            else:
                loss = step()
            count = int(global_step)
            if log_every_n_steps > 0 and count % log_every_n_steps == 0:
                message = "global step %d: loss = %.4f (%.3f sec/step)"
                tf.get_logger().info(message, count, loss, _now() - start)
            if number_of_steps and count >= number_of_steps:
                break
    if logdir:
        saver.save(path, global_step)
    return loss
