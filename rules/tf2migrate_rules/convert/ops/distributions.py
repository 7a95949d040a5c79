"""The everyday classes of `tf.distributions`."""

from tf2migrate.rule import NONE, Call, Example, Handle, Instance, Rule, Trait, Value, options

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
_CONTRIB, _MOMENTS = "tf.contrib.distributions", "entropy mean stddev variance"
_MEMBERS = {
    "tf.distributions.Normal": "cdf entropy kl_divergence mean mode stddev variance loc scale",
    "tf.distributions.Categorical": "entropy kl_divergence mode logits probs",
    "tf.distributions.Bernoulli": "entropy kl_divergence mean mode stddev variance logits probs",
    "tf.contrib.distributions.Poisson": "mean stddev variance rate",
    "tf.contrib.distributions.MultivariateNormalDiag": (
        "entropy kl_divergence mean stddev variance loc"
    ),
    "tf.distributions.Uniform": f"{_MOMENTS} low high",
    "tf.distributions.Laplace": f"{_MOMENTS} loc scale",
    "tf.distributions.StudentT": "df loc scale",
    "tf.distributions.Gamma": f"{_MOMENTS} kl_divergence concentration rate",
    "tf.distributions.Exponential": f"{_MOMENTS} kl_divergence rate",
    "tf.distributions.Dirichlet": f"{_MOMENTS} kl_divergence concentration",
    "tf.distributions.Beta": f"{_MOMENTS} kl_divergence concentration1 concentration0",
    f"{_CONTRIB}.OneHotCategorical": "entropy kl_divergence mode logits probs",
    f"{_CONTRIB}.ExpRelaxedOneHotCategorical": "temperature logits probs",
    f"{_CONTRIB}.RelaxedOneHotCategorical": "",
    f"{_CONTRIB}.RelaxedBernoulli": "temperature logits probs",
    f"{_CONTRIB}.MultivariateNormalTriL": "entropy kl_divergence mean loc",
    f"{_CONTRIB}.MultivariateNormalFullCovariance": "entropy kl_divergence mean loc",
}
_ATTRIBUTES = """
    df loc scale logits probs rate low high temperature concentration concentration1 concentration0
""".split()
_METHODS = {name for names in (_SHARED, *_MEMBERS.values()) for name in names.split()}


_CHECKS = ("validate_args", "allow_nan_stats")
_BY_LOGITS = "logits=None, probs=None"
_PARAMETERS = {
    "Normal Laplace": "loc, scale",
    "Categorical Bernoulli OneHotCategorical": f"{_BY_LOGITS}, dtype=None",
    "Poisson Exponential": "rate",
    "Uniform": "low=None, high=None",
    "Gamma": "concentration, rate",
    "StudentT": "df, loc, scale",
    "Dirichlet": "concentration",
    "Beta": "concentration1, concentration0",
    "ExpRelaxedOneHotCategorical RelaxedOneHotCategorical RelaxedBernoulli": (
        f"temperature, {_BY_LOGITS}"
    ),
    "MultivariateNormalDiag": "loc, scale_diag=None",
    "MultivariateNormalTriL": "loc, scale_tril",
    "MultivariateNormalFullCovariance": "loc, covariance_matrix",
}


def _parameters_of(name: str) -> str:
    kind = name.rpartition(".")[2]
    return next(text for kinds, text in _PARAMETERS.items() if kind in kinds.split())


def distribution(call: Call) -> Value:
    is_spelt = not any(argument.keyword in ("*", "**") for argument in call.arguments)
    for name in _parameters_of(call.name).split(", ") if is_spelt else ():
        if "=" not in name and not call[name]:
            raise call.refuse(f"{call.name} only converts with `{name}`. Pass it.")
    if not call.name.endswith(".Normal"):
        call.drop(*_CHECKS)
    made = call.handle("Distribution")
    made.holds = (call.tensor(),)
    call.suggested_name = "distribution"
    return made


for _name in _MEMBERS:
    _rest = ", ".join([*["*"] * (not _name.endswith(".Normal")), *_CHECKS, "name"])
    rule.call(
        _name,
        parameters=f"{_parameters_of(_name)}, {_rest}",
        reference=f"support.{_name.rpartition('.')[2]}",
    )(distribution)


def _check_pair(call: Call, first: Value | None, second: Value | None) -> None:
    """The support file knows the divergence only within a class, and from a full normal one."""
    sides = [
        {option.call.name for option in options(side or NONE) if isinstance(option, Handle)}
        for side in (first, second)
    ]
    if any(isinstance(one, Instance) for side in (first, second) for one in options(side or NONE)):
        raise call.refuse("This divergence has no rewrite for your class. Write out its formula.")
    is_full = all(name.endswith(("TriL", "Covariance")) for name in sides[0])
    is_known = all("kl_divergence" in _MEMBERS[name] for name in sides[0])
    if all(sides) and not is_full and (sides[0].isdisjoint(sides[1]) or not is_known):
        raise call.refuse("This divergence has no rewrite. Write out its formula.")


@rule.attribute(*(f"Distribution.{name}" for name in _ATTRIBUTES))
@rule.call(*(f"Distribution.{name}" for name in sorted(_METHODS.difference(_ATTRIBUTES))))
def member(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    kind, name = call.owner.call.name, call.name.partition(".")[2]
    # TF1 took the density of a relaxed sample from a cache of what it was made of.
    shared = "sample" if ".Relaxed" in kind else _SHARED
    if name not in f"{shared} {_MEMBERS[kind]}".split():
        raise call.refuse(f"`{name}` of {kind} has no rewrite. Write out its formula.")
    if name == "kl_divergence" and call.arguments:
        _check_pair(call, call.receiver, call.arguments[0].value)
    return call.tensor(Trait.RANDOM if name == "sample" else Trait.NONE)


@rule.support({"tf.distributions.kl_divergence": "kl_divergence"})
def kl_divergence(call: Call) -> Value:
    first, second = call["distribution_a"] or NONE, call["distribution_b"] or NONE
    if isinstance(first, Instance):
        return call.invoke(call.get_attribute(first, "kl_divergence"), second)
    _check_pair(call, first, second)
    return call.tensor()
