"""A program gives the same numbers however far its plan is polished."""

import pytest

from fuzz import FAMILIES, trials
from idioms import SUPPORTED
from running import assert_converts
from tf2migrate.plan.plan import Style

PLACEHOLDER_FROM_HELPER = """
    import tensorflow as tf

    def build():
        x = tf.placeholder(tf.float32, [None])
        w = tf.Variable([1.0, 2.0])
        return x, w, x * w

    x, w, hidden = build()
    scaled = tf.tanh(hidden)
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    print(sess.run(scaled, {x: [3.0, 4.0]}))
    loss = tf.reduce_sum(scaled - x)
    print(sess.run(loss, {x: [0.5, 0.25]}))
    slope = tf.gradients(loss, w)[0]
    print(sess.run(slope, {x: [0.5, 0.25]}))
"""
STORED_BY_LATER_GRAPH_CODE = {
    "main.py": """
        import tensorflow as tf
        from running_it import run

        x = tf.placeholder(tf.float32, [None])
        w = tf.Variable([1.0, 2.0])
        net = {}
        doubled = x * w * 2.0
        net["doubled"] = doubled
        net["total"] = tf.reduce_sum(net["doubled"] * tf.Variable(3.0))
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        print(run(sess, net["doubled"], x))
        print(sess.run(net["total"], {x: [1.0, 1.0]}))
    """,
    "running_it.py": """
        def run(sess, wanted, x):
            return sess.run(wanted, {x: [3.0, 4.0]})
    """,
}


@pytest.mark.parametrize("style", Style)
def test_a_placeholder_that_a_helper_returns_is_fed_to_later_parts(style):
    with trials.polished_up_to(style):
        assert_converts(PLACEHOLDER_FROM_HELPER)


def test_a_tensor_that_graph_code_stores_still_leads_to_its_step():
    assert_converts(STORED_BY_LATER_GRAPH_CODE)


@pytest.mark.parametrize("style", [Style.NAMES, Style.FEEDS])
def test_random_programs(style):
    with trials.polished_up_to(style):
        kinds = [trials.judge(FAMILIES["spellings"](seed)).kind for seed in (*range(5), 910202)]
    assert set(kinds) <= {"same", "refused"}
    assert kinds.count("same") >= 4


@pytest.mark.parametrize("name", list(SUPPORTED)[::16])
def test_idioms_as_they_are_lowered(name):
    with trials.polished_up_to(Style.NAMES):
        assert_converts(SUPPORTED[name])
