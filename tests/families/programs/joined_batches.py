import tensorflow as tf

files = [f"part{number}" for number in range(3)]
for number, name in enumerate(files):
    with tf.python_io.TFRecordWriter(name) as writer:
        for row in range(4):
            writer.write(str(10 * number + row).encode())


def read_one(names):
    _, record = tf.TFRecordReader().read(names)
    number = tf.string_to_number(record, tf.int32)
    return number, number * 2


names = tf.train.string_input_producer(files, num_epochs=1)
one = read_one(names)
other = read_one(names)
singles, doubles = tf.train.shuffle_batch_join([one, other], 4, capacity=20, min_after_dequeue=2)
indices = tf.train.range_input_producer(5, shuffle=False).dequeue_many(3)

with tf.Session() as sess:
    sess.run(tf.local_variables_initializer())
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(coord=coord)
    seen = []
    try:
        while not coord.should_stop():
            first, second = sess.run([singles, doubles])
            seen += (first + second).tolist()
    except tf.errors.OutOfRangeError:
        print(sorted(seen), sess.run(indices), sess.run(indices))
    coord.request_stop()
    coord.join(threads)
