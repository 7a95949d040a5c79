"""`tf.layers`: its functions and its classes."""

import re

from tf2migrate.rule import (
    Call,
    Example,
    Function,
    Handle,
    Node,
    Role,
    Rule,
    Trait,
    Value,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.graph.collecting import collect
from tf2migrate_rules.convert.layers.layer_calls import (
    ACTIVITY,
    check_regularizers,
    layer_object,
    through,
)
from tf2migrate_rules.convert.simplifying import evaluations
from tf2migrate_rules.convert.training.gradient_nodes import BatchNorms
from tf2migrate_rules.convert.variables.store_use import some_variable, uses_store

rule = Rule(
    "layers",
    "tf.layers is gone. The support file has this layer, with TF1's variable names and numbers.",
    """
    Keras' layers have other defaults, other variable names and other batch norm statistics, so
    old checkpoints and results would not carry over.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [None, 2])
            y = tf.layers.dense(x, 1, tf.tanh, kernel_initializer=tf.ones_initializer())
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(y, {x: [[0.1, 0.2]]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import dense, keeps_state, ones_initializer, trace_once

            x = tf.TensorSpec([None, 2], tf.float32)


            @keeps_state
            def compute_y(x):
                return dense(x, 1, tf.tanh, kernel_initializer=ones_initializer())


            trace_once(compute_y, x)


            @tf.function(input_signature=[x], autograph=False)
            def y_step(x):
                return compute_y(x)


            print(y_step([[0.1, 0.2]]).numpy())
            """,
        )
    ],
)


def layer(call: Call) -> Node:
    """The output of a layer with variables, after its activation."""
    uses_store(call)
    check_regularizers(call)
    return through(call, call["activation"], call.tensor(Trait.VARYING))


_WITH_VARIABLES = """
    dense conv1d conv2d conv3d conv2d_transpose conv3d_transpose separable_conv1d separable_conv2d
"""


def layer_function(call: Call) -> Node:
    """Constraints and the activity regularizer are added around the support file's function."""
    call.bind(call.entry["params"])
    output = layer(call)
    if regularizer := call[ACTIVITY]:
        own = [option for option in options(regularizer) if isinstance(option, Function)]
        penalties = [call.invoke(function, output) for function in own]
        collect(call, "regularization_losses", call.tensor(inputs=[output, *penalties]))
    if extras := [name for name in call.bound if name.endswith(("constraint", ACTIVITY))]:
        call.trace.facts.has_constraints |= any(call[name] for name in extras if name != ACTIVITY)
        call.later(lambda: _spell_extras(call, extras))
    call.name_arguments_from(ACTIVITY)
    return output


def _spell_extras(call: Call, extras: list[str]) -> None:
    alike = (call, *evaluations(call))
    used = [name for name in extras if any(each[name] for each in alike)]
    call.drop(*(name for name in extras if name not in used))
    callee = f"support.{call.name.rpartition('.')[2]}"
    if ACTIVITY in used:
        callee = f"support.with_activity_regularizer({callee})"
    if any(name != ACTIVITY for name in used):
        callee = f"support.with_constraints({callee})"
    if used:
        call.rename(callee)


for _name in _WITH_VARIABLES.split():
    rule.call(f"tf.layers.{_name}", parameters="*args, **kwargs", reference=f"support.{_name}")(
        layer_function
    )


@rule.call(
    "tf.layers.batch_normalization",
    parameters="*args, **kwargs",
    reference="support.batch_normalization",
)
def batch_normalization(call: Call) -> Value:
    call.bind(call.entry["params"])
    _drop_idle(call)
    call.name_arguments_from("beta_constraint")
    return _normalized(call)


def _normalized(call: Call) -> Value:
    output = layer(call)
    if call.constant("training", False) is not False:
        collect(call, "update_ops", call.node(Role.OP, inputs=[output]))
        if call.state.in_branch and call.constant("fused") is not False:
            call.trace.state(BatchNorms).in_branches.extend(nodes_in(output))
    return output


@rule.support({"tf.layers.dropout": "dropout"})
def dropout(call: Call) -> Value:
    return call.tensor(Trait.NONE if call.constant("training", False) is False else Trait.RANDOM)


