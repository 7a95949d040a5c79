import tensorflow as tf

restorer = tf.train.import_meta_graph("models/first.meta")
with tf.Session() as sess:
    restorer.restore(sess, "models/second")
    for variable in tf.global_variables():
        print(variable.op.name, variable.shape.as_list(), sess.run(variable).sum())
    values = {variable.name: variable.eval() for variable in tf.trainable_variables("dense")}
    print(len(sess.graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)))

tf.reset_default_graph()
kernel = tf.Variable(values["dense/kernel:0"], name="copy")
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    print(tf.train.load_variable(tf.train.Saver().save(sess, "./copy"), "copy"))
