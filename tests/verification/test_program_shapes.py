"""Ports that divide the work differently from their originals, rightly and wrongly."""

import pytest

DESCENT = """
    w = tf.Variable([1.0, -2.0, 3.0], name="w")
    loss = tf.reduce_sum(tf.sin(w) * w)
    train = tf.train.AdamOptimizer(0.1).minimize(loss)
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    for step in range(4):
        sess.run(train)
"""
EAGER = """
    w = tf.Variable([1.0, -2.0, 3.0])
    optimizer = tf.keras.optimizers.Adam(0.1, epsilon=1e-8)

    def train():
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.sin(w) * w)
        optimizer.apply_gradients([(tape.gradient(loss, w), w)])

    for step in range(4):
        train()
"""
BREAKS_THE_PROBE = "\n    del tf.nest.flatten"
OWN_ADAM = """
    class Adam:
        slots = None

        def apply_gradients(self, grads_and_vars, global_step=None):
            for slope, w in grads_and_vars:
                if self.slots is None:
                    with tf.init_scope():
                        self.slots = [tf.Variable(x) for x in (w * 0, w * 0, 0.9, 0.999)]
                m, v, one, two = self.slots
                tf.raw_ops.ResourceApplyAdam(
                    var=w.handle, m=m.handle, v=v.handle, beta1_power=one, beta2_power=two,
                    lr=0.1, beta1=0.9, beta2=0.999, epsilon=1e-8, grad=slope)
                one.assign(one * 0.9)
                two.assign(two * 0.999)
""" + EAGER.replace("tf.keras.optimizers.Adam(0.1, epsilon=1e-8)", "Adam()")


def test_an_optimizer_class_of_the_programs_own_is_watched(compare):
    concrete = OWN_ADAM.replace(
        "    for step", "    train = tf.function(train).get_concrete_function()\n    for step"
    )
    assert compare(DESCENT, concrete).verdict == "equivalent"
    result = compare(DESCENT, OWN_ADAM.replace("[(tape.gradient", "[(3 * tape.gradient"))
    assert result.differences[0].kind == "gradient"
    assert "optimizer.apply_gradients" in " ".join(s.code for s in result.differences[0].sites)


def test_two_steps_in_one_function(compare):
    port = EAGER.replace("for step in range(4):\n        train()", "both(), both()").replace(
        "    def train",
        "    both = tf.function(lambda: [train(), train()], jit_compile=True)\n\n    def train",
    )
    result = compare(DESCENT, port)
    assert result.verdict == "equivalent", result.summary


@pytest.mark.parametrize(("count", "kind"), [(3, "missing"), (5, "extra update")])
def test_another_number_of_steps_is_different(compare, count, kind):
    result = compare(DESCENT, EAGER.replace("range(4)", f"range({count})"))
    assert result.differences[0].kind.startswith(kind)


def test_an_extra_step_is_different_even_if_it_is_undone(compare):
    port = (
        EAGER
        + """        if step == 1:
            saved = [(v, v.numpy()) for v in (w, *optimizer.variables)]
            w.assign(w + 1), train()
            [v.assign(value) for v, value in saved]
    """
    )
    first = compare(DESCENT, port).differences[0]
    assert (first.kind, first.step) == ("extra update", 3)


def test_an_eager_assign_after_each_step_is_followed(compare):
    original = DESCENT + "        sess.run(w.assign(tf.clip_by_value(w, -1.5, 1.5)))"
    port = EAGER + "        w.assign(tf.clip_by_value(w, -1.5, 1.5))"
    assert compare(original, port, steps=3).verdict == "equivalent"
    assert compare(original, EAGER, steps=3).verdict == "different"


def test_a_wrong_evaluation_is_different_though_training_agrees(compare):
    original = DESCENT + "        sess.run(tf.reduce_mean(w))"
    result = compare(original, EAGER + "        tf.function(lambda: tf.reduce_sum(w))()")
    assert [(each.kind, each.step) for each in result.differences] == [("result", 1)]


def test_it_runs_on_to_a_late_train_op_and_lists_what_it_never_reached(compare):
    original = DESCENT.replace("range(4)", "range(10**6)").replace(
        "    sess = ",
        "    late = tf.train.GradientDescentOptimizer(0.1).minimize(loss)\n"
        "    never = tf.train.GradientDescentOptimizer(0.2).minimize(loss)\n"
        "    spare = tf.Variable(7.0, name='spare')\n    sess = ",
    )
    original += "        if step == 4:\n            sess.run(late)\n"
    original += "        if step < 0:\n            sess.run(never)\n"
    port = EAGER.replace("range(4)", "range(10**6)")
    assert compare(original, port, steps=2).differences[0].step == 6

    port += """        if step == 4:
            tf.function(lambda: w.assign_sub(0.1 * tf.gradients(tf.sin(w) * w, w)[0]))()
    """
    result = compare(original, port, steps=2)
    assert {(item.kind, item.site.code) for item in result.unexercised} >= {
        ("train op", "never = tf.train.GradientDescentOptimizer(0.2).minimize(loss)"),
        ("variable", "spare = tf.Variable(7.0, name='spare')"),
        ("run site", "sess.run(never)"),
        ("branch", "sess.run(never)"),
    }
    assert result.verdict == "equivalent", result.summary


