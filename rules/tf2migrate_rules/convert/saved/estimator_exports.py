"""`Estimator.export_saved_model`, with its receivers and outputs."""

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Entry,
    Example,
    Handle,
    Role,
    Rule,
    Value,
    ancestors,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.data.layouts import UNSURE, element, entries_of
from tf2migrate_rules.convert.saved.exportable import check_exportable
from tf2migrate_rules.convert.training.model_functions import follow_step, offer, settings_for

rule = Rule(
    "estimator-exports",
    "The support file exports this Estimator as a TF2 SavedModel, with the same signatures.",
    """
    The placeholders of the `serving_input_receiver_fn` become the inputs of a tf.function, and keep
    their names. Outputs keep their keys.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf


            def model_fn(features, mode):
                guess = features["x"] * tf.get_variable("w", initializer=2.0)
                step = tf.assign_add(tf.train.get_global_step(), 1)
                return tf.estimator.EstimatorSpec(mode, guess, tf.reduce_sum(guess), step)


            def receive():
                given = {"x": tf.placeholder(tf.float32, [None])}
                return tf.estimator.export.ServingInputReceiver(given, given)


            model = tf.estimator.Estimator(model_fn)
            model.train(lambda: tf.data.Dataset.from_tensors({"x": [1.0]}))
            folder = model.export_saved_model("exports", receive)
            print(tf.contrib.predictor.from_saved_model(folder)({"x": [3.0]})["output"])
            """,
            """
            import tensorflow as tf
            from tf2_support import (
                Estimator,
                EstimatorSpec,
                ServingInputReceiver,
                SignaturePredictor,
                export_estimator,
                serving_input,
                steps_in_training,
                store,
            )


            def model_fn(features, mode):
                guess = features["x"] * store.get_variable("w", initializer=2.0)
                step = store.get_global_step().assign_add(steps_in_training(1))
                return EstimatorSpec(mode, guess, tf.reduce_sum(guess), step)


            def receive():
                given = {"x": serving_input(tf.float32, [None])}
                return ServingInputReceiver(given, given)


            model = Estimator(model_fn)
            model.train(lambda: tf.data.Dataset.from_tensors({"x": [1.0]}))
            folder = export_estimator(model, "exports", receive)
            print(SignaturePredictor(folder)({"x": [3.0]})["output"])
            """,
        )
    ],
)
_EXPORT = "tf.estimator.export"
_RECEIVERS = ("ServingInputReceiver", "TensorServingInputReceiver")


@rule.support({f"{_EXPORT}.{name}": name for name in _RECEIVERS})
def receiver(call: Call) -> Value:
    features = call["features"] or NONE
    return call.handle("Receiver", features=features, inputs=nodes_in(call["receiver_tensors"]))


@rule.support(
    {
        f"{_EXPORT}.build_raw_serving_input_receiver_fn": "raw_serving_input_fn",
        f"{_EXPORT}.build_parsing_serving_input_receiver_fn": "parsing_serving_input_fn",
    }
)
def stock_receiver(call: Call) -> Value:
    for node in nodes_in(call["features"]):
        if node.role is Role.PLACEHOLDER and node.call:
            shape = "{shape}" if "shape" in node.call.bound else "None"
            name = ", {name}" if "name" in node.call.bound else ""
            _respell(node.call, f"tf.TensorSpec({shape}, {{dtype}}{name})")
    keys = [getattr(entry.key, "value", None) for entry in entries_of(call["features"])]
    is_known = keys and None not in keys
    return call.handle("ReceiverFunction", layout=call["features"] if is_known else None)


@rule.support(
    {
        f"{_EXPORT}.PredictOutput": "predict_output",
        f"{_EXPORT}.ClassificationOutput": "classification_output",
        f"{_EXPORT}.RegressionOutput": "regression_output",
    }
)
def output(call: Call) -> Value:
    return call.tuple_of(call.inputs())


def _respell(placeholder: Call, text: str | None = None) -> None:
    """The last word on a placeholder: it is `text`, or else an input of the exported function."""
    if placeholder.name != "tf.placeholder":
        raise placeholder.refuse("An exported model takes only plain placeholders. Use one.")
    placeholder.deferred.clear()
    if text:
        placeholder.replace(text)
    else:
        placeholder.rename("support.serving_input")


def _features(call: Call) -> Value:
    function = call["serving_input_receiver_fn"]
    if getattr(function, "kind", "") == "ReceiverFunction":
        layout = getattr(function, "info", {})["layout"]
        return layout or element(call, UNSURE, lambda traits: call.tensor(traits, ()))
    first = len(call.trace.nodes)
    made, *others = options(offer(call, function))
    if others or not isinstance(made, Handle) or made.kind != "Receiver":
        raise call.refuse("End the receiving function with `return ServingInputReceiver(...)`.")
    info = made.info
    own = [node for node in call.trace.nodes[first:] if node.role is Role.PLACEHOLDER]
    needed = {
        node for node in ancestors(nodes_in(info["features"])) if node.role is Role.PLACEHOLDER
    }
    if set(own) != set(info["inputs"]) or not needed <= set(own):
        raise call.refuse(
            "Make the placeholders inside the receiving function, and list each one, and nothing "
            "else, in `receiver_tensors`."
        )
    for node in own:
        _respell(node.call or call)
    features: Value = info["features"]
    is_wrapped = made.call.name.endswith(f".{_RECEIVERS[0]}") and nodes_in(features) == [features]
    return call.dict_of([Entry(Const("feature"), features)]) if is_wrapped else features


@rule.call(
    "Estimator.export_saved_model",
    "Estimator.export_savedmodel",
    parameters="export_dir_base, serving_input_receiver_fn, *, checkpoint_path, "
    "strip_default_attrs",
)
def export(call: Call) -> Value:
    model_fn = call.owner.call["model_fn"]
    settings, first = settings_for(call, "infer"), len(call.trace.nodes)
    with call.in_new_graph():
        features = _features(call)
        result = follow_step(
            call,
            "infer",
            lambda: offer(call, model_fn, features=features, labels=NONE, **settings),
        )
    check_exportable(call, call.trace.nodes[first:])
    checkpoint = ", {checkpoint_path}" if "checkpoint_path" in call.bound else ""
    given = f"{{self}}, {{export_dir_base}}, {{serving_input_receiver_fn}}{checkpoint}"
    call.replace(f"support.export_estimator({given})")
    return result
