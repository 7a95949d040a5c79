import numpy as np
import tensorflow as tf
from tensorflow.contrib.framework.python.ops import audio_ops
from tensorflow.python.ops import nn_ops, standard_ops

slim = tf.contrib.slim
rng = np.random.RandomState(0)
x = tf.placeholder(tf.float32, [2, 4, 4, 2])
training = tf.placeholder(tf.bool, [])
rows = tf.reshape(x, [8, 8])
start = tf.constant_initializer(rng.randn(10, 2))

sound = audio_ops.decode_wav(audio_ops.encode_wav(tf.reshape(tf.sin(x), [64, 1]), 8000))
spectrum = audio_ops.audio_spectrogram(sound.audio, 32, stride=16, magnitude_squared=True)
cepstrum = audio_ops.mfcc(spectrum, sound.sample_rate, 3000, 20, 4, dct_coefficient_count=3)

with tf.variable_scope("rnn", initializer=start):
    stack = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicRNNCell(2)])
    state = stack.zero_state(8, tf.float32)
    for _ in range(2):
        output, state = stack.call(rows, state)

named = tf.cond(training, lambda: {"a": x, "b": -x}, lambda: {"a": x * x, "b": x})
results = [
    tf.contrib.image.rotate(x, 0.4, "BILINEAR"),
    tf.contrib.image.translate(x[0], [1, 0]),
    tf.contrib.image.transform(x, [1, 0.2, 0, 0, 1, 0.5, 0, 0], "BILINEAR", [3, 5]),
    tf.case({training: lambda: x, tf.logical_not(training): lambda: 2 * x}, exclusive=True),
    nn_ops.softmax_cross_entropy_with_logits_v2(labels=tf.sigmoid(rows), logits=rows),
    standard_ops.reduce_sum(x, 1),
    slim.batch_norm(x, 0.5, is_training=training, zero_debias_moving_mean=True, scope="a"),
    slim.batch_norm(
        x[0], 0.9, is_training=training, updates_collections=None, zero_debias_moving_mean=True
    ),
    output,
] + [value for _, value in sorted(named.items())]
slope = tf.gradients([tf.sin(result) for result in results], x)[0]
updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for mode in (True, True, False):
        feed = {x: rng.randn(2, 4, 4, 2) + 1, training: mode}
        values, gradient, features, _ = sess.run([results, slope, cepstrum, updates], feed)
        for value in values + [gradient, features]:
            print(value.shape, np.dot(value.ravel(), np.cos(np.arange(value.size))))
    for variable in tf.global_variables():
        print(variable.name, sess.run(variable).sum())
