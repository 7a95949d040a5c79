"""`compile`, where Keras 3 would train or report otherwise."""

import ast

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras import table
from tf2migrate_rules.convert.keras.calls import CallEdit
from tf2migrate_rules.convert.keras.flow import methods_of
from tf2migrate_rules.convert.keras.methods import needs_array
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.scopes import Definition
from tf2migrate_rules.convert.keras.table import Release
from tf2migrate_rules.convert.keras.things import Thing

rule = Rule(
    "keras-compile",
    "Keras 3 trains or reports this model in another way. The rewrite keeps the old one.",
    """
    A plain `Sequential` keeps its `compile`. Otherwise `compile_model` sets the model up as the old
    release did: it trains what was trainable at that moment, shares optimizers, keeps the names and
    the order of losses and metrics, weighs samples and masks in the old way, and takes lists and
    generators as data.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            tf.set_random_seed(0)
            layer = tf.keras.layers.Dense(1, kernel_initializer="ones", input_dim=1)
            model = tf.keras.Sequential([layer])
            model.compile("sgd", "mse", metrics=["mae"])
            model.trainable = False
            model.train_on_batch(np.ones((1, 1)), [0])
            print(model.metrics_names, model.get_weights()[0])
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import compile_model

            tf.random.set_seed(0)
            layer = tf.keras.layers.Dense(1, kernel_initializer="ones", input_dim=1)
            model = tf.keras.Sequential([layer])
            compile_model(model, "sgd", "mse", metrics=["mae"], release="tf1")
            model.trainable = False
            model.train_on_batch(np.ones((1, 1)), [0])
            print(model.metrics_names, model.get_weights()[0])
            """,
        )
    ],
)

_TAKEN = ("optimizer", "loss", "metrics", "loss_weights", "weighted_metrics")
_SAME_LOSSES = ("mse", "mean_squared_error", "mae", "mean_absolute_error")
_OF_CLASSES = ("categorical_crossentropy", "sparse_categorical_crossentropy")
_CHANGED_IN_ALL = {"add_loss", "metrics_names", "save", "fit_generator", "evaluate_generator"}
_CHANGED_BEFORE_TF2 = {
    *("train_on_batch", "test_on_batch", "class_weight", "sample_weight", "activity_regularizer"),
    *("trainable", "steps_per_epoch"),
}
_TAKEN_OVER = ("compile", "fit", "evaluate", "train_on_batch", "test_on_batch")
_OWN_TRAINING = {"train_step", "test_step", "compute_loss", "distribute", "mixed_precision"}


def _is_plain_program(program: KerasProgram) -> bool:
    """Whether nothing that it does with a compiled model has changed."""
    compiles = [call for call, _ in program.compiles()]
    is_shared = len(compiles) > 1 and any(
        not isinstance(c["optimizer"], ast.Call | ast.Constant | None) for c in compiles
    )
    is_shared |= any(_outlives(program, call) for call in compiles)
    lists = [
        c["outputs"] for c, _ in program.calls(r"models\.Model") if c.bind(["inputs", "outputs"])
    ]
    changed = r"layers\.Embedding|callbacks\.ModelCheckpoint"
    fits = (call.node for call, _ in program.methods("fit evaluate", Thing.MODEL))
    if (
        is_shared
        or program.flow.model_readers
        or program.words & _CHANGED_IN_ALL
        or any(program.uses(changed))
        or any(program.classes(Thing.OPTIMIZER))
        or any(needs_array(program, data) for fit in fits for data in fit.args[:2])
    ):
        return False
    if program.release is Release.TF_2:
        is_frozen = "trainable" in program.words and len(compiles) > 1
        return not is_frozen and not any(isinstance(each, ast.List | ast.Dict) for each in lists)
    others = (
        r"layers\.(Masking|ActivityReg.*)|models\.(?!Sequential).*|callbacks\.(Lambda)?Callback"
    )
    return not program.words & _CHANGED_BEFORE_TF2 and not any(program.uses(others))


