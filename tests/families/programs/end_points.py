import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
start = tf.constant_initializer(np.sin(np.arange(4)).reshape(1, 1, 2, 2))


@slim.add_arg_scope
def unit(inputs, outputs_collections=None, scope=None):
    with tf.variable_scope(scope, "unit", [inputs]) as sc:
        depth = slim.utils.last_dimension(inputs.get_shape(), min_rank=4)
        output = inputs + slim.conv2d(inputs, depth, 1, scope="conv")
        return slim.utils.collect_named_outputs(outputs_collections, sc.original_name_scope, output)


def network(images):
    with tf.variable_scope("net") as sc:
        ends = sc.name + "_end_points"
        layers = [slim.conv2d, slim.max_pool2d, slim.flatten, slim.dropout, unit]
        with slim.arg_scope(layers, outputs_collections=ends):
            net = unit(slim.max_pool2d(unit(images), 2))
            net = slim.flatten(slim.dropout(net, is_training=False))
            end_points = slim.utils.convert_collection_to_dict(ends, clear_collection=True)
            end_points["last"] = net
            return net, end_points


images = tf.placeholder(tf.float32, [None, 4, 4, 2])
norm = {"updates_collections": None, "variables_collections": [tf.GraphKeys.TRAINABLE_VARIABLES]}
with slim.arg_scope(
    [slim.conv2d],
    weights_initializer=start,
    normalizer_fn=slim.batch_norm,
    normalizer_params=norm,
    variables_collections={"weights": ["kernels"]},
):
    _, end_points = network(images)
print(list(end_points), [v.name for v in tf.trainable_variables() + tf.get_collection("kernels")])
loss = tf.reduce_mean(end_points["net/unit"] ** 2) + tf.reduce_mean(end_points["last"])
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    feed = {images: np.cos(np.arange(64)).reshape(2, 4, 4, 2)}
    for _ in range(3):
        print(sess.run([loss, train], feed)[0])
    print(sess.run(end_points["net/MaxPool2D"], feed).sum())
