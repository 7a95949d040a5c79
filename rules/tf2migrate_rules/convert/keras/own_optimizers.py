"""The program's own optimizers, written with `get_updates`."""

import ast
import re

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras.flow import methods_of
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.things import Thing

rule = Rule(
    "keras-optimizer-subclasses",
    "Keras 3 never calls `get_updates`. This base class runs it in each training step.",
    """
    The class keeps its `get_updates`, which gets the gradients from the step's tape. `K.update`
    names a variable's next value, and all values are computed before any is assigned.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import keras
            from keras import backend as K


            class SignDescent(keras.optimizers.Optimizer):
                def get_updates(self, loss, params):
                    slopes = self.get_gradients(loss, params)
                    return [K.update(p, p - 0.25 * K.sign(g)) for p, g in zip(params, slopes)]


            layer = keras.layers.Dense(1, kernel_initializer="ones", input_shape=(1,))
            model = keras.Sequential([layer])
            model.compile(SignDescent(), "mse")
            model.train_on_batch(np.ones((1, 1)), np.zeros((1, 1)))
            print(model.get_weights()[0])
            """,
            """
            import numpy as np
            import keras
            from tensorflow.keras import backend as K
            from tf2_support import Update, UpdatesOptimizer, compile_model, optimizer_named


            class SignDescent(UpdatesOptimizer):
                def get_updates(self, loss, params):
                    slopes = self.get_gradients(loss, params)
                    return [Update(p, p - 0.25 * K.sign(g)) for p, g in zip(params, slopes)]


            layer = keras.layers.Dense(1, kernel_initializer="ones", input_shape=(1,))
            model = keras.Sequential([layer])
            compile_model(model, optimizer_named(SignDescent(), "2.2"), "mse")
            model.train_on_batch(np.ones((1, 1)), np.zeros((1, 1)))
            print(model.get_weights()[0])
            """,
        )
    ],
)

_UPDATES = {"update": "Update", "update_add": "Update.add", "update_sub": "Update.subtract"}
_ASSIGNING = re.compile(r"assign(_add|_sub)?|control_dependencies|scatter_\w+|gradients")


@keras_check(rule, order=25)
def mend_classes(program: KerasProgram) -> None:
    for node, _ in program.uses(r"optimizers\.(legacy\.)?Optimizer"):
        definition = program.parent(node)
        if not isinstance(definition, ast.ClassDef):
            continue
        if methods := methods_of(definition, "get_updates"):
            program.replace(node, "support.UpdatesOptimizer")
            program.report(node)
            _check_method(program, methods[0])
        elif not methods_of(definition, "update_step"):
            program.refuse(
                node, "Keras 3 calls other methods of an optimizer. Write `update_step`."
            )


def _check_method(program: KerasProgram, method: ast.FunctionDef) -> None:
    if sorted(each.arg for each in method.args.args[1:]) != ["loss", "params"]:
        program.refuse(method.args.args[-1], "Give `get_updates` the parameters `loss, params`.")
    for decorator in method.decorator_list:
        if program.symbol(decorator).endswith(("legacy_get_updates_support", "symbolic")):
            program.replace(decorator, "support.UpdatesOptimizer.unchanged")
    for node in ast.walk(method):
        is_loss = isinstance(node, ast.Name) and node.id == "loss"
        if is_loss and "get_gradients" not in ast.unparse(program.parent(node)):
            program.refuse(
                node, "Only `self.get_gradients` can use the loss here. Port this by hand."
            )
        if isinstance(node, ast.Attribute) and _ASSIGNING.fullmatch(node.attr):
            advice = "Use `K.update` and `self.get_gradients`."
            program.refuse(
                node, f"`{node.attr}` would act at another time than in Keras 2. {advice}"
            )


@keras_check(rule, order=25)
def mend_updates(program: KerasProgram) -> None:
    for call, symbol in program.calls(r"backend\.(update(_add|_sub)?|moving_average_update)"):
        outer, name = program.parent(call.node), _UPDATES.get(symbol.rpartition(".")[2])
        is_appended = isinstance(outer, ast.Call) and getattr(outer.func, "attr", "") == "append"
        scopes = program.flow.enclosing(call.node)
        in_layer = not set(scopes).isdisjoint(program.classes(Thing.LAYER))
        if name and not in_layer and (is_appended or isinstance(outer, ast.List | ast.ListComp)):
            call.rename("x", "variable")
            program.redirect(call, f"support.{name}")
            program.report(call.node)
        else:
            advice = "Put it straight into the list of updates, or in a layer call `assign`."
            program.refuse(call.node, f"Keras 3 has no graph to hold this update. {advice}")
