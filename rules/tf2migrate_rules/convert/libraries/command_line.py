"""`tf.app.flags`, `tf.app.run` and `tf.logging`."""

from tf2migrate.rule import Call, Example, Function, Rule, Unknown, Value

rule = Rule(
    "command-line",
    "tf.app and tf.logging are gone. The support file has them on top of absl.",
    """
    TF1 parsed its flags when the first one was read, and absl does not. The support file's `flags`
    does. A flag can have any value, so every branch on it is converted.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            tf.app.flags.DEFINE_float("rate", 0.5, "The learning rate.")
            FLAGS = tf.app.flags.FLAGS

            def main(_):
                tf.logging.info("starting")
                print(FLAGS.rate)

            tf.app.run()
            """,
            """
            import tensorflow as tf
            from tf2_support import flags, run_app, tf_logging

            flags.DEFINE_float("rate", 0.5, "The learning rate.")
            FLAGS = flags.FLAGS

            def main(_):
                tf_logging.info("starting")
                print(FLAGS.rate)

            run_app()
            """,
        )
    ],
)
rule.alias({"tf.app.flags": "tf.flags", "tf.python.platform.flags": "tf.flags"})
rule.alias({"tf.python.platform.tf_logging": "tf.logging", "tf.python.platform.app": "tf.app"})


@rule.attribute("tf.flags", reference="support.flags")
def flags(call: Call) -> Value:
    return call.trace.remember(flags, lambda: Unknown("set by a flag", holds_flags=True))


@rule.attribute("tf.logging", reference="support.tf_logging")
def logging(call: Call) -> Value:
    return Unknown("the logger")


def _run_main(call: Call) -> None:
    entries = [f for f in call.trace.modules if not f.caller]
    written = entries[-1].scope.cell("main").current if entries else None
    main = call["main"] or (written.value if written else None)
    call.acts()
    if isinstance(main, Function) or call["main"]:
        call.invoke(main or Unknown(), Unknown("the command line"))


rule.support({"tf.app.run": "run_app"})(_run_main)
