"""A support file of an earlier format stays as it is, beside the one that new programs get."""

import pytest

from running import Refused, assert_same_numbers, convert, output_of

EARLIER = {
    "tf2_support.py": '''"""Written by tf2migrate (support format 1)."""
def step_function(body):
    return lambda: body() + 0.5
''',
    "done.py": "from tf2_support import step_function\nprint(step_function(lambda: 1.0)())\n",
}
PROGRAM = """\
import tensorflow as tf
x = tf.placeholder(tf.float32, [])
out = x * 2.0
print(tf.Session().run(out, dict(zip([x], [3.0]))))
"""


@pytest.mark.parametrize("number", [1, 3])
def test_old_and_new_programs_both_run_and_nothing_changes_again(number):
    earlier = {path: text.replace("format 1", f"format {number}") for path, text in EARLIER.items()}
    converted = convert(earlier | {"main.py": PROGRAM})
    assert {path: converted[path] for path in earlier} == earlier
    assert "from tf2_support_4 import" in converted["main.py"]
    assert_same_numbers("6.0", output_of(converted))
    assert_same_numbers("1.5", output_of(converted, "done.py"))
    assert convert(converted) == converted


def test_one_program_is_not_spread_over_two_formats():
    with pytest.raises(Refused, match="done.py:1: .*earlier format"):
        convert(EARLIER | {"main.py": "import done\n" + PROGRAM}, ["main.py"])
