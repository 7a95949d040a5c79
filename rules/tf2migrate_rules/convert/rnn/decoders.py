"""The decoders and the attention of `contrib.seq2seq`."""

import re

from tf2migrate.rule import (
    NONE,
    Call,
    Container,
    Example,
    Handle,
    Instance,
    Node,
    Rule,
    Trait,
    Value,
    either,
    options,
)
from tf2migrate_rules.convert.graph.branches import inside_branch
from tf2migrate_rules.convert.rnn.cell_calls import cell_output, own_method, state_of
from tf2migrate_rules.convert.rnn.rnn import cell
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "decoders",
    "contrib.seq2seq is gone. The support file has this part, with TF1's variable names.",
    """
    `BasicDecoder` with any stock helper or one of the program's own, `BeamSearchDecoder`, and
    `AttentionWrapper` with Luong's or Bahdanau's mechanisms, monotonic or not. They hold tensors,
    so each step makes them anew around the same weights.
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
                BasicDecoder,
                LSTMCell,
                TrainingHelper,
                constant_initializer,
                dynamic_decode,
                keeps_state,
                trace_once,
            )

            x = tf.TensorSpec([1, 3, 1], tf.float32)
            cell = LSTMCell(2, initializer=constant_initializer(0.3))


            @keeps_state
            def compute_outputs(x):
                helper = TrainingHelper(x, [2])
                decoder = BasicDecoder(cell, helper, cell.zero_state(1, tf.float32))
                outputs, _, _ = dynamic_decode(decoder)
                return outputs


            trace_once(compute_outputs, x)


            @tf.function(input_signature=[x], autograph=False)
            def outputs_step(x):
                outputs = compute_outputs(x)
                return outputs.rnn_output


            print(outputs_step([[[1], [2], [3]]]).numpy())
            """,
        )
    ],
)

_MODULE = "tf.contrib.seq2seq"


rule.alias(
    {
        f"{_MODULE}.python.ops.{name}": _MODULE
        for name in "attention_wrapper basic_decoder beam_search_decoder decoder helper".split()
    }
)


def _parts(names: str) -> dict[str, str]:
    return {f"{_MODULE}.{name}": name for name in names.split()}


def _holder(call: Call, kind: str, traits: Trait = Trait.NONE) -> Handle:
    made = call.handle(kind)
    made.holds = (call.tensor(traits),)
    return made


def _each(call: Call, parameter: str) -> list[Value]:
    """All that an argument may be, or may list."""
    given = (option for option in options(call[parameter] or NONE) if option != NONE)
    rows = (call.items(one).every() if isinstance(one, Container) else [one] for one in given)
    return [option for row in rows for item in row for option in options(item)]


def _require(call: Call, parameter: str, kind: str, what: str) -> list[Call]:
    """The calls that made an argument, which must be one of the support file's own."""
    given = _each(call, parameter)
    made = [o.call for o in given if isinstance(o, Handle) and o.kind == kind]
    if len(made) < len(given) and not call.is_dry_run:
        raise call.refuse(
            f"`{parameter}` must be {what}. Write anything else as a cell of your own."
        )
    return made


def _require_dense(call: Call, parameter: str) -> None:
    layers = _require(call, parameter, "Layer", "a `tf.layers.Dense`")
    if not all(layer.name.endswith("Dense") for layer in layers):
        raise call.refuse(
            f"Only a `tf.layers.Dense` converts as `{parameter}`. Put any other layer into the "
            "cell."
        )


def _drawing(call: Call) -> Trait:
    return Trait.RANDOM if re.search("Sample|Scheduled", call.name) else Trait.NONE


def _embeds(call: Call) -> Trait:
    if any(isinstance(table, Container) for table in options(call["embedding"] or NONE)):
        raise call.refuse("TF2 splits a list of shards in another way. Use one variable.")
    return Trait.GATHERS if call["embedding"] else Trait.NONE


@rule.support(
    _parts("""
        TrainingHelper ScheduledEmbeddingTrainingHelper ScheduledOutputTrainingHelper
        GreedyEmbeddingHelper SampleEmbeddingHelper InferenceHelper CustomHelper
    """)
)
def helper(call: Call) -> Value:
    made = _holder(call, "DecodingHelper", _embeds(call) | _drawing(call))
    if call["start_tokens"]:
        made.holds += tuple(_follow(call, call, made.holds[0]))  # It embeds those at once.
    return made


@rule.support(_parts("Helper"))
def bare_helper(call: Call) -> None:
    raise call.refuse("This helper chooses no inputs. Use one of its subclasses.")


@rule.support(
    _parts("LuongAttention BahdanauAttention LuongMonotonicAttention BahdanauMonotonicAttention")
)
def attention(call: Call) -> Value:
    if call["custom_key_value_fn"]:
        raise call.refuse("`custom_key_value_fn` has no rewrite. Apply it to the memory instead.")
    uses_store(call)
    noise = Trait.RANDOM if call.constant("sigmoid_noise", 0) else Trait.NONE
    return _holder(call, "Attention", Trait.VARYING | noise)


