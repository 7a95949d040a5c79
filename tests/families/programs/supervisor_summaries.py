import tensorflow as tf

x = tf.placeholder(tf.float32, [])
w = tf.Variable(2.0)
loss = w * x
tf.summary.scalar("loss", loss)
supervisor = tf.train.Supervisor(logdir=None, save_summaries_secs=0, saver=None)
with supervisor.managed_session() as sess:
    for step in range(3):
        fetches = {"loss": loss}
        if step % 2:
            fetches["summary"] = supervisor.summary_op
        results = sess.run(fetches, {x: step})
        print(results["loss"])
        if step % 2:
            print(tf.Summary.FromString(results["summary"]).value[0].simple_value)
