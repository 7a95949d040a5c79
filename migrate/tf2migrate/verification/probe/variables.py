"""Notices every variable that the program makes."""

from __future__ import annotations

import re
from typing import Any

import tensorflow as tf

from .internals import hook, internal, overwrite
from .recorder import Recorder, Watched, in_eager_code
from .sites import frames

_OPTIMIZER_FILE = re.compile(r"[/\\]optimizers?(_v2)?([/\\]|\.py$)")
_GENERATOR_FILE = re.compile(r"(seed_generator|stateful_random_ops)\.py$")
# A queue's threads count epochs ahead of training, and Estimators and Keras keep their own tallies.
_COUNTER_FILE = re.compile(r"[/\\]training[/\\](input|evaluation)\.py$")
_TALLYING_FILE = re.compile(
    r"[/\\]estimator[/\\]estimator\.py$|keras[/\\].*(train|compile)\w*\.py$"
)
_METRIC_FILE = re.compile(r"[/\\]metrics(_impl)?([/\\]|\.py$)")


def install(recorder: Recorder) -> None:
    def construct(original: Any, variable: Any, *args: Any, **kwargs: Any) -> None:
        recorder.creating += 1
        try:
            original(variable, *args, **kwargs)
        finally:
            recorder.creating -= 1
        if not kwargs.get("variable_def") and kwargs.get("handle") is None:
            _register(recorder, variable)

    if hasattr(internal("ops.variables"), "RefVariable"):
        legacy, lifted = "ops.variables", "eager.def_function"
    else:
        legacy, lifted = "ops.ref_variable", "eager.polymorphic_function.polymorphic_function"
    hook(internal(legacy).RefVariable, "__init__")(construct)
    hook(internal(lifted).UnliftedInitializerVariable, "__init__")(construct)
    hook(internal("ops.resource_variable_ops").ResourceVariable, "__init__")(construct)


def find(recorder: Recorder, item: Any) -> Watched | None:
    """The variable that `item` is or stands for: a Keras variable, or a graph's tensor of it."""
    found = recorder.by_identity.get(id(item))
    return found or recorder.by_identity.get(id(getattr(item, "_value", None)))


def _register(recorder: Recorder, variable: Any) -> None:
    role = _role(recorder)
    size = variable.shape.num_elements()
    if role in ("generator", "bookkeeping") or (role == "optimizer" and size != 1):
        return  # Slots show in the updates, and their layout is the optimizer's business.
    watched = Watched(variable, len(recorder.variables), role, recorder.sources.here())
    watched.made_at_step, watched.alias = recorder.steps, recorder.sources.assigned_name()
    recorder.variables.append(watched)
    for name in ("_variable", "_snapshot", "_handle", "_graph_element"):
        alias = vars(variable).get(name)
        if alias is not None:
            recorder.by_identity[id(alias)] = watched
    recorder.by_identity[id(variable)] = watched
    if tf.executing_eagerly():
        watched.draws = recorder.draws.claim(size)
    if in_eager_code(recorder):
        moved = recorder.jittered(watched, variable.numpy()) if recorder.job["jitter"] else None
        if moved is not None:
            overwrite(variable, tf.constant(moved))
        recorder.apply_nudge()


def _role(recorder: Recorder) -> str:
    if recorder.applying:
        return "optimizer"
    role = "model"
    for frame in frames():
        path = frame.f_code.co_filename
        if recorder.sources.owns(path) or "__autograph_generated_file" in path:
            break
        if _COUNTER_FILE.search(path) or (role == "metric" and _TALLYING_FILE.search(path)):
            return "bookkeeping"
        if role == "metric":
            continue
        if _OPTIMIZER_FILE.search(path):
            return "optimizer"
        if _GENERATOR_FILE.search(path):
            return "generator"
        if _METRIC_FILE.search(path):
            role = "metric"
    return role