@rule.attribute("Attention.keys", "Attention.values")
def memory(call: Call) -> Value:
    return call.tensor()


@rule.support(_parts("AttentionWrapper"))
def attention_wrapper(call: Call) -> Value:
    mechanisms = _require(call, "attention_mechanism", "Attention", "a stock mechanism")
    _require_dense(call, "attention_layer")
    if call["attention_fn"]:
        raise call.refuse("`attention_fn` has no rewrite. Write a cell of your own.")
    made = cell(call)
    assert isinstance(made, Handle)
    made.info["follow"] = lambda use, start: [
        result for maker in (call, *mechanisms) for result in _follow(use, maker, start)
    ]
    return made


# The functions that these objects take, each with its number of arguments.
_FUNCTIONS: dict[str, int] = {
    **dict.fromkeys(("embedding", "probability_fn", "sample_fn", "end_fn", "next_inputs_fn"), 1),
    "cell_input_fn": 2,
}
_OF_HELPERS = {
    "initialize": "",
    "sample": "time outputs state",
    "next_inputs": "time outputs state sample_ids",
}


def _follow(use: Call, maker: Call, start: Value) -> list[Value]:
    """What the functions that `maker` was given return, when `use` has them called."""
    if use.is_dry_run:
        return []
    if maker.name.endswith("CustomHelper"):
        return _follow_helper(use, {name: maker[f"{name}_fn"] for name in _OF_HELPERS}, start)
    return [
        inside_branch(use, function, *[use.tensor(inputs=[start])] * count)
        for name, count in _FUNCTIONS.items()
        for function in options(maker[name] or NONE)
        if function != NONE and not isinstance(function, Node)
    ]


def _follow_helper(use: Call, methods: dict[str, Value | None], start: Value) -> list[Value]:
    results = []
    for name, keywords in _OF_HELPERS.items():
        if not (method := methods[name]):
            raise use.refuse(f"This decoder's helper lacks `{name}`. Define it.")
        named = {key: use.tensor(Trait.STRUCTURED, [start]) for key in keywords.split()}
        results.append(inside_branch(use, method, **named))
    return results


@rule.support(_parts("AttentionWrapperState"))
@rule.call("Tensor.clone")
@rule.attribute(
    *(f"Tensor.{name}" for name in "cell_state attention alignments alignment_history".split())
)
def part_of_state(call: Call) -> Value:
    return call.tensor(Trait.STRUCTURED)


@rule.support(_parts("BasicDecoder"))
def decoder(call: Call) -> Value:
    own = [given for given in _each(call, "helper") if isinstance(given, Instance)]
    if not own:
        _require(call, "helper", "DecodingHelper", "a stock helper, or a subclass of `Helper`")
    _require_dense(call, "output_layer")
    return _holder(call, "Decoder")


@rule.support(_parts("BeamSearchDecoder"))
def beam_search(call: Call) -> Value:
    _require_dense(call, "output_layer")
    return _holder(call, "Decoder", _embeds(call))


def _follow_decoder(call: Call, made: Call, start: Value) -> list[Value]:
    results = _follow(call, made, start)
    for given in _each(made, "helper"):
        if isinstance(given, Handle):
            results += _follow(call, given.call, start)
        else:
            methods = {name: own_method(call, given, name) for name in _OF_HELPERS}
            results += _follow_helper(call, methods, start)
            for name in ("batch_size", "sample_ids_shape", "sample_ids_dtype"):
                results.append(own_method(call, given, name) or NONE)
    return results


@rule.support(_parts("dynamic_decode"))
def dynamic_decode(call: Call) -> Value:
    made = _require(call, "decoder", "Decoder", "a BasicDecoder or a BeamSearchDecoder")
    cells = [each["cell"] for each in made]
    start = cell_output(call, *cells)
    chosen = [result for each in made for result in _follow_decoder(call, each, start)]
    output = call.tensor(inputs=[start, *chosen]) if chosen else start
    ids, lengths = (call.tensor(Trait.NO_GRADIENT, [output]) for _ in range(2))
    outputs: list[Value] = []
    if searches := [each for each in made if each["beam_width"]]:
        steps = call.tuple_of((output, ids, ids), ("scores", "predicted_ids", "parent_ids"))
        outputs.append(call.tuple_of((ids, steps), ("predicted_ids", "beam_search_decoder_output")))
    if len(searches) < len(made) or not made:
        outputs.append(call.tuple_of((output, ids), ("rnn_output", "sample_id")))
    state = state_of(call, cells[0] if len(cells) == 1 and not searches else None, [output])
    return call.tuple_of((either(outputs), state, lengths))
