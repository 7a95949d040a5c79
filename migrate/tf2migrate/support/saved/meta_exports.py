"""Writes a `.meta` file for a model whose collections say what its tensors are called."""

import os
from typing import Any

import tensorflow as tf

from tf2migrate.support.libraries.messages import _message_class
from tf2migrate.support.runtime.memory import _block, once
from tf2migrate.support.runtime.names import Input, Name
from tf2migrate.support.saved.exporting import _named_graph
from tf2migrate.support.saved.graph_defs import _become, _become_constant
from tf2migrate.support.variables.store import store


def listed_name(item: Any) -> str:
    """The name under which `export_meta_graph` will write a tensor or an input."""
    if (block := _block.get()) and not isinstance(item, Name):
        read = (name for name in block.reads if block.value_of(name) is item)
        item = next(read, None) or block.share(item)

    def add() -> str:
        _block.set(None)  # `once` has a context of its own, in which names stay names.
        known = [*map(id, store.get_collection("listed_tensors")), id(item)]
        if known.count(id(item)) == 1:
            store.add_to_collection("listed_tensors", item)
        return f"listed_{known.index(id(item))}:0"

    return str(once(add))


def _add_saver(meta: Any, variables: dict[str, Any]) -> None:
    """Give the variables their nodes, and the ops that save and restore them."""
    graph, saver = meta.graph_def, meta.saver_def
    nodes = {node.name: node for node in graph.node}
    keys = [variable.name.partition(":")[0] for variable in variables.values()]
    constants = {"save/Const": "model", "save/keys": keys, "save/slices": [""] * len(keys)}
    for name, value in constants.items():
        _become_constant(graph.node.add(name=name), tf.constant(value, tf.string))
    save = graph.node.add(name="save/SaveV2", op="SaveV2", input=list(constants))
    restore = graph.node.add(name="save/RestoreV2", op="RestoreV2", input=list(constants))
    restored = graph.node.add(name="save/restore_all", op="NoOp")
    for index, (key, (name, variable)) in enumerate(zip(keys, variables.items(), strict=True)):
        dtype = variable.dtype.as_datatype_enum
        handle = _become(nodes[name], "VarHandleOp", dtype=dtype)
        handle.attr["shape"].shape.CopyFrom(variable.shape.as_proto())
        handle.attr["shared_name"].s = key.encode()
        read, assign = (graph.node.add(name=f"save/{word}_{index}") for word in ("Read", "Assign"))
        _become(read, "ReadVariableOp", [name], dtype=dtype)
        _become(assign, "AssignVariableOp", [name, f"{restore.name}:{index}"], dtype=dtype)
        save.input.append(read.name)
        restored.input.append(f"^{assign.name}")
        for node in (save, restore):
            node.attr["dtypes"].list.type.append(dtype)
    saved = graph.node.add(name="save/path")
    _become(saved, "Identity", ["save/Const", f"^{save.name}"], T=tf.string.as_datatype_enum)
    saver.filename_tensor_name, saver.save_tensor_name = "save/Const:0", "save/path:0"
    saver.restore_op_name, saver.version = restored.name, saver.V2


def export_meta_graph(filename: Any, collections: list[str]) -> None:
    """Write the tensors that have a `listed_name`, and these collections of strings."""
    listed = {f"listed_{n}": item for n, item in enumerate(store.get_collection("listed_tensors"))}
    inputs = {name: item for name, item in listed.items() if isinstance(item, Input)}
    outputs = {name: item for name, item in listed.items() if name not in inputs}
    graph, variables = _named_graph(inputs, outputs)
    meta = _message_class("MetaGraphDef")(graph_def=graph)
    if variables:
        _add_saver(meta, variables)
    for key in collections:
        meta.collection_def[key].bytes_list.value.extend(
            map(tf.compat.as_bytes, store.get_collection(key))
        )
    tf.io.gfile.makedirs(os.path.dirname(os.fspath(filename)) or ".")
    with tf.io.gfile.GFile(filename, "wb") as file:
        file.write(meta.SerializeToString())
