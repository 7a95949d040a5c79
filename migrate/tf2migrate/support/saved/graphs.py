"""Graphs that exist only as files. Their tensors go by name, and have no operators."""

import dataclasses
import re
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf

from tf2migrate.support.saved.graph_defs import (
    GraphDef,
    _become,
    _needed_nodes,
    _node_name,
    _tensor_name,
    _with_own_functions,
    extract_sub_graph,
)
from tf2migrate.support.variables.store import store


@dataclasses.dataclass(frozen=True)
class SavedOperation:
    """One op of a saved graph."""

    name: str
    _op: Any = dataclasses.field(compare=False, repr=False)

    @property
    def type(self) -> Any:
        """Such as "MatMul"."""
        return self._op.type

    @property
    def outputs(self) -> list["SavedTensor"]:
        """The tensors that it gives."""
        if self.type == "VarHandleOp":  # It stands for the variable's value.
            shape, dtype = map(self._op.get_attr, ("shape", "dtype"))
            return [SavedTensor(f"{self.name}:0", tf.TensorShape(shape), dtype, self)]
        return [SavedTensor(t.name, t.shape, t.dtype, self) for t in self._op.outputs]

    def values(self) -> tuple["SavedTensor", ...]:
        """Its outputs."""
        return tuple(self.outputs)


@dataclasses.dataclass(frozen=True)
class SavedTensor:
    """One tensor of a saved graph, to feed or to fetch."""

    name: str
    shape: Any = dataclasses.field(compare=False)
    dtype: Any = dataclasses.field(compare=False)
    op: SavedOperation = dataclasses.field(compare=False, repr=False)

    def get_shape(self) -> Any:
        """Its `shape`."""
        return self.shape


class SavedGraph:
    """All that was imported into one store. It makes tf.functions of its parts."""

    def __init__(self) -> None:
        # A trace that never runs. Importing into it checks the ops, and numbers names as TF1 did.
        self._trace = tf.function(lambda: None, autograph=False).get_concrete_function().graph
        self.collections: dict[str, list[Any]] = {}

    def add(self, graph_def: Any, scope: str = "") -> None:
        """Import a graph, with its names under `scope`."""
        with self._trace.as_default():
            tf.graph_util.import_graph_def(_with_own_functions(graph_def), name=scope)

    def as_graph_def(self, add_shapes: bool = False) -> Any:
        """All ops, as a new GraphDef."""
        return self._trace.as_graph_def(add_shapes=add_shapes)

    def get_operations(self) -> list[SavedOperation]:
        """All ops, in order."""
        return [SavedOperation(op.name, op) for op in self._trace.get_operations()]

    def get_operation_by_name(self, name: str) -> SavedOperation:
        """The op with a name such as "input"."""
        return SavedOperation(name, self._trace.get_operation_by_name(name))

    def get_tensor_by_name(self, name: str) -> SavedTensor:
        """The tensor with a name such as "input:0"."""
        found = self._trace.get_tensor_by_name(name)
        tensor: SavedTensor = self.get_operation_by_name(found.op.name).outputs[found.value_index]
        return tensor

    def element(self, name: str) -> Any:
        """The tensor or the op of this name."""
        return self.get_tensor_by_name(name) if ":" in name else self.get_operation_by_name(name)

    def get_collection(self, key: str, scope: str | None = None) -> list[Any]:
        """The variables, tensors, ops, numbers or bytes that were saved under a key."""
        items = self.collections.get(key, ())
        return [x for x in items if not scope or hasattr(x, "name") and re.match(scope, x.name)]

    def _value_name(self, name: str) -> str:
        op = self.get_tensor_by_name(name).op
        return f"{op.name}/Read/ReadVariableOp:0" if op.type == "VarHandleOp" else name

    def _in_function(self, reference: str, fed: Sequence[str]) -> str:
        """What a function's body calls one of a node's inputs."""
        if (name := _tensor_name(reference)) in fed:
            return f"fed_{fed.index(name)}_"
        if name.startswith("^"):
            return name
        tensor = self._trace.get_tensor_by_name(name)
        op, places = tensor.op, list[str]()
        for result in op.op_def.output_arg:
            count = op.get_attr(result.number_attr) if result.number_attr else 1
            count = len(op.get_attr(result.type_list_attr)) if result.type_list_attr else count
            places += [f"{op.name}:{result.name}:{index}" for index in range(count)]
        return places[int(tensor.value_index)]

    def _dtypes(self, names: Iterable[str]) -> list[Any]:
        return [self._trace.get_tensor_by_name(name).dtype.base_dtype for name in names]

    def _packed(self, fed: Sequence[str], fetched: Sequence[str], ops: Any, owner: str) -> Any:
        """A GraphDef with one more function in its library, which is the needed part."""
        whole = self.as_graph_def()
        packed = GraphDef(library=whole.library, versions=whole.versions)
        function = packed.library.function.add()
        signature = function.signature
        signature.name, signature.is_stateful = f"saved_graph_{uuid.uuid4().hex}", True
        function.node_def.extend(_needed_nodes(whole.node, [*fetched, *ops], fed))
        controls = {f"^{node.name}" for node in function.node_def}
        for node in function.node_def:
            inputs = [name for name in node.input if name[0] != "^" or name in controls]
            node.input[:], node.device = [self._in_function(name, fed) for name in inputs], ""
            node.attr.pop("_class", None)
            if "shared_name" in node.attr:  # By this name, the owner's functions share state.
                own = node.attr["shared_name"].s or node.name.encode()
                node.attr["shared_name"].s = owner.encode() + own
        for index, dtype in enumerate(self._dtypes(fed)):
            signature.input_arg.add(name=f"fed_{index}_", type=dtype.as_datatype_enum)
        for index, (name, dtype) in enumerate(zip(fetched, self._dtypes(fetched), strict=True)):
            result = signature.output_arg.add(name=f"result_{index}_", type=dtype.as_datatype_enum)
            node = function.node_def.add(name=f"fetched_{index}_")
            _become(node, "Identity", [self._in_function(name, fed)], T=result.type)
            function.ret[result.name] = f"{node.name}:output:0"
        for name in (name for name in ops if f"^{name}" in controls):
            signature.control_output.append(name)
            function.control_ret[name] = name
        return packed

    def function(
        self, fed: Sequence[str], fetched: Sequence[str], ops: Iterable[str] = (), owner: str = ""
    ) -> Callable[..., Any]:
        """A tf.function from some tensors' values to a list of others. It also runs `ops`."""
        # Called as one op, since a tf.function would reorder the ops of TF1's branches and loops.
        fetched = [self._value_name(name) for name in fetched]
        packed, graph_def = self._packed(fed, fetched, dict.fromkeys(ops), owner), GraphDef()
        with tf.init_scope():
            tf.graph_util.import_graph_def(packed)  # This registers the functions.
        signature = packed.library.function[-1].signature
        for given in signature.input_arg:
            _become(graph_def.node.add(name=given.name), "Placeholder", dtype=given.type)
        inputs = [given.name for given in signature.input_arg]
        call = _become(graph_def.node.add(name="call"), "StatefulPartitionedCall", inputs)
        call.attr["f"].func.name = signature.name
        for key, arguments in (("Tin", signature.input_arg), ("Tout", signature.output_arg)):
            call.attr[key].list.type.extend(argument.type for argument in arguments)

        def compute(*values: Any) -> Any:
            feed = dict(zip(inputs, values, strict=True))
            return list(tf.graph_util.import_graph_def(graph_def, feed, ["call"])[0].outputs)

        specs = [tf.TensorSpec(None, dtype) for dtype in self._dtypes(fed)]
        traced: Callable[..., Any] = tf.function(compute, autograph=False).get_concrete_function(
            *specs
        )
        return traced


