import tensorflow as tf


def linear(x, scope, regularizer=None):
    return tf.layers.dense(
        x, 1, kernel_initializer=tf.ones_initializer(), activity_regularizer=regularizer, name=scope
    )


def minimize(loss, scope, step=None):
    optimizer = tf.train.AdamOptimizer(0.1)
    if scope:
        with tf.variable_scope(scope):
            return optimizer.minimize(loss, step)
    return optimizer.minimize(loss, step)


def train():
    tf.reset_default_graph()
    step = tf.train.get_or_create_global_step()
    y = linear(linear(tf.ones([1, 2]), "a"), "b", tf.contrib.layers.l2_regularizer(0.5))
    loss = tf.reduce_sum(y) + tf.losses.get_regularization_loss()
    updates = [minimize(loss, "first", step), minimize(loss, "second"), minimize(loss, None)]
    jump = tf.assign(step, 100)
    writer = tf.summary.FileWriter("events")
    sv = tf.train.Supervisor(
        logdir="logs", save_model_secs=0, summary_writer=writer, init_fn=lambda sess: sess.run(jump)
    )
    with sv.managed_session() as sess:
        sess.graph._finalized = False
        for update in updates:
            sess.run(update)
            print(sess.run([step, loss])[0], sess.run(loss), sv.summary_writer is writer)
        path = sv.saver.save(sess, sv.save_path)
    print(*(name for name, _ in tf.train.list_variables(path) if "a/bias" in name))


train()
train()
