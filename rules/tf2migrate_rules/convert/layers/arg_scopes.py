"""slim's `arg_scope`, whose defaults reach the layers inside it."""

import ast
from collections.abc import Callable

from tf2migrate.rule import (
    NONE,
    Argument,
    Call,
    Const,
    Example,
    External,
    Handle,
    Rule,
    Unknown,
    Value,
    either,
    options,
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

Defaults = dict[Value, dict[str, Value]]  # For each function, its keyword arguments.


def _innermost(call: Call) -> list[Handle]:
    """The scope that is open, or the several of which one is."""
    for context in reversed(call.state.contexts):
        scopes = [o for o in options(context) if isinstance(o, Handle) and o.kind == "ArgScope"]
        if scopes:
            return scopes
    return []


def in_each_open_scope(model: Callable[[Call], Value]) -> Callable[[Call], Value]:
    """For a model that reads the defaults, where a flag may have chosen the scope."""

    def in_each(call: Call) -> Value:
        def inside(scope: Value) -> Value:
            with call.state.changed(contexts=(*call.state.contexts, scope)):
                return model(call)

        scopes = _innermost(call)
        return call.each(either(scopes), inside) if scopes[1:] else model(call)

    return in_each


def _open_defaults(call: Call) -> Defaults:
    (found,) = [scope.info["defaults"] for scope in _innermost(call)] or [{}]
    return dict(found)


def scoped_arguments(call: Call, function: Value | None = None) -> list[Argument]:
    """What the open scopes add to the arguments of a call."""
    defaults = _open_defaults(call).get(function or External(call.name), {})
    given = {*call.bound, *(argument.keyword for argument in call.arguments)}
    return [Argument(value, name) for name, value in defaults.items() if name not in given]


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
        return _handle(call, target.info["defaults"], target)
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


def scope_with(call: Call, added: Defaults) -> Handle:
    """A scope that has these defaults on top of the open ones."""
    defaults = _open_defaults(call)
    for function, given in added.items():
        defaults[function] = defaults.get(function, {}) | given
    return _handle(call, defaults)


def _handle(call: Call, defaults: Defaults, *held: Value) -> Handle:
    values = [*held, *(value for given in defaults.values() for value in given.values())]
    scope = call.handle("ArgScope", defaults=defaults)
    if call.consume(*values):
        # The layers inside need this very statement, not only the tensors that it holds.
        call.keeps_state, call.suggested_name = True, "layer_defaults"
        scope.holds = (call.tensor(inputs=values),)
    return scope


def scope_tensors(call: Call) -> list[Value]:
    """Stand for the open scopes that hold tensors, which a step must open again."""
    contexts = (option for context in call.state.contexts for option in options(context))
    return [c for c in contexts if isinstance(c, Handle) and c.kind == "ArgScope" and c.holds]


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
