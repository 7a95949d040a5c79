import numpy as np
import tensorflow as tf

graph = tf.Graph()
with graph.as_default():
    with tf.name_scope("input"):
        ids = tf.placeholder(tf.int32, [None, 2], name="ids")
    doubled = tf.placeholder_with_default(False, [], name="doubled")
    table = tf.Variable(np.sin(np.arange(8, dtype="float32")).reshape(4, 2))
    shift = tf.Variable(0.5)
    rows = tf.reduce_sum(tf.nn.embedding_lookup(table, ids), 1) + tf.constant(np.ones(2, "float32"))
    rows = tf.cond(doubled, lambda: 2 * rows * shift, lambda: rows)
    logits = tf.layers.dense(rows, 2, kernel_initializer=tf.ones_initializer(), name="logits")
    total = tf.identity(tf.reduce_sum(logits), name="total")
    train = tf.train.GradientDescentOptimizer(0.1).minimize(total)
    start = tf.global_variables_initializer()

with tf.Session(graph=graph) as sess:
    sess.run(start)
    sess.run(train, {ids: [[0, 1]]})
    wanted = ["input/ids", "logits/BiasAdd", total.op.name]
    frozen = tf.graph_util.convert_variables_to_constants(sess, graph.as_graph_def(), wanted)
    tf.train.write_graph(frozen, "out", "model.pb", as_text=False)

with tf.Session(graph=tf.Graph()) as sess, open("out/model.pb", "rb") as file:
    tf.import_graph_def(tf.GraphDef.FromString(file.read()))
    print(sess.run("import/logits/BiasAdd:0", {"import/input/ids:0": [[0, 3], [2, 1]]}))
    print(sess.run("import/total:0", {"import/input/ids:0": [[0, 3]], "import/doubled:0": True}))
