import tensorflow as tf

slim = tf.contrib.slim
row = tf.data.Dataset.range(7).make_one_shot_iterator().get_next()
queue = tf.FIFOQueue(2, [tf.float32], shapes=[[]])
tf.train.queue_runner.add_queue_runner(
    tf.train.queue_runner.QueueRunner(queue, [queue.enqueue([tf.to_float(row)])] * 1)
)
pair = queue.dequeue_many(2)
ahead = slim.prefetch_queue.prefetch_queue([pair, pair + 1], capacity=2)
x, y = ahead.dequeue()
w = tf.Variable(0.0)
loss = tf.reduce_mean(tf.square(w * x - y))
train = tf.train.GradientDescentOptimizer(0.02).minimize(loss, tf.train.create_global_step())

with tf.train.MonitoredTrainingSession() as sess:
    while not sess.should_stop():
        print(sess.run([loss, train])[0])
