"""Code for releases before 1.0 computes what its TF 1.15 spelling does."""

import pytest

from running import Refused, assert_same_numbers, convert, output_of

PROGRAM = """
import tensorflow as tf
x = tf.placeholder(tf.float32, [2, 2])
w = tf.Variable([[0.5, -1.0], [2.0, 0.25]])
logits, labels, axis = x * w, tf.sigmoid(x), 1
results = [{}]
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for value in sess.run(results, {{x: [[1, 2], [-3, 4]]}}):
        print(value)
"""
EARLY_AND_LATE = {
    "tf.concat(1, [x, w])": "tf.concat([x, w], 1)",
    "tf.concat(axis - 1, [x, w], name='both')": "tf.concat([x, w], axis - 1)",
    "tf.split(1, 2, logits)[1]": "tf.split(logits, 2, 1)[1]",
    "tf.split(logits, [1, 1], 1)[0]": "tf.split(logits, [1, 1], axis=1)[0]",
    "tf.select(x > 1, x, w)": "tf.where(x > 1, x, w)",
    "tf.batch_matmul(tf.inv(x), w)": "tf.matmul(1 / x, w)",
    "tf.batch_matmul(x, w, adj_x=True)": "tf.matmul(x, w, adjoint_a=True)",
    "tf.concat(concat_dim=1, values=[x, w])": "tf.concat([x, w], 1)",
    "tf.split(split_dim=1, num_split=2, value=x)[1]": "tf.split(x, 2, 1)[1]",
    "tf.TensorArray(tf.float32, 2).unpack(x).pack()": "tf.identity(x)",
    "tf.image.per_image_whitening(x[None])": "tf.image.per_image_standardization(x[None])",
    "tf.array_ops.transpose(x)": "tf.transpose(x)",
    "tf.nn.sigmoid_cross_entropy_with_logits(logits, targets=labels)": (
        "tf.nn.sigmoid_cross_entropy_with_logits(logits=logits, labels=labels)"
    ),
    **{
        f"tf.nn.{kind}_cross_entropy_with_logits(logits, {labels})": (
            f"tf.nn.{kind}_cross_entropy_with_logits(logits=logits, labels={labels})"
        )
        for kind, labels in (
            ("sigmoid", "labels"),
            ("softmax", "labels"),
            ("sparse_softmax", [1, 0]),
        )
    },
}


def test_same_numbers_as_the_late_forms():
    early, late = (PROGRAM.format(", ".join(f)) for f in (EARLY_AND_LATE, EARLY_AND_LATE.values()))
    converted = convert(early)
    assert_same_numbers(output_of(late, tf1=True), output_of(converted))
    assert convert(converted) == converted


def test_labels_that_come_first_are_refused():
    with pytest.raises(Refused, match="Pass both by keyword"):
        convert(PROGRAM.format("tf.nn.sigmoid_cross_entropy_with_logits(x, logits)"))


def test_slim_as_a_package_of_its_own():
    program = PROGRAM.format(
        "slim.fully_connected(x, 3, weights_initializer=tf.ones_initializer())"
    )
    expected = output_of(f"import tensorflow.contrib.slim as slim{program}", tf1=True)
    ported = program.replace("import tensorflow as", "import tensorflow.compat.v1 as")
    converted = convert(f"import tf_slim as slim{ported}")
    assert "tf_slim" not in converted["main.py"]
    assert_same_numbers(expected, output_of(converted))
