"""The input's shape, which a `Sequential` model took from its first layer."""

import ast
import re

from tf2migrate.rule import Example, Rule, is_path
from tf2migrate_rules.convert.keras.calls import CallEdit, Text, text_of
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.table import Release
from tf2migrate_rules.convert.keras.things import Thing

rule = Rule(
    "keras-input-shape",
    "Keras 3 takes the shape of the input only from `input_shape` or an `Input`.",
    """
    `batch_input_shape` becomes an `Input` before the layer. `input_length`, and the `input_dim` of
    a recurrent or convolutional layer, become `input_shape`.
    """,
    examples=[
        Example(
            """
            import numpy as np
            from tensorflow import keras

            model = keras.Sequential()
            model.add(keras.layers.Dense(1, kernel_initializer="ones", batch_input_shape=(2, 3)))
            print(model.predict_on_batch(np.ones((2, 3))))
            """,
            """
            import numpy as np
            from tensorflow import keras

            model = keras.Sequential()
            model.add(keras.Input(batch_shape=(2, 3)))
            model.add(keras.layers.Dense(1, kernel_initializer="ones"))
            print(model.predict_on_batch(np.ones((2, 3))))
            """,
        )
    ],
)

_SEQUENCES = r"layers\.(LSTM|GRU|SimpleRNN|Conv1D)"


@keras_check(rule, order=30)
def mend(program: KerasProgram) -> None:
    own = (
        c for c in program.all(ast.Call) if not program.symbol(c.func) and _is_own_layer(program, c)
    )
    made = [*program.calls(r"layers\.(?!Input)[A-Z].*"), *((program.edit(c), "") for c in own)]
    for call, symbol in made:
        before = call.edits
        _join_shape(program, call, symbol)
        if "input_shape" in call and "batch_size" in call:
            call.set("batch_input_shape", "({}, *{})", *_taken(call, "batch_size", "input_shape"))
        if "batch_input_shape" in call:
            call.take("input_shape")
            _add_input(program, call, *_taken(call, "batch_input_shape"))
        if call.edits != before:
            program.report(call.node)
    for call, _ in program.calls(r"layers\.Bidirectional"):  # It read its inner layer's shape too.
        inner = call["layer"]
        if (
            isinstance(inner, ast.Call)
            and "input_shape" not in call
            and program.release is Release.TF_2
        ):
            if shape := program.edit(inner).take("input_shape"):
                call.set("input_shape", "{}", shape)
                program.report(call.node)


@keras_check(rule, order=30)
def mend_inputs(program: KerasProgram) -> None:
    """tf.keras took a lone number for a shape of one axis."""
    for call, _ in program.calls(r"layers\.Input") if not program.release.is_standalone else ():
        if (shape := call["shape"]) and not _is_sequence(program, shape):
            is_number = isinstance(shape, ast.Constant)
            call.change("shape", "({},)" if is_number else "tuple(tf.TensorShape({}))")
            program.report(call.node)


def _is_sequence(program: KerasProgram, node: ast.expr, depth: int = 2) -> bool:
    match node:
        case ast.Tuple() | ast.List() | ast.Constant(None) | ast.Subscript(slice=ast.Slice()):
            return True
        case ast.Attribute(attr="shape") | ast.Call(ast.Name("tuple" | "list")):
            return True
        case ast.BinOp(left, _, right):
            return _is_sequence(program, left, depth) or _is_sequence(program, right, depth)
        case ast.Name(name) if depth and all(each.arg != name for each in program.all(ast.arg)):
            values = [s.value for s in program.all(ast.Assign) if ast.unparse(s.targets[0]) == name]
            return bool(values) and all(_is_sequence(program, one, depth - 1) for one in values)
    return False


def _is_own_layer(program: KerasProgram, call: ast.Call) -> bool:
    has_shape = any(keyword.arg == "batch_input_shape" for keyword in call.keywords)
    return has_shape and program.flow.may_be(call, Thing.LAYER)


def _taken(call: CallEdit, *names: str) -> list[Text]:
    return list(filter(None, map(call.take, names)))


def _join_shape(program: KerasProgram, call: CallEdit, symbol: str) -> None:
    has_shape = "input_shape" in call or "batch_input_shape" in call
    if symbol == "layers.Embedding":
        length = call.take("input_length")
        if not has_shape and (length or _place_in_sequential(program, call.node)):
            call.set("input_shape", "({},)", length or "None")
    elif has_shape:
        _taken(call, "input_dim", "input_length")
    elif re.fullmatch(_SEQUENCES, symbol) and "input_dim" in call:
        length = call.take("input_length")
        call.set("input_shape", "({}, {})", length or "None", *_taken(call, "input_dim"))
    elif re.fullmatch(_SEQUENCES, symbol):
        call.take("input_length")


def _place_in_sequential(program: KerasProgram, layer: ast.Call) -> ast.AST | None:
    """The list of layers or the `add` that a new layer goes straight into."""
    outer = program.parent(layer)
    if isinstance(outer, ast.List):
        return outer
    is_added = isinstance(outer, ast.Call) and getattr(outer.func, "attr", "") == "add"
    return outer if is_added and isinstance(program.parent(outer), ast.Expr) else None


def _add_input(program: KerasProgram, call: CallEdit, shape: Text) -> None:
    node, editor = call.node, program.editor(call.node)
    place = _place_in_sequential(program, node)
    if program.call_of(node) or (isinstance(place, ast.List) and place.elts[0] is not node):
        return  # Only a Sequential's first layer made use of it.
    dtype = call.find("dtype")
    template = (
        program.spelling(node, "Input") + "(batch_shape={}" + (", dtype={})" if dtype else ")")
    )
    made = text_of(editor, template, shape, *([dtype.value] if dtype else []))
    if isinstance(place, ast.List):
        call.wrappers.append(lambda layer: lambda: f"{made()}, {layer()}")
    elif isinstance(place, ast.Call) and is_path(model := getattr(place.func, "value", place)):
        statement, name = editor.statement_of(place), ast.unparse(model)
        body = editor.siblings(statement)
        earlier = [ast.unparse(each) for each in body[: body.index(statement)]][-1:]
        if any(text.startswith(f"{name}.add(") for text in earlier):
            return
        is_first = any(re.fullmatch(rf"{re.escape(name)} = \S*Sequential\(\)", t) for t in earlier)
        guard, indent = ([], "") if is_first else ([f"if not {name}.layers:"], editor.indent)
        editor.insert(statement, lambda: [*guard, f"{indent}{name}.add({made()})"], before=True)
    else:
        advice = "Start the model with `keras.Input(batch_shape=...)`, and take it out."
        program.refuse(node, f"Keras 3's layers have no `batch_input_shape`. {advice}")
