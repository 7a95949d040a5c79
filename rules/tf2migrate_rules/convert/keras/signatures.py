"""Fits a call's arguments to Keras 3's signature."""

import ast
import re

from tf2migrate_rules.convert.keras.calls import CallEdit, literal
from tf2migrate_rules.convert.keras.program import KerasProgram
from tf2migrate_rules.convert.keras.table import Parameters

_RENAMED = {
    "layers.LeakyReLU alpha": "negative_slope",
    "activations.relu alpha": "negative_slope",
    "regularizers.l1 l": "l1",
    "regularizers.l2 l": "l2",
    "callbacks.ReduceLROnPlateau epsilon": "min_delta",
    "callbacks.LambdaCallback on_batch_begin": "on_train_batch_begin",
    "callbacks.LambdaCallback on_batch_end": "on_train_batch_end",
    "layers.InputLayer input_shape": "shape",
    "layers.InputLayer batch_input_shape": "batch_shape",
}
# They chose a kernel, a way to load or a thing to log.
WITHOUT_EFFECT = """workers use_multiprocessing max_queue_size max_q_size pickle_safe nb_worker
fused dynamic count_mode stateful_metrics write_grads embeddings_layer_names embeddings_data
cache_dir verify_shape default_name values jit_compile""".split()
_WITHOUT_EFFECT_IN = {"callbacks.TensorBoard batch_size", "backend.batch_get_value ops"} | {
    f"layers.{layer} kernel_{what}"  # They have no weight of that name.
    for layer in ("SeparableConv1D", "SeparableConv2D", "DepthwiseConv2D")
    for what in ("initializer", "regularizer", "constraint")
}
_OF_ALL_LAYERS = ("input_shape", "input_dim", "name", "dtype", "trainable", "activity_regularizer")
_ADVICE = {
    "weights": "Call the layer's `set_weights` once the model is built.",
    "time_major": "Transpose the input to batch-major.",
    "sample_weight_mode": "Pass two-dimensional sample weights.",
}


def default_value(text: str) -> object:
    return literal(ast.parse(text, mode="eval").body) if text else ...


def adapt(
    program: KerasProgram, call: CallEdit, symbol: str, old: Parameters, new: Parameters
) -> None:
    """Fit the arguments to Keras 3's signature."""
    for argument in [each for each in call.arguments if each.name]:
        name = argument.name or ""
        if other := _RENAMED.get(f"{symbol} {name}"):
            call.rename(name, other)
        elif name not in new and not _is_passed_on(symbol, name, old, new):
            _mend_removed(program, call, symbol, name, old, new)
    for index, argument in enumerate(call.arguments):
        is_misplaced = argument.name in new and list(new).index(argument.name or "") != index
        if is_misplaced and not argument.keyword:
            call.use_keywords(index)


def _is_passed_on(symbol: str, name: str, old: Parameters, new: Parameters) -> bool:
    if symbol.startswith("layers.") and symbol.rpartition(".")[2][0].isupper():
        extras = {"implementation": "LSTM|GRU", "weights": "Embedding", "release": "BatchNorm"}
        return name in _OF_ALL_LAYERS or bool(re.search(extras.get(name, "^$"), symbol))
    return "**kwargs" in new and name not in old and name not in WITHOUT_EFFECT


def _mend_removed(
    program: KerasProgram, call: CallEdit, symbol: str, name: str, old: Parameters, new: Parameters
) -> None:
    place = list(old).index(name) if name in old else len(new)
    successor = next(iter(list(new)[place:]), "*")
    is_default = call.constant(name) == default_value(old.get(name, "")) != ...
    if name in old and not old[name] and successor not in old and successor[0] != "*":
        call.rename(name, successor)
    elif is_default or name in WITHOUT_EFFECT or f"{symbol} {name}" in _WITHOUT_EFFECT_IN:
        call.take(name)
    elif name == "dtype" and symbol.startswith("initializers."):
        call.take(name)  # The weight's own type decides.
    else:
        advice = _ADVICE.get(name, "Get its effect in another way, and take it out.")
        title = symbol.rpartition(".")[2]
        program.refuse(call.node, f"Keras 3's `{title}` has no argument `{name}`. {advice}")
