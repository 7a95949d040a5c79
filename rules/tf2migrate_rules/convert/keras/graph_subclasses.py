"""The program's own subclasses of Keras' `Layer` and `Model`, used on the tensors of a graph."""

from dataclasses import dataclass, field
from typing import Any

from tf2migrate.rule import (
    NONE,
    Call,
    Example,
    Instance,
    Program,
    Refusal,
    Role,
    Rule,
    Value,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.keras.in_graph import as_it_is, check_training, is_in_graph
from tf2migrate_rules.convert.libraries.library_uses import Uses
from tf2migrate_rules.convert.rnn.cell_calls import own_method
from tf2migrate_rules.convert.variables.store_use import some_variable, uses_store

rule = Rule(
    "keras-subclass",
    "Keras 3 keeps a layer's variables to itself. This base puts them among the graph's.",
    """
    The class keeps its `build`, `call` and `add_weight`. A program that also has Keras train, save
    or list the losses of such a layer is left whole.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf


            class Scale(tf.keras.layers.Layer):
                def build(self, shape):
                    self.factor = self.add_weight("factor", shape[1:], initializer="ones")

                def call(self, x):
                    return x * self.factor


            x = tf.placeholder(tf.float32, [None, 2])
            y = Scale()(x)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(y, {x: [[1, 2]]}), tf.trainable_variables()[0].name)
            """,
            """
            import tensorflow as tf
            from tf2_support import KerasModule, keeps_state, store, trace_once


            class Scale(KerasModule):
                def build(self, shape):
                    self.factor = self.add_weight("factor", shape[1:], initializer="ones")

                def call(self, x):
                    return x * self.factor


            x = tf.TensorSpec([None, 2], tf.float32)


            @keeps_state
            def compute_y(x):
                return Scale()(x)


            trace_once(compute_y, x)


            @tf.function(input_signature=[x], autograph=False)
            def y_step(x):
                return compute_y(x)


            print(y_step([[1, 2]]).numpy(), store.trainable_variables()[0].name)
            """,
        )
    ],
)

_BASES = ("tf.keras.layers.Layer", "tf.keras.Model", "tf.keras.models.Model")
_KERAS_METHODS = """
    add_loss add_metric add_update apply compile count_params evaluate fit get_layer get_weights
    load_weights predict save save_weights set_weights summary train_on_batch
"""
_KERAS_ATTRIBUTES = ("layers", "losses", "updates", "non_trainable_weights", "submodules")
_ADVICE = "The converted layer has no `{}`, which is Keras' own. Port this use by hand."


@dataclass
class _Subclasses:
    made: list[Call] = field(default_factory=list)  # Calls of their base's `__init__`.


def _members(*names: str) -> list[str]:
    return [f"{base}.{name}" for base in _BASES for name in names]


@rule.call(*_members("__init__"), parameters="*args, **kwargs")
def construct(call: Call) -> Value:
    if is_in_graph(call):
        call.bind("*, trainable, name, dtype")
        uses_store(call)
        call.trace.state(_Subclasses).made.append(call)
        return NONE
    return as_it_is(call)


@rule.call(*_members("build"), parameters="input_shape")
def base_build(call: Call) -> None:
    """Keras' own only notes that the layer is built."""


@rule.call(*_members("add_weight", "add_variable"), parameters="*args, **kwargs")
def add_weight(call: Call) -> Value:
    if not is_in_graph(call):
        return as_it_is(call)
    call.bind("name, shape, dtype, initializer, regularizer, trainable")
    uses_store(call)
    return some_variable(call, call.constant("trainable", True) is not True)


def _build(call: Call, layer: Value) -> None:
    written = len(call.trace.writes)
    if build := own_method(call, layer, "build"):
        call.invoke(build, call.handle("Shape"))
    kept = (write.value for write in call.trace.writes[written:] if write.cell.owner is layer)
    for node in (n for value in kept for n in nodes_in(value) if n.role is not Role.VARIABLE):
        raise node.site.refuse("This `build` keeps a tensor. Compute it in `call`.", rule.id)


@rule.call(*_members("__call__"), parameters="*args, **kwargs")
def apply(call: Call) -> Value:
    if not is_in_graph(call):
        return as_it_is(call)
    assert call.receiver
    uses_store(call)
    _build(call, call.receiver)
    if not (compute := own_method(call, call.receiver, "call")):
        raise call.refuse(
            "This layer does not define `call`. Define it in this class or in a base class of "
            "your own."
        )
    definition = getattr(getattr(compute, "function", None), "node", None)
    names = [argument.arg for argument in definition.args.args[1:]] if definition else []
    call.bind([*names, "*args", "**kwargs"])
    if "training" in names:
        check_training(call, bool(call["training"]))
    outer = call.trace.facts.in_keras_training
    call.trace.facts.in_keras_training = outer or bool(call["training"])
    try:
        return call.forward(compute, call.arguments)
    finally:
        call.trace.facts.in_keras_training = outer


@rule.call(*_members(*_KERAS_METHODS.split()), parameters="*args, **kwargs")
def keras_method(call: Call) -> Value:
    if is_in_graph(call):
        raise call.refuse(_ADVICE.format(call.name.rpartition(".")[2]))
    return as_it_is(call)


@rule.check
def change_bases(program: Program) -> None:
    made = program.trace.state(_Subclasses).made
    classes: set[Any] = {
        each
        for call in made
        if isinstance(call.receiver, Instance) and call.receiver.of
        for each in call.receiver.of.ancestry
        if hasattr(each, "scope")
    }
    if not classes:
        return
    uses = Uses(program)
    for use in uses.named(*_KERAS_ATTRIBUTES):
        owners = (read.value for read in uses.index.provenance.reads[use.receiver])
        ours = [o for owner in owners for o in options(owner) if getattr(o, "of", None) in classes]
        if any(use.name not in getattr(layer, "cells", {}) for layer in ours):
            raise Refusal(use.frame.source.span(use.node), _ADVICE.format(use.name), rule.id)
    for each in classes:
        frame, node = each.scope.frame, each.node
        for base in node.bases:
            dotted = uses.dotted(frame, base)
            if ".keras." in dotted and dotted.endswith((".Layer", ".Model")):
                editor = program.editor(frame)
                editor.replace(base, editor.code("support.KerasModule"))
                program.report(frame, base, rule.message)