def saved_graph(graph: Any = store) -> SavedGraph:
    """What has been imported into a store, by default the present one."""
    if not graph.get_collection("saved_graph"):
        graph.add_to_collection("saved_graph", SavedGraph())
    found: SavedGraph = graph.get_collection("saved_graph")[0]
    return found


def import_graph_def(
    graph_def: Any, *, return_elements: Iterable[str] | None = None, name: str | None = None
) -> Any:
    """Add a graph to the store's, and return the tensors and ops with these names in the file."""
    scope = "" if name == "" else store.unique_name(name or "import") + "/"
    graph = saved_graph()
    graph.add(graph_def, scope)
    return return_elements and [graph.element(scope + each) for each in return_elements]


def apply_graph_def(graph_def: Any, input_map: dict[str, Any], return_elements: Any) -> list[Any]:
    """The values of some tensors of a frozen graph, given those of its inputs."""
    given = {_tensor_name(name): tf.convert_to_tensor(value) for name, value in input_map.items()}
    part = extract_sub_graph(graph_def, return_elements)
    nodes = {node.name: node for node in part.node}
    fed = {name: value for name, value in given.items() if _node_name(name) in nodes}
    for name, value in fed.items():
        if (node := nodes[_node_name(name)]).op == "Placeholder":
            node.attr["shape"].shape.CopyFrom(value.shape.as_proto())
    with tf.init_scope():
        graph = SavedGraph()
        graph.add(part)
    results = graph.function(list(fed), return_elements, owner=uuid.uuid4().hex)(*fed.values())
    shapes = [graph.get_tensor_by_name(name).shape for name in return_elements]
    return [tf.ensure_shape(*pair) for pair in zip(results, shapes, strict=True)]
