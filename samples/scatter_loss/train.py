"""Learn what to write to a memory. TF1 stops here: `tf.scatter_update` has no gradient."""

import tensorflow as tf

slot = tf.placeholder(tf.int32, [1])
note = tf.Variable([[0.0, 1.0]])
memory = tf.Variable(tf.zeros([3, 2]), trainable=False)

written = tf.scatter_update(memory, slot, note)
loss = tf.reduce_sum(tf.square(written - 2.0))
train_op = tf.train.GradientDescentOptimizer(0.25).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(4):
        _, value = sess.run([train_op, loss], {slot: [step % 3]})
        print(f"step {step}: loss {value:.4f}")
