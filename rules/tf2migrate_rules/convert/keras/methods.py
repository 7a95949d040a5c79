"""Methods of models and layers that Keras 3 has dropped or changed."""

import ast
import re
from collections.abc import Iterator

from tf2migrate.rule import Example, Rule, is_path
from tf2migrate_rules.convert.keras import table
from tf2migrate_rules.convert.keras.calls import CallEdit, literal
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.signatures import adapt
from tf2migrate_rules.convert.keras.table import Release
from tf2migrate_rules.convert.keras.things import Thing

rule = Rule(
    "keras-methods",
    "Keras 3 has dropped or changed this member of a model, a layer or a tensor.",
    """
    `fit_generator` and its kin become `fit`, `evaluate` and `predict`. `predict` stays silent.
    `predict_classes`, `reset_states`, a layer's `output_shape` and a `Sequential`'s `input` and
    `output` get equivalents. Other members that are gone are refused.
    """,
    examples=[
        Example(
            """
            import numpy as np
            from tensorflow import keras

            layer = keras.layers.Dense(1, kernel_initializer="ones", input_shape=(1,))
            model = keras.Sequential([layer])
            print(model.predict_classes(np.array([[0.2], [0.9]])))
            """,
            """
            import numpy as np
            from tensorflow import keras
            from tf2_support import predicted_classes

            layer = keras.layers.Dense(1, kernel_initializer="ones", input_shape=(1,))
            model = keras.Sequential([layer])
            print(predicted_classes(model.predict(np.array([[0.2], [0.9]]), verbose=0)))
            """,
        )
    ],
)

_RUNS = """fit evaluate predict train_on_batch test_on_batch predict_on_batch fit_generator
evaluate_generator predict_generator predict_classes predict_proba"""
_OF_KERAS_1 = {"nb_epoch": "epochs", "nb_val_samples": "validation_steps", "val_samples": "steps"}
_STILL_THERE = {"stateful", "model", "optimizer", "input_shape", "output_shape", "reset_states"}
_SCALARS = ast.Constant | ast.List | ast.UnaryOp


def _is_list(program: KerasProgram, node: ast.expr, depth: int = 2) -> bool:
    """Whether data may be a Python list of numbers or of rows, which Keras 3 does not take."""
    match node:
        case ast.List(items):
            return not items or any(isinstance(item, _SCALARS) for item in items)
        case ast.ListComp() | ast.Call(ast.Name("list") | ast.Attribute(attr="tolist")):
            return True
        case ast.BinOp(left, _, right):
            return _is_list(program, left, depth) or _is_list(program, right, depth)
        case ast.Name(name) if depth:
            assigned = (s for s in program.all(ast.Assign) if ast.unparse(s.targets[0]) == name)
            values = [statement.value for statement in assigned if statement.lineno < node.lineno]
            return any(_is_list(program, value, depth - 1) for value in values[-1:])
    return False


def needs_array(program: KerasProgram, node: ast.expr) -> bool:
    """Whether it may be a list, or before TF 2 a table's objects or texts, which were cast."""
    return _is_list(program, node) or (program.release is not Release.TF_2 and program.reads_tables)


def _runs(program: KerasProgram) -> Iterator[tuple[CallEdit, ast.Attribute]]:
    for call, member in program.model_methods(_RUNS):
        is_keras = program.flow.may_be(member.value, Thing.MODEL)
        if is_keras or member.attr.endswith(("_generator", "_classes")) or "nb_epoch" in call:
            yield call, member


@keras_check(rule, order=45)
def mend_runs(program: KerasProgram) -> None:
    for call, member in _runs(program):
        before, name = call.edits, member.attr
        new_name = re.sub("_generator|_classes|_proba", "", name)
        is_sure = program.flow.is_only(member.value, Thing.MODEL, Thing.LAYER) or name not in (
            "predict",
            "predict_proba",
        )
        if name == "predict_proba" and not is_sure:
            program.refuse(
                member, "Keras 3 has no `predict_proba`. If this is a Keras model, call `predict`."
            )
            continue
        old = table.old_parameters(f"models.Sequential.{name}", program.release)
        call.bind(old := old or table.old_parameters(f"models.Sequential.{name}", Release.TF_1))
        call.rename("generator", "x")
        for keyword, today in _OF_KERAS_1.items():
            call.rename(keyword, today)
        _count_steps(program, call)
        if call.constant("reset_metrics", True) is not True:
            program.refuse(
                call.node, "Keras 3 has no `reset_metrics` here. Keep the mean yourself."
            )
        if is_sure or name != "predict":
            adapt(program, call, name, old, table.new_parameters(f"models.Sequential.{new_name}"))
        if name.startswith("predict"):
            _mend_prediction(program, call, member, is_sure)
        if name == "evaluate_generator" and "verbose" not in call and not call.has_stars:
            call.set("verbose", "0")
        if new_name != name:
            call.call(f"{{}}.{new_name}", member.value)
            program.settled.add(member)
        if call.edits != before:
            program.report(call.node)


