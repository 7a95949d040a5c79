"""Exports what the program has built, from some of its names to others."""

import os
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.blocks import traced
from tf2migrate.support.runtime.names import Input
from tf2migrate.support.saved.graph_defs import _become, _become_constant, _frozen
from tf2migrate.support.saved.saved_models import Signature, write_saved_model


def exported_name(item: Any) -> str:
    """What an export calls a tensor or an input, if the program asks it for its name."""
    if isinstance(item, Input):
        return f"{item.name}:0" if item.name else str(item.traced.name)
    return str(item.name)


def signature(
    inputs: dict[str, Any],
    outputs: dict[str, Any],
    method_name: str = tf.saved_model.PREDICT_METHOD_NAME,
    *,
    input_names: dict[str, str] | None = None,
    output_names: dict[str, str] | None = None,
    own_names: bool = False,
) -> Signature:
    """A signature. Its tensors get the names given for their keys, or their own ones."""
    if own_names:
        input_names = {key: exported_name(item) for key, item in inputs.items()}
        output_names = {key: exported_name(item) for key, item in outputs.items()}
    compute = traced(list(inputs.values()), dict(outputs))
    return Signature(compute, dict(inputs), method_name, input_names or {}, output_names or {})


class SavedModelBuilder:
    """Writes a SavedModel into a folder that is new or empty."""

    def __init__(self, export_dir: Any) -> None:
        self.folder = os.fsdecode(export_dir)
        if tf.io.gfile.exists(self.folder) and tf.io.gfile.listdir(self.folder):
            raise AssertionError(f"Export directory already exists, and isn't empty: {export_dir}")
        tf.io.gfile.makedirs(self.folder)

    def add_meta_graph_and_variables(
        self, tags: Iterable[str], signature_def_map: dict[str, Signature]
    ) -> None:
        """Write the model, with the values that its variables have now."""
        write_saved_model(self.folder, signature_def_map, tags)

    def save(self) -> bytes:
        """The path of the model's main file."""
        return os.fsencode(os.path.join(self.folder, "saved_model.pb"))


def simple_save(
    export_dir: Any,
    inputs: dict[str, Any],
    outputs: dict[str, Any],
    session: Any = None,
    **names: Any,
) -> None:
    """Write a SavedModel with one `signature`. `session` is not used."""
    signatures = {"serving_default": signature(inputs, outputs, **names)}
    SavedModelBuilder(export_dir).add_meta_graph_and_variables(["serve"], signatures)


def _named_graph(inputs: dict[str, Any], outputs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A GraphDef with the keys as the names of nodes, and the variables that it needs, by node."""
    function = traced(list(inputs.values()), list(outputs.values())).get_concrete_function()
    graph, inner = function.graph.as_graph_def(), "traced/"
    for node in graph.node:  # Make room for the names.
        node.name = inner + node.name
        node.attr.pop("_class", None)  # It has another node's old name.
        node.input[:] = [f"^{inner}{n[1:]}" if n[0] == "^" else inner + n for n in node.input]
    nodes = {node.name: node for node in graph.node}
    given = [nodes[inner + tensor.op.name] for tensor in function.inputs]
    for (name, item), node in zip(inputs.items(), given, strict=False):
        dtype = item.dtype.as_datatype_enum
        named = _become(graph.node.add(name=name), "Placeholder", dtype=dtype)
        named.attr["shape"].shape.CopyFrom(item.shape.as_proto())
        if (default := getattr(item, "default", None)) is not None:
            _become_constant(graph.node.add(name=f"{name}/input"), tf.constant(default, item.dtype))
            named.op, named.input[:] = "PlaceholderWithDefault", [f"{name}/input"]
        _become(node, "Identity", [name], T=dtype)
    variables, needed = {id(variable.handle): variable for variable in function.variables}, {}
    for captured, node in zip(function.captured_inputs, given[len(inputs) :], strict=True):
        if id(captured) in variables:
            needed[node.name] = variables[id(captured)]
        else:
            _become_constant(node, captured)
    for name, result in zip(outputs, function.outputs, strict=True):
        del nodes[inner + result.op.name].input[1:]  # Each result would wait for all the others.
        if name not in inputs:
            dtype = result.dtype.as_datatype_enum
            _become(graph.node.add(name=name), "Identity", [inner + result.name], T=dtype)
    return graph, needed


def frozen_graph(inputs: dict[str, Any], outputs: dict[str, Any]) -> Any:
    """A GraphDef with constants for its variables, and with the keys as the names of nodes."""
    graph, variables = _named_graph(inputs, outputs)
    values = {name: variable.numpy() for name, variable in variables.items()}
    return _frozen(graph, values, list(outputs))
