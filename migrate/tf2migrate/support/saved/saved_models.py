"""Writes TF2 SavedModels with the signatures, tags and tensor names that TF1's had."""

import keyword
import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import tensorflow as tf

from tf2migrate.support.saved.graph_defs import _become
from tf2migrate.support.saved.meta_graphs import _read_message
from tf2migrate.support.variables.store import store


class Signature(NamedTuple):
    """One way to call a SavedModel. `compute` takes a value for each of `inputs`, in order."""

    compute: Callable[..., dict[str, Any]]
    inputs: dict[str, Any]  # Each has a `shape` and a `dtype`.
    method_name: str
    input_names: dict[str, str]  # For those keys whose tensors have names, such as "x:0".
    output_names: dict[str, str]

    def concrete(self) -> Any:
        """The traced function."""

        def serve(*values: Any) -> dict[str, Any]:
            return {key: tf.convert_to_tensor(x) for key, x in self.compute(*values).items()}

        specs = [
            tf.TensorSpec(x.shape, x.dtype, key + "_" * keyword.iskeyword(key))
            for key, x in self.inputs.items()
        ]
        return tf.function(serve, autograph=False).get_concrete_function(*specs)


def _name_tensors(meta: Any, signatures: dict[str, Signature]) -> None:
    """Programs and servers also feed and fetch by name."""
    graph = meta.graph_def
    nodes, named = {node.name: node for node in graph.node}, set()
    for key, signature in signatures.items():
        saved = meta.signature_def[key]
        saved.method_name = signature.method_name
        for word in filter(keyword.iskeyword, signature.inputs):  # No parameter can be called so.
            saved.inputs[word].CopyFrom(saved.inputs[word + "_"])
            del saved.inputs[word + "_"]
        pairs = [(saved.inputs[k], name, True) for k, name in signature.input_names.items()]
        pairs += [(saved.outputs[k], name, False) for k, name in signature.output_names.items()]
        for info, name, is_input in pairs:
            if not name.endswith(":0") or name[:-2] in nodes:
                continue
            given = nodes[info.name.partition(":")[0]]
            if name not in named and is_input:
                graph.node.add(name=name[:-2], op="Placeholder", attr=given.attr)
            elif name not in named:
                _become(graph.node.add(name=name[:-2]), "Identity", [info.name], T=info.dtype)
            if is_input:
                _become(given, "Identity", [name], T=info.dtype)
            info.name = name
            named.add(name)


def write_saved_model(
    export_dir: Any, signatures: dict[str, Signature], tags: Iterable[str] = ("serve",)
) -> None:
    """Save the store's variables, and all that the signatures use."""
    folder, model = os.fsdecode(export_dir), tf.Module()
    functions = {key: signature.concrete() for key, signature in signatures.items()}
    used = [variable for function in functions.values() for variable in function.variables]
    model.weights = list({v.ref(): v for v in store.global_variables() + used}.values())
    tf.saved_model.save(model, folder, functions)
    saved = _read_message("SavedModel", path := os.path.join(folder, "saved_model.pb"))
    saved.meta_graphs[0].meta_info_def.tags[:] = list(tags)
    _name_tensors(saved.meta_graphs[0], signatures)
    with tf.io.gfile.GFile(path, "wb") as file:
        file.write(saved.SerializeToString())
    if tf.io.gfile.exists(fingerprint := os.path.join(folder, "fingerprint.pb")):
        tf.io.gfile.remove(fingerprint)  # It is optional, and describes the file as it was.
