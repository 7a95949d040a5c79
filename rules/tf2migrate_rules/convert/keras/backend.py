"""Keras' backend functions, activations and losses on the tensors of a TF1 graph."""

import re

from tf2migrate.rule import Call, Example, Rule, Value

rule = Rule(
    "keras-backend",
    "Keras 3 has no graph or session, and has renamed some of its functions.",
    """
    In a program that runs a graph of its own, Keras' functions count as ops, and `set_session`
    goes unless Keras' own layers share that session.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            sess = tf.Session()
            tf.keras.backend.set_session(sess)
            print(sess.run(tf.keras.activations.relu(tf.constant([-2.0]), alpha=0.5)))
            """,
            """
            import tensorflow as tf

            print(tf.keras.activations.relu(tf.constant([-2.0]), negative_slope=0.5).numpy())
            """,
        )
    ],
)

GRAPH_ADVICE = (
    "Keras 3 has no graph or session. Call the model, or a `keras.Model` up to the layer that you "
    "need, on real inputs, under a `tf.GradientTape` if you need gradients."
)
_GRAPH_ONLY = """get_session placeholder learning_phase set_learning_phase
learning_phase_scope in_train_phase in_test_phase manual_variable_initialization print_tensor
normalize_batch_in_training function gradients""".split()
rule.manual(
    [
        *(f"{root}.keras.backend.{name}" for root in ("tf", "tf2") for name in _GRAPH_ONLY),
        *(f"keras.backend.{name}" for name in _GRAPH_ONLY),
    ],
    GRAPH_ADVICE,
)
rule.manual(
    [
        f"{root}.keras.backend.{name}"
        for root in ("tf", "tf2")
        for name in ("local_conv1d", "local_conv2d", "random_binomial", "reset_uids")
    ],
    "Keras 3 dropped it. Write it with TensorFlow ops.",
)

_BACKENDS = ("tf.keras.backend", "tf2.keras.backend", "keras.backend")
_MAKES_LAYERS = re.compile(
    r"keras(\.| import [\w\s,(]*)(layers|models|applications|Model|Sequential)"
)
rule.manual(["keras.backend.tensorflow_backend"], GRAPH_ADVICE)


@rule.call(
    *(f"{module}.set_session" for module in (*_BACKENDS, "keras.backend.tensorflow_backend")),
    parameters="session",
)
def set_session(call: Call) -> None:
    """It only matters where the program's own runs meet the variables of Keras."""
    call.remove()

    def check() -> None:
        texts = (source.text for source in call.trace.sources.values())
        if call.trace.runs and any(map(_MAKES_LAYERS.search, texts)):
            raise call.refuse(f"Keras shares this session with the program's runs. {GRAPH_ADVICE}")

    call.later(check)


_OPS = """abs sum mean max min prod std var sqrt square exp log pow clip sign maximum minimum dot
batch_dot transpose reshape flatten batch_flatten permute_dimensions expand_dims squeeze concatenate
stack relu sigmoid tanh softmax l2_normalize cast argmax categorical_crossentropy
binary_crossentropy sparse_categorical_crossentropy epsilon ones_like zeros_like shape tile softplus
elu round equal not_equal greater greater_equal less less_equal argmin cumsum one_hot sin cos
repeat repeat_elements bias_add"""
_ACTIVATIONS = "elu exponential linear selu sigmoid softmax softplus softsign tanh"
_LOSSES = "binary_crossentropy categorical_crossentropy sparse_categorical_crossentropy mse mae"


def operation(call: Call) -> Value:
    return call.tensor() if call.inputs() else call.opaque()


for _module, _names in {"backend": _OPS, "activations": _ACTIVATIONS, "losses": _LOSSES}.items():
    for _name in (f"tf.keras.{_module}.{name}" for name in _names.split()):
        rule.call(_name, reference=_name)(operation)


@rule.call(
    "tf.keras.activations.relu",
    reference="tf.keras.activations.relu",
    parameters="x, alpha, max_value, threshold",
)
def relu(call: Call) -> Value:
    if "alpha" in call.bound and call.bound["alpha"].keyword:
        call.change("alpha", keyword="negative_slope")
    return operation(call)


@rule.call("tf.keras.backend.ndim", reference="tf.keras.backend.ndim", parameters="x")
@rule.call("tf.keras.backend.int_shape", reference="tf.keras.backend.int_shape", parameters="x")
def int_shape(call: Call) -> Value:
    if given := call["x"]:
        call.inspect(given, "shape")
    return call.opaque()


_LOSS_NAMES = {
    "mean_squared_error": "mse",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
    "mean_squared_logarithmic_error": "msle",
}
for _module in ("tf.keras.metrics", "tf2.keras.losses", "tf2.keras.metrics"):
    rule.rename({f"{_module}.{a}": f"tf.keras.losses.{b}" for a, b in _LOSS_NAMES.items()})
for _long, _short in _LOSS_NAMES.items():
    rule.call(f"tf.keras.losses.{_long}", reference=f"tf.keras.losses.{_short}")(operation)
