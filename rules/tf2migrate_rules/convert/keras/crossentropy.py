"""Cross-entropies that the program calls itself. `compile_model` has those given by name."""

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.table import Release

rule = Rule(
    "keras-crossentropy",
    "Keras 3 gives this cross-entropy other values near 0 and 1. The rewrite keeps the old ones.",
    """
    Keras 2.2 clipped probabilities, where Keras 3's losses go back to the logits. Later releases
    did that in the backend's functions too, where Keras 3 clips.
    """,
    examples=[
        Example(
            """
            import numpy as np
            from tensorflow import keras
            from tensorflow.keras import backend as K

            given = keras.Input((1,))
            chance = keras.layers.Activation("sigmoid")(given)
            model = keras.Model(given, K.binary_crossentropy(K.square(given), chance))
            print(model.predict_on_batch(np.array([[-30.0]])))
            """,
            """
            import numpy as np
            from tensorflow import keras
            from tensorflow.keras import backend as K
            from tf2_support import from_known_logits, symbolic

            given = keras.Input((1,))
            chance = keras.layers.Activation("sigmoid")(given)
            model = keras.Model(given, symbolic(from_known_logits(K.binary_crossentropy))(keras.ops.square(given), chance))
            print(model.predict_on_batch(np.array([[-30.0]])))
            """,  # noqa: E501
        )
    ],
)


@keras_check(rule, order=55)
def mend(program: KerasProgram) -> None:
    is_clipped = program.release is Release.KERAS_2_2
    for call, symbol in program.calls(r"(backend|losses|metrics)\.\w+_crossentropy"):
        is_backend = symbol.startswith("backend.")
        if call.constant("from_logits") is True:
            continue
        if is_clipped and symbol == "backend.binary_crossentropy":
            program.redirect(call, "support.clipped_binary_crossentropy")
        elif is_clipped and not is_backend:
            call.change("y_pred", "support.without_logits({})")
        elif is_backend and not is_clipped:
            call.call("support.from_known_logits({})", call.node.func)
        else:
            continue
        program.report(call.node)
