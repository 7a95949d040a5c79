"""The everyday classes of `tf.distributions`."""

from tf2migrate.rule import Call, Example, Handle, Rule, Trait, Value

rule = Rule(
    "distributions",
    "tf.distributions is gone. The support file has this class.",
    """
    A distribution is made anew in each step, from that step's tensors. As in TF1, gradients flow
    through the samples of the continuous ones.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            mean = tf.placeholder(tf.float32, [])
            surprise = -tf.distributions.Normal(mean, 2.0).log_prob(1.0)
            with tf.Session() as sess:
                print(sess.run(surprise, {mean: 0.5}))
            """,
            """
            import tensorflow as tf
            from tf2_support import Normal

            mean = tf.TensorSpec([], tf.float32)


            @tf.function(input_signature=[mean], autograph=False)
            def surprise_step(mean):
                return -Normal(mean, 2.0).log_prob(1.0)


            print(surprise_step(0.5).numpy())
            """,
        )
    ],
)

_SHARED = "sample prob log_prob"
_MEMBERS = {
    "tf.distributions.Normal": "cdf entropy kl_divergence mean mode stddev variance loc scale",
    "tf.distributions.Categorical": "entropy kl_divergence mode logits probs",
    "tf.distributions.Bernoulli": "entropy kl_divergence mean mode stddev variance logits probs",
    "tf.contrib.distributions.Poisson": "mean stddev variance rate",
    "tf.contrib.distributions.MultivariateNormalDiag": (
        "entropy kl_divergence mean stddev variance loc"
    ),
}
_ATTRIBUTES = ("loc", "scale", "logits", "probs", "rate")
_METHODS = {name for names in (_SHARED, *_MEMBERS.values()) for name in names.split()}


@rule.support({name: name.rpartition(".")[2] for name in _MEMBERS})
def distribution(call: Call) -> Value:
    made = call.handle("Distribution")
    made.holds = (call.tensor(),)
    call.suggested_name = "distribution"
    return made


@rule.attribute(*(f"Distribution.{name}" for name in _ATTRIBUTES))
@rule.call(*(f"Distribution.{name}" for name in sorted(_METHODS.difference(_ATTRIBUTES))))
def member(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    kind, name = call.receiver.info["call"].name, call.name.partition(".")[2]
    if name not in f"{_SHARED} {_MEMBERS[kind]}".split():
        raise call.refuse(f"The support file's {kind} has no `{name}`. Write out its formula.")
    return call.tensor(Trait.RANDOM if name == "sample" else Trait.NONE)


@rule.support({"tf.distributions.kl_divergence": "kl_divergence"})
def kl_divergence(call: Call) -> Value:
    return call.tensor()
