"""`tf.layers` functions."""

from tf2migrate.rule import Call, Node, Role, Rule, Trait, Value
from tf2migrate_rules.convert.graph_collections import collect
from tf2migrate_rules.convert.variables import uses_store

rule = Rule(
    "layers",
    "tf.layers is gone. The support file has this layer, with TF1's variable names and numbers.",
    """
    Keras' layers have other defaults, other variable names and other batch norm statistics, so
    old checkpoints and results would not carry over.
    """,
)


def layer(call: Call, traits: Trait = Trait.NONE, activation: str = "activation") -> Node:
    """The output of a layer with variables, after the user's activation if there is one."""
    uses_store(call)
    output = call.tensor(Trait.VARYING | traits)
    if function := call[activation]:
        return call.tensor(inputs=[output, call.invoke(function, output)])
    return output


_WITH_VARIABLES = "dense conv1d conv2d conv3d conv2d_transpose conv3d_transpose separable_conv2d"


@rule.support({f"tf.layers.{name}": name for name in _WITH_VARIABLES.split()})
def with_variables(call: Call) -> Value:
    return layer(call)


@rule.support({"tf.layers.batch_normalization": "batch_normalization"})
def batch_normalization(call: Call) -> Value:
    output = layer(call)
    if call.constant("training", False) is not False:
        collect(call, "update_ops", call.node(Role.OP, inputs=[output]))
    return output


@rule.support(
    {
        "tf.layers.flatten": "flatten",
        "tf.layers.dropout": "dropout",
        **{
            f"tf.layers.{kind}_pooling{rank}d": f"{kind}_pooling"
            for kind in ("max", "average")
            for rank in (1, 2, 3)
        },
    }
)
def without_variables(call: Call) -> Value:
    return call.tensor(Trait.RANDOM if call.name.endswith("dropout") else Trait.NONE)
