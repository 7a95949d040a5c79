import functools
import glob
import logging

import numpy as np
import tensorflow as tf

ROWS = np.sin(np.arange(24)).reshape(8, 3).astype("float32")


def model_fn(features, labels, mode, rate):
    logits = tf.layers.dense(features, 2, kernel_initializer=tf.zeros_initializer())
    tf.nn.softmax(logits, name="shares")
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    train = tf.train.AdamOptimizer(rate).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


def batches(size, epochs=None):
    rows = tf.data.Dataset.from_tensor_slices((ROWS, np.arange(8) % 2))
    return rows.repeat(epochs).batch(size)


def show(values):
    print(values["p"][0])
    return ""


tf.logging.set_verbosity(logging.ERROR)
config = tf.estimator.RunConfig("run", save_checkpoints_steps=2)
model = tf.estimator.Estimator(functools.partial(model_fn, rate=0.1), config=config)
logger = tf.train.LoggingTensorHook({"p": "shares"}, every_n_iter=2, formatter=show)
training = tf.estimator.TrainSpec(functools.partial(batches, 2), max_steps=5, hooks=[logger])
scoring = tf.estimator.EvalSpec(lambda: batches(4, 1), steps=None, throttle_secs=0)
scores, _ = tf.estimator.train_and_evaluate(model, training, scoring)
print(scores["loss"], scores["global_step"])
print(tf.estimator.train_and_evaluate(model, training, scoring))
for path in sorted(glob.glob("run/eval/events*")):
    for event in tf.train.summary_iterator(path):
        for value in event.summary.value:
            if value.tag == "loss":
                print(event.step, value.simple_value)
model.train(lambda: batches(2), [logger, tf.train.StopAtStepHook(num_steps=3)])
print(model.get_variable_value("global_step"))
