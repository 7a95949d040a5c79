"""The idiom that initializes only those variables which have no value yet."""

import ast

from tf2migrate.rule import Call, Example, Program, Rule, Site, Trace, Trait, Value

rule = Rule(
    "uninitialized-variables",
    "TF2's variables always have a value, so none is found to lack one.",
    """
    This is converted where the same function goes on to initialize variables, in a program with
    one session. So is a run under `except FailedPreconditionError`. A list of them that the
    program prints is now empty.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            def initialize_the_rest(sess):
                variables = tf.global_variables()
                ready = sess.run([tf.is_variable_initialized(v) for v in variables])
                rest = [v for v, is_ready in zip(variables, ready) if not is_ready]
                sess.run(tf.variables_initializer(rest))

            first, second = tf.Variable(1.0), tf.Variable(2.0)
            with tf.Session() as sess:
                sess.run(first.assign(5.0))
                initialize_the_rest(sess)
                print(sess.run([first, second]))
            """,
            """
            import tensorflow as tf
            from tf2_support import store

            def initialize_the_rest(sess):
                variables = store.global_variables()
                ready = [t.numpy() for t in [tf.constant(True) for v in variables]]
                rest = [v for v, is_ready in zip(variables, ready) if not is_ready]
                store.initialize(rest)

            first, second = store.variable(1.0), store.variable(2.0)
            sess = None
            first.assign(5.0)
            initialize_the_rest(sess)
            print([t.numpy() for t in [first, second]])
            """,
        )
    ],
)

_INITIALIZING = {"variables_initializer", "initialize_variables"}
_LOADING = {"restore", "load", "assign"}
_ADVICE = "TF2's variables always have a value. Initialize them all once, and take this out."


def _check_only_initializes(site: Site, trace: Trace) -> None:
    used = {getattr(node, "attr", "") for node in ast.walk(site.frame.node)}
    # Each new session began without values, so the idiom started its variables again.
    opened = [call for call in trace.calls if call.name.endswith("Session")]
    opened = [call for call in opened if not call.is_hypothetical] or opened
    starts_again = len(opened) > 1 or any(call.site.action.repeated for call in opened)
    if used.isdisjoint(_INITIALIZING) or not used.isdisjoint(_LOADING) or starts_again:
        raise site.refuse(_ADVICE, rule.id)


@rule.check
def ask_by_failing(program: Program) -> None:
    """A run under `except FailedPreconditionError` asks the same question."""
    for run in program.trace.runs:
        for action in run.site.action.chain():
            for handler in getattr(action.statement, "handlers", ()):
                caught = ast.unparse(handler.type) if handler.type else ""
                is_raised_again = isinstance(handler.body[-1], ast.Raise)
                if "FailedPreconditionError" in caught and not is_raised_again:
                    site = Site(handler.type, action.frame, action, action.start)
                    _check_only_initializes(site, program.trace)


@rule.call("tf.is_variable_initialized", "tf.report_uninitialized_variables")
def ask(call: Call) -> Value:
    _check_only_initializes(call.site, call.trace)
    call.check_later(lambda: _check_only_initializes(call.site, call.trace))
    is_report = "report" in call.name
    call.replace("tf.constant([], tf.string)" if is_report else "tf.constant(True)")
    return call.tensor(Trait.NO_GRADIENT, inputs=())
