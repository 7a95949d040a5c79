"""Long programs are followed to their end, and what they print and write is compared."""

import json
from pathlib import Path

import pytest

from tf2migrate.verification.judge import replay
from tf2migrate.verification.program import Program, Settings
from tf2migrate.verification.recording import Recording
from tf2migrate.verification.runner import Runner
from tf2migrate.verification.verifier import is_tf1
from tf2migrate.verification.workspace import Tree

MODEL = """
    import json, os, time
    rows = np.random.RandomState(0).randn(8, 2).astype("float32")
    slope = tf.Variable([1.0, -2.0])
    cost = lambda: tf.reduce_mean(tf.square(tf.reduce_sum(rows * slope, 1) - 1))
"""
ORIGINAL = (
    MODEL
    + """
    rate = tf.placeholder(tf.float32, [])
    train_op, loss = tf.train.GradientDescentOptimizer(rate).minimize(cost()), cost()
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    train = lambda value=0.01: sess.run(train_op, {rate: value})
    evaluate = lambda: sess.run(loss)
    save = lambda path: tf.train.Saver().save(sess, path)
"""
)
PORT = (
    MODEL
    + """
    def train(value=0.01):
        with tf.GradientTape() as tape:
            loss = cost()
        slope.assign_sub(value * tape.gradient(loss, slope))

    evaluate = lambda: cost().numpy()
    save = lambda path: tf.train.Checkpoint(slope=slope).write(path)
"""
)
SHORT = "    for step in range(2):\n        train()\n"


@pytest.fixture
def both(compare):
    """Verifies one script around the two models. The port's may have replacements."""

    def run(script, *replacements, **options):
        ported = script
        for old, new in replacements:
            assert old in ported
            ported = ported.replace(old, new)
        return compare(ORIGINAL + script, PORT + ported, steps=3, **options)

    return run


EPOCHS = """
    for epoch in range(10**5):
        for batch in range(10**4):
            train(0.01 if epoch < 50 else 0.02)
        if epoch % 1000 == 999:
            print("epoch", epoch, "loss", evaluate())
    turn = 0
    while turn < 10**9:
        train(0.03)
        turn += 1
    print("final", 1 * evaluate())
"""


def test_long_loops_give_their_first_turns_and_their_last(both):
    result = both(EPOCHS)
    assert (result.verdict, result.reached_end, result.steps) == ("equivalent", True, 11)
    assert "3 printed numbers agree" in result.summary
    assert "was shortened" in result.limits[0]
    assert result.variables[0].original == "slope (main.py:6)"


@pytest.mark.parametrize(
    ("right", "wrong", "kind"),
    [
        ("0.03", "0.04", "update"),
        ("1 * eval", "2 * eval", "printed"),
        ("**4", "**3", "loop length"),
    ],
)
def test_what_follows_a_long_loop_is_compared(both, right, wrong, kind):
    result = both(EPOCHS, (right, wrong))
    assert (result.verdict, result.differences[0].kind) == ("different", kind), result.summary


def test_a_schedule_that_differs_only_after_the_skip_is_left_open(both):
    result = both(EPOCHS, ("0.02", "0.05"))
    assert result.verdict == "inconclusive"
    assert "not the last turn of a long loop" in result.summary


def test_a_flat_loop_lines_up_with_nested_ones(both):
    nested = "for epoch in range(10**5):\n        for batch in range(10**4):"
    script = f"    {nested}\n            train()\n    print(evaluate())"
    result = both(script, (nested, "for _ in iter(int, 1):"))
    assert (result.verdict, result.reached_end) == ("equivalent", True), result.summary


def test_a_program_that_needs_every_turn_is_not_called_equivalent(both):
    script = "    seen = []\n    for step in range(10**6):\n        seen.append(train())\n"
    assert both(script + "        seen[step]").verdict == "equivalent"
    result = both(script + "    seen[5000]\n    evaluate()")
    assert (result.verdict, result.reached_end) == ("inconclusive", False)
    assert "With its loops shortened, the original fails" in result.summary


def test_the_first_steps_are_still_compared_if_the_end_never_comes(both, tf1_python):
    script = SHORT.replace("2", "4") + "    time.sleep(600)"
    with Runner(tf1_python, as_tf1=True) as own:
        result = both(script, ("train()", "train(0.5)"), on=own, timeout=10)
    assert (result.verdict, result.reached_end) == ("different", False)


