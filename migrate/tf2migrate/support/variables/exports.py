"""Starts variables from another model's checkpoint."""

import os
from typing import Any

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


def assign_from_checkpoint_fn(
    model_path: Any, var_list: Any, ignore_missing_vars: bool = False
) -> Any:
    """A function that restores the variables, or None if the checkpoint has none of them."""
    if not isinstance(var_list, dict):
        var_list = {variable.name.partition(":")[0]: variable for variable in var_list}
    if ignore_missing_vars:
        reader = tf.train.load_checkpoint(model_path)
        var_list = {name: var_list[name] for name in var_list if reader.has_tensor(name)}
    saver = Saver(var_list) if var_list or not ignore_missing_vars else None
    return saver and (lambda: saver.restore(model_path))
