"""The graph-level random seed."""

import ast

from tf2migrate.rule import Call, Example, Program, Rule
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    editor_at,
    simplify,
    text_of,
)

rule = Rule(
    "random-seed",
    "The global seed is `tf.random.set_seed` in TF2.",
    """
    Runs stay repeatable, but the numbers drawn differ from TF1's. With a seed set, two
    tf.functions would draw the same numbers as each other, so where several steps draw, each takes
    a stream of its own. Setting `graph.seed` sets the global seed too.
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


@rule.call("Graph.__setattr__", parameters="value")
def set_graph_seed(call: Call) -> None:
    match statement := call.site.action.statement:
        case ast.Assign([ast.Attribute(attr="seed")], seed):
            pass
        case _:
            raise call.refuse("TF2 has no graph to keep this. Keep it on an object of your own.")

    def write(program: Program, _: Call) -> None:
        editor = editor_at(program, call.site)
        start = editor.code("tf.set_random_seed(")
        editor.rewrite(
            statement,
            lambda view: editor.to_lines(
                f"{start}{text_of(editor, seed, view)}){editor.tail(statement)}", statement
            ),
        )

    call.written = True  # An assignment always stands where it happens.
    simplify(call, write)


rule.check(apply_simplifications)
