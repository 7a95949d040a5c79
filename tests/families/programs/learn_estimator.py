import numpy as np
import tensorflow as tf
from tensorflow.contrib.learn.python.learn.estimators import model_fn as model_fn_lib

learn = tf.contrib.learn
random = np.random.RandomState(0)
x = random.rand(7, 3).astype(np.float32)
y = random.randint(0, 2, (7, 1))


def classify(features, target):
    start = tf.constant_initializer(np.arange(6.0) / 9)
    logits = tf.contrib.layers.fully_connected(features, 2, None, weights_initializer=start)
    loss = tf.losses.softmax_cross_entropy(tf.one_hot(target, 2), logits)
    train_op = tf.contrib.layers.optimize_loss(
        loss, tf.contrib.framework.get_global_step(), optimizer="Adam", learning_rate=0.1
    )
    return {"class": tf.argmax(logits, 1), "prob": tf.nn.softmax(logits)}, loss, train_op


classifier = learn.Estimator(model_fn=classify, model_dir="model")
classifier.fit(x, y, batch_size=3, steps=4)
classifier.partial_fit(x, y)
metrics = {"hits": learn.MetricSpec(metric_fn=tf.metrics.accuracy, prediction_key="class")}
for name, score in classifier.evaluate(x=x, y=y, batch_size=4, metrics=metrics).items():
    print(name, score)
for row in classifier.predict(x[:3], batch_size=2):
    print(row["class"], row["prob"])
print(classifier.predict(x, batch_size=5, as_iterable=False)["class"])
print(*classifier.get_variable_names())


def line(features, labels, mode, params):
    w = tf.get_variable("w", [1], tf.float64, tf.ones_initializer())
    guess = w * features["x"]
    if mode == learn.ModeKeys.INFER:
        return model_fn_lib.ModelFnOps(mode, guess)
    loss = tf.reduce_sum(tf.square(guess - labels))
    descent = tf.train.GradientDescentOptimizer(params["rate"]).minimize(loss)
    train = tf.group(descent, tf.assign_add(tf.train.get_global_step(), 1))
    error = {"rmse": tf.metrics.root_mean_squared_error(labels, guess)}
    return learn.ModelFnOps(mode, guess, loss, train, eval_metric_ops=error)


points = np.arange(4.0)


def constants():
    return {"x": tf.constant(points)}, tf.constant(3 * points)


def batches():
    rows = tf.data.Dataset.from_tensor_slices(({"x": points}, 3 * points)).batch(3)
    return rows.make_one_shot_iterator().get_next()


config = learn.RunConfig(num_cores=1, save_checkpoints_steps=2)
fitted = learn.Estimator(line, config=config, params={"rate": 0.01})
fitted.fit(input_fn=learn.io.numpy_input_fn({"x": points}, 3 * points, 3, 2, False), steps=3)
fitted.fit(input_fn=constants, max_steps=5)
fitted.fit(input_fn=batches, steps=2)
for name, score in fitted.evaluate(input_fn=constants, steps=2).items():
    print(name, score)
print(*fitted.predict(input_fn=constants))
print(*fitted.predict(input_fn=learn.io.numpy_input_fn({"x": points}, None, 3, shuffle=False)))
