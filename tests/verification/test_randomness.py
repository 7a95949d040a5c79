"""Draws are aligned between the sides, yet differ from one to the next."""

TWO_LAYERS = """
    a = tf.Variable(tf.random_normal([4, 4]))
    b = tf.Variable(tf.random_normal([4, 4]))
    x = tf.random_normal([4, 4]) + 0.5 * tf.random_normal([4, 4])
    train = tf.train.GradientDescentOptimizer(0.01).minimize(tf.reduce_mean(tf.tanh(x @ a) @ b))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for _ in range(3):
            sess.run(train)
"""
PORT = """
    a = tf.Variable(tf.random.normal([4, 4]))
    b = tf.Variable(tf.random.normal([4, 4]))

    @tf.function
    def train():
        x = tf.random.normal([4, 4]) + 0.5 * tf.random.normal([4, 4])
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.tanh(x @ a) @ b)
        for slope, variable in zip(tape.gradient(loss, [a, b]), [a, b]):
            variable.assign_sub(0.01 * slope)

    for _ in range(3):
        train()
"""
NOISE = "tf.random.normal([4, 4]) + 0.5 * tf.random.normal([4, 4])"


def test_nameless_variables_of_one_shape_may_be_made_in_another_order(compare):
    port = (
        PORT.replace("a = tf.V", "B = tf.V").replace("b = tf.V", "a = tf.V").replace("B =", "b =")
    )
    result = compare(TWO_LAYERS, port)
    assert result.verdict == "equivalent", result.summary
    lines = [[site.code[0] for site in match.sites] for match in result.variables]
    assert lines == [["a", "a"], ["b", "b"]]
    assert not result.warnings


def test_noise_may_be_drawn_in_another_order(compare):
    swapped = "0.5 * tf.random.normal([4, 4]) + tf.random.normal([4, 4])"
    result = compare(TWO_LAYERS, PORT.replace(NOISE, swapped))
    assert result.verdict == "equivalent", result.summary
    assert "another order" in result.warnings[0]


def test_initialising_twice_in_a_row_need_not_be_ported(compare):
    line = "        sess.run(tf.global_variables_initializer())\n"
    assert compare(TWO_LAYERS.replace(line, 2 * line), PORT).verdict == "equivalent"


def test_random_weights_are_compared_even_if_nothing_trains(compare):
    weights = "w = tf.Variable(tf.random.normal([3]))\n"
    result = compare(weights + "tf.Session().run(w.initializer)", weights.replace("3", "4"))
    assert result.differences[0].kind == "no counterpart"


def test_a_draw_that_nothing_uses_may_be_made_on_one_side_only(compare):
    original = "sess, x = tf.Session(), tf.random_normal([4])\n[sess.run(x) for _ in range(3)]"
    port = """
        @tf.function(autograph=False)
        def step():
            turn = lambda unused, x: (tf.random.normal([4]), tf.random.normal([4]))
            start = (tf.zeros(4), tf.zeros(4))
            return tf.while_loop(lambda *_: True, turn, start, maximum_iterations=1)[1]

        step(), step(), step()
    """
    result = compare(original, port)
    assert (result.verdict, result.warnings) == ("equivalent", ()), result.summary


def test_one_draw_in_place_of_two_is_different(compare):
    result = compare(TWO_LAYERS, PORT.replace(NOISE, "1.5 * tf.random.normal([4, 4])"))
    assert result.verdict == "different", result.summary


def test_one_keras_initializer_for_two_variables_is_different(compare):
    port = PORT.replace("tf.Variable(tf.random.normal(", "tf.Variable(start(")
    result = compare(TWO_LAYERS, "\n    start = tf.keras.initializers.RandomNormal(0, 1)" + port)
    assert result.verdict == "different"
    assert "repeats an earlier one" in result.summary


def test_a_constant_seed_freezes_the_noise(compare):
    frozen = "tf.keras.random.normal([4, 4], seed=1) + 0.5 * tf.random.normal([4, 4])"
    result = compare(TWO_LAYERS, PORT.replace(NOISE, frozen))
    assert (result.verdict, result.differences[0].step) == ("different", 2)


def test_draws_that_affect_nothing_do_not_shift_the_others(compare):
    original = """
        w, keep = tf.Variable(tf.ones([6])), tf.placeholder(tf.float32)
        loss = tf.reduce_sum(tf.nn.dropout(w, keep) ** 2)
        train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(3):
                sess.run(loss, {keep: 1.0})
                sess.run(train, {keep: 0.5})
    """
    port = """
        w = tf.Variable(tf.ones([6]))

        @tf.function
        def train():
            unused = tf.random.uniform([6])
            w.assign_sub(0.01 * tf.gradients(tf.reduce_sum(tf.nn.dropout(w, 0.5) ** 2), w)[0])

        for _ in range(3):
            train()
    """
    assert compare(original, port).verdict == "equivalent"


