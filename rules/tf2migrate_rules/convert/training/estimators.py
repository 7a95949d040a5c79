"""`tf.estimator.Estimator` with a `model_fn` of the user's own."""

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Example,
    Program,
    Rule,
    Unknown,
    Value,
)
from tf2migrate_rules.convert.data.layouts import layout_of
from tf2migrate_rules.convert.graph.device_settings import Devices, note, starts_session
from tf2migrate_rules.convert.simplifying import apply_simplifications
from tf2migrate_rules.convert.training.model_functions import FIELDS, MODES, RULE, follow
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    RULE,
    "tf.estimator is gone. The support file's Estimator runs your model_fn as a tf.function step.",
    """
    In training the `model_fn` runs under a GradientTape, and `minimize` updates the variables at
    once; in the other modes it does nothing. `model_dir` keeps its checkpoints, so an existing
    one carries on. Most hooks, and the canned estimators are not converted.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf


            def model_fn(features, mode):
                w = tf.Variable(0.0)
                loss = tf.square(w - features)
                optimizer = tf.train.GradientDescentOptimizer(0.1)
                step = tf.train.get_global_step()
                train_op = optimizer.minimize(loss, step)
                return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


            def input_fn():
                return tf.data.Dataset.from_tensor_slices([1.0, 2.0, 3.0])


            model = tf.estimator.Estimator(model_fn)
            model.train(input_fn)
            print(model.evaluate(input_fn)["loss"])
            """,
            """
            import tensorflow as tf
            from tf2_support import (
                Estimator, EstimatorSpec, GradientDescentOptimizer, minimize_in_training, store
            )


            def model_fn(features, mode):
                w = store.variable(0.0)
                loss = tf.square(w - features)
                optimizer = GradientDescentOptimizer(0.1)
                step = store.get_global_step()
                train_op = minimize_in_training(optimizer, loss, global_step=step)
                return EstimatorSpec(mode, loss=loss, train_op=train_op)


            def input_fn():
                return tf.data.Dataset.from_tensor_slices([1.0, 2.0, 3.0])


            model = Estimator(model_fn)
            model.train(input_fn)
            print(model.evaluate(input_fn)["loss"])
            """,
        )
    ],
)
rule.check(apply_simplifications)
rule.manual(
    [
        *(
            f"tf.estimator.{kind}{task}"
            for kind in ("DNN", "Linear", "DNNLinearCombined", "BoostedTrees")
            for task in ("Classifier", "Regressor")
        ),
        *(
            f"tf.contrib.learn.{name}"
            for name in ("LinearClassifier", "LinearRegressor", "Experiment")
        ),
    ],
    "Build the same model from Keras layers and train it with `fit`, or write it as the "
    "`model_fn` of a `tf.estimator.Estimator` and convert again.",
)


for _name, _text in MODES.items():
    rule.attribute(f"tf.estimator.ModeKeys.{_name}", reference=f"support.ModeKeys.{_name}")(
        lambda call, text=_text: Const(text)
    )


@rule.support({"tf.estimator.EstimatorSpec": "EstimatorSpec"})
def spec(call: Call, **known: Value) -> Value:
    return call.tuple_of((known.get(name) or call[name] or NONE for name in FIELDS), FIELDS)


_SAVING = (
    "model_dir, tf_random_seed, save_summary_steps, save_checkpoints_steps, save_checkpoints_secs"
)
_KEEPING = (
    "session_config, keep_checkpoint_max, keep_checkpoint_every_n_hours, log_step_count_steps"
)


@rule.call(
    "tf.estimator.RunConfig", reference="support.RunConfig", parameters=f"{_SAVING}, *, {_KEEPING}"
)
@rule.call("RunConfig.replace", parameters=f"*, {_SAVING}, {_KEEPING}")
def run_config(call: Call) -> Value:
    fraction = call.bound.get("gpu_memory_fraction")
    name = "per_process_gpu_memory_fraction"
    more = note(call, name, fraction.node, fraction.value) if fraction else []
    if call.receiver and "session_config" in call.bound:  # The copy takes the original's place.
        users, original = (
            call.trace.state(Devices).users,
            call.owner.call,
        )
        users[:] = [user for user in users if user[0] is not original.site]
    if not call.receiver or "session_config" in call.bound:
        starts_session(call, "session_config", *more)
    call.drop("session_config", "log_step_count_steps")
    return call.handle("RunConfig")


@rule.support({"tf.estimator.inputs.numpy_input_fn": "numpy_input_fn"})
def numpy_input(call: Call) -> Value:
    features = layout_of(call["x"], call)
    return call.handle(
        "NumpyInput", layout=(features, layout_of(call["y"], call)) if call["y"] else features
    )


@rule.support({"tf.estimator.Estimator": "Estimator"})
def estimator(call: Call, kind: str = "Estimator", added_params: tuple[str, ...] = ()) -> Value:
    uses_store(call)
    call.trace.facts.steps_by_rule.append(call.site)
    call.trace.facts.saves = True
    call.trace.facts.reinitializes = True
    call.trace.facts.writes_summaries = True
    call.acts()
    return call.handle(kind, added_params=added_params)


@rule.check
def no_sessions(program: Program) -> None:
    for site in program.trace.facts.steps_by_rule if program.trace.runs else ():
        raise site.refuse(
            "This program has both an Estimator and sessions. Convert them as two programs.",
            rule.id,
        )


@rule.call("Tensor.keys", parameters="")
def feature_names(call: Call) -> Value:
    """Of a dict such as `tf.parse_example` gives. An Estimator's functions all run as they are."""
    if not call.trace.facts.steps_by_rule:
        raise call.refuse(
            "The keys of this dict of tensors are only known when the program runs. Loop over the "
            "dict that describes the features, or spell the keys out."
        )
    return call.list_of(rest=Unknown("the name of a feature", scalar=True))


@rule.call("Estimator.train", parameters="input_fn, hooks, steps, max_steps")
def train(call: Call) -> Value | None:
    follow(call, "train", call.receiver, call)
    return call.receiver


@rule.call("Estimator.evaluate", parameters="input_fn, steps, *, hooks, checkpoint_path, name")
def evaluate(call: Call) -> Value:
    call.drop("hooks")
    return follow(call, "eval", call.receiver, call)


@rule.call(
    "Estimator.predict",
    parameters="input_fn, predict_keys, *, hooks, checkpoint_path, yield_single_examples",
)
def predict(call: Call) -> Value:
    call.drop("hooks")
    return follow(call, "infer", call.receiver, call)


@rule.call(
    *(f"Estimator.{n}" for n in ("get_variable_value", "get_variable_names", "latest_checkpoint"))
)
@rule.attribute("Estimator.model_dir", "Estimator.params")
def saved_state(call: Call) -> Value:
    return call.opaque()
