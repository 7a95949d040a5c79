"""RNN cells, users' own included, their wrappers, and the functions that run them."""

from dataclasses import dataclass, field

from tf2migrate.rule import (
    NONE,
    Call,
    Example,
    Function,
    Guards,
    Handle,
    Rule,
    Trait,
    Value,
    conflict,
    options,
)
from tf2migrate_rules.convert.layers.layer_calls import check_regularizers
from tf2migrate_rules.convert.rnn.cell_calls import (
    CONTRIB,
    LSTMS,
    PAIR,
    PUBLIC,
    RULE,
    bind_constructor,
    cell_output,
    follow_build,
    own_method,
    state_of,
)
from tf2migrate_rules.convert.variables.store_use import some_variable, uses_store

rule = Rule(
    RULE,
    "TF1's cells are gone. The support file has them, with TF1's weight layout.",
    """
    Keras orders the gates and the state differently and has no `forget_bias`, so its layers
    neither load old checkpoints nor give the same numbers.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [1, 3, 1])
            cell = tf.nn.rnn_cell.LSTMCell(2, initializer=tf.constant_initializer(0.3))
            outputs, state = tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(state.c, {x: [[[1], [2], [3]]]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import LSTMCell, constant_initializer, dynamic_rnn, keeps_state, trace_once

            x = tf.TensorSpec([1, 3, 1], tf.float32)
            cell = LSTMCell(2, initializer=constant_initializer(0.3))


            @keeps_state
            def compute_state(x):
                outputs, state = dynamic_rnn(cell, x, dtype=tf.float32)
                return state


            trace_once(compute_state, x)


            @tf.function(input_signature=[x], autograph=False)
            def state_step(x):
                state = compute_state(x)
                return state.c


            print(state_step([[[1], [2], [3]]]).numpy())
            """,  # noqa: E501
        )
    ],
)

_OTHERS = "RNNCell MultiRNNCell ResidualWrapper DeviceWrapper"
_OTHERS_OF_CONTRIB = """
    LayerRNNCell GRUBlockCell GRUBlockCellV2 IndRNNCell SRUCell UGRNNCell
    AttentionCellWrapper HighwayWrapper InputProjectionWrapper OutputProjectionWrapper
"""
_CELLS = (
    *LSTMS[1:],
    *(f"{PUBLIC}.{name}" for name in _OTHERS.split()),
    *(f"{CONTRIB}.{name}" for name in _OTHERS_OF_CONTRIB.split()),
    "tf.contrib.cudnn_rnn.CudnnCompatibleGRUCell",
)
_BASES = (f"{PUBLIC}.RNNCell", f"{CONTRIB}.LayerRNNCell")
_AFFINE = ("_linear", "_Linear")  # They moved to contrib in TF 1.5.
rule.alias(
    {
        "tf.python.ops.rnn_cell_impl.LayerRNNCell": f"{CONTRIB}.LayerRNNCell",
        "tf.python.ops.rnn_cell_impl._LayerRNNCell": f"{CONTRIB}.LayerRNNCell",
        f"{CONTRIB}.python.ops.rnn_cell": CONTRIB,
        f"{CONTRIB}.python.ops.core_rnn_cell": CONTRIB,
        f"{CONTRIB}.python.ops.core_rnn": CONTRIB,
        f"{CONTRIB}.core_rnn_cell": CONTRIB,
        **{f"tf.python.ops.rnn_cell_impl.{name}": f"{CONTRIB}.{name}" for name in _AFFINE},
        f"{CONTRIB}.python.ops.gru_ops": CONTRIB,
        f"{CONTRIB}.python.ops.lstm_ops": CONTRIB,
        "tf.contrib.cudnn_rnn.python.ops.cudnn_rnn_ops": "tf.contrib.cudnn_rnn",
        "tf.contrib.legacy_seq2seq.python.ops.seq2seq": "tf.contrib.legacy_seq2seq",
    }
)


@dataclass
class _Cells:
    made: list[tuple[Call, Guards]] = field(default_factory=list)
    failing: list[Call] = field(default_factory=list)  # They raise TypeError, in TF1 too.


@rule.support({name: name.rpartition(".")[2] for name in _CELLS})
def cell(call: Call) -> Value:
    uses_store(call)
    made = call.handle("Cell")
    call.trace.state(_Cells).made.append((call, call.guards))
    # A cell that holds a tensor, like a keep probability, is made again in each step.
    made.holds = (call.tensor(),) if call.inputs() else ()
    call.belongs_to_setup, call.suggested_name = not made.holds, "cell"
    return made


