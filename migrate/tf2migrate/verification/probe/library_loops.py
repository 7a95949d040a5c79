"""Keeps libraries from holding up a run: their training loops are left like the program's own."""

from __future__ import annotations

import contextlib
import functools
import math
from typing import Any

from .internals import hook, internal, on_import
from .recorder import Recorder
from .sites import caller

_KERAS_CALLBACKS = (
    "tensorflow.python.keras.callbacks",
    "tf_keras.src.callbacks",
    "keras.callbacks",
    "keras.src.callbacks.callback_list",
)


class _Leave(Exception):
    pass


def install(recorder: Recorder) -> None:
    def should_stop(original: Any, monitor: Any) -> bool:
        """Estimators and slim ask this before each step."""
        if original(monitor):
            return True
        is_marked = recorder.sources.owns(caller().f_code.co_filename)
        return not is_marked and not recorder.loops.poll(monitor, recorder.sources.here(), None)

    hook(internal("training.monitored_session")._MonitoredSession, "should_stop")(should_stop)
    hook(internal("training.supervisor").Supervisor, "should_stop")(should_stop)
    for name in _KERAS_CALLBACKS:
        on_import(name, functools.partial(_watch_fit, recorder))
    on_import("scipy.optimize", functools.partial(_watch_minimize, recorder))
    on_import("matplotlib.backend_bases", _wait_for_nobody)
    on_import("matplotlib.axes._axes", functools.partial(_allow_short_curves, recorder))


def _watch_fit(recorder: Recorder, module: Any) -> None:
    def after_batch(original: Any, callbacks: Any, *args: Any, **kwargs: Any) -> None:
        original(callbacks, *args, **kwargs)
        if not recorder.loops.has_trained or not callbacks.callbacks:
            return
        first = callbacks.callbacks[0]
        plan = getattr(first, "params", None) or {}
        batches = math.ceil((plan.get("samples") or 0) / (plan.get("batch_size") or 1))
        length = (plan.get("steps") or batches) * (plan.get("epochs") or 1) or None
        if not recorder.loops.poll(callbacks, recorder.sources.here(), length, after_turn=True):
            first.model.stop_training = True

    owner = getattr(module, "CallbackList", None)
    if getattr(owner, "__module__", "").rpartition(".")[2] == module.__name__.rpartition(".")[2]:
        for name in ("_call_batch_hook", "on_train_batch_end", "on_batch_end"):
            if hasattr(owner, name):
                hook(owner, name)(after_batch)


def _watch_minimize(recorder: Recorder, optimize: Any) -> None:
    @hook(optimize, "minimize")
    def minimize(original: Any, fun: Any, *args: Any, **kwargs: Any) -> Any:
        last = optimize.OptimizeResult(success=True, status=0, message="", nit=0, nfev=0)

        def objective(point: Any, *rest: Any) -> Any:
            # A line search magnifies rounding errors, so it never counts as short.
            if not recorder.loops.poll(last, recorder.sources.here(), math.inf):
                raise _Leave
            value = fun(point, *rest)
            last.update(x=point.copy(), fun=value[0] if isinstance(value, tuple) else value)
            return value

        try:
            return original(objective, *args, **kwargs)
        except _Leave:
            return last


def _wait_for_nobody(module: Any) -> None:
    """There is no window in which to pause, or to press a button."""
    module.FigureCanvasBase.start_event_loop = lambda canvas, timeout=0: None


def _allow_short_curves(recorder: Recorder, module: Any) -> None:
    """A shortened loop leaves fewer points than the axis that they are plotted against."""

    def draw(original: Any, *args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(*[ValueError] if recorder.loops.cuts else []):
            return original(*args, **kwargs)

    for name in ("plot", "scatter"):
        hook(module.Axes, name)(draw)
