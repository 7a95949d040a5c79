import numpy as np
import tensorflow as tf

ROWS = np.sin(np.arange(12)).reshape(4, 3).astype("float32")


def model_fn(features, mode):
    logits = tf.layers.dense(features["x"], 2, kernel_initializer=tf.ones_initializer())
    if mode == tf.estimator.ModeKeys.PREDICT:
        outputs = {
            "serving_default": tf.estimator.export.PredictOutput({"logits": logits}),
            "classify": tf.estimator.export.ClassificationOutput(tf.nn.softmax(logits)),
            "regress": tf.estimator.export.RegressionOutput(logits[:, :1]),
        }
        return tf.estimator.EstimatorSpec(mode, logits, export_outputs=outputs)
    loss = tf.reduce_mean(tf.square(logits - [1.0, 2.0]))
    train = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


def receive():
    pixels = tf.placeholder(tf.uint8, [None, 3], name="pixels")
    scale = tf.placeholder(tf.float32, [])
    features = {"x": tf.cast(pixels, tf.float32) * scale}
    return tf.estimator.export.ServingInputReceiver(features, {"the/scale": scale, "image": pixels})


def describe(folder):
    with tf.Session(graph=tf.Graph()) as sess:
        signatures = tf.saved_model.loader.load(sess, ["serve"], folder).signature_def
    for key in sorted(key for key in signatures if not key.startswith("_")):
        found = signatures[key]
        print(key, found.method_name, sorted(found.inputs), sorted(found.outputs))


model = tf.estimator.Estimator(model_fn)
model.train(lambda: tf.data.Dataset.from_tensors({"x": ROWS}).repeat(3))

folder = model.export_saved_model("own", receive)
describe(folder)
predict = tf.contrib.predictor.from_saved_model(folder)
print(predict({"image": [[1, 2, 3]], "the/scale": 0.5})["logits"])
print(predict.feed_tensors["image"].name)

raw = tf.estimator.export.build_raw_serving_input_receiver_fn(
    {"x": tf.placeholder(tf.float32, [1, 3])}
)
folder = model.export_savedmodel("raw", raw, strip_default_attrs=True)
print(tf.contrib.predictor.from_saved_model(folder)({"x": ROWS})["logits"])

parsing = tf.estimator.export.build_parsing_serving_input_receiver_fn(
    {"x": tf.FixedLenFeature([3], tf.float32)}
)
folder = model.export_saved_model("parsing", parsing)
describe(folder)
record = tf.train.Example()
record.features.feature["x"].float_list.value.extend([1, 0, 2])
classify = tf.contrib.predictor.from_saved_model(folder, "classify")
print(classify({"inputs": [record.SerializeToString()]})["scores"])