def test_every_kind_of_draw_is_aligned_seeded_or_not(compare, real_tf1):
    shared = """
        import random
        np.random.seed()
        host = [np.random.rand(), np.random.RandomState().rand(), random.Random().random()]
        w = tf.Variable(np.float32(host + [random.random(), np.random.default_rng().random()]))

        def update():
            picks = tf.random.log_uniform_candidate_sampler([[1]], 1, 5, True, 50)[0]
            parts = [
                tf.random.shuffle(tf.range(5)),
                tf.random.uniform([5], 0, 100, tf.int32),
                tf.random.categorical([[0.0, 1.0, 0.5]], 5)[0],
                tf.random.truncated_normal([5]),
                picks,
            ]
            return w.assign_add(tf.add_n([tf.cast(part, tf.float32) for part in parts]))
    """
    original = """
        op, sess = update(), tf.Session()
        sess.run(w.initializer)
        assert len({tuple(np.diff(sess.run(op))) for _ in range(3)}) == 3
    """
    result = compare(shared + original, shared + "\n        [update() for _ in 'abc']", on=real_tf1)
    assert (result.verdict, result.steps) == ("equivalent", 3), result.summary


def test_a_seed_from_the_system_makes_the_original_disagree_with_itself(compare):
    start = "tf.Variable(np.float32(list(__import__('os').urandom(16))).reshape(4, 4) / 255)"
    original = TWO_LAYERS.replace("tf.Variable(tf.random_normal([4, 4]))", start)
    result = compare(original, PORT)
    assert result.verdict == "inconclusive"
    assert "disagrees with itself before training" in result.summary


def test_a_port_may_draw_its_initial_values_a_second_time(compare):
    again = "    for v in a, b:\n        v.assign(tf.random.normal([4, 4]))\n\n    @tf.function"
    port = PORT.replace("    @tf.function", again)
    result = compare(TWO_LAYERS, port)
    assert (result.verdict, result.warnings) == ("equivalent", ()), result.summary
    wider = compare(TWO_LAYERS, port.replace("assign(tf.random", "assign(2 * tf.random"))
    assert wider.verdict == "different"


def test_the_turns_of_a_loop_draw_in_order(compare, real_tf1):
    """Left to itself, TF1 starts later turns while the first waits for its shape."""
    loop = """
        w = tf.Variable(tf.zeros([2]))

        def turn(i, total):
            work = tf.cond(i < 1, lambda: tf.ones([300, 300]), lambda: tf.ones([2, 2]))
            size = tf.cast(tf.minimum((work @ work @ work)[0, 0], 2.0), tf.int32)
            return i + 1, 2 * total + tf.reshape(tf.random.uniform([size]), [2])

        update = lambda: w.assign_add(tf.while_loop(lambda i, _: i < 6, turn, [0, tf.zeros(2)])[1])
    """
    original = """
        op, sess = update(), tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=4,
                                                              use_per_session_threads=True))
        sess.run(w.initializer)
        [sess.run(op) for _ in range(3)]
    """
    result = compare(loop + original, loop + "\n        [update() for _ in range(3)]", on=real_tf1)
    assert result.verdict == "equivalent", result.summary


def test_a_library_that_draws_as_it_loads_does_not_shift_the_programs_draws(compare):
    draw = "\n        print('%.6f' % random.random())"
    original = """
        import random, sys
        sys.modules.pop("rich.style", None)
        import rich.style
        w = tf.Variable(1.0)
        sess = tf.Session(); sess.run(w.initializer); sess.run(w.assign(w * 2))"""
    port = """
        import random
        w = tf.Variable(1.0)
        w.assign(w * 2)"""
    result = compare(original + draw, port + draw)
    assert result.verdict == "equivalent", result.summary


def test_a_port_may_start_old_variables_afresh_along_with_new_ones(compare):
    original = """
        for model in range(2):
            w = tf.Variable(tf.random_normal([3]))
            train, sess = tf.train.GradientDescentOptimizer(0.1).minimize(w * w), tf.Session()
            sess.run(tf.global_variables_initializer())
            sess.run(train)
    """
    port = """
        made = []
        for model in range(2):
            made.append(w := tf.Variable(tf.random.normal([3])))
            for variable in made:
                variable.assign(tf.random.normal([3]))
            with tf.GradientTape() as tape:
                loss = w * w
            w.assign_sub(0.1 * tape.gradient(loss, w))
    """
    result = compare(original, port)
    assert result.verdict == "equivalent", result.summary
    assert "which of them goes where" not in "".join(result.warnings)
    assert compare(original, port.replace("assign(tf", "assign(2 * tf")).verdict == "different"
