"""The program's own subclasses of `tf.layers.Layer`, and of TF1's finished cells."""

import ast

from tf2migrate.rule import Argument, Call, Const, Example, External, Instance, Rule, Trait, Value
from tf2migrate_rules.convert.layers.layer_calls import through
from tf2migrate_rules.convert.rnn.cell_calls import bind_constructor, follow_build, own_method
from tf2migrate_rules.convert.rnn.rnn import add_variable, zero_state
from tf2migrate_rules.convert.variables.store_use import some_variable, uses_store

rule = Rule(
    "layer-subclasses",
    "This base class is gone. The support file has it, with TF1's scopes and variable names.",
    """
    A subclass of `tf.layers.Layer`, `BasicRNNCell`, `GRUCell`, `BasicLSTMCell` or `LSTMCell` keeps
    its methods. It may use the weights and settings that the base class kept in private attributes.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            class Scale(tf.layers.Layer):
                def build(self, shape):
                    self.factor = self.add_variable("factor", [], initializer=tf.ones_initializer())

                def call(self, inputs):
                    return 2 * self.factor * inputs

            x = tf.placeholder(tf.float32, [])
            y = Scale()(x)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(y, {x: 3}))
            """,
            """
            import tensorflow as tf
            from tf2_support import Layer, keeps_state, ones_initializer, trace_once

            class Scale(Layer):
                def build(self, shape):
                    self.factor = self.add_variable("factor", [], initializer=ones_initializer())

                def call(self, inputs):
                    return 2 * self.factor * inputs

            x = tf.TensorSpec([], tf.float32)


            @keeps_state
            def compute_y(x):
                return Scale()(x)


            trace_once(compute_y, x)


            @tf.function(input_signature=[x], autograph=False)
            def y_step(x):
                return compute_y(x)


            print(y_step(3).numpy())
            """,
        )
    ],
)

_LAYER = "tf.layers.Layer"
_PLAIN = "_kernel _bias"
_LSTM = "_forget_bias _state_is_tuple"
# Each cell's weights, and the settings that it keeps beside those of all cells.
_CELLS = {
    "tf.nn.rnn_cell.BasicRNNCell": (_PLAIN, ""),
    "tf.nn.rnn_cell.GRUCell": (
        "_gate_kernel _gate_bias _candidate_kernel _candidate_bias",
        "_kernel_initializer _bias_initializer",
    ),
    "tf.nn.rnn_cell.BasicLSTMCell": (_PLAIN, _LSTM),
    "tf.nn.rnn_cell.LSTMCell": (
        f"{_PLAIN} _proj_kernel",
        f"{_LSTM} _use_peepholes _cell_clip _proj_clip _num_proj _initializer",
    ),
}
_PARAMETERS = {
    "BasicRNNCell": "activation, reuse",
    "GRUCell": "activation, reuse, kernel_initializer, bias_initializer",
    "BasicLSTMCell": "forget_bias, state_is_tuple, activation, reuse",
    "LSTMCell": "use_peepholes, cell_clip, initializer, num_proj, proj_clip, *, forget_bias, "
    "state_is_tuple, activation, reuse",
}
_OF_LAYERS = """
    add_variable add_weight apply build built call dtype name trainable _reuse
    variables weights trainable_variables trainable_weights
"""
_OF_CELLS = "_num_units _activation state_size output_size zero_state get_initial_state"


def _members(*methods: str, bases: tuple[str, ...] = (_LAYER, *_CELLS)) -> list[str]:
    return [f"{base}.{method}" for base in bases for method in methods]


@rule.support({_LAYER: "Layer"})
def bare_layer(call: Call) -> None:
    raise call.refuse("This layer computes nothing. Use `tf.identity`.")


def _check_inherited(call: Call, offered: str) -> None:
    """Refuse an attribute that only TF1's base class had."""
    owner = call.receiver
    classes = owner.of.ancestry if isinstance(owner, Instance) and owner.of else ()
    nodes = [node for each in classes if hasattr(each, "node") for node in ast.walk(each.node)]
    known = {*offered.split(), *(getattr(node, "name", None) for node in nodes)}
    read = []
    for node in nodes:
        match node:
            case ast.Attribute(ctx=ast.Store(), attr=name) | ast.Name(name, ast.Store()):
                known.add(name)
            case ast.Attribute(ast.Name("self"), name) if not name.startswith("__"):
                read.append(name)
    for name in (name for name in read if name not in known):
        raise call.refuse(f"`{name}` of the base class has no rewrite. Set it in this class.")


@rule.call(f"{_LAYER}.__init__", reference="support.Layer.__init__", parameters="*args, **kwargs")
def layer_constructor(call: Call) -> None:
    bind_constructor(call, "trainable, name, dtype, *, _reuse, _scope")
    uses_store(call)
    _check_inherited(call, _OF_LAYERS)


def _inherit(call: Call, name: str, value: Value) -> None:
    assert call.receiver
    call.invoke(External("builtins.setattr"), call.receiver, Const(name), value)


def cell_constructor(call: Call) -> None:
    base = call.name.rpartition(".")[0]
    bind_constructor(call, f"num_units, {_PARAMETERS[base.rpartition('.')[2]]}, name, dtype")
    uses_store(call)
    _check_inherited(call, " ".join([_OF_LAYERS, _OF_CELLS, *_CELLS[base]]))
    if not isinstance(call.receiver, Instance):
        raise call.refuse("Call this constructor through `super()`.")
    _inherit(call, "_activation", call["activation"] or External("tf.tanh"))


for _base in _CELLS:
    _successor = f"support.{_base.rpartition('.')[2]}.__init__"
    rule.call(f"{_base}.__init__", reference=_successor, parameters="*args, **kwargs")(
        cell_constructor
    )
rule.call(
    *_members("add_variable", "add_weight"),
    parameters="name, shape, dtype, initializer, regularizer, trainable",
)(add_variable)
rule.call(*_members("zero_state", bases=(*_CELLS,)), parameters="batch_size, dtype")(zero_state)


@rule.call(*_members("build"), parameters="input_shape")
def inherited_build(call: Call) -> None:
    uses_store(call)
    for name in _CELLS.get(call.name.rpartition(".")[0], ("",))[0].split():
        _inherit(call, name, some_variable(call))


@rule.call(*_members("call", bases=(*_CELLS,)), parameters="inputs, state")
def inherited_step(call: Call) -> Value:
    assert call.receiver
    activation = call.get_attribute(call.receiver, "_activation")
    output = through(call, activation, call.tensor(Trait.VARYING))
    return call.tuple_of((output, call.tensor(Trait.STRUCTURED, [output])))


@rule.call(*_members("__call__", "apply"), parameters="*args, **kwargs")
def run_layer(call: Call) -> Value:
    assert call.receiver
    uses_store(call)
    if build := own_method(call, call.receiver, "build"):
        follow_build(call, build)
    else:
        inherited_build(call)
    is_cell = not call.name.startswith(_LAYER)
    given = [Argument(a.value, a.keyword) for a in call.arguments if a.keyword != "scope"]
    if not is_cell and not own_method(call, call.receiver, "call"):
        raise call.refuse(
            "This layer does not define `call`. Define it in this class or in a base class of "
            "your own."
        )
    compute = call.get_attribute(call.receiver, "call")
    return call.forward(compute, given[:2] if is_cell else given)
