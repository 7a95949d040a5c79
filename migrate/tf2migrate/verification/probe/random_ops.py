"""Replaces the generated random ops, in which every higher API ends, with aligned draws."""

from __future__ import annotations

import inspect
import itertools
from typing import Any, Callable, Dict

import numpy as np
import tensorflow as tf

from .internals import IS_TF1, call_python, has_effect, hook, internal, tapes
from .recorder import Recorder
from .sites import frames, is_support

Arguments = Dict[str, Any]
Draw = Callable[[str, Any], Any]  # From a kind and a shape to float32 values.


def install(recorder: Recorder) -> None:
    for module_name, replacements in _REPLACEMENTS.items():
        if IS_TF1 and module_name.endswith("_v2"):
            continue
        module = internal("ops." + module_name)
        for name, compute in replacements.items():
            _replace(recorder, module, name, compute)
    _keep_loops_in_order()


def _replace(recorder: Recorder, module: Any, name: str, compute: Callable[..., Any]) -> None:
    signature = inspect.signature(getattr(module, name))

    @hook(module, name)
    def aligned(original: Any, *args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given = dict(bound.arguments)
        return compute(lambda kind, shape: _draw(recorder, kind, shape, given), given)


def _draw(recorder: Recorder, kind: str, shape: Any, given: Arguments) -> Any:
    draws = recorder.draws
    source = draws.new_source(kind, recorder.sources.here(), recorder.creating > 0)
    if (source.initial or tf.executing_eagerly()) and _estimator_will_restore():
        source.live = False
    eager_setting = "training" if tapes.could_possibly_record() else "eager"

    def values(dimensions: Any, rate: Any, *state: Any) -> Any:
        size = int(np.prod(dimensions))
        if source.live is None:
            in_function = source.op is not None and source.op.graph.building_function
            source.live = not in_function or has_effect(source.op)
        if not source.live or not size or not np.any(rate):
            return np.full(dimensions, 0.5, np.float32)  # No result depends on these.
        if source.pipeline:
            setting = "pipeline"
        elif source.initial or (source.op is not None and not recorder.running):
            setting = "setup"
        elif source.op is None:
            setting = eager_setting
        else:
            setting = "training" if recorder.training_call else "other"
        fingerprint = b"".join(np.asarray(part).tobytes() for part in state)
        return draws.take(source, size, fingerprint, setting).reshape(dimensions)

    with tapes.stop_recording():
        dimensions = tf.convert_to_tensor(shape, dtype_hint=tf.int32)
        inputs = [dimensions, _dropout_rate(), *_generator_state(given)]
        if tf.executing_eagerly():
            return tf.convert_to_tensor(values(*(np.asarray(item) for item in inputs)))
        (result,) = call_python(values, inputs, [tf.float32])
        result.set_shape(internal("framework.tensor_util").constant_value_as_shape(dimensions))
    source.op, source.size = result.op, result.shape.num_elements()
    source.pipeline = "dataset" if _in_dataset(result.graph) else None
    loop = _loop_of(result.op)
    if loop is not None:
        source.loop = draws.loops.setdefault(loop, source.index)
    draws.sources[result.op] = source
    return result


def _estimator_will_restore() -> bool:
    """TF1's Estimator drew no initial values when it had a checkpoint. The support file's does."""
    for frame in frames():
        code = frame.f_code
        if code.co_name == "_step" and is_support(code.co_filename):
            estimator = frame.f_locals.get("self")
            return bool(getattr(estimator, "latest_checkpoint", bool)())
    return False


def _generator_state(given: Arguments) -> list[Any]:
    """Tensors that are equal for two draws only if the real draws would have been."""
    if "key" in given:
        return [given["key"], given["counter"]]
    if "seed2" not in given:
        return [given["seed"]]
    real_uniform = internal("ops.gen_random_ops").random_uniform.__wrapped__
    return [real_uniform([2], tf.float64, seed=given["seed"], seed2=given["seed2"])]


def _dropout_rate() -> Any:
    """The rate of the dropout that is drawing, else 1. TF2 skips the draw at a constant 0."""
    for frame in itertools.islice(frames(), 24):
        code = frame.f_code
        if code.co_name in ("dropout_v2", "_dropout") and code.co_filename.endswith("nn_ops.py"):
            return tf.cast(frame.f_locals["rate"], tf.float32)
    return 1.0


def _in_dataset(graph: Any) -> bool:
    return bool(graph.building_function) and graph.name.startswith("Dataset_")


def _loop_of(op: Any) -> Any:
    context = op._get_control_flow_context()
    loop = context.GetWhileContext() if context else None
    return op.graph if loop is None and "while_body" in getattr(op.graph, "name", "") else loop


def _floats(kind: str) -> Callable[[Draw, Arguments], Any]:
    return lambda draw, given: tf.cast(draw(kind, given["shape"]), given["dtype"] or tf.float32)


def _integers(draw: Draw, given: Arguments) -> Any:
    low = tf.convert_to_tensor(given["minval"])
    span = tf.cast(given["maxval"], tf.float64) - tf.cast(low, tf.float64)
    return low + tf.cast(tf.cast(draw("integer", given["shape"]), tf.float64) * span, low.dtype)


def _shuffle(draw: Draw, given: Arguments) -> Any:
    value = tf.convert_to_tensor(given["value"])
    shuffled = tf.gather(value, tf.argsort(draw("shuffle", tf.shape(value)[:1])))
    shuffled.set_shape(value.shape)
    return shuffled


def _pick(weights: Any, uniform: Any) -> Any:
    """For each row of `weights`, the classes at the quantiles in that row of `uniform`."""
    bounds = tf.cumsum(weights, axis=1)
    targets = tf.cast(uniform, tf.float64) * bounds[:, -1:]
    return tf.searchsorted(bounds, targets, side="right", out_type=tf.int64)


def _multinomial(draw: Draw, given: Arguments) -> Any:
    logits = tf.stop_gradient(tf.cast(given["logits"], tf.float64))
    uniform = draw("categorical", [tf.shape(logits)[0], given["num_samples"]])
    picks = tf.cast(_pick(tf.nn.softmax(logits), uniform), given["output_dtype"] or tf.int64)
    picks.set_shape([logits.shape[0], tf.get_static_value(given["num_samples"])])
    return picks


def _candidates(weigh: Callable[[Any, Arguments], Any]) -> Callable[[Draw, Arguments], Any]:
    def sample(draw: Draw, given: Arguments) -> Any:
        count, classes = given["num_sampled"], given["range_max"]
        weights = weigh(np.arange(classes, dtype=np.float64), given)
        chances = tf.constant(weights / weights.sum())
        if given["unique"]:  # The classes with the earliest exponential arrival times.
            uniform = tf.cast(draw("candidate", [classes]), tf.float64)
            earliness = tf.math.log1p(-uniform) / (chances + 1e-300)
            picks = tf.cast(tf.math.top_k(earliness, count).indices, tf.int64)
            expected = 1 - (1 - chances) ** count
        else:
            picks = _pick(chances[None], draw("candidate", [1, count]))[0]
            expected = chances * count
        expected = tf.cast(expected, tf.float32)
        return picks, tf.gather(expected, given["true_classes"]), tf.gather(expected, picks)

    return sample


def _even(classes: Any, given: Arguments) -> Any:
    return np.ones_like(classes)


def _log_uniform(classes: Any, given: Arguments) -> Any:
    return np.log((classes + 2) / (classes + 1))


def _unigrams(classes: Any, given: Arguments) -> Any:
    counts = given["unigrams"]
    if given["vocab_file"]:
        with open(given["vocab_file"], "rb") as file:
            counts = [float(line.rsplit(b",", 1)[-1]) for line in file if line.strip()]
    weights = np.asarray(counts, np.float64) ** given["distortion"]
    return np.concatenate([np.zeros(given["num_reserved_ids"]), weights])


def _keep_loops_in_order() -> None:
    """TF1 overlaps the turns of a loop, so that a later turn may take an earlier one's draw."""

    @hook(internal("ops.control_flow_ops").WhileContext, "__init__")
    def construct(original: Any, loop: Any, *args: Any, **kwargs: Any) -> None:
        original(loop, *args, **kwargs)
        loop._parallel_iterations = 1


_REPLACEMENTS: dict[str, dict[str, Callable[[Draw, Arguments], Any]]] = {
    "gen_random_ops": {
        "random_uniform": _floats("uniform"),
        "random_standard_normal": _floats("normal"),
        "truncated_normal": _floats("truncated normal"),
        "random_uniform_int": _integers,
        "random_shuffle": _shuffle,
        "multinomial": _multinomial,
    },
    "gen_stateless_random_ops": {
        "stateless_random_uniform": _floats("uniform"),
        "stateless_random_normal": _floats("normal"),
        "stateless_truncated_normal": _floats("truncated normal"),
        "stateless_random_uniform_int": _integers,
        "stateless_multinomial": _multinomial,
    },
    "gen_stateless_random_ops_v2": {
        "stateless_random_uniform_v2": _floats("uniform"),
        "stateless_random_normal_v2": _floats("normal"),
        "stateless_truncated_normal_v2": _floats("truncated normal"),
        "stateless_random_uniform_int_v2": _integers,
        "stateless_shuffle": _shuffle,
    },
    "gen_candidate_sampling_ops": {
        "uniform_candidate_sampler": _candidates(_even),
        "learned_unigram_candidate_sampler": _candidates(_even),
        "log_uniform_candidate_sampler": _candidates(_log_uniform),
        "fixed_unigram_candidate_sampler": _candidates(_unigrams),
    },
}