@rule.call(
    f"{PUBLIC}.DropoutWrapper",
    reference="support.DropoutWrapper",
    parameters="cell, input_keep_prob, output_keep_prob, state_keep_prob, variational_recurrent, "
    "input_size, dtype, seed",
)
def dropout_wrapper(call: Call) -> Value:
    made = cell(call)
    assert isinstance(made, Handle)
    extras = ("variational_recurrent", "input_size", "seed")
    if not any(call[name] for name in extras):
        call.drop(*extras)
        call.name_arguments_from("dtype")
        return made
    call.rename("support.VariationalDropoutWrapper")
    if call.constant("variational_recurrent", False) is not False:
        made.holds, call.belongs_to_setup = (call.tensor(Trait.RANDOM),), False  # Its masks.
    return made


def plain_cell(call: Call) -> Value:
    """A flag often picks among these cells, for a call that gives all of them an LSTM's options."""
    own = [text.partition("=")[0] for text in call.entry["params"] if text[0] != "*"]
    call.bind([*own, "*", *_LSTM_OPTIONS])
    strays = [name for name in call.bound if name not in own]
    call.drop(*(name for name in strays if not call[name]))
    if strays := [name for name in strays if call[name]]:
        _fails_as_before(call, strays[0])
    return cell(call)


def _fails_as_before(call: Call, name: str) -> None:
    """The support file's cell raises TypeError too. That is enough if another branch works."""
    own = call.guards
    failing = call.trace.state(_Cells).failing
    failing.append(call)

    def check() -> None:
        sound = (guards for made, guards in call.trace.state(_Cells).made if made not in failing)
        if not any(conflict(own, guards) for guards in sound):
            raise call.refuse(
                f"{call.name} has no argument `{name}`, so this fails on TF 1.15 too. Remove it."
            )

    call.later(check)


_LSTM_OPTIONS = ("state_is_tuple", "forget_bias", "use_peepholes", "initializer", "cell_clip")
for _name in ("BasicRNNCell", "GRUCell", "BasicLSTMCell"):
    rule.call(f"{PUBLIC}.{_name}", parameters="*args, **kwargs", reference=f"support.{_name}")(
        plain_cell
    )


def _of_cells(*methods: str) -> list[str]:
    """Methods of TF1's cells, and as users' cells inherit them."""
    return [f"{kind}.{method}" for kind in ("Cell", *_BASES) for method in methods]


@rule.call(*_of_cells("zero_state"), parameters="batch_size, dtype")
def zero_state(call: Call) -> Value:
    return state_of(call, call.receiver, [call["batch_size"]])


@rule.call(*_of_cells("get_initial_state"), parameters="inputs, batch_size, dtype")
def initial_state(call: Call) -> Value:
    return state_of(call, call.receiver, [call["inputs"], call["batch_size"]])


@rule.attribute("Cell.state_size", "Cell.output_size", "Cell.name", "Layer.name")
def size(call: Call) -> Value:
    return call.opaque()


def base_constructor(call: Call) -> None:
    bind_constructor(call, "trainable, name, dtype, *, _reuse")
    uses_store(call)


for _base in _BASES:
    _successor = f"support.{_base.rpartition('.')[2]}.__init__"
    rule.call(f"{_base}.__init__", reference=_successor, parameters="*args, **kwargs")(
        base_constructor
    )


@rule.call(
    *(f"{base}.{method}" for base in _BASES for method in ("add_variable", "add_weight")),
    parameters="name, shape, dtype, initializer, regularizer, trainable",
)
def add_variable(call: Call) -> Value:
    uses_store(call)
    check_regularizers(call)
    return some_variable(call, call.constant("trainable", True) is not True)


@rule.call("Cell.call", parameters="inputs, state")
@rule.call("Cell.__call__", parameters="inputs, state, scope")
def step(call: Call) -> Value:
    output = cell_output(call, call.receiver)
    return call.tuple_of((output, state_of(call, call.receiver, [output])))


@rule.call(*(f"{base}.__call__" for base in _BASES), parameters="inputs, state, scope")
def own_step(call: Call) -> Value:
    assert call.receiver
    uses_store(call)
    if build := own_method(call, call.receiver, "build"):
        follow_build(call, build)
    if not (compute := own_method(call, call.receiver, "call")):
        raise call.refuse("This cell defines neither `call` nor `__call__`. Define one of them.")
    return call.invoke(compute, call["inputs"] or NONE, call["state"] or NONE)


