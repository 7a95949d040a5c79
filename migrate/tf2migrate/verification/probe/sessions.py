"""Makes each `Session.run` an event."""

from __future__ import annotations

import contextlib
import itertools
import re
import threading
from typing import Any, Iterator

import numpy as np
import tensorflow as tf

from . import races
from .internals import PROBE_OP, ancestors, hook, internal, may_write
from .recorder import Recorder, Watched
from .sites import caller, frames
from .variables import find

_HARMLESS_STATE = ("Variable", "VariableV2", "VarHandleOp", "ReadVariableOp", "ResourceGather")
# What these fetch is for themselves: whether variables are ready, or the step to save at.
_HOUSEKEEPING = re.compile(
    r"keras[/\\](src[/\\])?backend|(session_manager|session_run_hooks|saver|training_util)\.py$"
)
_SCIPY_INTERFACE = re.compile(r"external_optimizer\.py$|tf1_bridge")
_client = internal("client.session")


class _Run:
    """What running one set of fetches and feeds involves."""

    def __init__(self, recorder: Recorder, roots: list[Any], fed: set[str]) -> None:
        ops = ancestors(roots, fed)
        self.writes = any(may_write(op) for op in ops)
        self.initialized = [
            (watched, recorder.draws.among(ancestors([watched.variable.initializer], fed)))
            for watched in (recorder.variables if self.writes else [])
            if getattr(watched.variable, "_initializer_op", None) in ops
        ]
        if self.writes and not self.initialized:
            recorder.races += races.find(recorder, ops)
        self.restarts = races.restarts(roots, ops)
        recorder.restarts_race |= bool(self.restarts)
        taps = [target for op, target in recorder.losses.items() if op in ops]
        self.trains = bool(taps)
        self.losses = list(
            {id(t): (t, site) for t, site in taps if _comes_free(t, ops, fed)}.values()
        )


def install(recorder: Recorder) -> None:
    real_run = _client.BaseSession.run
    known: dict[Any, _Run] = {}
    checks: dict[int, Any] = {}

    def analyse(graph: Any, fetches: Any, feed_dict: Any) -> _Run | None:
        try:
            with graph.as_default():
                elements = _client._FetchMapper.for_fetch(fetches).unique_fetches()
            keys = [part for key in tf.nest.flatten(list(feed_dict or ())) for part in _parts(key)]
            fed = {graph.as_graph_element(key).name for key in keys if key is not None}
        except (TypeError, ValueError, KeyError):
            return None  # The real run has the better message.
        roots = [getattr(item, "op", item) for item in elements if item.name not in fed]
        key = (frozenset(roots), frozenset(fed))
        if key not in known:
            known[key] = _Run(recorder, roots, fed)
        return known[key]

    def values(session: Any) -> Iterator[tuple[Watched, Any]]:
        graph = session.graph
        ours = [w for w in recorder.variables if _graph_of(w.variable) is graph]
        with _unfinalized(graph):
            for watched in ours:
                if watched.index not in checks:
                    checks[watched.index] = tf.compat.v1.is_variable_initialized(watched.variable)
        ready = real_run(session, [checks[watched.index] for watched in ours])
        ours = [watched for watched, is_ready in zip(ours, ready) if is_ready]
        for watched, value in zip(ours, real_run(session, [w.variable for w in ours])):
            moved = recorder.jittered(watched, value)
            if moved is not None:
                initializer = watched.variable.initializer
                real_run(session, initializer, {initializer.inputs[1]: moved})
            yield watched, value if moved is None else moved

    @contextlib.contextmanager
    def restarts_apart(session: Any, ops: list[Any], fetches: Any, feed_dict: Any) -> Iterator[Any]:
        """Run `ops` before or after the other fetches, as the course says."""
        if not ops:
            yield fetches
            return
        with _unfinalized(session.graph):
            skipped = dict.fromkeys(map(id, ops), tf.no_op())
        come_last = (recorder.job["course"] or {}).get("restarts_last")
        if not come_last:
            real_run(session, ops, feed_dict)
        yield tf.nest.map_structure(lambda fetch: skipped.get(id(fetch), fetch), fetches)
        if come_last:
            real_run(session, ops, feed_dict)

    @hook(_client.BaseSession, "run")
    def run(original: Any, session: Any, fetches: Any, feed_dict: Any = None, *a: Any, **k: Any):  # type: ignore[no-untyped-def]
        races.impose(session.graph, recorder.job["op_order"])
        plan = analyse(session.graph, fetches, feed_dict) if _is_watched(recorder) else None
        if plan is None:
            return original(session, fetches, feed_dict, *a, **k)
        site = recorder.sources.here()
        trial = _trial_point(recorder, feed_dict)
        if trial:
            recorder.close_event(trial, site)
        recorder.draws.reserve([source for _, sources in plan.initialized for source in sources])
        recorder.begin_call()
        recorder.running, recorder.training_call = 1, plan.trains
        try:
            wanted = (fetches, [target for target, _ in plan.losses])
            with restarts_apart(session, plan.restarts, wanted, feed_dict) as rest:
                results, losses = original(session, rest, feed_dict, *a, **k)
        finally:
            recorder.running = 0
        for watched, sources in plan.initialized:
            watched.draws = [source.serials[-1] for source in sources if source.serials]
        for loss, (_, place) in zip(losses, plan.losses):
            total = sum(np.sum(part, dtype=np.float64) for part in tf.nest.flatten(loss))
            recorder.observe("loss", np.array([total]), site=place)
        if not plan.initialized:
            computed = [] if _is_housekeeping(recorder) else _computed(recorder, fetches, results)
            recorder.observe_call(site, _fed_arrays(feed_dict), computed)
        recorder.close_event(values(session) if plan.writes else (), site)
        return results

    @hook(_client.BaseSession, "_make_callable_from_options")
    def prepare_call(original: Any, session: Any, options: Any) -> Any:
        """Keras's optimizers race with the gradients, and with their own count of steps."""
        graph = session.graph
        races.impose(graph, recorder.job["op_order"])
        names = [name.partition(":")[0] for name in (*options.fetch, *options.target)]
        ops = ancestors([graph.get_operation_by_name(name) for name in names], set(options.feed))
        recorder.races += races.find(recorder, ops)
        return original(session, options)

    @hook(_client.BaseSession._Callable, "__call__")
    def call(original: Any, function: Any, *args: Any, **kwargs: Any) -> Any:
        """The way in which `tf.keras` runs a session."""
        if not _is_watched(recorder):
            return original(function, *args, **kwargs)
        recorder.begin_call()
        recorder.running, recorder.training_call = 1, False
        try:
            results = original(function, *args, **kwargs)
        finally:
            recorder.running = 0
        recorder.close_event(values(function._session), recorder.sources.here())
        return results


