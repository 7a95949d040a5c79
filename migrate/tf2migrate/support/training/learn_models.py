"""The older estimator's ready-made networks, which read and write TF1's checkpoints."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from tf2migrate.support.training.clipping import clip_all_gradients
from tf2migrate.support.training.estimator import (
    EstimatorSpec,
    ModeKeys,
    RunConfig,
    _training_tape,
    gradients_in_training,
)
from tf2migrate.support.training.learn import LearnEstimator, _array_input
from tf2migrate.support.training.metrics import (
    metric_accuracy,
    metric_auc,
    metric_mean,
    metric_precision,
    metric_recall,
)
from tf2migrate.support.training.optimizers import (
    AdagradOptimizer,
    AdamOptimizer,
    FtrlOptimizer,
    GradientDescentOptimizer,
    MomentumOptimizer,
    RMSPropOptimizer,
    _current,
)
from tf2migrate.support.training.slots import _state_variable
from tf2migrate.support.training.summaries import histogram_summary, scalar_summary
from tf2migrate.support.variables.scopes import _numbered
from tf2migrate.support.variables.store import store


class RealValuedColumn(NamedTuple):
    """A feature that goes into the network as it is, or through `normalizer`."""

    column_name: str
    dimension: int = 1
    default_value: Any = None
    dtype: Any = tf.float32
    normalizer: Any = None

    def read(self, features: Any) -> Any:
        """The feature as a matrix of floats."""
        values = features[self.column_name]
        values = tf.cast(self.normalizer(values) if self.normalizer else values, tf.float32)
        return tf.reshape(values, [-1, math.prod(values.shape[1:])])


def infer_real_valued_columns(x: Any) -> list[RealValuedColumn]:
    """A column for an array, or for each array of a dict."""
    found = _array_input(x, None, None, training=False)().element_spec
    return [
        RealValuedColumn(name, math.prod(spec.shape[1:]), None, spec.dtype)
        for name, spec in (found if isinstance(found, dict) else {"": found}).items()
    ]


def _optimizer_from(given: Any, rate: Any) -> Any:
    """An optimizer of its own for this step, from a name, a function or an optimizer."""
    by_name: dict[str, Callable[[Any], Any]] = {
        "Adagrad": AdagradOptimizer,
        "Adam": AdamOptimizer,
        "Ftrl": FtrlOptimizer,
        "Momentum": lambda rate: MomentumOptimizer(rate, 0.9),
        "RMSProp": RMSPropOptimizer,
        "SGD": GradientDescentOptimizer,
    }
    given = given() if callable(given) else given or "Adagrad"
    return by_name[given](rate) if isinstance(given, str) else copy.copy(given)


class _Network(LearnEstimator):
    """Dense layers over real-valued columns. A subclass has the predictions and the loss."""

    head: str
    width: int

    def __init__(self, model_dir: Any, config: RunConfig | None, **params: Any) -> None:
        super().__init__(self._model_fn, model_dir, config, params)

    def _predictions(self, logits: Any) -> dict[str, Any]:
        return {"scores": logits[:, 0] if self.width == 1 else logits}

    def _losses(self, labels: Any, logits: Any) -> Any:
        return tf.square(logits - tf.cast(tf.reshape(labels, tf.shape(logits)), tf.float32))

    def _measures(self, labels: Any, predictions: dict[str, Any]) -> dict[str, Any]:
        return {}

    def _logits(self, features: Any, training: bool) -> Any:
        features = features if isinstance(features, dict) else {"": features}
        columns = {f"{c.column_name}, dimension={c.dimension},": c for c in self.params["columns"]}
        net = tf.concat([columns[key].read(features) for key in sorted(columns)], 1)
        activation, dropout = self.params["activation_fn"], self.params["dropout"]
        activation = getattr(tf.nn, activation) if isinstance(activation, str) else activation
        sizes = {f"hiddenlayer_{i}": size for i, size in enumerate(self.params["hidden_units"])}
        for name, size in (sizes | {"logits": self.width}).items():
            weights = store.get_variable(f"dnn/{name}/weights", [net.shape[1], size])
            net = net @ weights + store.get_variable(f"dnn/{name}/biases", [size], None, tf.zeros)
            if name in sizes:
                net = activation(net) if activation else net
                net = tf.nn.dropout(net, dropout) if dropout and training else net
            scalar_summary(f"dnn/dnn/{name}_fraction_of_zero_values", tf.math.zero_fraction(net))
            histogram_summary(f"dnn/dnn/{name}_activation", net)
        return net

    def _descend(self, loss: Any) -> None:
        scope = f"dnn/{self.head}"
        rate = _state_variable(f"{scope}/dnn/learning_rate", lambda: tf.constant(0.05))
        optimizer = _optimizer_from(self.params["optimizer"], rate)

        def new_slots(variable: Any) -> dict[str, Any]:
            # TF1 saved these under the variable's name and the cut-off end of their own.
            name = variable.name.partition(":")[0]
            end = f"{scope}/dnn/{name}/part_0/{optimizer.name}"[len(f"{name}/part_0/") :]
            starts = zip(optimizer.slot_starts.items(), _numbered(f"{name}/{end}"), strict=False)
            return {
                key: _state_variable(path, start + tf.zeros_like(variable))
                for (key, start), path in starts
            }

        optimizer.slots, optimizer.new_slots = {}, new_slots
        optimizer.powers = {
            key: _state_variable(
                f"{scope}/train_op/dnn/{key}",
                lambda key=key: _current(optimizer.settings[key.removesuffix("_power")]),
            )
            for key in optimizer.powers
        }
        pairs = gradients_in_training(loss)
        with _training_tape.get().stop_recording():
            clipped = clip_all_gradients(pairs, self.params["gradient_clip_norm"])
            optimizer.apply_gradients(clipped, store.get_global_step())

    def _model_fn(self, features: Any, labels: Any, mode: str) -> EstimatorSpec:
        logits = self._logits(features, mode == ModeKeys.TRAIN)
        predictions = self._predictions(logits)
        if mode == ModeKeys.PREDICT:
            return EstimatorSpec(mode, predictions)
        loss = tf.reduce_mean(self._losses(labels, logits))
        if mode == ModeKeys.TRAIN:
            scalar_summary("loss", loss)
            self._descend(loss)
            return EstimatorSpec(mode, predictions, loss)
        metrics = {"loss": metric_mean(loss), **self._measures(labels, predictions)}
        updated = {name: (value, update()) for name, (value, update) in metrics.items()}
        return EstimatorSpec(mode, predictions, loss, None, updated)

    def _output(self, key: str, x: Any, input_fn: Any, batch_size: Any, as_iterable: bool) -> Any:
        results = super().predict(x, input_fn, batch_size, [key], as_iterable)
        return (row[key] for row in results) if as_iterable else results[key]

    def predict(  # type: ignore[override]
        self,
        x: Any = None,
        input_fn: Any = None,
        batch_size: int | None = None,
        outputs: Any = None,
        as_iterable: bool = True,
    ) -> Any:
        """The classes or scores, unless `outputs` names the predictions that are wanted."""
        if outputs:
            return super().predict(x, input_fn, batch_size, outputs, as_iterable)
        key = "scores" if self.head == "regression_head" else "classes"
        return self._output(key, x, input_fn, batch_size, as_iterable)


class DNNRegressor(_Network):
    """Minimizes the mean squared error."""

    def __init__(
        self,
        hidden_units: Any,
        feature_columns: Any,
        model_dir: Any = None,
        *,
        optimizer: Any = None,
        activation_fn: Any = tf.nn.relu,
        dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        config: RunConfig | None = None,
        label_dimension: int = 1,
    ) -> None:
        self.head, self.width = "regression_head", label_dimension
        layers = {"hidden_units": hidden_units, "activation_fn": activation_fn, "dropout": dropout}
        descent = {"optimizer": optimizer, "gradient_clip_norm": gradient_clip_norm}
        super().__init__(model_dir, config, columns=tuple(feature_columns), **layers, **descent)

    def predict_scores(
        self, x: Any = None, input_fn: Any = None, batch_size: Any = None, as_iterable: bool = True
    ) -> Any:
        """The predicted values."""
        return self._output("scores", x, input_fn, batch_size, as_iterable)


class DNNClassifier(_Network):
    """Minimizes the cross-entropy. Two classes share one logit."""

    def __init__(
        self,
        hidden_units: Any,
        feature_columns: Any,
        model_dir: Any = None,
        n_classes: int = 2,
        *,
        optimizer: Any = None,
        activation_fn: Any = tf.nn.relu,
        dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        config: RunConfig | None = None,
    ) -> None:
        self.head = "binary_logistic_head" if n_classes == 2 else "multi_class_head"
        self.width = 1 if n_classes == 2 else n_classes
        layers = {"hidden_units": hidden_units, "activation_fn": activation_fn, "dropout": dropout}
        descent = {"optimizer": optimizer, "gradient_clip_norm": gradient_clip_norm}
        super().__init__(model_dir, config, columns=tuple(feature_columns), **layers, **descent)

    def _predictions(self, logits: Any) -> dict[str, Any]:
        found = {"logits": logits}
        if self.width == 1:
            found["logistic"] = tf.sigmoid(logits)
            logits = tf.concat([tf.zeros_like(logits), logits], 1)
        return found | {"probabilities": tf.nn.softmax(logits), "classes": tf.argmax(logits, 1)}

    def _losses(self, labels: Any, logits: Any) -> Any:
        labels = tf.reshape(labels, [-1])
        if self.width > 1:
            return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
        return tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(labels, tf.float32), logits[:, 0])

    def _measures(self, labels: Any, predictions: dict[str, Any]) -> dict[str, Any]:
        labels = tf.reshape(labels, [-1])
        accuracy = {"accuracy": metric_accuracy(labels, predictions["classes"])}
        if self.width > 1:
            return accuracy
        chance = predictions["logistic"][:, 0]
        return accuracy | {
            "labels/prediction_mean": metric_mean(chance),
            "labels/actual_label_mean": metric_mean(labels),
            "accuracy/baseline_label_mean": metric_mean(labels),
            "auc": metric_auc(labels, chance),
            "auc_precision_recall": metric_auc(labels, chance, curve="PR"),
            "accuracy/threshold_0.500000_mean": metric_accuracy(labels, chance >= 0.5),
            "precision/positive_threshold_0.500000_mean": metric_precision(labels, chance > 0.5),
            "recall/positive_threshold_0.500000_mean": metric_recall(labels, chance > 0.5),
        }

    def predict_classes(
        self, x: Any = None, input_fn: Any = None, batch_size: Any = None, as_iterable: bool = True
    ) -> Any:
        """The likeliest class of each example."""
        return self._output("classes", x, input_fn, batch_size, as_iterable)

    def predict_proba(
        self, x: Any = None, input_fn: Any = None, batch_size: Any = None, as_iterable: bool = True
    ) -> Any:
        """The probabilities of the classes for each example."""
        return self._output("probabilities", x, input_fn, batch_size, as_iterable)
