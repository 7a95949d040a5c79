import tensorflow as tf

for resumes in (False, True):
    with tf.Graph().as_default():
        w = tf.Variable(3.0)
        train = tf.train.AdamOptimizer(0.1).minimize(w * w)
        saver = tf.train.Saver()
        with tf.Session() as sess:
            if resumes:
                restorer = tf.train.import_meta_graph("./run.meta")
                restorer.restore(sess, tf.train.latest_checkpoint("."))
            else:
                sess.run(tf.global_variables_initializer())
            sess.run(train)
            print(sess.run(w))
            saver.save(sess, "./run")