def _count_steps(program: KerasProgram, call: CallEdit) -> None:
    """Keras 2 divided `samples_per_epoch` by the generator's batch size, if it had one."""
    if not (samples := call.find("samples_per_epoch")):
        return
    source = call["x"]
    if isinstance(source, ast.Call) and getattr(source.func, "attr", "").startswith("flow"):
        size = program.edit(source).find("batch_size")
        call.set("samples_per_epoch", "({}) // ({})", samples.value, size.value if size else "32")
    elif source and is_path(source):
        call.set("samples_per_epoch", '({}) // getattr({}, "batch_size", 1)', samples.value, source)
    call.rename("samples_per_epoch", "steps_per_epoch")


def _mend_prediction(
    program: KerasProgram, call: CallEdit, member: ast.Attribute, is_sure: bool
) -> None:
    if member.attr == "predict_generator":
        call.change("x", "support.batches_of({}, inputs_only=True)")
    elif is_sure and (data := call["x"]) and needs_array(program, data):
        call.change("x", "support.model_arrays({})")
    is_silent = program.release is not Release.TF_2 or member.attr != "predict"
    if is_sure and is_silent and "verbose" not in call and "batch" not in member.attr:
        if not call.has_stars:
            call.set("verbose", "0")
    if member.attr == "predict_classes":
        call.wrap("support.predicted_classes({})")


@keras_check(rule, order=45)
def mend_members(program: KerasProgram) -> None:
    def replace(node: ast.AST, template: str, *parts: ast.AST) -> None:
        program.replace(node, template, *parts)
        program.report(node)

    for _, member in program.model_methods("reset_states"):
        if program.flow.may_be(member.value, Thing.MODEL) or "model" in ast.unparse(member).lower():
            replace(program.parent(member), "support.reset_states({})", member.value)
    if any(program.uses(r"models\.(Sequential|load_model|model_from_json)")):
        for member in program.members("input output", Thing.MODEL):
            if isinstance(member.ctx, ast.Load):
                replace(member, f"support.only_tensor({{}}.{member.attr}s)", member.value)
    for member in program.members("input_shape output_shape", Thing.LAYER):
        if isinstance(member.ctx, ast.Load) and ast.unparse(member.value) != "self":
            side = ', "input"' * (member.attr == "input_shape")
            replace(member, f"support.output_shape_of({{}}{side})", member.value)
    for call, member in program.methods("get_input_at get_output_at", Thing.LAYER, Thing.MODEL):
        if [literal(each) for each in call.node.args] == [0]:
            replace(call.node, f"{{}}.{member.attr.split('_')[1]}", member.value)
    for node in program.all(ast.Attribute):
        if node.attr == "_keras_shape" and isinstance(node.ctx, ast.Load):
            replace(node, "tuple({}.shape)", node.value)
        elif node.attr == "value" and re.search(r"shape(\(\))?\[[^]]*\]$", ast.unparse(node.value)):
            replace(node, "{}", node.value)
        elif node.attr == "get_shape" and program.flow.may_be(node.value, Thing.TENSOR):
            if program.call_of(node):
                replace(program.parent(node), "tf.TensorShape({}.shape)", node.value)
        elif node.attr == "set_shape" and program.flow.may_be(node.value, Thing.TENSOR):
            _refine_shape(program, node)
        elif node.attr == "as_list" and getattr(node.value, "attr", "") == "shape":
            replace(program.parent(node), "list({})", node.value)


def _refine_shape(program: KerasProgram, member: ast.Attribute) -> None:
    match statement := program.editor(member).statement_of(member):
        case ast.Expr(ast.Call(callee, [shape], [])) if callee is member and is_path(member.value):
            template = "{} = support.symbolic(tf.ensure_shape)({}, {})"
            program.restate(statement, template, member.value, member.value, shape)
            program.report(member)
        case _:
            advice = "Give the tensor a name first."
            program.refuse(member, f"Keras 3's symbolic tensors have no `set_shape`. {advice}")


@keras_check(rule, order=85)
def refuse_the_rest(program: KerasProgram) -> None:
    stored = {n.attr for n in program.all(ast.Attribute) if isinstance(n.ctx, ast.Store)}
    gone = table.removed_members("models.Sequential") | table.removed_members("layers.Layer")
    names = " ".join(gone - _STILL_THERE - stored)
    for member in program.members(f"{names} add_metric", Thing.MODEL, Thing.LAYER):
        if member not in program.settled and not program.flow.may_be(member.value, Thing.OBJECT):
            program.refuse(
                member,
                f"Keras 3's layers and models have no `{member.attr}`. Port this use by hand.",
            )
    for member in program.members("layers outputs", Thing.MODEL):
        is_popped = getattr(program.parent(member), "attr", "") in ("pop", "append", "insert")
        if (is_popped and program.release.is_standalone) or (
            isinstance(member.ctx, ast.Store) and ast.unparse(member.value) != "self"
        ):
            advice = "Make a new `Model` from the input to the layer that you want."
            program.refuse(member, f"Keras 3 does not let `{member.attr}` be changed. {advice}")
