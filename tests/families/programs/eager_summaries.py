import glob

import tensorflow as tf

tf.enable_eager_execution()
step = tf.train.get_or_create_global_step()
writer = tf.contrib.summary.create_file_writer("logs")
writer.set_as_default()
for number in range(4):
    with tf.contrib.summary.record_summaries_every_n_global_steps(2), tf.name_scope("train"):
        tf.contrib.summary.scalar("half", number / 2)
    step.assign_add(1)
tf.contrib.summary.flush()

for event in tf.train.summary_iterator(glob.glob("logs/*")[0]):
    for value in event.summary.value:
        print(event.step, value.tag, value.simple_value)