@rule.call("tf.layers.flatten", reference="support.flatten", parameters="inputs, name, data_format")
def flatten(call: Call) -> Value:
    _drop_idle(call)
    return call.tensor()


@rule.support(
    {
        f"tf.layers.{kind}_pooling{rank}d": f"{kind}_pooling"
        for kind in ("max", "average")
        for rank in (1, 2, 3)
    }
)
def without_variables(call: Call) -> Value:
    return call.tensor()


_CLASSES = (
    """
    Dense Conv1D Conv2D Conv3D Conv2DTranspose Conv3DTranspose SeparableConv1D SeparableConv2D
    BatchNormalization Dropout Flatten
""".split()
    + [f"{kind}Pooling{rank}D" for kind in ("Max", "Average") for rank in (1, 2, 3)]
)
# Options that the support file lacks, with the values at which they do nothing.
_IDLE: dict[str, object] = {"renorm": False, "data_format": "channels_last"}
_LACKING = (ACTIVITY, "constraint", "renorm", "clipping", "adjustment", "batch_size")


def _drop_idle(call: Call) -> None:
    """Take out the options that the support file lacks; refuse them if they do something."""
    lacking = (*_LACKING, "data_format") if call.name.lower().endswith("flatten") else _LACKING
    for name in [name for name in call.bound if name.endswith(lacking)]:
        if call.constant(name, _IDLE.get(name)) != _IDLE.get(name):
            raise call.refuse(
                f"The argument {name} of {call.name} has no TF2 counterpart here. Remove it if it "
                "does not matter, or do what it does in code of your own."
            )
        call.drop(name)
    call.drop("renorm_momentum")


def layer_class(call: Call) -> Handle:
    call.bind([*(name for name in call.entry["params"] if name[0] != "*"), "*", *_OF_ALL_LAYERS])
    _drop_idle(call)
    by_keyword = (ACTIVITY, "beta_constraint", "name", "data_format")
    call.name_arguments_from(next(name for name in by_keyword if name in call.positional))
    made = layer_object(call)
    if call.inputs():  # Such as a rate that is fed.
        made.holds, call.belongs_to_setup = (call.tensor(),), False
    return made


_OF_ALL_LAYERS = ("trainable", "name", "dtype", "_reuse", "_scope")
for _name in _CLASSES:
    rule.call(
        f"tf.layers.{_name}",
        parameters="*args, **kwargs",
        reference=f"support.{re.sub('(?<=Pooling).D', '', _name)}",
    )(layer_class)
rule.rename({"tf.layers.InputSpec": "tf.keras.layers.InputSpec"})


@rule.call("Layer.__call__", "Layer.apply", parameters="inputs, training, *, scope")
def call_layer(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    uses_store(call)
    made = call.owner.call
    if made.name.endswith("Dropout"):
        return dropout(call)
    if made.name.endswith("BatchNormalization"):
        return _normalized(call)
    if "training" in call.bound:
        raise call.refuse(f"{made.name} takes no `training`. Remove it.")
    return through(call, made["activation"], call.tensor(Trait.VARYING))


_WEIGHTS = "kernel bias depthwise_kernel pointwise_kernel gamma beta moving_mean moving_variance"


@rule.attribute(*(f"Layer.{name}" for name in _WEIGHTS.split()))
def weight(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    name = call.name.partition(".")[2]
    if not call.owner.call.name.endswith("Dense"):
        uses_store(call)
        call.replace(f'{{self}}.variable_named("{name}")')
    return some_variable(call, name.startswith("moving"))


@rule.attribute(
    *(f"{kind}.{name}" for kind in ("Layer", "Cell") for name in ("updates", "losses", "output"))
)
def lacking(call: Call) -> None:
    raise call.refuse(
        "This member of a layer has no rewrite. Read the collection, or keep the layer's result "
        "in a name."
    )


_LISTS = ("variables", "weights", "trainable_variables", "trainable_weights")


@rule.attribute(*(f"{kind}.{name}" for kind in ("Layer", "Cell") for name in _LISTS))
def weights(call: Call) -> Value:
    uses_store(call)
    return call.list_of(rest=some_variable(call, "trainable" not in call.name))
