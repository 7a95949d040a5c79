import pickle

import numpy as np
import tensorflow as tf

ROWS = np.sin(np.arange(6)).reshape(2, 3)
keys = tf.saved_model.signature_constants
x = tf.placeholder(tf.float32, [None, 3], name="x")
goal = tf.placeholder(tf.float32, [None, 1])
scale = tf.placeholder_with_default(2.0, [])
with tf.variable_scope("net"):
    guess = tf.layers.dense(x * scale, 1, kernel_initializer=tf.ones_initializer(), name="out")
loss = tf.reduce_mean(tf.square(guess - goal), name="loss")
train = tf.train.AdamOptimizer(0.1).minimize(loss)


def save(folder, **parts):
    tf.saved_model.simple_save(export_dir=folder, **parts)


with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train, {x: ROWS, goal: [[1], [0]], scale: 1.0})
    builder = tf.saved_model.builder.SavedModelBuilder("built")
    rows = tf.saved_model.utils.build_tensor_info(x)
    classify = tf.saved_model.signature_def_utils.build_signature_def(
        inputs={keys.CLASSIFY_INPUTS: rows},
        outputs={keys.CLASSIFY_OUTPUT_SCORES: tf.saved_model.utils.build_tensor_info(guess)},
        method_name=keys.CLASSIFY_METHOD_NAME,
    )
    judge = tf.saved_model.predict_signature_def({"rows": x, "goal": goal}, {"loss": loss})
    builder.add_meta_graph_and_variables(
        sess,
        ["serve", "gpu"],
        signature_def_map={"classify": classify, "judge": judge},
        legacy_init_op=tf.group(tf.tables_initializer(), name="start"),
    )
    builder.save()
    sess.run(train, {x: ROWS, goal: [[1], [0]]})
    inputs, outputs = {"x": x, "goal": goal}, {"guess": guess, "loss": loss}
    names = pickle.dumps({key: tensor.name for key, tensor in {**inputs, **outputs}.items()})
    save("simple", session=sess, inputs=inputs, outputs=outputs)

with tf.Session(graph=tf.Graph()) as sess:
    signatures = tf.saved_model.loader.load(sess, ["serve", "gpu"], "built").signature_def
    print(signatures["classify"].method_name, signatures["classify"].inputs["inputs"].name)
    print(sess.run("net/out/BiasAdd:0", {"x:0": ROWS}))
    print(sess.run("loss:0", {"x:0": ROWS, "Placeholder:0": [[0], [2]]}))

with tf.Session(graph=tf.Graph()) as sess:
    tf.saved_model.loader.load(sess, ["serve"], "simple")
    model = {key: sess.graph.get_tensor_by_name(name) for key, name in pickle.loads(names).items()}
    print(sess.run(model["guess"], {model["x"]: ROWS}))