@rule.support({"tf.nn.dynamic_rnn": "dynamic_rnn", "tf.nn.static_rnn": "static_rnn"})
def run(call: Call) -> Value:
    traits = Trait.STRUCTURED if "static" in call.name else Trait.NONE
    output = cell_output(call, call["cell"], traits=traits)
    return call.tuple_of((output, state_of(call, call["cell"], [output])))


@rule.support(
    {
        "tf.nn.bidirectional_dynamic_rnn": "bidirectional_dynamic_rnn",
        "tf.nn.static_bidirectional_rnn": "static_bidirectional_rnn",
    }
)
def run_both_ways(call: Call) -> Value:
    output = cell_output(call, call["cell_fw"], call["cell_bw"], traits=Trait.STRUCTURED)
    states = [state_of(call, call[name], [output]) for name in ("cell_fw", "cell_bw")]
    if "static" in call.name:
        return call.tuple_of((output, *states))
    outputs = call.tuple_of(call.tensor(inputs=[output]) for _ in states)
    return call.tuple_of((outputs, call.tuple_of(states)))


def _stacked(call: Call, given: Value) -> list[Value]:
    """The cells of a list. A flag may also pick one bare cell, for a branch that takes such."""
    lists = [option for option in options(given) if not isinstance(option, Handle)]
    return [cell for option in lists or [given] for cell in call.items(option).every()]


_STACKS = ("stack_bidirectional_dynamic_rnn", "stack_bidirectional_rnn")


@rule.support({f"{CONTRIB}.{name}": name for name in _STACKS})
def run_stack(call: Call) -> Value:
    stacks = [_stacked(call, call[name] or NONE) for name in ("cells_fw", "cells_bw")]
    traits = Trait.NONE if "dynamic" in call.name else Trait.STRUCTURED
    output = cell_output(call, *stacks[0], *stacks[1], traits=traits)
    return call.tuple_of((output, *(call.tensor(Trait.STRUCTURED, [output]) for _ in stacks)))


@rule.support({"tf.contrib.legacy_seq2seq.rnn_decoder": "rnn_decoder"})
def decoder(call: Call) -> Value:
    output = cell_output(call, call["cell"], traits=Trait.STRUCTURED)
    for function in options(call["loop_function"] or NONE):
        if isinstance(function, Function) or hasattr(function, "function"):
            fed_back = call.invoke(function, output, call.opaque())
            output = call.tensor(Trait.STRUCTURED, [output, fed_back])
    return call.tuple_of((output, state_of(call, call["cell"], [output])))


@rule.support({f"{PUBLIC}.LSTMStateTuple": "LSTMStateTuple"})
def state_tuple(call: Call) -> Value:
    return call.tuple_of((call[name] or call.opaque() for name in PAIR), PAIR)


@rule.support({f"{CONTRIB}._linear": "cell_linear"})
def linear(call: Call) -> Value:
    uses_store(call)
    return call.tensor(Trait.VARYING)


@rule.support({f"{CONTRIB}._Linear": "CellLinear"})
def linear_object(call: Call) -> Value:
    uses_store(call)
    made = call.handle("CellLinear")
    made.holds = (call.tensor(Trait.VARYING),)  # It needs the shapes of a step's tensors.
    return made


@rule.call("CellLinear.__call__", parameters="args")
def apply_linear(call: Call) -> Value:
    return call.tensor(Trait.VARYING)


@rule.support({"tf.python.ops.rnn_cell_impl._zero_state_tensors": "zero_state_tensors"})
def zero_tensors(call: Call) -> Value:
    return call.tensor(Trait.STRUCTURED)


@rule.call("tf.python.ops.rnn_cell_impl.assert_like_rnncell", parameters="cell_name, cell")
def assert_cell(call: Call) -> None:
    call.remove()


@rule.support({f"{CONTRIB}.LSTMBlockFusedCell": "LSTMBlockFusedCell"})
def fused_cell(call: Call) -> Value:
    uses_store(call)
    call.belongs_to_setup, call.suggested_name = True, "cell"
    return call.handle("FusedCell")


@rule.call(
    "FusedCell.__call__", parameters="inputs, initial_state, dtype, sequence_length, *, scope"
)
def run_fused(call: Call) -> Value:
    uses_store(call)
    output = call.tensor(Trait.VARYING | Trait.STRUCTURED)
    return call.tuple_of(
        (output, call.tuple_of((call.tensor(inputs=[output]) for _ in PAIR), PAIR))
    )
