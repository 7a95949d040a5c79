"""`tf.contrib.learn`: its Estimator, its dense networks and their real-valued columns."""

import re

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Container,
    Example,
    External,
    Function,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    Unknown,
    Value,
    ancestors,
    either,
    maker_of,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.data.layouts import DENSE, entries_of, is_dataset, layout_of
from tf2migrate_rules.convert.simplifying import apply_simplifications, simplify, written
from tf2migrate_rules.convert.training import estimators
from tf2migrate_rules.convert.training.model_functions import (
    FIELDS,
    MODES,
    batch_of,
    follow_step,
    offer,
    return_the_dataset,
    settings_for,
)

rule = Rule(
    "learn-estimator",
    "tf.contrib.learn is gone. The support file has this estimator, on tf.function steps.",
    """
    Arrays are batched in the order that TF1 always drew, and `model_dir` carries on from an
    existing checkpoint. `DNNClassifier` and `DNNRegressor` take real-valued columns. Monitors,
    exports and other columns are not converted.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf


            def model_fn(features, targets):
                w = tf.Variable(0.0)
                loss = tf.reduce_mean(tf.square(w * features[:, 0] - targets))
                optimizer = tf.train.GradientDescentOptimizer(0.1)
                return w * features, loss, optimizer.minimize(loss, tf.train.get_global_step())


            x = np.float32([1, 2, 3])
            model = tf.contrib.learn.Estimator(model_fn)
            model.fit(x, 2 * x, batch_size=2, steps=3)
            print(model.evaluate(x, 2 * x)["loss"])
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import GradientDescentOptimizer, LearnEstimator, minimize_in_training, store


            def model_fn(features, targets):
                w = store.variable(0.0)
                loss = tf.reduce_mean(tf.square(w * features[:, 0] - targets))
                optimizer = GradientDescentOptimizer(0.1)
                return w * features, loss, minimize_in_training(optimizer, loss, global_step=store.get_global_step())


            x = np.float32([1, 2, 3])
            model = LearnEstimator(model_fn)
            model.fit(x, 2 * x, batch_size=2, steps=3)
            print(model.evaluate(x, 2 * x)["loss"])
            """,  # noqa: E501
        )
    ],
)
rule.check(apply_simplifications)

_LEARN = "tf.contrib.learn"
rule.alias(
    {
        f"{_LEARN}.{inner}": _LEARN
        for inner in "estimators estimator model_fn dnn run_config metric_spec io learn_io".split()
    }
)
_METRICS = "accuracy precision recall auc mean_squared_error root_mean_squared_error".split()
_METRICS += ["mean_absolute_error"]
_NETWORKS = ("DNNClassifier", "DNNRegressor")
_KINDS = ("LearnEstimator", *_NETWORKS)

for _name, _text in MODES.items():
    rule.attribute(f"{_LEARN}.ModeKeys.{_text.upper()}", reference=f"support.ModeKeys.{_name}")(
        lambda call, text=_text: Const(text)
    )

rule.support({f"{_LEARN}.ModelFnOps": "EstimatorSpec"})(estimators.spec)


@rule.call(
    f"{_LEARN}.RunConfig",
    reference="support.RunConfig",
    parameters="*, num_cores, log_device_placement, gpu_memory_fraction, tf_random_seed, "
    "save_summary_steps, save_checkpoints_secs, save_checkpoints_steps, keep_checkpoint_max, "
    "log_step_count_steps, model_dir, session_config",
)
def run_config(call: Call) -> Value:
    call.drop("num_cores", "log_device_placement", "gpu_memory_fraction")
    return estimators.run_config(call)


@rule.call(
    f"{_LEARN}.numpy_input_fn",
    reference="support.numpy_input_fn",
    parameters="x, y, batch_size, num_epochs, shuffle",
)
def numpy_input(call: Call) -> Value:
    if "shuffle" in call.bound:
        call.change("shuffle", keyword="shuffle")
    else:
        call.add("shuffle", "True")
    return estimators.numpy_input(call)


@rule.support(
    {
        f"{_LEARN}.infer_real_valued_columns_from_input": "infer_real_valued_columns",
        f"{_LEARN}.datasets.base.load_csv_with_header": "load_csv_with_header",
        f"{_LEARN}.datasets.base.load_csv_without_header": "load_csv_without_header",
    }
)
def plain_data(call: Call) -> Value:
    return call.opaque(array=True)


@rule.support({"tf.contrib.layers.real_valued_column": "RealValuedColumn"})
def column(call: Call) -> Value:
    _follow(call, call["normalizer"], call.tensor(Trait.VARYING, ()))
    return call.opaque()


@rule.support({f"{_LEARN}.MetricSpec": "MetricSpec"})
def metric_spec(call: Call) -> Value:
    given = call["metric_fn"]
    name = given.name if isinstance(given, External) else ""
    kind = re.sub(r"^(tf.metrics.|tf.contrib.metrics.streaming_|tf2_support.metric_)", "", name)
    if kind not in _METRICS:
        raise call.refuse(
            f"Give `metric_fn` one of tf.metrics' {', '.join(_METRICS)}, or compute the metric "
            "from the results of `predict`."
        )

    def write(program: Program, _: Call) -> None:
        editor = program.editor(call.site.frame)
        editor.replace(written(call, "metric_fn"), editor.code(f"support.metric_{kind}"))

    if name.startswith("tf."):
        simplify(call, write)
    return call.handle("MetricSpec")


