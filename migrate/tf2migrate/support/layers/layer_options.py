"""Constraints on a layer's variables, and a penalty on its output."""

import inspect
from typing import Any

import tensorflow as tf

from tf2migrate.support.layers.layer_parts import _activated
from tf2migrate.support.variables.store import store


def with_constraints(layer: Any) -> Any:
    """A layer function that also takes `kernel_constraint`, `bias_constraint` and the like."""

    def constrained(*args: Any, **options: Any) -> Any:
        given = {key: options.pop(key) for key in list(options) if key.endswith("_constraint")}

        def create(make: Any, **settings: Any) -> Any:
            name = (settings["name"] or "").rstrip("/").rpartition("/")[2].removesuffix("_kernel")
            constraint = given.get(f"{name}_constraint", settings["constraint"])
            return make(**{**settings, "constraint": constraint})

        with tf.variable_creator_scope(create):
            return layer(*args, **options)

    return constrained


def with_activity_regularizer(layer: Any) -> Any:
    """A layer function that lists a penalty on its output, per example, as a regularization."""

    def regularized(*args: Any, activity_regularizer: Any = None, **options: Any) -> Any:
        bound = inspect.signature(layer).bind(*args, **options)
        activation = bound.arguments.get("activation")

        def finish(x: Any) -> Any:
            x = _activated(x, activation)
            if activity_regularizer:
                penalty = activity_regularizer(x) / tf.cast(tf.shape(x)[0], x.dtype)
                store.add_to_collection("regularization_losses", penalty)
            return x

        bound.arguments["activation"] = finish  # It runs inside the layer's scope.
        return layer(*bound.args, **bound.kwargs)

    return regularized
