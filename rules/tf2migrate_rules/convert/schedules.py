"""Learning rate schedules."""

from tf2migrate.rule import Call, Rule, Value

rule = Rule(
    "schedules",
    "This schedule is gone. The support file's reads the same step variable.",
    """
    Keras schedules count the optimizer's own steps. TF1's read a variable, which may be advanced by
    two optimizers, or by none.
    """,
)

_NAMES = (
    "exponential_decay natural_exp_decay inverse_time_decay polynomial_decay cosine_decay "
    "linear_cosine_decay cosine_decay_restarts piecewise_constant"
)


@rule.support({f"tf.train.{name}": name for name in _NAMES.split()})
def schedule(call: Call) -> Value:
    call.suggested_name = "learning_rate"
    return call.tensor()
