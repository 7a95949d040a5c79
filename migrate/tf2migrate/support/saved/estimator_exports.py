"""Exports an Estimator's predictions as a SavedModel."""

import contextvars
import os
from collections.abc import Callable
from time import time as _now
from typing import Any, NamedTuple

import tensorflow as tf

from tf2migrate.support.saved.saved_models import Signature, write_saved_model
from tf2migrate.support.training.estimator import Estimator, ModeKeys, _making_variables
from tf2migrate.support.variables.saver import Saver
from tf2migrate.support.variables.store import VariableStore

_serve_input: contextvars.ContextVar[Any] = contextvars.ContextVar("serve_input")


def serving_input(dtype: Any, shape: Any = None, name: str | None = None) -> Any:
    """What the exported model is given, inside a `serving_input_receiver_fn`."""
    return _serve_input.get()(tf.TensorSpec(shape, dtype, name))


def _keyed(tensors: Any, key: str) -> dict[str, Any]:
    return tensors if isinstance(tensors, dict) else {key: tensors}


class TensorServingInputReceiver:
    """The `features` for the `model_fn`, and the inputs that they are computed from."""

    def __init__(self, features: Any, receiver_tensors: Any) -> None:
        self.features, self.receiver_tensors = features, _keyed(receiver_tensors, "input")


class ServingInputReceiver(TensorServingInputReceiver):
    """One whose `features` are always a dict."""

    def __init__(self, features: Any, receiver_tensors: Any) -> None:
        super().__init__(_keyed(features, "feature"), receiver_tensors)


def raw_serving_input_fn(features: dict[str, Any], default_batch_size: int | None = None) -> Any:
    """A `serving_input_receiver_fn` that takes batches like `features` as they are."""

    def receive() -> ServingInputReceiver:
        given = {}
        for key, like in features.items():
            name = (getattr(like, "name", None) or "Placeholder").partition(":")[0]
            shape = [default_batch_size, *like.shape[1:]] if like.shape.rank is not None else None
            given[key] = serving_input(like.dtype, shape, name)
        return ServingInputReceiver(given, given)

    return receive


def parsing_serving_input_fn(feature_spec: Any, default_batch_size: int | None = None) -> Any:
    """A `serving_input_receiver_fn` that takes serialized `tf.train.Example`s."""

    def receive() -> ServingInputReceiver:
        records = serving_input(tf.string, [default_batch_size], "input_example_tensor")
        features = tf.io.parse_example(records, feature_spec)
        return ServingInputReceiver(features, {"examples": records})

    return receive


class ExportOutput(NamedTuple):
    """The results of one signature."""

    outputs: dict[str, Any]
    method_name: str


def predict_output(outputs: Any) -> ExportOutput:
    """A tensor, or a dict of them."""
    return ExportOutput(_keyed(outputs, "output"), tf.saved_model.PREDICT_METHOD_NAME)


def classification_output(scores: Any = None, classes: Any = None) -> ExportOutput:
    """It is only exported where the one input is a batch of strings."""
    given = {key: x for key, x in {"scores": scores, "classes": classes}.items() if x is not None}
    return ExportOutput(given, tf.saved_model.CLASSIFY_METHOD_NAME)


def regression_output(value: Any) -> ExportOutput:
    """It is only exported where the one input is a batch of strings."""
    return ExportOutput({"outputs": value}, tf.saved_model.REGRESS_METHOD_NAME)


def _serving_inputs(receive: Callable[[], Any]) -> tuple[list[Any], dict[str, int]]:
    """The specs that `receive` asks for, in order, and the place of each key's among them."""
    specs, blanks, places = [], [], {}

    def blank(spec: Any) -> Any:
        specs.append(spec)
        blanks.append(tf.raw_ops.Placeholder(dtype=spec.dtype, shape=spec.shape))
        return blanks[-1]

    def trace() -> None:
        _serve_input.set(blank)
        for key, tensor in receive().receiver_tensors.items():
            places[key] = list(map(id, blanks)).index(id(tensor))

    tf.function(trace, autograph=False).get_concrete_function()
    return specs, places


def _signatures(estimator: Estimator, receive: Callable[[], Any]) -> dict[str, Signature]:
    specs, places = _serving_inputs(receive)
    methods: dict[str, str] = {}
    making_variables = _making_variables()

    def predict(*values: Any) -> Any:
        given = dict(zip(places.values(), values, strict=True))
        in_order = (given[place] for place in range(len(specs)))
        _serve_input.set(lambda _: next(in_order))
        with making_variables:
            spec = estimator._model(receive().features, None, estimator._settings(ModeKeys.PREDICT))
        found = dict(spec.export_outputs or {"serving_default": predict_output(spec.predictions)})
        found.setdefault("serving_default", next(iter(found.values())))
        methods.update((key, output.method_name) for key, output in found.items())
        return {key: output.outputs for key, output in found.items()}

    inputs = {key: specs[place] for key, place in places.items()}
    unnamed = [tf.TensorSpec(spec.shape, spec.dtype) for spec in inputs.values()]
    traced = tf.function(predict, autograph=False).get_concrete_function(*unnamed)
    signatures = {}
    for key, method in methods.items():
        own = inputs
        if method != tf.saved_model.PREDICT_METHOD_NAME:
            own = {"inputs": next(iter(inputs.values()))}
        if own is inputs or [spec.dtype for spec in unnamed] == [tf.string]:
            asked = [spec.name for spec in own.values()]
            names = {k: f"{s.name}:0" for k, s in own.items() if s.name and asked.count(s.name) < 2}
            compute = lambda *values, key=key: traced(*values)[key]  # noqa: E731
            signatures[key] = Signature(compute, own, method, names, {})
    return signatures


def export_estimator(
    estimator: Estimator,
    export_dir_base: Any,
    serving_input_receiver_fn: Callable[[], Any],
    checkpoint_path: str | None = None,
) -> bytes:
    """Write a SavedModel into a new folder that is named for the time, and return its path."""
    if not (checkpoint := checkpoint_path or estimator.latest_checkpoint()):
        raise ValueError(f"Couldn't find trained model at {estimator.model_dir}.")
    base, stamp = os.fsdecode(export_dir_base), int(_now())
    while tf.io.gfile.exists(folder := os.path.join(base, str(stamp))):
        stamp += 1
    with VariableStore().as_default():
        signatures = _signatures(estimator, serving_input_receiver_fn)
        Saver().restore(checkpoint)
        write_saved_model(unfinished := os.path.join(base, f"temp-{stamp}"), signatures)
    tf.io.gfile.rename(unfinished, folder)  # A server may be watching for new folders.
    return os.fsencode(folder)
