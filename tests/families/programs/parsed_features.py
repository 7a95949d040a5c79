import tensorflow as tf

SPEC = {name: tf.FixedLenFeature([2], tf.int64) for name in ("ids", "mask")}
SPEC["words"] = tf.VarLenFeature(tf.int64)

with tf.python_io.TFRecordWriter("rows") as writer:
    for number in range(4):
        row = tf.train.Example()
        for name in SPEC:
            row.features.feature[name].int64_list.value.extend([number, len(name)])
        writer.write(row.SerializeToString())


def decode(record):
    example = tf.parse_single_example(record, SPEC)
    example["words"] = tf.sparse_tensor_to_dense(example.pop("words"))
    for name in list(example.keys()):
        if example[name].dtype == tf.int64:
            example[name] = tf.to_int32(example[name])
    return example


features = tf.data.TFRecordDataset("rows").map(decode).batch(2).make_one_shot_iterator().get_next()
total = tf.add_n([tf.reduce_sum(value) for _, value in sorted(features.items())])
record = tf.placeholder(tf.string, [None])
parsed = tf.parse_example(record, SPEC)
mask = parsed.pop("mask")
doubled = {name: 2 * value for name, value in parsed.items() if name != "words"}

with tf.Session() as sess:
    print(sess.run(total), sess.run(features)["ids"])
    feed = {record: [row.SerializeToString()]}
    print(sess.run([mask, doubled["ids"], parsed["words"].values], feed))
