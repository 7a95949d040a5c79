import glob

import tensorflow as tf


def train(steps):
    with tf.Graph().as_default():
        step = tf.train.get_or_create_global_step()
        x = tf.data.Dataset.range(1, 6).make_one_shot_iterator().get_next()
        w = tf.get_variable("w", initializer=0.0)
        loss = tf.square(w - tf.cast(x, tf.float32))
        tf.summary.scalar("loss", loss)
        train_op = tf.train.AdamOptimizer(0.5).minimize(loss, global_step=step)

        class Progress(tf.train.SessionRunHook):
            def begin(self):
                self.count = 0

            def before_run(self, run_context):
                self.count += 1
                if self.count % 2:
                    return tf.train.SessionRunArgs({"loss": loss, "x": x})

            def after_run(self, run_context, run_values):
                if run_values.results:
                    print(run_values.results["x"], run_values.results["loss"])

            def end(self, session):
                print("end", session.run(w))

        hooks = [Progress(), tf.train.StopAtStepHook(num_steps=steps)]
        with tf.train.MonitoredTrainingSession(
            checkpoint_dir="model", hooks=hooks, save_checkpoint_steps=2, save_summaries_steps=2
        ) as session:
            while not session.should_stop():
                session.run(train_op)


train(3)
train(100)
print(sorted(glob.glob("model/*.index")))
events = [e for path in glob.glob("model/events*") for e in tf.train.summary_iterator(path)]
losses = [(e.step, v.simple_value) for e in events for v in e.summary.value if v.tag == "loss"]
print(sorted(losses))
