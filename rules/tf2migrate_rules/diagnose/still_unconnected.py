"""A variable that a repaired program trains, and that its loss does not depend on."""

from tf2migrate.rule import EagerProgram, Example, Kind, Rule, ancestors, names_of

rule = Rule(
    "not-in-loss",
    "Even after the repairs, no loss depends on this variable, so it gets no gradient.",
    """
    A repair only counts if every trained variable then gets a gradient, so `convert` leaves such a
    program alone. Programs that need no repair are not checked for this.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            w, spare = tf.Variable(2.0), tf.Variable(1.0)
            guess = w * 3.0
            with tf.GradientTape() as tape:
                loss = tf.square(guess)
            slopes = tape.gradient(loss, [w, spare])
            print(float(slopes[0]), slopes[1])
            """
        )
    ],
)


@rule.eager_check(order=110)
def report(program: EagerProgram) -> None:
    if not program.is_repaired:
        return
    targets = (target for gradient in program.trace.gradients for target in gradient.targets)
    used = ancestors(targets, control=False)
    # With reuse or in a loop, several nodes are one variable.
    places = {node.expression for node in used}
    if any(node.eager.is_guessed for node in used):
        return
    for flow in program.flows():
        # A layer that is never called has no weights.
        idle = [node for node in flow.unconnected if node.symbol.endswith(("Variable", "_weight"))]
        if idle := [node for node in idle if node.expression not in places]:
            program.report_lost(
                flow.gradient.site,
                f"No loss depends on {names_of(idle)}, so the gradient is None.",
                "Use it in the forward pass, or leave it out of the variables that are trained.",
            )
