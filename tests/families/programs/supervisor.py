import tensorflow as tf


def train():
    graph = tf.Graph()
    with graph.as_default():
        step = tf.Variable(0, name="global_step", trainable=False)
        w = tf.Variable(4.0, name="w")
        train_op = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.square(w), step)
    sv = tf.train.Supervisor(graph=graph, logdir="logs", save_model_secs=0)
    with sv.managed_session() as sess:
        for _ in range(3):
            if sv.should_stop():
                break
            sess.run(train_op)
            print(sess.run(step), sess.run(w))
        sv.saver.save(sess, sv.save_path, global_step=sv.global_step)


train()
train()
