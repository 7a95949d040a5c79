"""`pfor`, `vectorized_map`, and the Jacobians of the same private package."""

from tf2migrate.rule import NONE, Call, Example, Rule, Trait, Value
from tf2migrate_rules.convert.graph.branches import inside_branch, tensors_like
from tf2migrate_rules.convert.training.gradient_nodes import gradient

rule = Rule(
    "parallel-for",
    "This was never public. The support file has it, on `tf.vectorized_map`.",
    "A gradient inside the loop stays a `tf.gradients`, since no tape can take one for each turn.",
    examples=[
        Example(
            """
            import tensorflow as tf
            from tensorflow.python.ops.parallel_for.gradients import jacobian

            x = tf.placeholder(tf.float32, [2])
            slopes = jacobian(x * x, x)
            with tf.Session() as sess:
                print(sess.run(slopes, {x: [1, 2]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import jacobian as tf2_jacobian

            x = tf.TensorSpec([2], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def slopes_step(x):
                return tf2_jacobian(x * x, x)


            print(slopes_step([1, 2]).numpy())
            """,
        )
    ],
)

_PACKAGE = "tf.python.ops.parallel_for"
rule.alias(
    {
        f"{_PACKAGE}.control_flow_ops.pfor": f"{_PACKAGE}.pfor",
        **{f"{_PACKAGE}.gradients.{n}": f"{_PACKAGE}.{n}" for n in ("jacobian", "batch_jacobian")},
    }
)


def _stacked(call: Call, function: Value | None, given: Value) -> Value:
    calls = len(call.trace.calls)
    result = inside_branch(call, function, given)
    for inner in call.trace.calls[calls:]:
        inner.needs_graph |= inner.name == "tf.gradients"
    return tensors_like(call, result, [result, given])


@rule.support({f"{_PACKAGE}.pfor": "pfor"})
def pfor(call: Call) -> Value:
    return _stacked(call, call["loop_fn"], call.tensor(inputs=[call["iters"]]))


@rule.call("tf.vectorized_map", reference="tf.vectorized_map", parameters="fn, elems, **newer")
def vectorized_map(call: Call) -> Value:
    return _stacked(call, call["fn"], tensors_like(call, call["elems"] or NONE, [call["elems"]]))


@rule.support({f"{_PACKAGE}.{name}": name for name in ("jacobian", "batch_jacobian")})
def jacobian(call: Call) -> Value:
    if not call.builds_graph:
        raise call.refuse("This needs a graph. Use the `jacobian` of a `tf.GradientTape`.")
    source = "inp" if "inp" in call.bound else "inputs"
    call.needs_graph = True
    slopes = gradient(call, "output", source, call[source] or NONE)
    slopes.traits &= ~Trait.STRUCTURED
    return tensors_like(call, call[source] or NONE, [slopes])
