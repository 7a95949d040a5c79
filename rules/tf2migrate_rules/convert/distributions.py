"""The everyday classes of `tf.distributions`."""

from tf2migrate.rule import Call, Handle, Rule, Trait, Value

rule = Rule(
    "distributions",
    "tf.distributions is gone. The support file has this class.",
    """
    A distribution is made anew in each step, from that step's tensors. As in TF1, gradients flow
    through the samples of the continuous ones.
    """,
)

_SHARED = "sample prob log_prob"
_MEMBERS = {
    "tf.distributions.Normal": "cdf entropy kl_divergence mean mode stddev variance loc scale",
    "tf.distributions.Categorical": "entropy kl_divergence mode logits probs",
    "tf.distributions.Bernoulli": "entropy kl_divergence mean mode stddev variance logits probs",
    "tf.contrib.distributions.Poisson": "mean stddev variance rate",
    "tf.contrib.distributions.MultivariateNormalDiag": "entropy kl_divergence mean stddev variance loc",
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
