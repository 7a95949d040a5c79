import numpy as np
import tensorflow as tf
from tensorflow.contrib import slim
from tensorflow.contrib.slim.nets import resnet_utils, resnet_v2
from tensorflow.contrib.slim.python.slim.nets import resnet_v1
from tensorflow.python.ops import control_flow_ops


def waves(shape, dtype=None, partition_info=None):
    return np.sin(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape) / 4


x = tf.placeholder(tf.float32, [None, 17, 17, 1])
training = tf.placeholder(tf.bool, [])
defaults = resnet_v1.resnet_arg_scope(weight_decay=0.01, batch_norm_decay=0.5)
with slim.arg_scope(defaults), slim.arg_scope([slim.conv2d], weights_initializer=waves):
    blocks = [resnet_v1.resnet_v1_block(name, 1, 1, 2) for name in ("a", "b")]
    first, ends = resnet_v1.resnet_v1(x, blocks, is_training=False, output_stride=4)
    inner = resnet_utils.conv2d_same(ends["resnet_v1/b"], 4, 2, stride=2, scope="own")
    blocks = [resnet_v2.resnet_v2_block("c", base_depth=1, num_units=1, stride=2)]
    logits, more = resnet_v2.resnet_v2(inner, blocks, 2, training, include_root_block=False)
loss = tf.reduce_mean(more["predictions"][..., 0]) + tf.losses.get_regularization_loss()
step = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS)
train = control_flow_ops.with_dependencies([step, *updates], loss)

print(*ends, *more, *(v.name for v in tf.global_variables()), sep="\n")
images = waves([3, 17, 17, 1]) * 9
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        print(sess.run(train, {x: images, training: True}))
    print(*(part.ravel() for part in sess.run([first, logits], {x: images, training: False})))
