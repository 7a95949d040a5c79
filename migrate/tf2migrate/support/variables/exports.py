"""Starts variables from another model's checkpoint."""

import os
from typing import Any

import numpy as np
import tensorflow as tf

from tf2migrate.support.variables.saver import Saver
from tf2migrate.support.variables.store import store


def init_from_checkpoint(ckpt_dir_or_file: Any, assignment_map: dict[str, Any]) -> None:
    """Give variables new initial values. The map has names in the checkpoint as its keys.

    Its values are variables or their names. A key that ends in "/" stands for a whole scope.
    """
    reader = tf.train.load_checkpoint(os.fspath(ckpt_dir_or_file))
    for source, target in sorted(assignment_map.items(), key=lambda item: item[0]):
        if not isinstance(target, str) or target in store._shared:
            wanted = {source: store._shared[target] if isinstance(target, str) else target}
        elif source.endswith("/"):
            scope, prefix = target[: target.rfind("/") + 1].lstrip("/"), source.lstrip("/")
            inside = (name for name in store._shared if name.startswith(scope))
            wanted = {prefix + name.removeprefix(scope): store._shared[name] for name in inside}
        else:
            raise ValueError(f"There is no variable {target}, and {source} is not a scope")
        for name, variable in wanted.items():
            if not reader.has_tensor(name):
                raise ValueError(f"Tensor {name} is not found in {ckpt_dir_or_file}")
            store._starts[variable.ref()] = start = reader.get_tensor(name)
            with tf.init_scope():  # A `model_fn` is traced, and must not do this at every step.
                variable.assign(start)


def _by_name(var_list: Any) -> Any:
    """Variables under their names in a checkpoint."""
    if isinstance(var_list, dict):
        return var_list
    return {variable.name.partition(":")[0]: variable for variable in var_list}


def assign_from_checkpoint_fn(
    model_path: Any, var_list: Any, ignore_missing_vars: bool = False
) -> Any:
    """A function that restores the variables, or None if the checkpoint has none of them."""
    var_list = _by_name(var_list)
    if ignore_missing_vars:
        reader = tf.train.load_checkpoint(model_path)
        var_list = {name: var_list[name] for name in var_list if reader.has_tensor(name)}
    saver = Saver(var_list) if var_list or not ignore_missing_vars else None
    return saver and (lambda session=None: saver.restore(model_path))


def _assign_fed(feed: dict[Any, Any]) -> None:
    for reference, value in feed.items():
        variable = reference.deref()
        variable.assign(np.asarray(value, variable.dtype.as_numpy_dtype).reshape(variable.shape))


def assign_from_values(var_names_to_values: dict[str, Any]) -> tuple[Any, dict[Any, Any]]:
    """A function, and the argument with which it gives these variables their values."""
    feed = {}
    for name, value in var_names_to_values.items():
        if not (found := store.global_variables(name)):
            raise ValueError(f"Variable {name} wasn't found")
        exact = (variable for variable in found if variable.name == f"{name}:0")
        if (variable := found[0] if len(found) == 1 else next(exact, None)) is None:
            raise ValueError(f"Variable {name} doesn't uniquely identify a variable")
        feed[variable.ref()] = value
    return _assign_fed, feed


def assign_from_checkpoint(
    model_path: Any, var_list: Any, ignore_missing_vars: bool = False
) -> tuple[Any, dict[Any, Any]]:
    """A function, and the argument with which it gives the variables a checkpoint's values."""
    reader, feed = tf.train.load_checkpoint(os.fspath(model_path)), {}
    for name, variable in _by_name(var_list).items():
        if reader.has_tensor(name):
            feed[variable.ref()] = value = reader.get_tensor(name)
            if variable.shape != value.shape:
                raise ValueError(f"{name} has the shape {value.shape} in {model_path}")
        elif not ignore_missing_vars:
            raise ValueError(f"Checkpoint is missing variable [{name}]")
    return _assign_fed, feed
