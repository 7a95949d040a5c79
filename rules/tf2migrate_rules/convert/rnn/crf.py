"""`tf.contrib.crf`."""

import ast

from tf2migrate.rule import Call, Example, Lines, Program, Rule, Trait, Value, View, is_path
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    editor_at,
    simplify,
    text_of,
    written,
)
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "crf",
    "tf.contrib.crf is gone. The support file has its likelihood and its decoders.",
    """
    The transition scores get a statement of their own, so that predicting needs no labels. They
    keep their name in checkpoints.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            scores = tf.placeholder(tf.float32, [1, 2, 2])
            tags, _ = tf.contrib.crf.crf_decode(scores, tf.eye(2), tf.constant([2]))
            with tf.Session() as sess:
                print(sess.run(tags, {scores: [[[0, 3], [0.5, 0]]]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import crf_decode

            scores = tf.TensorSpec([1, 2, 2], tf.float32)


            @tf.function(input_signature=[scores], autograph=False)
            def tags_step(scores):
                tags, _ = crf_decode(scores, tf.eye(2), tf.constant([2]))
                return tags


            print(tags_step([[[0, 3], [0.5, 0]]]).numpy())
            """,
        )
    ],
)
rule.check(apply_simplifications)
rule.alias({"tf.contrib.crf.python.ops.crf": "tf.contrib.crf"})

_REQUIRED = ("inputs", "tag_indices", "sequence_lengths")


@rule.call(
    "tf.contrib.crf.crf_log_likelihood",
    reference="support.crf_log_likelihood",
    parameters=", ".join((*_REQUIRED, "transition_params")),
)
def log_likelihood(call: Call) -> Value:
    given = call["transition_params"]
    source = call.source_of("transition_params" if given else "inputs")
    match statement := call.site.action.statement:
        case ast.Assign([ast.Tuple([first, second])], call.site.node) if (
            source and is_path(source) and ast.unparse(second) != "_"
        ):
            simplify(call, lambda program, _: _separate(program, call, statement, first, second))
    if not given:
        uses_store(call)
    result = call.tensor(Trait.NONE if given else Trait.VARYING)
    return call.tuple_of((result, given or call.tensor(Trait.VARYING)))


def _separate(
    program: Program, call: Call, statement: ast.stmt, likelihood: ast.expr, transitions: ast.expr
) -> None:
    editor = editor_at(program, call.site)
    assert isinstance(call.site.node, ast.Call)
    callee = call.site.node.func

    def lines(view: View) -> Lines:
        arguments = [text_of(editor, written(call, name), view) for name in _REQUIRED]
        target = editor.render(transitions, view)
        if call["transition_params"]:
            made = text_of(editor, written(call, "transition_params"), view)
        else:
            start = editor.code('tf.get_variable("transitions", ')
            made = f"{start}[int({arguments[0]}.shape[2])] * 2)"
        head = f"{editor.render(likelihood, view)}, _ = {editor.render(callee, view)}("
        computed = editor.bracketed(head, [*arguments, target], ")" + editor.tail(statement))
        return [f"{target} = {made}", *computed][made == target :]

    editor.rewrite(statement, lines)


@rule.call(
    "tf.contrib.crf.crf_decode",
    reference="support.crf_decode",
    parameters="potentials, transition_params, sequence_length",
)
def decode(call: Call) -> Value:
    return call.tuple_of((call.tensor(Trait.NO_GRADIENT), call.tensor()))


@rule.call(
    "tf.contrib.crf.viterbi_decode",
    reference="support.viterbi_decode",
    parameters="score, transition_params",
)
def viterbi(call: Call) -> Value:
    return call.opaque()
