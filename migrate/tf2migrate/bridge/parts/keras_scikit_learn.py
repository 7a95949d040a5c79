"""keras.wrappers.scikit_learn: a Keras model as an estimator of scikit-learn."""

import importlib
import inspect
from typing import Any

import numpy as np


class BaseWrapper:
    """Each setting goes to those of `build_fn`, `fit`, `predict` and `evaluate` that take it."""

    _estimator_type: str

    def __init__(self, build_fn: Any = None, **sk_params: Any) -> None:
        self.build_fn, self.sk_params = build_fn, sk_params

    def __sklearn_tags__(self) -> Any:
        base = importlib.import_module("sklearn.base")
        mixin = getattr(base, f"{self._estimator_type.title()}Mixin")
        return type("Tagged", (mixin, base.BaseEstimator), {})().__sklearn_tags__()

    def get_params(self, **_: Any) -> dict[str, Any]:
        return {**self.sk_params, "build_fn": self.build_fn}

    def set_params(self, **params: Any) -> Any:
        self.sk_params.update(params)
        return self

    def filter_sk_params(self, fn: Any, override: Any = None) -> dict[str, Any]:
        taken = inspect.signature(fn).parameters
        return {k: v for k, v in self.sk_params.items() if k in taken} | (override or {})

    def _call(self, method: str, *args: Any, **options: Any) -> Any:
        function = getattr(self.model, method)
        return function(*args, **self.filter_sk_params(function, options))

    def _targets(self, y: Any) -> Any:
        loss = getattr(self.model.loss, "__name__", self.model.loss)
        y = np.asarray(y)
        wants_one_hot = loss == "categorical_crossentropy" and y.ndim != 2
        return np.eye(y.max() + 1, dtype="float32")[y] if wants_one_hot else y

    def fit(self, x: Any, y: Any, **options: Any) -> Any:
        build: Any = self.build_fn or self
        self.model = build(**self.filter_sk_params(build))
        return self._call("fit", x, self._targets(y), **options)


class KerasRegressor(BaseWrapper):
    _estimator_type = "regressor"

    def predict(self, x: Any, **options: Any) -> Any:
        return np.squeeze(self._call("predict", x, **options))

    def score(self, x: Any, y: Any, **options: Any) -> Any:
        return -np.ravel(self._call("evaluate", x, y, **options))[0]


class KerasClassifier(BaseWrapper):
    _estimator_type = "classifier"

    def fit(self, x: Any, y: Any, **options: Any) -> Any:
        y = np.asarray(y)
        is_one_hot = y.ndim == 2 and y.shape[1] > 1
        self.classes_ = np.arange(y.shape[1]) if is_one_hot else np.unique(y)
        self.n_classes_ = len(self.classes_)
        return super().fit(x, y if is_one_hot else np.searchsorted(self.classes_, y), **options)

    def predict_proba(self, x: Any, **options: Any) -> Any:
        chances = self._call("predict", x, **options)
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances

    def predict(self, x: Any, **options: Any) -> Any:
        chances = self._call("predict", x, **options)
        return self.classes_[chances.argmax(-1) if chances.shape[-1] > 1 else 1 * (chances > 0.5)]

    def score(self, x: Any, y: Any, **options: Any) -> Any:
        targets = self._targets(np.searchsorted(self.classes_, y))
        scores = np.ravel(self._call("evaluate", x, targets, **options))
        if "acc" not in self.model.metrics_names:
            raise ValueError('To be scored, the model must be compiled with metrics=["accuracy"]')
        return scores[self.model.metrics_names.index("acc")]
