import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
x = np.random.RandomState(0).rand(8, 2).astype(np.float32)


def train(logdir, steps, warm):
    with tf.Graph().as_default():
        row = tf.train.slice_input_producer([x], num_epochs=3, shuffle=False)
        rows = tf.train.batch(row, 4)
        start = tf.constant_initializer([[1.0], [2.0]])
        guess = slim.fully_connected(rows, 1, None, weights_initializer=start, scope="line")
        loss = tf.losses.mean_squared_error(rows[:, :1], guess)
        weights = slim.get_model_variables()[0]
        tf.summary.scalar("size", tf.norm(weights))
        halve = tf.assign(weights, weights / 2)
        train_op = slim.learning.create_train_op(
            loss, tf.train.AdamOptimizer(0.1), gradient_multipliers={}
        )

        def halved(sess):
            print("starting", sess.run(halve).ravel())

        return slim.learning.train(
            train_op,
            logdir,
            number_of_steps=steps,
            init_fn=halved if warm else None,
            saver=tf.train.Saver(max_to_keep=2),
            save_interval_secs=0,
        )


print(train("logs", 2, True))
print(train("logs", 4, True))  # It resumes, so `init_fn` is not called.
print(train("logs", 4, False))  # One step is always taken.
print(train("logs", None, False))  # The input ends.
print(*tf.train.get_checkpoint_state("logs").all_model_checkpoint_paths)
print(tf.train.load_variable("logs", "line/weights"))
events = [e for path in tf.gfile.Glob("logs/events*") for e in tf.train.summary_iterator(path)]
print(*{value.tag for event in events for value in event.summary.value} & {"size"})
