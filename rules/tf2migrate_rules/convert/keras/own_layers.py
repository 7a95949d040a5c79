"""The program's own layers: their weights and losses."""

import ast
import re

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras import table
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.signatures import adapt
from tf2migrate_rules.convert.keras.table import Release
from tf2migrate_rules.convert.keras.things import Thing

rule = Rule(
    "keras-own-layer",
    "Keras 3 makes and lists the weights of a layer in another way.",
    """
    `add_weight` takes the shape first today. A `K.variable` that the layer trained becomes a
    `keras.Variable`, which Keras 3 finds by itself.
    """,
    examples=[
        Example(
            """
            import numpy as np
            from tensorflow import keras


            class Scale(keras.layers.Layer):
                def build(self, shape):
                    self.factor = self.add_weight("factor", shape=(1,), initializer="ones")

                def call(self, x):
                    return x * self.factor


            print(keras.Sequential([Scale(input_shape=(1,))]).predict_on_batch(np.ones((1, 1))))
            """,
            """
            import numpy as np
            from tensorflow import keras


            class Scale(keras.layers.Layer):
                def build(self, shape):
                    self.factor = self.add_weight(name="factor", shape=(1,), initializer="ones")

                def call(self, x):
                    return x * self.factor


            print(keras.Sequential([Scale(input_shape=(1,))]).predict_on_batch(np.ones((1, 1))))
            """,
        )
    ],
)

_LISTS = "trainable_weights non_trainable_weights _trainable_weights _non_trainable_weights"


@keras_check(rule)
def mend_methods(program: KerasProgram) -> None:
    for call, member in program.methods("add_weight add_loss", Thing.LAYER, Thing.MODEL):
        before, symbol = call.edits, f"layers.Layer.{member.attr}"
        old = table.old_parameters(symbol, program.release)
        first = call.node.args[0] if call.node.args else None
        if member.attr == "add_loss":
            call.bind(old).take("inputs")
            call.rename("losses", "loss")
        elif isinstance(first, ast.Tuple) or (first and "name" in call):  # As in Keras 1.
            call.bind(["shape", "initializer"])
        else:
            adapt(program, call.bind(old), symbol, old, table.new_parameters(symbol))
        if call.edits != before:
            program.report(call.node)


@keras_check(rule)
def mend_variables(program: KerasProgram) -> None:
    for definition in program.classes(Thing.LAYER, Thing.MODEL):
        assignments = [node for node in ast.walk(definition) if isinstance(node, ast.Assign)]
        made = {ast.unparse(each.targets[0]): each.value for each in assignments}
        trained = set() if program.release is Release.KERAS_2_2 else set(made)
        for member in program.members(_LISTS, Thing.LAYER, Thing.MODEL):
            if definition in program.flow.enclosing(member):
                trained |= _listed(program, member, made)
        for name, value in made.items():
            if name in trained and "." in name and isinstance(value, ast.Call):
                _mend_variable(program, value)


def _listed(program: KerasProgram, member: ast.Attribute, made: dict[str, ast.expr]) -> set[str]:
    """The attributes that a statement adds to a list of weights. The statement goes."""
    statement = program.editor(member).statement_of(member)
    match statement:
        case ast.Assign([target], ast.List(items)) | ast.AugAssign(target, _, ast.List(items)) if (
            target is member
        ):
            pass
        case ast.Expr(ast.Call(ast.Attribute(target, "append"), items)) if target is member:
            pass
        case _ if (
            isinstance(member.ctx, ast.Store)
            or isinstance(statement, ast.Expr)
            and ".extend(" in ast.unparse(statement)
        ):
            items = [member]
        case _:
            return set()
    names = set(map(ast.unparse, items))
    makers = [ast.unparse(getattr(made.get(name), "func", member)) for name in names]
    if "non_" in member.attr or not all(m.endswith((".variable", ".add_weight")) for m in makers):
        program.refuse(
            member, "Keras 3 lists a layer's weights itself. Make each with `add_weight`."
        )
    program.remove(statement)
    program.report(member)
    return names


def _mend_variable(program: KerasProgram, node: ast.Call) -> None:
    symbol = program.symbol(node.func)
    is_of_tf = any(re.fullmatch(r"tensorflow\..*Variable", n) for n in program.dotted(node.func))
    if symbol == "backend.variable" or is_of_tf:
        call = program.edit(node).bind(["initializer", "trainable" if is_of_tf else "dtype"])
        call.rename("value", "initializer")
        call.rename("initial_value", "initializer")
        call.use_keywords(1)
        if not is_of_tf and "dtype" not in call:
            call.set("dtype", "{}", "self.variable_dtype")
        program.redirect(call, program.spelling(node, "Variable"))
        program.report(node)
    elif re.fullmatch(r"backend\.(zeros|ones|eye|random_\w+_variable)", symbol):
        program.refuse(node, "Keras 3 would not train this variable. Make it with `add_weight`.")


@keras_check(rule)
def check_names(program: KerasProgram) -> None:
    for call, _ in program.calls(r"layers\..*"):
        parts = ast.walk(call["name"] or ast.Pass())
        if any(isinstance(part, ast.Constant) and "/" in str(part.value) for part in parts):
            program.refuse(call.node, "Keras 3 allows no `/` in a layer's name. Use `_`.")
