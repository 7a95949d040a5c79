"""Keras 1's spellings, which Keras 2 still took."""

import re

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras.calls import CallEdit, literal
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check

rule = Rule(
    "keras-1-spellings",
    "This is Keras 1's spelling, which Keras 3 no longer takes.",
    """
    Standalone Keras 2 translated arguments such as `nb_epoch`, `init` and `border_mode`. It read
    `Conv2D(32, 3, 3)` as a 3 by 3 kernel, where Keras 3 reads a stride of 3.
    """,
    examples=[
        Example(
            """
            import numpy as np
            from keras.layers import Dense
            from keras.models import Sequential

            model = Sequential([Dense(output_dim=1, init="ones", input_dim=2)])
            print(model.predict(np.ones((1, 2))))
            """,
            """
            import numpy as np
            from keras.layers import Dense
            from keras.models import Sequential

            model = Sequential([Dense(units=1, kernel_initializer="ones", input_dim=2)])
            print(model.predict(np.ones((1, 2)), verbose=0))
            """,
        )
    ],
)

_OF_LAYERS = """
    output_dim:units init:kernel_initializer inner_init:recurrent_initializer bias:use_bias p:rate
    inner_activation:recurrent_activation W_regularizer:kernel_regularizer nb_filter:filters
    b_regularizer:bias_regularizer U_regularizer:recurrent_regularizer sigma:stddev length:size
    W_constraint:kernel_constraint b_constraint:bias_constraint dropout_W:dropout stride:strides
    dropout_U:recurrent_dropout pool_length:pool_size border_mode:padding subsample:strides
    filter_length:kernel_size subsample_length:strides beta_init:beta_initializer
    gamma_init:gamma_initializer dim_ordering:data_format
"""
_OF_SOME = {
    "layers.Embedding": "output_dim:output_dim init:embeddings_initializer "
    "W_regularizer:embeddings_regularizer W_constraint:embeddings_constraint",
    "layers.PReLU": "init:alpha_initializer",
    "models.Model": "input:inputs output:outputs",
    "preprocessing.text.Tokenizer": "nb_words:num_words",
    "datasets.imdb.load_data": "nb_words:num_words",
    "datasets.reuters.load_data": "nb_words:num_words",
}
_KERNEL_SIDES = {2: ("nb_row", "nb_col"), 3: ("kernel_dim1", "kernel_dim2", "kernel_dim3")}
_FORMATS = {"tf": '"channels_last"', "th": '"channels_first"', "default": "None"}


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.partition(":")[::2] for pair in text.split())


def _join_kernel_sides(call: CallEdit, names: tuple[str, ...]) -> None:
    sides = [*call.positional[1:], *filter(None, map(call.find, names))]
    if len(sides) == len(names):
        values = [side.value for side in sides]
        for side, name in zip(sides, ("kernel_size", *names[1:]), strict=True):
            side.name, side.keyword = name, side.keyword and name
        call.set("kernel_size", f"({', '.join(['{}'] * len(sides))})", *values)
        for name in reversed(names[1:]):
            call.take(name)


@keras_check(rule, order=20)
def mend_calls(program: KerasProgram) -> None:
    if not program.release.is_standalone:
        return
    for call, symbol in program.calls(r"layers\.[A-Z].*|" + "|".join(_OF_SOME)):
        renames = _pairs(_OF_LAYERS if symbol.startswith("layers.") else "")
        renames |= _pairs(_OF_SOME.get(symbol, ""))
        before = call.edits
        if rank := re.fullmatch(r"layers\.(Separable)?Conv(LSTM)?([23])D(Transpose)?", symbol):
            _join_kernel_sides(call, _KERNEL_SIDES[int(rank[3])])
        if "dim_ordering" in call:
            if (given := call.constant("dim_ordering")) not in _FORMATS:
                program.refuse(call.node, "Pass `data_format` in place of this `dim_ordering`.")
            call.set("dim_ordering", _FORMATS.get(str(given), "None"))
        for name in ("consume_less", *["dropout"] * (symbol == "layers.Embedding")):
            call.take(name)  # Keras 2 computed the same without them.
        if symbol == "layers.BatchNormalization" and call.constant("mode") == 0:
            call.take("mode")
        for keyword in [each.keyword for each in call.arguments if each.keyword]:
            if renames.get(keyword, keyword) != keyword:
                call.rename(keyword, renames[keyword])
        if call.edits != before:
            program.report(call.node)


@keras_check(rule, order=20)
def mend_dim_ordering(program: KerasProgram) -> None:
    for call, symbol in program.calls(r"backend\.(common\.)?(set_)?image_dim_ordering"):
        node = call.node
        if "set_" not in symbol:
            ask = program.spelling(node, "backend.image_data_format")
            program.replace(node, f'("th" if {ask}() == "channels_first" else "tf")')
        elif node.args and (new := _FORMATS.get(str(literal(node.args[0])))):
            program.replace(
                node, f"{program.spelling(node, 'backend.set_image_data_format')}({new})"
            )
        program.report(node)
