"""contrib.learn's estimators, on top of tf.estimator."""

import inspect
import itertools
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf2migrate.bridge.parts.libraries import estimator_api, slim_module
from tf2migrate.bridge.parts.namespaces import v1
from tf2migrate.support.training.learn import _array_input, _part


class LearnModeKeys:
    TRAIN, EVAL, INFER = "train", "eval", "infer"


class ModelFnOps(NamedTuple):
    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metric_ops: Any = None
    output_alternatives: Any = None
    training_chief_hooks: Any = None
    training_hooks: Any = None
    scaffold: Any = None


def learn_run_config(
    *,
    num_cores: int = 0,
    log_device_placement: bool = False,
    gpu_memory_fraction: float = 1,
    tf_random_seed: int | None = None,
    save_summary_steps: int = 100,
    save_checkpoints_secs: float | None = 600,
    save_checkpoints_steps: int | None = None,
    keep_checkpoint_max: int = 5,
    keep_checkpoint_every_n_hours: float = 10000,
    log_step_count_steps: int = 100,
    model_dir: str | None = None,
    session_config: Any = None,
) -> Any:
    threads = {f"{kind}_op_parallelism_threads": num_cores for kind in ("intra", "inter")}
    usual = v1.ConfigProto(log_device_placement=log_device_placement, **threads)
    usual.gpu_options.per_process_gpu_memory_fraction = gpu_memory_fraction
    return estimator_api().RunConfig(
        *(model_dir, tf_random_seed, save_summary_steps, save_checkpoints_steps),
        *(None if save_checkpoints_steps else save_checkpoints_secs, session_config or usual),
        *(keep_checkpoint_max, keep_checkpoint_every_n_hours, log_step_count_steps),
    )


class LearnMetricSpec(NamedTuple):
    """A metric, and the prediction, label and feature that it is given."""

    metric_fn: Any
    prediction_key: str | None = None
    label_key: str | None = None
    weight_key: str | None = None

    def create_metric_ops(self, inputs: Any, labels: Any, predictions: Any) -> Any:
        given = {"label": _part(labels, self.label_key), "target": _part(labels, self.label_key)}
        given |= dict.fromkeys(["prediction", "logit"], _part(predictions, self.prediction_key))
        given |= {"weight": inputs[self.weight_key]} if self.weight_key else {}
        names = inspect.signature(self.metric_fn).parameters
        named = {n: given[n.removesuffix("s")] for n in names if n.removesuffix("s") in given}
        if len(named) < 2:  # Its parameters have other names; the predictions come first.
            return self.metric_fn(given["prediction"], given["label"])
        return self.metric_fn(**named)


