import glob

import tensorflow as tf

summary = tf.contrib.summary
x = tf.placeholder(tf.float32, [])
w = tf.Variable(2.0)
step = tf.train.get_or_create_global_step()
writer = summary.create_file_writer("logs", flush_millis=10000)
with writer.as_default(), summary.record_summaries_every_n_global_steps(2):
    with tf.name_scope("model"):
        loss = tf.square(w * x)
        summary.scalar("loss", loss)
        summary.scalar("loss", 2 * loss, family="twice")
    with summary.always_record_summaries():
        summary.histogram("w", w, step=step + 100)
summary.scalar("lost", loss)
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, step)
write_all = summary.all_summary_ops()
flush = writer.flush()

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(summary.summary_writer_initializer_op())
    for _ in range(3):
        sess.run(write_all, {x: 1})
        sess.run(train, {x: 1})
    sess.run(flush)

events = tf.train.summary_iterator(glob.glob("logs/*")[0])
rows = [(e.step, v.tag, v.simple_value, v.histo.max) for e in events for v in e.summary.value]
for row in sorted(rows):
    print(*row)
