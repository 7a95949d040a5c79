"""Random changes to images, whose geometry changed in TF 2.9."""

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.table import Release

rule = Rule(
    "keras-image-transforms",
    "Keras 3 moves and brightens images in another way. The rewrite keeps the old one.",
    """
    Since TF 2.9, `height_shift_range` moves an image sideways, turns have another centre and
    sense, and `brightness_range` no longer stretches the values to 255. A generator that uses none
    of these stays as it is. `random_shift` and its kin are refused.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            tf.set_random_seed(0)
            maker = tf.keras.preprocessing.image.ImageDataGenerator(height_shift_range=[1])
            print(maker.random_transform(np.arange(4.0).reshape(2, 2, 1), seed=0).ravel())
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import Keras2ImageDataGenerator

            tf.random.set_seed(0)
            maker = Keras2ImageDataGenerator(height_shift_range=[1])
            print(maker.random_transform(np.arange(4.0).reshape(2, 2, 1), seed=0).ravel())
            """,
        )
    ],
)

_RANGES = "rotation width_shift height_shift shear zoom brightness".split()
_FUNCTIONS = r"preprocessing\.image\.random_(rotation|shift|shear|zoom)"


@keras_check(rule, order=55)
def mend(program: KerasProgram) -> None:
    pinned = program.sources.pinned("tensorflow")
    if program.release is Release.TF_2 and not (pinned and pinned < (2, 9)):
        return
    for node, _ in program.uses(r"preprocessing\.image\.ImageDataGenerator"):
        call = program.call_of(node)
        is_known = call and not (call.has_stars or call.positional)
        is_moved = "apply_transform" in program.words or any(
            f"{name}_range" in program.words for name in _RANGES
        )
        if is_moved or not is_known:
            program.replace(node, "support.Keras2ImageDataGenerator")
            program.report(node)
    for node, _ in program.uses(r"preprocessing\.image\.apply_affine_transform"):
        program.replace(node, "support.keras2_affine_transform")
        program.report(node)
    for node, _ in program.uses(_FUNCTIONS):
        advice = "Use `ImageDataGenerator(...).random_transform`, which converts."
        program.refuse(node, f"Keras 3 swaps this function's rows and columns. {advice}")
