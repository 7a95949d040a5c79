"""`tf.make_template`."""

from tf2migrate.rule import Argument, Call, Example, Handle, Rule, Value
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "templates",
    "Templates are gone. The support file's share their variables under the same names.",
    "The first call decides the scope, as in TF1.",
    examples=[
        Example(
            """
            import tensorflow as tf

            def scaled(x):
                return x * tf.get_variable("w", initializer=2.0)

            scale = tf.make_template("scale", scaled)
            x = tf.placeholder(tf.float32, [])
            y = scale(scale(x))
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(y, {x: 3}), [v.name for v in tf.trainable_variables()])
            """,
            """
            import tensorflow as tf
            from tf2_support import keeps_state, make_template, store, trace_once

            def scaled(x):
                return x * store.get_variable("w", initializer=2.0)

            scale = make_template("scale", scaled)
            x = tf.TensorSpec([], tf.float32)


            @keeps_state
            def compute_y(x):
                return scale(scale(x))


            trace_once(compute_y, x)


            @tf.function(input_signature=[x], autograph=False)
            def y_step(x):
                return compute_y(x)


            print(y_step(3).numpy(), [v.name for v in store.trainable_variables()])
            """,
        )
    ],
)

_OPTIONS = ("create_scope_now_", "unique_name_", "custom_getter_")


@rule.support({"tf.make_template": "make_template"})
def make_template(call: Call) -> Value:
    if any(name in call.bound for name in _OPTIONS) or call.inputs():
        raise call.refuse("Give this template only a name, a function and plain Python values.")
    uses_store(call)
    call.belongs_to_setup, call.suggested_name = True, "template"
    fixed = {name: a.value for name, a in call.bound.items() if name not in ("name_", "func_")}
    return call.handle("Template", function=call["func_"], fixed=fixed)


@rule.call("Template.__call__")
def call_template(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    uses_store(call)
    given, info = {argument.keyword for argument in call.arguments}, call.receiver.info
    fixed = [Argument(value, name) for name, value in info["fixed"].items() if name not in given]
    return call.forward(info["function"], [*call.arguments, *fixed])
