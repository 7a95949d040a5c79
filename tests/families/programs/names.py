import tensorflow as tf

with tf.name_scope("model"):
    x = tf.placeholder(tf.float32, [], name="x")
    w = tf.Variable(2.0, name="w")
    y = tf.multiply(w, x, name="y")
train = tf.train.GradientDescentOptimizer(0.1).minimize(y, name="train")

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    given = sess.graph.get_tensor_by_name("model/x:0")
    sess.run(tf.get_default_graph().get_operation_by_name("train"), {given: 3.0})
    print(*sess.run(["model/y:0", "model/w:0"], {"model/x:0": 5.0}))
