"""`tf.assign` and the `scatter_*` family become methods of the variable."""

from tf2migrate.rule import (
    Call,
    Example,
    Node,
    Rule,
    Trace,
    Trait,
    Value,
    differentiable_ancestors,
    nodes_in,
)
from tf2migrate_rules.repair.scatter_gradient import repair_scatter

rule = Rule(
    "assignments",
    "Assignments are methods of the variable in TF2, and run only in the steps that fetched them.",
    """
    TF1 gave no gradient through the result of an assign, and TF2 does, so a result that feeds a
    loss is wrapped in `tf.stop_gradient`.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            count = tf.Variable(0)
            increment = tf.assign_add(count, 2)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                sess.run(increment)
                print(sess.run(count))
            """,
            """
            import tensorflow as tf

            count = tf.Variable(0)


            @tf.function(autograph=False)
            def increment_step():
                count.assign_add(2)


            increment_step()
            print(count.numpy())
            """,
        )
    ],
)

_NEVER_RUN = (
    "This assignment never runs: in TF1 it only builds an op, and no run fetches that op or "
    "anything that depends on it, so the variable keeps its value. If it should take effect, fetch "
    "it with the training op, or put the code that needs it under `tf.control_dependencies`."
)


def _differentiated(trace: Trace) -> set[Node]:
    """The nodes that some gradient passes through."""
    gradients = (node for node in trace.nodes if node.has(Trait.GRADIENT))
    return differentiable_ancestors(t for g in gradients for t in g.targets)


def _is_asked_for_type(update: Node) -> bool:
    """It was a tensor, and TF2 gives a variable."""
    assert update.call
    looks = (look for look in update.call.trace.inspections if look.how.endswith("type"))
    return any(n.expression is update.expression for look in looks for n in nodes_in(look.value))


def _effect(call: Call, spelling: str, scatter: str = "") -> Node:
    node = call.tensor(Trait.EFFECT)
    node.if_never_run = _NEVER_RUN
    call.suggested_name, call.suggested_action = "update", "run_update"
    if not call.builds_graph and call.receiver:
        return node

    def spell() -> None:
        is_differentiated = node in call.trace.cached(_differentiated)
        if not is_differentiated and not _is_asked_for_type(node):
            if spelling:
                call.replace(spelling)
        elif scatter and is_differentiated:
            repair_scatter(call, scatter)
        elif spelling:
            call.replace(f"tf.stop_gradient({spelling})")
        else:
            call.wrap("tf.stop_gradient({})")

    call.later(spell)
    return node


@rule.call("tf.assign", "tf.assign_add", "tf.assign_sub")
def assign(call: Call) -> Value:
    if call.constant("validate_shape", True) is not True:
        raise call.refuse(
            "This changes a variable's shape. Give the variable its largest shape, and assign to "
            "a slice of it."
        )
    return _effect(call, f"{{ref}}.{call.name[3:]}({{value}})")


@rule.call("Tensor.assign", "Tensor.assign_add", "Tensor.assign_sub")
def assign_method(call: Call) -> Value:
    return _effect(call, "")


_SCATTERS = ("update", "add", "sub", "mul", "div", "min", "max")


@rule.call(*(f"tf.scatter_{kind}" for kind in _SCATTERS))
def scatter(call: Call) -> Value:
    method = call.name[3:]
    return _effect(call, f"{{ref}}.{method}(tf.IndexedSlices({{updates}}, {{indices}}))", method)


@rule.call(*(f"tf.scatter_nd_{kind}" for kind in _SCATTERS[:3]))
def scatter_nd(call: Call) -> Value:
    method = call.name[3:]
    return _effect(call, f"{{ref}}.{method}({{indices}}, {{updates}})", method)
