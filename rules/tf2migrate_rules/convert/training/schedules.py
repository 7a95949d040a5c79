"""Learning rate schedules."""

from tf2migrate.rule import Call, Example, Rule, Value
from tf2migrate_rules.convert.training.eager import was_switched_to_eager

rule = Rule(
    "schedules",
    "This schedule is gone. The support file's reads the same step variable.",
    """
    Keras schedules count the optimizer's own steps. TF1's read a variable, which may be advanced by
    two optimizers, or by none.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            step = tf.placeholder(tf.int32, [])
            rate = tf.train.exponential_decay(0.1, step, 10, 0.5, staircase=True)
            with tf.Session() as sess:
                print(sess.run(rate, {step: 25}))
            """,
            """
            import tensorflow as tf
            from tf2_support import exponential_decay

            step = tf.TensorSpec([], tf.int32)


            @tf.function(input_signature=[step], autograph=False)
            def rate_step(step):
                return exponential_decay(0.1, step, 10, 0.5, staircase=True)


            print(rate_step(25).numpy())
            """,
        )
    ],
)

_NAMES = (
    "exponential_decay natural_exp_decay inverse_time_decay polynomial_decay cosine_decay "
    "linear_cosine_decay cosine_decay_restarts piecewise_constant"
)


@rule.support({f"tf.train.{name}": name for name in _NAMES.split()})
def schedule(call: Call) -> Value:
    call.suggested_name = "learning_rate"
    if was_switched_to_eager(call):
        call.rename(f"support.as_function(support.{call.name.rpartition('.')[2]})")
        return call.opaque()
    return call.tensor()
