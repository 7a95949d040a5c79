"""Divides TF2 execution into events: each call of a traced function, and eager code between."""

from __future__ import annotations

import inspect
import re
from typing import Any, Iterator

import tensorflow as tf

from .coverage import Coverage
from .internals import IS_TF1, ancestors, hook, internal, may_write, tapes
from .recorder import Recorder, Watched, in_eager_code
from .sites import caller
from .variables import find

_FRAMEWORKS = re.compile(r"[/\\](tensorflow|keras|tf_keras)[/\\](python|src)[/\\]")
_READERS = ("numpy", "__array__", "__float__", "__int__", "__bool__", "__str__", "__format__")
_resources = internal("ops.resource_variable_ops")


def install(recorder: Recorder, coverage: Coverage) -> None:
    def values() -> Iterator[tuple[Watched, Any]]:
        for watched in recorder.variables if tf.executing_eagerly() else ():
            handle = getattr(watched.variable, "_handle", None)
            if hasattr(handle, "_numpy"):
                try:
                    with tapes.stop_recording():
                        value = _resources.read_variable_op(handle, watched.variable.dtype)
                except tf.errors.OpError:  # Made in a trace that has not run yet.
                    continue
                yield watched, value._numpy()

    recorder.read_eager = values  # type: ignore[assignment]

    def write(original: Any, variable: Any, *args: Any, **kwargs: Any) -> Any:
        watched = find(recorder, variable)
        if watched and in_eager_code(recorder):
            if watched.dirty and not recorder.applying:
                recorder.close_event(site=recorder.sources.here())
            if original.__name__ == "assign":
                is_untrained = watched.made_at_step == recorder.steps or not watched.changes
                recorder.draws.note_redraw(watched.draws, is_untrained)
            watched.dirty = True
            recorder.note_rewrite(watched)
        return original(variable, *args, **kwargs)

    for owner in (_resources.BaseResourceVariable, _resources.ResourceVariable):
        for name in list(vars(owner)):
            if name.startswith(("assign", "scatter_", "batch_scatter_")):
                hook(owner, name)(write)

    @hook(tf.GradientTape, "__enter__")
    def enter(original: Any, tape: Any) -> Any:
        is_resumed = tape._tape is not None  # Its forward pass began earlier.
        if in_eager_code(recorder) and not is_resumed and not tapes.could_possibly_record():
            recorder.close_event()
            recorder.begin_call()
        return original(tape)

    _watch_functions(recorder, coverage)
    if recorder.job["plan"] is not None:
        _watch_reads(recorder)


def _watch_reads(recorder: Recorder) -> None:
    last: list[Any] = [None]

    def read(original: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
        if not _FRAMEWORKS.search(caller().f_code.co_filename) and in_eager_code(recorder):
            if last[0] is not tensor:  # One tensor is one result, however often it is read.
                recorder.observe_read(tensor._numpy())
            last[0] = tensor
        return original(tensor, *args, **kwargs)

    for name in _READERS:
        hook(internal("framework.ops")._EagerTensorBase, name)(read)


def _watch_functions(recorder: Recorder, coverage: Coverage) -> None:
    writers: dict[Any, bool] = {}

    def call(original: Any, function: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if not in_eager_code(recorder):
            return original(function, inputs, *args, **kwargs)
        graph = function.graph
        if graph not in writers:
            writers[graph] = any(may_write(op) for op in graph.get_operations())
        trains = hasattr(graph, "_tf2migrate_trains")
        under_tape = tapes.could_possibly_record()
        if not recorder.applying and not under_tape:
            stale = writers[graph] or trains or any(w.dirty for w in recorder.variables)
            recorder.close_event(None if stale else ())
            recorder.begin_call()
        recorder.running, recorder.training_call = 1, trains or under_tape
        try:
            results = original(function, inputs, *args, **kwargs)
        finally:
            recorder.running = 0
        if not recorder.applying and not under_tape:
            site = recorder.sources.here()
            if "initialize_variables" not in graph.name:
                recorder.observe_call(site, _arrays(inputs), _arrays(results))
            recorder.close_event(None if writers[graph] else (), site)
        return results

    hook(internal("eager.function").ConcreteFunction, "_call_flat")(call)
    if IS_TF1:
        return

    @hook(
        internal("eager.polymorphic_function.atomic_function").AtomicFunction, "call_preflattened"
    )
    def call_directly(original: Any, function: Any, tensors: list[Any]) -> Any:
        """The shortcut that `--fast` takes. Captured tensors follow the inputs."""
        if not in_eager_code(recorder):
            return original(function, tensors)
        inputs = tensors[: len(function.function_type.flat_inputs)]
        return call(lambda *_: original(function, tensors), function, inputs)

    functions = internal("eager.polymorphic_function.polymorphic_function").Function

    @hook(functions, "_initialize_uninitialized_variables")
    def initialize(original: Any, function: Any, initializers: list[Any]) -> Any:
        """TensorFlow copies the initial values out of the trace, with all that precedes them."""
        graphs = {value.graph for _, value in initializers}
        chained = {op: op.control_inputs for op in recorder.draws.sources if op.graph in graphs}
        for op in chained:
            op._remove_all_control_inputs()
        behind = [recorder.draws.among(ancestors([value.op], set())) for _, value in initializers]
        recorder.draws.reserve([source for sources in behind for source in sources])
        try:
            result = original(function, initializers)
        finally:
            for op, earlier in chained.items():
                op._add_control_inputs(earlier)
        for (variable, _), sources in zip(initializers, behind):
            watched = find(recorder, variable)
            if watched:
                watched.draws = [source.serials[-1] for source in sources if source.serials]
        return result

    @hook(functions, "__init__")
    def construct(original: Any, *args: Any, **kwargs: Any) -> None:
        bound = inspect.signature(original).bind(*args, **kwargs)
        if bound.arguments.get("jit_compile"):  # XLA cannot compile the probe's ops.
            bound.arguments["jit_compile"] = None
        original(*bound.args, **bound.kwargs)
        coverage.note_step(bound.arguments["python_function"])

    @hook(functions, "_initialize")
    def first_trace(original: Any, function: Any, *args: Any, **kwargs: Any) -> Any:
        coverage.note_step(function.python_function, traced=True)
        return original(function, *args, **kwargs)


def _arrays(structure: Any) -> list[Any]:
    tensors = [t for t in tf.nest.flatten(structure) if hasattr(t, "_numpy")]
    kept = [t for t in tensors if t.dtype.is_floating or t.dtype.is_integer or t.dtype.is_bool]
    return [t._numpy() for t in kept]
