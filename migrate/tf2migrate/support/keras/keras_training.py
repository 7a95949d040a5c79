"""`Model.compile` as it was in Keras 2."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf2migrate.support.keras.keras_batches import _old_batch, batches_of
from tf2migrate.support.keras.keras_old_layers import (
    _set_trainable_flags,
    _SummedOverBatch,
    _trainable_flags,
)
from tf2migrate.support.keras.keras_optimizers import apply_step, optimizer_for_another_model
from tf2migrate.support.keras.keras_symbolic import _in_input_order, _reads_model_tensors

_OLD_LOSS_NAMES = {
    "cosine": "cosine_similarity",
    "cosine_proximity": "cosine_similarity",
    "huber_loss": "huber",
    "kld": "kl_divergence",
    "kullback_leibler_divergence": "kl_divergence",
    "logcosh": "log_cosh",
    "mae": "mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "mse": "mean_squared_error",
    "msle": "mean_squared_logarithmic_error",
}


def _score_function(given: Any, release: str) -> Any:
    """The function that a loss or metric stands for."""
    if not isinstance(given, str):
        return given
    name = _OLD_LOSS_NAMES.get(given.lower(), given)
    if release == "2.2" and name in ("hinge", "squared_hinge"):  # It left labels of 0 as they were.
        power = 1 if name == "hinge" else 2
        return lambda wanted, got: tf.reduce_mean(tf.nn.relu(1 - wanted * got) ** power, -1)
    found = getattr(keras.losses, name, None) or getattr(keras.metrics, name)
    return found() if isinstance(found, type) else found


def _name_of(given: Any) -> str:
    return str(getattr(given, "name", None) or getattr(given, "__name__", given))


def _named_metric(given: Any, loss: Any, width: Any, release: str) -> tuple[str, Any]:
    """A metric's key and function. The loss decides which accuracy is meant."""
    name, keeps_name = _name_of(given), release in ("2.3", "tf2")
    if given not in ("accuracy", "acc", "crossentropy", "ce"):
        function = _score_function(given, release)
        is_short = name.lower() in ("mse", "mae", "mape", "msle")
        return function.__name__ if is_short and not keeps_name else name, function
    is_binary = width == 1 or (_name_of(loss) == "binary_crossentropy" and release != "tf2")
    kind = "sparse_categorical" if _name_of(loss).startswith("sparse_cat") else "categorical"
    short, long = ("acc", "accuracy") if name.startswith("acc") else ("ce", "crossentropy")
    function = getattr(keras.metrics, f"{'binary' if is_binary else kind}_{long}")
    return name if keeps_name else short, function


def _per_output(given: Any, names: list[str], default: Any = None) -> list[Any]:
    if isinstance(given, dict):
        return [given.get(name, default) for name in names]
    if isinstance(given, list | tuple):
        return list(given)
    return [default if given is None else given] * len(names)


def _mean_score(scores: Any, weights: Any, mask: Any, release: str) -> Any:
    """Keras 2.2 averaged over what has a weight, and later releases over everything."""
    for factor in (factor for factor in (mask, weights) if factor is not None):
        factor = tf.cast(factor, scores.dtype)
        if len(factor.shape) > len(scores.shape) > 0:
            factor = tf.squeeze(factor, -1)
        scores = tf.reduce_mean(scores, list(range(len(factor.shape), len(scores.shape)))) * factor
        if release == "2.2":
            scores /= tf.reduce_mean(tf.cast(factor != 0, scores.dtype))
    return tf.reduce_mean(scores)


