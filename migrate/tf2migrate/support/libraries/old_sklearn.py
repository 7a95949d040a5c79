"""scikit-learn's scores and projections, with the results that they had."""

from typing import Any

import numpy as np
import sklearn.decomposition
import sklearn.metrics


def clipped_log_loss(y_true: Any, y_pred: Any, *, eps: float = 1e-15, **options: Any) -> Any:
    """scikit-learn's `log_loss`, with probabilities kept `eps` away from 0 and 1."""
    clipped = np.clip(np.asarray(y_pred, float), eps, 1 - eps)
    if clipped.ndim == 2 and clipped.shape[1] > 1:
        clipped = clipped / clipped.sum(1, keepdims=True)
    return sklearn.metrics.log_loss(y_true, clipped, **options)


def strict_roc_auc_score(*args: Any, **options: Any) -> Any:
    """`roc_auc_score`, which raised an error where it now gives NaN."""
    score = sklearn.metrics.roc_auc_score(*args, **options)
    if np.isnan(score).any():
        raise ValueError("The area under the ROC curve needs labels of both classes.")
    return score


def finite_roc_curve(*args: Any, **options: Any) -> Any:
    """`roc_curve`, whose first threshold was one more than the best score, not infinity."""
    false_rates, true_rates, thresholds = sklearn.metrics.roc_curve(*args, **options)
    thresholds[0] = thresholds[1] + 1
    return false_rates, true_rates, thresholds


def short_precision_recall_curve(*args: Any, **options: Any) -> Any:
    """`precision_recall_curve`, which began at the highest threshold with full recall."""
    curves = sklearn.metrics.precision_recall_curve(*args, **options)
    recall = curves[1]
    first = np.count_nonzero(recall == recall[0]) - 1
    return tuple(curve[first:] for curve in curves)


class SignedPCA(sklearn.decomposition.PCA):  # type: ignore[misc]
    """Each component points towards the sample that lies farthest along it."""

    def fit(self, X: Any, y: Any = None) -> Any:
        super().fit(X if self.copy else np.array(X))
        scores = np.asarray(self.transform(X))
        farthest = scores[np.abs(scores).argmax(0), np.arange(scores.shape[1])]
        self.components_[farthest < 0] *= -1
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X).transform(X)
