import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
X = rng.randn(20, 3).astype(np.float32)
Y = (X.sum(1) > 0).astype(np.int64)


def network(x, is_training, reuse):
    with tf.variable_scope("net", reuse=reuse):
        start = tf.constant_initializer([[0.1, -0.2], [0.3, 0.1], [-0.1, 0.2]])
        hidden = tf.layers.dense(x, 2, kernel_initializer=start, use_bias=False)
        return tf.layers.batch_normalization(hidden, momentum=0.5, training=is_training)


def model_fn(features, labels, mode):
    logits = network(features["x"], mode == tf.estimator.ModeKeys.TRAIN, False)
    classes = tf.argmax(logits, axis=1)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions=logits)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    step = tf.train.get_global_step()
    rate = tf.train.exponential_decay(0.1, step, 2, 0.5)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train_op = tf.train.AdamOptimizer(rate).minimize(loss, global_step=step)
    accuracy = tf.metrics.accuracy(labels=labels, predictions=classes)
    return tf.estimator.EstimatorSpec(
        mode=mode, loss=loss, train_op=train_op, eval_metric_ops={"accuracy": accuracy}
    )


model = tf.estimator.Estimator(model_fn)
data = tf.estimator.inputs.numpy_input_fn({"x": X}, Y, batch_size=8, num_epochs=2, shuffle=False)
for _ in range(2):
    model.train(data, steps=3)
    print(*(f"{name} {value}" for name, value in sorted(model.evaluate(data).items())))
first = tf.estimator.inputs.numpy_input_fn({"x": X[:2]}, shuffle=False)
print(*model.predict(first))
