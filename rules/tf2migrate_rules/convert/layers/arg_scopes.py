"""slim's `arg_scope`, whose defaults reach the layers inside it."""

import ast

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Example,
    Handle,
    Rule,
    Unknown,
    Value,
    options,
)
from tf2migrate_rules.convert.layers.open_scopes import (
    in_each_open_scope,
    scope_handle,
    scope_with,
    scoped_arguments,
)

rule = Rule(
    "arg-scope",
    "slim is gone. The support file has `arg_scope`, for its own layers and yours.",
    """
    A scope that holds a tensor, such as `is_training`, is made again in each step that runs a layer
    inside it.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            slim = tf.contrib.slim
            x = tf.placeholder(tf.float32, [None, 2])
            with slim.arg_scope([slim.fully_connected], weights_initializer=tf.ones_initializer()):
                y = slim.fully_connected(slim.fully_connected(x, 3), 1)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(y, {x: [[1, 2]]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import arg_scope, fully_connected, keeps_state, ones_initializer, trace_once

            x = tf.TensorSpec([None, 2], tf.float32)


            @keeps_state
            def compute_y(x):
                with arg_scope([fully_connected], weights_initializer=ones_initializer()):
                    y = fully_connected(fully_connected(x, 3), 1)
                return y


            trace_once(compute_y, x)


            @tf.function(input_signature=[x], autograph=False)
            def y_step(x):
                return compute_y(x)


            print(y_step([[1, 2]]).numpy())
            """,  # noqa: E501
        )
    ],
)
rule.alias(
    {
        f"tf.contrib.{module}.{name}": f"tf.contrib.framework.{name}"
        for module in ("slim", "framework.python.ops")
        for name in ("arg_scope", "add_arg_scope")
    }
    | {
        f"tf.contrib.framework.arg_scope.{name}": f"tf.contrib.framework.{name}"
        for name in ("arg_scope", "add_arg_scope")
    }
)


@rule.support({"tf.contrib.framework.arg_scope": "arg_scope"})
@in_each_open_scope
def arg_scope(call: Call) -> Value:
    if call.is_dry_run:
        return call.opaque()
    if any(isinstance(node, ast.Yield) for node in ast.walk(call.site.frame.node)):
        if call.site.frame.function:
            raise call.refuse("This arg_scope stays open across a `yield`. Return it instead.")
    return call.each(call["list_ops_or_scope"] or call.opaque(), lambda v: _scope(call, v))


def _scope(call: Call, target: Value) -> Handle:
    if any(argument.keyword in ("*", "**") for argument in call.arguments):
        raise call.refuse("These defaults are only known when the program runs. Spell them out.")
    if isinstance(target, Handle) and target.kind == "ArgScope":
        return scope_handle(call, target.info["defaults"], target)
    functions = call.items(target)
    if functions.rest or any(len(options(function)) > 1 for function in functions.known):
        raise call.refuse(
            "Which layers this arg_scope is for is only known when the program runs. List "
            "them here."
        )
    given = {n: a.value for n, a in call.bound.items() if n != "list_ops_or_scope"}
    if not all(isinstance(name, Const | Unknown) for name in options(given.get("device", NONE))):
        raise call.refuse("TF2 takes no device function. Name the device.")
    return scope_with(call, dict.fromkeys(functions.known, given))


@rule.support({"tf.contrib.framework.add_arg_scope": "add_arg_scope"})
def add_arg_scope(call: Call) -> Value:
    return call.handle("ScopedFunction", function=call["func"])


@rule.call("ScopedFunction.__call__")
@in_each_open_scope
def scoped_function(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    call.keeps_state = True
    added = scoped_arguments(call, call.receiver)
    return call.forward(call.receiver.info["function"], [*call.arguments, *added])