class ContribEstimator:
    """Has `fit`, takes arrays as well as an `input_fn`, and lets `model_fn` return a tuple."""

    def __init__(
        self,
        model_fn: Any = None,
        model_dir: Any = None,
        config: Any = None,
        params: Any = None,
        feature_engineering_fn: Any = None,
    ) -> None:
        self._model_fn, self.params, self._engineer = model_fn, params, feature_engineering_fn
        self._core = core = estimator_api().Estimator(self._spec, model_dir, config)
        self.model_dir, self.config = core.model_dir, core.config
        self.get_variable_names = core.get_variable_names
        self.get_variable_value = core.get_variable_value
        self._metrics: dict[str, Any] = {}
        self._last_labels: Any = None

    def _spec(self, features: Any, labels: Any, mode: str) -> Any:
        if labels is not None:
            self._last_labels = labels
        elif self._last_labels is not None:  # A `model_fn` may build its loss in every mode.
            labels = tf.nest.map_structure(
                lambda old: v1.placeholder(old.dtype, [None, *old.shape[1:]]), self._last_labels
            )
        if self._engineer:
            features, labels = self._engineer(features, labels)
        offered = {"mode": mode, "params": self.params}
        offered |= {"config": self.config, "model_dir": self.model_dir}
        wanted = offered.keys() & inspect.signature(self._model_fn).parameters
        ops = self._model_fn(features, labels, **{name: offered[name] for name in wanted})
        ops = ops if hasattr(ops, "train_op") else ModelFnOps(mode, *ops)
        metrics = dict(ops.eval_metric_ops or {})
        for name, metric in self._metrics.items() if mode == LearnModeKeys.EVAL else ():
            spec = metric if hasattr(metric, "create_metric_ops") else LearnMetricSpec(metric)
            metrics[name] = spec.create_metric_ops(features, labels, ops.predictions)
        self._score_names = [*{**metrics, "loss": None}, "global_step"]
        metrics.pop("loss", None)
        return estimator_api().EstimatorSpec(
            *(mode, ops.predictions, None if mode == LearnModeKeys.INFER else ops.loss),
            *(ops.train_op, metrics, None, ops.training_chief_hooks, ops.training_hooks),
            ops.scaffold,
        )

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Any = None,
        steps: int | None = None,
        batch_size: int | None = None,
        monitors: Any = None,
        max_steps: int | None = None,
    ) -> Any:
        input_fn = input_fn or _array_input(x, y, batch_size, training=True)
        self._core.train(lambda: input_fn(), monitors, steps, max_steps)
        return self

    def partial_fit(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Any = None,
        steps: int | None = 1,
        batch_size: int | None = None,
        monitors: Any = None,
    ) -> Any:
        return self.fit(x, y, input_fn, steps, batch_size, monitors)

    def _require_checkpoint(self) -> None:
        if not self._core.latest_checkpoint():
            raise ValueError(f"There is no trained model in {self.model_dir}")

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Any = None,
        *,
        batch_size: int | None = None,
        steps: int | None = None,
        metrics: Any = None,
        name: str | None = None,
        checkpoint_path: str | None = None,
        hooks: Any = None,
    ) -> Any:
        self._require_checkpoint()
        checkpoint_path = checkpoint_path if input_fn else None  # With arrays, TF1 ignored it.
        input_fn = input_fn or _array_input(x, y, batch_size, training=False)
        self._metrics = metrics or {}
        scores = self._core.evaluate(
            lambda: input_fn(), steps or None, hooks, checkpoint_path, name
        )
        return {name: scores[name] for name in self._score_names}

    def predict(
        self,
        x: Any = None,
        input_fn: Any = None,
        batch_size: int | None = None,
        outputs: Any = None,
        as_iterable: bool = True,
    ) -> Any:
        self._require_checkpoint()
        source = input_fn or _array_input(x, None, batch_size, training=False)
        endless: list[Any] = []

        def features() -> Any:
            given = source()
            # Constants never run out, so they are predicted once.
            if not v1.get_collection(v1.GraphKeys.QUEUE_RUNNERS):
                endless.extend(filter(tf.is_tensor, tf.nest.flatten(given)))
            return given[0] if isinstance(given, tuple | list) else given

        outputs = outputs if as_iterable or input_fn else None  # TF1 ignored it there.
        batches = self._core.predict(features, outputs, yield_single_examples=False)
        every = [next(batches)]
        if not as_iterable:
            every += [] if input_fn else batches
        if endless or not as_iterable:
            batches.close()
        if not as_iterable:
            return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *every)
        return (
            tf.nest.pack_sequence_as(batch, row)
            for batch in itertools.chain(every, batches)
            for row in zip(*tf.nest.flatten(batch), strict=False)
        )


