"""The graph-level random seed."""

from tf2migrate.rule import Call, Example, Rule

rule = Rule(
    "random-seed",
    "The global seed is `tf.random.set_seed` in TF2.",
    """
    Runs stay repeatable, but the numbers drawn differ from TF1's. With a seed set, two
    tf.functions would draw the same numbers as each other, so where several steps draw, each takes
    a stream of its own.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            tf.set_random_seed(1)
            noise = tf.random_normal([10000], stddev=2.0)
            with tf.Session() as sess:
                print(int(round(sess.run(noise).std())))
            """,
            """
            import tensorflow as tf

            tf.random.set_seed(1)


            @tf.function(autograph=False)
            def noise_step():
                return tf.random.normal([10000], stddev=2.0)


            print(int(round(noise_step().numpy().std())))
            """,
        )
    ],
)


@rule.call("tf.set_random_seed", reference="tf.random.set_seed")
def set_seed(call: Call) -> None:
    call.trace.fact("seeds").append(call.site)
    call.acts()


rule.alias({"tf2.random.set_seed": "tf.set_random_seed"})
