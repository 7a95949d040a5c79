"""Trains a classifier, fine-tunes its last layer, evaluates it in batches and saves it."""

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
centres = rng.randn(4, 6)
train_labels, test_labels = rng.randint(0, 4, 96), rng.randint(0, 4, 48)
train_rows = centres[train_labels] + rng.randn(96, 6)
test_rows = centres[test_labels] + rng.randn(48, 6)

x = tf.placeholder(tf.float32, [None, 6])
y = tf.placeholder(tf.int64, [None])
keep = tf.placeholder(tf.float32, [])
rate = tf.placeholder(tf.float32, [])
hidden = tf.Variable(tf.random_normal([6, 12], stddev=0.4), name="hidden")
output = tf.Variable(tf.random_normal([12, 4], stddev=0.4), name="output")
logits = tf.matmul(tf.nn.dropout(tf.tanh(tf.matmul(x, hidden)), keep), output)
loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=logits))
chances = tf.nn.softmax(logits / 2.0)
guess = tf.argmax(logits, 1)
correct = tf.reduce_sum(tf.cast(tf.equal(guess, y), tf.float32))
train_op = tf.train.GradientDescentOptimizer(rate).minimize(loss)
tune_op = tf.train.MomentumOptimizer(0.05, 0.5).minimize(loss, var_list=[output])
saver = tf.train.Saver([hidden, output])

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(24):
        batch = slice(step % 3 * 32, step % 3 * 32 + 32)
        now = 0.2 if step < 14 else 0.1 * 0.9 ** (step - 14)
        sess.run(train_op, {x: train_rows[batch], y: train_labels[batch], keep: 0.8, rate: now})
        if step % 8 == 7:
            held_out = sess.run(loss, {x: test_rows, y: test_labels, keep: 1.0})
            print("step %d validation %.5f" % (step, held_out))
            saver.save(sess, "./model", global_step=step)
    for step in range(4):
        sess.run(tune_op, {x: train_rows[:64], y: train_labels[:64], keep: 0.9})
    total = 0.0
    for start in range(0, 48, 16):
        part = slice(start, start + 16)
        total += sess.run(correct, {x: test_rows[part], y: test_labels[part], keep: 1.0})
    print("accuracy %.4f" % (total / 48))
    np.save("chances.npy", sess.run(chances, {x: test_rows, keep: 1.0}))
    np.savetxt("guesses.csv", sess.run(guess, {x: test_rows, keep: 1.0}) + 1, fmt="%d")
    saver.save(sess, "./final")
