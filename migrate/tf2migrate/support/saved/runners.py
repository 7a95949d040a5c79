"""Runs saved graphs by the names of their tensors."""

import contextlib
import contextvars
import os
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf2migrate.support.saved.graph_defs import _VARIABLE_OPS, _frozen, _needed_nodes
from tf2migrate.support.saved.graphs import SavedGraph, saved_graph
from tf2migrate.support.saved.meta_graphs import _add_meta_graph, _read_message
from tf2migrate.support.variables.store import VariableStore, store

_default_runner: contextvars.ContextVar[Any] = contextvars.ContextVar("runner", default=None)


def _saved_name(item: Any) -> str:
    return str(tf.compat.as_str(getattr(item, "name", item)))


class GraphRunner:
    """Holds the variables of a store's saved graph, and a tf.function for each kind of run."""

    def __init__(self, graph: Any = None, is_default: bool = False) -> None:
        self.graph = graph or store.current()
        self._saved: SavedGraph = saved_graph(self.graph)
        self._name = uuid.uuid4().hex
        self._functions: dict[Any, Any] = {}
        self._entered = contextlib.ExitStack()
        if is_default and graph:
            self.__enter__()
        elif is_default:
            self._entered.enter_context(self.as_default())

    def run(self, fetches: Any, feed_dict: Any = None) -> Any:
        """Numpy values in the structure of `fetches`, with None for an op."""
        feed = {_saved_name(key): value for key, value in (feed_dict or {}).items()}
        names = [_saved_name(item) for item in tf.nest.flatten(fetches)]
        tensors = [name for name in names if ":" in name]
        if (key := (tuple(feed), tuple(names))) not in self._functions:
            ops = [item.name for item in map(self._saved.element, names) if ":" not in item.name]
            inputs = [self._saved.get_tensor_by_name(name) for name in feed]
            function = self._saved.function(list(feed), tensors, ops, self._name)
            self._functions[key] = inputs, function
        inputs, function = self._functions[key]
        results = dict(zip(tensors, function(*map(self._cast, inputs, feed.values())), strict=True))
        values = [results[name].numpy() if name in results else None for name in names]
        return tf.nest.pack_sequence_as(fetches, values)

    def _cast(self, tensor: Any, value: Any) -> Any:
        array = np.asarray(value, tensor.dtype.as_numpy_dtype)
        if not tensor.shape.is_compatible_with(array.shape):
            shapes = f"{array.shape} for {tensor.name}, which has shape {tensor.shape}"
            raise ValueError(f"Cannot feed value of shape {shapes}")
        return tf.constant(array, tensor.dtype.base_dtype)

    def initialize(self, kind: str) -> None:
        """Give the graph's "variables", "local_variables" or each "table" its initial values."""
        self.run(self._saved.get_collection(f"{kind}_initializer"))

    def load(self, tags: Any, export_dir: Any) -> Any:
        """Import and restore a SavedModel of TF1 or TF2. Returns its MetaGraphDef."""
        folder = os.fsdecode(export_dir)
        path = os.path.join(folder, "saved_model.pb")
        model = _read_message("SavedModel", path + "txt" * tf.io.gfile.exists(path + "txt"))
        found = [meta for meta in model.meta_graphs if set(meta.meta_info_def.tags) == set(tags)]
        if not found:
            raise RuntimeError(f"{folder} has no graph with the tags {tags}")
        meta, variables = found[0], os.path.join(folder, "variables", "variables")
        restorer = _add_meta_graph(self._saved, meta, "")
        if restorer and tf.io.gfile.exists(variables + ".index"):
            restorer.restore(self, variables)
        self._start(meta, os.path.join(folder, "assets"))
        return meta

    def _start(self, meta: Any, folder: str) -> None:
        """Run the op that fills a SavedModel's tables from its files."""
        listed = self._saved.get_collection
        assets = list(meta.asset_file_def)
        for packed in [] if assets else listed("saved_model_assets"):
            assets.append(type(meta)().asset_file_def.add())
            packed.Unpack(assets[-1])
        ops = listed("saved_model_main_op") or listed("legacy_init_op")
        if signature := meta.signature_def.get("__saved_model_init_op"):
            ops = list(signature.outputs.values())
        self.run(ops, {a.tensor_info.name: os.path.join(folder, a.filename) for a in assets})

    def frozen(
        self,
        input_graph_def: Any,
        output_node_names: list[str],
        variable_names_whitelist: Any = None,
        variable_names_blacklist: Any = None,
    ) -> Any:
        """The part of a GraphDef that some nodes need, with constants for its variables."""
        kept = variable_names_blacklist or ()
        values: dict[str, str] = {}
        for node in _needed_nodes(input_graph_def.node, output_node_names):
            is_wanted = variable_names_whitelist is None or node.name in variable_names_whitelist
            if node.op in _VARIABLE_OPS and is_wanted and node.name not in kept:
                values[node.name] = f"{node.name}:0"
        return _frozen(input_graph_def, self.run(values), output_node_names)

    @contextlib.contextmanager
    def as_default(self) -> Iterator["GraphRunner"]:
        """Inside this block, it is the `default_runner`."""
        token = _default_runner.set(self)
        try:
            yield self
        finally:
            _default_runner.reset(token)

    def close(self) -> None:
        """Free the functions, and stop being the default."""
        self._functions.clear()
        self._entered.close()

    def __enter__(self) -> "GraphRunner":
        self._entered.enter_context(self.graph.as_default())
        return self._entered.enter_context(self.as_default())

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        self.close()


def default_runner() -> Any:
    """The `GraphRunner` of the innermost `with` block, or None."""
    return _default_runner.get()


class SignaturePredictor:
    """Called with a dict of arrays, it runs one signature of a SavedModel."""

    def __init__(
        self, export_dir: Any, signature_def_key: str | None = None, *, tags: str | None = None
    ) -> None:
        self._runner = GraphRunner(VariableStore())
        meta = self._runner.load([tag.strip() for tag in (tags or "serve").split(",")], export_dir)
        if (key := signature_def_key or "serving_default") not in meta.signature_def:
            raise ValueError(f"{export_dir} has no signature {key}: {list(meta.signature_def)}")
        find, signature = saved_graph(self._runner.graph).element, meta.signature_def[key]
        self.feed_tensors = {key: find(info.name) for key, info in signature.inputs.items()}
        self.fetch_tensors = {key: find(info.name) for key, info in signature.outputs.items()}

    def __call__(self, input_dict: dict[str, Any]) -> Any:
        feed = {self.feed_tensors[key]: x for key, x in input_dict.items() if x is not None}
        return self._runner.run(self.fetch_tensors, feed)
