"""The private parts of TensorFlow that the probe needs, under one name for both versions."""

from __future__ import annotations

import functools
import importlib
import importlib.machinery
import os
import sys
from typing import Any, Callable

import tensorflow as tf

IS_TF1 = tf.__version__.startswith("1.")
PROBE_OP = "tf2migrate_probe"
_READERS = {
    "Enter",
    "Identity",
    "ReadVariableOp",
    "ResourceGather",
    "ResourceGatherNd",
    "Switch",
    "VarIsInitializedOp",
    "VariableShape",
}
own_faults: list[str] = []


class _Absent:
    """A private module that this TensorFlow lacks. Using it is the error, so that a run says so."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no module {self._name}")


def internal(name: str) -> Any:
    try:
        return importlib.import_module("tensorflow.python." + name)
    except ImportError:
        return _Absent("tensorflow.python." + name)


def on_import(name: str, action: Callable[[Any], None]) -> None:
    """Call `action` with a module once it is loaded, which may be never."""
    if name in sys.modules:
        return action(sys.modules[name])
    loader: Any = importlib.machinery.SourceFileLoader
    plain = loader.exec_module

    def exec_module(instance: Any, module: Any) -> None:
        plain(instance, module)
        if module.__name__ == name:
            action(module)

    loader.exec_module = exec_module


tapes = internal("eager.tape" if IS_TF1 else "eager.record")


def hook(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Route `owner.name` through the decorated function, which gets the original first."""

    def install(replacement: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            with _FaultWatch():
                return replacement(original, *args, **kwargs)

        setattr(owner, name, unconverted(wrapper))

    return install


class _FaultWatch:
    """Remembers an error raised in the probe itself, so that the program is not blamed for it."""

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: Any, error: Any, trace: Any) -> None:
        while trace and trace.tb_next:
            trace = trace.tb_next
        if trace and trace.tb_frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
            own_faults.append(str(error))


def unconverted(function: Any) -> Any:
    """Keep AutoGraph from rewriting `function`."""
    function.autograph_info__ = None
    return function


def call_python(function: Callable[..., Any], inputs: list[Any], types: list[Any]) -> Any:
    """Add an op that calls `function` with arrays, unseen by any tape."""

    def guarded(*arrays: Any) -> Any:
        with _FaultWatch():
            return function(*arrays)

    with tapes.stop_recording():
        return tf.compat.v1.py_func(guarded, inputs, types, name=PROBE_OP)


def overwrite(variable: Any, value: Any) -> None:
    """Set an eager variable without that counting as one of the program's writes."""
    tf.raw_ops.AssignVariableOp(resource=variable.handle, value=value)


def may_write(op: Any) -> bool:
    """Whether `op` could change a variable."""
    if op.type in _READERS:
        return False
    return any(kind == tf.resource or kind._is_ref_dtype for kind in op._input_types)


def ancestors(roots: list[Any], fed: set[str]) -> set[Any]:
    """The ops that run to compute the ops `roots`, when the tensors named in `fed` are given."""
    found, waiting = set(roots), list(roots)
    while waiting:
        op = waiting.pop()
        for source in [t.op for t in op.inputs if t.name not in fed] + list(op.control_inputs):
            if source not in found:
                found.add(source)
                waiting.append(source)
    return found


def has_effect(op: Any) -> bool:
    """Whether the result of an op in a traced function reaches an output or a stateful op."""
    outputs = {tensor.op for tensor in op.graph.outputs}
    seen, waiting = {op}, [op]
    while waiting:
        for tensor in waiting.pop().outputs:
            for consumer in tensor.consumers():
                if consumer in seen or PROBE_OP in consumer.name.rpartition("/")[2]:
                    continue
                if consumer in outputs or consumer._is_stateful:
                    return True
                seen.add(consumer)
                waiting.append(consumer)
    return False
