"""The decoders and the attention of `contrib.seq2seq`."""

from tf2migrate.rule import NONE, Call, Example, Handle, Node, Rule, Trait, Value, options
from tf2migrate_rules.convert.rnn.rnn import cell, cell_output, state_of
from tf2migrate_rules.convert.variables.variables import uses_store

rule = Rule(
    "decoders",
    "contrib.seq2seq is gone. The support file has this part, with TF1's variable names.",
    """
    `BasicDecoder` with the training or the greedy helper, and `AttentionWrapper` with one Luong or
    Bahdanau mechanism. They hold tensors, so each step makes them anew around the same weights.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            seq2seq = tf.contrib.seq2seq
            x = tf.placeholder(tf.float32, [1, 3, 1])
            cell = tf.nn.rnn_cell.LSTMCell(2, initializer=tf.constant_initializer(0.3))
            helper = seq2seq.TrainingHelper(x, [2])
            decoder = seq2seq.BasicDecoder(cell, helper, cell.zero_state(1, tf.float32))
            outputs, _, _ = seq2seq.dynamic_decode(decoder)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(outputs.rnn_output, {x: [[[1], [2], [3]]]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import (
                BasicDecoder, LSTMCell, TrainingHelper, build, constant_initializer, dynamic_decode, keeps_state
            )

            x = tf.TensorSpec([1, 3, 1], tf.float32)
            cell = LSTMCell(2, initializer=constant_initializer(0.3))


            @keeps_state
            def compute_outputs(x):
                helper = TrainingHelper(x, [2])
                decoder = BasicDecoder(cell, helper, cell.zero_state(1, tf.float32))
                outputs, _, _ = dynamic_decode(decoder)
                return outputs


            build(compute_outputs, x)


            @tf.function(input_signature=[x], autograph=False)
            def rnn_output_step(x):
                outputs = compute_outputs(x)
                return outputs.rnn_output


            print(rnn_output_step([[[1], [2], [3]]]).numpy())
            """,  # noqa: E501
        )
    ],
)

_MODULE = "tf.contrib.seq2seq"


def _parts(*names: str) -> dict[str, str]:
    return {f"{_MODULE}.{name}": name for name in names}


def _holder(call: Call, kind: str, traits: Trait = Trait.NONE) -> Handle:
    made = call.handle(kind)
    made.holds = (call.tensor(traits),)
    return made


def _require(call: Call, parameter: str, kind: str, what: str) -> list[Call]:
    """The calls that made an argument, which must be one of the support file's own."""
    given = [option for option in options(call[parameter] or NONE) if option != NONE]
    made = [o.info["call"] for o in given if isinstance(o, Handle) and o.kind == kind]
    if len(made) < len(given) and not call.machine.is_dry_run:
        raise call.refuse(
            f"`{parameter}` must be {what}. Write anything else as a cell of your own."
        )
    return made


@rule.support(_parts("TrainingHelper", "GreedyEmbeddingHelper"))
def helper(call: Call) -> Value:
    tables = options(call["embedding"]) if call["embedding"] else ()
    if not call.machine.is_dry_run and not all(isinstance(table, Node) for table in tables):
        raise call.refuse("Give this helper the embedding table itself, as one variable or tensor.")
    return _holder(call, "DecodingHelper", Trait.GATHERS if tables else Trait.NONE)


@rule.support(_parts("LuongAttention", "BahdanauAttention"))
def attention(call: Call) -> Value:
    uses_store(call)
    return _holder(call, "Attention", Trait.VARYING)


@rule.support(_parts("AttentionWrapper"))
def attention_wrapper(call: Call) -> Value:
    _require(call, "attention_mechanism", "Attention", "one Luong or Bahdanau mechanism")
    return cell(call)


@rule.call("Tensor.clone")
def clone_state(call: Call) -> Value:
    return call.tensor(Trait.STRUCTURED)


@rule.call(
    f"{_MODULE}.BasicDecoder",
    reference="support.BasicDecoder",
    parameters="cell, helper, initial_state, output_layer",
)
def decoder(call: Call) -> Value:
    _require(call, "helper", "DecodingHelper", "the training or the greedy helper")
    layers = _require(call, "output_layer", "Layer", "a `tf.layers.Dense`")
    if not all(layer.name.endswith("Dense") for layer in layers):
        raise call.refuse(
            "Only a `tf.layers.Dense` converts as `output_layer`. Put any other layer into the "
            "cell."
        )
    return _holder(call, "Decoder")


@rule.support(_parts("dynamic_decode"))
def dynamic_decode(call: Call) -> Value:
    made = _require(call, "decoder", "Decoder", "a BasicDecoder")
    cells = [each["cell"] for each in made]
    output = cell_output(call, *cells)
    fields = ("rnn_output", "sample_id")
    ids, lengths = (call.tensor(Trait.NO_GRADIENT, [output]) for _ in range(2))
    state = state_of(call, cells[0] if len(cells) == 1 else None, [output])
    return call.tuple_of((call.tuple_of((output, ids), fields), state, lengths))
