"""Reads `.meta` files: a graph, its collections, and the op that restores its variables."""

import os
from typing import Any, NamedTuple

import tensorflow as tf
from google.protobuf import message, text_format

from tf2migrate.support.libraries.messages import _message_class
from tf2migrate.support.saved.graphs import SavedGraph, saved_graph
from tf2migrate.support.variables.saver import checkpoint_exists
from tf2migrate.support.variables.store import store


class GraphRestorer(NamedTuple):
    """Restores the variables of a saved graph."""

    path_input: str
    restore_op: str

    def restore(self, sess: Any, save_path: Any) -> None:
        """Give one `GraphRunner`'s variables their values from a checkpoint."""
        if save_path is None or not checkpoint_exists(save_path):
            raise ValueError(f"The passed save_path is not a valid checkpoint: {save_path}")
        sess.run(self.restore_op, {self.path_input: os.fspath(save_path)})


def _read_message(kind: str, path: Any) -> Any:
    """A protocol buffer from a binary or a text file."""
    if not tf.io.gfile.exists(path):
        raise OSError(f"File {path} does not exist.")
    with tf.io.gfile.GFile(path, "rb") as file:
        content = file.read()
    try:
        return _message_class(kind).FromString(content)
    except message.DecodeError:
        try:
            return text_format.Parse(content, _message_class(kind)())
        except (text_format.ParseError, UnicodeDecodeError):
            raise OSError(f"{path} holds no graph; it starts with {content[:80]!r}") from None


def _add_meta_graph(graph: SavedGraph, meta: Any, scope: str) -> GraphRestorer | None:
    graph.add(meta.graph_def, scope)
    for key, collection in meta.collection_def.items():
        kind = collection.WhichOneof("kind")
        items = list(getattr(collection, kind).value) if kind else []
        if kind == "node_list":
            items = [graph.element(scope + name) for name in items]
        elif key.endswith("variables") or key == "global_step":
            variables = list(map(_message_class("VariableDef").FromString, items))
            starts = graph.collections.setdefault(f"{key}_initializer", [])
            starts += [scope + variable.initializer_name for variable in variables]
            items = [graph.element(scope + variable.variable_name) for variable in variables]
        graph.collections.setdefault(key, []).extend(items)
    saver = meta.saver_def
    if not saver.restore_op_name:
        return None
    return GraphRestorer(scope + saver.filename_tensor_name, scope + saver.restore_op_name)


def import_meta_graph(
    meta_graph_or_file: Any, clear_devices: bool = False, import_scope: str | None = None
) -> GraphRestorer | None:
    """Add a `.meta` file's graph to the store's. TensorFlow chooses the devices anew."""
    scope = store.unique_name(import_scope) + "/" if import_scope else ""
    return _add_meta_graph(saved_graph(), _read_message("MetaGraphDef", meta_graph_or_file), scope)
