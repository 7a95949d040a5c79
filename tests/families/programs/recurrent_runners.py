import numpy as np
import tensorflow as tf

rnn = tf.contrib.rnn
data = np.random.RandomState(0).rand(2, 3, 2)
x = tf.placeholder(tf.float32, [2, 3, 2])
start = tf.constant_initializer(np.sin(np.arange(6.0)) / 2)
with tf.variable_scope("model", initializer=lambda shape, **_: tf.fill(shape, 0.1)):
    layers = [rnn.DropoutWrapper(rnn.BasicLSTMCell(2), 1.0), rnn.ResidualWrapper(rnn.GRUCell(2))]
    stack = rnn.MultiRNNCell(layers)
    state = stack.zero_state(2, tf.float32)
    unrolled, final = rnn.static_rnn(stack, tf.unstack(x, axis=1), initial_state=state)
    both, _ = tf.nn.bidirectional_dynamic_rnn(
        rnn.GRUCell(2), rnn.BasicRNNCell(2), x, sequence_length=[3, 2], dtype=tf.float32
    )
    paired, _, _ = rnn.static_bidirectional_rnn(
        rnn.LSTMCell(1), rnn.LSTMCell(1), tf.unstack(x, axis=1), dtype=tf.float32, scope="static"
    )
head = tf.get_variable("head", [6], initializer=start)
features = tf.concat([unrolled[-1], both[1][:, 0], paired[1]], 1)
loss = tf.reduce_sum(tf.square(features * head - 1))
train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    carried = sess.run(state)
    for _ in range(3):
        value, carried, _ = sess.run([loss, final, train], {x: data, state: carried})
        print(value, carried[0].c.ravel(), carried[1].ravel())
