import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
with tf.device("/cpu:1"):
    table = tf.get_variable("table", initializer=np.float32(np.sin(np.arange(10)).reshape(5, 2)))
with slim.arg_scope([slim.model_variable], device="/cpu:2"):
    rows = tf.nn.embedding_lookup(table, [1, 3, 1])
    out = slim.fully_connected(rows, 1, None, weights_initializer=tf.ones_initializer())
    out = slim.bias_add(out)
loss = tf.reduce_mean(tf.square(out - 1))
descend = tf.train.RMSPropOptimizer(0.1, momentum=0.5, centered=True).minimize(loss)
average = tf.train.ExponentialMovingAverage(0.5).apply([table])
with tf.Session(config=tf.ConfigProto(device_count={"CPU": 3})) as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(descend)
        sess.run(average)
    for variable in sorted(tf.global_variables(), key=lambda variable: variable.name):
        print(variable.name, variable.device[-5:], f"{sess.run(variable).sum():.5f}")