class _Objective:
    """Computes the loss of a batch, and keeps the running means under Keras 2's names."""

    def __init__(self, model: Any, release: str, **settings: Any) -> None:
        self.model, self.release, self.settings = model, release, settings
        self.means: dict[str, Any] = {"loss": keras.metrics.Mean(name="loss")}
        self.names: list[str] = []
        self.targeted: list[int] = []  # The outputs that have a loss.
        self.extended: Any = None
        self.scored: dict[tuple[int, Any], Any] = {}
        if outputs := getattr(model, "outputs", None):
            self._prepare(outputs)

    def _track(self, name: str, metric: Any = None) -> str:
        numbered = (f"{name}_{number}" for number in range(1, len(self.means) + 1))
        name = next(each for each in (name, *numbered) if each not in self.means)
        with tf.init_scope():
            self.means[name] = keras.metrics.Mean(name=name) if metric is None else metric
        return name

    def _prepare(self, outputs: list[Any]) -> None:
        numbered = [f"output_{number + 1}" for number in range(len(outputs))]
        self.names = list(getattr(self.model, "output_names", numbered))
        given = _per_output(self.settings["loss"], self.names)
        self.losses = [_score_function(loss, self.release) for loss in given]
        self.factors = _per_output(self.settings["loss_weights"], self.names, 1.0)
        self.targeted = [index for index, loss in enumerate(given) if loss is not None]
        several = len(outputs) > 1
        self.loss_keys = {i: self._track(f"{self.names[i]}_loss") for i in self.targeted if several}
        self.metrics = []
        for index in self.targeted:
            for prefix in ("", "weighted_"):
                listed = self.settings[f"{prefix}metrics"] or []
                if isinstance(listed, dict):
                    listed = listed.get(self.names[index], [])
                elif any(isinstance(each, list) for each in listed):
                    listed = listed[index]
                for each in keras.tree.flatten(listed):
                    width = outputs[index].shape[-1]
                    name, function = _named_metric(each, given[index], width, self.release)
                    own = function if isinstance(function, keras.Metric) else None
                    if own is not None and several:
                        own = function = own.from_config(own.get_config())
                    key = self._track(f"{self.names[index]}_" * several + prefix + name, own)
                    self.metrics.append((index, key, function, bool(prefix)))
        self._extend(outputs)

    def _extend(self, outputs: list[Any]) -> None:
        """Functions that read other tensors of the model become layers, with targets as inputs."""
        functions = [*enumerate(self.losses), *((row[0], row[2]) for row in self.metrics)]
        if chosen := [pair for pair in functions if _reads_model_tensors(pair[1])]:
            targets = [keras.Input(batch_shape=[None] * len(outputs[i].shape)) for i, _ in chosen]
            self.scored = {
                (index, function): function(target, outputs[index])
                for (index, function), target in zip(chosen, targets, strict=True)
            }
            added = vars(self.model).get("added_losses", [])
            results = [*outputs, *self.scored.values(), *added]
            self.extended = keras.Model([*self.model.inputs, *targets], results)

    def _targets(self, given: Any) -> dict[int, Any]:
        if isinstance(given, dict):
            return {index: given.get(name) for index, name in enumerate(self.names)}
        return dict(zip(self.targeted, keras.tree.flatten(given), strict=False))

    def alike(self, y: Any, weights: Any) -> tuple[Any, Any]:
        """Keras 3 wants the weights in the structure of the targets, and one for each."""
        if len(self.targeted) < 2:
            return keras.tree.flatten(y)[0], keras.tree.flatten(weights)[0]
        targets, given = self._targets(y), self._targets(weights)
        ones = np.ones(len(targets[self.targeted[0]]))
        filled = (ones if given.get(index) is None else given[index] for index in self.targeted)
        return tuple(targets[index] for index in self.targeted), tuple(filled)

    def __call__(self, data: Any, training: bool) -> tuple[Any, dict[str, Any]]:
        x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        y = keras.tree.map_structure(
            lambda t: t[:, None] if t is not None and t.ndim == 1 else t, y
        )
        if self.extended:
            fed = [self._targets(y)[index] for index, _ in self.scored]
            results = self.extended([*_in_input_order(self.model, x), *fed], training=training)
            outputs, rest = results[: len(self.names)], results[len(self.names) :]
            scored = dict(zip(self.scored, rest, strict=False))
            penalties = [*rest[len(scored) :], *self.extended.losses]
        else:
            outputs = keras.tree.flatten(self.model(x, training=training))
            scored, penalties = {}, self.model.losses
        if not self.names:
            self._prepare(outputs)
        targets, weights = self._targets(y), self._targets(sample_weight)
        size, logs = tf.shape(keras.tree.flatten(x)[0])[0], {}
        masks = [getattr(output, "_keras_mask", None) for output in outputs]
        if self.release == "2.2":  # Its cross-entropy clipped probabilities, and knew no logits.
            outputs = [tf.identity(output) for output in outputs]

        def score(index: int, function: Any) -> Any:
            if (index, function) in scored:
                return scored[index, function]
            wanted, got = tf.cast(targets[index], outputs[index].dtype), outputs[index]
            if wanted.shape[-1] is None and wanted.ndim == got.ndim:
                is_sparse = _name_of(self.losses[index]).startswith("sparse_cat")
                wanted = tf.ensure_shape(wanted, [*wanted.shape[:-1], 1 if is_sparse else None])
            values = (function.call if isinstance(function, keras.Loss) else function)(wanted, got)
            return tf.cast(values, got.dtype)

        def log(key: str, value: Any, weight: Any, is_running: bool) -> None:
            self.means[key].update_state(value, sample_weight=weight)
            logs[key] = self.means[key].result() if is_running else value

        total, is_2_2 = tf.zeros((), keras.backend.floatx()), self.release == "2.2"
        for index in self.targeted:
            scores = score(index, self.losses[index])
            loss = _mean_score(scores, weights.get(index), masks[index], self.release)
            if getattr(self.losses[index], "reduction", None) == "sum":
                loss *= tf.cast(tf.size(scores), loss.dtype)
            total += self.factors[index] * tf.cast(loss, total.dtype)
            if key := self.loss_keys.get(index):
                log(key, loss, size if is_2_2 or self.release == "tf2" else None, not is_2_2)
        total += sum(tf.cast(penalty, total.dtype) for penalty in penalties)
        log("loss", tf.reduce_mean(total), size, self.release == "tf2")
        for index, key, function, is_weighted in self.metrics:
            weight, mask = weights.get(index) if is_weighted else None, masks[index]
            if function is self.means[key]:
                function.update_state(targets[index], outputs[index], sample_weight=weight)
                logs[key] = function.result()
            elif is_2_2:
                log(key, _mean_score(score(index, function), weight, mask, "2.2"), size, False)
            else:
                log(key, score(index, function), mask if weight is None else weight, True)
        return total, {key: logs[key] for key in self.means}


