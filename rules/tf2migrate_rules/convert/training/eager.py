"""`contrib.eager`, and TF1's optimizers in programs that ran eagerly."""

from dataclasses import dataclass

from tf2migrate.rule import NONE, Call, Example, Rule, Trait, Value

rule = Rule(
    "contrib-eager",
    "contrib.eager is gone. TF2 runs eagerly, and it or the support file has this part.",
    "The functions that made gradient functions now do so with a `tf.GradientTape`.",
    examples=[
        Example(
            """
            import tensorflow as tf

            tfe = tf.contrib.eager

            tf.enable_eager_execution()
            slope = tfe.gradients_function(lambda x: x * x)
            print(float(slope(3.0)[0]))
            """,
            """
            import tensorflow as tf
            from tf2_support import gradients_function

            slope = gradients_function(lambda x: x * x)
            print(float(slope(3.0)[0]))
            """,
        )
    ],
)

_EAGER = "tf.contrib.eager"
_SAME = """
    enable_eager_execution executing_eagerly Variable GradientTape custom_gradient TensorSpec
    make_template
"""
rule.alias(
    {
        **{f"{_EAGER}.{name}": f"tf.{name}" for name in _SAME.split()},
        f"{_EAGER}.in_eager_mode": "tf.executing_eagerly",
        f"{_EAGER}.py_func": "tf.py_function",
        f"{_EAGER}.Checkpoint": "tf2.train.Checkpoint",
        f"{_EAGER}.python.tfe": _EAGER,
    }
)


@dataclass
class _Mode:
    is_switched: bool = False


@rule.call("tf.enable_eager_execution")
def switch_on(call: Call) -> None:
    call.remove()
    call.trace.state(_Mode).is_switched = True


def was_switched_to_eager(call: Call) -> bool:
    return call.trace.state(_Mode).is_switched and not call.builds_graph


def eager_optimizer(call: Call) -> Value:
    """It keeps all its methods, since a loss is a function here and no step is written."""
    call.wrap("support.with_minimize({})")
    return call.handle("EagerOptimizer", stays_in_project=True)


_OF_OPTIMIZERS = "minimize compute_gradients apply_gradients variables get_slot get_slot_names"


@rule.call(*(f"EagerOptimizer.{n}" for n in _OF_OPTIMIZERS.split()), parameters="*args, **kwargs")
def method_of_optimizer(call: Call) -> Value:
    if call.name.endswith(("minimize", "compute_gradients")):
        step, name = ("global_step, ", ", name") if call.name.endswith("minimize") else ("", "")
        call.bind(f"loss, {step}var_list, *, grad_loss{name}")
        call.invoke(call["loss"] or NONE)
    return call.tensor(Trait.STRUCTURED | Trait.VARYING)


def _require_eager(call: Call) -> None:
    if call.builds_graph:
        raise call.refuse(f"{call.name} only converts in a program that runs without a session.")


_GRADIENTS = """
    implicit_gradients implicit_value_and_gradients gradients_function value_and_gradients_function
"""


@rule.support({f"{_EAGER}.{name}": name for name in _GRADIENTS.split()})
def gradient_function(call: Call) -> Value:
    _require_eager(call)
    return call.handle("GradientFunction", function=call["f"])


@rule.call("GradientFunction.__call__", parameters="*args, **kwargs")
def gradients(call: Call) -> Value:
    function = call.owner.info["function"] or NONE
    result = call.forward(function, [a for a in call.arguments if a.keyword != "dy"])
    return call.tensor(Trait.STRUCTURED | Trait.VARYING, [result])


@rule.call(
    f"{_EAGER}.defun", reference="tf.function", parameters="func, input_signature, autograph"
)
def compiled(call: Call) -> Value | None:
    _require_eager(call)
    return call["func"]


@rule.support(
    {
        f"{_EAGER}.Iterator": "EagerIterator",
        f"{_EAGER}.metrics.Mean": "EagerMean",
        f"{_EAGER}.metrics.Accuracy": "EagerAccuracy",
    }
)
def stateful(call: Call) -> Value:
    _require_eager(call)
    call.acts()
    return call.opaque()


@rule.call(f"{_EAGER}.num_gpus", parameters="")
def count_gpus(call: Call) -> Value:
    call.replace('len(tf.config.list_logical_devices("GPU"))')
    return call.opaque()