class SKCompat:
    """An estimator with the methods of scikit-learn's."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def fit(
        self,
        x: Any,
        y: Any,
        batch_size: int = 128,
        steps: int | None = None,
        max_steps: int | None = None,
        monitors: Any = None,
    ) -> Any:
        self._estimator.fit(x, y, None, steps, batch_size, monitors, max_steps)
        return self

    def score(
        self,
        x: Any,
        y: Any,
        batch_size: int = 128,
        steps: int | None = None,
        metrics: Any = None,
        name: str | None = None,
    ) -> Any:
        options = {"batch_size": batch_size, "steps": steps, "metrics": metrics, "name": name}
        return self._estimator.evaluate(x, y, **options)

    def predict(self, x: Any, batch_size: int = 128, outputs: Any = None) -> Any:
        return ContribEstimator.predict(self._estimator, x, None, batch_size, outputs, False)


class _CannedNetwork(ContribEstimator):
    """Dense layers over real-valued columns."""

    _head: str
    _width: int

    def _model(self, features: Any, labels: Any, mode: str) -> ModelFnOps:
        with v1.variable_scope("dnn", partitioner=v1.fixed_size_partitioner(1)):
            logits = self._logits(features, mode == LearnModeKeys.TRAIN)
            predictions = self._predictions(logits)
            if mode == LearnModeKeys.INFER:
                return ModelFnOps(mode, predictions)
            loss = tf.reduce_mean(self._losses(labels, logits))
            if mode == LearnModeKeys.EVAL:
                metrics = {"loss": None, **self._measures(labels, predictions)}
                return ModelFnOps(mode, predictions, loss, None, metrics)
            given = self.params["optimizer"]
            options = {"clip_gradients": self.params["clip"], "name": "dnn", "summaries": []}
            optimizer = given() if callable(given) else given or "Adagrad"
            with v1.variable_scope(self._head), v1.name_scope("train_op"):
                step = v1.train.get_global_step()
                train_op = slim_module().optimize_loss(loss, step, 0.05, optimizer, **options)
            return ModelFnOps(mode, predictions, loss, train_op)

    def _logits(self, features: Any, training: bool) -> Any:
        features = features if isinstance(features, dict) else {"": features}
        columns = {f"{c.column_name}, dimension={c.dimension},": c for c in self.params["columns"]}
        net = tf.concat([columns[key].read(features) for key in sorted(columns)], 1)
        activation, dropout = self.params["activation_fn"], self.params["dropout"]
        activation = getattr(tf.nn, activation) if isinstance(activation, str) else activation
        dense = slim_module().fully_connected
        for index, size in enumerate(self.params["hidden_units"]):
            net = dense(net, size, activation, scope=f"hiddenlayer_{index}")
            net = tf.nn.dropout(net, dropout) if dropout and training else net
        return dense(net, self._width, None, scope="logits")

    def _predictions(self, logits: Any) -> dict[str, Any]:
        return {"scores": logits[:, 0] if self._width == 1 else logits}

    def _losses(self, labels: Any, logits: Any) -> Any:
        return tf.square(logits - tf.cast(tf.reshape(labels, tf.shape(logits)), tf.float32))

    def _measures(self, labels: Any, predictions: dict[str, Any]) -> dict[str, Any]:
        return {}

    def _output(self, key: str, x: Any, input_fn: Any, batch_size: Any, as_iterable: bool) -> Any:
        results = super().predict(x, input_fn, batch_size, [key], as_iterable)
        return (row[key] for row in results) if as_iterable else results[key]

    def predict(
        self,
        x: Any = None,
        input_fn: Any = None,
        batch_size: int | None = None,
        outputs: Any = None,
        as_iterable: bool = True,
    ) -> Any:
        if outputs:
            return super().predict(x, input_fn, batch_size, outputs, as_iterable)
        key = "scores" if self._head == "regression_head" else "classes"
        return self._output(key, x, input_fn, batch_size, as_iterable)


class ContribDNNRegressor(_CannedNetwork):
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
        config: Any = None,
        label_dimension: int = 1,
    ) -> None:
        self._head, self._width = "regression_head", label_dimension
        params = {"hidden_units": hidden_units, "activation_fn": activation_fn, "dropout": dropout}
        params |= {"columns": feature_columns, "optimizer": optimizer, "clip": gradient_clip_norm}
        super().__init__(self._model, model_dir, config, params)

    def predict_scores(
        self, x: Any = None, input_fn: Any = None, batch_size: Any = None, as_iterable: bool = True
    ) -> Any:
        return self._output("scores", x, input_fn, batch_size, as_iterable)


class ContribDNNClassifier(_CannedNetwork):
    """Two classes share one logit."""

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
        config: Any = None,
    ) -> None:
        self._head = "binary_logistic_head" if n_classes == 2 else "multi_class_head"
        self._width = 1 if n_classes == 2 else n_classes
        params = {"hidden_units": hidden_units, "activation_fn": activation_fn, "dropout": dropout}
        params |= {"columns": feature_columns, "optimizer": optimizer, "clip": gradient_clip_norm}
        super().__init__(self._model, model_dir, config, params)

    def _predictions(self, logits: Any) -> dict[str, Any]:
        chances = {"logistic": tf.sigmoid(logits)} if self._width == 1 else {}
        scores = tf.pad(logits, [(0, 0), (len(chances), 0)])
        best = {"probabilities": tf.nn.softmax(scores), "classes": tf.argmax(scores, 1)}
        return {"logits": logits, **chances, **best}

    def _losses(self, labels: Any, logits: Any) -> Any:
        scores = tf.pad(logits, [(0, 0), (int(self._width == 1), 0)])
        classes = tf.cast(tf.reshape(labels, [-1]), tf.int64)
        return tf.nn.sparse_softmax_cross_entropy_with_logits(classes, scores)

    def _measures(self, labels: Any, predictions: dict[str, Any]) -> dict[str, Any]:
        metrics, labels = v1.metrics, tf.reshape(labels, [-1])
        found = {"accuracy": metrics.accuracy(labels, predictions["classes"])}
        if self._width == 1:
            chance, cut = predictions["logistic"][:, 0], "threshold_0.500000_mean"
            found["labels/prediction_mean"] = metrics.mean(chance)
            for name in ("labels/actual_label_mean", "accuracy/baseline_label_mean"):
                found[name] = metrics.mean(labels)
            for name, curve in (("auc", "ROC"), ("auc_precision_recall", "PR")):
                found[name] = metrics.auc(labels, chance, curve=curve)
            found[f"accuracy/{cut}"] = metrics.accuracy(labels, chance >= 0.5)
            for name in ("precision", "recall"):
                found[f"{name}/positive_{cut}"] = getattr(metrics, name)(labels, chance > 0.5)
        return found

    def predict_classes(
        self, x: Any = None, input_fn: Any = None, batch_size: Any = None, as_iterable: bool = True
    ) -> Any:
        return self._output("classes", x, input_fn, batch_size, as_iterable)

    def predict_proba(
        self, x: Any = None, input_fn: Any = None, batch_size: Any = None, as_iterable: bool = True
    ) -> Any:
        return self._output("probabilities", x, input_fn, batch_size, as_iterable)