class _Keras2Training:
    """What `compile_model` puts before a model's own class."""

    objective: Any
    optimizer: Any

    @property
    def metrics(self) -> list[Any]:
        return list(self.objective.means.values())

    @property
    def metrics_names(self) -> list[str]:
        return list(self.objective.means)

    def get_metrics_result(self) -> dict[str, Any]:
        return {name: mean.result() for name, mean in self.objective.means.items()}

    def get_compile_config(self) -> dict[str, Any]:
        return {}  # `save_model` stores what `compile_model` was given.

    def _flatten_metrics_in_order(self, logs: dict[str, Any]) -> Any:
        values = [logs[name] for name in self.objective.means]
        return values if len(values) > 1 else values[0]

    def train_step(self, data: Any) -> Any:
        compiled, present = self.objective.settings["flags"], _trainable_flags(self)
        is_standalone = not self.objective.release.startswith("tf")
        try:
            _set_trainable_flags(compiled)
            weights = list(self.objective.model.trainable_weights)
            _set_trainable_flags(present)
            # Standalone Keras chose the weights at `compile`, and the averages at the first step.
            _set_trainable_flags(_trainable_flags(self, True) if is_standalone else compiled)
            was_built = self.objective.model.built
            with tf.GradientTape() as tape:
                tape.watch([weight.value for weight in weights])
                loss, logs = self.objective(data, training=True)
            weights = weights if was_built else self.objective.model.trainable_weights
        finally:
            _set_trainable_flags(present)
        apply_step(self.optimizer, tape.gradient(loss, weights), weights)
        return logs

    def test_step(self, data: Any) -> Any:
        return self.objective(data, training=False)[1]

    def _run(self, method: str, x: Any, y: Any, *args: Any, **options: Any) -> Any:
        for name in ("steps", "steps_per_epoch", "validation_steps"):
            if options.get(name):
                options[name] = math.ceil(options[name])
        x, y, weights = (*_old_batch((x, y, options.get("sample_weight")), self), None, None)[:3]
        if weights is not None:
            y, options["sample_weight"] = self.objective.alike(y, weights)
        if isinstance(held_out := options.get("validation_data"), list | tuple):
            options["validation_data"] = _old_batch(held_out, self)
        elif held_out is not None:
            options["validation_data"] = batches_of(
                held_out, self, steps=options.get("validation_steps")
            )
        if not isinstance(options.get("class_weight", {}), dict):  # Anything else was ignored.
            del options["class_weight"]
        if method.endswith("batch"):
            self.objective.model.reset_metrics()
            x, y = keras.tree.map_structure(_batch_array, (x, y))
        is_cached = options.get("_use_cached_eval_dataset")
        steps = options.get("steps_per_epoch", options.get("steps"))
        x = x if is_cached else batches_of(x, self, steps=steps)
        return getattr(super(), method)(x, y, *args, **options)

    def fit(self, x: Any = None, y: Any = None, *args: Any, **options: Any) -> Any:
        return self._run("fit", x, y, *args, **options)

    def evaluate(self, x: Any = None, y: Any = None, *args: Any, **options: Any) -> Any:
        return self._run("evaluate", x, y, *args, **options)

    def train_on_batch(self, x: Any, y: Any = None, *args: Any, **options: Any) -> Any:
        return self._run("train_on_batch", x, y, *args, **options)

    def test_on_batch(self, x: Any, y: Any = None, *args: Any, **options: Any) -> Any:
        return self._run("test_on_batch", x, y, *args, **options)


