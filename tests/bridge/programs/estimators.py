import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
x = {"size": random.rand(12).astype("float32"), "kind": random.choice(["a", "b"], 12)}
feed = tf.estimator.inputs.numpy_input_fn(x, 1 * (x["size"] > 0.5), 4, shuffle=False)
columns = [
    tf.feature_column.numeric_column("size"),
    tf.feature_column.categorical_column_with_vocabulary_list("kind", ["a", "b"]),
]
linear = tf.estimator.LinearClassifier(columns, "linear")
scores, _ = tf.estimator.train_and_evaluate(
    linear, tf.estimator.TrainSpec(feed, max_steps=3), tf.estimator.EvalSpec(feed)
)
print(scores["loss"], scores["auc"], scores["global_step"])
inputs = {"size": tf.placeholder(tf.float32, [None]), "kind": tf.placeholder(tf.string, [None])}


def model_fn(features, mode, params):
    guess = tf.get_variable("slope", initializer=2.0) * features["size"]
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.contrib.tpu.TPUEstimatorSpec(mode, {"guess": guess})
    loss = tf.reduce_mean(guess**2)
    step = tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss, tf.train.get_global_step())
    return tf.contrib.tpu.TPUEstimatorSpec(mode, loss=loss, train_op=step)


def sizes(params):
    return tf.data.Dataset.from_tensor_slices({"size": x["size"]}).batch(params["batch_size"])


config = tf.contrib.tpu.RunConfig(model_dir="own")
own = tf.contrib.tpu.TPUEstimator(
    model_fn, config=config, use_tpu=False, train_batch_size=4, export_to_tpu=False
)
own.train(sizes, max_steps=3)
receiver = tf.estimator.export.build_raw_serving_input_receiver_fn(inputs)
served = tf.contrib.predictor.from_saved_model(own.export_saved_model("export", receiver))
print(served({"size": [1.0], "kind": ["a"]})["guess"])
