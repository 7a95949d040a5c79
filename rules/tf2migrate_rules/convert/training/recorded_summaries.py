"""`contrib.summary`, whose summaries write themselves."""

import ast

from tf2migrate.rule import Call, Example, Role, Rule, Trait, Value
from tf2migrate_rules.convert.graph.collecting import collect, collected
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "contrib-summary",
    "contrib.summary is gone. The support file writes the same events, through `tf.summary`.",
    """
    A summary keeps the writer and the condition that were open where it was built. In a graph, one
    that stands as a statement is written by the step that fetches `all_summary_ops()`.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            summary = tf.contrib.summary
            x = tf.placeholder(tf.float32, [])
            with summary.create_file_writer("logs").as_default(), summary.always_record_summaries():
                write = summary.scalar("x", x, step=1)
            with tf.Session() as sess:
                sess.run(summary.summary_writer_initializer_op())
                print(sess.run([x, write], {x: 2})[0])
            """,
            """
            import tensorflow as tf
            from tf2_support import (
                SummaryFileWriter, always_record_summaries, keeps_state, once, record_scalar, trace_once
            )

            x = tf.TensorSpec([], tf.float32)


            @keeps_state
            def run_write(x):
                with once(lambda: SummaryFileWriter("logs")).as_default(), always_record_summaries():
                    record_scalar("x", x, step=1)


            trace_once(run_write, x)


            @tf.function(input_signature=[x], autograph=False)
            def write_step(x):
                run_write(x)
                return x


            print(write_step(2).numpy())
            """,  # noqa: E501
        )
    ],
)

_MODULE = "tf.contrib.summary"
_KEY = "records/summaries"
rule.alias({f"{_MODULE}.create_summary_file_writer": f"{_MODULE}.create_file_writer"})


@rule.support({f"{_MODULE}.create_file_writer": "SummaryFileWriter"})
def writer(call: Call) -> Value:
    call.acts()
    call.does_setup, call.suggested_name = True, "writer"
    return call.handle("SummaryFileWriter")


_CONDITIONS = "always_record_summaries never_record_summaries record_summaries_every_n_global_steps"


@rule.support({f"{_MODULE}.{name}": name for name in _CONDITIONS.split()})
@rule.call("SummaryFileWriter.as_default", parameters="")
def block(call: Call) -> Value:
    if any(node.role is not Role.VARIABLE for node in call.inputs()):
        if call.builds_graph:
            raise call.refuse("Give this a number, and the global step's variable.")
    uses_store(call)
    return call.handle("SummaryBlock")


@rule.call("SummaryFileWriter.set_as_default", parameters="")
def set_default(call: Call) -> None:
    call.acts()


@rule.call("SummaryFileWriter.flush", "SummaryFileWriter.close", parameters="")
@rule.support({f"{_MODULE}.flush": "flush_summaries"})
def flush(call: Call) -> Value:
    call.keeps_state = not call.receiver
    return call.node(Role.OP, Trait.EFFECT)


@rule.call(f"{_MODULE}.initialize", parameters="graph, session")
@rule.call(f"{_MODULE}.summary_writer_initializer_op", "SummaryFileWriter.init", parameters="")
def already_open(call: Call) -> Value:
    call.remove()
    return call.node(Role.OP, Trait.GROUPING, ())


@rule.support({f"{_MODULE}.{kind}": f"record_{kind}" for kind in ("scalar", "histogram", "image")})
def summary(call: Call) -> Value:
    uses_store(call)
    statement = call.site.action.statement
    if not call.builds_graph:
        return call.opaque()
    if call.state.in_branch:
        raise call.refuse("This summary is made inside a branch or a loop. Make it outside.")
    if isinstance(statement, ast.Expr) and statement.value is call.site.node:
        call.add("later", "True")
        collect(call, _KEY, result := call.tensor(Trait.VARYING | Trait.NO_GRADIENT))
        return result
    return call.node(Role.OP, Trait.EFFECT)


@rule.support({f"{_MODULE}.all_summary_ops": "write_all_records"})
def all_summaries(call: Call) -> Value:
    for other in call.trace.calls:
        if (
            other.rule == rule.id
            and "tensor" in other.bound
            and getattr(other.result, "is_op", False)
        ):
            raise other.refuse(
                "`all_summary_ops` also runs this summary, whose op is kept. Do one or the other."
            )
    members = collected(call, _KEY)
    call.suggested_name = call.suggested_action = "write_summaries"
    return call.list_of([call.node(Role.OP, Trait.EFFECT | Trait.STEP_COLLECTION, members)])
