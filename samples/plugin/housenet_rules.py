"""Converts uses of `housenet` to plain TensorFlow."""

from tf2migrate.rule import Call, Example, Rule, Trait, Value

rule = Rule(
    "housenet",
    "housenet is built on TF1. This is its TF2 form.",
    "`leaky` keeps housenet's slope of 0.1; TensorFlow's own default is 0.2.",
    examples=[
        Example(
            """
            import housenet
            import tensorflow as tf

            print(housenet.leaky(tf.constant(-1.0)))
            """,
            """
            import tensorflow as tf

            print(tf.nn.leaky_relu(tf.constant(-1.0), alpha=0.1))
            """,
        )
    ],
)


@rule.call("housenet.leaky", parameters="x, leak")
def leaky(call: Call) -> Value:
    call.rename("tf.nn.leaky_relu")
    call.change("x", keyword="features" if call.bound["x"].keyword else None)
    if "leak" in call.bound:
        call.change("leak", keyword="alpha")
    else:
        call.add("alpha", "0.1")
    return call.tensor()


@rule.call("housenet.jitter", parameters="x, amount")
def jitter(call: Call) -> Value:
    call.replace(
        "{clean} + tf.random.normal(tf.shape({clean}), stddev={amount})", before=["{clean} = {x}"]
    )
    call.needs_own_statement = True
    return call.tensor(Trait.RANDOM)


rule.manual(
    ["housenet", "housenet.on_farm"],
    "Only `leaky` and `jitter` have a TF2 form. Ask the platform team.",
)
