"""What a program's support file holds, and what becomes of one that cannot grow."""

import pytest

from running import Refused, assert_converts, assert_same_numbers, convert, output_of

FOREIGN = {
    "tf2_support.py": "def store():\n    return 1.5\n",
    "done.py": "from tf2_support import store\nprint(store())\n",
}
PROGRAM = """\
import tensorflow as tf
w = tf.get_variable("w", initializer=3.0)
sess = tf.Session()
sess.run(tf.global_variables_initializer())
print(sess.run(w * 2.0))
"""
FROZEN = PROGRAM.replace("3.0", "4.0, trainable=False")


HEADS = ["", *(f'"""Written by tf2migrate (support format {n})."""\n' for n in (1, 3, 4, 50))]


@pytest.mark.parametrize("head", HEADS)
def test_old_and_new_programs_both_run_and_nothing_changes_again(head):
    earlier = FOREIGN | {"tf2_support.py": head + FOREIGN["tf2_support.py"]}
    converted = convert(earlier | {"main.py": PROGRAM})
    assert {path: converted[path] for path in earlier} == earlier
    assert "from tf2_support_2 import" in converted["main.py"]
    assert_same_numbers("6.0", output_of(converted))
    assert_same_numbers("1.5", output_of(converted, "done.py"))
    assert convert(converted) == converted


def test_one_program_is_not_spread_over_two_files():
    with pytest.raises(Refused, match="done.py:1: .*another version wrote"):
        convert(FOREIGN | {"main.py": "import done\n" + PROGRAM}, ["main.py"])


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_later_program_gets_its_options_without_undoing_edits(is_edited):
    first = convert({"main.py": PROGRAM})
    if is_edited:
        first["tf2_support.py"] = first["tf2_support.py"].replace("already exists", "is taken")
    both = convert(first | {"later.py": FROZEN})
    assert (both["tf2_support.py"] == first["tf2_support.py"]) == is_edited
    assert ("tf2_support_2.py" in both) == is_edited
    assert_same_numbers("6.0", output_of(both))
    assert_same_numbers("8.0", output_of(both, "later.py"))


TWO_ADAMS = """\
import tensorflow as tf
a, b = tf.Variable(1.0, name="a"), tf.Variable(2.0, name="b")
x = tf.placeholder(tf.float32, [])
first = tf.train.AdamOptimizer(0.1).minimize(tf.square(a * b - x))
second = tf.train.AdamOptimizer(0.2).minimize(tf.square(b + x))
saver = tf.train.Saver()
sess = tf.Session()
sess.run(tf.global_variables_initializer())
def train(value):
{}
    print(sess.run([a, b]))
train(5.0)
saver.save(sess, "./model")
train(-9.0)
saver.restore(sess, "./model")
train(3.0)
"""
RUNS = {
    True: "    sess.run(first, {x: value})\n    sess.run(second, {x: value})",
    False: "    for i in range(2):\n        sess.run([first, second][int(str(i))], {x: value})",
}


@pytest.mark.parametrize("is_late", RUNS)
def test_restored_slots_wait_for_their_owner_only_where_steps_make_them(is_late):
    converted = assert_converts(TWO_ADAMS.format(RUNS[is_late]))
    assert ("build_training" not in converted["main.py"]) == is_late
    assert ("class _WaitingSlots" in converted["tf2_support.py"]) == is_late
