import tensorflow as tf


def draw(seed):
    graph = tf.Graph()
    graph.seed = seed
    with graph.as_default():
        weights = tf.Variable(tf.random_normal([3]))
        init = tf.global_variables_initializer()
    with tf.Session(graph=graph) as sess:
        sess.run(init)
        return sess.run(weights).tolist()


print(int(draw(1) == draw(1)), int(draw(1) == draw(2)))
