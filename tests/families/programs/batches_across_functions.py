import tensorflow as tf

for number in range(2):
    with open(f"rows{number}.csv", "w") as file:
        file.write("a,b\n" + "".join(f"{number},{row}\n" for row in range(4)))


class Rows:
    def __init__(self, files):
        with tf.name_scope("reading"):
            names = tf.train.string_input_producer(files, num_epochs=2, shuffle=False)
            self.key, line = tf.TextLineReader(skip_header_lines=1).read(names)
            self.columns = tf.decode_csv(line, [[0.0], [0.0]])


def in_batches(rows, size):
    first, second = rows.columns
    words = tf.string_split([rows.key], ":")
    return tf.train.batch(
        [rows.key, first + 2 * second, words], size, allow_smaller_final_batch=True
    )


size = tf.placeholder(tf.int32, [])
keys, numbers, words = in_batches(Rows(["rows0.csv", "rows1.csv"]), size)
w = tf.Variable(0.5)
loss = tf.reduce_mean(tf.square(w * numbers - 1))
train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)

with tf.Session() as sess:
    sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess=sess, coord=coord)
    try:
        for wanted in range(2, 20):
            print(sess.run([keys, loss, words.dense_shape, train], {size: wanted}))
    except tf.errors.OutOfRangeError:
        print("done", sess.run(w))
    coord.request_stop()
    coord.join(threads)
