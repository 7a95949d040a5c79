"""`raw_rnn`, whose loop the program steers with a function of its own."""

from tf2migrate.rule import NONE, Call, Example, Rule, Trait, Value
from tf2migrate_rules.convert.graph.branches import inside_branch, tensors_like
from tf2migrate_rules.convert.rnn.cell_calls import cell_output, state_of

rule = Rule(
    "raw-rnn",
    "`raw_rnn` is gone. The support file has it, on `tf.while_loop`.",
    "The loop function must return its five results as a tuple that is written out.",
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [1, 1])
            cell = tf.nn.rnn_cell.LSTMCell(1, initializer=tf.ones_initializer())


            def feed_back(time, output, state, kept):
                if output is None:
                    return time > 2, x, cell.zero_state(1, tf.float32), None, None
                return time > 2, output, state, output, None


            outputs = tf.nn.raw_rnn(cell, feed_back)[0].stack()
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(outputs, {x: [[1]]}).ravel())
            """,
            """
            import tensorflow as tf
            from tf2_support import LSTMCell, keeps_state, ones_initializer, raw_rnn, trace_once

            x = tf.TensorSpec([1, 1], tf.float32)
            cell = LSTMCell(1, initializer=ones_initializer())


            @keeps_state
            def compute_outputs(x):
                def feed_back(time, output, state, kept):
                    if output is None:
                        return time > 2, x, cell.zero_state(1, tf.float32), None, None
                    return time > 2, output, state, output, None


                return raw_rnn(cell, feed_back)[0].stack()


            trace_once(compute_outputs, x)


            @tf.function(input_signature=[x], autograph=False)
            def outputs_step(x):
                return compute_outputs(x)


            print(outputs_step([[1]]).numpy().ravel())
            """,
        )
    ],
)


def _turn(call: Call, *given: Value) -> tuple[Value, ...]:
    results = call.items(inside_branch(call, call["loop_fn"], call.tensor(inputs=()), *given))
    if results.rest or len(results.known) != 5:
        raise call.refuse(
            "This loop function does not visibly return five results. End it with `return` and "
            "the five, spelled out."
        )
    return results.known


@rule.support({"tf.nn.raw_rnn": "raw_rnn"})
def raw_rnn(call: Call) -> Value:
    if call.is_dry_run:
        return cell_output(call)
    first = _turn(call, NONE, NONE, NONE)
    output = call.tensor(inputs=[cell_output(call, call["cell"]), *first])
    kept = (
        call.tensor(inputs=[output]) if first[4] == NONE else tensors_like(call, first[4], [output])
    )
    later = _turn(call, output, state_of(call, call["cell"], [output]), kept)
    everything: list[Value | None] = [output, *later]
    return call.tuple_of(
        (
            call.tensor(Trait.STRUCTURED, everything),
            state_of(call, call["cell"], everything),
            NONE if first[4] == NONE else tensors_like(call, first[4], everything),
        )
    )


@rule.support({"tf.python.ops.rnn._transpose_batch_time": "transpose_batch_time"})
def transpose_batch_time(call: Call) -> Value:
    return call.tensor()
