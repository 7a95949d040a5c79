import numpy as np
import tensorflow as tf

tfe = tf.contrib.eager

tf.enable_eager_execution()

rows = np.sin(np.arange(24, dtype="float32")).reshape(8, 3)
labels = np.arange(8) % 2
dataset = tf.data.Dataset.from_tensor_slices((rows, labels)).batch(4)
w = tfe.Variable(tf.ones([3, 2]), name="w")
b = tfe.Variable([0.5, 0.0])
step = tf.train.get_or_create_global_step()


@tfe.defun
def logits_of(x):
    return tf.nn.dropout(tf.matmul(x, w) + b, 1.0)


def loss_of(x, y):
    return tf.losses.sparse_softmax_cross_entropy(y, logits_of(x))


optimizer = tf.train.AdamOptimizer(tf.train.exponential_decay(0.1, step, 1, 0.5))
slopes = tfe.implicit_value_and_gradients(loss_of)
mean, accuracy = tfe.metrics.Mean("loss"), tfe.metrics.Accuracy()
for x, y in tfe.Iterator(dataset):
    loss, pairs = slopes(x, y)
    optimizer.apply_gradients(pairs, global_step=step)
    mean(loss)
    accuracy(y, tf.argmax(logits_of(x), 1))
print(float(mean.result()), float(accuracy.result()), step.numpy(), w.numpy())

x, y = tfe.Iterator(dataset).next()
plain = tf.train.MomentumOptimizer(0.1, 0.9)
plain.minimize(lambda: loss_of(x, y), global_step=step)
plain.apply_gradients(plain.compute_gradients(lambda: loss_of(x, y), var_list=[b]))
with tf.GradientTape() as tape:
    loss = loss_of(x, y)
plain.apply_gradients([(tape.gradient(loss, w), w)])
print(step.numpy(), w.numpy(), b.numpy())


def product(first, second):
    return first * first * second


print([float(g) for g in tfe.gradients_function(product)(3.0, 2.0)])
second = tfe.gradients_function(lambda x: tfe.gradients_function(product, ["first"])(x, 2.0)[0])
print(float(second(3.0)[0]), float(tfe.value_and_gradients_function(product, [1])(3.0, 2.0)[0]))
