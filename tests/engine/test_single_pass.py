"""A program is planned once, and analysed once unless a rule simplifies it."""

import textwrap
from contextlib import contextmanager
from unittest import mock

import pytest

from idioms import HEAD, SUPPORTED, UNSUPPORTED
from running import assert_same_numbers, conversion_of, convert, output_of
from tf2migrate.engine import attempt

IDIOMS = list((SUPPORTED | UNSUPPORTED).items())
TRAINING = """
train = tf.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(tf.square(x * w)))
sess = start()
sess.run(train, {x: data})
print(sess.run(w), [v.name for v in tf.global_variables()])
"""
# It leaves a variable, a collection's member, an input and a run behind before it is refused.
BUILDS_THEN_FAILS = """
    extra = tf.placeholder(tf.float32, [])
    tf.add_to_collection("losses", tf.get_variable("other", []) * extra)
    tf.Session().run(tf.contrib.image.dense_image_warp(x, 0.5), {extra: 1})
"""
NOT_RUN = {
    "an uncalled function": ("def unused(sess):{}    sess.run(w)\n", "converted"),
    "an uncalled class": ("class Unused:\n  def __init__(self):{}", "converted"),
    "a setting": ("FANCY = False\nif FANCY:{}", "partial"),
    "a denied setting": ("MODE = 'a'\nif not MODE in ('a', 'b') and w:{}", "partial"),
    "an argument": ("def build(fancy):\n  if fancy:{}build(0)\n", "partial"),
    "a loop of no turns": ("for _ in range(0):{}", "partial"),
    "a return before it": (
        "def build(fancy):\n  if fancy:\n    if data.any():\n      return x{}  return w\n"
        "w = build(0)\n",
        "partial",
    ),
}


def counted(owner, member):
    return mock.patch.object(owner, member, autospec=True, side_effect=getattr(owner, member))


@contextmanager
def single_pass():
    with (
        counted(attempt, "make_plan") as plans,
        counted(attempt._Attempt, "_interpret") as analyses,
        counted(attempt._Attempt, "_take") as simplifications,
    ):
        yield
    assert plans.call_count <= 1
    assert 1 <= analyses.call_count <= 1 + simplifications.call_count


@pytest.mark.parametrize("part", range(8))
def test_every_idiom_takes_one_pass(part):
    for name, text in IDIOMS[part::8]:
        print(name)
        with single_pass():
            conversion_of(text)


@pytest.mark.parametrize("name", NOT_RUN)
def test_code_that_does_not_run_is_left_out_in_the_same_pass(name):
    template, status = NOT_RUN[name]
    text = HEAD + template.format(BUILDS_THEN_FAILS) + TRAINING
    with single_pass():
        (program,) = conversion_of(text).programs
    assert program.status == status
    assert_same_numbers(output_of(text, tf1=True), output_of(convert(text)))


def test_a_later_branch_converts_although_an_earlier_one_does_not():
    text = HEAD + f"FANCY = False\nSCALED = False\nif FANCY:{BUILDS_THEN_FAILS}"
    text += textwrap.dedent("""
        y = x * w
        if SCALED:
            y = y * tf.placeholder_with_default(3.0, [])
        print(start().run(y, {x: data}))
    """)
    files = convert(text)
    files["main.py"] = files["main.py"].replace("SCALED = False", "SCALED = True")
    expected = output_of(text.replace("SCALED = False", "SCALED = True"), tf1=True)
    assert_same_numbers(expected, output_of(files))


def test_a_refusal_that_only_the_whole_program_shows_says_that_the_code_does_not_run():
    text = HEAD + TRAINING
    text += textwrap.dedent("""
        def unused(sess):
            name = tf.placeholder(tf.string, [])
            return sess.run(name, {name: "a"})
    """)
    with single_pass():
        (finding,) = (f for f in conversion_of(text).findings if f.kind == "manual")
    assert finding.message.endswith("Nothing calls this code, so removing it would also do.")


def test_entries_on_one_model_are_analysed_together_although_one_is_refused():
    net = "import tensorflow as tf\nx = tf.placeholder(tf.float32, [])\ny = x + 1\nz = y * 3\n"
    user = "import tensorflow as tf\nimport net\nprint(tf.Session().run({}))\n"
    files = {
        "net.py": net,
        "a.py": user.format("net.z, {net.x: 2}"),
        "b.py": user.format("tf.contrib.nothing.like_it(net.y), {net.x: 2}"),
        "c.py": user.format("net.z, {net.y: 2}"),
    }
    with counted(attempt._Attempt, "_follow") as followed, counted(attempt, "make_plan") as plans:
        conversion = conversion_of(files)
    assert sorted(call.args[1] for call in followed.call_args_list) == [
        "a.py",
        "b.py",
        "b.py",
        "c.py",
    ]
    assert plans.call_count == 1
    assert [program.status for program in conversion.programs] == [
        "converted",
        "refused",
        "converted",
    ]
    files |= {e.path: e.after.decode() for change in conversion.changes for e in change.edits}
    assert [output_of(files, entry).strip() for entry in ("a.py", "c.py")] == ["9.0", "6.0"]
