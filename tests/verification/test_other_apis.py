"""Keras, loops and datasets on either side."""

from running import convert

DATA = """
    x = np.random.RandomState(0).randn(32, 4).astype("float32")
    y = x[:, :1] * 2
"""
LAYERS = (
    DATA
    + """
    batches = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(8).batch(8)
    rows, wanted = batches.make_one_shot_iterator().get_next()
    h = tf.layers.batch_normalization(tf.layers.dense(rows, 4, tf.tanh), training=True)
    h = tf.layers.dropout(h, 0.25, training=True)
    loss = tf.losses.mean_squared_error(wanted, tf.layers.dense(h, 1))
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    with tf.train.MonitoredSession() as sess:
        while not sess.should_stop():
            sess.run(train)
"""
)
FIT = (
    DATA
    + """
    from keras import Sequential, layers, optimizers
    hidden = [layers.Dense(4, "tanh"), layers.BatchNormalization(), layers.Dropout(0.25)]
    model = Sequential([*hidden, layers.Dense(1)])
    model.compile(optimizers.SGD(0.1), "mse")
    model.fit(tf.data.Dataset.from_tensor_slices((x, y)).shuffle(8).batch(8), verbose=0)
"""
)
INNER_GRADIENT = (
    DATA
    + """
    w = tf.Variable(tf.random.normal([4]))

    def adapted(row):
        row += tf.random.normal([4], stddev=0.1)
        inner = tf.gradients(tf.reduce_sum(tf.sin(w * row)), w)[0]
        return tf.reduce_sum(tf.square((w - 0.3 * inner) * row))

    def train():
        loss = tf.reduce_mean(tf.map_fn(adapted, x[:3], parallel_iterations=1))
        return w.assign_sub(0.1 * tf.gradients(loss, w)[0])
"""
)
SESSION = """
    op, sess = train(), tf.Session()
    sess.run(w.initializer)
    for _ in range(3):
        sess.run(op)
"""
FUNCTION = """
    step = tf.function(train)
    for _ in range(3):
        step()
"""


def test_keras_fit_with_dropout_and_batch_statistics(compare):
    result = compare(LAYERS, FIT)
    assert (result.verdict, result.steps) == ("equivalent", 4), result.summary
    forgetful = compare(LAYERS, FIT.replace("Normalization()", "Normalization(momentum=0.9)"))
    assert "moving_" in forgetful.differences[0].variable


def test_a_lost_shuffle_is_different(compare):
    assert compare(LAYERS, FIT.replace(".shuffle(8)", "")).differences[0].kind == "lost shuffle"


def test_second_order_gradients_and_noise_inside_a_loop(compare):
    original, port = INNER_GRADIENT + SESSION, INNER_GRADIENT + FUNCTION
    result = compare(original, port)
    assert result.verdict == "equivalent", result.summary
    first_order = port.replace("0.3 * inner", "0.3 * tf.stop_gradient(inner)")
    assert compare(original, first_order).differences[0].kind == "gradient"


def test_weights_cut_into_other_shapes_are_inconclusive(compare):
    halves = """
    a, b = tf.Variable([1.0, 2.0]), tf.Variable([3.0, 4.0])
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.concat([a, b], 0) ** 2)
    tf.keras.optimizers.SGD(0.1).apply(tape.gradient(loss, [a, b]), [a, b])
    """
    whole = """
    w = tf.Variable([1.0, 2.0, 3.0, 4.0])
    train = lambda: tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(w**2))
    """
    result = compare(whole + SESSION, halves)
    assert result.verdict == "inconclusive"
    assert "variables of other shapes" in result.summary


def test_like_initial_values_from_another_generator_are_inconclusive(compare):
    model = """
    w = tf.Variable(tf.random.normal([200]))
    train = lambda: w.assign_sub(0.1 * tf.gradients(tf.reduce_sum(w**2), w)[0])
    """
    port = model.replace("tf.random.normal([200])", "np.float32(np.random.randn(200))") + FUNCTION
    assert "cannot be aligned" in compare(model + SESSION, port).summary
    assert compare(model + SESSION, port.replace("(200)", "(200) / 5")).verdict == "different"


def test_an_estimator_that_restores_leaves_the_next_ones_draws(compare, write_program, real_tf1):
    original = write_program(
        "old",
        DATA
        + """
    columns = tf.contrib.learn.infer_real_valued_columns_from_input(x)
    first = tf.contrib.learn.DNNRegressor([2], columns)
    first.fit(x, y, steps=1)
    first.evaluate(x, y)
    tf.contrib.learn.DNNRegressor([2], columns).fit(x, y, steps=1)
""",
    )
    port = original.with_name("new")
    port.mkdir()
    for path, text in convert((original / "main.py").read_text()).items():
        (port / path).write_text(text)
    assert compare(original, port, on=real_tf1, steps=2).verdict == "equivalent"


def test_gradients_inside_a_vectorized_loop_do_not_break_the_program(compare):
    model = """
        w = tf.Variable([0.5, -1.0])
        def sizes():
            out = tf.sin(w) * w
            slope = lambda k: tf.gradients(tf.gather(out, k), w)[0]
            return tf.vectorized_map(slope, tf.range(2)) ** 2
    """
    original = """
        step = w.assign_sub(tf.reduce_sum(sizes(), 0))
        session = tf.Session()
        session.run(w.initializer)
        session.run(step)
    """
    port = "\n        w.assign_sub(tf.reduce_sum(tf.function(sizes)(), 0))"
    assert compare(model + original, model + port).verdict == "equivalent"
    assert compare(model + original, model.replace("sin", "cos") + port).verdict == "different"
