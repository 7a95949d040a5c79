"""The older estimator, which has `fit` and takes arrays as well as an `input_fn`."""

import csv
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf2migrate.support.data.iterators import DatasetIterator
from tf2migrate.support.training.estimator import Estimator, EstimatorSpec, ModeKeys, _call_with
from tf2migrate.support.training.metrics import metric_mean
from tf2migrate.support.training.summaries import merge_all_summaries


class LabelledRows(NamedTuple):
    """A table's features, and its target column."""

    data: Any
    target: Any


def _labelled(rows: Any, target_dtype: Any, features_dtype: Any, column: int) -> LabelledRows:
    rows = list(rows)
    target = np.array([row.pop(column) for row in rows], target_dtype)
    return LabelledRows(np.array(rows, features_dtype), target)


def load_csv_without_header(
    filename: str, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> LabelledRows:
    """Read a table of numbers."""
    with tf.io.gfile.GFile(filename) as file:
        return _labelled(csv.reader(file), target_dtype, features_dtype, target_column)


def load_csv_with_header(
    filename: str, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> LabelledRows:
    """Read a table whose first line starts with its number of rows. Missing rows are zeros."""
    with tf.io.gfile.GFile(filename) as file:
        header, *rows = csv.reader(file)
    data, target = _labelled(rows, target_dtype, features_dtype, target_column)
    missing = (0, int(header[0]) - len(rows))
    return LabelledRows(np.pad(data, [missing, (0, 0)]), np.pad(target, missing))


def _feature_rows(x: Any) -> Any:
    rows = np.asarray(x, float if hasattr(x, "columns") else None)  # A DataFrame became floats.
    if not rows.ndim:
        raise TypeError("x must be an array or a dict of arrays; read an iterator into one")
    return rows[:, None] if rows.ndim == 1 else rows


def _label_rows(y: Any) -> Any:
    rows = np.asarray(y)
    return rows[:, 0] if rows.shape[1:2] == (1,) else rows


def _array_input(x: Any, y: Any, batch_size: int | None, training: bool) -> Callable[[], Any]:
    """An `input_fn` over arrays. Training goes on for ever, in the order that TF1 always drew."""

    def each(convert: Callable[[Any], Any], given: Any) -> Any:
        is_dict = isinstance(given, dict)
        return {key: convert(part) for key, part in given.items()} if is_dict else convert(given)

    features = each(_feature_rows, x)
    arrays = features if y is None else (features, each(_label_rows, y))
    count = len(tf.nest.flatten(features)[0])
    size = batch_size or count

    def batches() -> Iterator[Any]:
        random = np.random.RandomState(42)
        for _ in itertools.count() if training else range(1):
            order = random.permutation(count) if training else np.arange(count)
            for rows in np.split(order, range(size, count, size)):
                yield tf.nest.map_structure(lambda array, rows=rows: array[rows], arrays)

    spec = tf.nest.map_structure(lambda a: tf.TensorSpec((None, *a.shape[1:]), a.dtype), arrays)
    return lambda: tf.data.Dataset.from_generator(batches, output_signature=spec)


def _part(given: Any, key: str | None) -> Any:
    """The item under `key`, or the only one."""
    if not key and isinstance(given, dict):
        (key,) = given
    return given[key] if isinstance(given, dict) else given


class MetricSpec(NamedTuple):
    """One of the `metric_` functions, and the prediction, label and feature that it is given."""

    metric_fn: Any
    prediction_key: str | None = None
    label_key: str | None = None
    weight_key: str | None = None

    def measure(self, features: Any, labels: Any, predictions: Any) -> Any:
        """Add a batch. Gives the value before and after."""
        weights = features[self.weight_key] if self.weight_key else None
        pair = _part(labels, self.label_key), _part(predictions, self.prediction_key)
        value, update = self.metric_fn(*pair, weights)
        return value, update()


class LearnEstimator(Estimator):
    """Its `model_fn` takes features and labels by position, and may return a plain tuple."""

    _last_labels: Any = None
    _metrics: Any = None

    def _input(self, input_fn: Any, settings: dict[str, Any]) -> Callable[[], Any]:
        self._given = given = input_fn()
        if isinstance(given, tf.data.Dataset):
            return DatasetIterator(given).get_next
        return lambda: tuple(given) if isinstance(given, list) else given

    def _model(self, features: Any, labels: Any, settings: dict[str, Any]) -> Any:
        if settings["mode"] == ModeKeys.PREDICT:
            labels = self._blank_labels(features)
        elif labels is not None:
            self._last_labels = labels

        def build(**more: Any) -> Any:
            return self.model_fn(features, labels, **more)

        build.__wrapped__ = self.model_fn  # type: ignore[attr-defined]
        spec = _call_with(build, model_dir=self.model_dir, **settings)
        if not isinstance(spec, EstimatorSpec):
            spec = EstimatorSpec(settings["mode"], *spec)
        metrics = dict(spec.eval_metric_ops or {})
        if settings["mode"] == ModeKeys.EVAL:
            for name, metric in sorted((self._metrics or {}).items()):
                metrics[name] = metric.measure(features, labels, spec.predictions)
            if "loss" not in metrics:
                value, update = metric_mean(spec.loss)
                metrics["loss"] = value, update()
        return spec._replace(eval_metric_ops=metrics)

    def _blank_labels(self, features: Any) -> Any:
        """A `model_fn` may build its loss in every mode, so it gets labels like the last ones."""
        if self._last_labels is None:
            return None
        rows = tf.shape(tf.nest.flatten(features)[0])[0]
        return tf.nest.map_structure(
            lambda old: tf.zeros([rows, *(n or 1 for n in old.shape[1:])], old.dtype),
            self._last_labels,
        )

    def _summaries(self, spec: EstimatorSpec) -> Any:
        return merge_all_summaries()

    def _require_checkpoint(self, path: str | None = None) -> None:
        if not (path or self.latest_checkpoint()):
            raise ValueError(f"There is no trained model in {self.model_dir}")

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Any = None,
        steps: int | None = None,
        batch_size: int | None = None,
        *,
        max_steps: int | None = None,
    ) -> Any:
        """Train for `steps` more steps, up to step `max_steps`, or until the input ends."""
        input_fn = input_fn or _array_input(x, y, batch_size, training=True)
        return self.train(input_fn, steps=steps, max_steps=max_steps)

    def partial_fit(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Any = None,
        steps: int | None = 1,
        batch_size: int | None = None,
    ) -> Any:
        """Train, by default for one step."""
        return self.fit(x, y, input_fn, steps, batch_size)

    def evaluate(  # type: ignore[override]
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Any = None,
        *,
        batch_size: int | None = None,
        steps: int | None = None,
        metrics: dict[str, MetricSpec] | None = None,
        name: str | None = None,
        checkpoint_path: str | None = None,
    ) -> dict[str, Any]:
        """The metrics, the mean of the batches' losses, and the global step."""
        checkpoint_path = checkpoint_path if input_fn else None  # With arrays, TF1 ignored it.
        self._require_checkpoint(checkpoint_path)
        self._metrics = metrics
        input_fn = input_fn or _array_input(x, y, batch_size, training=False)
        scores, count = self._scores(input_fn, steps or None, checkpoint_path, name)
        return scores | {"global_step": count}

    def predict(  # type: ignore[override]
        self,
        x: Any = None,
        input_fn: Any = None,
        batch_size: int | None = None,
        outputs: Any = None,
        as_iterable: bool = True,
    ) -> Any:
        """The predictions, one example at a time or as arrays."""
        self._require_checkpoint()
        outputs = outputs if as_iterable or input_fn else None  # TF1 ignored it there.
        source = input_fn or _array_input(x, None, batch_size, training=False)
        batches = super().predict(source, outputs, yield_single_examples=False)
        first = next(batches)  # This restores, before any later `fit` can change the weights.
        if not as_iterable:
            every = [first] if input_fn else [first, *batches]
            return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *every)
        more = batches if isinstance(self._given, tf.data.Dataset) else ()
        return (
            tf.nest.pack_sequence_as(batch, row)
            for batch in itertools.chain([first], more)
            for row in zip(*tf.nest.flatten(batch), strict=False)
        )
