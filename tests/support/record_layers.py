"""Writes layers_tf1.json. Run it with TensorFlow 1.15: `$TF1_PYTHON record_layers.py`."""

import inspect
import json
import pathlib
import types

import numpy as np
import tensorflow as tf
from layer_programs import FEEDS, PROGRAMS, digest, objective, value_for

slim = tf.contrib.slim

# Where TF1 kept each support name: (module, prefix that the support name adds, names).
PLACES = [
    (tf, "", "get_variable variable_scope get_variable_scope name_scope AUTO_REUSE"),
    (tf, "", "trainable_variables global_variables zeros_initializer ones_initializer"),
    (tf, "", "constant_initializer random_uniform_initializer random_normal_initializer"),
    (tf, "", "truncated_normal_initializer variance_scaling_initializer orthogonal_initializer"),
    (tf, "", "glorot_uniform_initializer glorot_normal_initializer"),
    (tf, "", "uniform_unit_scaling_initializer"),
    (tf.train, "", "get_global_step get_or_create_global_step"),
    (tf.layers, "", "dense Dense dropout flatten batch_normalization conv1d conv2d conv3d"),
    (tf.layers, "", "conv2d_transpose separable_conv2d Conv1D Conv2D"),
    (slim, "", "arg_scope fully_connected layer_norm one_hot_encoding xavier_initializer"),
    (slim, "", "l1_regularizer l2_regularizer l1_l2_regularizer apply_regularization"),
    (slim, "", "get_model_variables get_variables_to_restore model_variable"),
    (slim, "slim_", "conv2d conv2d_transpose separable_conv2d max_pool2d avg_pool2d batch_norm"),
    (slim, "slim_", "dropout flatten softmax bias_add repeat stack variance_scaling_initializer"),
    (tf.contrib.layers, "", "embed_sequence"),
    (tf.losses, "", "Reduction add_loss compute_weighted_loss mean_squared_error huber_loss"),
    (tf.losses, "", "absolute_difference log_loss hinge_loss cosine_distance get_losses"),
    (tf.losses, "", "sigmoid_cross_entropy softmax_cross_entropy sparse_softmax_cross_entropy"),
    (tf.losses, "", "get_regularization_losses get_regularization_loss get_total_loss"),
    (tf.contrib.seq2seq, "", "sequence_loss"),
    (tf.contrib.legacy_seq2seq, "", "sequence_loss_by_example rnn_decoder"),
    (tf.contrib.legacy_seq2seq, "legacy_", "sequence_loss"),
    (tf.contrib.rnn, "", "RNNCell BasicRNNCell BasicLSTMCell LSTMCell GRUCell MultiRNNCell"),
    (tf.contrib.rnn, "", "DropoutWrapper ResidualWrapper OutputProjectionWrapper"),
    (tf.contrib.rnn, "", "LayerNormBasicLSTMCell"),
    (tf.nn, "", "dynamic_rnn static_rnn bidirectional_dynamic_rnn static_bidirectional_rnn"),
    (tf.metrics, "metric_", "mean accuracy precision recall auc mean_squared_error"),
    (tf.metrics, "metric_", "root_mean_squared_error mean_absolute_error"),
]
API = {p + name: getattr(module, name) for module, p, names in PLACES for name in names.split()}
API.update(max_pooling=tf.layers.max_pooling2d, average_pooling=tf.layers.average_pooling2d)
for short in ("he_normal", "he_uniform", "lecun_normal", "lecun_uniform", "identity"):
    API[short + "_initializer"] = getattr(tf.initializers, short)


def parameters(function):
    """Each parameter's name, with its default if that is a plain value."""
    plain = (bool, int, float, str, type(None))
    target = function
    if inspect.isclass(function):  # The wrappers leave their parameters to a base class.
        makers = (cls.__init__ for cls in function.__mro__)
        target = next(f for f in makers if list(inspect.signature(f).parameters)[1] != "args")
    return [
        [p.name, p.default] if isinstance(p.default, plain) else [p.name]
        for p in inspect.signature(target).parameters.values()
        if p.name != "self"
    ]


def record(name, program):
    x = {
        k: tf.placeholder(v.dtype, (None,) + v.shape[1:] if v.ndim else ())
        for k, v in FEEDS.items()
    }
    api = types.SimpleNamespace(variable=tf.Variable, **API)
    outputs = program(api, types.SimpleNamespace(**x))
    outputs = [update for _, update in outputs] if name == "metrics" else tf.nest.flatten(outputs)
    trained, everything = tf.trainable_variables(), tf.global_variables() + tf.local_variables()
    gradients = tf.gradients(objective(outputs), trained, unconnected_gradients="zero")
    gradients = [tf.convert_to_tensor(gradient) for gradient in gradients]
    with tf.Session() as session:
        starts = []
        for _ in range(2):
            session.run(tf.variables_initializer(everything))
            starts.append(session.run(everything))
        for index, variable in enumerate(tf.global_variables()):
            variable.load(
                value_for(index, variable.name, variable.shape.as_list()).astype(
                    variable.dtype.as_numpy_dtype
                )
            )
        fetches = [outputs, gradients, tf.get_collection("update_ops")]
        values, slopes, _ = session.run(fetches, {x[k]: v for k, v in FEEDS.items()})
        after = session.run([v for v in everything if v not in trained])
    return {
        "names": [v.name for v in everything],
        "trained": [v.name for v in trained],
        "starts": [digest(a) if np.array_equal(a, b) else "random" for a, b in zip(*starts)],  # noqa: B905
        "outputs": [digest(value) for value in values],
        "gradients": [digest(slope) for slope in slopes],
        "after": [digest(value) for value in after],
    }


def main():
    sections = {"version": 1}
    for name, function in API.items():
        if callable(function) and name != "Reduction":
            sections["def " + name] = parameters(function)
    for name, program in PROGRAMS.items():
        with tf.Graph().as_default():
            sections[name] = record(name, program)
    lines = [f"{json.dumps(k)}:{json.dumps(v, separators=(',', ':'))}" for k, v in sections.items()]
    pathlib.Path(__file__).with_name("layers_tf1.json").write_text("{" + ",\n".join(lines) + "}\n")


if __name__ == "__main__":
    main()
