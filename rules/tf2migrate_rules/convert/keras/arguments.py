"""Arguments that were renamed, moved or removed, and defaults that changed, by the table."""

import ast

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras import table
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.signatures import adapt, default_value
from tf2migrate_rules.convert.keras.table import Parameters, Release

rule = Rule(
    "keras-arguments",
    "Keras 3 has other arguments or defaults here. The rewrite spells out the old ones.",
    """
    Each call is compared with the signatures of the old release and of Keras 3. A changed default
    is written out, such as the hard sigmoid of an LSTM's gates and a GRU's `reset_after`. An
    argument that is gone is dropped if it had no effect on the results, and otherwise refused.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            tf.set_random_seed(0)
            gru = tf.keras.layers.GRU(1, kernel_initializer="ones", input_shape=(1, 1))
            print(tf.keras.Sequential([gru]).predict(np.ones((1, 1, 1))))
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import keras2_hard_sigmoid

            tf.random.set_seed(0)
            gru = tf.keras.layers.GRU(1, kernel_initializer="ones", input_shape=(1, 1), recurrent_activation=keras2_hard_sigmoid, reset_after=False)
            print(tf.keras.Sequential([gru]).predict(np.ones((1, 1, 1)), verbose=0))
            """,  # noqa: E501
        )
    ],
)

# The old default and the new one mean the same, or differ only in what is displayed.
SAME_DEFAULT = """name width log_dir profile_batch distribution strides dilation_rate padding sparse
ragged alpha_initializer reduction dpi dtype trainable aggregation verbose run_eagerly jit_compile
steps_per_execution weight_decay ema_overwrite_frequency""".split()
_STRINGS = {"maxnorm": "max_norm", "nonneg": "non_neg", "unitnorm": "unit_norm"}
HARD_SIGMOID = "support.keras2_hard_sigmoid"


def changed_defaults(program: KerasProgram, old: Parameters, new: Parameters) -> Parameters:
    """Templates for the old defaults that a call must now pass."""
    sets_format = not {"set_image_data_format", "set_image_dim_ordering"}.isdisjoint(program.words)
    return {
        name: HARD_SIGMOID if text == "'hard_sigmoid'" else text.replace("'", '"')
        for name, text in old.items()
        if name in new and name not in SAME_DEFAULT and (name != "data_format" or sets_format)
        if default_value(text) not in (..., default_value(new[name]))
    }


@keras_check(rule, order=80)
def mend_calls(program: KerasProgram) -> None:
    for call, symbol in program.calls(r"optimizers\.Lion|(?!optimizers\.[A-Z]).*"):
        old, new = table.old_parameters(symbol, program.release), table.new_parameters(symbol)
        if not new or (call.node.func in program.settled and "BatchNorm" not in symbol):
            continue
        before = call.edits
        adapt(program, call, symbol, old, new)
        defaults = (
            changed_defaults(program, old, new) if program.is_imported(call.node.func) else {}
        )
        missing = {name: text for name, text in defaults.items() if name not in call}
        if missing and call.has_stars:  # What the stars hold takes precedence.
            _bind_defaults(program, call.node.func, missing)
        else:
            for name, text in missing.items():
                call.set(name, text)
        if call.edits != before:
            program.report(call.node)


def _bind_defaults(program: KerasProgram, node: ast.expr, defaults: Parameters) -> None:
    given = ", ".join(f"{name}={text}" for name, text in defaults.items())
    name = table.names_today(program.symbol(node))[0]
    program.replace(node, f"import:functools:partial({program.spelling(node, name)}, {given})")
    program.report(node)


@keras_check(rule, order=80)
def mend_references(program: KerasProgram) -> None:
    """A class that is passed around takes its old defaults along."""
    for node, symbol in program.uses(r"(layers|regularizers)\..*"):
        old, new = table.old_parameters(symbol, program.release), table.new_parameters(symbol)
        outer = program.parent(node)
        if program.call_of(node) or not (defaults := changed_defaults(program, old, new)):
            continue
        around = (n for n in program.editor(node).ancestry(node) if isinstance(n, ast.Call))
        if isinstance(outer, ast.ClassDef):
            given = " and ".join(f"`{name}`" for name in defaults)
            program.refuse(
                node,
                f"The default of {given} has changed, and Keras 3's recurrent "
                "layers are built otherwise. Port this subclass by hand.",
            )
        elif not any(ast.unparse(c.func) == "isinstance" for c in around):
            if not isinstance(outer, ast.Compare | ast.Attribute):
                _bind_defaults(program, node, defaults)


@keras_check(rule, order=70)
def mend_values(program: KerasProgram) -> None:
    for node, _ in program.uses(r"(activations|backend)\.hard_sigmoid"):
        program.replace(node, HARD_SIGMOID)
        program.report(node)
    for text in program.all(ast.Constant):
        outer = program.parent(text)
        if text.value == "hard_sigmoid" and not isinstance(outer, ast.Compare):
            program.replace(text, HARD_SIGMOID)
            program.report(text)
        elif text.value in _STRINGS and str(getattr(outer, "arg", "")).endswith("constraint"):
            program.replace(text, f'"{_STRINGS[str(text.value)]}"')
            program.report(text)
    for call, _ in program.calls(r"layers\.UpSampling2D"):
        if (
            call.constant("interpolation", "nearest") != "nearest"
            and program.release is not Release.TF_2
        ):
            advice = "Use `tf.image.resize_bilinear` in a `Lambda` layer."
            program.refuse(call.node, f"Keras 3 samples another grid. {advice}")
