"""`tf.estimator.train_and_evaluate`, in one process."""

from tf2migrate.rule import NONE, Call, Example, Handle, Rule, Value, options
from tf2migrate_rules.convert.training.model_functions import follow

rule = Rule(
    "train-and-evaluate",
    "tf.estimator is gone. The support file trains, and evaluates checkpoints as they are written.",
    "It runs in one process, whatever `TF_CONFIG` says. Exporters are not converted.",
    examples=[
        Example(
            """
            import tensorflow as tf


            def model_fn(features, mode):
                loss = tf.square(tf.Variable(0.0) - features)
                step = tf.train.get_global_step()
                train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, step)
                return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


            def input_fn():
                return tf.data.Dataset.from_tensors(1.0).repeat()


            training, scoring = tf.estimator.TrainSpec(input_fn, 3), tf.estimator.EvalSpec(input_fn)
            model = tf.estimator.Estimator(model_fn)
            print(tf.estimator.train_and_evaluate(model, training, scoring)[0]["loss"])
            """,
            """
            import tensorflow as tf
            from tf2_support import (
                Estimator,
                EstimatorSpec,
                EvalSpec,
                GradientDescentOptimizer,
                TrainSpec,
                minimize_in_training,
                store,
                train_and_evaluate,
            )


            def model_fn(features, mode):
                loss = tf.square(store.variable(0.0) - features)
                step = store.get_global_step()
                train_op = minimize_in_training(GradientDescentOptimizer(0.1), loss, global_step=step)
                return EstimatorSpec(mode, loss=loss, train_op=train_op)


            def input_fn():
                return tf.data.Dataset.from_tensors(1.0).repeat()


            training, scoring = TrainSpec(input_fn, 3), EvalSpec(input_fn)
            model = Estimator(model_fn)
            print(train_and_evaluate(model, training, scoring)[0]["loss"])
            """,  # noqa: E501
        )
    ],
)


@rule.call(
    "tf.estimator.TrainSpec", reference="support.TrainSpec", parameters="input_fn, max_steps, hooks"
)
@rule.support({"tf.estimator.EvalSpec": "EvalSpec"})
def phase(call: Call) -> Value:
    return call.handle("Phase")


@rule.support({"tf.estimator.train_and_evaluate": "train_and_evaluate"})
def train_and_evaluate(call: Call) -> Value:
    for mode, parameter in (("train", "train_spec"), ("eval", "eval_spec")):
        for estimator in options(call["estimator"] or NONE):
            for given in options(call[parameter] or NONE):
                if [getattr(one, "kind", "") for one in (estimator, given)] != [
                    "Estimator",
                    "Phase",
                ]:
                    raise call.refuse(
                        "Give this an Estimator with a `model_fn`, a TrainSpec and an EvalSpec."
                    )
                assert isinstance(given, Handle)
                follow(call, mode, estimator, given.call)
    return call.opaque()
