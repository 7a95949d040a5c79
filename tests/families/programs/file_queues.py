import tensorflow as tf

for name, text in (("a.csv", "x,y\n1,2\n3,4\n"), ("b.csv", "x,y\n5,6\n")):
    with open(name, "w") as file:
        file.write(text)
names = ["a.csv", "b.csv"]

lines = tf.train.string_input_producer(names, shuffle=False)
key, line = tf.TextLineReader(skip_header_lines=1).read(lines)
x, y = tf.decode_csv(line, [[0.0], [0.0]])
product = x * y

_, content = tf.WholeFileReader().read(tf.train.string_input_producer(names, shuffle=False))
padded = tf.train.batch([tf.decode_raw(content, tf.uint8)], 2, dynamic_pad=True)

pieces = tf.train.string_input_producer(names[:1], shuffle=False)
piece = tf.FixedLengthRecordReader(4, header_bytes=4).read(pieces)

index = tf.train.range_input_producer(3, shuffle=False).dequeue()

pair = tf.train.slice_input_producer([names, [10, 20]], shuffle=False)
size = tf.strings.length(tf.read_file(pair[0]))
label = pair[1]
batch = tf.train.batch({"size": size, "label": label}, batch_size=3)

with tf.Session() as sess:
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coord)
    for _ in range(4):
        print(*sess.run([key, product, index]), *sess.run(piece))
    print(sess.run(padded), sorted(sess.run(batch).items()))
    coord.request_stop()
    coord.join(threads)
