import json
import pickle

import numpy as np
import tensorflow as tf
from tensorflow.contrib.framework import arg_scope
from tensorflow.contrib.layers.python.layers import layers
from tensorflow.contrib.learn.python.learn.datasets.mnist import DataSet
from tensorflow.python.framework import tensor_shape
from tensorflow.python.ops import array_ops, control_flow_ops
from tensorflow.python.util import nest

tf.flags.DEFINE_float("rate", 0.25, "Read before anything has parsed it.")
print(tf.__version__[:4], tf.flags.FLAGS.rate, tensor_shape.vector(3), nest.is_sequence([1]))
random = np.random.RandomState(0)
known = tf.constant_initializer(random.randn(5, 2))
picture = tf.constant(random.rand(3, 4, 1), tf.float32)
words = tf.contrib.lookup.index_table_from_tensor(mapping=["a", "b"], default_value=7)
batches = tf.data.Dataset.range(5).apply(tf.contrib.data.batch_and_drop_remainder(2))
counts = tf.contrib.distributions.Poisson([1.0, 2.0])
with arg_scope([layers.fully_connected], activation_fn=None, weights_initializer=known):
    dense = layers.fully_connected(tf.ones([1, 5]), 2)
tf.get_variable("halved", [4 / 2])
results = [
    dense,
    tf.contrib.layers.bow_encoder(tf.constant([[1, 0, 3], [0, 0, 0]]), 5, 2, initializer=known),
    tf.contrib.layers.embed_sequence([[4, 2]], 5, 2, initializer=known),
    tf.contrib.image.rotate(picture, 0.4, "BILINEAR"),
    tf.contrib.image.translate(picture, [1, 0]),
    words.lookup(tf.constant(["b", "c"])),
    batches.make_one_shot_iterator().get_next(),
    counts.log_prob(3.0),
    control_flow_ops.cond(
        tf.constant(True), lambda: array_ops.stack([1, 2]), lambda: [0, 0][0] + tf.range(2)
    ),
]
rows = tf.constant(random.randn(3, 2), tf.float32)
slopes = tf.gradients(tf.reduce_sum(tf.nn.moments(rows, [0])[1]), rows)[0]
results += [
    tf.gradients(slopes[0, 0], rows)[0],
    tf.nn.dropout(rows, rate=tf.Variable(0.0)),
    tf.image.per_image_standardization(tf.cast(picture * 255, tf.uint8)),
]
given = tf.placeholder(tf.float32, [None, "1"])
with tf.Session() as session:
    session.run([tf.global_variables_initializer(), tf.tables_initializer()])
    for value in session.run(results):
        print(*np.ravel(value))
    column = session.run(given * 2, {given: [[1.5], [2.5]]})
    print("%.2f" % (column[0] / 2), int(column[1]), [column], column.sum())
    print(type(pickle.loads(pickle.dumps(column))).__name__, type(column.mean()).__name__)
    print(json.dumps(1e8 + session.run(rows[0, 0]) - 1e8), [session.run(dense[0, 0])])
    tf.saved_model.simple_save(session, "served", {"x": given}, {"y": given + dense})
print(tf.contrib.predictor.from_saved_model("served")({"x": [[1.0]]})["y"])

data = DataSet(np.arange(12).reshape(3, 2, 2, 1), np.arange(3), seed=1)
data._labels = data._labels + 1
print(*data.next_batch(2), data._num_examples, counts.batch_shape, counts.event_shape)
