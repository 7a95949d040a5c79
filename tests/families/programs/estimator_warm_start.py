import tensorflow as tf


def model_fn(features, mode, params):
    v = tf.get_variable("v", initializer=params["start"])
    if params["from"]:
        tf.train.init_from_checkpoint(params["from"], {"v": v})
    loss = tf.square(v - 1)
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    metrics = {"iou": tf.metrics.mean_iou(features, features * features % 2, 3)}
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train, eval_metric_ops=metrics)


def input_fn():
    return tf.data.Dataset.from_tensor_slices([[0, 1], [2, 1], [2, 0]])


first = tf.estimator.Estimator(model_fn, "first", params={"start": 5.0, "from": None})
first.train(input_fn, steps=3)
tuned = tf.estimator.Estimator(model_fn, "tuned", params={"start": 0.0, "from": "first"})
tuned.train(input_fn, steps=3)
print(tuned.get_variable_value("v"), tuned.evaluate(input_fn)["iou"])
