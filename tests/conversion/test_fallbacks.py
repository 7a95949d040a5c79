"""The plans that few programs come to need give the same numbers as the usual one."""

import pytest

from fuzz import FAMILIES, trials
from running import assert_converts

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


def test_a_placeholder_that_a_helper_returns_is_fed_to_later_parts():
    with trials.falling_back("keep_whole"):
        assert_converts(PLACEHOLDER_FROM_HELPER)


def test_a_tensor_that_graph_code_stores_still_leads_to_its_step():
    assert_converts(STORED_BY_LATER_GRAPH_CODE)


@pytest.mark.parametrize("fallback", trials.FALLBACKS)
def test_random_programs(fallback):
    with trials.falling_back(fallback):
        kinds = [trials.judge(FAMILIES["spellings"](seed)).kind for seed in (*range(5), 910202)]
    assert set(kinds) <= {"same", "refused"}
    assert kinds.count("same") >= 4