@pytest.mark.parametrize(
    "order", ["copy.assign(w); w.assign(w * 2)", "w.assign(w * 2); copy.assign(w)"]
)
def test_either_outcome_of_a_race_is_accepted(compare, order):
    variables = "w, copy = tf.Variable([1.0, 2.0]), tf.Variable([0.0, 0.0])\n"
    original = variables + (
        "both, sess = [copy.assign(w + 0), w.assign(w * 2)], tf.Session()\n"
        "sess.run(tf.global_variables_initializer())\n"
        "for _ in range(3): sess.run(both)\n"
    )
    result = compare(original, f"{variables}for _ in range(3): {order}\n")
    assert result.verdict == "equivalent", result.summary


def test_rounding_that_adam_magnifies_is_no_difference(compare):
    """A bias under a mean subtraction has a gradient of pure rounding error."""
    model = """
    x = np.random.RandomState(0).randn(64, 8).astype("float32")
    w, b = tf.Variable(x[:8] / 3), tf.Variable(x[8])

    def cost():
        h = tf.matmul(x, w) + b
        return tf.reduce_mean(tf.exp(h - MEAN))
    """
    original = (
        model.replace("MEAN", "tf.reduce_mean(h, 0)") + DESCENT[DESCENT.index("\n    train") :]
    )
    port = (
        model.replace("MEAN", "tf.reduce_sum(h / 192, 0) * 3") + EAGER[EAGER.index("\n    optim") :]
    )
    port = port.replace("tf.reduce_sum(tf.sin(w) * w)", "cost()").replace(
        "[(tape.gradient(loss, w), w)]", "zip(tape.gradient(loss, [w, b]), [w, b])"
    )
    result = compare(original.replace("(loss)", "(cost())"), port)
    assert result.verdict == "equivalent", result.summary
    assert "rounding noise" in result.warnings[0]
    wrong = compare(original.replace("(loss)", "(cost())"), port.replace("Adam(0.1", "Adam(0.101"))
    assert wrong.differences[0].kind == "update"


def test_a_gradient_element_that_cancels_on_one_side_only_is_no_difference(compare):
    loss = "tf.reduce_sum(tf.sin(w) * w)"
    original = DESCENT.replace(loss, "w[0] * w[1] + 0 * w[2]")
    result = compare(original, EAGER.replace(loss, "w[0] * w[1] + 1e-8 * w[2]"))
    assert result.verdict == "equivalent", result.summary
    assert "rounding noise" in result.warnings[0]


def test_one_wrong_row_of_a_large_sparse_table_shows(compare):
    shared = """
    table = tf.Variable(tf.random.normal([50000, 4]))
    cost = lambda ids: tf.reduce_sum(tf.gather(table, ids) ** 2)
    """
    original = shared + DESCENT[DESCENT.index("\n    train") :].replace(
        "loss", "cost([3, 3, 49999])"
    )
    port = shared + EAGER[EAGER.index("\n    optim") :].replace(
        "tf.reduce_sum(tf.sin(w) * w)", "cost([3, 3, 49999])"
    ).replace(
        "(tape.gradient(loss, w), w)", "(tf.convert_to_tensor(tape.gradient(loss, table)), table)"
    )
    result = compare(original, port)
    assert result.verdict == "equivalent", result.summary
    assert "was sparse and is now dense" in result.warnings[0]
    assert compare(original, port.replace("49999", "49998")).verdict == "different"


def test_the_tolerance_can_be_set(compare):
    port = EAGER.replace("Adam(0.1", "Adam(0.1002")
    assert compare(DESCENT, port).verdict == "different"
    assert compare(DESCENT, port, rtol=0.05).verdict == "equivalent"


def test_a_port_that_keeps_its_session_is_judged_too(compare):
    port = "\n    tf = tf.compat.v1\n    tf.disable_eager_execution()" + DESCENT
    assert compare(DESCENT, port).verdict == "equivalent"


def test_finite_differences_judge_a_repair(compare):
    good = compare("cannot_run()", EAGER, repaired=True)
    assert (good.verdict, good.method) == ("equivalent", "finite-differences")
    assert "finite differences" in good.summary
    cut = EAGER.replace("sin(w) * w", "sin(w) * w.numpy()")
    assert compare("cannot_run()", cut, repaired=True).differences[0].kind == "gradient"


