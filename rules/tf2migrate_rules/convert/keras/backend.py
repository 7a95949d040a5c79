"""`K.function` and `K.gradients` over the symbolic tensors of a Keras model."""

import ast
import re
from collections.abc import Iterator

from tf2migrate.rule import (
    GAP,
    Call,
    Editor,
    Example,
    Lines,
    Program,
    Refusal,
    Rule,
    Trait,
    Value,
    View,
    indented,
    is_path,
)
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    editor_at,
    simplify,
    target_of,
    text_of,
    written,
)

rule = Rule(
    "keras-backend",
    "Keras 3 has no graph to differentiate or run, so this becomes a step that calls the model.",
    """
    The model must have one input, and the statements from its `.input` and its layers' `.output`
    to `K.function` must stand in one function. Layers run as in prediction.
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
            from tensorflow.keras import backend as K
            import tensorflow as tf
            from tf2_support import model_up_to, to_numpy

            layer = keras.layers.Dense(1, kernel_initializer="ones", input_shape=(2,))
            model = keras.Sequential([layer])
            model_input = tf.TensorSpec(model.inputs[0].shape, model.inputs[0].dtype)
            partial_model = model_up_to(model, layer.output)


            @tf.function(input_signature=[model_input], autograph=False)
            def slope_step(model_input):
                square_result = K.square(partial_model(model_input))
                slope = tf.gradients(square_result, model_input)[0]
                return [slope]


            def probe(values):
                return to_numpy(slope_step(values[0]))


            print(probe([np.ones((1, 2))])[0])
            """,
        )
    ],
)
rule.check(apply_simplifications)

_ADVICE = (
    "Keras 3 has no graph or session. Call the model, or a `keras.Model` up to the layer that you "
    "need, on real inputs, under a `tf.GradientTape` if you need gradients."
)
_GRAPH_ONLY = """get_session placeholder learning_phase set_learning_phase
learning_phase_scope in_train_phase in_test_phase manual_variable_initialization print_tensor
normalize_batch_in_training""".split()
rule.manual(
    [
        *(f"{root}.keras.backend.{name}" for root in ("tf", "tf2") for name in _GRAPH_ONLY),
        *(f"keras.backend.{name}" for name in (*_GRAPH_ONLY, "function", "gradients")),
    ],
    _ADVICE,
)
rule.manual(
    [
        f"{root}.keras.backend.{name}"
        for root in ("tf", "tf2")
        for name in ("local_conv1d", "local_conv2d", "random_binomial", "reset_uids")
    ],
    "Keras 3 dropped it. Write it with TensorFlow ops.",
)

_BACKENDS = ("tf.keras.backend", "tf2.keras.backend", "keras.backend")
_MAKES_LAYERS = re.compile(
    r"keras(\.| import [\w\s,(]*)(layers|models|applications|Model|Sequential)"
)
rule.manual(["keras.backend.tensorflow_backend"], _ADVICE)


@rule.call(
    *(f"{module}.set_session" for module in (*_BACKENDS, "keras.backend.tensorflow_backend")),
    parameters="session",
)
def set_session(call: Call) -> None:
    """It only matters where the program's own runs meet the variables of Keras."""
    call.remove()

    def check() -> None:
        texts = (source.text for source in call.trace.sources.values())
        if call.trace.runs and any(map(_MAKES_LAYERS.search, texts)):
            raise call.refuse(f"Keras shares this session with the program's runs. {_ADVICE}")

    call.later(check)


_OPS = """abs sum mean max min prod std var sqrt square exp log pow clip sign maximum minimum dot
batch_dot transpose reshape flatten batch_flatten permute_dimensions expand_dims squeeze concatenate
stack relu sigmoid tanh softmax l2_normalize cast argmax categorical_crossentropy
binary_crossentropy sparse_categorical_crossentropy epsilon ones_like zeros_like shape tile softplus
elu round equal not_equal greater greater_equal less less_equal argmin cumsum one_hot sin cos
repeat repeat_elements bias_add"""
_ACTIVATIONS = "elu exponential linear selu sigmoid softmax softplus softsign tanh"
_LOSSES = "binary_crossentropy categorical_crossentropy sparse_categorical_crossentropy mse mae"


