"""RNN cells, their wrappers, and the functions that run them."""

from tf2migrate.rule import Call, Handle, Node, Rule, Trait, Value, either, nodes_in, options
from tf2migrate_rules.convert.variables import uses_store

rule = Rule(
    "rnn",
    "TF1's cells are gone. The support file has them, with TF1's weight layout.",
    """
    Keras orders the gates and the state differently and has no `forget_bias`, so its layers
    neither load old checkpoints nor give the same numbers.
    """,
)

_PAIR = ("c", "h")
_LSTMS = {
    "tf.nn.rnn_cell.BasicLSTMCell": "BasicLSTMCell",
    "tf.nn.rnn_cell.LSTMCell": "LSTMCell",
    "tf.contrib.rnn.LayerNormBasicLSTMCell": "LayerNormBasicLSTMCell",
}
_OTHERS = ("BasicRNNCell", "GRUCell", "MultiRNNCell", "DropoutWrapper", "ResidualWrapper")


@rule.support(
    {
        **_LSTMS,
        **{f"tf.nn.rnn_cell.{name}": name for name in _OTHERS},
        "tf.contrib.rnn.OutputProjectionWrapper": "OutputProjectionWrapper",
    }
)
def cell(call: Call) -> Value:
    uses_store(call)
    made = call.handle("Cell")
    # A cell that holds a tensor, like a keep probability, is made again in each step.
    made.holds = (call.tensor(),) if call.inputs() else ()
    call.belongs_to_setup, call.suggested_name = not made.holds, "cell"
    return made


def _state(call: Call, cell: Value | None, like: list[Value | None]) -> Value:
    """New tensors in the structure of a cell's state, where that is known."""
    found = (
        [_state_of(call, o.info["call"], like) for o in options(cell) if isinstance(o, Handle)]
        if cell
        else []
    )
    if len(found) == 1 and found[0]:
        return found[0]
    return call.tensor(Trait.STRUCTURED, like)


def _state_of(call: Call, made: Call, like: list[Value | None]) -> Value | None:
    as_tuple = made.constant("state_is_tuple", True)
    if not isinstance(as_tuple, bool):
        return None
    if made["cell"]:
        return _state(call, made["cell"], like)
    if as_tuple and made.name in _LSTMS:
        return call.tuple_of((call.tensor(inputs=like), call.tensor(inputs=like)), _PAIR)
    if as_tuple and (cells := made["cells"]):
        items = call.items(cells)
        return None if items.rest else call.tuple_of(_state(call, c, like) for c in items.known)
    return call.tensor(inputs=like)


@rule.call("Cell.zero_state", parameters="batch_size, dtype")
def zero_state(call: Call) -> Value:
    return _state(call, call.receiver, [call["batch_size"]])


@rule.attribute("Cell.state_size", "Cell.output_size")
def size(call: Call) -> Value:
    return call.opaque()


def _output(call: Call, traits: Trait = Trait.NONE) -> Node:
    uses_store(call)
    for name in ("cell", "cell_fw", "cell_bw"):
        if call[name] and not all(
            isinstance(o, Handle) for o in options(either([call[name] or call.opaque()]))
        ):
            if call.machine.must_follow_tensors:
                raise call.refuse(
                    "This cell is not one of TF1's own. Port it to a Keras RNN by hand."
                )
    return call.tensor(Trait.VARYING | Trait.RANDOM | traits)


@rule.call("Cell.__call__", parameters="inputs, state, scope")
def step(call: Call) -> Value:
    output = _output(call)
    return call.tuple_of((output, _state(call, call.receiver, [output])))


@rule.support({"tf.nn.dynamic_rnn": "dynamic_rnn", "tf.nn.static_rnn": "static_rnn"})
def run(call: Call) -> Value:
    output = _output(call, Trait.STRUCTURED if "static" in call.name else Trait.NONE)
    return call.tuple_of((output, _state(call, call["cell"], [output])))


@rule.support(
    {
        "tf.nn.bidirectional_dynamic_rnn": "bidirectional_dynamic_rnn",
        "tf.nn.static_bidirectional_rnn": "static_bidirectional_rnn",
    }
)
def run_both_ways(call: Call) -> Value:
    return _output(call, Trait.STRUCTURED)


@rule.support({"tf.contrib.legacy_seq2seq.rnn_decoder": "rnn_decoder"})
def decoder(call: Call) -> Value:
    output = _output(call, Trait.STRUCTURED)
    for function in options(call["loop_function"] or call.opaque()):
        fed_back = (
            nodes_in(call.invoke(function, output, call.opaque()))
            if hasattr(function, "closure")
            else []
        )
        output = call.tensor(Trait.STRUCTURED, [output, *fed_back])
    return call.tuple_of((output, _state(call, call["cell"], [output])))


@rule.support({"tf.nn.rnn_cell.LSTMStateTuple": "LSTMStateTuple"})
def state_tuple(call: Call) -> Value:
    return call.tuple_of((call[name] or call.opaque() for name in _PAIR), _PAIR)
