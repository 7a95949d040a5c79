"""`tf.gradients`, and the gradient nodes that optimizers share with it."""

import ast

from tf2migrate.rule import (
    NONE,
    Call,
    Container,
    Example,
    Kind,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    Value,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.training.gradient_nodes import (
    BatchNorms,
    differentiated_twice,
    gradient,
)

rule = Rule(
    "gradients",
    "Gradients come from a GradientTape in TF2.",
    """
    Gradients of variables use the step's tape. One inside the forward pass gets a tape of its own
    around the statements that lead from its source, nested for higher orders. Where those
    statements are out of reach, `tf.gradients` stays: it is legal inside `tf.function`.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [])
            w = tf.Variable(2.0)
            loss = tf.square(w * x)
            slopes = tf.gradients(loss, [w])
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(slopes, {x: 3})[0])
            """,
            """
            import tensorflow as tf
            from tf2_support import to_numpy

            x = tf.TensorSpec([], tf.float32)
            w = tf.Variable(2.0)


            @tf.function(input_signature=[x], autograph=False)
            def slopes_step(x):
                with tf.GradientTape() as tape:
                    loss = tf.square(w * x)
                return tape.gradient(loss, [w])


            print(to_numpy(slopes_step(3))[0])
            """,
        )
    ],
)
rule.alias({"tf2.gradients": "tf.gradients"})


@rule.check
def report_second_derivatives(program: Program) -> None:
    norms = program.trace.state(BatchNorms).in_branches if program.builds_graph else ()
    twice = {n.expression: n.site for n in norms if n in differentiated_twice(program.trace)}
    for node, site in twice.items():
        message = (
            "A second derivative goes through this. Inside `tf.map_fn`, TF1 got that of fused "
            "batch norm wrong and TF2 does not. With `fused=False` both give the same numbers."
        )
        program.report(site.frame, node, message, Kind.FAULT)


@rule.call("tf.gradients", reference="tf.gradients")
def gradients(call: Call) -> Value:
    sources = call["xs"] or NONE
    call.suggested_name = "gradients"
    call.whole_arguments = ("ys",)

    def of(source: Value) -> Node:
        return gradient(call, "ys", "xs", source, call["grad_ys"])

    is_list = [isinstance(option, Container) for option in options(sources)]
    if not any(is_list):
        structured = isinstance(sources, Node) and sources.has(Trait.STRUCTURED)
        result = call.list_of(rest=of(sources)) if structured else call.list_of([of(sources)])
    else:
        items = call.items(sources)
        result = call.list_of(map(of, items.known), items.rest and of(items.rest))
    special = call["stop_gradients"] or call["unconnected_gradients"] or len(set(is_list)) > 1
    call.needs_graph = bool(special) or isinstance(sources, Node) and sources.has(Trait.STRUCTURED)

    def spell() -> None:
        if not call.tape:
            call.keep()
            call.drop("colocate_gradients_with_ops")
            if any(node.role is Role.VARIABLE for node in nodes_in(call["stop_gradients"])):
                # Nothing lies behind a variable, and TF2 rejects one here.
                kept = "[{t} for {t} in tf.nest.flatten({}) if not isinstance({t}, tf.Variable)]"
                call.change("stop_gradients", kept, keyword="stop_gradients")
            call.name_arguments_from("gate_gradients")
            return
        weights = ", output_gradients={grad_ys}" if call["grad_ys"] else ""
        is_tuple = any(isinstance(o, Container) and o.kind != "list" for o in options(sources))
        listed = "list({xs})" if is_tuple else "{xs}" if any(is_list) else "[{xs}]"
        call.takes_first_item = not any(is_list) and _is_indexed(call)
        listed = "{xs}" if call.takes_first_item else listed
        call.replace(f"{{tape}}.gradient({{ys}}, {listed}{weights})")

    if call.builds_graph:
        call.later(spell)
    return result


def _is_indexed(call: Call) -> bool:
    """Whether the call is written `tf.gradients(y, x)[0]`."""
    return any(
        isinstance(node, ast.Subscript)
        and node.value is call.site.node
        and ast.unparse(node.slice) == "0"
        for node in ast.walk(call.site.action.statement)
    )
