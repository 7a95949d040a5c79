"""Programs that read through queues, start from checkpoints, or log and open files on the way."""

QUEUE = """
    rows = tf.train.input_producer(np.float32([[1, 2], [3, 4], [5, 6]]), shuffle=False).dequeue()
    noisy = rows * tf.random_uniform([2]) + tf.random_uniform([2])
    batch = tf.train.shuffle_batch([noisy], 2, capacity=8, min_after_dequeue=2, num_threads=3)
    w = tf.Variable(tf.random_uniform([2]))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(tf.reduce_sum((batch * w) ** 2))
    with tf.train.MonitoredSession() as sess:
        for _ in range(4):
            sess.run(train)
"""
DATASET = """
    rows = tf.data.Dataset.from_tensor_slices(np.float32([[1, 2], [3, 4], [5, 6]])).repeat()
    noisy = rows.map(lambda row: row * tf.random.uniform([2]) + tf.random.uniform([2]))
    w = tf.Variable(tf.random.uniform([2]))
    for batch in noisy.shuffle(2).batch(2).take(4):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum((batch * w) ** 2)
        w.assign_sub(0.01 * tape.gradient(loss, w))
"""
TRAIN = """
    train = tf.train.GradientDescentOptimizer(1e-4).minimize(tf.reduce_sum(body * head))
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    for _ in range(12):
        sess.run(train)
"""
TRAIN_PORT = """
    for _ in range(12):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(body * head)
        for slope, variable in zip(tape.gradient(loss, [body, head]), [body, head]):
            variable.assign_sub(1e-4 * slope)
"""


def test_a_queue_that_threads_fill_with_noise_may_become_a_dataset(compare):
    result = compare(QUEUE, DATASET)
    assert (result.verdict, result.steps) == ("equivalent", 4), result.summary
    assert compare(QUEUE, DATASET.replace(".shuffle(2)", "")).differences[0].kind == "lost shuffle"
    assert compare(QUEUE, DATASET.replace("+ tf.", "+ 2 * tf.")).verdict == "different"


def test_a_port_may_draw_values_for_a_variable_that_it_then_loads(compare):
    head = "\n    head = tf.Variable(tf.random.normal([3]))"
    original = "\n    body = tf.Variable([1.0, 2.0, 3.0])" + head + TRAIN
    load = "\n    body.assign([1.0, 2.0, 3.0])"
    port = "\n    body = tf.Variable(tf.random.normal([3]))" + head + load + TRAIN_PORT
    result = compare(original, port)
    assert result.verdict == "equivalent", result.summary
    assert compare(original, port.replace(load, "")).verdict == "different"


def test_a_trained_checkpoint_may_be_loaded_over_the_one_that_training_began_with(compare):
    start = "\n    body, head = tf.Variable([1.0, 2.0]), tf.Variable([3.0, 4.0])"
    original = start + TRAIN + "    sess.run(tf.Variable(sess.run(body), name='again').initializer)"
    port = start + TRAIN_PORT + "    again = tf.Variable([1.0, 2.0], name='again')\n"
    result = compare(
        original, port + "    float(again[0]), tf.function(lambda: again.assign(body))()"
    )
    assert result.verdict == "equivalent", result.summary


def test_what_libraries_log_to_the_programs_file_is_not_compared(compare):
    log = """
    import logging
    logging.basicConfig(filename="log.txt", level=logging.INFO, force=True)
    logging.info("rate %s", 0.25)
    body, head = tf.Variable([1.0, 2.0]), tf.Variable([3.0, 4.0])"""
    library = "\n    exec(compile('logging.warning(\"gone in 2.5\")', '<library>', 'exec'))"
    result = compare(log + library + TRAIN, log + TRAIN_PORT)
    assert result.verdict == "equivalent", result.summary
    unfiled = log.replace('filename="log.txt"', 'filename="log.txt", format="%(name)s"')
    assert compare(log + TRAIN, unfiled + TRAIN_PORT).differences[0].kind == "file"


def test_a_file_that_is_opened_for_writing_and_left_as_it_was_is_not_written(compare, tmp_path):
    start = "\n    body, head = tf.Variable([1.0, 2.0]), tf.Variable([3.0, 4.0])"
    for side in "old", "new":
        (tmp_path / side).mkdir()
        (tmp_path / side / "data.bin").write_bytes(b"rows")
    opens = "    open('data.bin', 'r+b').read()"
    result = compare(start + TRAIN + opens, start + TRAIN_PORT)
    assert result.verdict == "equivalent", result.summary
    writes = compare(start + TRAIN + opens.replace("read()", "write(b'cols')"), start + TRAIN_PORT)
    assert writes.differences[0].kind == "file"
