import tensorflow as tf

with open("models/frozen.pb", "rb") as file:
    graph_def = tf.GraphDef.FromString(file.read())
x = tf.placeholder(tf.float32, [None, 2])
[first] = tf.import_graph_def(graph_def, {"x": x * 0.5}, ["sign/Merge:0"], name="net")
second = tf.import_graph_def(graph_def, {"x:0": tf.reshape(x, [2, 2])}, ["dense/BiasAdd:0"])[0]
print(second.shape.as_list())
features = tf.reshape(first, [-1, 3]) + second
guess = tf.layers.dense(features, 1, kernel_initializer=tf.ones_initializer())
loss = tf.reduce_mean(tf.square(guess - 1))
train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(3):
        print(sess.run([loss, train], {x: [[1, step], [2, -4]]})[0])