def test_times_paths_and_wording_make_no_difference(both):
    script = f"""
    import datetime, logging
    started = time.time()\n{SHORT}
    now = datetime.datetime.now().ctime()
    print("%s: loss %.4f (%d s)" % (now, evaluate(), time.time() - started))
    print(slope, os.getcwd(), os.getpid(), tf.__version__, object())
    logging.getLogger("mine").info("cost %.6f", 3 * evaluate())
    folder = "run-%d" % time.time()
    os.mkdir(folder)
    json.dump(dict(at=time.time(), loss=float(evaluate())), open(folder + "/scores.json", "w"))
    """
    later = ("started = time.time()", "started = time.time() - 7")
    result = both(script, later, ("cost %.6f", "the cost is %.3f"), ("% time.time()\n", "% 5\n"))
    assert result.verdict == "equivalent", result.summary
    assert both(script, ("3 * eval", "4 * eval")).differences[0].kind == "printed"
    assert "scores.json has" in both(script, ("float(eval", "float(1 + eval")).summary


def test_more_numbers_from_the_same_statement_are_a_difference(both):
    script = SHORT + "    some = rows[:2, 0] * evaluate()\n    print('some', some)"
    assert "prints 2 numbers where the port prints 3" in both(script, (":2", ":3")).summary


def test_a_predicted_word_counts(both):
    script = SHORT + "    chosen = int(evaluate() > 0)\n    print(['cat', 'dog'][chosen])"
    assert "prints other words" in both(script, ("> 0", "< 0")).summary


FILES = SHORT + "    save('./model')\n    train()\n    np.save('out.npy', rows * evaluate())\n"


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("save('./model')\n    train()", "train()\n    save('./model')", "value of slope"),
        ("np.save('out.npy', ", "(", "the original writes the file out.npy, and the port does not"),
        ("./model", "./other", "the original writes the checkpoint model, and the port does not"),
        ("rows * ", "-rows * ", "out.npy holds other numbers"),
    ],
)
def test_files_must_hold_the_same(both, right, wrong, words):
    result = both(FILES, (right, wrong))
    assert result.verdict == "different"
    assert words in result.summary


def test_a_checkpoint_in_tf2s_format_may_have_another_name(both):
    result = both(FILES, ("./model", "./ckpt-1"))
    assert result.verdict == "equivalent", result.summary
    assert "saves the checkpoint model as ckpt-1" in result.warnings[0]


def test_what_never_ran_stands_beside_the_verdict(compare):
    original = ORIGINAL + SHORT + "    if len(rows) > 8:\n        sess.run(loss)"
    line = original.count("\n") + 3
    limits = compare(original, PORT + SHORT).limits
    assert f"The run at main.py:{line} never happened." in limits
    assert "today's numpy and SciPy" in limits[-1]


def test_a_bridged_port_is_said_to_share_the_stand_in(compare, write_program):
    port = write_program("bridged", "    from tf1_bridge import tf" + ORIGINAL + EPOCHS)
    bridge = "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()\n"
    (port / "tf1_bridge.py").write_text(bridge)
    result = compare(ORIGINAL + EPOCHS, port, steps=3)
    assert (result.verdict, result.reached_end) == ("equivalent", True), result.summary
    assert any("the same stand-in" in limit for limit in result.limits)


def test_a_tensorflow_that_lacks_a_hook_gives_no_verdict(
    compare, tf1_python, monkeypatch, tmp_path
):
    removal = (
        "from tensorflow.python.ops import gradients_util\ndel gradients_util._GradientsHelper"
    )
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(removal)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    with Runner(tf1_python, as_tf1=True) as changed:
        result = compare(ORIGINAL + SHORT, PORT + SHORT, on=changed)
    assert result.verdict == "inconclusive"
    assert "lacks a private part" in result.summary and "_GradientsHelper" in result.summary


def test_data_that_numpy_changed_is_told_from_a_changed_model(compare, embedded, real_tf1):
    data = "\n    rows *= int(np.__version__[0])"
    fed = ORIGINAL.replace("rows * slope", "x * slope").replace("{rate", "{x: rows, rate")
    fed = fed.replace("\n    slope =", "\n    x = tf.placeholder(tf.float32)\n    slope =")
    options = {"on": real_tf1, "today": embedded}
    result = compare(fed + data + "\n" + SHORT, PORT + data + "\n" + SHORT, **options)
    assert result.verdict == "inconclusive"
    assert "The model agrees, and the input data do not" in result.summary
    wrong = PORT.replace("- 1))", "- 2))") + data + "\n" + SHORT
    assert compare(fed + data + "\n" + SHORT, wrong, **options).verdict == "different"


def test_the_embedded_default_keeps_a_result_that_numpy_2_changed(both):
    script = SHORT + "    print(evaluate() * len(np.unique(rows, return_inverse=True)[1]))"
    assert both(script, ("(rows,", "(rows.ravel(),")).verdict == "equivalent"
    assert both(script).verdict == "different"


