import json

import tensorflow as tf

with tf.Graph().as_default():
    key, rows = tf.placeholder(tf.string, [1]), tf.placeholder(tf.float32, [None, 2])
    with tf.variable_scope("net"):
        scale = tf.get_variable("scale", initializer=[2.0, 3.0])
        result = tf.cond(rows[0, 0] > 0, lambda: rows * scale, lambda: rows) + tf.Variable(0.5)
        result = tf.image.rgb_to_grayscale(tf.tile(result[..., None], [1, 1, 3]))
        result = tf.image.flip_left_right(result)[..., 0]
    tf.add_to_collection("inputs", json.dumps({"key": key.name, "rows": rows.name}))
    outputs = {"key": tf.identity(key).name, "result": result.name}
    tf.add_to_collection("outputs", json.dumps(outputs))
    saver = tf.train.Saver()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(tf.assign(scale, [4.0, 5.0]))
        saver.export_meta_graph(filename="out/model.meta")
        saver.save(sess, "out/model", write_meta_graph=False)

with tf.Session(graph=tf.Graph()) as sess:
    tf.train.import_meta_graph("out/model.meta").restore(sess, "out/model")
    given, wanted = (json.loads(tf.get_collection(name)[0]) for name in ("inputs", "outputs"))
    print(sess.run(wanted["result"], {given["rows"]: [[1, 2]]}))
    print(sess.run(wanted["key"], {given["key"]: ["7"]})[0].decode())