def _is_watched(recorder: Recorder) -> bool:
    """Runs from other threads fill queues, and do not line up with the steps."""
    return threading.current_thread() is threading.main_thread() and not recorder.running


def _is_housekeeping(recorder: Recorder) -> bool:
    paths = (frame.f_code.co_filename for frame in frames())
    libraries = itertools.takewhile(lambda path: not recorder.sources.owns(path), paths)
    return any(map(_HOUSEKEEPING.search, libraries))


def _trial_point(recorder: Recorder, feed_dict: Any) -> list[tuple[Watched, Any]]:
    """SciPy's optimizers try values by feeding the variables, where a port has to assign them."""
    fed = [(find(recorder, key), value) for key, value in (feed_dict or {}).items()]
    point = [(w, np.asarray(value, w.variable.dtype.as_numpy_dtype)) for w, value in fed if w]
    return point if point and _SCIPY_INTERFACE.search(caller().f_code.co_filename) else []


def _parts(key: Any) -> list[Any]:
    """The tensors of a feed key. Asking a sparse one for its shape would make it unfeedable."""
    if isinstance(key, (tf.SparseTensor, tf.IndexedSlices)):
        return [key.indices, key.values, key.dense_shape]
    return [key]


def _graph_of(variable: Any) -> Any:
    initializer = getattr(variable, "_initializer_op", None)
    return getattr(initializer, "graph", None)


def _comes_free(target: Any, ops: set[Any], fed: set[str]) -> bool:
    """Whether fetching `target` as well needs no other feed and has no other effect."""
    tensors = tf.nest.flatten(target)
    if not all(hasattr(t, "op") and t.graph.is_fetchable(t) for t in tensors):
        return False
    for op in ancestors([tensor.op for tensor in tensors], fed) - ops:
        if op._get_control_flow_context() or op.type == "Placeholder" or PROBE_OP in op.name:
            return False
        if may_write(op) or (op._is_stateful and op.type not in _HARMLESS_STATE):
            return False
    return not any(tensor.op._get_control_flow_context() for tensor in tensors)


def _fed_arrays(feed_dict: Any) -> list[Any]:
    """The dense feeds, cast as the session cast them."""
    tensors = [(k, v) for k, v in (feed_dict or {}).items() if isinstance(k, tf.Tensor)]
    numeric = [(k, v) for k, v in tensors if k.dtype.is_floating or k.dtype.is_integer]
    return [np.asarray(value, key.dtype.as_numpy_dtype) for key, value in numeric]


def _computed(recorder: Recorder, fetches: Any, results: Any) -> list[Any]:
    """The dense results, less plain reads of variables."""
    try:
        pairs = zip(tf.nest.flatten(fetches), internal("util.nest").flatten_up_to(fetches, results))
    except (TypeError, ValueError):  # A structure that only the session can take apart.
        return []
    return [
        value
        for fetch, value in pairs
        if isinstance(fetch, tf.Tensor) and not find(recorder, fetch)
    ]


@contextlib.contextmanager
def _unfinalized(graph: Any) -> Iterator[None]:
    finalized = graph.finalized
    graph._unsafe_unfinalize()
    try:
        with graph.as_default(), graph.control_dependencies(None), tf.name_scope(PROBE_OP):
            yield
    finally:
        if finalized:
            graph.finalize()
