"""Batch norm updates that no run fetches, and a global step that nothing advances."""

from tf2migrate.rule import (
    Example,
    Kind,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    ancestors,
    in_order,
    nodes_in,
)

rule = Rule(
    "update-never-run",
    "The program builds this update, or relies on it, but never runs it.",
    """
    In TF1 batch norm only updates its averages if `UPDATE_OPS` is run, and the global step only
    advances if it is passed to `minimize`. `convert` keeps the behaviour that the program had.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(1.0)
            step = tf.Variable(0, trainable=False)
            rate = tf.train.exponential_decay(0.1, step, 1, 0.5)
            train = tf.train.GradientDescentOptimizer(0.1).minimize(rate * w)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                sess.run(train)
                print(sess.run(rate))
            """,
            """
            import tensorflow as tf
            from tf2_support import exponential_decay

            w = tf.Variable(1.0)
            step = tf.Variable(0, trainable=False)


            @tf.function(autograph=False)
            def rate_step():
                return exponential_decay(0.1, step, 1, 0.5)


            optimizer = tf.keras.optimizers.SGD(0.1)


            @tf.function(autograph=False)
            def train_step():
                with tf.GradientTape() as tape:
                    rate = exponential_decay(0.1, step, 1, 0.5)
                    objective = rate * w
                var_list = tape.watched_variables()
                optimizer.apply_gradients(zip(tape.gradient(objective, var_list), var_list))


            train_step()
            print(rate_step().numpy())
            """,
        )
    ],
)


@rule.check
def report(program: Program) -> None:
    trace = program.trace
    ran = ancestors(node for run in trace.runs for node in nodes_in(run.fetches, run.site.time))
    if not any(node.trains for node in ran):
        return
    updates = [member for key, member in trace.facts.collected if key == "update_ops"]
    if not ran.intersection(updates):
        for update in {u.expression: u for u in updates if ran.intersection(u.inputs)}.values():
            program.report(
                update.site.frame,
                update.expression,
                "This layer's moving averages never change: it puts their updates in UPDATE_OPS, "
                "and no run fetches those. Inference then uses mean 0 and variance 1. Build the "
                "training op under `tf.control_dependencies(tf.get_collection("
                "tf.GraphKeys.UPDATE_OPS))`.",
            )
    changed = {need for node in trace.nodes if node.has(Trait.EFFECT) for need in node.inputs}
    if trace.facts.restores or any(_is_shared_step(node) for node in changed):
        return
    for schedule in {
        node.expression: node for node in in_order(ran) if node.symbol.endswith("_decay")
    }.values():
        step = schedule.call["global_step"] if schedule.call else None
        if isinstance(step, Node) and step.role is Role.VARIABLE and step not in changed:
            program.report(
                schedule.site.frame,
                schedule.expression,
                "This schedule reads a step counter that nothing advances, so the rate stays at "
                "its first value. Pass the counter to `minimize` or `apply_gradients` as "
                "`global_step`.",
            )


def _is_shared_step(node: Node) -> bool:
    """The graph's own global step is one variable, however often it is looked up."""
    return node.symbol.endswith("global_step")
