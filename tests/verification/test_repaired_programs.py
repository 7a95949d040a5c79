"""`verify` notices by itself that an original cannot work."""

import contextlib

import pytest

import tf2migrate
from tf2migrate.verification import interpreters

BROKEN = """
    w = tf.Variable([1.0, -2.0])
    for _ in range(3):
        loss = tf.reduce_sum(tf.sin(w) * w)
        with tf.GradientTape() as tape:
            pass
        w.assign_sub(0.1 * tape.gradient(loss, w))
"""
SOUND = """
    w = tf.Variable([1.0, -2.0])
    for _ in range(3):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.sin(w) * w)
        w.assign_sub(0.1 * tape.gradient(loss, w))
"""
NO_DATA = "\n    open('absent.csv')"


@pytest.fixture
def verify(write_program, tf2, monkeypatch):
    monkeypatch.setattr(interpreters, "Runner", lambda *_, **__: contextlib.nullcontext(tf2))
    return lambda old, new: tf2migrate.verify(
        write_program("old", old), write_program("new", new), "main.py"
    )


def test_a_repair_is_checked_by_finite_differences(verify):
    result = verify(BROKEN, SOUND)
    assert (result.verdict, result.method) == ("equivalent", "finite-differences")
    assert "repair-forward-outside-tape, at main.py:6" in result.warnings[0]
    assert verify(BROKEN, SOUND.replace("* w", "* tf.stop_gradient(w)")).verdict == "different"


@pytest.mark.parametrize(
    ("old", "new"),
    [(NO_DATA + SOUND, SOUND), (NO_DATA + BROKEN, NO_DATA + SOUND), (BROKEN, BROKEN)],
    ids=["no fault", "neither runs", "not repaired"],
)
def test_any_other_failing_original_is_inconclusive(verify, old, new):
    result = verify(old, new)
    assert (result.verdict, result.method) == ("inconclusive", "comparison")


def test_a_repair_of_an_original_that_runs_is_no_false_alarm(verify):
    frozen = """
        class Trainer:
            def __init__(self):
                self.w, self.count = tf.Variable(1.0), 0

            @tf.function
            def step(self):
                self.count += 1
                with tf.GradientTape() as tape:
                    loss = self.w**2
                self.w.assign_sub(0.1 / self.count * tape.gradient(loss, self.w))

        trainer = Trainer()
        for _ in range(3):
            trainer.step()
    """
    repaired = frozen.replace("@tf.function", "")
    result = verify(frozen, repaired)
    assert result.verdict == "inconclusive"
    assert "At step 2" in result.summary and "--repaired" in result.summary
    wrong = repaired.replace("self.w**2", "self.w * tf.stop_gradient(self.w)")
    assert verify(frozen, wrong).verdict == "different"
