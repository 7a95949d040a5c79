"""Backend functions and TensorFlow ops on the symbolic tensors between layers."""

import ast

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras.calls import CallEdit, Text, literal, text_of
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.scopes import Definition
from tf2migrate_rules.convert.keras.things import Thing, is_op, made_by

rule = Rule(
    "keras-symbolic-ops",
    "Keras 3's symbolic tensors are not TensorFlow's, so this becomes a part of the model.",
    """
    An op that may get a symbolic tensor comes from `keras.ops`, or else is made a layer. A loss
    that is given to `add_loss`, or that reads other tensors of the model, is computed with the
    model's outputs.
    """,
    examples=[
        Example(
            """
            import numpy as np
            from tensorflow import keras
            from tensorflow.keras import backend as K

            given = keras.Input((2,))
            model = keras.Model(given, K.l2_normalize(K.square(given), axis=-1))
            print(model.predict_on_batch(np.array([[1.0, 2.0]])))
            """,
            """
            import numpy as np
            from tensorflow import keras
            from tensorflow.keras import backend as K
            from tf2_support import symbolic

            given = keras.Input((2,))
            model = keras.Model(given, symbolic(K.l2_normalize)(keras.ops.square(given), axis=-1))
            print(model.predict_on_batch(np.array([[1.0, 2.0]])))
            """,
        )
    ],
)

_SAME_IN_OPS = """abs square exp log sign sin cos tanh sigmoid maximum minimum sum mean max min
prod""".split()
_MOVED = {
    "identity": "tf.identity",
    "logsumexp": "tf.reduce_logsumexp",
    "size": "tf.size",
    "slice": "tf.slice",
    "is_tensor": "tf.is_tensor",
    "get_variable_shape": "tf.keras.backend.int_shape",
    "random_binomial": "tf.keras.backend.random_bernoulli",
}


@keras_check(rule, order=55)
def mend_backend(program: KerasProgram) -> None:
    """Functions that moved, and those that fail on Keras 3's variables."""
    for call, symbol in program.calls(r"backend\.\w+"):
        name, node = symbol.partition(".")[2], call.node
        if name in _MOVED and len(call.positional) == len(call.arguments) or name == "logsumexp":
            call.rename("x", "input_tensor")
            program.redirect(call, _MOVED[name])
        elif name == "set_value" and call["x"] and call["value"]:
            program.replace(node, "{}.assign({})", call["x"], call["value"])
        elif name == "dtype" and (tensor := call["x"]):
            program.replace(node, "tf.as_dtype({}.dtype).name", _as_operand(program, tensor))
        elif name == "ndim" and (tensor := call["x"]) and program.flow.may_be(tensor, Thing.TENSOR):
            program.replace(node, "len({}.shape)", _as_operand(program, tensor))
        elif name in ("in_train_phase", "in_test_phase") and "training" in call:
            program.redirect(call, f"support.{name}")
        else:
            continue
        program.report(node)
    for statement in program.all(ast.AugAssign):  # A variable can no longer turn into a tensor.
        target, sign = statement.target, {ast.Add: "+", ast.Sub: "-"}.get(type(statement.op))
        if sign and isinstance(target, ast.Name) and program.flow.may_be(target, Thing.VARIABLE):
            program.restate(
                statement, f"{{}} = {{}} {sign} ({{}})", target, target, statement.value
            )
            program.report(statement)


def _as_operand(program: KerasProgram, node: ast.expr) -> Text:
    is_atom = isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
    return text_of(program.editor(node), "{}" if is_atom else "({})", node)


@keras_check(rule, order=88)
def mend_ops(program: KerasProgram) -> None:
    for node in filter(program.flow.has_tensor_argument, program.all(ast.Call)):
        names, symbol = program.dotted(node.func), program.symbol(node.func)
        if not any(map(is_op, names)) or symbol.startswith(("layers.", "ops.")):
            continue
        call, last = program.edit(node), symbol.rpartition(".")[2]
        is_redirected = node.func in program.settled
        if is_redirected and last not in _MOVED or any(map(made_by, names)):
            continue
        if symbol.startswith("backend.") and last in _SAME_IN_OPS and not call.has_stars:
            program.redirect(call, program.spelling(node, f"ops.{last}"))
        elif not symbol and program.sources.is_tf1 and not call.has_stars:
            _keep_call_whole(program, call)
        else:
            call.call("support.symbolic({})", call.callee or node.func)
        program.report(node)


def _keep_call_whole(program: KerasProgram, call: CallEdit) -> None:
    """So that the rules for TF1's functions still see their arguments."""
    editor = program.editor(call.node)
    varying = [
        each
        for each in call.arguments
        if literal(each.node) is ... and not program.dotted(each.node or call.node)
    ]
    names = [editor.local(name) for name in ("x", "y", "z", "u", "v", "w")][: len(varying)]
    values = [each.value for each in varying]
    for argument, name in zip(varying, names, strict=True):
        argument.value = name.__str__
    template = (
        f"support.symbolic(lambda {', '.join(names)}: {{}})({', '.join(['{}'] * len(names))})"
    )
    call.wrap(template, *values)


@keras_check(rule, order=55)
def mend_losses(program: KerasProgram) -> None:
    for call, member in program.model_methods("add_loss"):
        if program.flow.has_tensor_argument(call.node):
            call.prepend(member.value)
            call.call("support.add_model_loss")
            program.report(call.node)
    for function in program.flow.model_readers:
        editor = program.editor(function)
        if isinstance(function, ast.Lambda):
            editor.wrap(function, editor.code("support.reads_model_tensors({})"))
        else:
            editor.insert(function, [editor.code("@support.reads_model_tensors")].copy, before=True)
        program.report(function.args.args[0] if function.args.args else function)
    for call, _ in program.calls(r"layers\.Lambda"):
        for value in program.flow.of(call["function"] or call.node):
            captured = program.flow.captured_tensors(value) if isinstance(value, Definition) else []
            for node in (each for each in captured if program.flow.of(each) == {Thing.TENSOR}):
                advice = "Pass it to the `Lambda` as another input."
                program.refuse(node, f"A layer can no longer use a tensor from outside. {advice}")
