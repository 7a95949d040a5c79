"""What is refused in programs on `tf.contrib.learn` and on slim's loop and data providers."""

import textwrap

import pytest

from running import Refused, convert

START = """\
import tensorflow as tf
learn, slim = tf.contrib.learn, tf.contrib.slim
columns = [tf.contrib.layers.real_valued_column("")]
"""
CASES = {
    "argument monitors": """
        learn.DNNClassifier([2], columns).fit(x=[], y=[], monitors=[object()])  # here
    """,
    "argument enable_centered_bias": """
        learn.DNNClassifier([2], columns, enable_centered_bias=True)  # here
    """,
    "is an iterator": """
        learn.DNNRegressor([2], columns).fit(iter([1.0]), iter([2.0]))  # here
    """,
    "This optimizer reads a variable": """
        optimizer = tf.train.AdamOptimizer(tf.Variable(0.1))
        learn.DNNRegressor([2], columns, optimizer=optimizer)  # here
    """,
    "returns tensors": """
        def noise():
            return tf.random_normal([2, 1]), tf.zeros([2])
        learn.DNNRegressor([2], columns).fit(input_fn=noise, steps=1)  # here
    """,
    "Predict from `x=`": """
        def rows():
            return tf.data.Dataset.range(4).batch(2).make_one_shot_iterator().get_next()
        learn.DNNRegressor([2], columns).predict(input_fn=rows)  # here
    """,
    "Give `metric_fn` one of": """
        learn.MetricSpec(lambda predictions, labels: predictions)  # here
    """,
    "counts a step in the mode": """
        def model_fn(features, labels):
            step = tf.train.get_global_step()
            advance = tf.assign_add(step, 1)  # here
            return features, tf.cast(advance, tf.float32), advance
        learn.Estimator(model_fn).evaluate([1.0], [1.0])
    """,
    "may train on a cluster": """
        slim.learning.train(tf.Variable(0).assign_add(1), "logs", master="worker")  # here
    """,
    "argument train_step_fn": """
        slim.learning.train(tf.Variable(0).assign_add(1), "logs", train_step_fn=print)  # here
    """,
    "Ask for all in one `get`": """
        provider = slim.dataset_data_provider.DatasetDataProvider(object())
        (image,) = provider.get(["image"])
        (label,) = provider.get(["label"])  # here
    """,
}


@pytest.mark.parametrize("reason", CASES)
def test_refused_with_line_and_reason(reason):
    text = START + textwrap.dedent(CASES[reason])
    with pytest.raises(Refused) as refusal:
        convert(text, ["main.py"])
    line = text[: text.index("# here")].count("\n") + 1
    assert [f.span.line for f in refusal.value.findings if reason in f.message] == [line]
