import tensorflow as tf

x = tf.placeholder(tf.float32, [])
total = tf.Variable(0.0)
added = tf.assign_add(total, x)
double = tf.assign(total, total * 2).op
with tf.control_dependencies([added.op]):
    after = tf.identity(x)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(added.op, {x: 1})
    print(sess.run([added.op, after], {x: 2}))
    print(sess.run({"nothing": double}), sess.run(total))
    double.run()
    print(sess.run(total))