@pytest.mark.parametrize(
    ("original", "port", "verdict", "words"),
    [
        ("open('mnist.gz')", EAGER, "inconclusive", "main.py:3 with FileNotFoundError"),
        ("input()", EAGER, "inconclusive", "EOFError"),
        ("print 'two'", EAGER, "inconclusive", "main.py:3 with SyntaxError"),
        ("import os; os._exit(3)", EAGER, "inconclusive", "status 3"),
        ("pass", "pass", "inconclusive", "Nothing was compared"),
        (DESCENT, EAGER + "    tf.Session()", "different", "fails at main.py:14"),
        (DESCENT, BREAKS_THE_PROBE + EAGER, "inconclusive", "inside tf2migrate's probe"),
        (DESCENT, "import not_installed_here", "inconclusive", "not_installed_here"),
    ],
)
def test_runs_that_go_wrong_are_explained(compare, original, port, verdict, words):
    result = compare(original, port)
    assert result.verdict == verdict
    assert words in result.summary


def test_rounding_across_a_kink_is_no_difference(compare):
    """The port's sum is 30 units in the last place off, which only the harder shake covers."""
    kinked = "tf.reduce_sum(w * w) + 0.01 * tf.nn.relu(w[0] * FACTOR - 1.0000018)"
    loss = "tf.reduce_sum(tf.sin(w) * w)"
    original = DESCENT.replace(loss, kinked.replace("FACTOR", "1.0"))
    result = compare(original, EAGER.replace(loss, kinked.replace("FACTOR", "1.0000036")), steps=1)
    assert result.verdict == "equivalent", result.summary
    steeper = EAGER.replace(loss, "1.001 * tf.reduce_sum(w * w)")
    assert compare(DESCENT.replace(loss, "tf.reduce_sum(w * w)"), steeper).verdict == "different"


def test_values_that_scipy_feeds_count_as_updates(compare, real_tf1):
    pytest.importorskip("scipy")
    original = """
        w = tf.Variable([1.0, -2.0, 3.0])
        optimizer = tf.contrib.opt.ScipyOptimizerInterface(tf.reduce_sum(tf.cosh(w)))
        sess = tf.Session()
        sess.run(w.initializer)
        optimizer.minimize(sess)
    """
    port = """
        import scipy.optimize
        w = tf.Variable([1.0, -2.0, 3.0])

        def evaluate(point):
            w.assign(np.float32(point))
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.cosh(w))
            return float(loss), np.float64(tape.gradient(loss, w))

        scipy.optimize.minimize(evaluate, w.numpy(), jac=True, method="L-BFGS-B")
    """
    result = compare(original, port, on=real_tf1, steps=3)
    assert (result.verdict, result.steps) == ("equivalent", 2), result.summary
    assert compare(original, port.replace("L-BFGS-B", "CG"), on=real_tf1).verdict == "different"


def test_two_losses_may_be_differentiated_in_another_order(compare):
    original = DESCENT.replace(
        "train = tf.train.AdamOptimizer(0.1).minimize(loss)",
        "slope = tf.gradients(loss, w)[0] + tf.gradients(tf.reduce_sum(w * w), w)[0]\n"
        "    train = tf.train.AdamOptimizer(0.1).apply_gradients([(slope, w)])",
    )
    for slopes in ("{}(loss, w) + {}(size, w)", "{}(size, w) + {}(loss, w)"):
        port = EAGER.replace("GradientTape()", "GradientTape(persistent=True)").replace(
            "loss = tf.reduce_sum(tf.sin(w) * w)",
            "loss, size = tf.reduce_sum(tf.sin(w) * w), tf.reduce_sum(w * w)",
        )
        summed = slopes.replace("{}", "tape.gradient")
        result = compare(original, port.replace("tape.gradient(loss, w)", summed))
        assert (result.verdict, result.warnings) == ("equivalent", ())


def test_an_iterator_that_one_run_restarts_and_reads_may_do_either_first(compare):
    original = """
        rows = tf.data.Dataset.range(9).make_initializable_iterator()
        row, sess = tf.cast(rows.get_next(), tf.float32) + 0.5, tf.Session()
        sess.run(rows.initializer)
        sess.run(row), sess.run(row), sess.run([rows.initializer, row])
        print(sess.run(row))
    """
    port = "for row in 0, 1, {}: last = (tf.constant(0.5) + row).numpy()\nprint(last)"
    verdicts = [compare(original, port.format(rows)).verdict for rows in ("0, 1", "2, 0", "2, 3")]
    assert verdicts == ["equivalent", "equivalent", "different"]
