"""Keras' layers and initializers, used on the tensors of a graph rather than in a Keras model."""

from tf2migrate.rule import Call, Example, Rule, Trait, Value
from tf2migrate_rules.convert.keras.in_graph import as_it_is, check_training, is_in_graph
from tf2migrate_rules.convert.layers.layer_calls import layer_object
from tf2migrate_rules.convert.variables.initializers import initializer, regularizer
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "keras-in-graph",
    "In a TF1 graph this worked otherwise than in Keras 3. The rewrite keeps TF1's way.",
    """
    `Dense`, `Conv1D`, `Conv2D` and `Embedding` put their variables among the graph's, under Keras'
    names and whatever the variable scope says. A Keras 3 initializer gives the same values each
    time that it is used, where TF1's drew new ones. Layers stay as they are in programs that make a
    Keras model.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [None, 2])
            y = tf.keras.layers.Dense(1, kernel_initializer="ones")(x)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(y, {x: [[1, 2]]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import KerasDense, keeps_state, trace_once

            x = tf.TensorSpec([None, 2], tf.float32)


            @keeps_state
            def compute_y(x):
                return KerasDense(1, kernel_initializer="ones")(x)


            trace_once(compute_y, x)


            @tf.function(input_signature=[x], autograph=False)
            def y_step(x):
                return compute_y(x)


            print(y_step([[1, 2]]).numpy())
            """,
        )
    ],
)

_SCALED = "glorot_normal glorot_uniform he_normal he_uniform lecun_normal lecun_uniform"
# By Keras' names: the support file's initializer, and the defaults in which Keras' differs.
_INITIALIZERS = {
    **{name: (name, "seed") for name in _SCALED.split()},
    "RandomNormal random_normal normal": ("random_normal", "mean, stddev=0.05, seed"),
    "TruncatedNormal truncated_normal": ("truncated_normal", "mean, stddev=0.05, seed"),
    "RandomUniform random_uniform uniform": ("random_uniform", "minval=-0.05, maxval=0.05, seed"),
    "Orthogonal orthogonal": ("orthogonal", "gain, seed"),
    "VarianceScaling": ("variance_scaling", "scale, mode, distribution, seed"),
}
_PARTS = {name: part for names, part in _INITIALIZERS.items() for name in names.split()}
_WEIGHTS = (
    "activation, use_bias, kernel_initializer, bias_initializer, kernel_regularizer, "
    "bias_regularizer"
)
_CONVOLUTION = "filters, kernel_size, strides, padding, data_format, dilation_rate"
_WITH_WEIGHTS = {"Dense": "units", "Conv1D": _CONVOLUTION, "Conv2D": _CONVOLUTION}
_SUCCESSORS = {
    "Dense": "support.KerasDense",
    "Conv1D": "support.KerasConv1D",
    "Conv2D": "support.KerasConv2D",
}
_WITHOUT_WEIGHTS = """
    Activation Add AveragePooling1D AveragePooling2D Concatenate ELU Flatten GlobalAveragePooling1D
    GlobalAveragePooling2D GlobalMaxPool1D GlobalMaxPool2D GlobalMaxPooling1D GlobalMaxPooling2D
    LeakyReLU MaxPool1D MaxPool2D MaxPooling1D MaxPooling2D Multiply Permute ReLU Reshape Softmax
    UpSampling1D UpSampling2D ZeroPadding1D ZeroPadding2D
"""


def keras_initializer(call: Call) -> Value:
    if not call.builds_graph or not call.written:
        return as_it_is(call)
    part, parameters = _PARTS[call.name.rpartition(".")[2]]
    call.bind(parameters if part in _SCALED.split()[2:] else f"{parameters}, dtype")
    call.rename(f"support.{part}_initializer")
    for name, _, default in (text.partition("=") for text in parameters.split(", ")):
        if default and name not in call.bound:
            call.add(name, default)
    return initializer(call)


def keras_regularizer(call: Call) -> Value:
    if "l" in call.bound:
        call.change("l", keyword=call.name.rpartition(".")[2])
    return regularizer(call) if call.builds_graph else as_it_is(call)


def keras_layer(call: Call) -> Value:
    if not call.written or not is_in_graph(call):
        return as_it_is(call)
    name = call.name.rpartition(".")[2]
    if name in _WITH_WEIGHTS:
        call.bind(f"{_WITH_WEIGHTS[name]}, {_WEIGHTS}, *, trainable, name, input_shape, input_dim")
        # Keras kept penalties on the layer, out of the graph's collection.
        call.drop("kernel_regularizer", "bias_regularizer", "input_shape", "input_dim")
        call.rename(_SUCCESSORS[name])
        made = layer_object(call)
    elif name == "Embedding":
        call.bind("input_dim, output_dim, embeddings_initializer, *, input_length, trainable, name")
        call.drop("input_length")
        call.rename("support.KerasEmbedding")
        made = layer_object(call)
        made.kind = "KerasEmbedding"
    elif name == "Dropout":
        call.bind("rate, *, name")
        call.replace("import:functools:partial(support.dropout, rate={rate})")
        made = call.handle("KerasDropout")
    else:
        if name == "UpSampling2D" and call.constant("interpolation", "nearest") != "nearest":
            raise call.refuse("Keras 3 samples another grid. Use `tf.image.resize_bilinear`.")
        call.add("autocast", "False")
        made = call.handle("KerasFunction")
    made.holds = tuple(call.inputs())
    made.stays_in_project = True
    return made


@rule.call("KerasFunction.__call__", "KerasFunction.call", parameters="inputs")
def apply(call: Call) -> Value:
    return call.tensor()


@rule.call("KerasEmbedding.__call__", parameters="inputs")
def look_up(call: Call) -> Value:
    uses_store(call)
    return call.tensor(Trait.VARYING | Trait.GATHERS)


@rule.call("KerasDropout.__call__", parameters="inputs, *, training")
def drop(call: Call) -> Value:
    check_training(call, bool(call["training"]))
    return call.tensor(Trait.NONE if call.constant("training", False) is False else Trait.RANDOM)


for _name in (f"{root}.initializers.{name}" for root in ("tf.keras", "keras") for name in _PARTS):
    rule.call(_name, reference=_name, parameters="*args, **kwargs")(keras_initializer)
for _name in (f"tf.keras.regularizers.{name}" for name in ("l1", "l2")):
    rule.call(_name, reference=_name, parameters="*args, **kwargs")(keras_regularizer)
for _name in (*_WITH_WEIGHTS, "Embedding", "Dropout", *_WITHOUT_WEIGHTS.split()):
    _name = f"tf.keras.layers.{_name}"
    rule.call(_name, reference=_name, parameters="*args, **kwargs")(keras_layer)
