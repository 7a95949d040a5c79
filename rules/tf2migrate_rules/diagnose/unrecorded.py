"""Code outside the tape that no repair could move inside it."""

from tf2migrate.rule import EagerProgram, Example, Kind, Rule
from tf2migrate_rules.repair import derived_once, forward_outside_tape

rule = Rule(
    "not-recorded",
    "The tape did not record this, and it cannot be moved there without changing other code.",
    """
    If no variable gets a gradient at all, the program cannot run, and `convert` leaves it alone.
    So it does if the program needs other repairs, which would not be enough.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            w, b = tf.Variable(2.0), tf.Variable(0.0)
            noisy = w * tf.random.uniform([], 1.0, 1.0)
            for _ in range(2):
                with tf.GradientTape() as tape:
                    loss = tf.square(noisy + b)
                slopes = tape.gradient(loss, [w, b])
                print(slopes[0], float(2 * slopes[1]))
            """
        )
    ],
)


@rule.eager_check()
def report(program: EagerProgram) -> None:
    for flow in program.flows():
        if flow.tape and flow.tape.is_new and not flow.lost and not flow.sources & flow.reached:
            program.refuse(
                flow.gradient.site,
                "This loss is not visibly computed from the variables.",
                "Put the whole forward pass inside `with tf.GradientTape() as tape:` by hand.",
            )
        if not flow.tape or not (nodes := flow.unrecorded()) or flow.cuts("op", "numpy", "assign"):
            continue
        is_once = forward_outside_tape.is_made_once(nodes[0], flow.tape.entries[0])
        problem = (derived_once if is_once else forward_outside_tape).describe(flow, nodes[0])
        advice = (
            "Compute it inside the tape's block in every step. If it is meant as a constant, wrap "
            "it in `tf.stop_gradient`."
        )
        site = nodes[0].site if is_once else forward_outside_tape.site_of(flow, nodes[0])
        if flow.sources & flow.reached:
            program.report_lost(site, problem, advice)
        else:
            program.refuse(site, problem, advice)
