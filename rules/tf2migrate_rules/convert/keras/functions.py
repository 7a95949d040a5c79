"""`K.function`, with its placeholders, gradients and updates."""

import ast

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras.backend import GRAPH_ADVICE
from tf2migrate_rules.convert.keras.calls import CallEdit
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.scopes import Definition

rule = Rule(
    "keras-function",
    "Keras 3 has no graph to differentiate or run, so this becomes a step that calls the layers.",
    """
    A placeholder becomes an `Input`. `K.gradients` runs the layers under a tape, and so does a
    function whose updates come from an optimizer's `get_updates`. Layers run as in prediction,
    unless the learning phase is among the inputs.
    """,
    examples=[
        Example(
            """
            import numpy as np
            from tensorflow import keras
            from tensorflow.keras import backend as K

            layer = keras.layers.Dense(1, kernel_initializer="ones", input_shape=(2,))
            model = keras.Sequential([layer])
            slope = K.gradients(K.square(layer.output), model.input)[0]
            probe = K.function([model.input], [slope])
            print(probe([np.ones((1, 2))])[0])
            """,
            """
            import numpy as np
            from tensorflow import keras
            from tf2_support import keras_function, only_tensor, symbolic_gradients

            layer = keras.layers.Dense(1, kernel_initializer="ones", input_shape=(2,))
            model = keras.Sequential([layer])
            slope = symbolic_gradients(keras.ops.square(layer.output), only_tensor(model.inputs))[0]
            probe = keras_function([only_tensor(model.inputs)], [slope])
            print(probe([np.ones((1, 2))])[0])
            """,
        )
    ],
)


@keras_check(rule, order=55)
def mend_functions(program: KerasProgram) -> None:
    functions = [call for call, _ in program.calls(r"backend\.function")]
    for call in functions:
        if program.flow.has_tensor_argument(call.node):
            program.redirect(call, "support.keras_function")
            program.report(call.node)
    for call, _ in program.calls(r"backend\.learning_phase"):
        outer = program.editor(call.node).ancestry(call.node)
        is_input = isinstance(program.parent(call.node), ast.List)
        if is_input and (functions or any(isinstance(node, ast.Call) for node in outer)):
            program.replace(call.node, "support.LEARNING_PHASE")
    for call, _ in program.calls(r"backend\.gradients"):
        is_in_script = isinstance(program.flow.scopes[call.node], ast.Module)
        if is_in_script and not functions and "add_loss" not in program.words:
            program.refuse(
                call.node, f"These gradients do not go to a `K.function`. {GRAPH_ADVICE}"
            )
        elif program.flow.has_tensor_argument(call.node):
            program.redirect(call, "support.symbolic_gradients")
            program.report(call.node)


@keras_check(rule, order=55)
def mend_placeholders(program: KerasProgram) -> None:
    for call, _ in program.calls(r"backend\.placeholder"):
        if "shape" not in call and (rank := call.take("ndim")):
            call.set("shape", "[None] * {}", rank)
        if call.constant("shape") is None:
            program.refuse(call.node, "An `Input` needs a rank. Give this placeholder a `shape`.")
        call.take("ndim")
        call.use_keywords(0)
        call.rename("shape", "batch_shape")
        program.redirect(call, program.spelling(call.node, "Input"))
        program.report(call.node)


@keras_check(rule, order=55)
def mend_updates(program: KerasProgram) -> None:
    for call, member in program.model_methods("get_updates"):
        _mend_descent(program, call, member)
    for member in program.all(ast.Attribute):
        is_own = any(isinstance(value, Definition) for value in program.flow.of(member))
        if member.attr == "get_updates" and is_own and (own := program.call_of(member)):
            if program.flow.has_tensor_argument(own.node):
                _mend_descent(program, own, member)


def _mend_descent(program: KerasProgram, call: CallEdit, member: ast.Attribute) -> None:
    is_keras_1 = len(call.arguments) == 3
    call.bind(["params", "constraints", "loss"] if is_keras_1 else ["loss", "params"])
    if is_keras_1:
        call.use_keywords(0)
        call.take("constraints")
    call.prepend(member.value)
    call.call("support.gradient_updates")
    program.report(call.node)
