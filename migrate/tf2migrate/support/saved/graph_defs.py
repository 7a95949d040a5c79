"""Cuts, renames and freezes GraphDefs."""

import uuid
from collections.abc import Collection, Iterable
from typing import Any

import tensorflow as tf

from tf2migrate.support.libraries.messages import _message_class

# A graph as a `.pb` file holds it.
GraphDef = _message_class("GraphDef")

_VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")


def _node_name(reference: str) -> str:
    return reference.lstrip("^").partition(":")[0]


def _tensor_name(reference: str) -> str:
    return reference if ":" in reference or reference[0] == "^" else reference + ":0"


def _needed_nodes(nodes: Iterable[Any], wanted: Iterable[str], fed: Collection[str] = ()) -> Any:
    """The nodes that compute what is wanted from the fed tensors, in their order."""
    by_name, needed, waiting = {node.name: node for node in nodes}, set(), list(wanted)
    while waiting:
        name = _node_name(reference := waiting.pop())
        is_input = by_name[name].op.startswith("Placeholder")
        if name not in needed and _tensor_name(name if is_input else reference) not in fed:
            needed.add(name)
            waiting += by_name[name].input
    return [node for name, node in by_name.items() if name in needed]


def extract_sub_graph(graph_def: Any, dest_nodes: list[str]) -> Any:
    """The part of a graph that these nodes need."""
    nodes = _needed_nodes(graph_def.node, dest_nodes)
    part = GraphDef(node=nodes, library=graph_def.library, versions=graph_def.versions)
    for node in part.node:
        node.attr.pop("_class", None)  # It may name a node that is gone.
    return part


def _with_own_functions(graph_def: Any) -> Any:
    """A copy whose functions have new names, since all graphs of a process share one library."""
    copy, suffix = GraphDef(), uuid.uuid4().hex[:8]
    copy.CopyFrom(graph_def)
    del copy.library.gradient[:]
    functions = copy.library.function
    names = {each.signature.name: f"{each.signature.name}_{suffix}" for each in functions}
    for each in functions:
        each.signature.name = names[each.signature.name]
    for node in (*copy.node, *(node for each in functions for node in each.node_def)):
        node.op = names.get(node.op, node.op)
        for attribute in node.attr.values():
            for callee in (attribute.func, *attribute.list.func):
                if callee.name in names:
                    callee.name = names[callee.name]
    return copy


def _become(node: Any, op: str, inputs: Iterable[str] = (), **types: int) -> Any:
    """Make `node` another op, with these type attributes."""
    node.op, node.input[:] = op, list(inputs)
    node.ClearField("attr")
    for name, dtype in types.items():
        node.attr[name].type = dtype
    return node


def _become_constant(node: Any, value: Any) -> Any:
    tensor = tf.make_tensor_proto(value)
    _become(node, "Const", dtype=tensor.dtype).attr["value"].tensor.CopyFrom(tensor)
    return node


def _frozen(graph_def: Any, values: dict[str, Any], outputs: list[str]) -> Any:
    """The graph with constants of these values for the variables, or handles, of these names."""
    graph = extract_sub_graph(graph_def, outputs)
    handles = {}
    for node in list(graph.node):
        if node.name in values and node.op in _VARIABLE_OPS[:2]:
            _become_constant(node, values[node.name])
        elif node.name in values:
            constant = graph.node.add(name=f"{node.name}/frozen")
            handles[node.name] = _become_constant(constant, values[node.name])
            _hold_in_variable(graph, node, constant)
    for node in list(graph.node):
        if node.input and (constant := handles.get(_node_name(node.input[0]))):
            _read_constant(graph, node, constant)
    return extract_sub_graph(graph, outputs)


def _hold_in_variable(graph: Any, handle: Any, constant: Any) -> None:
    """Branches and loops take a variable's handle, so they get one that holds the constant."""
    dtype = constant.attr["dtype"].type
    variable = _become(graph.node.add(name=f"{handle.name}/held"), "VarHandleOp", dtype=dtype)
    variable.attr["shape"].shape.CopyFrom(constant.attr["value"].tensor.tensor_shape)
    variable.attr["shared_name"].s = uuid.uuid4().hex.encode()
    start = graph.node.add(name=f"{handle.name}/start")
    _become(start, "AssignVariableOp", [variable.name, constant.name], dtype=dtype)
    _become(handle, "Identity", [variable.name, f"^{start.name}"], T=tf.resource.as_datatype_enum)


def _read_constant(graph: Any, node: Any, constant: Any) -> None:
    dtype = constant.attr["dtype"].type
    if node.op == "ReadVariableOp":
        _become(node, "Identity", [constant.name, *node.input[1:]], T=dtype)
    elif node.op == "ResourceGather" and not node.attr["batch_dims"].i:
        axis = _become_constant(graph.node.add(name=f"{node.name}/frozen_axis"), 0)
        inputs = [constant.name, node.input[1], axis.name, *node.input[2:]]
        types = {"Tindices": node.attr["Tindices"].type, "Taxis": axis.attr["dtype"].type}
        _become(node, "GatherV2", inputs, Tparams=dtype, **types)
