import tensorflow as tf


def main():
    x, y = tf.train.slice_input_producer([[1.0, 2.0, 3.0], [2.0, 4.0, 7.0]], 2, shuffle=False)
    # Rescale.
    x = x / 3
    x.set_shape([])
    xs, ys = tf.train.batch([x, y], 2)
    w = tf.Variable(0.0)
    loss = tf.reduce_mean(tf.square(w * xs - ys))
    step = tf.train.create_global_step()
    train_op = tf.train.AdamOptimizer(0.1).minimize(loss, step)
    show = tf.train.LoggingTensorHook({"loss": loss}, 2, formatter=lambda v: print(v["loss"]))
    with tf.train.MonitoredTrainingSession(hooks=[show]) as sess:
        while not sess.should_stop():
            _, seen = sess.run([train_op, ys])
            print(seen)
    print("done")


main()
