"""Initializers and regularizers."""

import ast

from tf2migrate.rule import (
    NONE,
    Call,
    Example,
    External,
    Function,
    Handle,
    Program,
    Rule,
    Trait,
    Value,
    options,
)
from tf2migrate_rules.convert.graph.collecting import collect
from tf2migrate_rules.convert.layers.layer_calls import through
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "initializers",
    "TF2's initializers and regularizers have other scales. The support file has TF1's.",
    """
    Keras' normal initializers are 20 times narrower by default, one Keras initializer object gives
    same-shaped layers identical weights, and its L2 penalty is twice TF1's.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            w = tf.get_variable("w", [2], initializer=tf.constant_initializer([3, 4]))
            penalty = tf.contrib.layers.l2_regularizer(0.1)(w)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(penalty))
            """,
            """
            import tensorflow as tf
            from tf2_support import constant_initializer, l2_regularizer, to_numpy

            w = tf.Variable(constant_initializer([3, 4])([2]), name="w")


            @tf.function(autograph=False)
            def penalty_step():
                return l2_regularizer(0.1)(w)


            print(to_numpy(penalty_step()))
            """,
        )
    ],
)

_NAMES = (
    "zeros ones constant random_uniform random_normal truncated_normal glorot_uniform "
    "glorot_normal variance_scaling orthogonal uniform_unit_scaling"
)
_MORE = "he_normal he_uniform lecun_normal lecun_uniform identity"


@rule.support(
    {
        **{f"tf.{name}_initializer": f"{name}_initializer" for name in _NAMES.split()},
        **{f"tf.initializers.{name}": f"{name}_initializer" for name in _MORE.split()},
        "tf.contrib.layers.xavier_initializer": "xavier_initializer",
        "tf.contrib.layers.xavier_initializer_conv2d": "xavier_initializer",
        "tf.contrib.layers.variance_scaling_initializer": "slim_variance_scaling_initializer",
    }
)
def initializer(call: Call) -> Value:
    made = call.handle("Initializer")
    made.holds = tuple(call.inputs())
    return made


@rule.check
def allow_names(program: Program) -> None:
    """Layers also take an initializer's name, for which the support file then needs a table."""
    trace = program.trace
    keywords = (n for s in trace.sources.values() for n in s.parents if isinstance(n, ast.keyword))
    is_written = any(_is_for_initializer(k.arg) and _is_text(k.value) for k in keywords)
    if trace.facts.uses_store and (is_written or any(map(_may_name_initializer, trace.calls))):
        for editor in program.editors.values():
            editor.support_paths.add("_named_initializer")


def _is_for_initializer(parameter: str | None) -> bool:
    return "initializer" in (parameter or "")


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _may_name_initializer(call: Call) -> bool:
    if call.name in ("tf.get_variable", "tf.variable_scope"):  # These took no names.
        return False
    named = [*call.bound.items(), *((a.keyword, a) for a in call.arguments)]
    given = (a.value for name, a in named if _is_for_initializer(name) or name in ("*", "**"))
    found = (option for value in given for option in options(value))
    return any(one != NONE and not isinstance(one, Handle | Function | External) for one in found)


@rule.call("Initializer.__call__", parameters="shape, dtype")
def draw(call: Call) -> Value:
    return call.tensor(Trait.RANDOM)


@rule.support(
    {
        f"tf.contrib.layers.{kind}_regularizer": f"{kind}_regularizer"
        for kind in ("l1", "l2", "l1_l2")
    }
)
def regularizer(call: Call) -> Handle:
    if call.inputs():
        raise call.refuse("This regularizer's scale is a tensor. Multiply the total by it instead.")
    return call.handle("Regularizer")


@rule.support({"tf.no_regularizer": "no_regularizer"})
def no_regularizer(call: Call) -> Value:
    return NONE


@rule.support({"tf.contrib.layers.sum_regularizer": "sum_regularizer"})
def sum_regularizer(call: Call) -> Handle:
    return call.handle("Regularizer")


@rule.support({"tf.contrib.layers.apply_regularization": "apply_regularization"})
def apply_regularization(call: Call) -> Value:
    uses_store(call)
    total = through(call, call["regularizer"], call.tensor(Trait.VARYING))
    collect(call, "regularization_losses", total)
    return total


@rule.call("Regularizer.__call__", parameters="weights")
def penalty(call: Call) -> Value:
    return call.tensor(Trait.MAYBE_NONE)
