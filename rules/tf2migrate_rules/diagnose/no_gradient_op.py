"""An op without a gradient, an assign or numpy on the only path from a variable to the loss."""

from tf2migrate.rule import (
    EagerProgram,
    Example,
    Flow,
    Kind,
    Node,
    Program,
    Rule,
    ancestors,
    cut_of,
    names_of,
)
from tf2migrate_rules.diagnose.graph_flows import graph_flows
from tf2migrate_rules.diagnose.integer_variable import holds_integers

rule = Rule(
    "no-gradient-path",
    "No gradient passes this, and there is no other path from the variables to the loss.",
    """
    Choosing a class, rounding, casting to integers, `tf.numpy_function`, numpy and assigning to a
    variable all end a gradient. What should replace them is a choice about the model, so `convert`
    changes nothing. A path through `tf.stop_gradient` is taken to be cut on purpose.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(1.4)
            with tf.GradientTape() as tape:
                loss = tf.square(tf.round(w))
            print(float(loss), tf.nest.flatten(tape.gradient(loss, w)))
            """
        )
    ],
)

_ADVICE = {
    "assign": "Use the new value itself in the forward pass, and store it in the variable "
    "afterwards.",
    "numpy": "Write this with TensorFlow ops, from the tensor to the loss.",
    "function": "Write the function with TensorFlow ops, or give it a gradient with "
    "`tf.custom_gradient`.",
    "arg": "Compute the loss from the scores or probabilities, and keep the choice for metrics; "
    "or use a softmax as a smooth stand-in.",
    "op": "Leave it out of the loss, use a smooth stand-in, or pass the gradient straight "
    "through: `x + tf.stop_gradient(f(x) - x)`.",
}


def _report(program: Program, flow: Flow, node: Node, variables: list[Node]) -> None:
    kind, name = cut_of(node), node.symbol.removeprefix("builtins.")
    what = {
        "assign": "A value that is stored in a variable loses its gradient",
        "numpy": "This leaves TensorFlow, which cannot differentiate what numpy or Python computes",
    }.get(kind, f"`{name}` has no gradient" if name != "tf.cast" else "Integers have no gradient")
    key = "function" if "func" in name else "arg" if "arg" in name else kind
    program.report_lost(
        node.site,
        f"{what}, so {names_of(variables)} cannot learn from here ({flow.path(node)}).",
        f"{_ADVICE[key]} If that is intended, say so with `tf.stop_gradient`.",
    )


def _first_cuts(flow: Flow, *kinds: str) -> list[Node]:
    """The breaks nearest to the loss; for a stretch of numpy, where it begins."""
    cuts, found = flow.cuts(*kinds), []
    for cut in [cut for cut in cuts if cut in flow.reached] or cuts[-1:]:
        stretch = ancestors([cut], lambda node: not node.eager.is_array)
        found.append(next((c for c in cuts if c in stretch and c.eager.is_array), cut))
    return list(dict.fromkeys(found))


@rule.eager_check()
def in_eager_code(program: EagerProgram) -> None:
    for flow in program.flows():
        for node in _first_cuts(flow, "op", "numpy", "assign"):
            _report(program, flow, node, flow.sources_of(node))


@rule.check
def in_graphs(program: Program) -> None:
    flows = graph_flows(program)
    # With reuse, several nodes are one variable; and another loss may train it.
    trained = {node.expression for flow in flows for node in flow.reached}
    reported = set()
    for flow in flows:
        for node in _first_cuts(flow, "op"):
            idle = [s for s in flow.sources_of(node) if s.expression not in trained]
            idle = [source for source in idle if not holds_integers(source)]
            if idle and node.expression not in reported and "scatter" not in node.symbol:
                reported.add(node.expression)
                _report(program, flow, node, idle)
