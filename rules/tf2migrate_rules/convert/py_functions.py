"""Python functions inside the graph, and `tf.custom_gradient`."""

from tf2migrate.rule import NONE, Call, Container, Example, Function, Role, Rule, Trait, Value

rule = Rule(
    "py-func",
    "`tf.py_func` is `tf.numpy_function` in TF2.",
    """
    The function still runs once in each step that needs its result, and in no other step.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [3])
            middle = tf.py_func(np.median, [x], tf.float32)
            with tf.Session() as sess:
                print(sess.run(middle, {x: [1.0, 7.0, 2.5]}))
            """,
            """
            import numpy as np
            import tensorflow as tf

            x = tf.TensorSpec([3], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def middle_step(x):
                return tf.numpy_function(np.median, [x], tf.float32)


            print(middle_step([1.0, 7.0, 2.5]).numpy())
            """,
        )
    ],
)


def _python_op(call: Call, traits: Trait) -> Value:
    """The function is not followed: it runs with each step, so none of it is setup work."""
    traits |= Trait.VARYING if call.constant("stateful") is False else Trait.EFFECT
    types = call["Tout"]
    if not isinstance(types, Container):
        return call.tensor(traits, [call["inp"]])
    items = call.items(types)
    if not items.every():
        return call.node(Role.OP, traits, [call["inp"]])
    results = call.tensor(traits | Trait.STRUCTURED, [call["inp"]])
    if items.rest:
        return results
    return call.list_of([call.tensor(inputs=[results]) for _ in items.known])


@rule.call("tf.py_func", reference="tf.numpy_function")
def py_func(call: Call) -> Value:
    return _python_op(call, Trait.NO_GRADIENT)


@rule.call("tf.numpy_function", reference="tf.numpy_function", parameters="func, inp, Tout, name")
def numpy_function(call: Call) -> Value:
    call.name_arguments_from("name")
    return _python_op(call, Trait.NO_GRADIENT)


@rule.call("tf.py_function", reference="tf.py_function")
def py_function(call: Call) -> Value:
    return _python_op(call, Trait.NONE)


@rule.call("tf.custom_gradient", reference="tf.custom_gradient")
def custom_gradient(call: Call) -> Value:
    return call.handle("CustomGradient")


@rule.call("CustomGradient.__call__")
def call_with_custom_gradient(call: Call) -> Value:
    function = getattr(call.receiver, "info", {})["call"]["f"] or NONE
    if isinstance(function, Function) and function.owner is None and function.closure.is_class:
        if call.machine.must_follow_tensors:
            raise call.refuse("The custom gradient is on a method. Make it a plain function.")
        return call.tensor(Trait.STRUCTURED | Trait.VARYING)
    pair = call.items(call.machine.call(function, call.arguments))
    if len(pair.known) != 2:
        return call.tensor(Trait.STRUCTURED | Trait.VARYING)
    result, gradient = pair.known
    outputs = call.items(result).known if isinstance(result, Container) else (result,)
    needs = [result, call.invoke(gradient, *outputs), *call.inputs()]
    if isinstance(result, Container):
        return call.list_of([call.tensor(inputs=needs) for _ in outputs])
    return call.tensor(inputs=needs)
