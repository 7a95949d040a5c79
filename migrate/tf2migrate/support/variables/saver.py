"""Reads and writes checkpoints in TF1's format, in which variables go by name."""

import json
import os
import re
from time import time as _now
from typing import Any

import tensorflow as tf

from tf2migrate.support.variables.store import store


def _checkpoint_files(prefix: str) -> list[str]:
    """The files that make up one checkpoint."""
    escaped = re.sub(r"[][*?]", r"\\\g<0>", prefix)  # Never match another checkpoint's files.
    return list(tf.io.gfile.glob([escaped + end for end in (".index", ".data-*-of-*", ".meta")]))


def checkpoint_exists(checkpoint_prefix: Any) -> bool:
    """Whether there is a checkpoint, of either of TF1's formats, at this path."""
    prefix = os.fspath(checkpoint_prefix)
    return bool(tf.io.gfile.exists(prefix + ".index") or tf.io.gfile.exists(prefix))


class Saver:
    """Saves and restores a list or a dict of variables; by default, all that exist by now."""

    def __init__(
        self,
        var_list: Any = None,
        *,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        allow_empty: bool = False,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
    ) -> None:
        # By default the slots of tracked optimizers go in too, even those yet to be created.
        # if-used: _SlotLedger
        self._ledger = store.slot_ledger if var_list is None else None
        variables = store.global_variables() if var_list is None else list(var_list)
        # if-used: _SlotLedger
        if self._ledger:
            self._optimizers = list(self._ledger.scopes)
            groups = (group for each in self._optimizers for group in each.slots.values())
            slots = {slot.ref() for group in groups for slot in group.values()}
            variables = [variable for variable in variables if variable.ref() not in slots]
        if not variables and not allow_empty:
            raise ValueError("No variables to save")
        if isinstance(var_list, dict):
            self._variables = dict(var_list)
        else:
            self._variables = {variable.name.partition(":")[0]: variable for variable in variables}
            # if-used: Saver(var_list), add_to_collection
            for variable in variables:
                if self._variables[key := variable.name.partition(":")[0]] is not variable:
                    raise ValueError(f"At least two variables have the same name: {key}")
        self._max_to_keep = max_to_keep
        # if-used: Saver(keep_checkpoint_every_n_hours)
        self._keep_every = keep_checkpoint_every_n_hours * 3600
        # if-used: Saver(keep_checkpoint_every_n_hours)
        self._keep_after = _now() + self._keep_every
        self._pads = pad_step_number
        self._relative = save_relative_paths
        self._kept: dict[str, float] = {}

    @property
    def last_checkpoints(self) -> list[str]:
        """The checkpoints that this saver has written and not deleted, oldest first."""
        return list(self._kept)

    def recover_last_checkpoints(self, checkpoint_paths: Any) -> None:
        """Count the checkpoints of an earlier run towards `max_to_keep`."""
        paths = [path for path in checkpoint_paths if tf.io.gfile.exists(path + ".index")]
        self._kept = {path: tf.io.gfile.stat(path + ".index").mtime_nsec / 1e9 for path in paths}

    def save(
        self,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        *,
        write_meta_graph: bool = True,
        write_state: bool = True,
    ) -> str | None:
        """Write a checkpoint and return its path."""
        # if-used: Saver(allow_empty)
        if not self._variables:
            return None
        path: str = os.fspath(save_path)
        if global_step is not None:
            path += f"-{int(global_step):08d}" if self._pads else f"-{int(global_step)}"
        state_file = os.path.join(os.path.dirname(path), latest_filename or "checkpoint")
        if path == state_file:
            raise ValueError(f"{path} is the name of the file that lists the checkpoints")
        contents = dict(self._variables)
        # if-used: _SlotLedger
        if self._ledger:
            contents |= self._ledger.checkpoint_items(self._optimizers)
        names, whole = list(contents), [""] * len(contents)
        tensors = [tf.convert_to_tensor(value) for value in contents.values()]
        tf.raw_ops.SaveV2(prefix=path, tensor_names=names, shape_and_slices=whole, tensors=tensors)
        # Programs look for this file to find a checkpoint. One from TF1 has a graph, so it stays.
        if write_meta_graph and not tf.io.gfile.exists(path + ".meta"):
            with tf.io.gfile.GFile(path + ".meta", "w") as file:
                file.write("This checkpoint was written by TF2 code, and has no graph.\n")
        if write_state:
            self._record(path, state_file)
        return path

    def _record(self, path: str, state_file: str) -> None:
        """List the checkpoint for tf.train.latest_checkpoint, then delete the oldest."""
        expired = {}
        if self._max_to_keep:
            self._kept.pop(path, None)
            self._kept[path] = _now()
            if len(self._kept) > self._max_to_keep:
                expired = {old: self._kept.pop(old) for old in list(self._kept)[:1]}
        folder, paths = os.path.dirname(path), list(self._kept) or [path]
        if self._relative or not (os.path.isabs(folder) or "://" in folder):
            paths = [os.path.relpath(each, folder or ".") for each in paths]
        quoted = [json.dumps(each, ensure_ascii=False) for each in paths]
        listed = "".join(f"all_model_checkpoint_paths: {each}\n" for each in quoted)
        with tf.io.gfile.GFile(state_file + ".tmp", "w") as file:
            file.write(f"model_checkpoint_path: {quoted[-1]}\n{listed}")
        tf.io.gfile.rename(state_file + ".tmp", state_file, overwrite=True)
        for old in expired:
            # if-used: Saver(keep_checkpoint_every_n_hours)
            if expired[old] > self._keep_after:
                self._keep_after += self._keep_every
                continue
            for name in _checkpoint_files(old):
                tf.io.gfile.remove(name)

    def restore(self, save_path: Any) -> None:
        """Give the variables their values from a checkpoint, which TF1 may have written."""
        # if-used: Saver(allow_empty)
        if not self._variables:
            return
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        if not checkpoint_exists(save_path):
            raise ValueError(f"The passed save_path is not a valid checkpoint: {save_path}")
        reader = tf.train.load_checkpoint(os.fspath(save_path))
        shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
        for name, variable in self._variables.items():
            if name not in shapes:
                message = f"Key {name} not found in checkpoint {save_path}"
                raise tf.errors.NotFoundError(None, None, message)
            fits = variable.shape.is_compatible_with(shapes[name])
            if not fits or dtypes[name] != variable.dtype:
                saved = f"{dtypes[name].name} {shapes[name]}"
                message = f"{name} is {saved} in {save_path}, but the variable is {variable!r:.100}"
                raise tf.errors.InvalidArgumentError(None, None, message)
        # if-used: _SlotLedger
        if self._ledger:
            self._ledger.read_slots(self._optimizers, list(self._variables.values()), reader)
        for name, variable in self._variables.items():
            variable.assign(reader.get_tensor(name))
