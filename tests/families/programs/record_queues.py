import tensorflow as tf

with tf.python_io.TFRecordWriter("rows.tfrecords") as writer:
    for number in range(5):
        feature = {"n": tf.train.Feature(int64_list=tf.train.Int64List(value=[number]))}
        example = tf.train.Example(features=tf.train.Features(feature=feature))
        writer.write(example.SerializeToString())


def read_and_decode(queue):
    reader = tf.TFRecordReader()
    key, serialized = reader.read(queue)
    # One number in each record.
    features = tf.parse_single_example(serialized, {"n": tf.FixedLenFeature([], tf.int64)})
    number = tf.cast(features["n"], tf.float32)
    return key, number


def inputs(batch_size, shuffle):
    queue = tf.train.string_input_producer(["rows.tfrecords"], num_epochs=2)
    key, number = read_and_decode(queue)
    number = number / 2
    if shuffle:
        keys, numbers = tf.train.shuffle_batch([key, number], batch_size, 20, 5)
    else:
        keys, numbers = tf.train.batch([key, number], batch_size, allow_smaller_final_batch=True)
    return keys, numbers


keys, numbers = inputs(4, shuffle=False)
everything = tf.sort(inputs(10, shuffle=True)[1])
with tf.Session() as sess:
    sess.run(tf.local_variables_initializer())
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(coord=coord)
    print(sess.run(everything))
    try:
        while True:
            print(*sess.run([keys, numbers]))
    except tf.errors.OutOfRangeError:
        coord.request_stop()
    coord.join(threads)
