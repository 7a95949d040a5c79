"""Running metrics. Each returns its value so far and a function that adds this batch."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import _WithMemory
from tf2migrate.support.training.losses import _without_last_axis
from tf2migrate.support.variables.store import store


def _running(amounts: dict[str, Any], result: Callable[..., Any]) -> tuple[Any, Callable[[], Any]]:
    """Keep a local total of each amount. Give `result(*totals)`, and the update."""
    keys = ["local_variables", "metric_variables"]
    totals = [
        store.variable(lambda a=a: tf.zeros(a.shape, a.dtype), False, keys, name=name)
        for name, a in amounts.items()
    ]

    def update() -> Any:
        for total, amount in zip(totals, amounts.values(), strict=True):
            total.assign_add(amount)
        return result(*totals)

    return result(*totals), update


def _paired(labels: Any, predictions: Any) -> tuple[Any, Any]:
    """Labels and predictions of one shape: either may have an extra last axis of size 1."""
    labels, predictions = tf.convert_to_tensor(labels), tf.convert_to_tensor(predictions)
    if labels.shape.rank is None or predictions.shape.rank is None:
        return tf.reshape(labels, tf.shape(predictions)), predictions
    labels = _without_last_axis(labels, predictions.shape.rank)
    predictions = _without_last_axis(predictions, labels.shape.rank)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def _weight_of_each(values: Any, weights: Any) -> Any:
    """One weight for each of `values`."""
    if weights is None:
        return tf.ones_like(values, tf.float32)
    weights = tf.cast(weights, tf.float32)
    # Weights may have one axis too many or too few, at the end.
    shape = tf.concat([tf.shape(weights), tf.ones([tf.rank(values)], tf.int32)], 0)
    return tf.broadcast_to(tf.reshape(weights, shape[: tf.rank(values)]), tf.shape(values))


def metric_mean(values: Any, weights: Any = None, *, name: str | None = None) -> Any:
    """The weighted mean of all values seen."""
    values = tf.cast(values, tf.float32)
    weights = _weight_of_each(values, weights)
    amounts = {"total": tf.reduce_sum(values * weights), "count": tf.reduce_sum(weights)}
    with store.variable_scope(name, "mean"):
        return _running(amounts, lambda total, n: tf.math.divide_no_nan(total, tf.maximum(n, 0)))


def metric_accuracy(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Any:
    """How often predictions equal labels."""
    labels, predictions = _paired(labels, predictions)
    correct = tf.equal(tf.cast(predictions, labels.dtype), labels)
    return metric_mean(correct, weights, name=name or "accuracy")


def metric_mean_squared_error(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Any:
    """The mean of the squared errors."""
    errors = tf.math.squared_difference(*_paired(labels, predictions))
    return metric_mean(errors, weights, name=name or "mean_squared_error")


def metric_root_mean_squared_error(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Any:
    """The root of the mean of the squared errors."""
    name = name or "root_mean_squared_error"
    value, update = metric_mean_squared_error(labels, predictions, weights, name=name)
    return tf.sqrt(value), lambda: tf.sqrt(update())


def metric_mean_absolute_error(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Any:
    """The mean of the absolute errors."""
    errors = tf.abs(tf.subtract(*_paired(labels, predictions)))
    return metric_mean(errors, weights, name=name or "mean_absolute_error")


def _hit_rate(chosen: Any, other: Any, weights: Any, misses: str) -> Any:
    """The share of non-zero `chosen` items at which `other` is non-zero too."""
    chosen, other = (tf.cast(tf.cast(x, tf.bool), tf.float32) for x in _paired(chosen, other))
    chosen *= _weight_of_each(chosen, weights)
    amounts = {
        "true_positives/count": tf.reduce_sum(chosen * other),
        f"{misses}/count": tf.reduce_sum(chosen * (1 - other)),
    }
    return _running(amounts, lambda hit, missed: tf.math.divide_no_nan(hit, tf.add(hit, missed)))


def metric_precision(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Any:
    """Precision, where every non-zero prediction counts as positive."""
    with store.variable_scope(name, "precision"):
        return _hit_rate(predictions, labels, weights, "false_positives")


def metric_recall(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Any:
    """Recall, where every non-zero prediction counts as positive."""
    with store.variable_scope(name, "recall"):
        return _hit_rate(labels, predictions, weights, "false_negatives")


def _outcomes(kind: str, truth: bool, guess: bool) -> Callable[..., Any]:
    """The metric that counts the items with this label and this prediction."""

    def count(labels: Any, predictions: Any, weights: Any = None, *, name: Any = None) -> Any:
        labels, predictions = (tf.cast(x, tf.bool) for x in _paired(labels, predictions))
        hits = tf.cast(tf.equal(labels, truth) & tf.equal(predictions, guess), tf.float32)
        with store.variable_scope(name, kind):
            amount = tf.reduce_sum(hits * _weight_of_each(hits, weights))
            return _running({"count": amount}, tf.identity)

    return count


metric_true_positives = _outcomes("true_positives", True, True)
metric_true_negatives = _outcomes("true_negatives", False, False)
metric_false_positives = _outcomes("false_positives", False, True)
metric_false_negatives = _outcomes("false_negatives", True, False)


def metric_mean_iou(
    labels: Any, predictions: Any, weights: Any = None, *, num_classes: int, name: str | None = None
) -> Any:
    """The mean intersection over union of the classes seen. The update gives their confusions."""
    flat = [x if x is None else tf.reshape(x, [-1]) for x in (labels, predictions, weights)]
    counts = tf.math.confusion_matrix(flat[0], flat[1], num_classes, flat[2], tf.float64)
    with store.variable_scope(name, "mean_iou"):
        amounts = {"total_confusion_matrix": tf.ensure_shape(counts, [num_classes] * 2)}
        totals, update = _running(amounts, tf.identity)
    both = tf.linalg.diag_part(totals)
    either = tf.reduce_sum(totals, 0) + tf.reduce_sum(totals, 1) - both
    ratios, seen = tf.math.divide_no_nan(both, either), tf.reduce_sum(tf.sign(either))
    return tf.cast(tf.math.divide_no_nan(tf.reduce_sum(ratios), seen), tf.float32), update


def metric_auc(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    *,
    curve: str = "ROC",
    name: str | None = None,
) -> Any:
    """The area under the "ROC" or "PR" curve, by trapezoids between even thresholds."""
    labels, scores = _paired(labels, tf.cast(predictions, tf.float32))
    weights = tf.reshape(_weight_of_each(scores, weights), [-1])
    positive = weights * tf.reshape(tf.cast(tf.cast(labels, tf.bool), tf.float32), [-1])
    inner = [[i / (num_thresholds - 1)] for i in range(1, num_thresholds - 1)]
    above = tf.cast(tf.reshape(scores, [1, -1]) > [[-1e-7], *inner, [1 + 1e-7]], tf.float32)
    amounts = {
        "true_positives": tf.reduce_sum(above * positive, 1),
        "false_negatives": tf.reduce_sum((1 - above) * positive, 1),
        "true_negatives": tf.reduce_sum((1 - above) * (weights - positive), 1),
        "false_positives": tf.reduce_sum(above * (weights - positive), 1),
    }

    if curve == "PR":  # This curve does not need them, so TF1 never counted them.
        amounts["true_negatives"] = tf.zeros([num_thresholds])

    def area(tp: Any, fn: Any, tn: Any, fp: Any) -> Any:
        recall, precision = ((tp + 1e-6) / (tp + other + 1e-6) for other in (fn, fp))
        x, y = {"ROC": (fp / (fp + tn + 1e-6), recall), "PR": (recall, precision)}[curve]
        return tf.reduce_sum((x[:-1] - x[1:]) * (y[:-1] + y[1:]) / 2)

    with store.variable_scope(name, "auc"):
        return _running(amounts, area)


class RunningMetric:
    """Holds the totals of one of the `metric_` functions, as local variables."""

    def __init__(self, metric: Callable[..., Any], **settings: Any) -> None:
        self._measure = _WithMemory(functools.partial(metric, **settings))
        parameters = inspect.signature(metric).parameters.values()
        # Any batch will do for making and reading the totals, as long as it is not added.
        wanted = [each.name for each in parameters if each.default is each.empty]
        self._blank = [[0.0] for name in wanted if name not in settings]
        self.result()

    def result(self) -> Any:
        """The value over all batches so far."""
        value = self._measure(*self._blank)[0]
        value.read_again = self.result  # An Estimator wants it after the last batch.
        return value

    def update(self, **batch: Any) -> Any:
        """Add a batch, and return the new value."""
        return self._measure(**batch)[1]()


def aggregate_metric_map(names_to_tuples: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The metrics' values, and their updates."""
    values, updates = ({key: pair[i] for key, pair in names_to_tuples.items()} for i in (0, 1))
    return values, updates