def _outlives(program: KerasProgram, call: CallEdit) -> bool:
    """Whether one optimizer may reach this call twice, in a loop or a function."""
    if not isinstance(node := call["optimizer"], ast.Name | ast.Attribute):
        return False
    editor = program.editor(node)
    is_looped = any(isinstance(outer, ast.For | ast.While) for outer in editor.ancestry(node))
    scope = program.flow.scopes[node]
    is_parameter = isinstance(scope, Definition) and ast.unparse(node) in {
        a.arg for a in scope.args.args
    }
    home = program.flow.cell_of(node, node.id)[0] if isinstance(node, ast.Name) else None
    return is_looped or is_parameter or home is not scope


def _is_plain_call(program: KerasProgram, call: CallEdit) -> bool:
    loss, metrics = call.constant("loss"), call.constant("metrics") or []
    if program.release is Release.TF_2:
        return loss not in ("huber_loss", "logcosh", "kullback_leibler_divergence")
    if loss in _OF_CLASSES and program.release is not Release.KERAS_2_2:
        return metrics in ([], ["accuracy"], ["acc"])
    return loss in _SAME_LOSSES and not metrics


@keras_check(rule, order=40)
def mend(program: KerasProgram) -> None:
    is_plain = _is_plain_program(program)
    defined = {function.name for function in program.all(ast.FunctionDef)}
    if program.release is Release.TF_2 and _OWN_TRAINING & (defined | program.words):
        return
    for call, member in program.compiles():
        if is_plain and _is_plain_call(program, call):
            if program.release is Release.TF_1 and call.constant("metrics") == ["accuracy"]:
                call.set("metrics", '["acc"]')
                program.report(call.node)
            continue
        call.bind(table.old_parameters("models.Sequential.compile", program.release))
        for name in [each.name for each in call.arguments if each.name and each.name not in _TAKEN]:
            if name not in ("sample_weight_mode", "run_eagerly", "experimental_run_tf_function"):
                if call.constant(name) is not None and name not in ("jit_compile", "class_mode"):
                    advice = "Pass the targets to `fit`, and take it out."
                    program.refuse(call.node, f"`compile` cannot keep `{name}`. {advice}")
            call.take(name)
        if "cosine" in str(call.constant("loss")) and program.release is Release.TF_1:
            program.refuse(
                call.node, "TF 1.15 gave this loss another sign. Write it as a function."
            )
        call.prepend(member.value)
        call.call("support.compile_model")
        if program.release is not Release.KERAS_2_2:
            call.set("release", f'"{program.release}"')
        program.report(call.node)


@keras_check(rule, order=39)
def refuse_overrides(program: KerasProgram) -> None:
    """`compile_model` stands between a model and these methods of its class."""
    if program.release is Release.TF_2:
        return
    for definition in program.classes(Thing.MODEL):
        for method in methods_of(definition, *_TAKEN_OVER):
            advice = f"Give this method another name, and call `self.{method.name}` in it."
            program.refuse(method.args.args[0], f"This overrides Keras 2's own method. {advice}")
    for member in (node for node in program.all(ast.Attribute) if node.attr == "compile"):
        is_super = ast.unparse(getattr(member.value, "func", member)) == "super"
        if is_super or program.symbol(member.value).startswith("models."):
            program.refuse(member, "Call `compile` on the model itself, not on its base class.")


@keras_check(rule, order=40)
def keep_inner_flags(program: KerasProgram) -> None:
    """It shows where a model's layers are also frozen one by one, or used without it."""
    flagged = {node: program.parent(node) for node in program.members("trainable", Thing.MODEL)}
    is_seen = program.words & {"layers", "output", "get_layer"} or any(
        keyword.arg == "trainable" for keyword in program.all(ast.keyword)
    )
    for node, statement in (
        flagged.items() if is_seen and program.release is Release.KERAS_2_2 else ()
    ):
        if isinstance(statement, ast.Assign) and statement.targets == [node]:
            program.restate(
                statement, "support.set_own_trainable({}, {})", node.value, statement.value
            )
            program.report(statement)
