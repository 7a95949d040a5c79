import threading

import numpy as np
import tensorflow as tf

clip = tf.placeholder(tf.float32, [None])
label = tf.placeholder(tf.int32, [])
clips = tf.PaddingFIFOQueue(4, ["float32", tf.int32], [[None], []], names=["clip", "label"])
add = clips.enqueue({"clip": clip, "label": label})
finish = clips.close()


def fill(sess, count):
    for number in range(count):
        sess.run(add, {clip: np.arange(1 + number % 3) + number, label: number})
    sess.run(finish)


batch = clips.dequeue_up_to(3)
gain = tf.Variable(0.2)
step = tf.train.get_or_create_global_step()
loss = tf.reduce_mean(tf.square(gain * batch["clip"] - 1))
train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, step)

mixed = tf.RandomShuffleQueue(10, 0, tf.int32, shapes=[()])
load = mixed.enqueue_many([tf.range(5)])
total = tf.reduce_sum(mixed.dequeue_many(5))
size = mixed.size()

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    thread = threading.Thread(target=fill, args=(sess,), kwargs={"count": 8})
    thread.start()
    try:
        while True:
            print(sess.run([loss, batch["label"], train])[:2])
    except tf.errors.OutOfRangeError:
        print("steps", sess.run(step))
    thread.join()
    load.run()
    print(sess.run(size), sess.run(total), size.eval())