def _batch_array(part: Any) -> Any:
    return part.to_numpy() if hasattr(part, "to_numpy") else part


def _with_keras2_training(kind: type) -> type:
    """It keeps the class's name and module, so that a saved model is plain Keras."""
    return type(kind.__name__, (_Keras2Training, kind), {"__module__": kind.__module__})


def compile_model(
    model: Any,
    optimizer: Any,
    loss: Any = None,
    metrics: Any = None,
    loss_weights: Any = None,
    weighted_metrics: Any = None,
    release: str = "2.2",
) -> None:
    """`model.compile`, as in the named release of Keras: "2.2", "2.3", "tf1" or "tf2".

    The model trains the weights that are trainable now, whatever is frozen later. Losses and
    metrics keep their old names, order and weighting, and models can share an optimizer.
    """
    if not isinstance(model, _Keras2Training):
        model.__class__ = _with_keras2_training(type(model))
    flags = _trainable_flags(model, True)
    for layer, _ in () if release.startswith("tf") else flags:
        penalty = layer.activity_regularizer
        if penalty and not isinstance(penalty, _SummedOverBatch):
            layer.activity_regularizer = _SummedOverBatch(penalty)
    given = {"loss": loss, "loss_weights": loss_weights, "weighted_metrics": weighted_metrics}
    model.objective = _Objective(model, release, metrics=metrics, flags=flags, **given)
    optimizer = keras.optimizers.get(optimizer) if isinstance(optimizer, str) else optimizer
    model.compile(optimizer=None, jit_compile=False)
    model.optimizer, model.loss = optimizer_for_another_model(optimizer), loss
