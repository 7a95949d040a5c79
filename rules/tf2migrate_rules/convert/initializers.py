"""Initializers and regularizers."""

from tf2migrate.rule import Call, Handle, Rule, Trait, Value

rule = Rule(
    "initializers",
    "TF2's initializers and regularizers have other scales. The support file has TF1's.",
    """
    Keras' normal initializers are 20 times narrower by default, one Keras initializer object gives
    same-shaped layers identical weights, and its L2 penalty is twice TF1's.
    """,
)

_NAMES = (
    "zeros ones constant random_uniform random_normal truncated_normal glorot_uniform "
    "glorot_normal variance_scaling orthogonal uniform_unit_scaling"
)
_MORE = "he_normal he_uniform lecun_normal lecun_uniform identity"


@rule.support(
    {
        **{f"tf.{name}_initializer": f"{name}_initializer" for name in _NAMES.split()},
        **{f"tf.initializers.{name}": f"{name}_initializer" for name in _MORE.split()},
        "tf.contrib.layers.xavier_initializer": "xavier_initializer",
        "tf.contrib.layers.xavier_initializer_conv2d": "xavier_initializer",
        "tf.contrib.layers.variance_scaling_initializer": "slim_variance_scaling_initializer",
    }
)
def initializer(call: Call) -> Value:
    made = call.handle("Initializer")
    made.holds = tuple(call.inputs())
    return made


@rule.call("Initializer.__call__", parameters="shape, dtype")
def draw(call: Call) -> Value:
    return call.tensor(Trait.RANDOM)


@rule.support(
    {
        f"tf.contrib.layers.{kind}_regularizer": f"{kind}_regularizer"
        for kind in ("l1", "l2", "l1_l2")
    }
)
def regularizer(call: Call) -> Handle:
    if call.inputs():
        raise call.refuse("This regularizer's scale is a tensor. Multiply the total by it instead.")
    return call.handle("Regularizer")


@rule.call("Regularizer.__call__", parameters="weights")
def penalty(call: Call) -> Value:
    return call.tensor(Trait.MAYBE_NONE)