@rule.support({f"{_LEARN}.Estimator": "LearnEstimator"})
def estimator(call: Call) -> Value:
    return estimators.estimator(call, "LearnEstimator")


@rule.support({f"{_LEARN}.{name}": name for name in _NETWORKS})
def network(call: Call) -> Value:
    made = estimators.estimator(call, call.name.rpartition(".")[2])
    if any(node.role is Role.VARIABLE for node in ancestors(_settings_of(call["optimizer"]))):
        raise call.refuse("This optimizer reads a variable. Pass a function that makes it.")
    _follow(call, call["activation_fn"], call.tensor(Trait.VARYING, ()))
    _follow(call, call["optimizer"])
    return made


def _settings_of(optimizer: Value | None) -> list[Node]:
    made = maker_of(optimizer)
    return nodes_in(made["learning_rate"]) if made else []


def _follow(call: Call, function: Value | None, *arguments: Value) -> None:
    """Analyse a function of the user's that a network calls in its step."""
    if isinstance(function, Function):
        with call.in_new_graph():
            call.invoke(function, *arguments)


def _array_layout(call: Call, name: str) -> object:
    given = call[name]
    if any(getattr(one, "kind", "") == "iterator" for one in options(given or NONE)):
        raise call.refuse(f"`{name}` is an iterator. Read it into an array first.")
    return layout_of(given, call) if getattr(given, "kind", "") == "dict" else DENSE


def _input_layout(call: Call, mode: str) -> object:
    given = call["input_fn"]
    if not given:
        return _array_layout(call, "x"), _array_layout(call, "y")
    if getattr(given, "kind", "") == "NumpyInput":
        return getattr(given, "info", {})["layout"]
    result = offer(call, given)
    changing = Trait.RANDOM | Trait.VARYING | Trait.EFFECT
    needs = ancestors(nodes_in(result))
    if any(map(is_dataset, needs)) or any(
        n.has(changing) or n.role is Role.VARIABLE for n in needs
    ):
        # TF1 predicted from all that a queue held, but from only one batch of anything else.
        if mode == "infer":
            raise call.refuse("Predict from `x=`, from a `numpy_input_fn` or from constants.")
        if not is_dataset(result):
            return_the_dataset(call, result)
    return layout_of(result, call, lists_nest=True)


def _as_spec(call: Call, result: Value) -> Value:
    """A `model_fn` may return just its predictions, loss and training op."""
    if not isinstance(result, Container) or result.fields or len(call.items(result).known) != 3:
        return result
    return call.tuple_of((NONE, *call.items(result).known, NONE, NONE), FIELDS)


def _build(call: Call, mode: str) -> Value:
    made = call.owner.call
    with call.in_new_graph():
        features, labels = batch_of(call, _input_layout(call, mode))
        if not made["model_fn"]:
            call.acts()
            return call.opaque(array=True)
        if mode == "infer":  # TF1 gave stand-ins for the labels, if it had seen any.
            labels = either([call.tensor(Trait.VARYING | Trait.STRUCTURED, ()), NONE])
        settings = settings_for(call, mode) | {"model_dir": Unknown()}

        def build() -> Value:
            functions = options(made["model_fn"] or NONE)
            results = [offer(call, f, features, labels, **settings) for f in functions]
            return either([_as_spec(call, one) for result in results for one in options(result)])

        return follow_step(call, mode, build)


def _methods(*names: str) -> list[str]:
    return [f"{kind}.{name}" for kind in _KINDS for name in names]


@rule.call(
    *_methods("fit", "partial_fit"), parameters="x, y, input_fn, steps, batch_size, *, max_steps"
)
def fit(call: Call) -> Value | None:
    _build(call, "train")
    return call.receiver


@rule.call(
    *_methods("evaluate"),
    parameters="x, y, input_fn, *, batch_size, steps, metrics, name, checkpoint_path",
)
def evaluate(call: Call) -> Value:
    metrics = call["metrics"]
    kinds = {getattr(entry.value, "kind", "") for entry in entries_of(metrics)}
    if metrics and kinds != {"MetricSpec"}:
        raise call.refuse("Give `metrics` a dict of `MetricSpec`s.")
    return _build(call, "eval")


@rule.call(*_methods("predict"), parameters="x, input_fn, batch_size, outputs, as_iterable")
@rule.call(
    "DNNClassifier.predict_classes",
    "DNNClassifier.predict_proba",
    "DNNRegressor.predict_scores",
    parameters="x, input_fn, batch_size, as_iterable",
)
def predict(call: Call) -> Value:
    return _build(call, "infer")


rule.call(*_methods("get_variable_value", "get_variable_names"))(estimators.saved_state)
rule.attribute(*(f"{kind}.model_dir" for kind in _KINDS))(estimators.saved_state)
