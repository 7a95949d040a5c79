"""Records gradients where they are computed and again where an optimizer applies them."""

from __future__ import annotations

import functools
import sys
import types
from typing import Any, Callable

import numpy as np
import tensorflow as tf

from .digest import digest, digest_rows
from .internals import IS_TF1, call_python, hook, internal, on_import, tapes, unconverted
from .recorder import Recorder, Watched, in_eager_code
from .sites import Site
from .variables import find

_STEERABLE = 0.1
_NEGLIGIBLE = 1e-4  # Of the largest gradient that the run has.
# The method of each optimizer family that sees the gradients last, where there is one.
_OPTIMIZERS = (
    ("tensorflow.python.training.optimizer", "Optimizer", "apply_gradients"),
    ("tensorflow.python.keras.optimizer_v2.optimizer_v2", "OptimizerV2", "apply_gradients"),
    ("tf_keras.src.optimizers.legacy.optimizer_v2", "OptimizerV2", "apply_gradients"),
    ("tf_keras.src.optimizers.optimizer", "Optimizer", "_internal_apply_gradients"),
    ("keras.src.optimizers.base_optimizer", "BaseOptimizer", "_backend_apply_gradients"),
)


def install(recorder: Recorder) -> None:
    hooked: set[str] = set()
    vectorized: list[None] = []  # There, a gradient stands for many, and cannot be tapped.

    def hook_optimizers() -> None:
        """Called again at each gradient, as the program may import a Keras of its own."""
        for module, owner, method in _OPTIMIZERS:
            optimizer = getattr(sys.modules.get(module), owner, None)
            if module not in hooked and hasattr(optimizer, method):
                hooked.add(module)
                replacement = _apply_lists if method.startswith("_backend") else _apply_pairs
                hook(optimizer, method)(functools.partial(replacement, recorder))

    def require_keras_optimizer(keras: Any) -> None:
        if int(keras.__version__.partition(".")[0]) < 3:
            return
        module, owner, method = _OPTIMIZERS[-1]
        if not hasattr(getattr(sys.modules.get(module), owner, None), method):
            recorder.missing_hooks.append(f"{module}.{owner}.{method}")

    def computed(target: Any, weights: Any, sources: Any, slopes: Any) -> Any:
        hook_optimizers()
        if vectorized:
            return slopes
        return _record_computed(recorder, target if weights is None else None, sources, slopes)

    @hook(internal("ops.gradients_util"), "_GradientsHelper")
    def symbolic(original: Any, ys: Any, xs: Any, grad_ys: Any = None, *a: Any, **k: Any) -> Any:
        slopes = original(ys, xs, grad_ys, *a, **k)
        if k.get("src_graph") is not None:  # TensorFlow is differentiating a function.
            return slopes
        return computed(ys, grad_ys, xs, slopes)

    @hook(tf.GradientTape, "gradient")
    def taped(original: Any, tape: Any, target: Any, sources: Any, *a: Any, **k: Any) -> Any:
        slopes = original(tape, target, sources, *a, **k)
        return computed(target, a[0] if a else k.get("output_gradients"), sources, slopes)

    def unrecorded(original: Any, *args: Any, **kwargs: Any) -> Any:
        vectorized.append(None)
        try:
            return original(*args, **kwargs)
        finally:
            vectorized.pop()

    hook(tf.GradientTape, "jacobian")(unrecorded)
    hook(tf.GradientTape, "batch_jacobian")(unrecorded)
    hook(internal("ops.parallel_for.control_flow_ops"), "_pfor_impl")(unrecorded)
    hook_optimizers()
    on_import("keras", require_keras_optimizer)


def watch_user_optimizer(recorder: Recorder, method: Callable[..., Any]) -> Any:
    """Decorates each `apply_gradients` method in the program's own classes."""

    @functools.wraps(method)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        call = method
        if not IS_TF1 and tf.inside_function():  # Convert it if its caller would have.
            autograph = tf.__internal__.autograph
            call = autograph.tf_convert(method, autograph.control_status_ctx(), False)
        return _apply_pairs(recorder, call, *args, **kwargs)

    return unconverted(wrapper)


def _record_computed(recorder: Recorder, target: Any, sources: Any, slopes: Any) -> Any:
    flat = tf.nest.flatten(slopes)
    variables = [find(recorder, source) for source in tf.nest.flatten(sources)]
    if len(flat) != len(variables) or not any(variables):
        return slopes
    recorder.expect_gradients()
    if in_eager_code(recorder) and any(w and w.last is None for w in variables):
        recorder.close_event()  # Variables made under the tape need their first value.
    site = recorder.sources.here()
    in_session = _builds_session_graph()
    if target is not None and not in_session:
        with tapes.stop_recording():
            total = _total(target)
        _observe(lambda value: recorder.observe("loss", digest(value), site=site), [total])
    for index, watched in enumerate(variables):
        if watched and flat[index] is not None:
            flat[index], op = _tap(recorder, "computed", watched, flat[index], site)
            if in_session:
                recorder.losses[op] = (target, site)
        elif watched and not in_session:
            _observe(_absence(recorder, watched, site), [])
    return tf.nest.pack_sequence_as(slopes, flat) if in_session else slopes


