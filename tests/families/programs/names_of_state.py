import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 2])
is_training = tf.placeholder(tf.bool, [])


def normalize(inputs, scope):
    with tf.variable_scope(scope):
        mean, variance = tf.nn.moments(inputs, [0], name="moments")
        averages = tf.train.ExponentialMovingAverage(0.5)
        update = tf.cond(is_training, lambda: averages.apply([mean, variance]), tf.no_op)
        with tf.control_dependencies([update]):
            return (inputs - mean) * tf.rsqrt(variance + 1.0)


optimizer = tf.train.AdamOptimizer(0.1)
with tf.variable_scope("early"):
    other = tf.train.MomentumOptimizer(0.1, 0.5)
w = tf.get_variable("w", initializer=[1.0, 2.0])
loss = tf.reduce_sum(tf.square(normalize(normalize(x * w, "first") * w, "second") - 1))
with tf.variable_scope("training"):
    train = optimizer.minimize(loss)
nudge = other.minimize(loss)
saver = tf.train.Saver()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    feed = {x: [[1.0, 2.0], [0.0, -1.0]], is_training: True}
    for _ in range(2):
        sess.run([train, loss], feed)
        sess.run([nudge, loss], feed)
    path = saver.save(sess, "./model")
for name, _ in tf.train.list_variables(path):
    print(name, f"{tf.train.load_variable(path, name).sum():.4f}")
