import numpy as np
import tensorflow as tf

data = np.random.RandomState(0).rand(4, 3)


def tower_loss(rows):
    w = tf.get_variable("w", initializer=[0.5, -1.0, 2.0])
    scaled = tf.map_fn(lambda row: row * w, rows)
    running = tf.scan(lambda total, row: 0.5 * total + row, scaled)
    return tf.reduce_sum(tf.square(running))


for rate in (0.01, 0.05):
    tf.reset_default_graph()
    x = tf.placeholder(tf.float32, [4, 3])
    optimizer = tf.train.GradientDescentOptimizer(rate)
    towers = []
    for number in range(2):
        with tf.device(f"/gpu:{number}"), tf.variable_scope("model", reuse=number > 0):
            loss = tower_loss(x[2 * number : 2 * number + 2])
            towers.append(optimizer.compute_gradients(loss))
    mean = (towers[0][0][0] + towers[1][0][0]) / 2
    train = optimizer.apply_gradients([(tf.clip_by_norm(mean, 2.0), towers[0][0][1])])
    config = tf.ConfigProto(allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    with tf.Session(config=config) as sess:
        sess.run(tf.global_variables_initializer())
        for _ in range(3):
            sess.run(train, {x: data})
        print(sess.run(loss, {x: data}))
