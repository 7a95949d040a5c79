"""A loss that runs through `tf.scatter_update`, which has no gradient."""

from tf2migrate.rule import Call, Example, Kind, Rule

rule = Rule(
    "repair-scatter-gradient",
    "The loss depends on the result of a scatter, which has no gradient.",
    """
    TF1 fails with "No gradient defined". TF2's variable method runs, but silently gives no
    gradient to the written rows. The repair still writes the variable, and returns a value through
    which the gradient reaches those rows. Rows that a repeated index overwrote get none.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            memory = tf.Variable([0.0, 0.0], trainable=False)
            w = tf.Variable([2.0])
            loss = tf.reduce_sum(tf.scatter_update(memory, [1], w * w))
            slope = tf.gradients(loss, w)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(slope))
            """,
            """
            import tensorflow as tf
            from tf2_support import scatter_update_with_gradient, to_numpy

            memory = tf.Variable([0.0, 0.0], trainable=False)
            w = tf.Variable([2.0])


            @tf.function(autograph=False)
            def loss_step():
                with tf.GradientTape() as tape:
                    loss = tf.reduce_sum(scatter_update_with_gradient(memory, [1], w * w))
                return tape.gradient(loss, [w])


            print(to_numpy(loss_step()))
            """,
        )
    ],
)


def repair_scatter(call: Call, method: str) -> None:
    if not method.endswith(("update", "add", "sub")):
        raise call.refuse(
            f"The loss depends on the result of tf.{method}, which has no gradient. Compute the "
            "new value with tensor ops, use that in the loss, and assign it separately."
        )
    call.replace(f"support.{method}_with_gradient({{ref}}, {{indices}}, {{updates}})")
    call.fault(
        rule.id,
        f"The loss depends on the result of tf.{method}, which has no gradient, so whatever "
        "computes the written rows cannot learn. `convert` keeps the write and lets the gradient "
        "through.",
    )