def operation(call: Call) -> Value:
    return call.tensor() if call.inputs() else call.opaque()


for _module, _names in {"backend": _OPS, "activations": _ACTIVATIONS, "losses": _LOSSES}.items():
    for _name in (f"tf.keras.{_module}.{name}" for name in _names.split()):
        rule.call(_name, reference=_name)(operation)


@rule.call(
    "tf.keras.activations.relu",
    reference="tf.keras.activations.relu",
    parameters="x, alpha, max_value, threshold",
)
def relu(call: Call) -> Value:
    if "alpha" in call.bound and call.bound["alpha"].keyword:
        call.change("alpha", keyword="negative_slope")
    return operation(call)


@rule.call("tf.keras.backend.ndim", reference="tf.keras.backend.ndim", parameters="x")
@rule.call("tf.keras.backend.int_shape", reference="tf.keras.backend.int_shape", parameters="x")
def int_shape(call: Call) -> Value:
    if given := call["x"]:
        call.machine.inspect(given, "shape")
    return call.opaque()


@rule.call(
    "tf.keras.backend.gradients", "tf2.keras.backend.gradients", parameters="loss, variables"
)
def gradients(call: Call) -> Value:
    simplify(call, _write_gradients)
    return call.list_of(rest=call.opaque())


def _write_gradients(program: Program, call: Call) -> None:
    editor = editor_at(program, call.site)
    functions = [other for other in program.trace.calls if other.name.endswith("backend.function")]
    if not any(call.site.node in _sources(editor, other) for other in functions):
        raise call.refuse(f"These gradients do not go to a `K.function` here. {_ADVICE}")

    def text(view: View) -> str:
        given = (text_of(editor, written(call, name), view) for name in ("loss", "variables"))
        return editor.code("tf.gradients(") + ", ".join(given) + ")"

    editor.replace(call.site.node, text)


@rule.call("tf.keras.backend.function", "tf2.keras.backend.function", parameters="inputs, outputs")
def function(call: Call) -> Value:
    simplify(call, _write_function)
    return call.opaque()


