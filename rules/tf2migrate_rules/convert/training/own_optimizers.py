"""The program's own subclasses of `tf.train.Optimizer`."""

from tf2migrate.rule import Call, Example, Instance, Refusal, Rule, Value
from tf2migrate_rules.convert.rnn.rnn import bind_constructor, own_method
from tf2migrate_rules.convert.training.optimizers import _PARTS

rule = Rule(
    "optimizer-subclasses",
    "tf.train.Optimizer is gone. The support file has a base class in its place.",
    """
    A subclass that defines `apply_gradients` is converted like any other graph code. One that
    leaves this to the base class may be defined, but is refused once it is used, and so is a
    subclass of a stock optimizer such as Adam.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            class SignDescent(tf.train.Optimizer):
                def __init__(self, rate):
                    super().__init__(False, "SignDescent")
                    self.rate = rate

                def apply_gradients(self, pairs, global_step=None, name=None):
                    return tf.group(*[w.assign_sub(self.rate * tf.sign(g)) for g, w in pairs])

            w = tf.Variable(3.0)
            train = SignDescent(0.5).apply_gradients(zip(tf.gradients(w * w, [w]), [w]))
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                sess.run(train)
                print(sess.run(w))
            """,
            """
            import tensorflow as tf
            from tf2_support import OptimizerBase

            class SignDescent(OptimizerBase):
                def __init__(self, rate):
                    super().__init__(False, "SignDescent")
                    self.rate = rate

                def apply_gradients(self, pairs, global_step=None, name=None):
                    return [*[w.assign_sub(self.rate * tf.sign(g)) for g, w in pairs]]

            w = tf.Variable(3.0)


            @tf.function(autograph=False)
            def train_step():
                with tf.GradientTape() as tape:
                    result = w * w
                SignDescent(0.5).apply_gradients(zip(tape.gradient(result, [w]), [w]))


            train_step()
            print(w.numpy())
            """,
        )
    ],
)

_BASE = "tf.train.Optimizer"
_ADVICE = (
    "Give the class its own `apply_gradients`, which keeps its state in variables and updates with "
    "`tf.assign`, and call that with the results of `tf.gradients`."
)
_INHERITED = """
    minimize compute_gradients apply_gradients variables get_slot get_slot_names _zeros_slot
    _get_or_make_slot _get_or_make_slot_with_initializer _create_non_slot_variable
""".split()


def _owner(call: Call) -> Value | None:
    """The object, also in `Base.method(self)`."""
    return call.receiver or next((argument.value for argument in call.arguments), None)


def _refusal(call: Call, problem: str, advice: str) -> Refusal:
    """One for the whole class, where it is defined."""
    owner = _owner(call)
    if not isinstance(owner, Instance) or not owner.of:
        return call.refuse(f"This optimizer {problem}. {advice}")
    definition = owner.of.node
    span = owner.of.scope.frame.source.span(definition.bases[0])
    return Refusal(span, f"{definition.name} {problem}. {advice}", rule.id)


@rule.support({_BASE: "OptimizerBase"})
def bare_optimizer(call: Call) -> None:
    raise call.refuse("This optimizer has no update rule. Use one of its subclasses.")


@rule.call(
    f"{_BASE}.__init__", reference="support.OptimizerBase.__init__", parameters="*args, **kwargs"
)
def constructor(call: Call) -> None:
    bind_constructor(call, "use_locking, name")
    if call.receiver and not own_method(call, call.receiver, "apply_gradients"):
        raise _refusal(call, "leaves its updates to TF1's base class, which TF2 lacks", _ADVICE)


@rule.call(f"{_BASE}.get_name", parameters="")
def name(call: Call) -> Value:
    return call.opaque()


@rule.call(*(f"{_BASE}.{method}" for method in _INHERITED), parameters="*args, **kwargs")
def inherited(call: Call) -> None:
    method = call.name.rpartition(".")[2]
    raise _refusal(call, f"inherits `{method}` from TF1's base class, which TF2 lacks", _ADVICE)


@rule.call(
    *(f"{base}.{method}" for base in _PARTS for method in ("__init__", *_INHERITED)),
    parameters="*args, **kwargs",
)
def subclass_of_stock_optimizer(call: Call) -> None:
    base, _, method = call.name.rpartition(".")
    if method == "__init__" and call.receiver and not call.inputs():
        call.acts()  # The support file's class of that name takes the same arguments.
        return
    advice = (
        "Make it a plain class that keeps such an optimizer in an attribute, calls that in place "
        "of `super()`, and has its own `minimize`. Keep each object of that class in a name."
    )
    raise _refusal(call, f"subclasses {base}, which only converts as it is", advice)
