import tensorflow as tf
from tensorflow.python.framework import graph_util

with tf.Session() as sess:
    tf.train.import_meta_graph("models/first.meta", clear_devices=True).restore(
        sess, "models/second"
    )
    whole = sess.graph.as_graph_def()
    for node in whole.node:
        if node.op == "RefSwitch":
            node.op = "Switch"
        elif node.op == "AssignAdd":
            node.op = "Add"
            del node.attr["use_locking"]
    frozen = graph_util.convert_variables_to_constants(sess, whole, ["rows", "cond/Merge"])
    tf.train.write_graph(frozen, ".", "frozen.pb", as_text=False)
    print(sum("Var" in node.op for node in frozen.node))

tf.reset_default_graph()
with open("frozen.pb", "rb") as file:
    tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
sess = tf.InteractiveSession()
print(tf.get_default_graph().get_tensor_by_name("rows:0").eval({"ids:0": [[3, 1]]}))
print(sess.run("cond/Merge:0"))
