import numpy as np
import tensorflow as tf
from tensorflow.contrib import slim

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d494844520000000200000002080000000057dd52f80000000e49444154789c63e0"
    "126190d3000000ec0065e0f85cd30000000049454e44ae426082"
)


def write(path, numbers):
    with tf.python_io.TFRecordWriter(path) as writer:
        for n in numbers:
            example = tf.train.Example()
            feature = example.features.feature
            feature["image/encoded"].bytes_list.value.append(bytes([n] * 4) if n % 2 else PNG)
            if not n % 2:
                feature["image/format"].bytes_list.value.append(b"png")
            if n != 3:
                feature["label"].int64_list.value.append(n)
            for side in ("ymin", "xmin", "ymax", "xmax"):
                feature["box/" + side].float_list.value.extend(np.arange(n) + len(feature))
            writer.write(example.SerializeToString())


def get_split(pattern):
    keys_to_features = {
        "image/encoded": tf.FixedLenFeature((), tf.string, default_value=""),
        "image/format": tf.FixedLenFeature((), tf.string, default_value="raw"),
        "label": tf.FixedLenFeature([1], tf.int64, default_value=tf.zeros([1], dtype=tf.int64)),
    }
    for side in ("ymin", "xmin", "ymax", "xmax"):
        keys_to_features["box/" + side] = tf.VarLenFeature(tf.float32)
    items_to_handlers = {
        "image": slim.tfexample_decoder.Image(shape=[2, 2, 1], channels=1),
        "label": slim.tfexample_decoder.Tensor("label", shape=[]),
        "tops": slim.tfexample_decoder.Tensor("box/ymin"),
        "boxes": slim.tfexample_decoder.BoundingBox(prefix="box/"),
    }
    return slim.dataset.Dataset(
        data_sources=pattern,
        reader=tf.TFRecordReader,
        decoder=slim.tfexample_decoder.TFExampleDecoder(keys_to_features, items_to_handlers),
        num_samples=5,
        items_to_descriptions={},
        num_classes=6,
    )


def load_batch(dataset):
    provider = slim.dataset_data_provider.DatasetDataProvider(dataset, shuffle=False, num_epochs=1)
    [image, label] = provider.get(["image", "label"])
    image = tf.to_float(image) / 2
    images, labels = tf.train.batch([image, label], 2, allow_smaller_final_batch=True)
    return images, labels


write("a.rows", [1, 2, 3])
write("b.rows", [4, 5])
dataset = get_split(["a.rows", "b.*"])
images, labels = load_batch(dataset)
hot = tf.one_hot(labels, dataset.num_classes)
single = slim.dataset_data_provider.DatasetDataProvider(get_split("a.rows"), shuffle=False)
tops, boxes, key = single.get(["tops", "boxes", "record_key"])
mixed = slim.dataset_data_provider.DatasetDataProvider(
    get_split("*.rows"), num_readers=2, num_epochs=2, common_queue_capacity=4, common_queue_min=2
)
(any_label,) = mixed.get(["label"])
with tf.Session() as sess:
    sess.run(tf.local_variables_initializer())
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coord)
    for _ in range(3):
        print(*(part.ravel() for part in sess.run([images, hot])))
        print(*sess.run([tops, boxes, key]))
    print(*sorted(sess.run(any_label) for _ in range(10)))
    coord.request_stop()
    coord.join(threads)