def _absence(recorder: Recorder, watched: Watched, site: Site) -> Callable[[], None]:
    return lambda: recorder.observe("absent", np.zeros(0), variable=watched.index, site=site)


def _apply_pairs(recorder: Recorder, original: Any, *args: Any, **kwargs: Any) -> Any:
    """Call a method whose first argument should be (gradient, variable) pairs."""
    given = args[1] if len(args) > 1 else kwargs.get("grads_and_vars")
    if not isinstance(given, (list, tuple, zip, map, filter, types.GeneratorType)):
        return original(*args, **kwargs)
    pairs = given if isinstance(given, (list, tuple)) else list(given)

    def call(items: Any) -> Any:
        if len(args) > 1:
            return original(args[0], items, *args[2:], **kwargs)
        return original(*args, **{**kwargs, "grads_and_vars": items})

    if not all(isinstance(p, (list, tuple)) and len(p) == 2 for p in pairs):
        return call(pairs)
    if not any(find(recorder, variable) for _, variable in pairs):
        return call(pairs)
    for name in ("_lr", "_learning_rate"):
        rate = find(recorder, getattr(args[0], "__dict__", {}).get(name))
        if rate and rate.role == "model":
            rate.role = "rate"
    return _apply(recorder, pairs, call)


def _apply_lists(recorder: Recorder, original: Any, optimizer: Any, slopes: Any, of: Any) -> Any:
    return _apply(recorder, list(zip(slopes, of)), lambda _: original(optimizer, slopes, of))


def _apply(recorder: Recorder, pairs: Any, call: Callable[[Any], Any]) -> Any:
    recorder.expect_gradients()
    variables = [find(recorder, variable) for _, variable in pairs]
    if in_eager_code(recorder) and not recorder.applying and any(w and w.dirty for w in variables):
        recorder.close_event()
    site = recorder.sources.here()
    train_op = {"site": site, "runs": 0}
    tapped = []
    for (slope, variable), watched in zip(pairs, variables):
        if watched and slope is not None:
            slope, _ = _tap(recorder, "applied", watched, slope, site, train_op)
            watched.dirty = watched.dirty or bool(tf.executing_eagerly())
        tapped.append((slope, variable))
    if _builds_session_graph():
        recorder.train_ops.append(train_op)
        pairs = tapped
    recorder.applying += 1
    try:
        return call(pairs)
    finally:
        recorder.applying -= 1


def _tap(
    recorder: Recorder, kind: str, watched: Watched, slope: Any, site: Site, train_op: Any = None
) -> tuple[Any, Any]:
    """Record `slope` whenever it is computed. Returns what to use in its place, and the op."""
    sparse = isinstance(slope, tf.IndexedSlices)

    def record(values: Any, indices: Any = None) -> None:
        if sparse:
            array = digest_rows(values, indices, watched.shape or [int(np.max(indices)) + 1])
        else:
            array = digest(values)
        recorder.observe(kind, array, variable=watched.index, site=site, sparse=sparse)
        if recorder.job["whole_gradients"].get(str(watched.index)) == kind and not sparse:
            recorder.observe("whole", np.array(values).ravel(), variable=watched.index)
        if train_op:
            train_op["runs"] += 1

    op = _observe(record, [slope.values, slope.indices] if sparse else [slope])
    if not _builds_session_graph():
        return slope, op
    # A session runs only what its fetches need, so the gradient must need the tap.
    with tf.control_dependencies([op]):
        values = tf.identity(slope.values if sparse else slope)
    if sparse:
        return tf.IndexedSlices(values, slope.indices, slope.dense_shape), op
    if kind == "applied" and watched.index in recorder.steering:
        values = _steered(values, recorder.steering[watched.index], recorder.largest_steered)
    return values, op


def _steered(slope: Any, theirs: list[Any], largest: float) -> Any:
    """Swap in the port's next gradient if it is close, so that no drift builds up."""

    def choose(own: Any) -> Any:
        other = theirs.pop(0).reshape(own.shape).astype(own.dtype) if theirs else own
        near = _STEERABLE * np.abs(own).max() + _NEGLIGIBLE * largest
        return other if np.abs(other - own).max() <= near else own

    (chosen,) = call_python(choose, [slope], [slope.dtype])
    chosen.set_shape(slope.shape)
    return chosen


def _observe(record: Callable[..., None], tensors: list[Any]) -> Any:
    if tf.executing_eagerly():
        with tapes.stop_recording():
            return record(*(tf.convert_to_tensor(tensor)._numpy() for tensor in tensors))
    graph = tf.compat.v1.get_default_graph()
    while graph.building_function:
        graph._tf2migrate_trains = True
        graph = graph.outer_graph
    return call_python(record, tensors, [])


def _total(target: Any) -> Any:
    parts = [part for part in tf.nest.flatten(target) if part is not None]
    return tf.add_n([tf.reduce_sum(tf.cast(part, tf.float64)) for part in parts])


def _builds_session_graph() -> bool:
    return not tf.executing_eagerly() and not tf.compat.v1.get_default_graph().building_function
