"""The losses of `tf.losses`: weighted, reduced to a mean by default, and collected."""

from typing import Any

import tensorflow as tf

from tf2migrate.support.variables.store import store


class Reduction:
    """How weighted losses become one number."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


def add_loss(loss: Any, loss_collection: str | None = "losses") -> None:
    """Count `loss` in `get_total_loss`."""
    if loss_collection:
        store.add_to_collection(loss_collection, loss)


def compute_weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    """Weigh and reduce `losses`; by default, their sum over the number of non-zero weights."""
    losses, weights = tf.convert_to_tensor(losses), tf.cast(weights, tf.float32)
    loss = tf.cast(losses, tf.float32) * weights
    counted = tf.cast(tf.not_equal(weights, 0), tf.float32)
    # if-used: compute_weighted_loss(reduction)
    if reduction in (Reduction.NONE, Reduction.SUM):
        loss = loss if reduction == Reduction.NONE else tf.reduce_sum(loss)
    else:
        # if-used: compute_weighted_loss(reduction)
        if reduction != Reduction.SUM_BY_NONZERO_WEIGHTS:
            counted = {Reduction.MEAN: weights, Reduction.SUM_OVER_BATCH_SIZE: 1.0}[reduction]
        count = tf.reduce_sum(tf.ones_like(losses, tf.float32) * counted)
        loss = tf.math.divide_no_nan(tf.reduce_sum(loss), count)
    loss = tf.cast(loss, losses.dtype)
    with store.name_scope(scope, "weighted_loss"):
        add_loss(loss, loss_collection)
    return loss


def _comparable(labels: Any, predictions: Any, dtype: Any = tf.float32) -> tuple[Any, Any]:
    """Both as `dtype`, after checking that their shapes agree."""
    labels, predictions = tf.cast(labels, dtype), tf.cast(predictions, dtype)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def _without_last_axis(x: Any, rank: int | None) -> Any:
    """`x` without a last axis of size 1, if that is what keeps it from having `rank` axes."""
    x = tf.convert_to_tensor(x)
    if rank is not None and x.shape.rank == rank + 1 and x.shape[-1] in (1, None):
        return tf.squeeze(x, -1)
    return x


def mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    """Squared differences, averaged over all elements."""
    labels, predictions = _comparable(labels, predictions)
    losses = tf.math.squared_difference(predictions, labels)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def absolute_difference(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    """Absolute differences, averaged over all elements."""
    labels, predictions = _comparable(labels, predictions)
    losses = tf.abs(predictions - labels)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def huber_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    delta: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    """Quadratic for errors up to `delta`, and linear beyond."""
    labels, predictions = _comparable(labels, predictions)
    error = tf.abs(predictions - labels)
    near = tf.minimum(error, delta)
    losses = 0.5 * near * near + delta * (error - near)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: float = 1e-7,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    """Binary cross-entropy of probabilities."""
    labels, predictions = _comparable(labels, predictions)
    losses = -labels * tf.math.log(predictions + epsilon)
    losses -= (1 - labels) * tf.math.log(1 - predictions + epsilon)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def hinge_loss(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    """The hinge loss, for labels of 0 and 1."""
    labels, logits = _comparable(labels, logits)
    losses = tf.nn.relu(1 - (2 * labels - 1) * logits)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def cosine_distance(
    labels: Any,
    predictions: Any,
    axis: int,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    """One minus the dot product of vectors that already have unit length."""
    labels, predictions = _comparable(labels, predictions)
    losses = 1 - tf.reduce_sum(labels * predictions, axis, keepdims=True)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    """Binary cross-entropy of logits."""
    logits = tf.convert_to_tensor(logits)
    labels, logits = _comparable(multi_class_labels, logits, logits.dtype)
    if label_smoothing > 0:
        labels = labels * (1 - label_smoothing) + label_smoothing / 2
    losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def softmax_cross_entropy(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    """Cross-entropy of logits. No gradient flows into the labels."""
    logits = tf.convert_to_tensor(logits)
    labels, logits = _comparable(onehot_labels, logits, logits.dtype)
    if label_smoothing > 0:
        classes = tf.cast(tf.shape(labels)[-1], labels.dtype)
        labels = labels * (1 - label_smoothing) + label_smoothing / classes
    losses = tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sparse_softmax_cross_entropy(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    """Cross-entropy of logits, for labels that are class numbers."""
    logits = tf.convert_to_tensor(logits)
    labels = tf.reshape(labels, tf.shape(logits)[:-1])
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    weights = _without_last_axis(weights, losses.shape.rank)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def get_losses(scope: str | None = None, loss_collection: str = "losses") -> list[Any]:
    """The losses collected so far."""
    return store.get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Any]:
    """The penalty of each regularized variable."""
    return store.get_collection("regularization_losses", scope)


def get_regularization_loss(scope: str | None = None, name: str | None = None) -> Any:
    """The sum of all penalties, or zero."""
    return tf.add_n(get_regularization_losses(scope) or [tf.constant(0.0)])


def get_total_loss(
    add_regularization_losses: bool = True, name: str | None = None, scope: str | None = None
) -> Any:
    """The sum of the collected losses and, by default, the penalties."""
    penalties = get_regularization_losses(scope) if add_regularization_losses else []
    return tf.add_n(get_losses(scope) + penalties)