def _is_symbolic(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr in ("input", "output")


def _parts(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in () if _is_symbolic(node) else ast.iter_child_nodes(node):
        yield from _parts(child)


def _sources(editor: Editor, call: Call) -> list[ast.AST]:
    """The expressions in the same function that a `K.function`'s arguments are computed from."""
    found = list(_parts(call.site.node))
    for node in found:
        for read in call.trace.reads if isinstance(node, ast.Name) else ():
            for write in read.write.origins() if read.site.node is node else ():
                statement = write.action.statement
                if write.action.frame is call.site.frame and statement not in found:
                    found += (
                        _parts(statement)
                        if isinstance(statement, ast.Assign | ast.AugAssign)
                        else ()
                    )
    return found


def _write_function(program: Program, call: Call) -> None:
    editor, target = editor_at(program, call.site), target_of(call)
    inputs = getattr(written(call, "inputs"), "elts", [])
    if not isinstance(target, ast.Name) or len(inputs) != 1 or _is_rebound(call, target):
        raise call.refuse(f"Only `name = K.function([one input], ...)` is rewritten. {_ADVICE}")
    given = _write_symbols(program, editor, call)
    values = editor.local("values")

    def definition(view: View) -> Lines:
        outputs = text_of(editor, written(call, "outputs"), view)
        run = f"{editor.code('tf.get_default_session()')}.run({outputs}, {{{given}: {values}[0]}})"
        body = editor.to_lines(f"return {run}", call.site.action.statement)
        return [GAP, f"def {target.id}({values}):", *indented(body, editor.indent), GAP]

    editor.rewrite(call.site.action.statement, definition)


def _is_rebound(call: Call, target: ast.Name) -> bool:
    """Whether the function could be called after a name that it uses has got another tensor."""
    inside, trace = set(_parts(call.site.node)), call.trace
    cells = [
        r.write.cell
        for r in trace.reads
        if r.site.node in inside and r.site.frame is call.site.frame
    ]
    calls = {n.func for n in ast.walk(call.site.frame.node) if isinstance(n, ast.Call)}
    for read in trace.reads:
        for write in (w for w in read.write.origins() if w.target is target):
            is_call = read.site.node in calls and not read.write.joined
            until = read.site.time if is_call else float("inf")
            if any(w.target for cell in cells for w in cell.writes_between(write.time, until)):
                return True
    return False


def _write_symbols(program: Program, editor: Editor, call: Call) -> str:
    """Put a placeholder where the model's input was, and compute the outputs from it."""
    frame = call.site.frame
    functions = [c for c in program.trace.calls if c.name == call.name and c.site.frame is frame]
    symbols = [
        n
        for c in functions
        for n in _sources(editor, c)
        if isinstance(n, ast.Attribute) and _is_symbolic(n)
    ]
    models = {ast.unparse(node.value) for node in symbols if node.attr == "input"}
    is_plain = all(is_path(node.value) for node in symbols if node.attr == "input")
    if len(models) != 1 or not is_plain or "layers" in min(models) or _has_strays(editor, symbols):
        raise call.refuse(f"This must start from the `.input` of one named model. {_ADVICE}")
    model, given = min(models), editor.local("model_input")
    if symbols[0] not in editor.expressions:
        first = editor.statement_of(min(symbols, key=editor.extent))
        while not all(editor.parents[first] in editor.ancestry(node) for node in symbols):
            first = editor.statement_of(editor.parents[first])
        spec = f"{model}.inputs[0]"
        line = f"{given} = {editor.code('tf.placeholder')}({spec}.dtype, {spec}.shape)"
        editor.insert(first, lambda: [line], before=True)
        for node in dict.fromkeys(symbols):
            if node.attr == "input":
                editor.replace(node, given)
            else:
                _write_output(editor, node, model, given)
    return given


def _has_strays(editor: Editor, symbols: list[ast.Attribute]) -> bool:
    """Whether a helper function might bring in symbolic tensors of its own."""
    home = next((n for n in editor.ancestry(symbols[0]) if isinstance(n, ast.FunctionDef)), None)
    return any(
        isinstance(node, ast.Attribute)
        and node.attr == "output"
        and next((n for n in editor.ancestry(node) if isinstance(n, ast.FunctionDef)), home)
        is not home
        and not any(
            "Model" in ast.unparse(n.func) for n in editor.ancestry(node) if isinstance(n, ast.Call)
        )
        and any(word in ast.unparse(node).lower() for word in ("layer", "model"))
        for node in editor.parents
    )


def _write_output(editor: Editor, node: ast.Attribute, model: str, given: str) -> None:
    statement, name = editor.statement_of(node), editor.fresh("partial_model")
    scoped = ast.Lambda | ast.ListComp | ast.DictComp | ast.GeneratorExp
    if any(isinstance(outer, scoped) for outer in editor.ancestry(node)):
        message = f"Give this layer's output a statement of its own. {_ADVICE}"
        raise Refusal(editor.source.span(node), message, rule.id)
    line = f"{name} = {editor.code('support.model_up_to')}({model}, {ast.unparse(node)})"
    editor.insert(statement, lambda: [line], before=True)
    editor.replace(node, f"{name}({given})")


@rule.call("tf2_support.model_up_to", reference="support.model_up_to")
def model_up_to(call: Call) -> Value:
    call.does_setup = call.splits_function = True
    return call.handle("PartialModel")


@rule.call("PartialModel.__call__")
def partial_output(call: Call) -> Value:
    return call.tensor(Trait.VARYING)
