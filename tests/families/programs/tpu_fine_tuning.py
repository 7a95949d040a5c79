import json

import numpy as np
import tensorflow as tf

tf.flags.DEFINE_bool("use_tpu", False, "")
FLAGS = tf.flags.FLAGS
ROWS = np.sin(np.arange(8 * 300)).reshape(8, 300).astype("float32")


class Settings:
    def __init__(self, text):
        self.width, self.activation = 1, "relu"
        for key, value in json.loads(text).items():
            self.__dict__[key] = value


def activation_named(name):
    if not isinstance(name, str):
        return name
    return tf.tanh if name == "tanh" else tf.nn.relu


def sizes_of(tensor):
    sizes = tensor.shape.as_list()
    for axis, size in enumerate(sizes):
        if size is None:
            sizes[axis] = tf.shape(tensor)[axis]
    return sizes


def model_fn(features, mode, params):
    settings = Settings('{"width": 300, "activation": "tanh"}')
    if sizes_of(features)[1] != settings.width:
        raise ValueError("wrong width")
    start = tf.constant_initializer(params["start"])
    activation = activation_named(settings.activation)
    guess = tf.layers.dense(features, 1, activation, kernel_initializer=start, name="out")
    loss = tf.reduce_sum(tf.square(guess - 0.5)) / params["batch_size"]

    def scaffold_fn():
        if params["source"]:
            tf.train.init_from_checkpoint(params["source"], {"out/": "out/"})
        return tf.train.Scaffold()

    if mode == tf.estimator.ModeKeys.TRAIN:
        optimizer = tf.train.GradientDescentOptimizer(0.001)
        if params["use_tpu"]:
            optimizer = tf.contrib.tpu.CrossShardOptimizer(optimizer)
        step = optimizer.minimize(loss, tf.train.get_global_step())
        return tf.contrib.tpu.TPUEstimatorSpec(
            mode, loss=loss, train_op=step, scaffold_fn=scaffold_fn
        )

    def metric_fn(values):
        return {"mean": tf.metrics.mean(values)}

    metrics = (metric_fn, {"values": guess})
    if mode == tf.estimator.ModeKeys.EVAL:
        return tf.contrib.tpu.TPUEstimatorSpec(mode, loss=loss, eval_metrics=metrics)
    return tf.contrib.tpu.TPUEstimatorSpec(mode, guess)


def input_fn(params):
    return tf.data.Dataset.from_tensor_slices(ROWS).batch(params["batch_size"])


def train(folder, start, source):
    per_host = tf.contrib.tpu.InputPipelineConfig.PER_HOST_V2
    tpu_config = tf.contrib.tpu.TPUConfig(per_host_input_for_training=per_host)
    model = tf.contrib.tpu.TPUEstimator(
        model_fn,
        config=tf.contrib.tpu.RunConfig(tpu_config, model_dir=folder),
        params={"start": start, "source": source},
        use_tpu=FLAGS.use_tpu,
        train_batch_size=2,
        eval_batch_size=3,
        predict_batch_size=5,
    )
    model.train(input_fn, steps=3)
    scores = model.evaluate(input_fn)
    print(scores["loss"], scores["mean"], [float(row[0]) for row in model.predict(input_fn)])


train("first", 0.01, None)
train("second", 0.5, "first")
