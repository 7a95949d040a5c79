"""Saving and loading models and weights."""

import ast

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras import table
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.table import Release
from tf2migrate_rules.convert.keras.things import Thing

rule = Rule(
    "keras-files",
    "Keras 3 wants other file names, and reads old files with other numbers or not at all.",
    """
    The files keep their names, and weights keep their formats: HDF5, or a checkpoint in `tf.keras`.
    A saved model comes back with its old gates, losses and optimizer. Whole models are saved as
    HDF5.
    """,
    examples=[
        Example(
            """
            from tensorflow import keras

            layer = keras.layers.Dense(1, kernel_initializer="ones", input_shape=(1,))
            model = keras.Sequential([layer])
            model.save_weights("weights.h5")
            model.set_weights([0 * weight for weight in model.get_weights()])
            model.load_weights("weights.h5")
            print(model.get_weights()[0])
            """,
            """
            from tensorflow import keras
            from tf2_support import load_weights, save_weights

            layer = keras.layers.Dense(1, kernel_initializer="ones", input_shape=(1,))
            model = keras.Sequential([layer])
            save_weights(model, "weights.h5")
            model.set_weights([0 * weight for weight in model.get_weights()])
            load_weights(model, "weights.h5")
            print(model.get_weights()[0])
            """,
        )
    ],
)

_HELPERS = {"save": "save_model", "save_weights": "save_weights", "load_weights": "load_weights"}
_TAKEN = {
    "save": "filepath overwrite include_optimizer",
    "save_weights": "filepath overwrite save_format",
    "load_weights": "filepath by_name skip_mismatch",
}
_TODAY = (".keras", ".weights.h5")


def _ending(node: ast.expr | None) -> str:
    """How a path ends, if its last part is written out."""
    texts = [n for n in ast.walk(node or ast.Pass()) if isinstance(n, ast.Constant)]
    last = max(texts, key=lambda text: (text.lineno, text.col_offset), default=None)
    return last.value if last and isinstance(last.value, str) else ""


@keras_check(rule)
def mend_methods(program: KerasProgram) -> None:
    for call, member in program.model_methods(" ".join(_HELPERS)):
        name, values = member.attr, program.flow.of(member.value)
        call.bind(table.old_parameters(f"models.Sequential.{name}", program.release))
        ending = _ending(call["filepath"])
        is_hdf5 = ending.endswith((".h5", ".hdf5"))
        if name == "save" and Thing.MODEL not in values and not is_hdf5:
            continue
        if program.release is Release.TF_2 and ending.endswith(_TODAY):
            continue
        if name == "save" and program.release is Release.TF_2 and "." not in ending[-6:] and ending:
            advice = "Save it as `.keras`, or call `model.export` for serving."
            program.refuse(call.node, f"Keras 3 cannot load a SavedModel as a model. {advice}")
        if name == "save" and call.constant("save_format") == "h5":
            call.take("save_format")
        for extra in {each.name or "" for each in call.arguments} - {"", *_TAKEN[name].split()}:
            program.refuse(call.node, f"Keras 3's `{name}` has no `{extra}`. Take it out.")
        if name == "save_weights" and not (
            program.release.is_standalone or is_hdf5 or "save_format" in call
        ):
            call.set("save_format", "None")
        call.prepend(member.value)
        call.call(f"support.{_HELPERS[name]}")
        program.report(call.node)


@keras_check(rule)
def mend_functions(program: KerasProgram) -> None:
    for node, symbol in program.uses(r"(models|saving)\.(load_model|save_model|model_from_json)"):
        program.replace(node, f"support.{symbol.rpartition('.')[2]}")
        program.report(node)
    for call, _ in program.calls(r"callbacks\.ModelCheckpoint"):
        if program.release is Release.TF_2 and _ending(call["filepath"]).endswith(_TODAY):
            continue
        if call.constant("save_freq") == "epoch":
            call.take("save_freq")
        for name in ("save_freq", "initial_value_threshold", "load_weights_on_restart"):
            if name in call:
                program.refuse(
                    call.node, f"Old files cannot be written with `{name}`. Use `period`."
                )
        if "save_weights_only" in call and not program.release.is_standalone:
            call.set("save_format", "None")
        program.redirect(call, "support.Keras2Checkpoint")
        program.report(call.node)