@pytest.mark.parametrize(("text", "expected"), [("import keras", True), ("tf.function(id)", False)])
def test_an_original_counts_as_tf1_unless_it_shows_otherwise(write_program, text, expected):
    assert is_tf1(Tree.locate(write_program("old", text), "main.py")) is expected


def test_a_stored_recording_checks_the_whole_program(both, tf2, tmp_path):
    script = FILES + "    print('secret-word', 2 * evaluate(), time.time())"
    stored = both(script, keep=True).recording
    recording = Recording.from_bytes(stored, "stored")
    assert "secret-word" not in json.dumps(recording.header)
    for wrong, kind in (("", None), ("2 * ", "printed"), ("rows * ", "file")):
        (tmp_path / "new" / "main.py").write_text(
            "import numpy as np, tensorflow as tf\nif True:" + PORT + script.replace(wrong, "")
        )
        port = Program("converted", Tree.locate(tmp_path / "new", "main.py"), None, tf2, Settings())
        assert [each.kind for each in replay(recording, port).differences] == [kind] * bool(kind)


def test_a_stored_recording_allows_for_the_drift_of_many_steps(compare, tf2, write_program):
    """Each step nearly doubles an error, as in a logistic map."""
    shared = "w = tf.Variable(0.3)\nloss = lambda: 1.3 * w**3 - 1.45 * w**2\n"
    original = shared + (
        "train, sess = tf.train.GradientDescentOptimizer(1.0).minimize(loss()), tf.Session()\n"
        "sess.run(w.initializer)\nfor _ in range(30): sess.run(train)"
    )
    port = shared + (
        "for _ in range(30):\n    with tf.GradientTape() as tape: value = loss()\n"
        "    w.assign_sub(tape.gradient(value, w))"
    )
    recording = Recording.from_bytes(compare(original, port, steps=4, keep=True).recording, "it")
    for change, verdict in (("w * w * w * 1.3", "equivalent"), ("1.31 * w**3", "different")):
        tree = Tree.locate(write_program("later", port.replace("1.3 * w**3", change)), "main.py")
        assert (
            replay(recording, Program("converted", tree, None, tf2, Settings())).verdict == verdict
        )


def test_a_recording_of_version_1_still_passes(tf2):
    here = Path(__file__).parent
    recording = Recording.from_bytes((here / "stored/long-run.version-1.npz").read_bytes(), "old")
    tree = Tree.locate(here / "pairs/long-run/tf2", "main.py")
    result = replay(recording, Program("converted", tree, None, tf2, Settings()))
    assert (result.verdict, result.variables[0].original) == ("equivalent", "w (main.py:9)")
    assert "only the first steps" in result.limits[0]


SCORED = """
    x = tf.placeholder(tf.float32, [None, 2])
    side = tf.Variable(tf.random_normal([2]))
    sess.run(side.initializer)
    hits = tf.reduce_sum(tf.cast(tf.reduce_sum(x * side, 1) > 0, tf.int32))
    score = lambda batch: sess.run(hits, {x: batch})
"""
SCORED_PORT = """
    side = tf.Variable(tf.random.normal([2]))
    hits = tf.function(lambda x: tf.reduce_sum(tf.cast(tf.reduce_sum(x * side, 1) > 0, tf.int32)))
    score = lambda batch: hits(batch).numpy()
"""


@pytest.mark.parametrize("port", [SCORED_PORT, SCORED_PORT.replace("tf.function", "")])
def test_a_count_on_other_rows_does_not_pass_by_luck(compare, port):
    """The row that the port lacks counts under every set of draws but the first."""
    script = SHORT + "    rows[0] = -1 if np.random.rand() == 0.5488135039273248 else 1\n"
    script += "    rows[0] *= value(side)\n    print(score(rows[0:]))"
    original = ORIGINAL + SCORED + script.replace("value", "sess.run")
    assert compare(original, PORT + port + script.replace("value", "")).verdict == "equivalent"
    result = compare(original, PORT + port + script.replace("value", "").replace("0:", "1:"))
    assert (result.verdict, result.differences[0].kind) == ("different", "result")


def test_other_data_that_never_changes_a_count_is_named(compare):
    script = SHORT + "    print(score(rows))"
    result = compare(ORIGINAL + SCORED + script, PORT + SCORED_PORT + script[:-2] + " * 2))")
    assert result.verdict == "equivalent", result.summary
    assert "The port is fed other data than the run at main.py:" in result.limits[0]
